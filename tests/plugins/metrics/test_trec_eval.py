"""trec_eval's own test outputs, matched for each topic and overall to the four decimals that it prints."""

import pytest

CUTOFFS = (5, 10, 15, 20, 30, 100, 200, 500, 1000)
MEASURES = {
    "map": "map",
    "Rprec": "r_precision",
    "recip_rank": "mrr",
    "ndcg": "ndcg",
    "rbp": "rbp",
    "set_P": "precision",
    "set_recall": "recall",
    "set_F": "f1",
    "set_relative_P": "precision(denominator=min_length_relevant)",
    **{f"P_{k}": f"precision@{k}" for k in CUTOFFS},
    **{f"relative_P_{k}": f"precision(denominator=min_k_relevant)@{k}" for k in CUTOFFS},
    **{f"recall_{k}": f"recall@{k}" for k in CUTOFFS},
    **{f"ndcg_cut_{k}": f"ndcg@{k}" for k in CUTOFFS},
    **{f"map_cut_{k}": f"map@{k}" for k in CUTOFFS},
    **{f"success_{k}": f"hit_rate@{k}" for k in (1, 5, 10)},
}


def lines(path):
    return [line.split() for line in path.read_text().splitlines() if line.strip()]


def columns(path, **fields):
    rows = lines(path)
    return {name: [kind(row[at]) for row in rows] for name, (at, kind) in fields.items()}


@pytest.mark.parametrize(("run", "output"), [("results.test", "out.test.aq"), ("results.trunc", "out.test.aqc")])
def test_every_shared_measure_matches_trec_eval(gauge, data, run, output):
    folder = data / "trec_eval"
    result = gauge.evaluate(
        test=columns(folder / "qrels.test", user=(0, str), item=(2, str), relevance=(3, int)),
        recommendations=columns(folder / run, user=(0, str), item=(2, str), rank=(3, int), score=(4, float)),
        metrics=list(MEASURES.values()),
        convention="trec_eval",
        per_user=True,
    )
    ours = {
        (measure, topic): f"{value:.4f}"
        for measure, text in MEASURES.items()
        for topic, value in {**result[text].per_user, "all": result[text].value}.items()
    }
    assert ours == {(measure, topic): value for measure, topic, value in lines(folder / output) if measure in MEASURES}
