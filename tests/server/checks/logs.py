"""Seeded lists and test sets for the checks that judge a column by its contents."""

import numpy as np
import pandas as pd


def served(lists_each, users=120, length=5, items=300, seed=0):
    """Lists with `user`, `item`, `rank`, `score` and `list`, which counts a user's lists, and a test row for each.

    `lists_each` holds the numbers of lists that a user may have. `request` is each list's own id.
    """
    random, rows, held_out = np.random.default_rng(seed), [], []
    for user in random.choice(10**6, users, replace=False):
        for number in range(random.choice(lists_each)):
            key = {"user": user, "list": number, "request": random.integers(2**62)}
            chosen = random.choice(items, length + 1, replace=False) * 13
            scores = np.sort(random.random(length))[::-1]
            rows += [key | {"item": chosen[at], "rank": at + 1, "score": scores[at]} for at in range(length)]
            held_out.append(key | {"item": random.choice(chosen)})
    return pd.DataFrame(rows), pd.DataFrame(held_out)


def watched(users=150, items=120, seed=0):
    """One list for each user, and a test set in which users have from 1 to 12 rows."""
    random = np.random.default_rng(seed)
    lists = served([1], users, items=items, seed=seed)[0][["user", "item", "rank"]]
    pairs = [
        (user, item * 13)
        for user in lists.user.unique()
        for item in random.choice(items, random.integers(1, 13), replace=False)
    ]
    return lists, pd.DataFrame(pairs, columns=["user", "item"])


def shuffled(table):
    return table.sample(frac=1, random_state=1, ignore_index=True)


def found(result, code):
    return [finding for finding in result.findings if finding.code == code]


def judged_every_way(gauge, by_location, folder, code, tables, **options):
    """The findings of one check, which must be the same for shuffled rows, for CSV files and by location."""
    result = gauge.evaluate(**tables, **options)
    assert found(result, code) or code in result.passed
    mixed = {name: shuffled(table) for name, table in tables.items()}
    for name, table in mixed.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    files = {name: folder / f"{name}.csv" for name in tables}
    for other in (gauge.evaluate(**files, **options), by_location("evaluate", mixed, **options)):
        assert found(other, code) == found(result, code)
    return found(result, code)
