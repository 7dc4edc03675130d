"""Small tables full of awkward input, and the values to try for each option.

Hypothesis draws the seed. Its own lists lean towards the empty and the repetitive, where most metrics are 0.
"""

from random import Random

from hypothesis import strategies as st

randoms = st.integers(0, 2**32).map(Random)

USERS = ["1", "2", "3", "4", "5", "6", "7", "8"]
# The numbers sort differently as text.
CATALOGS = [["2", "9", "10", "11", "30", "100", "205"], ["a", "B", "c", "ab", "é", "x10", "x9"]]
CUTOFFS = [None, 1, 2, 3, 5, 20]
OPTIONS = {
    "relevant": [-1, 0, 2, 3.5],
    "no_list": ["zero", "skip"],
    "no_relevant": ["skip", "zero", "zero_untested"],
    "gains_of": ["relevant", "all"],
    "order": ["rank", "score"],
    "ties": ["shuffle", "input", "id_descending", "id_descending_numeric"],
    "exclude_seen": [True, False],
    "denominator": ["k", "length", "relevant", "min_k_relevant", "min_length_relevant"],
    "gain": ["binary", "linear", "exponential"],
    "gain_from": ["grade", "relevance"],
    "discount": ["log2", "log2_clipped"],
    "p": [0.05, 0.5, 0.99],
    "half_life": [1.5, 2, 10],
    "neutral": [-1, 2.5, 4],
    "average": ["global", "user", "item", "list", "weighted_user"],
    "min": [-2, 0],
    "max": [5, 10],
    "step": [0.5, 0.1],
    "epsilon": [1e-20, 1e-6, 0.2],
    "positive": [0.5, 1, 3],
    "threshold": [0, 0.3, 3],
    "bins": [1, 4, 100],
}


def some_options(random, declaration):
    """Any options but `average`, which has tests of its own."""
    names = [option.name for option in declaration.options if option.name != "average"]
    return {name: random.choice(OPTIONS[name]) for name in names if random.random() < 0.6}


def lists(random, *, tied, ordered_by=None):
    """Repeated pairs, users on one side only, grades of zero and below, and lists of any length, in any order."""
    items = random.choice(CATALOGS)
    grades = random.choice([[], ["rating"], ["relevance"], ["rating", "relevance"]])
    ordered_by = ordered_by or random.choice([[], ["rank"], ["score"], ["rank", "score"]])

    def pairs(users, most):
        return [{"user": user, "item": random.choice(items)} for user in users for _ in range(random.randint(0, most))]

    test = [{"user": USERS[0], "item": items[0]}, *pairs(USERS[:-1], 6)]
    for column in grades:
        for row in test:
            row[column] = random.choice([-1, 0, 0, 0.5, 1, 2, 3.5, 5])
    recommendations = pairs(USERS, 7)
    for column in ordered_by:
        draw = random.choices if tied else random.sample
        values = draw(range(3 if tied else 200), k=len(recommendations))
        for row, value in zip(recommendations, values, strict=True):
            row[column] = value if column == "rank" else value / 4 - 9
    tables = {"test": test, "recommendations": recommendations, "train": pairs(USERS, 4)}
    return {name: random.sample(rows, len(rows)) for name, rows in tables.items()}


def predictions(random, *, ratings, probabilities):
    """Repeated pairs, tied, absent and missing predictions, and predictions that nobody asked for."""
    items = random.choice(CATALOGS)[:5]
    values = [0, 0.1, 0.25, 0.29, 0.3, 0.5, 0.75, 0.999, 1] if probabilities else [-0.5, 0.3, 1, 2.25, 2.5, 3, 4.4, 7]
    values = random.sample(values, random.choice([2, len(values)]))
    test = [{"user": USERS[0], "item": items[0], "rating": rating} for rating in (ratings[0], ratings[-1])]
    for user in USERS[:-1]:
        for _ in range(random.randint(0, 6)):
            test.append({"user": user, "item": random.choice(items), "rating": random.choice(ratings)})
    random.shuffle(test)
    if random.random() < 0.3:
        return {"predictions": [row | {"prediction": random.choice([*values, None])} for row in test]}
    pairs = [{"user": user, "item": item} for user in USERS for item in items if random.random() < 0.9]
    rows = [pair | {"prediction": random.choice([*values, *values, None])} for pair in pairs]
    rows += random.sample(rows, 2)
    return {"test": test, "predictions": random.sample(rows, len(rows))}
