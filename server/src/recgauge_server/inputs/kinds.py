"""The inputs that a metric may ask for: what each needs, the options that come with it, and how to get it."""

import dataclasses
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import recgauge_plugin as contract
from recgauge_plugin import Option
from recgauge_server.inputs import catalog, requests
from recgauge_server.inputs.descriptions import descriptions_of
from recgauge_server.inputs.eligibility import Eligibility
from recgauge_server.inputs.ordering import TIES
from recgauge_server.inputs.pairs import JoinedPairs
from recgauge_server.inputs.system_inputs import ListRules, SystemInputs
from recgauge_server.options.typed import OptionType
from recgauge_server.statistics.units import BY_USER, Units
from recgauge_server.tables.kinds import TEST, Kind

Options = Mapping[str, Any]


@dataclass(frozen=True)
class TableNeed:
    """A table that an input is built from."""

    any_of: tuple[Kind, ...]
    unless: str = ""
    """When a request can do without it, in words."""

    def __str__(self) -> str:
        tables = ", or ".join(self.any_of)
        return f"{tables}, unless {self.unless}" if self.unless else tables


def _each(*kinds: Kind) -> tuple[TableNeed, ...]:
    return tuple(TableNeed((kind,)) for kind in kinds)


@dataclass(frozen=True, eq=False)
class InputKind:
    """One type of argument that a metric can ask for."""

    name: str
    needs: tuple[TableNeed, ...]
    options: tuple[OptionType, ...]
    build: Callable[[SystemInputs, Options], Any]
    eligibility: Callable[[Any, Options, int | None], Eligibility] | None = None
    """Who is scored when this is a metric's first input. An input without it cannot come first."""
    rows: Callable[[Any], JoinedPairs | None] = lambda built: None
    """The rows that evidence is about, unless it is about users."""
    units: Callable[[Any], Units] = lambda built: BY_USER
    opt_in_options: tuple[OptionType, ...] = ()
    """Options that suit few metrics, so that a metric gets one only by giving it a default."""

    def __reduce__(self) -> str:
        """The name to unpickle by. Kinds are told apart by identity, so another process must use its own."""
        return self.name

    @property
    def leads(self) -> bool:
        """Whether this can be a metric's first input."""
        return self.eligibility is not None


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
        "no_relevant",
        ("skip", "zero", "zero_untested"),
        "Whether a test user with nothing relevant is left out or scores 0. With `zero_untested` they score 0, and so "
        "does a user who has a list but no test row, who counts as one row.",
    ),
)

_GAINS_OF = OptionType.one_of(
    "gains_of",
    ("relevant", "all"),
    "Which test rows have a gain: those that reach the option `relevant`, or all with a `relevance` above 0. "
    "Without a `relevance` column the two are the same.",
)

_AVERAGE = OptionType.one_of(
    "average",
    ("global", "user", "item", "list", "weighted_user"),
    "Over all rows at once, or within each user, item or list and then the plain mean of those. With `weighted_user`, "
    "each user weighs as much as they have rows. One for which the metric is undefined is skipped and counted.",
)

_AVERAGE_OF_LISTS = dataclasses.replace(
    OptionType.one_of(
        "average", ("list", "user"), "With `list_by`: whether every list weighs the same, or every user does."
    ),
    only_with_lists=True,
)


def list_rules(options: Options) -> ListRules:
    return ListRules(options["order"], options["ties"], options["exclude_seen"])


def _threshold(inputs: SystemInputs, options: Options) -> float | None:
    """The least grade that makes a test row relevant; None if the usual rule decides."""
    if options.get("gains_of") == "all" and inputs.data.rows(TEST).table.has("relevance"):
        return None
    threshold: float | None = options["relevant"]
    return threshold


LISTS = InputKind(
    "LISTS",
    needs=_each(Kind.RECOMMENDATIONS),
    options=(*_LIST_OPTIONS, _AVERAGE_OF_LISTS),
    build=lambda inputs, options: inputs.lists(list_rules(options)),
    eligibility=lambda lists, options, k: lists.eligibility(k),
)

RANKED_LISTS = InputKind(
    "RANKED_LISTS",
    needs=_each(Kind.RECOMMENDATIONS, Kind.TEST),
    options=(*_JUDGING_OPTIONS, *_LIST_OPTIONS, _AVERAGE_OF_LISTS),
    build=lambda inputs, options: inputs.ranked_lists(list_rules(options), _threshold(inputs, options)),
    eligibility=lambda lists, options, k: lists.eligibility(
        no_list=options["no_list"], no_relevant=options["no_relevant"]
    ),
    opt_in_options=(_GAINS_OF,),
)

SCORED_PAIRS = InputKind(
    "SCORED_PAIRS",
    needs=(TableNeed((Kind.PREDICTIONS,)), TableNeed((Kind.TEST,), unless="predictions has a rating column")),
    options=(_AVERAGE,),
    build=lambda inputs, options: inputs.pairs,
    eligibility=lambda pairs, options, k: pairs.eligibility,
    rows=lambda pairs: pairs,
    units=lambda pairs: pairs.units,
)

PREDICTION_CHANGES = InputKind(
    "PREDICTION_CHANGES",
    needs=_each(Kind.PREDICTIONS, Kind.PERTURBED_PREDICTIONS),
    options=(_AVERAGE,),
    build=lambda inputs, options: requests.prediction_changes(inputs),
    eligibility=lambda changes, options, k: changes.pairs.eligibility,
    rows=lambda changes: changes.pairs,
)

LIST_REQUESTS = InputKind(
    "LIST_REQUESTS",
    needs=_each(Kind.RECOMMENDATIONS, Kind.TEST),
    options=(_AVERAGE_OF_LISTS,),
    build=lambda inputs, options: requests.list_requests(inputs),
    eligibility=lambda wanted, options, k: wanted.eligibility,
)

PREDICTION_REQUESTS = InputKind(
    "PREDICTION_REQUESTS",
    needs=SCORED_PAIRS.needs,
    options=(),
    build=lambda inputs, options: requests.prediction_requests(inputs),
    units=lambda wanted: wanted.units,
    eligibility=lambda wanted, options, k: wanted.eligibility,
)

CATALOG = InputKind(
    "CATALOG", (TableNeed((Kind.TRAIN, Kind.ITEMS)),), (), lambda inputs, options: catalog.catalog(inputs.data)
)
TRAINING = InputKind("TRAINING", _each(Kind.TRAIN), (), lambda inputs, options: catalog.TrainingData(inputs.data))
DESCRIPTIONS = InputKind("DESCRIPTIONS", _each(Kind.ITEMS), (), lambda inputs, options: descriptions_of(inputs.data))
TARGETS = InputKind("TARGETS", _each(Kind.TARGET_ITEMS), (), lambda inputs, options: catalog.targets(inputs.data))
PRIMITIVE = InputKind(
    "PRIMITIVE",
    (TableNeed((Kind.TRAIN, Kind.BASELINE)),),
    _LIST_OPTIONS,
    lambda inputs, options: catalog.Primitive(inputs, list_rules(options)),
)
PERTURBED_LISTS = InputKind(
    "PERTURBED_LISTS",
    _each(Kind.PERTURBED_RECOMMENDATIONS),
    _LIST_OPTIONS,
    lambda inputs, options: inputs.perturbed.lists(list_rules(options)),
)

INPUT_KINDS: Mapping[type, InputKind] = {
    contract.Lists: LISTS,
    contract.RankedLists: RANKED_LISTS,
    contract.ScoredPairs: SCORED_PAIRS,
    contract.PredictionChanges: PREDICTION_CHANGES,
    contract.ListRequests: LIST_REQUESTS,
    contract.PredictionRequests: PREDICTION_REQUESTS,
    contract.Catalog: CATALOG,
    contract.Training: TRAINING,
    contract.ItemDescriptions: DESCRIPTIONS,
    contract.TargetItems: TARGETS,
    contract.PrimitiveLists: PRIMITIVE,
    contract.PerturbedLists: PERTURBED_LISTS,
}
