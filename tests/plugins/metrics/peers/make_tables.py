"""Writes the tables that the other libraries and recgauge are both run on."""

import csv
from pathlib import Path
from random import Random

TABLES = Path(__file__).parent / "tables"
GENRES = ["comedy", "drama", "horror", "musical", "western"]


def write(name, header, rows):
    with (TABLES / f"{name}.csv").open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header.split(","), *rows])


def main():
    random = Random(7)
    users, items = random.sample(range(1, 90_000), 66), random.sample(range(1, 3000), 70)
    # Of the 60 test users, 10 are cold: they have no training rows and get no list. 6 others have no test rows.
    cold, untested = users[:10], users[60:]
    tested, warm = users[:60], users[10:]

    def draw(count, among, without=()):
        """Distinct items, of which the earlier ones are the likelier."""
        keys = {item: random.expovariate(1 / (place + 4)) for place, item in enumerate(among) if item not in without}
        return sorted(keys, key=keys.get)[:count]

    # Nobody has the last 8 items in train, and some pairs are in it twice.
    seen = {user: draw(random.randint(2, 9), items[:-8]) for user in warm}
    train = [(user, item) for user in warm for item in seen[user] + seen[user][: random.choice([0, 0, 0, 2])]]
    write("train", "user,item", train)
    write("items", "item,genres", [(item, "|".join(random.sample(GENRES, random.randint(1, 3)))) for item in items])

    held_out = {user: draw(random.choice([1, 1, 2, 3, 5, 8, 13]), items, seen.get(user, ())) for user in tested}
    pairs = [(user, item) for user in tested for item in held_out[user]]
    ratings = [(*pair, random.randint(1, 5)) for pair in pairs]
    write("test", "user,item,rating", ratings)
    write("qrels", "user,item,score", [(*pair, random.choice([0, 0, 1, 1, 2, 3])) for pair in pairs])

    def lists(listed, lengths):
        drawn = {user: draw(random.choice(lengths), items, seen.get(user, ())) for user in listed}
        return [(user, item, rank) for user in listed for rank, item in enumerate(drawn[user], 1)]

    def scored(rows):
        return [(user, item, rank, 20 - rank) for user, item, rank in rows]

    uneven = lists([user for user in tested if user not in cold] + untested, [1, 3, 7, 10, 10, 12])
    write("lists", "user,item,rank,score", scored(uneven))
    write("tied_lists", "user,item,score", [(user, item, (20 - rank) // 3) for user, item, rank in uneven])
    write("full_lists", "user,item,rank,score", scored(lists(tested, [10])))

    predicted = [(*row, round(row[2] / 2 + random.uniform(0.5, 2.5), 2)) for row in ratings]
    write("predictions", "user,item,rating,prediction", predicted)
    clicks = [(user, item, int(rating > 3), round(value / 5.5, 2)) for user, item, rating, value in predicted]
    # One prediction is certain and wrong, so that its loss depends on how a library clips it.
    clicks[0] = (*clicks[0][:2], 1, 0.0)
    write("probabilities", "user,item,rating,prediction", clicks)


if __name__ == "__main__":
    main()
