"""Each check of an experiment, where it fires and where it does not."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from tests.server.experiments.logs import fired, log_of

CALM = np.tile([1, 2, 3, 4, 5.0], 100)
CLEAN = log_of(A=CALM, B=CALM + 1)


def test_a_clean_experiment_passes_every_check_that_can_run(run):
    result = run(CLEAN | {"before": np.tile(CALM, 2)}, covariates="before", planned_users=1000, threshold=0.5)
    assert (fired(result), result.not_run, result.differences[0].verdict) == ({}, {}, "better")
    assert set(result.passed) == {
        *("self_selection", "sample_ratio_mismatch", "user_in_several_groups", "covariate_imbalance", "peeking"),
        *("outlier_driven", "skewed_outcome", "rows_as_users", "missing_outcomes", "too_little_data"),
        *("multiple_comparisons", "significant_but_trivial"),
    }


def test_checks_that_lack_their_input_say_so(run):
    assert set(run(CLEAN).not_run) == {"peeking", "covariate_imbalance", "significant_but_trivial"}


def test_users_who_chose_their_group_prove_nothing(run):
    result = run(log_of(A=[1, 2, 1, 2], B=[8, 9, 8, 9]), control="A", assignment="self_selected")
    assert (result.differences[0].value, result.differences[0].verdict) == (7, "withheld")
    assert fired(result)["self_selection"] == "severe"


@pytest.mark.parametrize(
    ("shares", "severity"),
    [(None, "warning"), ({"A": 1, "B": 1}, "severe"), ({"A": 60, "B": 40}, None), ({"A": 6, "B": 4, "C": 1}, "severe")],
)
def test_group_sizes_are_held_against_the_plan(run, shares, severity):
    result = run(log_of(A=CALM, B=CALM[:350] + 1), planned_shares=shares)
    assert fired(result).get("sample_ratio_mismatch") == severity
    assert result.differences[0].verdict == ("withheld" if severity == "severe" else "better")


def test_a_mismatch_is_scipys_chi_squared_test_of_users_and_not_of_rows(run):
    (finding,) = run(log_of(A=CALM, B=CALM[:350])).findings
    assert finding.figures["p_value"] == approx(stats.chisquare([500, 350]).pvalue)
    busier = {name: np.concatenate([values, values[500:]]) for name, values in CLEAN.items()}
    assert "sample_ratio_mismatch" in run(busier).passed


@pytest.mark.parametrize(("users", "severity"), [(10, "warning"), (11, "severe")])
def test_users_in_two_groups_are_left_out_and_counted(run, users, severity):
    extra = {"user": range(users), "group": ["B"] * users, "y": [1000] * users}
    result = run({name: [*CLEAN[name], *extra[name]] for name in CLEAN})
    assert fired(result) == {"user_in_several_groups": severity}
    a, b = result.systems["A"]["y"], result.systems["B"]["y"]
    assert (a.users, a.users_skipped, b.value, b.rows_skipped) == (500 - users, users, 4, users)


@pytest.mark.parametrize(("users", "gap", "fires"), [(500, 0.5, True), (20, 0.5, False), (50_000, 0.1, False)])
def test_an_imbalance_must_be_both_sure_and_sizeable(run, users, gap, fires):
    values = np.resize(CALM, users)
    log = log_of(A=values, B=values) | {"before": np.concatenate([values, values + gap])}
    assert fired(run(log, covariates=["before"])).get("covariate_imbalance") == ("warning" if fires else None)


@pytest.mark.parametrize(("outlier", "cap"), [(900, 5), (-900, 1)])
def test_one_far_user_brings_the_capped_mean_and_the_median(run, outlier, cap):
    result = run(log_of(A=CALM, B=[*CALM, outlier]))
    assert fired(result)["outlier_driven"] == "warning"
    views = {view.name: view.value for view in result.differences[0].views if view.kind == "robust"}
    assert views == approx({"without the outlier": 0, "capped mean": (cap - 3) / 501, "median": 0})


@pytest.mark.parametrize(
    ("b", "metric"),
    [([*CALM, 900, 400], "y"), ([*CALM, 30], "y"), ([*CALM, 900], "mean(y, cap=0.99)")],
    ids=["a rival", "a small share", "capped"],
)
def test_no_one_user_drives_these(run, b, metric):
    assert "outlier_driven" in run(log_of(A=CALM, B=b), metric).passed


def test_a_lone_conversion_is_too_little_data_and_no_outlier(run):
    assert fired(run(log_of(A=np.zeros(500), B=np.arange(500) == 0))) == {"too_little_data": "note"}


def test_a_skewed_outcome_is_noted_until_its_logarithm_is_taken(run):
    values = stats.lognorm.ppf((np.arange(1000) + 0.5) / 1000, 1.2)
    (finding,) = run(log_of(A=values, B=values)).findings
    assert (finding.code, finding.figures["skewness"]) == ("skewed_outcome", approx(stats.skew(values)))
    assert "median(y)" in finding.message
    assert fired(run(log_of(A=values, B=values), "log(y)")) == {}


@pytest.mark.parametrize(
    ("planned", "always_valid", "verdict"), [(1112, False, "withheld"), (1111, False, "better"), (5000, True, "better")]
)
def test_an_early_look_needs_the_always_valid_mode(run, planned, always_valid, verdict):
    result = run(CLEAN, planned_users=planned, always_valid=always_valid)
    assert result.differences[0].verdict == verdict
    assert fired(result) == ({"peeking": "severe"} if verdict == "withheld" else {})


def test_a_log_without_users_is_said_to_be_taken_row_by_row(run):
    result = run({"group": CLEAN["group"], "y": CLEAN["y"]})
    assert (result.options["unit"], fired(result)) == ("row", {"rows_as_users": "note"})
    assert result.not_run["user_in_several_groups"] == "a user column"


@pytest.mark.parametrize(("lost_in_a", "severity"), [(50, "note"), (0, "warning")])
def test_dropping_outcomes_is_a_warning_if_it_hits_one_group(run, lost_in_a, severity):
    a, b = (np.where(np.arange(500) < lost, np.nan, CALM) for lost in (lost_in_a, 50))
    assert fired(run(log_of(A=a, B=b), missing="drop")) == {"missing_outcomes": severity}


@pytest.mark.parametrize(("users", "values", "fires"), [(500, [0, 1], True), (500, [1, 1], False), (3, [0, 1], False)])
def test_a_covariate_that_tells_the_groups_apart_is_an_imbalance(run, users, values, fires):
    log = log_of(A=CALM[:users], B=CALM[:users]) | {"on_phone": np.repeat(values, users)}
    assert ("covariate_imbalance" in fired(run(log, covariates="on_phone"))) == fires


@pytest.mark.parametrize(("rate", "scale", "fires"), [(0, 1, True), (0.009, 1, True), (0.01, 1, False), (0, 3, False)])
def test_aggregates_of_a_rare_rate_are_too_little_data(run, rate, scale, fires):
    rates = np.array([0.002, rate])
    table = {"group": ["A", "B"], "count": [9000, 1000], "mean": rates, "variance": scale * rates * (1 - rates)}
    assert ("too_little_data" in fired(run(aggregates=table))) == fires


@pytest.mark.parametrize(("buyers", "fires"), [([500, 100], True), ([500, 480], False)])
def test_aggregates_of_a_metric_that_lost_one_groups_users_are_warned_of(run, buyers, fires):
    table = {"group": list("ABAB"), "metric": list("xxyy"), "count": [5000, 5000, *buyers], "mean": [1] * 4}
    result = run(aggregates=table | {"variance": [1] * 4}, metrics=["x", "y"])
    assert [each.subject for each in result.findings if each.code == "missing_outcomes"] == ["y"] * fires


@pytest.mark.parametrize(
    ("rate", "method", "fires"), [(0, "welch", True), (0, "guarded_welch", False), (0.05, "welch", False)]
)
def test_a_difference_that_rests_on_a_small_group_without_variance_is_warned_of(run, rate, method, fires):
    rates = np.array([0.002, rate])
    table = {"group": ["A", "B"], "count": [9000, 1000], "mean": rates, "variance": rates * (1 - rates)}
    findings = run(aggregates=table, method=method).findings
    assert any(each.code == "aggregates_only" and each.severity == "warning" for each in findings) == fires
