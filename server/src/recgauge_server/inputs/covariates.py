"""What was known of each user before an experiment, and the one covariate that CUPED makes of it."""

import contextlib
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow.compute as pc

from recgauge_plugin import Floats, Integers
from recgauge_server.errors import CallError
from recgauge_server.statistics.prediction import predicted
from recgauge_server.tables.column import Column, is_text

BEFORE = "before"
"""As a covariate of CUPED: the metric's own outcome, in the time before each user's assignment."""

_AS_CATEGORY = re.compile(r"category\((.+)\)")
_NUMERAL = re.compile(r"\s*[-+]?[\d.,]+([eE][-+]?\d+)?\s*")


@dataclass(frozen=True)
class UserCovariate:
    """One covariate, with an entry for each user of a log."""

    name: str
    values: Floats
    """A number, or NaN where it is unknown. For a category, the level's code: having none is a level too."""
    is_category: bool = False


def covariate_names(text: str, headers: Collection[str]) -> list[str]:
    """The covariates in the text of the option `cuped`, such as "spend+country". A header is never divided."""
    if text in headers:
        return [text]
    names = [name.strip() for name in text.split("+")]
    return list(dict.fromkeys(names)) if all(names) else [text]


def column_of(name: str, headers: Collection[str]) -> tuple[str, bool]:
    """The column that a covariate names, and whether it was written as `category(column)`."""
    match = None if name in headers else _AS_CATEGORY.fullmatch(name)
    return (match[1].strip(), True) if match else (name, False)


def holds_categories(column: Column) -> bool:
    """Whether a column is text in which words outnumber numerals. A few words among numbers are faults."""
    if not is_text(column.values.type):
        return False
    with contextlib.suppress(CallError):
        _ = column.unchecked_numbers
        return False
    distinct = [name for name in pc.unique(column.values)[:1000].to_pylist() if name]
    return 2 * sum(_NUMERAL.fullmatch(name) is None for name in distinct) > len(distinct)


def filled(values: Floats) -> Floats:
    """The values, with their mean wherever one is unknown."""
    known = ~np.isnan(values)
    return values if known.all() else np.where(known, values, values[known].mean() if known.any() else 0.0)


def combined(covariates: Sequence[UserCovariate], outcome: Floats, users: Integers) -> Floats:
    """The prediction of `outcome` that the covariates make together. It and the result are for these users alone."""
    numbers = [filled(each.values)[users] for each in covariates if not each.is_category]
    categories = [each.values[users].astype(np.int64) for each in covariates if each.is_category]
    return predicted(outcome, numbers, categories)
