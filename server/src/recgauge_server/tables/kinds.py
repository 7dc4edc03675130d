"""The kinds of table that a request can hold, what each is like, and the key that names one table."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from recgauge_server.errors import quoted


@dataclass(frozen=True)
class Traits:
    """What the server must know about a kind of table."""

    columns: str = ""
    """The columns that it needs, in words."""
    header: str = "user,item,..."
    """An example of its header, for a file that has none."""
    id_roles: tuple[str, ...] = ("user", "item")
    """The roles that hold ids. In a table of users, an `item` column only describes the user."""
    holds_pairs: bool = False
    """Whether a row pairs a user with an item, so that one cell may hold a list of items."""
    holds_interactions: bool = False
    """Whether a row is something that a user did."""
    is_output: bool = False
    """Whether a recommender made it."""
    is_ranked: bool = False
    """Whether each user's rows are a ranked list."""
    is_by_list: bool = False
    """Whether each row belongs to one of its user's lists, if the call has `list_by`."""
    has_runs: bool = False
    """Whether it is a model's own output or scores, of which there may be one for each training run."""
    names_folds: bool = True
    """Whether its `fold` column can say which folds the call has."""
    is_shared: bool = False
    """Whether it has no users, so that every partition needs the whole of it."""
    matched_roles: tuple[str, ...] = ()
    """The roles by which metrics look things up in it, if it only stands beside a model's output."""


class Kind(enum.StrEnum):
    """A kind of table. Its value is the request's name for it."""

    TEST = "test"
    TRAIN = "train"
    RECOMMENDATIONS = "recommendations"
    PREDICTIONS = "predictions"
    PERTURBED_RECOMMENDATIONS = "perturbed_recommendations"
    PERTURBED_PREDICTIONS = "perturbed_predictions"
    BASELINE = "baseline"
    USERS = "users"
    ITEMS = "items"
    TARGET_ITEMS = "target_items"
    RANDOM_SAMPLE = "random_sample"
    USER_VECTORS = "user_vectors"
    ITEM_VECTORS = "item_vectors"
    CANDIDATES = "candidates"
    FULL_RANKS = "full_ranks"
    SCORES = "scores"
    INTERACTIONS = "interactions"
    LOG = "log"
    ASSIGNMENTS = "assignments"
    EVENTS = "events"
    AGGREGATES = "aggregates"
    POLICY = "policy"
    LOGGER = "logger"
    HISTORY = "history"
    UPLOAD = "upload"
    BUILT_IN_BASELINE = "the baseline"

    @property
    def traits(self) -> Traits:
        return _TRAITS[self]


_LISTS = "user, item and rank or score"
_PREDICTIONS = "user, item and prediction"
_BOTH_IDS = ("user", "item")

_TRAITS: Mapping[Kind, Traits] = {
    Kind.TEST: Traits("user and item", holds_pairs=True, holds_interactions=True, is_by_list=True),
    Kind.TRAIN: Traits("user and item", holds_pairs=True, holds_interactions=True, names_folds=False),
    Kind.RECOMMENDATIONS: Traits(
        _LISTS, has_runs=True, holds_pairs=True, is_output=True, is_by_list=True, is_ranked=True
    ),
    Kind.PREDICTIONS: Traits(_PREDICTIONS, has_runs=True, holds_pairs=True, is_output=True, is_by_list=True),
    Kind.PERTURBED_RECOMMENDATIONS: Traits(
        _LISTS,
        has_runs=True,
        holds_pairs=True,
        is_output=True,
        is_by_list=True,
        is_ranked=True,
        matched_roles=_BOTH_IDS,
    ),
    Kind.PERTURBED_PREDICTIONS: Traits(
        _PREDICTIONS, has_runs=True, holds_pairs=True, is_output=True, is_by_list=True, matched_roles=_BOTH_IDS
    ),
    Kind.BASELINE: Traits(
        _LISTS,
        holds_pairs=True,
        is_output=True,
        is_by_list=True,
        is_ranked=True,
        names_folds=False,
        matched_roles=_BOTH_IDS,
    ),
    Kind.USERS: Traits("user, and those to segment by", "user,country", id_roles=("user",), names_folds=False),
    Kind.ITEMS: Traits(
        "item, and categories, value or numeric features",
        "item,categories",
        id_roles=("item",),
        names_folds=False,
        is_shared=True,
        matched_roles=("item",),
    ),
    Kind.TARGET_ITEMS: Traits("item", is_shared=True, matched_roles=("item",)),
    Kind.RANDOM_SAMPLE: Traits("rating", "user,item,rating", id_roles=(), names_folds=False, is_shared=True),
    Kind.USER_VECTORS: Traits("user and a vector", "user,vector", id_roles=("user",), names_folds=False),
    Kind.ITEM_VECTORS: Traits("item and a vector", "item,vector", id_roles=("item",), names_folds=False),
    Kind.CANDIDATES: Traits("item", "item", id_roles=("item",), names_folds=False),
    Kind.FULL_RANKS: Traits(holds_pairs=True, is_by_list=True, names_folds=False),
    Kind.SCORES: Traits("user and one for each metric", has_runs=True),
    Kind.INTERACTIONS: Traits("user, item and perhaps timestamp", holds_pairs=True, holds_interactions=True),
    Kind.LOG: Traits(header="user,group,clicks"),
    Kind.ASSIGNMENTS: Traits(header="user,group,timestamp", id_roles=("user",)),
    Kind.EVENTS: Traits(header="user,timestamp,event", id_roles=("user",)),
    Kind.AGGREGATES: Traits(),
    Kind.POLICY: Traits(header="user,item,probability", holds_pairs=True),
    Kind.LOGGER: Traits(header="user,item,probability", holds_pairs=True),
    Kind.HISTORY: Traits(
        "experiment, metric, offline, offline_se, online and online_se",
        "experiment,metric,offline,offline_se,online,online_se",
        id_roles=(),
    ),
    Kind.UPLOAD: Traits(),
    Kind.BUILT_IN_BASELINE: Traits(is_output=True),
}


class TableKey(NamedTuple):
    """Names one table of a request. As text it is `test`, or among several systems `recommendations "new"`."""

    kind: Kind
    system: str | None = None
    """The system, or the group of an experiment, that the table belongs to."""
    run: int | None = None
    """If the system's training runs were sent as a table each: which one this is, from 0."""
    of: Kind | None = None
    """For the tables of embeddings: the kind of lists that they stand for."""

    def part(self, kind: Kind) -> "TableKey":
        """The key of one of the tables that belong to these lists, if they were sent as embeddings."""
        return self._replace(kind=kind, of=self.kind)

    def __str__(self) -> str:
        if self.of:
            return f"{self.kind} of {self._replace(kind=self.of, of=None)}"
        name = f"{self.kind} {quoted(self.system)}" if self.system else str(self.kind)
        return name if self.run is None else f"{name} run {self.run + 1}"


TEST = TableKey(Kind.TEST)
TRAIN = TableKey(Kind.TRAIN)
BASELINE = TableKey(Kind.BASELINE)
USERS = TableKey(Kind.USERS)
ITEMS = TableKey(Kind.ITEMS)
TARGET_ITEMS = TableKey(Kind.TARGET_ITEMS)
INTERACTIONS = TableKey(Kind.INTERACTIONS)
ASSIGNMENTS = TableKey(Kind.ASSIGNMENTS)
EVENTS = TableKey(Kind.EVENTS)
LOGGER = TableKey(Kind.LOGGER)
