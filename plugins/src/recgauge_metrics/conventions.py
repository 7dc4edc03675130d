"""Other libraries' defaults, so that their users get their own numbers back."""

from recgauge_plugin import Convention, hookimpl

_RANX = {
    "map.denominator": "relevant",
    "dcg.gain": "linear",
    "dcg.gain_from": "relevance",
    "ndcg.gain": "linear",
    "ndcg.gain_from": "relevance",
    "no_relevant": "zero",
    "ties": "input",
}
_TREC_EVAL = {**_RANX, "order": "score", "ties": "id_descending"}


@hookimpl
def recgauge_conventions() -> list[Convention]:
    return [
        Convention("recbole", "RecBole: the same as the defaults."),
        Convention(
            "replay",
            "RePlay: tied items go by id, descending, as numbers if the ids are numbers.",
            {"ties": "id_descending_numeric"},
        ),
        Convention(
            "rectools",
            "RecTools: MAP is divided by R, NDCG's ideal list has k hits, and a list of one item has no diversity.",
            {"map.denominator": "relevant", "ndcg.denominator": "k", "diversity.one_item": "zero"},
        ),
        Convention(
            "ranx",
            "ranx: MAP is divided by R, the gain is the `relevance`, a test user with nothing relevant scores 0, "
            "and tied items keep their row order.",
            _RANX,
        ),
        Convention(
            "trec_eval",
            "trec_eval with -c: as ranx, but `score` orders a list even if it has ranks, and tied items go by id, "
            "descending as text.",
            _TREC_EVAL,
        ),
        Convention(
            "pytrec_eval",
            "pytrec_eval: as trec_eval, but a user with no list is skipped.",
            {**_TREC_EVAL, "no_list": "skip"},
        ),
        Convention(
            "recommenders",
            "Microsoft Recommenders: a user with no list is skipped, except in NDCG, and tied items keep their "
            "row order.",
            {"no_list": "skip", "ndcg.no_list": "zero", "ties": "input"},
        ),
        Convention(
            "lenskit",
            "LensKit: precision is divided by n, recall by min(k, R) and MAP by min(n, R); the first two ranks are "
            "not discounted; a user with no list is skipped; a user with nothing relevant has a precision of 0.",
            {
                "precision.denominator": "length",
                "recall.denominator": "min_k_relevant",
                "map.denominator": "min_length_relevant",
                "dcg.discount": "log2_clipped",
                "ndcg.discount": "log2_clipped",
                "no_list": "skip",
                "precision.no_relevant": "zero",
            },
        ),
    ]
