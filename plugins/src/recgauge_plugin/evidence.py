"""What a metric returns. The engine alone turns evidence into values, intervals and differences.

Every `finish` function is called with arrays, for many users or items at a time, and must treat each entry of their
first axis by itself. It returns NaN where the metric is undefined. Such users or items are skipped and counted.
A single number among `terms` or `counts` stands for every user or row. With `list_by`, each list is a user here.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field

from numpy.typing import ArrayLike

from recgauge_plugin.arrays import Flags, Floats, Integers
from recgauge_plugin.context import ItemGroups
from recgauge_plugin.inputs import Slots


@dataclass(frozen=True)
class Curve:
    """A named curve, such as a reliability curve."""

    name: str
    x_label: str
    y_label: str
    x: Floats
    y: Floats


@dataclass(frozen=True, kw_only=True)
class Evidence:
    """The base class of what a metric returns, with the fields that all kinds share. Return a subclass."""

    counts: Mapping[str, ArrayLike] = field(default_factory=dict)
    """Things to count in the reply, such as clipped rows. Each holds flags or whole numbers, per user or per row."""
    resolved: Mapping[str, float | str] = field(default_factory=dict)
    """The values that the metric chose for options that were left unset."""


@dataclass(frozen=True)
class UserValues(Evidence):
    """One value per user, NaN where it is undefined. The result is their mean."""

    values: ArrayLike
    _: KW_ONLY
    best: ArrayLike | None = None
    """The most that each user could score, if that is below the metric's bound. It narrows the interval."""
    among: ArrayLike | None = None
    """Per user: whether the metric applies. The others are skipped, even those whom a rule would score 0."""


@dataclass(frozen=True)
class UserSums(Evidence):
    """Several numbers per user. The result is `finish` of their totals, in the same order."""

    terms: Sequence[ArrayLike]
    finish: Callable[..., Floats]


@dataclass(frozen=True)
class RowLosses(Evidence):
    """One loss per row. The result is their mean, or `finish` of it, which must be monotonic."""

    losses: ArrayLike
    finish: Callable[[Floats], Floats] | None = None


@dataclass(frozen=True)
class RowSums(Evidence):
    """Several numbers per row. The result is `finish` of their totals, in the same order."""

    terms: Sequence[ArrayLike]
    finish: Callable[..., Floats]
    _: KW_ONLY
    bins: tuple[Integers, int] | None = None
    """Each row's bin, from 0, and the number of bins. Each total then has a last axis of that length."""
    curve: Callable[..., Curve] | None = None
    """A function that makes a curve from the totals over all rows."""


@dataclass(frozen=True)
class LabelledScores(Evidence):
    """A label and a score per row. The result is the chance that a positive row outscores a negative one.

    Ties count half. The ROC curve comes with it.
    """

    labels: Flags
    scores: Floats


@dataclass(frozen=True)
class Correlation(Evidence):
    """Two numbers per row. The result is their correlation, or with `ranked` that of their mid-ranks."""

    x: Floats
    y: Floats
    _: KW_ONLY
    ranked: bool = False


@dataclass(frozen=True)
class PairOrders(Evidence):
    """Two numbers per row. The result is `finish(concordant, discordant, tied_in_x, tied_in_y)`.

    Those count the pairs of rows that x and y order alike, order oppositely, tie in x alone, and tie in y
    alone. Pairs are never listed: counting takes O(n log n).
    """

    x: Floats
    y: Floats
    finish: Callable[[Floats, Floats, Floats, Floats], Floats]


@dataclass(frozen=True)
class RankedLosses(Evidence):
    """A loss and a confidence per row. The result is the area under the risk-coverage curve, which comes with it.

    That is the mean, over j from 1 to n, of the mean loss of the j most confident rows. Tied rows share their places.
    """

    losses: Floats
    confidence: Floats


@dataclass(frozen=True)
class Exposure(Evidence):
    """Slots of lists. The result is `finish(total of term(c) over the items, slots, users)`.

    c counts the users who are shown an item, and `term(0)` must be 0. `users` counts those who have a slot.
    """

    slots: Slots
    term: Callable[[Floats], Floats]
    finish: Callable[[Floats, Floats, Floats], Floats]
    _: KW_ONLY
    among: Flags | None = None
    """Per item: whether it counts. The slots of the others are left out, and counted in the reply."""
    grows_with_users: bool = True
    """Whether more users would change the expected value. The interval is then for this many users, and says so."""


@dataclass(frozen=True)
class ExposureInequality(Evidence):
    """Slots of lists. The result is the Gini coefficient of exposure over the items flagged in `among`, zeros included.

    The curve of exposure along the long tail comes with it.
    """

    slots: Slots
    among: Flags


@dataclass(frozen=True)
class GroupExposure(Evidence):
    """Slots of lists, each with a weight. The result is half the sum over groups of |share of the weight - target|.

    A group's target is its share of the catalog. An item in several groups is split evenly among them, and one in none
    is left out. The groups' own shares come with the result.
    """

    slots: Slots
    weights: Floats
    groups: ItemGroups
    _: KW_ONLY
    relevant: Slots | None = None
    """Each user's relevant items. If given, a group's target is its share of these."""
    most_listed: int = 20
    """The most groups whose shares go in the reply."""


@dataclass(frozen=True)
class GroupInequality(Evidence):
    """Slots of lists, each with a weight. The result is the Gini coefficient of the groups' weights, zeros included.

    Items are split as in `GroupExposure`. The curve of exposure over the groups comes with the result.
    """

    slots: Slots
    weights: Floats
    groups: ItemGroups
