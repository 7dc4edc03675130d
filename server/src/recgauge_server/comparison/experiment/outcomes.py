"""From a metric's text, a column's name or `function(column, option=value)`, to what is to be computed."""

import csv
import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import NoReturn

from recgauge_server.errors import CallError, Reason, quoted, suggestion
from recgauge_server.evaluation.results import Definition

_CALL = re.compile(r"(?P<name>[\w-]+)\((?P<arguments>[^\r\n]*)\)")
_LONGEST_TEXT = 1000


@dataclass(frozen=True)
class _Function:
    usage: str
    arguments: tuple[int, ...]
    options: tuple[str, ...]
    summary: str


_OF_MEANS = ("per_user", "cap", "cap_at", "cuped")
_FUNCTIONS = {
    "mean": _Function("mean(x)", (1,), _OF_MEANS, "The mean of the users' outcomes."),
    "log": _Function("log(x)", (1,), _OF_MEANS, "The mean of the natural logarithm of the users' outcomes."),
    "log1p": _Function("log1p(x)", (1,), _OF_MEANS, "The mean of ln(1 + x) over the users' outcomes x."),
    "ratio": _Function("ratio(x, y)", (1, 2), ("cuped",), "One total over another, or over the number of rows."),
    "median": _Function("median(x)", (1,), ("per_user",), "The median of the users' outcomes."),
    "quantile": _Function("quantile(x, 0.9)", (2,), ("per_user",), "A quantile of the users' outcomes."),
    "mann_whitney": _Function(
        "mann_whitney(x)",
        (1,),
        ("per_user",),
        "The users' mean rank among all users, from 0 to 1. A difference is the chance that a user of one group "
        "has a higher outcome than one of the other, minus one half.",
    ),
}


@dataclass(frozen=True)
class Outcome:
    text: str
    column: str
    function: str = "mean"
    denominator: str = ""
    """For a ratio. If empty, it is the number of rows."""
    quantile: float | None = None
    per_user: str = "sum"
    cap: float | None = None
    """The quantile, over the users of all groups, at which outcomes are capped."""
    cap_at: float | None = None
    cuped: str = ""

    @property
    def is_ranked(self) -> bool:
        return self.quantile is not None or self.function == "mann_whitney"

    def definition(self, higher_is_better: bool) -> Definition:
        function = _FUNCTIONS[self.function]
        options = {name: str(value) for name in function.options if (value := getattr(self, name)) not in (None, "")}
        second = str(self.quantile) if self.function == "quantile" else self.denominator
        arguments = [self.column, second, *(f"{name}={value}" for name, value in options.items())]
        spelt = ('"' + each.replace('"', '""') + '"' if "," in each else each for each in arguments if each)
        canonical = f"{self.function}({','.join(spelt)})"
        return Definition(self.function, None, options, canonical, function.summary, higher_is_better, "")


def outcome_of(text: str, headers: Collection[str]) -> Outcome:
    if len(text) > _LONGEST_TEXT:
        raise CallError(Reason.UNKNOWN_METRIC, f"{quoted(text)} is over {_LONGEST_TEXT:,} characters. Shorten it.")
    if not text:
        raise CallError(Reason.UNKNOWN_METRIC, "A metric is empty. Name an outcome column, or a function of one.")
    call = None if text in headers else _CALL.fullmatch(text.strip())
    if not call:
        return Outcome(text, text)
    name = call["name"].lower().replace("-", "_")
    if name not in _FUNCTIONS:
        raise CallError(
            Reason.UNKNOWN_METRIC,
            f"{quoted(text)} is not a column, and there is no function {quoted(name)}.{suggestion(name, _FUNCTIONS)} "
            f"The functions are {', '.join(each.usage for each in _FUNCTIONS.values())}.",
        )
    entries = [entry.strip() for entry in next(csv.reader([call["arguments"]], skipinitialspace=True))]
    arguments = [entry for entry in entries if entry in headers or "=" not in entry]
    if len(arguments) not in _FUNCTIONS[name].arguments or not all(arguments):
        _invalid(text, f"write {_FUNCTIONS[name].usage}, and any options after that as name=value.")
    options = _options(text, name, [entry for entry in entries if entry not in arguments])
    quantile = _share(text, "the quantile", arguments[1]) if name == "quantile" else None
    outcome = Outcome(
        text,
        arguments[0],
        name,
        denominator=arguments[1] if name == "ratio" and len(arguments) > 1 else "",
        quantile=0.5 if name == "median" else quantile,
        per_user=options.get("per_user", "sum"),
        cap=_share(text, "cap", options["cap"], " For a fixed cap, write cap_at=.") if "cap" in options else None,
        cap_at=_amount(text, options["cap_at"]) if "cap_at" in options else None,
        cuped=options.get("cuped", ""),
    )
    if outcome.cap_at is not None and outcome.cap_at <= {"log": 0, "log1p": -1}.get(name, -math.inf):
        _invalid(text, f"a cap of {outcome.cap_at:g} has no {name}. Raise it.")
    return outcome


def asks_for_ranks(text: str) -> bool:
    call = _CALL.fullmatch(text.strip())
    return call is not None and call["name"].lower().replace("-", "_") in ("median", "quantile", "mann_whitney")


def _options(text: str, name: str, entries: list[str]) -> dict[str, str]:
    known, options = _FUNCTIONS[name].options, {}
    for entry in entries:
        key, _, value = (part.strip() for part in entry.partition("="))
        if key not in known:
            problem = f"there is no option {quoted(key)}. The options of {name} are {', '.join(known)}."
            raise CallError(Reason.UNKNOWN_OPTION, f"{quoted(text)}: {problem}")
        if key in options or not value:
            _invalid(text, f"give the option {key} once, as {key}=value.")
        options[key] = value
    if options.get("per_user", "sum") not in ("sum", "mean", "max"):
        _invalid(text, f"per_user is sum, mean or max, not {quoted(options['per_user'])}.")
    if "cap" in options and "cap_at" in options:
        _invalid(text, "give cap or cap_at, not both.")
    return options


def _number(spelt: str) -> float:
    try:
        return float(spelt)
    except ValueError:
        return math.nan


def _share(text: str, what: str, spelt: str, hint: str = "") -> float:
    if not 0 < _number(spelt) < 1:
        _invalid(text, f"{what} is a share of the users between 0 and 1, such as 0.99, not {quoted(spelt)}.{hint}")
    return float(spelt)


def _amount(text: str, spelt: str) -> float:
    if not abs(_number(spelt)) <= 1e100:
        _invalid(text, f"cap_at is a number, not {quoted(spelt)}.")
    return float(spelt)


def _invalid(text: str, problem: str) -> NoReturn:
    raise CallError(Reason.INVALID_OPTION, f"{quoted(text)}: {problem}")
