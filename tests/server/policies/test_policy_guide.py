"""The story of docs/policies.md, whatever the seed."""

import pytest


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2])
def test_offline_metrics_prefer_the_copy_and_the_off_policy_estimate_the_truly_better(gauge, seed):
    made = gauge.simulate_feedback(seed=seed)
    clicks = {column: made.log[column][made.log["click"] == 1] for column in ("user", "item")}
    offline = gauge.compare(test=clicks, recommendations=made.recommendations, metrics="ndcg@3", control="copy")
    result = gauge.compare_policies(made.log, policies=made.recommendations, metrics="click", control="copy")
    assert made.true_value("better") > made.true_value("copy")
    assert [each.verdict for each in offline.differences] == ["worse"]
    assert [each.verdict for each in result.differences if each.system == "better"] == ["better"]
