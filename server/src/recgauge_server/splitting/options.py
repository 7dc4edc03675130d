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
    "leave_last": (*_PER_USER, "order"),
    "temporal": ("test_fraction", "at", "validation_fraction", "validation_at", "order"),
    "rolling": ("folds", "test_fraction", "at", "window", "gap", "validation_fraction", "order"),
    "new_users": ("test_fraction", "folds", "history", "validation_fraction", "order"),
    "prequential": ("test_fraction", "n", "history", "new_users", "folds", "order", "list_by"),
}
_EXCLUSIVE_PAIRS = (
    ("test_fraction", "n"),
    ("test_fraction", "at"),
    ("test_fraction", "window"),
    ("validation_fraction", "validation_n"),
    ("validation_fraction", "validation_at"),
)
_IN_TIME_UNITS = ("at", "validation_at", "window", "gap")
_LEAST = {"n": 1, "validation_n": 1, "history": 0, "min_user_rows": 0, "min_item_rows": 0}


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
    order: str | None = None
    keep_together: str | None = None
    list_by: str | None = None

    @property
    def given(self) -> dict[str, Any]:
        """The options that are set, by name."""
        return {name: value for name, value in vars(self).items() if value is not None}

    @property
    def as_text(self) -> dict[str, str]:
        """The options that are set, as the reply states them."""
        return {name: spell(value) for name, value in self.given.items()}

    @property
    def needs_time(self) -> bool:
        """Whether the strategy must know which rows came first."""
        return self.strategy in ("leave_last", "temporal", "rolling", "prequential")

    @property
    def is_ordered_by_row(self) -> bool:
        """Whether the order of the rows stands for time."""
        return self.order == "rows"

    @property
    def in_time_units(self) -> list[str]:
        """The options that are set and are moments or lengths of time, which only timestamps can measure."""
        return [name for name in _IN_TIME_UNITS if name in self.given]

    @property
    def unit(self) -> str:
        """What the strategy counts and holds out, as messages call it."""
        return "baskets" if self.keep_together else "rows"

    @property
    def has_validation(self) -> bool:
        return any(name.startswith("validation") for name in self.given)


def resolved(options: SplitOptions, limits: Limits) -> SplitOptions:
    """The options, checked against their strategy and with its defaults filled in."""
    options = dataclasses.replace(options, strategy=options.strategy.strip().lower().replace("-", "_"))
    if options.strategy not in _OWN_OPTIONS:
        hint = suggestion(options.strategy, _OWN_OPTIONS)
        refuse(f"There is no strategy {quoted(options.strategy)}.{hint} The strategies are {', '.join(_OWN_OPTIONS)}.")
    if options.order:
        options = dataclasses.replace(options, order=options.order.strip().lower())
    _check_fit(options)
    _check_order(options)
    _check_ranges(options)
    limits.check("max_folds", options.folds or 1)
    options = dataclasses.replace(options, **{**_defaults(options), **options.given})
    if (options.test_fraction or 0) + (options.validation_fraction or 0) >= 1 and options.strategy != "rolling":
        refuse("test_fraction and validation_fraction leave nothing to train on. Lower one of them.")
    return options


def _check_fit(options: SplitOptions) -> None:
    """Refuses an option that belongs to another strategy, and two options that exclude each other."""
    given, own, name = options.given, list(_OWN_OPTIONS[options.strategy]), options.strategy
    exclusive = list(_EXCLUSIVE_PAIRS)
    if options.strategy == "prequential" and options.new_users:
        name += " on new users"
        own.remove("n")
    elif options.strategy == "prequential":
        name += " on the same users"
        own.remove("folds")
        exclusive += [("history", "n"), ("history", "test_fraction")]
    if options.strategy != "rolling":
        exclusive.append(("test_fraction", "folds"))
    for option in given:
        is_of_a_strategy = any(option in names for names in _OWN_OPTIONS.values())
        if is_of_a_strategy and option not in own:
            refuse(f"The strategy {name} does not take the option {option}. Its own options are {', '.join(own)}.")
    for one, other in exclusive:
        if one in given and other in given:
            refuse(f"Give {one} or {other}, not both.")


def _check_order(options: SplitOptions) -> None:
    if options.order is None:
        return
    if not options.is_ordered_by_row:
        refuse(f"order is {quoted(options.order)}, but can only be rows. To go by the timestamps, leave it out.")
    if options.in_time_units:
        name = options.in_time_units[0]
        refuse(f"{name} is measured in time, and order goes by rows. Leave out one of them.")


def _check_ranges(options: SplitOptions) -> None:
    least = {**_LEAST, "folds": 1 if options.strategy == "rolling" else 2}
    for option, value in options.given.items():
        if option.endswith("fraction") and not 0 < value < 1:
            refuse(f"{option} is {value:g}, but must be between 0 and 1. For 20%, send 0.2.")
        if option in least and value < least[option]:
            refuse(f"{option} is {value}, but must be at least {least[option]}.")


def _defaults(options: SplitOptions) -> dict[str, Any]:
    """The strategy's defaults. The size of the test set has one only if no option sets that size."""
    is_sized = not options.given.keys().isdisjoint(("test_fraction", "n", "at", "window"))
    fifth = {} if is_sized else {"test_fraction": 0.2}
    if options.strategy == "new_users" or options.new_users:
        return {"history": 0} if options.folds else {"history": 0, **fifth}
    by_strategy: Mapping[str, dict[str, Any]] = {
        "k_fold": {"folds": 5, "stratified": False},
        "rolling": {"folds": 5, **fifth},
        "leave_last": {} if is_sized else {"n": 1},
        "prequential": {} if is_sized else {"history": 1},
    }
    return by_strategy.get(options.strategy, fifth)
