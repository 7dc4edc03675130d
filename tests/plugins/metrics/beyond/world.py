"""A small seeded world with every table that the metrics beyond accuracy read, and awkward rows in each."""

from random import Random

from tests.plugins.metrics.expectation import as_columns

GENRES = ["Action", "Comedy", "Science Fiction", "Drama", "War"]


def lists(random, users, items):
    """Of uneven length, with some items twice."""
    chosen = {user: random.choices(items, range(len(items), 0, -1), k=random.randint(1, 7)) for user in users}
    return [{"user": user, "item": item, "rank": at} for user in chosen for at, item in enumerate(chosen[user])]


def predictions(random, test):
    rows = []
    for row in test:
        if random.random() < 0.85:
            value, margin = row["rating"] + random.gauss(0, 1), random.uniform(0, 2)
            ends = {"low": value - margin, "high": value + margin, "confidence": random.randint(1, 6)}
            rows.append({"user": row["user"], "item": row["item"], "prediction": value, **ends})
    return rows


def world(seed, users=14):
    """Items 16 and 17 are not in `items`, the first user has no list, and the last is not in `train` or `test`."""
    random, people, items = Random(seed), list(range(users)), list(range(18))

    def interactions(most, among):
        return [
            {"user": user, "item": item, "rating": random.randint(1, 5)}
            for user in people[:-1]
            for item in random.sample(among, random.randint(1, most))
        ]

    train, test = interactions(6, items[2:]), interactions(5, items)
    described = [
        {
            "item": item,
            "genres": random.sample(GENRES, random.choice([0, 1, 2, 2, 3])),
            "price": random.choice([None, -1.5, 2.0, 10.0]),
            "length": random.choice([0, 1, 2.5]),
            "age": random.choice([0, 1, 1, 4, 4, None]),
        }
        for item in items[:16]
    ]
    return {
        "train": train + train[:3],
        "test": [row | {"margin": row["item"] - row["user"] / 2} for row in test],
        "items": described,
        "recommendations": lists(random, people[1:], items),
        "perturbed_recommendations": lists(random, [*people[2:], "fake"], items),
        "predictions": predictions(random, test),
        "perturbed_predictions": predictions(random, test),
    }


TARGETS = [3, 5, 8, 11]


def arguments(tables):
    return {**as_columns(tables), "target_items": TARGETS}
