"""The syntax of a metric's text, `name(arguments)@k`, which offline metrics and experiments share."""

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass

LONGEST_TEXT = 1000

# The arguments of an experiment's metric are names of columns, which may hold brackets themselves.
_TEXT = re.compile(r"(?P<name>[\w-]+)(?P<gap>\s*)(?:\((?P<arguments>.*)\)\s*)?(?:@\s*(?P<k>[^\s()]*))?", re.DOTALL)


@dataclass(frozen=True)
class MetricText:
    """The pieces of a metric's text, before any is given a meaning."""

    name: str
    """The name in lower case, with underscores for hyphens."""
    arguments: Sequence[str] | None
    """What stands between the commas, or None if there are no brackets. Double quotes protect a comma."""
    k: str | None
    has_gap: bool
    """Whether a space follows the name, as it does in a header such as `revenue (usd)`."""


def parse(text: str) -> MetricText | None:
    """The pieces of a text, or None if it is too long or has another form."""
    match = _TEXT.fullmatch(text.strip()) if len(text) <= LONGEST_TEXT else None
    if not match:
        return None
    arguments = None if match["arguments"] is None else _split(match["arguments"])
    return MetricText(match["name"].lower().replace("-", "_"), arguments, match["k"], bool(match["gap"]))


def option_in(argument: str) -> tuple[str, str | None]:
    """The name and the value in `name=value`. The value is None if there is no equals sign."""
    name, equals, value = argument.partition("=")
    return name.strip(), value.strip() if equals else None


def _split(arguments: str) -> list[str]:
    one_line = re.sub(r"[\r\n]", " ", arguments)
    return [argument.strip() for argument in next(csv.reader([one_line], skipinitialspace=True))]
