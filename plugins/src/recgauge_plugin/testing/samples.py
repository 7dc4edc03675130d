"""Small seeded sets of tables, with every table and role that a metric can ask for."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

Columns = dict[str, NDArray[Any]]
Tables = dict[str, Columns]
Outcome = Literal["ratings from 1 to 5", "0/1 outcomes"]
Model = Literal["a noisy model", "a perfect model", "the worst model"]

_USERS, _ITEMS, _TRAINED, _TESTED, _LISTED = 60, 40, 8, 6, 10
_OUTPUTS = ("recommendations", "predictions", "perturbed_recommendations", "perturbed_predictions")


def sample(outcome: Outcome, model: Model, extra: Mapping[str, Sequence[Any]]) -> Tables:
    """Return every table of a call for this kind of outcome and model, with the `extra` columns added.

    Users differ in how many rows they have. Some have no list, and some test rows have no prediction.
    Users return to some of their items, and the lists hold some items of `train`.
    """
    random = np.random.default_rng(0)
    low, high = (1, 5) if outcome == "ratings from 1 to 5" else (0, 1)
    # Shaped (users, items): when each user comes to each item, which is sooner for the popular ones.
    turn = _ranks_in_rows(random.random((_USERS, _ITEMS)) * np.linspace(1, 3, _ITEMS))
    rating = random.integers(low, high + 1, turn.shape).astype(float)
    trained = turn < random.integers(1, _TRAINED + 1, (_USERS, 1))
    tested = (turn >= _TRAINED) & (turn < _TRAINED + random.integers(1, _TESTED + 1, (_USERS, 1)))
    # Of the items that a user has had, the model may list half, and the user returns to half of those.
    habit = np.random.default_rng(2).random(turn.shape)
    hidden = trained & (habit >= 0.5)
    returned = trained & (habit < 0.25)
    tested |= returned
    lengths = random.integers(0, _LISTED + 1, (_USERS, 1))
    predicted = tested & (random.random(turn.shape) < 0.9)

    def output(kind: Model) -> tuple[Columns, Columns]:
        """Return the model's recommendations and predictions."""
        noise = random.normal(0, 0.3 if kind == "a noisy model" else 0, turn.shape)
        merit = np.where(tested, 1 + rating / high, 0)
        aim = rating
        if kind == "the worst model":
            merit = -merit
            aim = low + high - rating
        merit = merit + 4 * noise
        rank = _ranks_in_rows(np.where(hidden, np.inf, random.random(turn.shape) / 100 - merit)) + 1
        guess = np.clip(aim + noise * high, low, high)
        if kind == "a noisy model":
            guess = np.clip(np.round(guess, 2), 0.01, 0.99) if outcome == "0/1 outcomes" else np.round(guess)
        doubt = random.uniform(0.05, 0.5, turn.shape) * high
        return (
            _rows(rank <= lengths, rank=rank, score=1 / rank),
            _rows(predicted, prediction=guess, low=guess - doubt, high=guess + doubt, confidence=1 / (1 + doubt)),
        )

    item = np.arange(_ITEMS)
    tables: Tables = {
        "train": _rows(trained, rating=rating, timestamp=turn),
        "test": _rows(tested, rating=rating, timestamp=np.where(returned, turn + _ITEMS, turn)),
        **dict(zip(_OUTPUTS, (*output(model), *output("a noisy model")), strict=True)),
        "items": {
            "item": item,
            "categories": random.choice(["a", "b", "c", "a|b", "b|d", "a|c|d"], _ITEMS),
            "value": random.integers(1, 100, _ITEMS) / 10,
            "x": random.random(_ITEMS),
            "y": random.random(_ITEMS),
        },
        "target_items": {"item": item[::8]},
    }
    for key, values in extra.items():
        table, _, header = key.partition(".")
        if table not in tables or not header:
            raise ValueError(f"Write {key!r} as TABLE.COLUMN, where TABLE is one of {', '.join(tables)}.")
        for name in (table, f"perturbed_{table}"):
            if name in tables:
                tables[name][header] = random.choice(np.asarray(values), len(tables[name]["item"]))
    return tables


def _ranks_in_rows(keys: NDArray[Any]) -> NDArray[Any]:
    """Return each key's rank within its row, from 0."""
    return keys.argsort(axis=1).argsort(axis=1)


def _rows(flags: NDArray[np.bool_], **grids: NDArray[Any]) -> Columns:
    """Return a table with a row for each flagged (user, item), and a column from each grid of that shape."""
    user, item = np.nonzero(flags)
    return {"user": user, "item": item, **{name: grid[flags] for name, grid in grids.items()}}


def _take(table: Columns, rows: Any) -> Columns:
    return {header: values[rows] for header, values in table.items()}


def shuffled(tables: Tables) -> Tables:
    """Return the same tables with their rows in another order."""
    random = np.random.default_rng(1)
    return {name: _take(table, random.permutation(len(table["item"]))) for name, table in tables.items()}


def without_output(tables: Tables) -> Tables:
    """Return the same tables with no rows in the model's outputs."""
    return {name: _take(table, slice(0)) if name in _OUTPUTS else table for name, table in tables.items()}


def of_one_user(tables: Tables) -> Tables:
    """Return the tables cut down to one user, who has both a list and predictions."""
    user = np.intersect1d(tables["recommendations"]["user"], tables["predictions"]["user"])[0]
    return {name: _take(table, table["user"] == user) if "user" in table else table for name, table in tables.items()}
