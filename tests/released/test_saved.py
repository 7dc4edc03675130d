"""Today's code opens the replies and splits that the released commit saved. Never change a file in saved/."""

import json

import pytest

import recgauge
from tests.released.surface import SAVED

# Each reply's class, words that it must show, and whether its page has a chart.
REPLIES = {
    "aggregates": ("Comparison", "spent", True),
    "baselines": ("Evaluation", "popular", True),
    "changes": ("Evaluation", "mrr@5", True),
    "comparison": ("Comparison", "ndcg@5", True),
    "curves": ("Evaluation", "auc", True),
    "evaluation": ("Evaluation", "paid", True),
    "experiment": ("Comparison", "bought", True),
    "perturbation": ("Perturbation", "drop", False),
    "plan": ("SampleSize", "users", False),
    "scores": ("Comparison", "joy", True),
    "split": ("Split", "validation", True),
    "stress_test": ("StressTest", "mrr@5", True),
}


@pytest.mark.parametrize("name", REPLIES)
def test_a_released_reply_loads_whole_prints_and_draws(name, tmp_path):
    kind, words, has_chart = REPLIES[name]
    result = recgauge.load(SAVED / f"{name}.json")
    assert type(result) is getattr(recgauge, kind)
    assert result.to_dict() == json.loads((SAVED / f"{name}.json").read_bytes())
    result.save_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    for text in (repr(result), result.to_markdown(), page):
        assert words in text
    assert len(result.to_csv().splitlines()) > 1
    if has_chart:
        assert "<svg" in page


@pytest.fixture(scope="module")
def reader():
    """A client whose server may read the saved folders."""
    with recgauge.Client.local(f"--data-root={SAVED}") as client:
        yield client


@pytest.mark.parametrize(
    ("given_as", "pattern"),
    [
        (recgauge.File, "command_split/{}.csv"),
        (recgauge.File, "server_split/fold_0/{}"),
        (recgauge.Location, "server_split/fold_0/{}"),
    ],
)
def test_a_released_split_gives_the_score_that_it_gave_then(reader, given_as, pattern):
    tables = {part: given_as(SAVED / pattern.format(part)) for part in ("train", "test")}
    now = reader.evaluate(**tables, metrics="ndcg@3", baselines=True).baselines["popular"]["ndcg@3"]
    then = recgauge.load(SAVED / "baselines.json").baselines["popular"]["ndcg@3"]
    assert (now.value, now.low, now.high, now.users) == pytest.approx((then.value, then.low, then.high, then.users))
