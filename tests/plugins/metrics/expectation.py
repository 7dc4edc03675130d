"""What a reference says of a metric, and how a reply is held to it."""

from dataclasses import dataclass
from math import inf

from pytest import approx


@dataclass
class Expected:
    value: float | None
    per_user: dict
    counts: dict


def text_of(name, options, k=None):
    spelt = ",".join(f"{option}={value}" for option, value in options.items())
    return f"{name}({spelt})" + (f"@{k}" if k else "")


def as_columns(tables):
    """Tables of rows, as the client takes them."""
    return {
        name: {column: [row[column] for row in rows] for column in (rows[0] if rows else ("user", "item"))}
        for name, rows in tables.items()
    }


def assert_matches(result, expected, declared, text):
    """The value, each user's value and the counts are the reference's, and the interval is within the bounds."""
    assert result.value == (None if expected.value is None else approx(expected.value, abs=1e-9)), text
    assert result.per_user == approx(expected.per_user, abs=1e-9), text
    assert {name: getattr(result, name) for name in expected.counts} == expected.counts, text
    least = declared.minimum if declared.HasField("minimum") else -inf
    most = declared.maximum if declared.HasField("maximum") else inf
    rising = [number for number in (least, result.low, result.value, result.high, most) if number is not None]
    assert rising == sorted(rising), text
    assert result.low is not None or result.reason, text
