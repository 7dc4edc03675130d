"""One table gives one reply as a dataframe, a CSV file, a Parquet file, an upload and a location."""

import csv
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import recgauge
from tests.server.partitions.alike import assert_alike
from tests.traps.files import parquet_file

pytestmark = pytest.mark.slow

WHOLE = [pa.int8(), pa.int16(), pa.int32(), pa.int64(), pa.uint8(), pa.uint16(), pa.uint32(), pa.uint64()]
FLOATS = [pa.float16(), pa.float32(), pa.float64()]
DECIMALS = [pa.decimal32(9, 2), pa.decimal64(18, 7), pa.decimal128(38, 10), pa.decimal128(38, 0), pa.decimal256(50, 20)]
TEXTS = [pa.string(), pa.large_string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())]
BYTES = [pa.binary(), pa.large_binary(), pa.binary_view(), pa.binary(3), pa.uuid()]
ID_TYPES = [*WHOLE, *FLOATS, *DECIMALS, *TEXTS, *BYTES, pa.dictionary(pa.int32(), pa.int64())]
NUMBER_TYPES = [*WHOLE, *FLOATS, *DECIMALS]
METRICS = ["ndcg(gain=linear)@3", "mrr", "mae"]


def whole_numbers(kind):
    """Whole numbers that the type holds exactly, among them 0 and neighbours at each end of its range."""
    if pa.types.is_integer(kind):
        limits = np.iinfo(kind.to_pandas_dtype())
        least, most = int(limits.min), int(limits.max)
    elif pa.types.is_floating(kind):
        most = 2 ** (np.finfo(kind.to_pandas_dtype()).nmant + 1) - 1
        least = -most
    else:
        most = min(10 ** (kind.precision - kind.scale), 2**63) - 1
        least = -most
    return sorted({0, 1, 10, 20, 70, 100, least, least + 1, most - 1, most})


def ids_of(kind):
    if kind == pa.uuid():
        return [uuid.UUID(int=number * 3**70) for number in range(8)]
    if kind in TEXTS or kind in BYTES:
        return ["007", "7_0", "a b", "éa", "100", "x,y", "1e3", "Z-9"]
    return whole_numbers(pa.int64() if pa.types.is_dictionary(kind) else kind)


def fractions_of(kind):
    if pa.types.is_decimal(kind) and kind.scale:
        return [Decimal(text) for text in ("0", "0.07", "0.57", "1.1", "4.35")]
    return [0, 0.25, 1.5, 3, 4.75] if pa.types.is_floating(kind) else [0, 1, 2, 3, 5]


def typed(values, kind):
    if pa.types.is_dictionary(kind):
        return pa.array(values).dictionary_encode().cast(kind)
    if kind in BYTES:
        return pa.array([value.bytes if kind == pa.uuid() else value.encode() for value in values], kind)
    if pa.types.is_floating(kind):
        return pa.array(np.array(values, kind.to_pandas_dtype()))
    return pa.array(values, kind)


def random_tables(rng, ids, numbers):
    """Test rows, lists and predictions as plain Python values. Users have different numbers of rows."""

    def some(values, count):
        return [values[at] for at in rng.integers(len(values), size=count)]

    every_pair = [(user, item) for user in ids for item in ids]
    tested, listed = ([every_pair[at] for at in rng.permutation(len(every_pair))[:count]] for count in (40, 60))

    def table(pairs, **columns):
        return {"user": [user for user, _ in pairs], "item": [item for _, item in pairs], **columns}

    return {
        "test": table(tested, rating=some(fractions_of(numbers), 40)),
        "recommendations": table(listed, score=some(whole_numbers(numbers), 60)),
        "predictions": table(tested, prediction=some(fractions_of(numbers), 40)),
    }


def csv_file(path, columns):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([list(columns), *zip(*columns.values(), strict=True)])
    return path


def forms(gauge, folder, columns, id_type, number_type):
    """The table in each form, starting with the plain values that the others are held against."""
    kinds = {name: id_type if name in ("user", "item") else number_type for name in columns}
    table = pa.table({name: typed(values, kinds[name]) for name, values in columns.items()})
    parquet = parquet_file(folder / "table.parquet", table)
    found = {
        "values": columns,
        "arrow": table,
        "pandas": table.to_pandas(types_mapper=pd.ArrowDtype),
        "csv": csv_file(folder / "table.csv", columns),
        "parquet": parquet,
        "upload": gauge.upload(table),
        "location": recgauge.Location(parquet),
    }
    if {pa.uuid(), pa.decimal256(50, 20)}.isdisjoint(kinds.values()):  # Polars has neither type.
        found["polars"] = pl.from_arrow(table)
    return found


@pytest.mark.parametrize(
    ("id_type", "number_type"),
    [(kind, NUMBER_TYPES[(at + 5) % len(NUMBER_TYPES)]) for at, kind in enumerate(ID_TYPES)],
    ids=str,
)
def test_one_table_gives_one_reply(locating, tmp_path_factory, id_type, number_type):
    tables = random_tables(np.random.default_rng(ID_TYPES.index(id_type)), ids_of(id_type), number_type)
    sent = {
        name: forms(locating, tmp_path_factory.mktemp(name), columns, id_type, number_type)
        for name, columns in tables.items()
    }

    def reply(form):
        result = locating.evaluate(**{name: sent[name][form] for name in sent}, metrics=METRICS)
        fingerprints = {table.name: table.fingerprint for table in result.reply.provenance.tables}
        findings = {finding.code: dict(finding.figures) for finding in result.findings}
        values = {name: [result[name].value, result[name].low, result[name].users] for name in METRICS}
        return {"values": values, "findings": findings, "fingerprints": fingerprints}

    expected = reply("values")
    for form in list(sent["test"])[1:]:
        assert_alike(reply(form), expected, form)
