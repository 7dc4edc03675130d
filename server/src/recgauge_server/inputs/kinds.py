"""The inputs that a metric may ask for: what each needs, the options that come with it, and how to get it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from recgauge_plugin import Lists, Option, RankedLists, ScoredPairs
from recgauge_server.inputs.census import Census
from recgauge_server.inputs.ordering import TIES
from recgauge_server.inputs.scene import ListRules, Scene
from recgauge_server.plugins.options import OptionType

Options = Mapping[str, Any]


@dataclass(frozen=True)
class InputKind:
    needs: tuple[str, ...]
    options: tuple[OptionType, ...]
    build: Callable[[Scene, Options], Any]
    census: Callable[[Any, Options, int | None], Census] | None = None
    """Who is scored when this is a metric's first input. An input without it cannot come first."""

    @property
    def leads(self) -> bool:
        return self.census is not None


_LIST_OPTIONS = (
    OptionType.one_of(
        "order",
        ("rank", "score"),
        "The column that orders a list if both exist. With neither, row order does.",
    ),
    OptionType.one_of(
        "ties",
        TIES,
        "How tied items are ordered: in a fixed pseudo-random order drawn from the user and item ids, by row, "
        "by id descending as text, or by id descending as numbers where all the tied ids are whole numbers.",
    ),
    OptionType("exclude_seen", bool, Option("Drop items that the user has in `train`, before the cut."), False),
)

_JUDGING_OPTIONS = (
    OptionType(
        "relevant",
        float,
        Option(
            "The least grade (`relevance`, else `rating`) that makes a test row relevant. "
            "If unset: a `relevance` above 0 or, without that column, every row."
        ),
        optional=True,
    ),
    OptionType.one_of("no_list", ("zero", "skip"), "Whether a test user with no list scores 0 or is left out."),
    OptionType.one_of(
        "no_relevant", ("skip", "zero"), "Whether a test user with nothing relevant is left out or scores 0."
    ),
)

_AVERAGE = OptionType.one_of(
    "average",
    ("global", "user", "item"),
    "Over all rows at once, or within each user or item and then the plain mean of those. "
    "A user or item for which the metric is undefined is skipped and counted.",
)


def _rules(options: Options) -> ListRules:
    return ListRules(options["order"], options["ties"], options["exclude_seen"])


LISTS = InputKind(
    needs=("recommendations",),
    options=_LIST_OPTIONS,
    build=lambda scene, options: scene.lists(_rules(options)),
    census=lambda lists, options, k: lists.census(k),
)

RANKED_LISTS = InputKind(
    needs=("recommendations", "test"),
    options=_JUDGING_OPTIONS + _LIST_OPTIONS,
    build=lambda scene, options: scene.ranked_lists(_rules(options), options["relevant"]),
    census=lambda lists, options, k: lists.census(
        zero_without_list=options["no_list"] == "zero", zero_without_relevant=options["no_relevant"] == "zero"
    ),
)

SCORED_PAIRS = InputKind(
    needs=("predictions", "test, unless predictions has a rating column"),
    options=(_AVERAGE,),
    build=lambda scene, options: scene.pairs,
    census=lambda pairs, options, k: pairs.census,
)

INPUT_KINDS: Mapping[type, InputKind] = {Lists: LISTS, RankedLists: RANKED_LISTS, ScoredPairs: SCORED_PAIRS}
