from tests.server.checks.lists.cases import CROWD, DEEP, NAMED, NUMBERED, Case, noise


def logged(lists, **more):
    return lists[["user", "item"]].assign(position=lists["rank"], **more)


def predicted(test, **more):
    return test[["user", "item"]].assign(prediction=1 + 4 * noise(test), **more)


_LISTS, _SCORES = NUMBERED.lists, NUMBERED.lists["score"]
_OLD, _NEW = logged(_LISTS, ranker_a=_SCORES), logged(_LISTS, ranker_b=-_SCORES)
_BOTH = logged(_LISTS, score_a=_SCORES, score_b=-_SCORES)
_ONE_SWAP = CROWD.lists.assign(rank=CROWD.lists["rank"].mask(CROWD.lists.index == 4000, 9))
_PRICED = DEEP.lists.assign(price=DEEP.lists["item"] % 17)
_PREDICTED = predicted(NAMED.test)
_OWN_RATINGS = _PREDICTED.assign(rating=NAMED.test["rating"])
_ONE_OFF = _PREDICTED.assign(prediction=_PREDICTED["prediction"].mask(_PREDICTED.index == 7, 2.0))

CASES = [
    Case(
        "one file twice",
        NAMED.request({"a": NAMED.lists, "b": NAMED.lists.iloc[::-1]}),
        "note",
        '"a" and "b" have the same lists',
        {"recommendations": {"a": NAMED.lists, "b": NAMED.lists.assign(rank=-NAMED.lists["rank"])}},
    ),
    Case(
        "scores beside a rank",
        CROWD.request({"x": CROWD.lists, "y": CROWD.lists.assign(score=noise(CROWD.lists))}, "mrr@1"),
        "warning",
        'differ in "score"',
        {"metrics": "mrr(order=score)@1"},
    ),
    Case(
        "scores under two names",
        NUMBERED.request({"old": _OLD, "new": _NEW}),
        "warning",
        '"ranker_b"',
        {"recommendations": {"old": logged(_LISTS, score=_SCORES), "new": logged(_LISTS, score=-_SCORES)}},
    ),
    Case(
        "one log with both scores",
        NUMBERED.request({"old": _BOTH, "new": _BOTH}),
        "warning",
        '"score_a", "score_b"',
        {
            "recommendations": {
                "old": _BOTH.rename(columns={"score_a": "score"}),
                "new": _BOTH.rename(columns={"score_b": "score"}),
            }
        },
    ),
    Case(
        "a logged prediction beside the model's own",
        {
            "test": NAMED.test,
            "predictions": {name: predicted(NAMED.test, output=noise(NAMED.test, ord(name))) for name in "pq"},
            "metrics": "rmse",
        },
        "warning",
        '"output"',
        {"columns": {"prediction": "output"}},
    ),
    Case(
        "predictions with their own ratings",
        {"predictions": {"p": _OWN_RATINGS, "q": _OWN_RATINGS.iloc[::-1]}, "metrics": "mae"},
        "note",
        "the same predictions",
        {"predictions": {"p": _OWN_RATINGS, "q": _OWN_RATINGS.assign(prediction=3.0)}},
    ),
    Case(
        "rescaled scores and a price, at two depths",
        DEEP.request({"a": _PRICED[_PRICED["rank"] <= 20], "b": _PRICED.assign(score=_PRICED["score"] * 9)}),
        "note",
        "within the largest k",
        {"metrics": "ndcg@30"},
    ),
    Case("one list differs", CROWD.request({"a": CROWD.lists, "b": _ONE_SWAP})),
    Case("one prediction differs", {"test": NAMED.test, "predictions": {"p": _PREDICTED, "q": _ONE_OFF}}),
]
