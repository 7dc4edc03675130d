from tests.server.checks.lists.cases import CROWD, DEEP, NAMED, NUMBERED, Case

_TWO_DEPTHS = {"top 20": DEEP.top(20), "top 100": DEEP.lists}
_UNEVEN = NUMBERED.lists[NUMBERED.lists["rank"] <= 2 + NUMBERED.lists["user"] % 5]
_A_FEW_SHORT = CROWD.lists[(CROWD.lists["rank"] == 1) | (CROWD.lists["user"] % 4 > 0)]
_SMALL_CATALOG = NAMED.train[NAMED.train["item"] < "sku-006"]

CASES = [
    Case("top 6 at 20", NAMED.request(metrics="precision@20"), "note", "have 6 items", {"metrics": "precision@6"}),
    Case("uneven lists", NUMBERED.request(_UNEVEN), "note", "100% of the lists", {"recommendations": NUMBERED.lists}),
    Case("two depths", DEEP.request(_TWO_DEPTHS, "recall@50"), "warning", "at most 20", {"metrics": "recall@20"}),
    Case(
        "whole lists of three systems",
        CROWD.request({"a": CROWD.lists, "b": CROWD.top(2), "c": CROWD.lists}, "recall"),
        "warning",
        'The lists of "b" usually have 2 items where those of "a" have 4',
        {"metrics": "recall@2"},
    ),
    Case(
        "beside the baselines",
        NAMED.request(metrics="recall@25", train=NAMED.train, baselines=True),
        "warning",
        "the baselines' have 25",
        {"metrics": "recall@6"},
    ),
    Case(
        "beside baselines that are as short",
        NAMED.request(metrics="recall@25", train=_SMALL_CATALOG, baselines=True),
        "note",
        "cut-off of 25",
        {"metrics": "recall@6"},
    ),
    Case("depths that differ past k", DEEP.request(_TWO_DEPTHS, "recall@20")),
    Case("a quarter are short", CROWD.request(_A_FEW_SHORT, "ndcg@4")),
    Case("users with no list", NUMBERED.request(NUMBERED.lists[NUMBERED.lists["user"] % 4 == 0])),
]
