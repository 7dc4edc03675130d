import pandas as pd

from tests.server.checks.lists.cases import CROWD, NAMED, NUMBERED, Case, noise


def scored(test):
    """What a model gives if it is asked about the test pairs alone."""
    return test[["user", "item"]].assign(score=noise(test))


_WITH_STRAYS = pd.concat([scored(CROWD.test), CROWD.lists[["user", "item", "score"]].iloc[::30]])
_CELLS = NAMED.test.groupby("user")["item"].agg(list).rename("item_ids").reset_index()
_IMPRESSIONS = NUMBERED.test.assign(relevance=(NUMBERED.test["rating"] > 3).astype(int))
_HITS_FIRST = pd.concat([scored(NAMED.test), NAMED.lists[["user", "item"]].assign(score=-1.0)]).drop_duplicates(
    ["user", "item"]
)

CASES = [
    Case(
        "rated pairs",
        NUMBERED.request(scored(NUMBERED.test)),
        "warning",
        "relevant=4",
        {"metrics": "ndcg(relevant=4)@10"},
    ),
    Case(
        "with a few strays",
        CROWD.request(_WITH_STRAYS, "map@3"),
        "warning",
        "rank the whole catalog",
        {"recommendations": CROWD.lists},
    ),
    Case("lists in cells", NAMED.request(_CELLS, "hit_rate@1"), "warning", "100%", {"recommendations": NAMED.lists}),
    Case(
        "one of two systems",
        NAMED.request({"full": NAMED.lists, "pairs": scored(NAMED.test)}, "mrr@3"),
        "warning",
        "100%",
        {"recommendations": {"full": NAMED.lists, "pairs": NAMED.top(5)}},
    ),
    Case("an impression log", NUMBERED.request(scored(_IMPRESSIONS), test=_IMPRESSIONS)),
    Case("a perfect model", NAMED.request(_HITS_FIRST, "precision@3")),
    Case("an ordinary model", CROWD.request()),
]
