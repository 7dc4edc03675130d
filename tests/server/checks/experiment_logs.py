"""Simulated logs for the checks of experiments, and ways to read a reply."""

import numpy as np


def ids(random, count):
    return random.choice(10**7, count, replace=False)


def users_log(seed, users=600, groups=("A", "B")):
    """A sound experiment with a row for each user."""
    random = np.random.default_rng(seed)
    return {
        "user": ids(random, users),
        "group": random.choice(groups, users),
        "country": random.choice(["de", "fr", "pl", "se"], users),
        "y": random.normal(10, 2, users),
    }


def events_log(seed, users=400, busier=1.0):
    """A row for each event, without an outcome. The users of B have `busier` times as many."""
    random = np.random.default_rng(seed)
    group = random.choice(["A", "B"], users)
    owner = np.repeat(np.arange(users), 1 + random.poisson(np.where(group == "B", 3 * busier, 3)))
    random.shuffle(owner)
    return {"user": ids(random, users)[owner], "group": group[owner]}, owner, random


def rows(log, kept):
    return {name: np.asarray(values)[kept] for name, values in log.items()}


def by_group(log):
    """The same rows, as a log for each group."""
    rest = {name: values for name, values in log.items() if name != "group"}
    return {str(group): rows(rest, log["group"] == group) for group in np.unique(log["group"])}


def run(gauge, log, metrics="y", **options):
    return gauge.compare_experiment(log, metrics=metrics, assignment="random", **options)


def finding(result, code):
    """The reply's one finding with this code, or None."""
    found = [each for each in result.findings if each.code == code]
    assert len(found) <= 1
    return found[0] if found else None
