"""Simulated users of uneven activity, as a per-user log and as events."""

import numpy as np

DAY = 86_400
START = 1_704_067_200


def shoppers(random, users, lift=0.0):
    """A week of each user, in which the treatment multiplies clicks, the chance to buy and revenue by 1 + lift."""
    keenness = random.gamma(1.5, 1 / 1.5, users)
    views = 1 + random.poisson(12 * keenness)
    return {
        "user": random.permutation(users) * 7919 + 13,
        "views": views,
        "clicks": random.binomial(views, random.beta(3, 12, users) * (1 + lift) / 1.25),
        "earlier_views": random.poisson(12 * keenness),
        "bought": 1.0 * (random.random(users) < 0.2 * (1 + lift)),
        "revenue": (random.random(users) < 0.6) * random.lognormal(2, 1.1, users) * (1 + lift),
    }


def visit_rates(random, users):
    """Each user's visits a day."""
    return random.gamma(0.6, 0.5, users)


def visits(random, users, days):
    """A row for each visit of users who return, with the clicks that it brought."""
    user = np.repeat(np.arange(users), random.poisson(visit_rates(random, users) * days))
    times = START + random.integers(0, days * DAY, len(user))
    return {"user": user * 7919 + 13, "timestamp": times, "clicks": random.poisson(1, len(user))}
