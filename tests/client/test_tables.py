"""Whatever holds a table, and however it is coded on the way, its values arrive unchanged."""

import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

TEST = {"user": ["u", "v", "w"], "item": [1, 2, 2**40]}
LISTS = {"user": ["u", "u", "v", "v", "w"], "item": [1, 2, 1, 2, 3], "score": [0.9, 0.1, 0.7, -0.2, 1.0]}

HOLDERS = {
    "lists": lambda table: table,
    "arrays": lambda table: {name: np.array(values) for name, values in table.items()},
    "series": lambda table: {name: pd.Series(values) for name, values in table.items()},
    "pandas": pd.DataFrame,
    "pandas objects": lambda table: pd.DataFrame(table, dtype=object),
    "pandas categories": lambda table: pd.DataFrame(table).astype("category"),
    "pandas nullable": lambda table: pd.DataFrame(table).convert_dtypes(),
    "pandas on arrow": lambda table: pd.DataFrame(table).convert_dtypes(dtype_backend="pyarrow"),
    "pandas index": lambda table: pd.DataFrame(table).set_index(["user", "item"]),
    "polars": pl.DataFrame,
    "polars lazy": pl.LazyFrame,
    "polars categories": lambda table: pl.DataFrame(table).cast({"user": pl.Categorical}),
    "arrow": pa.table,
    "arrow chunks": lambda table: pa.concat_tables([pa.table(table)[:1], pa.table(table)[1:]]),
    "arrow dictionaries": lambda table: pa.table({n: pa.array(v).dictionary_encode() for n, v in table.items()}),
}


@pytest.mark.parametrize("holder", HOLDERS)
def test_every_holder_gives_one_result(gauge, holder):
    hold = HOLDERS[holder]
    result = gauge.evaluate(test=hold(TEST), recommendations=hold(LISTS), metrics=["mrr"], per_user=True)
    assert result["mrr"].per_user == {"u": 1, "v": 0.5, "w": 0}


def round_trip(gauge, table):
    return {name: values.tolist() for name, values in gauge.download(gauge.upload(table)).items()}


MOMENT = datetime.datetime(2024, 3, 1, 12, 30)


@pytest.mark.parametrize("frame", [pa.table, pl.DataFrame, lambda t: pa.table(t).to_pandas(types_mapper=pd.ArrowDtype)])
def test_missing_values_lists_and_moments_survive(gauge, frame):
    table = {
        "whole": [2**60 + 1, None, -1],
        "text": ["é", None, ""],
        "flag": [True, None, False],
        "moment": [MOMENT, None, MOMENT],
        "tags": [["a", "b"], [], ["a"]],
    }
    back = round_trip(gauge, frame(table))
    assert {**back, "tags": [list(tags) for tags in back["tags"]]} == table


def test_a_zoned_moment_arrives_in_utc(gauge):
    table = pd.DataFrame({"moment": [pd.Timestamp("2024-03-01 13:30", tz="Europe/Paris")]})
    assert round_trip(gauge, table) == {"moment": [MOMENT]}


def test_ids_that_no_number_type_holds_become_text(gauge):
    assert round_trip(gauge, {"mixed": [2**70, 42.0, "0042"]}) == {"mixed": [str(2**70), "42", "0042"]}


@settings(max_examples=40)
@given(
    st.lists(st.tuples(st.integers(-(2**63), 2**63 - 1) | st.integers(0, 300), st.integers(1, 400)), min_size=1),
    st.floats(allow_nan=False),
)
def test_narrowing_and_runs_lose_nothing(gauge, runs, number):
    whole = np.repeat(*zip(*runs, strict=True))
    table = {"whole": whole, "real": np.where(whole % 2, number, 3.0)}
    assert round_trip(gauge, table) == {name: values.tolist() for name, values in table.items()}


@pytest.mark.slow
def test_batches_of_different_widths_join_exactly(gauge):
    rows = 300_000
    table = {
        "grows": np.arange(rows, dtype=np.uint64) ** np.uint64(3) * np.uint64(680),
        "runs_end": np.append(np.zeros(rows - 50_000, int), np.arange(50_000)),
        "whole_then_not": np.append(np.ones(rows - 1), 0.1),
        "text": np.char.add("a long id, number ", np.arange(rows).astype(str)),
    }
    assert round_trip(gauge, table) == {name: values.tolist() for name, values in table.items()}


@pytest.mark.slow
def test_large_tables_and_large_results_travel_by_themselves(gauge):
    users = np.arange(300_000)
    result = gauge.evaluate(
        test={"user": users, "item": users % 2},
        recommendations={"user": users.repeat(2), "item": np.tile([0, 1], len(users))},
        metrics=["mrr"],
        per_user=True,
    )
    assert result.reply.ByteSize() > 4 * 2**20  # More than one message may hold.
    assert result["mrr"].per_user == {str(user): 1 / (1 + user % 2) for user in range(len(users))}
