"""A simulated A/B test, as a warehouse holds one: who was assigned when, and what everyone did.

Each user views, clicks and buys at random moments, at steady rates of their own. From assignment on, group B's rates of
clicks and purchases are multiplied by 1 + effect x 2^(-days since assignment / half life). Views never change.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa

from recgauge_plugin import Floats
from recgauge_server.context import CallContext
from recgauge_server.errors import quoted, refuse
from recgauge_server.limits import Limits
from recgauge_server.simulation.options import check_size
from recgauge_server.simulation.world import DEVICES, START

_DAY = 86_400
_DAYS_BEFORE = 14
_MOST_DAYS = 366
_LARGEST_EFFECT = 10
_DEVICE_SHARES = (0.5, 0.3, 0.2)
_EVENTS = ("view", "click", "purchase")
_VIEW, _PURCHASE = 0, 2
_DAILY_RATES = np.array([0.4, 0.15, 0.05])


@dataclass(frozen=True)
class ExperimentRecipe:
    """The fields of the message of this name, with their defaults."""

    users: int = 10_000
    days: int = 28
    effect: float = 0.1
    effect_on: Mapping[str, float] = field(default_factory=dict)
    half_life: float | None = None

    @property
    def effects(self) -> Floats:
        """The effect at the moment of assignment, on each of `DEVICES`."""
        return np.array([self.effect_on.get(device, self.effect) for device in DEVICES])

    @property
    def highest_multiple(self) -> float:
        """The most by which any rate is ever multiplied."""
        return 1 + max(0.0, float(self.effects.max()))

    def left_after(self, days: Floats) -> Floats:
        """The share of the effect that is left so many days after assignment."""
        if self.half_life is None:
            return np.ones(len(days))
        return np.asarray(np.exp2(-days / self.half_life))

    def summed_over(self, days: Floats) -> Floats:
        """The integral of `left_after`, from assignment to so many days after it."""
        if self.half_life is None:
            return days
        decay = math.log(2) / self.half_life
        return np.asarray(-np.expm1(-decay * days) / decay)


def simulate_experiment(recipe: ExperimentRecipe, seed: int, context: CallContext) -> dict[str, pa.Table]:
    """The tables `assignments`, `events` and `truth`."""
    _check(recipe, context.limits)
    random, users = np.random.default_rng(seed), recipe.users
    ids = 100_000 + random.choice(10 * users, users, replace=False)
    assigned = START + np.sort(random.integers(recipe.days * _DAY, size=users))
    is_treated = random.random(users) < 0.5
    device = random.choice(len(DEVICES), users, p=_DEVICE_SHARES)
    # Shaped (users, events). Both factors have a mean of 1: how active the user is, and their bent for each event.
    rates = _DAILY_RATES * random.gamma(1, 1, (users, 1)) * random.gamma(4, 1 / 4, (users, len(_EVENTS)))

    # Events are drawn at the highest rate, and each is then kept in proportion to the rate at its moment.
    counts = random.poisson(rates * (_DAYS_BEFORE + recipe.days) * recipe.highest_multiple)
    user, event = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), len(_EVENTS))
    time = START + random.integers(-_DAYS_BEFORE * _DAY, recipe.days * _DAY, size=len(user))
    context.checkpoint()
    is_affected = is_treated[user] & (time >= assigned[user]) & (event != _VIEW)
    lift = recipe.effects[device[user]] * recipe.left_after(np.maximum(time - assigned[user], 0) / _DAY)
    kept = np.flatnonzero(random.random(len(user)) * recipe.highest_multiple < 1 + np.where(is_affected, lift, 0))
    kept = kept[np.argsort(time[kept], kind="stable")]
    context.checkpoint()

    prices = random.lognormal(3, 0.6, len(kept)).round(2)
    assignments = {
        "user": ids,
        "group": np.where(is_treated, "B", "A"),
        "timestamp": assigned,
        "device": pa.array(DEVICES).take(device),
    }
    events = {
        "user": ids[user[kept]],
        "timestamp": time[kept],
        "event": pa.array(_EVENTS).take(event[kept]),
        "revenue": np.where(event[kept] == _PURCHASE, prices, 0.0),
    }
    return {"assignments": pa.table(assignments), "events": pa.table(events), "truth": _truth(recipe)}


def _truth(recipe: ExperimentRecipe) -> pa.Table:
    """The true relative lift, for all users and on each device, by day since assignment."""
    days = np.arange(1, recipe.days + 1)
    summed = recipe.summed_over(days.astype(float))
    effects = np.append(recipe.effects @ np.array(_DEVICE_SHARES), recipe.effects)
    return pa.table(
        {
            "device": np.repeat(["all", *DEVICES], len(days)),
            "day": np.tile(days, len(effects)),
            "lift_that_day": np.outer(effects, np.diff(summed, prepend=0)).ravel(),
            "lift_so_far": np.outer(effects, summed / days).ravel(),
        }
    )


def _check(recipe: ExperimentRecipe, limits: Limits) -> None:
    if recipe.users < 2:
        refuse("users must be at least 2.")
    if not 1 <= recipe.days <= _MOST_DAYS:
        refuse(f"days is {recipe.days:,}, but must be from 1 to {_MOST_DAYS}.")
    for device in recipe.effect_on:
        if device not in DEVICES:
            refuse(f"effect_on names {quoted(device)}, but the devices are {', '.join(DEVICES)}.")
    for effect in (recipe.effect, *recipe.effect_on.values()):
        if not -1 <= effect <= _LARGEST_EFFECT:
            refuse(f"An effect is {effect:g}, but must be from -1 to {_LARGEST_EFFECT}. For a lift of 5%, send 0.05.")
    if recipe.half_life is not None and not 0.001 <= recipe.half_life <= 1e6:
        refuse(f"half_life is {recipe.half_life:g}, but must be from 0.001 to 1,000,000 days.")
    rows_per_user = 1 + _DAILY_RATES.sum() * (_DAYS_BEFORE + recipe.days) * recipe.highest_multiple
    check_size(limits, max_simulated_rows=math.ceil(recipe.users * rows_per_user))
