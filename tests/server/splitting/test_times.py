"""Timestamps in every form, and the moments and lengths that cut them."""

from datetime import UTC, date, datetime, timedelta

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import recgauge
from tests.server.splitting.samples import table

DAYS = [datetime(2024, 3, day, 12) for day in (15, 11, 14, 12, 13)]
SECONDS = np.array([int(day.replace(tzinfo=UTC).timestamp()) for day in DAYS])
FORMS = {
    "seconds": SECONDS,
    "milliseconds": SECONDS * 1000,
    "nanoseconds": SECONDS * 10**9,
    "floats": SECONDS + 0.25,
    "digits": [str(second) for second in SECONDS],
    "iso": [day.isoformat() for day in DAYS],
    "utc": [f"{day.isoformat()}Z" for day in DAYS],
    "zoned": [f"{(day + timedelta(hours=13)).isoformat()}+13:00" for day in DAYS],
    "american": [day.strftime("%m/%d/%Y %I:%M %p") for day in DAYS],
    "datetimes": DAYS,
    "dates": [day.date() for day in DAYS],
    "numpy": np.array(DAYS, "M8[s]"),
    "numpy_in_tens": np.array(DAYS, "M8[10s]"),
    "pandas": pd.Series(DAYS),
    "pandas_zoned": pd.Series(DAYS).dt.tz_localize("UTC").dt.tz_convert("Pacific/Auckland"),
    "polars": pl.Series(DAYS).dt.replace_time_zone("UTC").dt.convert_time_zone("Pacific/Auckland"),
    "arrow": pa.array(DAYS, pa.timestamp("ms")),
}


def dated(tmp_path, texts, **options):
    path = tmp_path / "log.tsv"
    path.write_text("user\titem\ttimestamp\n" + "".join(f"u\t{row}\t{text}\n" for row, text in enumerate(texts)))
    return recgauge.File(path, **options)


def latest(gauge, log):
    return gauge.split(log, "leave_last").reply.folds[0].test.last_time


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_time_is_cut_alike(gauge, form):
    log = table("uuuuu", "abcde", timestamp=FORMS[form])
    for at in ("2024-03-14", "2024-03-13T19:00:00-05:00", date(2024, 3, 14), pd.Timestamp("2024-03-14", tz="UTC")):
        assert gauge.split(log, "temporal", at=at).folds[0].test_rows.tolist() == [0, 2]
    for window in ("1d", "24 hours", timedelta(days=1)):
        folds = gauge.split(log, "rolling", folds=2, window=window, at="2024-03-14").folds
        assert [fold.test_rows.tolist() for fold in folds] == [[2], [0]]


@pytest.mark.parametrize(
    ("text", "moment"),
    [
        ("2024-03-31 18:05:07.25", "2024-03-31T18:05:07.25Z"),
        ("2024-03-31T18:05:00-0330", "2024-03-31T21:35:00Z"),
        ("2024-03-31 18:05:00 UTC", "2024-03-31T18:05:00Z"),
        ("2024-03-31T24:00", "2024-04-01T00:00:00Z"),
        ("20240331T180500Z", "2024-03-31T18:05:00Z"),
        ("2024/3/4", "2024-03-04T00:00:00Z"),
        ("31/03/2024 18:05", "2024-03-31T18:05:00Z"),
        ("3/31/24 12:05 AM", "2024-03-31T00:05:00Z"),
        ("03.04.2024", "2024-04-03T00:00:00Z"),
        ("29-Feb-96", "1996-02-29T00:00:00Z"),
        ("March 4, 2024 6:05 pm", "2024-03-04T18:05:00Z"),
        ("Sun, 31 Mar 2024 18:05:00 GMT", "2024-03-31T18:05:00Z"),
    ],
)
def test_dates_are_read_as_people_write_them(gauge, tmp_path, text, moment):
    assert latest(gauge, dated(tmp_path, [text, "1 Jan 1960"])) == moment


@pytest.mark.parametrize(
    "text",
    ["2023-02-29", "2024-13-01", "2024-01-01 24:30", "2024-01-01 10:00 +99:00", "1/13/202", "9999-12-31", "soon", ""],
)
def test_a_time_that_cannot_be_is_refused_with_its_row(gauge, tmp_path, text):
    with pytest.raises(recgauge.InvalidInput) as refusal:
        latest(gauge, dated(tmp_path, ["2024-01-01", text]))
    assert (refusal.value.column, refusal.value.row) == ("timestamp", 2)


@pytest.mark.parametrize("texts", [["03/04/2024", "01/01/2024"], ["13/04/2024", "04/13/2024"]])
def test_the_order_of_day_and_month_is_never_guessed(gauge, tmp_path, texts):
    with pytest.raises(recgauge.InvalidInput, match="--date-order"):
        latest(gauge, dated(tmp_path, texts))


@pytest.mark.parametrize("text", ["03/04/2024", "03.04.2024"])
@pytest.mark.parametrize(("order", "day"), [("day_first", "2024-04-03"), ("month_first", "2024-03-04")])
def test_a_stated_order_of_day_and_month_is_obeyed(gauge, tmp_path, text, order, day):
    assert latest(gauge, dated(tmp_path, [text, "2020-01-01"], date_order=order)) == f"{day}T00:00:00Z"


def test_space_around_digits_costs_no_precision(gauge):
    log = table("uu", "ab", timestamp=[" 1700000000000000002", " 1700000000000000001"])
    assert latest(gauge, log) == "1700000000000000002"


def test_a_split_that_ignores_time_survives_unreadable_timestamps(gauge):
    split = gauge.split(table("uuuuu", "abcde", timestamp=["soon"] * 5), "random")
    assert "readable timestamps" in split.not_run["future_leakage"]
