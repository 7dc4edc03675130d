"""A large file's timestamps are read chunk by chunk, to the values that Python gives."""

import datetime

import pyarrow as pa
import pytest

from recgauge_server.errors import CallError
from recgauge_server.tables.column import Column
from recgauge_server.tables.timestamps import read_timestamps

SECONDS = range(1_700_000_000, 1_700_000_000 + 70_000 * 37, 37)


def written(form):
    return [datetime.datetime.fromtimestamp(each, datetime.UTC).strftime(form) for each in SECONDS]


def moments_of(texts):
    chunks = pa.chunked_array([texts[:30_000], [], texts[30_000:]], pa.string())
    return read_timestamps(Column("events", "timestamp", chunks, from_text=True))


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%SZ"])
@pytest.mark.parametrize("last", [None, " 1970-01-01 00:00:01 ", "1970-01-01T01:00:01+01:00", "1 Jan 1970 00:00:01"])
def test_dates_are_read_even_if_the_last_is_written_in_another_way(form, last):
    moments = moments_of([*written(form), last] if last else written(form))
    assert moments.are_dates
    assert moments.values.tolist() == [each * 10**9 for each in ([*SECONDS, 1] if last else SECONDS)]


@pytest.mark.parametrize("last", [5, -5, 0.5])
def test_numbers_stay_numbers(last):
    moments = moments_of([str(each) for each in (*SECONDS, last)])
    assert not moments.are_dates
    assert moments.values.tolist() == [*SECONDS, last]


def test_a_date_that_does_not_exist_is_refused_with_its_row():
    with pytest.raises(CallError, match="not a real date") as caught:
        moments_of([*written("%Y-%m-%d"), "2023-02-30"])
    assert caught.value.row == len(SECONDS) + 1
