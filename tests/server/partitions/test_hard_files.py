"""Damaged files, and small ones that expand hugely, are refused. Unusual ones are read."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import recgauge
from recgauge import Location

pytestmark = pytest.mark.slow

TEST = {"user": [1, 2], "item": [10, 20]}
LONG = pa.array(["x" * 100_000])


def mrr(gauge, path):
    return gauge.evaluate(test=TEST, recommendations=Location(path), metrics="mrr")["mrr"].value


def repeated_text(path, rows, **options):
    note = pa.DictionaryArray.from_arrays(np.zeros(rows, np.int32), LONG)
    note = note.dictionary_decode() if options else note
    table = pa.table({"user": np.arange(rows), "item": np.arange(rows), "note": note})
    pq.write_table(table, path, store_schema=False, compression="zstd", **options)


def one_user_in_many_row_groups(path):
    note = pa.DictionaryArray.from_arrays(np.zeros(400, np.int32), LONG)
    table = pa.table({"user": [1] * 400, "item": range(400), "note": note})
    pq.write_table(table, path, store_schema=False, compression="zstd", row_group_size=50)


EXPANDING = {
    "dictionary": lambda path: repeated_text(path, 20_000),
    "prefixes": lambda path: repeated_text(
        path, 400, use_dictionary=False, column_encoding={"note": "DELTA_BYTE_ARRAY"}, data_page_size=2**30
    ),
    "one long list": lambda path: pq.write_table(pa.table({"user": [1], "item": [np.zeros(3 * 10**6, "i1")]}), path),
    "one user": one_user_in_many_row_groups,
}


@pytest.mark.parametrize("kind", EXPANDING)
def test_a_small_file_that_expands_past_the_limit_is_refused(finely, root, kind):
    EXPANDING[kind](root / kind)
    assert (root / kind).stat().st_size < 300_000
    with pytest.raises(recgauge.Error, match="--max-table-bytes"):
        mrr(finely, root / kind)


def test_a_damaged_file_is_refused_or_still_read_rightly(finely, root):
    lists = pa.table({"user": ["1", "1", "2", "2"], "item": [10, 20, 10, 20]})
    pq.write_table(lists, path := root / "damaged", write_page_checksum=True, row_group_size=2, store_schema=False)
    whole, random, refused = path.read_bytes(), np.random.default_rng(0), 0
    for at in random.integers(len(whole), size=60):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0xFF]) + whole[at + 1 :])
        try:
            assert mrr(finely, path) == 0.75
        except recgauge.Error as error:
            assert error.reason in ("UNREADABLE_FILE", "LIMIT_EXCEEDED")
            refused += 1
    assert refused > 10


def test_columns_that_are_not_read_may_be_of_any_kind(finely, root):
    unread = [
        pa.array([["a", "b"], None]),
        pa.array([{"a": "b"}] * 2),
        pa.array([[("a", "b")]] * 2, pa.map_(pa.string(), pa.string())),
        pa.array(["a", "b"], pa.string_view()),
        pa.array(["{}", "[]"], pa.json_()),
        pa.array([b"0" * 16] * 2, pa.uuid()),
        pa.array([b"\xff", None]),
        pa.array(["a", "b"]).dictionary_encode(),
        pa.nulls(2),
    ]
    for at, column in enumerate(unread):
        table = pa.table([[1, 2], [10, 30], column], ["user", "item", "note"])
        pq.write_table(table, root / f"unread-{at}", row_group_size=1)
        assert mrr(finely, root / f"unread-{at}") == 0.5


def test_an_item_in_brackets_is_no_list_though_it_is_alone_in_its_partition(finely, root):
    table = pa.table({"user": range(60), "item": ["Alien"] + ["[REC]"] * 59})
    pq.write_table(table, root / "titles")
    assert finely.evaluate(test=table, recommendations=Location("titles"), metrics="mrr")["mrr"].value == 1


@pytest.mark.parametrize(
    "users",
    [
        np.arange(-128, -88, dtype=np.int8),
        np.arange(40, dtype=np.int64) + np.iinfo(np.int64).min,
        np.arange(40, dtype=np.uint64) + np.uint64(2**63 - 20),
        np.arange(40, dtype=np.uint64) + np.uint64(2**64 - 40),
    ],
    ids=["narrow", "lowest", "past signed", "highest"],
)
def test_extreme_whole_ids_meet_their_digits_in_one_partition(finely, located, users):
    test = located({"user": users, "item": np.full(40, 7)})
    lists = located({"user": users.astype(str), "item": np.full(40, 7)})
    assert finely.evaluate(test=test, recommendations=lists, metrics="mrr")["mrr"].value == 1


def test_users_who_lost_their_zeros_are_found_across_partitions(finely, located):
    test = located({"user": [f"{n:02}" for n in range(40)], "item": np.full(40, 7)})
    lists = located({"user": np.arange(40), "item": np.full(40, 7)})
    finding = finely.evaluate(test=test, recommendations=lists, metrics="mrr").findings[0]
    assert (finding.code, finding.figures) == ("leading_zeros_lost", {"users": 10})


@pytest.mark.parametrize(("kept", "lost"), [("users", "test"), ("test", "users")])
def test_zeros_lost_between_users_and_a_dataset_are_found(finely, located, kept, lost):
    ids = {kept: [f"{n:02}" for n in range(40)], lost: np.arange(40)}
    test = located({"user": ids["test"], "item": np.full(40, 7)})
    users = {"user": ids["users"], "side": np.arange(40) % 2}
    finding = finely.evaluate(test=test, recommendations=test, users=users, segment_by="side").findings[0]
    assert finding.message.startswith(f"{lost} lacks the leading zeros that {kept} has for 10 users")


def test_of_several_tables_with_zeros_the_same_one_is_named(finely, located):
    padded = {"user": [1, 2], "item": ["01", "10"]}
    bare = {"user": [1, 2], "item": [1, 10]}
    tables = {"test": bare, "recommendations": bare, "baseline": padded}
    options = {"items": {"item": padded["item"]}, "metrics": "mrr"}
    sent = finely.evaluate(**tables, **options).findings[0]
    named = finely.evaluate(**{name: located(table) for name, table in tables.items()}, **options).findings[0]
    assert (named.code, named.message) == ("leading_zeros_lost", sent.message)
