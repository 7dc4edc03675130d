"""What a check is: a code, a title, what it needs, and how it is measured and judged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from recgauge_server.metrics.run import ScoringRun
from recgauge_server.results.findings import CheckResult, NotRun

View = TypeVar("View")
Stats = TypeVar("Stats")


@dataclass(frozen=True)
class Inspect(Generic[View]):
    """A step of a check that sees all that it needs at once, such as the finished differences."""

    view: type[View]
    """The kind of thing that it looks at. The step runs whenever a call has one."""
    judge: Callable[[View], CheckResult]


@dataclass(frozen=True)
class Gather(Generic[View, Stats]):
    """A step of a check that looks at rows, and so sees one fold of one part of the users at a time.

    `gather` returns `CheckStats`, or None if the check does not apply. The stats of all the folds and parts are added
    up, and `judge` rules on the total.
    """

    view: type[View]
    gather: Callable[[View], Stats | NotRun | None]
    judge: Callable[[Stats], CheckResult]


@dataclass(frozen=True)
class GatherWithRun(Generic[View, Stats]):
    """Like `Gather`, for a judge that also needs the finished run: its ids, its options or its values."""

    view: type[View]
    gather: Callable[[View], Stats | NotRun | None]
    judge: Callable[[Stats, ScoringRun], CheckResult]


Step = Inspect[Any] | Gather[Any, Any] | GatherWithRun[Any, Any]


@dataclass(frozen=True, kw_only=True)
class Check:
    """One way in which a result can mislead. The manual's page of findings is written from these fields."""

    code: str
    title: str
    """What holds if the check passes, in plain words."""
    needs: str
    fires_when: str
    severity: str
    steps: Sequence[Step]
    """One for each kind of thing that it looks at."""
    is_special: bool = False
    """Whether it bears only on a rare kind of call. It is then not listed as not run where its view cannot be made."""
