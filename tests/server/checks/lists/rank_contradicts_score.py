from tests.server.checks.lists.cases import CROWD, DEEP, NAMED, NUMBERED, Case, noise


def ranked_by(lists, values):
    return lists.assign(rank=values.groupby(lists["user"]).rank(method="first").astype(int))


_ASCENDING = ranked_by(NUMBERED.lists, NUMBERED.lists["score"])
_BY_ID = ranked_by(CROWD.lists, CROWD.lists["item"])
_DISTANCES = NAMED.lists.assign(score=1 - NAMED.lists["score"])
_RENAMED = _DISTANCES.assign(score=_DISTANCES["score"].astype(str)).rename(columns={"rank": "slot", "score": "l2"})
_NUDGED = ranked_by(DEEP.lists, DEEP.lists["rank"] + 30 * noise(DEEP.lists))
_PINNED = ranked_by(NUMBERED.lists, NUMBERED.lists["rank"] % 10)

CASES = [
    Case("sorted upward", NUMBERED.request(_ASCENDING), "warning", "opposite", {"metrics": "ndcg(order=score)@10"}),
    Case("ranked by id", CROWD.request(_BY_ID, "mrr@1"), "warning", "chance", {"metrics": "mrr(order=score)@1"}),
    Case(
        "distances as text, under other names",
        NAMED.request(_RENAMED, columns={"rank": "slot", "score": "l2"}),
        "warning",
        'The rank "slot" and the score "l2"',
        {"recommendations": _RENAMED.drop(columns="l2"), "columns": {"rank": "slot"}},
    ),
    Case(
        "distances under a convention that goes by score",
        NAMED.request(_DISTANCES, convention="trec_eval"),
        "warning",
        "By the convention the score orders",
        {"recommendations": _DISTANCES.drop(columns="score")},
    ),
    Case("a light re-ranking", DEEP.request(_NUDGED)),
    Case("the last item pinned on top", NUMBERED.request(_PINNED)),
    Case("an old position", NUMBERED.request(_ASCENDING.rename(columns={"rank": "position"}))),
    Case("one score throughout", NAMED.request(NAMED.lists.assign(score=1))),
    Case("scores that are words", NAMED.request(NAMED.lists.assign(score="high"))),
]
