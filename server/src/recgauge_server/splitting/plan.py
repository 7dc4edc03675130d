"""A split's options: checked against the strategy, with their defaults filled in."""

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from recgauge_server.errors import quoted, refuse, suggestion
from recgauge_server.limits import Limits
from recgauge_server.options.typed import spell

_PER_USER = ("test_fraction", "n", "validation_fraction", "validation_n")
_OWN_OPTIONS: Mapping[str, tuple[str, ...]] = {
    "random": ("test_fraction", "validation_fraction"),
    "user_stratified": _PER_USER,
    "k_fold": ("folds", "stratified", "validation_fraction"),
    "leave_last": _PER_USER,
    "temporal": ("test_fraction", "at", "validation_fraction", "validation_at"),
    "rolling": ("folds", "test_fraction", "at", "window", "gap", "validation_fraction"),
    "new_users": ("test_fraction", "folds", "history", "validation_fraction"),
    "prequential": ("test_fraction", "n", "history", "new_users", "folds"),
}
_RIVALS = (
    ("test_fraction", "n"),
    ("test_fraction", "at"),
    ("test_fraction", "window"),
    ("validation_fraction", "validation_n"),
    ("validation_fraction", "validation_at"),
)
_LEAST = {"n": 1, "validation_n": 1, "folds": 1, "history": 0, "min_user_rows": 0, "min_item_rows": 0}


@dataclass(frozen=True)
class SplitOptions:
    """The fields of SplitRequest. Those that were not set are None."""

    strategy: str = ""
    seed: int = 0
    test_fraction: float | None = None
    n: int | None = None
    folds: int | None = None
    at: str | None = None
    window: str | None = None
    gap: str | None = None
    stratified: bool | None = None
    new_users: bool | None = None
    history: int | None = None
    validation_fraction: float | None = None
    validation_n: int | None = None
    validation_at: str | None = None
    min_user_rows: int | None = None
    min_item_rows: int | None = None
    drop_cold_users: bool | None = None
    drop_cold_items: bool | None = None
    drop_repeats: bool | None = None
    repeats_normal: bool | None = None

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}

    @property
    def as_text(self) -> dict[str, str]:
        return {name: spell(value) for name, value in self.given.items()}

    @property
    def needs_time(self) -> bool:
        return self.strategy in ("leave_last", "temporal", "rolling", "prequential")

    @property
    def has_validation(self) -> bool:
        return any(name.startswith("validation") for name in self.given)


def resolved(plan: SplitOptions, limits: Limits) -> SplitOptions:
    plan = dataclasses.replace(plan, strategy=plan.strategy.strip().lower().replace("-", "_"))
    if plan.strategy not in _OWN_OPTIONS:
        hint = suggestion(plan.strategy, _OWN_OPTIONS)
        refuse(f"There is no strategy {quoted(plan.strategy)}.{hint} The strategies are {', '.join(_OWN_OPTIONS)}.")
    _check_fit(plan)
    _check_ranges(plan)
    limits.check("max_folds", plan.folds or 1)
    plan = dataclasses.replace(plan, **{**_defaults(plan), **plan.given})
    if (plan.test_fraction or 0) + (plan.validation_fraction or 0) >= 1 and plan.strategy != "rolling":
        refuse("test_fraction and validation_fraction leave nothing to train on. Lower one of them.")
    return plan


def _check_fit(plan: SplitOptions) -> None:
    given, own, name = plan.given, _OWN_OPTIONS[plan.strategy], plan.strategy
    rivals = list(_RIVALS)
    if name == "prequential":
        name += " on new users" if plan.new_users else " on the same users"
        own = tuple(option for option in own if option != ("n" if plan.new_users else "folds"))
        rivals += [] if plan.new_users else [("history", "n"), ("history", "test_fraction")]
    if plan.strategy != "rolling":
        rivals.append(("test_fraction", "folds"))
    for option in given:
        if option not in own and any(option in options for options in _OWN_OPTIONS.values()):
            refuse(f"The strategy {name} does not take the option {option}. Its own options are {', '.join(own)}.")
    for one, other in rivals:
        if one in given and other in given:
            refuse(f"Give {one} or {other}, not both.")


def _check_ranges(plan: SplitOptions) -> None:
    for option, value in plan.given.items():
        if option.endswith("fraction") and not 0 < value < 1:
            refuse(f"{option} is {value:g}, but must be between 0 and 1. For 20%, send 0.2.")
        least = 2 if option == "folds" and plan.strategy != "rolling" else _LEAST.get(option)
        if least is not None and value < least:
            refuse(f"{option} is {value}, but must be at least {least}.")


def _defaults(plan: SplitOptions) -> dict[str, Any]:
    is_sized = not plan.given.keys().isdisjoint(("test_fraction", "n", "at", "window"))
    fifth = {} if is_sized else {"test_fraction": 0.2}
    if plan.strategy == "new_users" or plan.new_users:
        return {"history": 0, **({} if plan.folds else fifth)}
    by_strategy: Mapping[str, dict[str, Any]] = {
        "k_fold": {"folds": 5, "stratified": False},
        "rolling": {"folds": 5, **fifth},
        "leave_last": {} if is_sized else {"n": 1},
        "prequential": {} if is_sized else {"history": 1},
    }
    return by_strategy.get(plan.strategy, fifth)
