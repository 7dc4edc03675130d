"""The keyword options that several methods of the client take, and how they become fields of a request.

An option is declared once, in a TypedDict, and is sent as the request's field of the same name.
"""

import inspect
import os
import re
import textwrap
from collections.abc import Callable, Iterator, Mapping, Sequence, Set, ValuesView
from datetime import date, timedelta
from typing import Any, TypedDict, TypeVar, get_args

import numpy as np

from recgauge._errors import InvalidInput
from recgauge._tables.sources import Table

Method = TypeVar("Method", bound=Callable[..., Any])

_OFFLINE_TABLES = (
    *("test", "train", "recommendations", "predictions", "scores"),
    *("perturbed_recommendations", "perturbed_predictions"),
)


class SharedOptions(TypedDict, total=False):
    """The options that are sent in the field `shared`, which EvaluateRequest and CompareRequest both have."""

    padding: str | int | Sequence[str | int] | None
    """Item ids that mean "no item", such as -1. Their slots are dropped."""
    list_by: str | None
    """The column that says which request, session or basket a row belongs to, if a user has several lists."""
    cluster_by: str | None
    """A column that names a unit coarser than the user, such as the household, for the intervals to be over."""
    replicate_by: str | None
    """The column of the output that says which training run made a row, such as its seed."""
    weight_by: str | None
    """The column of `test` that says how much each row counts, such as 10 for a negative kept one time in ten."""
    propensity_by: str | None
    """The column of `test` that holds the chance that each row was observed."""
    popularity_power: float | None
    """Takes propensities to be proportional to this power of each item's popularity in `train`."""
    keep_lists: bool
    """Whether to keep the lists that are made from `Embeddings`, so that `download` can fetch them."""


class ScoringOptions(SharedOptions, total=False):
    """The options of every method that scores a model's output: `evaluate`, `compare` and those built on them."""

    users: Table
    """One row per user, with the columns to segment by."""
    items: Table
    """One row per item of the catalog: item, [categories, value, features]."""
    baseline: Table
    """A primitive recommender's lists, against which items are unexpected."""
    random_sample: Table
    """The ratings of a small random sample of pairs, from which to estimate propensities: rating, [user]."""
    target_items: Sequence[str | int] | None
    """The items that fake profiles push or bury."""
    trade_off: Sequence[str] | None
    """Two metrics to set against each other, such as ("precision", "diversity")."""
    cutoffs: Sequence[int] | None
    """The cut-offs for each metric that is written without @k or, with `trade_off`, for its points."""
    segment_by: str | Sequence[str] | None
    """Columns of `users`, user_activity, item_popularity, items.COLUMN, test.COLUMN, day, week, month or fold."""
    convention: str | None
    """Another library's defaults, such as "rectools"."""
    confidence: float | None
    """The intervals' level; 0.95 by default."""
    baselines: bool
    """Whether to score simple recommenders fitted on `train` too."""
    sampled_negatives: bool
    """Declares that the model ranked a sample of candidates."""
    repeats_normal: bool
    """Declares that users return to items, so that a repeat is no leak."""


class SplitOptions(TypedDict, total=False):
    """The options of `split`, which are the fields of SplitRequest."""

    seed: int
    test_fraction: float | None
    n: int | None
    folds: int | None
    at: str | float | date | None
    window: str | float | timedelta | None
    gap: str | float | timedelta | None
    stratified: bool
    new_users: bool
    history: int | None
    validation_fraction: float | None
    validation_n: int | None
    validation_at: str | float | date | None
    min_user_rows: int | None
    min_item_rows: int | None
    drop_cold_users: bool
    drop_cold_items: bool
    drop_repeats: bool
    order: str | None
    """With "rows", the order of the rows is their order in time, and no timestamps are needed."""
    keep_together: str | None
    """A column of baskets or sessions, which are never cut. `n`, `history` and the fractions then count those."""
    list_by: str | None
    """For prequential: the name of a column to add to test, which holds each row's step."""
    out: str | os.PathLike[str] | None
    """For a `Location`: a new folder under the server's --output-root."""
    repeats_normal: bool


class VerdictOptions(TypedDict, total=False):
    """The options of every design of comparison, which say how differences are judged."""

    control: str | None
    """What the others are compared with."""
    primary: str | None
    """The one metric on which a system must be better to ship."""
    guardrails: Mapping[str, float | str] | None
    """Metrics that must not suffer, each with the most that may be lost: 0.01 in its own unit, or "2%"."""
    threshold: float | str | Mapping[str, float | str] | None
    """The smallest difference that matters, such as 0.01 or "2%": for every metric, or by metric."""
    adjustment: str | None
    """holm (the default), benjamini_hochberg or none."""
    all_pairs: bool
    lower_is_better: str | Sequence[str] | None
    """The outcome columns of which less is better."""
    confidence: float | None


class OfflineOptions(TypedDict, total=False):
    """How the differences between systems on one test set are tested, and in what detail they are given."""

    method: str | None
    """closed_form (the default), randomisation or paired_t."""
    resamples: int | None
    seed: int
    test_train_ratio: float | None
    per_user: bool
    """Whether to give each user's or list's own values and differences."""
    worst: int | None
    """How many of the users or lists for which a system loses most to give, with both systems' lists."""


class CompareOptions(ScoringOptions, VerdictOptions, OfflineOptions, total=False):
    """The options of `compare`."""


class CrossValidationOptions(ScoringOptions, SplitOptions, VerdictOptions, total=False):
    """The options of `cross_validate`. The `VerdictOptions` need several models."""


def lists_options(method: Method) -> Method:
    """Add the names of a method's `**options` to its docstring, so that `help()` shows them."""
    (known,) = get_args(method.__annotations__["options"])
    names = textwrap.fill(f"Options: {', '.join(known.__annotations__)}.", 100)
    method.__doc__ = f"{inspect.getdoc(method)}\n\n{names}"
    return method


def several(texts: str | Sequence[str] | None) -> list[str]:
    """One text, several or none, as a list."""
    if texts is None:
        return []
    return [texts] if isinstance(texts, str) else list(texts)


def name_of(metric: str) -> str:
    """A metric's name as the catalog spells it, such as "hit_rate" for "Hit-Rate@10"."""
    return re.split(r"[(@]", metric)[0].strip().lower().replace("-", "_")


def check_names(options: Mapping[str, Any], known: Any) -> None:
    """Refuse an option that the TypedDict `known` does not declare."""
    unknown = [name for name in options if name not in known.__annotations__]
    if unknown:
        names = ", ".join(known.__annotations__)
        message = f"There is no option {unknown[0]!r}. Besides its named arguments, it takes {names}."
        raise InvalidInput(message, reason="INVALID_REQUEST")


def check_experiment_names(options: Mapping[str, Any], known: Any) -> None:
    """Like `check_names`, but an option or a table that only `compare` takes is named as such."""
    offline = {*CompareOptions.__annotations__, *_OFFLINE_TABLES} - known.__annotations__.keys()
    if misplaced := [name for name in options if name in offline]:
        message = f"{misplaced[0]} is an option of a comparison on one test set. Leave it out of an experiment."
        raise InvalidInput(message, reason="INVALID_REQUEST")
    check_names(options, known)


def only(options: Mapping[str, Any], known: Any) -> dict[str, Any]:
    """The options that the TypedDict `known` declares."""
    return {name: value for name, value in options.items() if name in known.__annotations__}


def request_fields(options: Mapping[str, Any], known: Any) -> dict[str, Any]:
    """The options that the TypedDict `known` declares and that are set, as a request's fields of the same names."""
    given = {name: value for name, value in only(options, known).items() if value is not None}
    return {name: _CONVERTERS[name](value) if name in _CONVERTERS else value for name, value in given.items()}


def scoring_fields(options: Mapping[str, Any]) -> tuple[dict[str, Table], dict[str, Any]]:
    """The tables among the `ScoringOptions`, and the rest of them as a request's fields."""
    fields = request_fields(options, ScoringOptions)
    tables = {name: fields.pop(name, None) for name in ("users", "items", "baseline", "random_sample")}
    if shared := {name: fields.pop(name) for name in only(fields, SharedOptions)}:
        fields["shared"] = shared
    axes, cutoffs = several(fields.pop("trade_off", None)), fields.pop("cutoffs", None)
    cutoffs = np.atleast_1d([] if cutoffs is None else cutoffs).tolist()
    if cutoffs and not axes:
        fields["shared"] = {**shared, "cutoffs": cutoffs}
    if axes:
        if len(axes) != 2:
            raise InvalidInput(
                'A trade-off is two metrics, such as ("precision", "diversity").', reason="INVALID_REQUEST"
            )
        fields["trade_off"] = {"x": axes[0], "y": axes[1], "cutoffs": cutoffs}
    return tables, fields


def verdict_fields(options: Mapping[str, Any], metrics: Sequence[str]) -> dict[str, Any]:
    """The fields of CompareRequest that all designs share."""
    fields = request_fields(options, VerdictOptions)
    threshold = fields.pop("threshold", {})
    thresholds = (
        threshold if isinstance(threshold, Mapping) else dict.fromkeys(named_metrics(metrics, options), threshold)
    )
    in_percent = {metric: size for metric, size in thresholds.items() if isinstance(size, str) and "%" in size}
    return {
        **fields,
        "metrics": metrics,
        "thresholds": {metric: float(size) for metric, size in thresholds.items() if metric not in in_percent},
        "relative_thresholds": {
            metric: float(size.strip().removesuffix("%")) / 100 for metric, size in in_percent.items()
        },
    }


def named_metrics(metrics: str | Sequence[str] | None, options: Mapping[str, Any]) -> list[str]:
    """The metrics that a bare threshold is for: those that were named, and the primary."""
    return [*several(metrics), *several(options.get("primary"))]


def id_texts(ids: Any) -> list[str]:
    """One id or several, as a list of texts. A whole float is written without its ".0"."""
    ids = list(ids) if isinstance(ids, (Set, Iterator, ValuesView)) else ids
    every = () if ids is None else np.atleast_1d(np.array(ids, object))
    floats = (float, np.floating)
    return [f"{each:.0f}" if isinstance(each, floats) and float(each).is_integer() else str(each) for each in every]


def _time_text(value: object) -> str:
    """A moment or a length of time, as the server reads it."""
    if isinstance(value, np.timedelta64) and np.datetime_data(value.dtype)[0] not in ("Y", "M", "generic"):
        value = timedelta(seconds=value / np.timedelta64(1, "s"))
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}s"
    return value.isoformat() if isinstance(value, date) else str(value)


def _margins(guardrails: object) -> dict[str, str]:
    if not isinstance(guardrails, Mapping):
        raise TypeError('guardrails is a dict of margins, such as {"recall@20": "2%"}.')
    return {metric: str(margin) for metric, margin in guardrails.items()}


def _shares(shares: object) -> dict[str, float]:
    if not isinstance(shares, Mapping):
        raise TypeError('planned_shares is a dict, such as {"A": 90, "B": 10}.')
    return {str(group): share for group, share in shares.items()}


# The options that take more types than their fields do. Every other option is sent as it is.
_CONVERTERS: dict[str, Callable[[Any], object]] = {
    "at": _time_text,
    "control": str,
    "covariates": several,
    "gap": _time_text,
    "guardrails": _margins,
    "lookback": _time_text,
    "lower_is_better": several,
    "out": str,
    "padding": id_texts,
    "planned_shares": _shares,
    "segment_by": several,
    "target_items": id_texts,
    "until": _time_text,
    "validation_at": _time_text,
    "window": _time_text,
}
