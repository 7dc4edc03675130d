"""Training runs, against the two-way analysis of variance that defines their share of an interval."""

import numpy as np
import pandas as pd
import pytest

import recgauge
from tests.server.offline.systems import hits_at

RANDOM = np.random.default_rng(0)
USERS = RANDOM.choice(10**9, 60, replace=False)
TEST = pd.DataFrame({"user": USERS, "item": 7, "rating": 0.0})


def errors(offsets):
    """Each run's absolute error for each user, shaped (runs, users)."""
    return 5 + np.array(offsets)[:, None] + RANDOM.random(60) + RANDOM.random((len(offsets), 60))


def runs_of(errors):
    return [pd.DataFrame({"user": USERS, "item": 7, "prediction": own}) for own in errors]


def components(errors):
    runs, users = errors.shape
    residuals = errors - errors.mean(0) - errors.mean(1)[:, None] + errors.mean()
    residual = np.square(residuals).sum() / ((users - 1) * (runs - 1)) / (users * runs)
    return errors.mean(0).var(ddof=1) / users, errors.mean(1).var(ddof=1) / runs - residual


def test_the_error_adds_the_runs_variance_to_the_users(gauge):
    own = errors([0, 0.3, -0.2, 0.5])
    result = gauge.evaluate(test=TEST, predictions=recgauge.Runs(runs_of(own)), metrics="mae")
    of_users, of_runs = components(own)
    assert result["mae"].value == pytest.approx(own.mean())
    assert result["mae"].standard_error == pytest.approx(np.sqrt(of_users + of_runs))
    assert result["mae"].share_from_runs == pytest.approx(of_runs / (of_users + of_runs))
    assert (result["mae"].users, result["mae"].rows) == (60, 60)
    assert "too_few_runs" in result.passed


def test_a_column_of_seeds_gives_what_a_table_for_each_run_does(gauge):
    runs = runs_of(errors([0, 0.3, -0.2]))
    stacked = pd.concat([run.assign(seed=seed) for seed, run in zip((3, 41, 7), runs, strict=True)]).sample(frac=1)
    one = gauge.evaluate(test=TEST, predictions=stacked, replicate_by="seed", metrics="rmse")["rmse"]
    other = gauge.evaluate(test=TEST, predictions=recgauge.Runs(runs), metrics="rmse")["rmse"]
    assert (one.value, one.low, one.high) == pytest.approx((other.value, other.low, other.high))


def test_a_difference_adds_the_runs_of_each_system_that_has_several(gauge):
    old, new = errors([0]), errors([0.4, 0, -0.3])
    systems = {"old": runs_of(old)[0], "new": recgauge.Runs(runs_of(new))}
    result = gauge.compare(test=TEST, predictions=systems, metrics="mae")
    of_users, of_runs = components(new - old)[0], components(new)[1]
    assert result.differences[0].standard_error == pytest.approx(np.sqrt(of_users + of_runs))
    assert [each.subject for each in result.findings if each.code == "too_few_runs"] == ["old"]


def test_runs_for_different_users_are_refused(gauge):
    first, second = runs_of(errors([0, 0]))
    with pytest.raises(recgauge.InvalidInput, match=f'run 1 serves "{USERS[0]}" where run 2 does not'):
        gauge.evaluate(test=TEST, predictions=recgauge.Runs([first, second[1:]]), metrics="mae")


def test_a_single_run_cannot_pass_for_several(gauge):
    (only,) = runs_of(errors([0]))
    with pytest.raises(recgauge.InvalidInput, match="has only one"):
        gauge.evaluate(test=TEST, predictions=recgauge.Runs([only]), metrics="mae")
    with pytest.raises(recgauge.InvalidInput, match="has only one value"):
        gauge.evaluate(test=TEST, predictions=only.assign(seed=1), replicate_by="seed", metrics="mae")
    copies = gauge.evaluate(test=TEST, predictions=recgauge.Runs([only] * 3), metrics="mae")
    assert any("may be copies of one" in each.message for each in copies.findings)


def test_runs_that_skip_different_rows_are_refused_since_skipping_hard_ones_would_be_a_gain(gauge):
    test = pd.concat([TEST, TEST.assign(item=9)])
    whole = test.drop(columns="rating").assign(prediction=RANDOM.random(120))
    skipping = whole.assign(prediction=whole["prediction"].where((whole["item"] == 7) | (whole["user"] != USERS[5])))
    systems = {"old": whole, "new": recgauge.Runs([whole, skipping])}
    with pytest.raises(recgauge.InvalidInput, match=f'run 1 has a row of the user "{USERS[5]}" where run 2 does not'):
        gauge.compare(test=test, predictions=systems, metrics="mae")


def test_a_run_has_one_name_in_all_its_outputs(gauge):
    first, second = runs_of(errors([0, 0]))
    before, after = (pd.concat([first.assign(seed=seed), second.assign(seed=seed + 1)]) for seed in (1, 2))
    with pytest.raises(recgauge.InvalidInput, match="Give a run the same name in every output"):
        gauge.evaluate(test=TEST, predictions=before, perturbed_predictions=after, replicate_by="seed", metrics="mae")


def test_an_impression_log_of_several_runs_has_the_labels_of_one(gauge):
    log = pd.DataFrame({"user": USERS.repeat(4), "request": "r", "item": [3, 5, 7, 9] * 60})
    log["relevance"] = RANDOM.integers(0, 2, 240)
    runs = [log.assign(score=RANDOM.random(240), seed=seed) for seed in range(3)]
    options = {"list_by": "request", "metrics": ["ndcg@2", "recall@2", "auc"]}
    singles = [gauge.evaluate(recommendations=run, **options) for run in runs]
    as_tables = gauge.evaluate(recommendations=recgauge.Runs(runs), **options)
    for metric in options["metrics"]:
        expected = pytest.approx(np.mean([each[metric].value for each in singles])), singles[0][metric].rows
        assert (as_tables[metric].value, as_tables[metric].rows) == expected
    with pytest.raises(recgauge.InvalidInput, match="would count each label once for every run"):
        gauge.evaluate(recommendations=pd.concat(runs), replicate_by="seed", **options)


def scores_of(values):
    return [pd.DataFrame({"user": USERS, "joy": own}).sample(frac=1, random_state=1) for own in values]


def test_own_scores_take_runs_in_both_forms(gauge):
    old, new = errors([0]), errors([0.4, 0, -0.3])
    stacked = pd.concat(run.assign(seed=seed) for seed, run in enumerate(scores_of(new)))
    for runs, options in ((recgauge.Runs(scores_of(new)), {}), (stacked, {"replicate_by": "seed"})):
        result = gauge.compare(scores={"old": scores_of(old)[0], "new": runs}, metrics="joy", **options)
        (difference,) = result.differences
        assert difference.value == pytest.approx(new.mean() - old.mean())
        assert difference.standard_error == pytest.approx(np.sqrt(components(new - old)[0] + components(new)[1]))
        assert dict(result.reply.provenance.runs) == {"old": 1, "new": 3}
        assert [each.subject for each in result.findings if each.code == "too_few_runs"] == ["old"]


def test_runs_of_own_scores_need_the_same_users(gauge):
    first, second = scores_of(errors([0, 0]))
    with pytest.raises(recgauge.InvalidInput, match=f'run 2 serves "{USERS[0]}" where run 1 does not'):
        gauge.compare(scores={"old": first, "new": recgauge.Runs([first.drop(0), second])}, metrics="joy")
    by_fold = {"fold": [0, 1, 2], "joy": [1, 2, 4]}
    with pytest.raises(recgauge.InvalidInput, match="need a score for each user"):
        gauge.compare(scores={"old": by_fold, "new": recgauge.Runs([by_fold] * 2)}, metrics="joy")


def test_two_seeds_of_one_model_get_a_winner_by_users_alone_and_none_with_runs(gauge):
    old, new = runs_of(errors([0.3, -0.3, 0.1])), runs_of(errors([-0.2, 0.4, 0]))
    one_each = gauge.compare(test=TEST, predictions={"old": old[0], "new": new[0]}, metrics="mae")
    runs = gauge.compare(test=TEST, predictions={"old": recgauge.Runs(old), "new": recgauge.Runs(new)}, primary="mae")
    assert (one_each.differences[0].verdict, runs.differences[0].verdict) == ("better", "inconclusive")
    assert runs.decision.sentence.endswith("so more runs would help more than more users.")
    assert runs.decision.users_needed is None


def test_a_difference_is_on_the_users_who_have_a_value_in_every_run(gauge):
    """The lift index needs a hit. The run that misses the hard users must not seem to rank better for that."""
    easy_and_hard, only_easy = [1] * 10 + [3] * 10, [1] * 10 + [0] * 10
    tables = hits_at(old=easy_and_hard, first=easy_and_hard, second=only_easy)
    old, *new = tables["recommendations"].values()
    systems = {"old": old, "new": recgauge.Runs(new)}
    (difference,) = gauge.compare(test=tables["test"], recommendations=systems, metrics="lift_index@3").differences
    assert (difference.value, difference.users) == (0, 10)
