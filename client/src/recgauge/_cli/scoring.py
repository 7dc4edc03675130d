"""The options that `evaluate` and an offline `compare` share."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any
from urllib.parse import quote

from recgauge._cli.options import flag, option

if TYPE_CHECKING:
    from recgauge._client import Client
    from recgauge._replies.checks import Reply

_TABLES = ("test", "train", "users", "items", "baseline", "random_sample")
_SEGMENT_BY = (
    "A column of --users, user_activity, item_popularity, items.COLUMN, test.COLUMN, day, week, month or fold. "
    "In an experiment, a column that was fixed before assignment. May be repeated."
)

Metrics = Annotated[
    list[str] | None,
    option(
        "SPEC", "Such as ndcg@10. May be repeated. Default: a set that suits the tables.", "--metric", "--metrics", "-m"
    ),
]
AreRuns = Annotated[bool, flag("--runs", "Take several files of one system's output as its training runs.")]
Confidence = Annotated[float | None, option("LEVEL", "The intervals' level. Default: 0.95.")]


@dataclass(frozen=True)
class Scoring:
    """The flags for the client's `ScoringOptions`. Each field is passed on under its own name."""

    test: Annotated[str | None, option("FILE", "Held-out interactions: user, item, [rating].")] = None
    train: Annotated[str | None, option("FILE", "What the model learned from. With it, the split is audited.")] = None
    users: Annotated[str | None, option("FILE", "One row per user, with columns to segment by.")] = None
    items: Annotated[str | None, option("FILE", "The catalog: item, [categories, value, features].")] = None
    baseline: Annotated[str | None, option("FILE", "A primitive recommender's lists, for serendipity.")] = None
    target_items: Annotated[
        list[str] | None, option("ID", "An item that fake profiles aim at.", "--target-item", "--target-items")
    ] = None
    trade_off: Annotated[tuple[str, str] | None, option("SPEC SPEC", "Two metrics to set against each other.")] = None
    cutoffs: Annotated[
        list[int] | None,
        option("K", "A cut-off for metrics without @k, or of the trade-off. May be repeated.", "--cutoff", "--cutoffs"),
    ] = None
    segment_by: Annotated[list[str] | None, option("NAME", _SEGMENT_BY)] = None
    convention: Annotated[str | None, option("NAME", "Another library's defaults, such as rectools.")] = None
    baselines: Annotated[bool, flag("--baselines", "Score simple recommenders fitted on --train too.")] = False
    sampled_negatives: Annotated[bool, flag("--sampled-negatives", "The model ranked sampled candidates.")] = False
    repeats_normal: Annotated[bool, flag("--repeats-normal", "Users return to items, so a repeat is no leak.")] = False
    list_by: Annotated[str | None, option("COLUMN", "Says which request, session or basket a row is in.")] = None
    cluster_by: Annotated[
        str | None,
        option("COLUMN", "A household, or a store or period that was randomised."),
    ] = None
    replicate_by: Annotated[str | None, option("COLUMN", "Says which training run made a row, such as a seed.")] = None
    weight_by: Annotated[str | None, option("COLUMN", "Says how much each test row counts.")] = None
    propensity_by: Annotated[str | None, option("COLUMN", "Holds the chance that each test row was observed.")] = None
    popularity_power: Annotated[
        float | None, option("POWER", "Take propensities as popularity in --train to this power, such as 0.5.")
    ] = None
    random_sample: Annotated[str | None, option("FILE", "Ratings of random pairs, to estimate propensities.")] = None
    keep_lists: Annotated[Path | None, option("DIR", "Save the lists that are made from embeddings there.")] = None
    padding: Annotated[list[str] | None, option("ID", "An item id that means no item. May be repeated.")] = None

    @property
    def paths(self) -> dict[str, str | None]:
        return {name: getattr(self, name) for name in _TABLES}

    @property
    def options(self) -> dict[str, Any]:
        given = {name: value for name, value in vars(self).items() if name not in _TABLES}
        return {**given, "keep_lists": self.keep_lists is not None}

    def save_lists(self, gauge: "Client", result: "Reply") -> None:
        """Write each table of kept lists into the folder of --keep-lists."""
        if self.keep_lists is None:
            return
        self.keep_lists.mkdir(parents=True, exist_ok=True)
        for name, upload_id in result.kept_lists.items():
            file_name = quote(name.replace('"', "").replace(" ", "_"), safe="")  # A system's name may hold anything.
            (self.keep_lists / f"{file_name}.csv").write_bytes(gauge._sender.download_file(upload_id, "csv"))
