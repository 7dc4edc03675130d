"""A simulation's options, and their checks."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

from recgauge_server.errors import CallError, Reason, listed, quoted, refuse
from recgauge_server.limits import Limits
from recgauge_server.simulation.world import CATEGORIES, DEVICES


@dataclass(frozen=True)
class SimulationOptions:
    """The fields of SimulateRequest, with their defaults. `models` gives each model's quality, from 0 to 1."""

    users: int = 1000
    items: int = 500
    rows_per_user: float = 20
    outcome: str = "rating"
    seed: int = 0
    models: Mapping[str, float] = field(default_factory=lambda: {"weak": 0.5, "strong": 0.9})
    k: int = 10
    sessions_per_user: float | None = None
    repeat_share: float | None = None
    loses_on: Mapping[str, str] = field(default_factory=dict)
    """For some of the models, the device or the category on which each is made worse."""


def check(options: SimulationOptions, limits: Limits) -> None:
    """Refuses options that are out of range, or that ask for more than the server's limits."""
    if options.users < 2:
        refuse("users must be at least 2.")
    if options.items < 2:
        refuse("items must be at least 2.")
    if not 1 <= options.rows_per_user <= options.items / 2:
        refuse(f"rows_per_user is {options.rows_per_user:g}, but must be from 1 to half the {options.items:,} items.")
    if options.k < 1:
        refuse("k must be at least 1.")
    if options.outcome not in ("rating", "binary"):
        refuse(f'outcome is "rating" or "binary", not {quoted(options.outcome)}.')
    if not all(0 <= quality <= 1 for quality in options.models.values()):
        refuse("A model's quality must be from 0 to 1.")
    _check_sessions(options)
    lists_per_user = options.sessions_per_user or 1
    rows = options.users * (
        options.rows_per_user + lists_per_user * len(options.models) * min(options.k, options.items)
    )
    check_size(
        limits,
        max_systems=len(options.models),
        max_simulated_rows=math.ceil(rows) + options.items,
        max_simulated_scores=math.ceil(options.users * lists_per_user) * options.items * (1 + len(options.models)),
    )


def check_size(limits: Limits, **sizes: int) -> None:
    """Refuses a simulation if one of these sizes is past the limit of its name."""
    try:
        for name, size in sizes.items():
            limits.check(name, size)
    except CallError as error:  # A simulation's size is an argument, not data that was sent.
        raise CallError(Reason.INVALID_REQUEST, str(error)) from None


def _check_sessions(options: SimulationOptions) -> None:
    if options.sessions_per_user is None:
        if options.repeat_share is not None or options.loses_on:
            refuse("repeat_share and loses_on need sessions. Set sessions_per_user too.")
        return
    if not 1 <= options.sessions_per_user <= options.rows_per_user:
        refuse(
            f"sessions_per_user is {options.sessions_per_user:g}, but must be from 1 to rows_per_user, "
            f"which is {options.rows_per_user:g}."
        )
    if options.repeat_share is not None and not 0 <= options.repeat_share < 1:
        refuse(f"repeat_share is {options.repeat_share:g}, but must be at least 0 and under 1.")
    for model, place in options.loses_on.items():
        if model not in options.models:
            refuse(f"loses_on names the model {quoted(model)}, but the models are {listed(sorted(options.models))}.")
        if place not in DEVICES + CATEGORIES:
            refuse(
                f"loses_on is {quoted(place)}, but must be a device ({', '.join(DEVICES)}) "
                f"or a category ({', '.join(CATEGORIES)})."
            )
