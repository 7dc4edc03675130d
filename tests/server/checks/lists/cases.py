"""A request with what one check should make of it, and the clean tables from which such requests are made."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Case:
    """The arguments of a call, and the severity and some words of the finding. An innocent case has neither."""

    name: str
    arguments: dict
    severity: str = ""
    words: str = ""
    cure: dict | None = None
    """The arguments that change if the finding's advice is followed."""


def ask(gauge, arguments):
    is_comparison = any(isinstance(arguments.get(kind), dict) for kind in ("recommendations", "predictions"))
    return (gauge.compare if is_comparison else gauge.evaluate)(**arguments)


def found(result, code):
    return [finding for finding in result.findings if finding.code == code]


@dataclass(frozen=True)
class World:
    """Uneven users with scattered ids, and a model that is better than chance. Its lists have a rank and a score."""

    train: pd.DataFrame
    test: pd.DataFrame
    lists: pd.DataFrame
    catalog: list

    def top(self, length):
        return self.lists[self.lists["rank"] <= length]

    def request(self, lists=None, metrics="ndcg@10", **more):
        return {"test": self.test, "recommendations": self.lists if lists is None else lists, "metrics": metrics} | more


def world(users=80, length=10, spell=lambda number: 5000 + 13 * number, seed=0):
    random, catalog = np.random.default_rng(seed), [spell(number) for number in range(150)]
    train, test, lists = [], [], []
    for user in random.choice(10**6, users, replace=False).tolist():
        items, seen = [catalog[at] for at in random.permutation(150)], random.integers(8, 25)
        train += [(user, item) for item in items[:seen]]
        test += [(user, item, random.integers(1, 6)) for item in items[seen : seen + random.integers(3, 9)]]
        listed = [items[seen + at] for at in random.permutation(length + 15)[:length]]
        scores = np.sort(random.random(length))[::-1]
        lists += [(user, item, at + 1, scores[at]) for at, item in enumerate(listed)]
    return World(
        pd.DataFrame(train, columns=["user", "item"]),
        pd.DataFrame(test, columns=["user", "item", "rating"]),
        pd.DataFrame(lists, columns=["user", "item", "rank", "score"]),
        catalog,
    )


def by_request(arguments):
    """The same request with each list made twice for its user, in two requests. Some users have a third."""

    def repeated(table):
        if isinstance(table, dict):
            return {name: repeated(each) for name, each in table.items()}
        copies = [table, table, table[table["user"] % 3 == 0]]
        return pd.concat([copy.assign(request=number) for number, copy in enumerate(copies)], ignore_index=True)

    names = arguments.keys() & {"test", "recommendations", "predictions"}
    return arguments | {name: repeated(arguments[name]) for name in names} | {"list_by": "request"}


def noise(table, seed=1):
    return np.random.default_rng(seed).random(len(table))


NUMBERED = world()
NAMED = world(users=45, length=6, spell="sku-{:03}".format, seed=1)
DEEP = world(users=40, length=100, seed=2)
CROWD = world(users=1300, length=4, seed=3)
"""It has more users than the checks sample."""
