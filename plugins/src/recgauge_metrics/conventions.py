"""Other libraries' defaults, so that their users get their own numbers back.

The tests hold every metric in `checked`, and every one in `differences`, to the library's recorded output.
"""

from recgauge_plugin import Convention, hookimpl

_TOP_K = ["precision", "recall", "hit_rate", "mrr", "map", "ndcg"]
_OF_PREDICTIONS = ["rmse", "mae", "auc", "log_loss"]

_PADDING = (
    "RecBole counts its padding id as an item of the catalog. To get its number, send items with all of its items "
    "and one more."
)
_RECBOLE = Convention(
    "recbole",
    "RecBole: an item's popularity is its number of rows.",
    {"average_popularity.count": "rows"},
    checked=[*_TOP_K, *_OF_PREDICTIONS, "average_popularity"],
    differences={
        "catalog_coverage": _PADDING,
        "gini": _PADDING,
        "entropy": "RecBole divides the entropy, in nats, by the number of distinct items that were recommended.",
        "long_tail_share": "RecBole's tail is the least popular tenth of the items in train, with ties broken by its "
        "internal ids.",
    },
)

_REPLAY = Convention(
    "replay",
    "RePlay: tied items go by id, descending, as numbers if the ids are numbers.",
    {"ties": "id_descending_numeric"},
    checked=[*_TOP_K, "catalog_coverage"],
    differences={"novelty": "RePlay's Novelty is the share of a list that the user does not have in train."},
)

_RECTOOLS = Convention(
    "rectools",
    "RecTools: MAP is divided by R, NDCG's ideal list has k hits, a list of one item has no diversity, and "
    "coverage counts items outside the catalog, up to a share of 1. Average popularity and rank serendipity count "
    "rows, and the latter scores 0 for a list with no relevant test row.",
    {
        "map.denominator": "relevant",
        "ndcg.denominator": "k",
        "diversity.one_item": "zero",
        "average_popularity.count": "rows",
        "catalog_coverage.outside": "count",
        "rank_serendipity.count": "rows",
        "rank_serendipity.no_relevant": "zero_untested",
    },
    checked=[*_TOP_K, "f1", "novelty", "average_popularity", "catalog_coverage", "rank_serendipity", "diversity"],
    differences={
        "r_precision": "RecTools divides the hits among the first k by min(k, R), which is "
        "precision(denominator=min_k_relevant).",
        "serendipity": "RecTools' Serendipity is rank_serendipity.",
    },
)

_RANX = Convention(
    "ranx",
    "ranx: MAP is divided by R, the gain is the `relevance`, a test user with nothing relevant scores 0, "
    "and tied items keep their row order.",
    {
        "map.denominator": "relevant",
        "dcg.gain": "linear",
        "dcg.gain_from": "relevance",
        "ndcg.gain": "linear",
        "ndcg.gain_from": "relevance",
        "no_relevant": "zero",
        "ties": "input",
    },
    checked=[*_TOP_K, "f1", "r_precision", "dcg"],
    differences={"rbp": "ranx multiplies each hit by its grade, so it agrees only where no grade is above 1."},
    grade_column="score",
)

_TREC_EVAL = Convention(
    "trec_eval",
    "trec_eval with -c: as ranx, but `score` orders a list even if it has ranks, tied items go by id, "
    "descending as text, and the option `relevant` leaves NDCG's gains alone.",
    {**_RANX.options, "order": "score", "ties": "id_descending", "dcg.gains_of": "all", "ndcg.gains_of": "all"},
    checked=[*_TOP_K, "f1", "r_precision"],
    grade_column="score",
)

_PYTREC_EVAL = Convention(
    "pytrec_eval",
    "pytrec_eval: as trec_eval, but a user with no list is skipped.",
    {**_TREC_EVAL.options, "no_list": "skip"},
    checked=_TREC_EVAL.checked,
    grade_column="score",
)

_RECOMMENDERS = Convention(
    "recommenders",
    "Microsoft Recommenders: a user with no list is skipped, except in NDCG; tied items keep their row order; "
    "novelty counts rows; coverage and entropy count items outside the catalog, though coverage stops at 1. "
    "`map` is its `map_at_k`, and `map(denominator=relevant)` is its `map`.",
    {
        "no_list": "skip",
        "ndcg.no_list": "zero",
        "ties": "input",
        "novelty.count": "rows",
        "novelty.unseen": "zero",
        "novelty.mean_over": "slots",
        "catalog_coverage.outside": "count",
        "entropy.outside": "count",
        "log_loss.epsilon": 2.0**-52,
    },
    checked=["precision", "recall", "map", "ndcg", *_OF_PREDICTIONS, "novelty", "catalog_coverage", "entropy"],
    differences={
        "r_precision": "Recommenders leaves out every user who scores 0, which raises the mean.",
        "serendipity": "Recommenders measures how unlike the user's history the items are, and does not read test.",
        "diversity": "Recommenders compares items by their rows in train, and puts an item with none at a distance of "
        "1. The nearest is diversity(source=cooccurrence).",
    },
)

_LENSKIT = Convention(
    "lenskit",
    "LensKit: precision is divided by n, recall by min(k, R) and MAP by min(n, R); the first two ranks are "
    "not discounted; RBP's patience is 0.85. A test user with no list is taken to have had an empty one, which "
    "precision and MAP skip and the rest score 0. A list with no relevant test row has a precision of 0.",
    {
        "precision.denominator": "length",
        "recall.denominator": "min_k_relevant",
        "map.denominator": "min_length_relevant",
        "dcg.discount": "log2_clipped",
        "ndcg.discount": "log2_clipped",
        "rbp.p": 0.85,
        "precision.no_list": "skip",
        "map.no_list": "skip",
        "precision.no_relevant": "zero_untested",
    },
    checked=[*_TOP_K, "dcg", "rbp", "gini", "rmse", "mae"],
)


@hookimpl
def recgauge_conventions() -> list[Convention]:
    return [_RECBOLE, _REPLAY, _RECTOOLS, _RANX, _TREC_EVAL, _PYTREC_EVAL, _RECOMMENDERS, _LENSKIT]
