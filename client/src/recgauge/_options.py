"""Keyword arguments that several methods of the client take."""

import os
import re
from collections.abc import Iterator, Mapping, Sequence, Set, ValuesView
from datetime import date, timedelta
from typing import Any, TypedDict

import numpy as np

from recgauge._errors import InvalidInput
from recgauge._tables.sources import Table


class ScoringOptions(TypedDict, total=False):
    users: Table
    """One row per user, with the columns to segment by."""
    items: Table
    """One row per item of the catalog: item, [categories, value, features]."""
    baseline: Table
    """A primitive recommender's lists, against which items are unexpected."""
    target_items: Sequence[str | int] | None
    """The items that fake profiles push or bury."""
    trade_off: Sequence[str] | None
    """Two metrics to set against each other, such as ("precision", "diversity")."""
    cutoffs: Sequence[int] | None
    """The cut-offs of the trade-off's points."""
    segment_by: str | Sequence[str] | None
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
    """The fields of SplitRequest."""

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
    out: str | os.PathLike[str] | None
    """For a `Location`: a new folder under the server's --output-root."""
    repeats_normal: bool


class VerdictOptions(TypedDict, total=False):
    control: str | None
    """What the others are compared with."""
    threshold: float | Mapping[str, float] | None
    """The smallest difference that matters: for every metric, or by metric."""
    adjustment: str | None
    """holm (the default), benjamini_hochberg or none."""
    all_pairs: bool
    lower_is_better: str | Sequence[str] | None
    """The outcome columns of which less is better."""
    confidence: float | None


class CompareOptions(ScoringOptions, VerdictOptions, total=False):
    method: str | None
    """closed_form (the default), randomisation or paired_t."""
    resamples: int | None
    seed: int
    test_train_ratio: float | None


class CrossValidationOptions(ScoringOptions, SplitOptions, total=False):
    pass


def several(texts: str | Sequence[str] | None) -> list[str]:
    return [texts] if isinstance(texts, str) else list(() if texts is None else texts)


def name_of(metric: str) -> str:
    return re.split(r"[(@]", metric)[0].strip().lower().replace("-", "_")


def check_names(options: Mapping[str, Any], known: Any) -> None:
    """`known` is one of the classes above."""
    for name in options.keys() - known.__annotations__.keys():
        message = (
            f"There is no option {name!r}. Besides its named arguments, it takes {', '.join(known.__annotations__)}."
        )
        raise InvalidInput(message, reason="INVALID_REQUEST")


def only(options: Mapping[str, Any], known: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if name in known.__annotations__}


def scoring_fields(options: Mapping[str, Any]) -> tuple[dict[str, Table], dict[str, Any]]:
    """The tables, and the other fields of the request."""
    check_names(options, ScoringOptions)
    fields = {**options, "segment_by": several(options.get("segment_by"))}
    fields["target_items"] = id_texts(options.get("target_items"))
    axes, cutoffs = several(fields.pop("trade_off", None)), fields.pop("cutoffs", None)
    if axes or cutoffs:
        if len(axes) != 2:
            raise InvalidInput(
                'A trade-off is two metrics, such as ("precision", "diversity").', reason="INVALID_REQUEST"
            )
        fields["trade_off"] = {"x": axes[0], "y": axes[1], "cutoffs": cutoffs or ()}
    return {name: fields.pop(name, None) for name in ("users", "items", "baseline")}, fields


def id_texts(ids: Any) -> list[str]:
    """One id, or several."""
    ids = list(ids) if isinstance(ids, (Set, Iterator, ValuesView)) else ids
    every = () if ids is None else np.atleast_1d(np.array(ids, object))
    floats = (float, np.floating)
    return [f"{each:.0f}" if isinstance(each, floats) and float(each).is_integer() else str(each) for each in every]


def verdict_fields(options: Mapping[str, Any], metrics: Sequence[str]) -> dict[str, Any]:
    """The fields of CompareRequest that all designs share."""
    fields = only(options, VerdictOptions)
    threshold = fields.pop("threshold", None)
    if threshold is not None:
        fields["thresholds"] = threshold if isinstance(threshold, Mapping) else dict.fromkeys(metrics, threshold)
    control = "" if fields.get("control") is None else str(fields["control"])
    return {**fields, "metrics": metrics, "control": control, "lower_is_better": several(fields.get("lower_is_better"))}


def split_fields(options: Mapping[str, Any]) -> dict[str, Any]:
    check_names(options, SplitOptions)
    texts = {"at", "validation_at", "window", "gap", "out"}
    return {name: _text(value) if name in texts else value for name, value in options.items() if value is not None}


def _text(value: object) -> str:
    if isinstance(value, np.timedelta64) and np.datetime_data(value.dtype)[0] not in ("Y", "M", "generic"):
        value = timedelta(seconds=value / np.timedelta64(1, "s"))
    if isinstance(value, timedelta):
        return f"{value.total_seconds():f}s"
    return value.isoformat() if isinstance(value, date) else str(value)
