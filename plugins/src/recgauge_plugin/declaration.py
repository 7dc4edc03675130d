"""What a plugin declares: its metrics, their options, and conventions."""

import enum
import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Literal

from recgauge_plugin.evidence import Evidence

OptionValue = bool | int | float | str | None
Output = Literal["lists", "ratings", "probabilities", "impressions"]


class Unsuitable(ValueError):
    """Raised by a metric when the caller's data or options do not suit it.

    The caller gets the message as INVALID_ARGUMENT, so it should name the cure.
    """


class Caution(enum.Enum):
    """A way in which a metric can mislead. The engine checks the data for it."""

    IMPROPER_FOR_PROBABILITIES = enum.auto()
    """The true probability of a 0/1 outcome does not get the best score."""
    HARD_TO_READ_FOR_BINARY = enum.auto()
    """Its scale means little for a 0/1 outcome."""
    NEEDS_RATING_GRID = enum.auto()
    """It is meant for predictions that are themselves possible ratings."""
    THRESHOLDED = enum.auto()
    """It scores yes-or-no decisions, so a rare class distorts it. Its option `positive` sets the classes."""
    NEEDS_FULL_RANKING = enum.auto()
    """It is meant for lists that rank the whole catalog, and not only its top."""


@dataclass(frozen=True)
class Option:
    """An option's description and limits, as in `p: Annotated[float, Option("Patience.", above=0)] = 0.9`."""

    description: str
    _: KW_ONLY
    above: float | None = None
    at_least: float | None = None
    below: float | None = None
    at_most: float | None = None


@dataclass(frozen=True, kw_only=True)
class Metric:
    """A metric's function and what the engine must know about it. Make one with `@metric`."""

    function: Callable[..., Evidence]
    name: str
    higher_is_better: bool | None
    bounds: tuple[float, float]
    defaults: Mapping[str, OptionValue]
    cautions: frozenset[Caution]
    suggested_for: frozenset[Output] = frozenset()
    weighs_hits: bool = False


def metric(
    *,
    higher_is_better: bool | None,
    bounds: tuple[float, float] = (-math.inf, math.inf),
    name: str | None = None,
    defaults: Mapping[str, OptionValue] | None = None,
    cautions: Iterable[Caution] = (),
    suggested_for: Iterable[Output] = (),
    weighs_hits: bool = False,
) -> Callable[[Callable[..., Evidence]], Metric]:
    """Declare a function as a metric. Its docstring is the definition that users see.

    Each parameter is read from its annotation:

    - An input type, such as `RankedLists` or `ScoredPairs`, receives that input. The first parameter must
      be an input, and decides which users or rows are scored.
    - `k: int | None` receives the cut-off, or None for the whole list. `k: int` makes a cut-off required.
    - Any other is an option: `bool`, `int`, `float`, `str` or a `Literal` of texts, perhaps `| None`, and
      perhaps `Annotated` with an `Option`. Without a default it is required.

    Args:
        higher_is_better: None if neither direction is better.
        bounds: The least and greatest possible value. They choose the interval's method, and a value
            outside them fails the call.
        name: What callers ask for. The function's name by default.
        defaults: Other defaults for the options that come with the input, such as `{"average": "user"}`.
        cautions: The checks to run when the metric is asked for.
        suggested_for: The kinds of output for which it is computed when a call names no metric and its tables
            were sent. Any cut-off is then 10. "impressions" are the scores and labels of an impression log.
        weighs_hits: Whether the function multiplies each relevant item's part by its `weight`, so that each value or
            term is a plain sum over a user's relevant items. Without this, a metric of lists is refused in a call
            whose weights are for single items, such as propensities.
    """

    def declare(function: Callable[..., Evidence]) -> Metric:
        return Metric(
            function=function,
            name=name or function.__name__,
            higher_is_better=higher_is_better,
            bounds=bounds,
            defaults=dict(defaults or {}),
            cautions=frozenset(cautions),
            suggested_for=frozenset(suggested_for),
            weighs_hits=weighs_hits,
        )

    return declare


@dataclass(frozen=True)
class Convention:
    """A named set of default options that reproduces another library's numbers.

    A key of `options` is either "option", for a shared option that comes with an input, or "metric.option", for one
    metric. Where both apply, "metric.option" wins.
    """

    name: str
    description: str
    options: Mapping[str, OptionValue] = field(default_factory=dict)
    _: KW_ONLY
    checked: Collection[str] = ()
    """The names of the metrics that were run against the library, and matched. A reply flags any other metric."""
    differences: Mapping[str, str] = field(default_factory=dict)
    """For each metric that is known not to match, a sentence on what the library computes instead."""
    grade_column: str = ""
    """The header that the library reads grades from. It is read as `relevance` if `test` has no other grades."""
