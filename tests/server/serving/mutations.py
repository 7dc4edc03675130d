"""Ways to spoil a request, a metric's text and a file. Each takes a `random.Random`, which decides everything."""

import gzip
import math
import re
from pathlib import Path

import numpy as np
import pyarrow as pa

from tests.server.formats.reading import arrow, parquet, zipped

INTEGERS = [0, 1, 1, 2, 2, 3, 5, 7, 24, 100, -1, 2**31 - 1, -(2**31), 2**32 - 1, 2**53 + 1, 2**63 - 1, -(2**63)]
NUMBERS = [
    0.0,
    1.0,
    0.5,
    0.1,
    0.9,
    2.0,
    -1.0,
    1e-9,
    1 - 1e-16,
    5e-324,
    1e18,
    1e155,
    1e308,
    -1e308,
    math.inf,
    -math.inf,
    math.nan,
]
ROLES = "user item rating relevance timestamp score rank prediction fold step group metric low high confidence".split()  # noqa: SIM905
TEXTS = [
    *ROLES,
    *map(str, INTEGERS + NUMBERS),
    *["", " ", "\0", "é", "²", "٣", "\U0001f600", "%s{0}", "x" * 5000, "9" * 5000, "a|b", "[1, 2]", "[", "1,5", "true"],
    *["a", "A", "u1", "x", "country", "spend", "test.user", "ndcg@3", "mae", "rectools", "csv", "utf-16", "7d", "0d"],
    *["1e400d", "2020-09-14", "2020-09-14T12:00:00+02:00", "0000-01-01", "9999-12-31T23:59:60Z", "31/02/2020"],
]
# The words that a field's comment puts in quotes are the ones that it accepts.
_PROTOS = "".join(path.read_text() for path in sorted((Path(__file__).parents[3] / "proto").rglob("*.proto")))
WORDS = {}
for comment, name in re.findall(r"((?: *//.*\n)+).* (\w+) = \d+;", _PROTOS):
    WORDS.setdefault(name, []).extend(re.findall(r'"([^"\n]*)"', comment))
WORDS |= {"location": ["absent"], "out": ["absent"]}  # A comment's example might name a real place.


def spoilt_request(random, valid):
    request = type(valid)()
    request.CopyFrom(valid)
    for _ in range(random.choice([1, 1, 2, 3])):
        _spoil(random, request)
    return request


def _spoil(random, message):
    """Changes one field, here or further down."""
    present = [field for field, _ in message.ListFields()]
    if not (fields := present if present and random.random() < 0.5 else message.DESCRIPTOR.fields):
        return
    field = random.choice(fields)
    held = getattr(message, field.name)
    if random.random() < 0.1:
        message.ClearField(field.name)
    elif field.message_type and field.message_type.GetOptions().map_entry:
        key, value = field.message_type.fields
        if value.message_type:
            _spoil(random, held[_value(random, key)])
        else:
            held[_value(random, key)] = _value(random, value)
    elif not hasattr(held, "append"):
        _spoil(random, held) if field.message_type else setattr(message, field.name, _value(random, field))
    elif field.name == "columns" and held and random.random() < 0.6:
        _recode(random, held)
    elif field.message_type:
        _spoil(random, random.choice(held) if held and random.random() < 0.8 else held.add())
    elif held and random.random() < 0.8:
        held[random.randrange(len(held))] = _value(random, field)
    else:
        held.append(_value(random, field))


def _recode(random, columns):
    """Keeps the table's shape, so that the change gets past the decoder."""
    rows = max(map(len, (columns[0].texts, columns[0].numbers, columns[0].integers)))
    if random.random() < 0.15:
        kept = random.choice([0, 1, 2, 5])
        for column in columns:
            del column.texts[kept:], column.numbers[kept:], column.integers[kept:]
        return
    column = random.choice(columns) if random.random() < 0.7 else columns.add(name=random.choice(ROLES))
    form, pool = random.choice([("texts", TEXTS), ("numbers", NUMBERS), ("integers", INTEGERS)])
    values = random.choices(random.sample(pool, random.choice([1, 2, 4])), k=rows)
    ones = {"type": "PACKED_TYPE_UINT8", "data": b"\1" * rows}
    codings = [{"list_lengths": ones}, {"run_lengths": ones}, {"missing_rows": [0]}, {"missing_rows": range(rows)}]
    coding = random.choice([*codings, {"time_unit": random.randint(1, 4)}, *[{}] * 6])
    column.CopyFrom(type(column)(name=column.name, **{form: values}, **coding))


def _value(random, field):
    if field.type == field.TYPE_STRING:
        return random.choice(WORDS.get(field.name) or TEXTS if random.random() < 0.7 else TEXTS)
    if field.type == field.TYPE_BYTES:
        return random.randbytes(random.choice([0, 1, 8, 24, 96]))
    if field.type == field.TYPE_DOUBLE:
        return random.choice(NUMBERS)
    if field.type == field.TYPE_BOOL:
        return random.random() < 0.8
    if field.type == field.TYPE_ENUM:
        return random.randrange(10)
    kind = np.iinfo({field.TYPE_INT64: np.int64, field.TYPE_UINT32: np.uint32}.get(field.type, np.int32))
    return random.choice([number for number in INTEGERS if kind.min <= number <= kind.max])


def metric_text(random, metrics):
    """`metrics` are those of ListMetrics."""
    metric = random.choice(metrics)
    options = random.sample(list(metric.options), min(len(metric.options), random.choice([0, 1, 1, 2])))
    inside = ",".join(
        f"{each.name}={random.choice(each.choices or list(map(str, NUMBERS + INTEGERS)))}" for each in options
    )
    cutoff = random.choice(["", "", "@3", "@3", f"@{random.choice(INTEGERS)}"])
    return _mistyped(random, metric.name + (inside and f"({inside})") + cutoff)


def outcome_text(random):
    """A metric of an experiment."""
    column, number = random.choice(["click", "spend", "before", "user", "group"]), random.choice(NUMBERS)
    start = random.choice(
        ["mean(", "log(", "log1p(", "median(", "mann_whitney(", "ratio(", "ratio(spend, ", "quantile("]
    )
    options = ["", f", {number}", f", cap={number}", f", cap_at={number}", ", cuped=before", ", per_user=max"]
    return _mistyped(random, f"{start}{column}{random.choice(options)})")


def _mistyped(random, text):
    if random.random() < 0.7:
        return text
    at = random.randrange(len(text) + 1)
    return text[:at] + random.choice(random.choice([TEXTS, "()@=,'\" -."])) + text[at + random.randrange(3) :]


_TYPED = pa.table(
    {
        "user": pa.array(["u0", "u1", "u1"]).dictionary_encode(),
        "item": [1, 2, 3],
        "rating": [3.5, 4.0, 1.0],
        "timestamp": pa.array([1, 2, 3], pa.timestamp("s", "UTC")),
        "tags": [["a"], [], None],
    }
)
FILES = [
    b"user,item,rating,timestamp\nu0,1,3.5,2020-09-14\nu1,2,4,2020-09-15\nu1,3,1,2020-09-16\n",
    b'sep=;\r\nTitle\r\nuser;item;"rating";date\r\n"u0";1;"3,5";14/09/2020 10:00\r\nu1;2;1.000,5;15/09/2020 9:30\r\n',
    b"1\t1\t3\t881250949\n2\t2\t4\t881250950\n",
    b"user  item  rating\nu0    1     3\nu1    2     4\n",
    b"user,items\nu0,\"[1, 2]\"\nu1,\"['3', '4']\"\n",
    b"1::1::3::978300760\n2::2::4::978300761\n",
    b"u0 0 1 1\nu1 0 2 0\n",
    b"u0 Q0 1 1 0.9 run\nu1 Q0 2 1 0.8 run\n",
    b'{"user": "u0", "item": 1, "rating": 3.5, "more": {"a": [1]}}\n{"user": "u1", "item": 2, "rating": 1}\n',
    b'{"user": "u0", "items": [1, 2], "scores": [0.5, 0.2]}\n{"user": "u1", "items": [3], "scores": [1]}\n',
    parquet(_TYPED, compression="none"),
    parquet(_TYPED, store_schema=False, write_statistics=False),
    zipped({"day=1/a.parquet": parquet(), "day=2/a.parquet": parquet()}),
    arrow(_TYPED),
    arrow(_TYPED, pa.ipc.new_stream, compression="zstd"),
]
_MARKS = [*(bytes([mark]) for mark in b',;\t"\n\r []{}:\\\0\xff'), b"\xef\xbb\xbf", b"::", b"null", b"\xff\xff\xff\x7f"]


def spoilt_file(random):
    content = bytearray(random.choice(FILES))
    is_text = content.isascii()
    for _ in range(random.choice([1, 1, 2, 4])):
        at = random.randrange(len(content) + 1)
        if random.random() < 0.05:
            del content[at:]
        elif is_text:
            added = random.choice([random.choice(_MARKS), random.choice(TEXTS).encode(), content[at - 9 : at], b""])
            content[at : at + random.choice([0, 1, 5])] = added
        else:  # Offsets must hold, or nothing would be read at all.
            added = random.choice([random.randbytes(1), bytes([random.randrange(16)]), random.choice(_MARKS)])
            content[at : at + len(added)] = added
    return gzip.compress(content, mtime=0) if random.random() < 0.1 else bytes(content)
