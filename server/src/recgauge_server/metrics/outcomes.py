"""Resolves the text of an experiment's metric, which is a column's name or `function(column, option=value)`."""

import math
from collections.abc import Collection, Sequence
from typing import NoReturn

from recgauge_server.errors import CallError, Reason, quoted, suggestion
from recgauge_server.inputs.outcome import FUNCTIONS, Outcome
from recgauge_server.metrics.syntax import LONGEST_TEXT, option_in, parse


def outcome_of(text: str, headers: Collection[str]) -> Outcome:
    """The outcome that a text asks for. A text that is one of the `headers` always means that column."""
    if len(text) > LONGEST_TEXT:
        raise CallError(Reason.UNKNOWN_METRIC, f"{quoted(text)} is over {LONGEST_TEXT:,} characters. Shorten it.")
    if not text:
        raise CallError(Reason.UNKNOWN_METRIC, "A metric is empty. Name an outcome column, or a function of one.")
    call = None if text in headers else _call_in(text)
    if not call:
        return Outcome(text, text)
    name, entries = call
    if name not in FUNCTIONS:
        raise CallError(
            Reason.UNKNOWN_METRIC,
            f"{quoted(text)} is not a column, and there is no function {quoted(name)}.{suggestion(name, FUNCTIONS)} "
            f"The functions are {', '.join(each.usage for each in FUNCTIONS.values())}.",
        )
    arguments = [entry for entry in entries if entry in headers or "=" not in entry]
    if len(arguments) not in FUNCTIONS[name].arguments or not all(arguments):
        _invalid(text, f"write {FUNCTIONS[name].usage}, and any options after that as name=value.")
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
        is_per_user_stated="per_user" in options,
        over="rows" if options.get("over") == "rows" else "",
    )
    if outcome.cap_at is not None and outcome.cap_at <= {"log": 0, "log1p": -1}.get(name, -math.inf):
        _invalid(text, f"a cap of {outcome.cap_at:g} has no {name}. Raise it.")
    return outcome


def asks_for_ranks(text: str) -> bool:
    """Whether the text is a function, such as the median, that needs the users' outcomes in order."""
    call = _call_in(text)
    return call is not None and call[0] in ("median", "quantile", "mann_whitney")


def _call_in(text: str) -> tuple[str, Sequence[str]] | None:
    """The function's name and its arguments, or None if the text can only be the name of a column."""
    parsed = parse(text)
    if not parsed or parsed.arguments is None or parsed.has_gap or parsed.k is not None:
        return None
    return parsed.name, parsed.arguments


def _options(text: str, name: str, entries: list[str]) -> dict[str, str]:
    known, options = FUNCTIONS[name].options, {}
    for entry in entries:
        key, value = option_in(entry)
        if key not in known:
            problem = f"there is no option {quoted(key)}. The options of {name} are {', '.join(known)}."
            if key == "over":
                problem += " For a mean over rows, write ratio(x)."
            raise CallError(Reason.UNKNOWN_OPTION, f"{quoted(text)}: {problem}")
        if key in options or not value:
            _invalid(text, f"give the option {key} once, as {key}=value.")
        options[key] = value
    if options.get("per_user", "sum") not in ("sum", "mean", "max"):
        _invalid(text, f"per_user is sum, mean or max, not {quoted(options['per_user'])}.")
    if options.get("over", "users") not in ("users", "rows"):
        _invalid(text, f"over is users or rows, not {quoted(options['over'])}.")
    if options.get("over") == "rows" and "per_user" in options:
        _invalid(text, "over=rows takes each row by itself, so leave out per_user.")
    if "cap" in options and "cap_at" in options:
        _invalid(text, "give cap or cap_at, not both.")
    return options


def _number(typed: str) -> float:
    try:
        return float(typed)
    except ValueError:
        return math.nan


def _share(text: str, what: str, typed: str, hint: str = "") -> float:
    if not 0 < _number(typed) < 1:
        _invalid(text, f"{what} is a share of the users between 0 and 1, such as 0.99, not {quoted(typed)}.{hint}")
    return float(typed)


def _amount(text: str, typed: str) -> float:
    if not abs(_number(typed)) <= 1e100:
        _invalid(text, f"cap_at is a number, not {quoted(typed)}.")
    return float(typed)


def _invalid(text: str, problem: str) -> NoReturn:
    raise CallError(Reason.INVALID_OPTION, f"{quoted(text)}: {problem}")
