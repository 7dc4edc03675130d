"""validate_metrics, through a real server."""

import json
import pickle

import grpc
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import integrate, stats

import recgauge
from recgauge.v1 import compare_pb2, validation_pb2
from tests.server.validation.histories import Team

NDCG = "ndcg@10"


def drawn(experiments=20, correlation=0.9, seed=0, **noises):
    columns, _ = Team(experiments, correlation, **noises).draw(np.random.default_rng(seed))
    return pd.DataFrame(columns).assign(owner="search team")


def with_unrelated(history, name="novelty@10", error=0.001):
    unrelated = np.random.default_rng(5).normal(0, 0.01, len(history))
    return pd.concat([history, history.assign(metric=name, offline=unrelated, offline_se=error)], ignore_index=True)


def changed(history, row, **cells):
    history = history.astype(dict.fromkeys(cells, object))
    for column, value in cells.items():
        history.loc[row - 1, column] = value
    return history.infer_objects()


def codes(result):
    return {finding.code: finding.severity for finding in result.findings}


def test_sign_agreement_by_hand(gauge):
    history = drawn(8).assign(offline=[1, 2, 3, -1, -2, 0, 4, 5], online=[2, 1, 4, -3, 1, 2, 0, -1])
    found = gauge.validate_metrics(history, confidence=0.9).metrics[NDCG]
    # Seven have an online sign, of which five are gains. The first four agree.
    assert (found.sign_agreement.value, found.commoner_sign) == approx((4 / 7, 5 / 7))
    at_bounds = stats.binom(7, [found.sign_agreement.low, found.sign_agreement.high])
    assert at_bounds.sf(4) + at_bounds.pmf(4) / 2 == approx([0.05, 0.95])


def test_the_correlation_is_scipys_over_the_root_of_the_reliabilities(gauge):
    history = drawn(correlation=0.5)
    result = gauge.validate_metrics(history)
    found, plain = result.metrics[NDCG], stats.pearsonr(history["offline"], history["online"])
    shares = [1 - (history[f"{side}_se"] ** 2).mean() / history[side].var() for side in ("offline", "online")]
    expected = np.array([plain.statistic, *plain.confidence_interval()]) / np.sqrt(np.prod(shares))
    assert [found.correlation.value, found.correlation.low, found.correlation.high] == approx(expected.clip(-1, 1))
    assert [found.offline_reliability, found.online_reliability] == approx(shares)
    assert (found.forecast, result.best, result.findings) == (None, None, [])


def test_the_forecast_is_the_integral_over_the_scatter(gauge):
    history, x0, error = drawn(9), 0.011, 0.006
    found = gauge.validate_metrics(history, candidate={NDCG: (x0, error)}).metrics[NDCG]
    design, y, point = (
        np.column_stack([np.ones(9), history["offline"]]),
        history["online"].to_numpy(),
        np.array([1, x0]),
    )

    def density(tau, below):
        """By generalised least squares: the likelihood of τ, times the chance of a result below a bound."""
        precision = np.diag(1 / (history["online_se"] ** 2 + tau**2))
        covariance = np.linalg.inv(design.T @ precision @ design)
        line = covariance @ design.T @ precision @ y
        residual = y - design @ line
        likelihood = np.sqrt(np.linalg.det(precision) * np.linalg.det(covariance))
        likelihood *= np.exp(-residual @ precision @ residual / 2)
        variance = tau**2 + point @ covariance @ point
        variance += (line[1] ** 2 + covariance[1, 1]) * (error**2 - (history["offline_se"] ** 2).mean())
        return likelihood * stats.norm.cdf(below, point @ line, np.sqrt(variance))

    bounds = (found.forecast.low, found.forecast.value, found.forecast.high, 0, np.inf)
    *below, whole = (integrate.quad(density, 0, 30, args=(bound,), points=[0.3, 1])[0] for bound in bounds)
    assert np.array(below) / whole == approx([0.025, 0.5, 0.975, 1 - found.chance_to_win], abs=1e-4)


@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_neither_units_nor_the_order_of_rows_matter(gauge, unit):
    history = drawn()
    rescaled = history.assign(**{name: unit * history[name] for name in history if name.startswith(("off", "on"))})
    first = gauge.validate_metrics(history, candidate={NDCG: (0.01, 0.002)}).metrics[NDCG]
    second = gauge.validate_metrics(rescaled[::-1], candidate={NDCG: (0.01 * unit, 0.002 * unit)}).metrics[NDCG]
    assert (second.correlation.low, second.forecast.low / unit) == approx((first.correlation.low, first.forecast.low))


@pytest.mark.parametrize(("name", "options"), [("RMSE", {}), ("my loss", {"lower_is_better": "my loss"})])
def test_a_fall_in_a_loss_counts_as_a_gain(gauge, name, options):
    history = drawn()
    gain = gauge.validate_metrics(history, candidate={NDCG: (0.01, 0)}).metrics[NDCG]
    losses = history.assign(metric=name, offline=-history["offline"])
    result = gauge.validate_metrics(losses, candidate={name: (-0.01, 0)}, **options)
    loss = result.metrics[name]
    assert (loss.sign_agreement, loss.correlation) == (gain.sign_agreement, gain.correlation)
    assert loss.forecast.low == approx(gain.forecast.low)
    assert f"{name} (lower is better)" in repr(result)


@pytest.mark.parametrize(
    ("history", "best", "words"),
    [
        (with_unrelated(drawn(60)), NDCG, "the best of the 2 metrics"),
        (pd.concat([drawn(60), drawn(60).assign(metric="recall@10")]), None, "overlaps"),
        (with_unrelated(drawn(60))[:-1], None, "measured on other experiments"),
        (with_unrelated(drawn(60), error=0.1), None, "has no interval"),
        (with_unrelated(drawn(correlation=0)), None, "no offline metric is shown"),
    ],
)
def test_a_metric_is_the_best_only_if_it_is_shown_to_beat_all_others(gauge, history, best, words):
    result = gauge.validate_metrics(history)
    assert result.best == best
    assert words in result.sentence


@pytest.mark.parametrize("side", ["offline", "online"])
@pytest.mark.parametrize(("reliability", "is_withheld"), [(0.29, True), (0.31, False)])
def test_differences_that_are_mostly_noise_withhold_the_correlation(gauge, side, reliability, is_withheld):
    history = drawn(correlation=0.3)
    history[f"{side}_se"] = np.sqrt((1 - reliability) * history[side].var())
    result = gauge.validate_metrics(history)
    assert (result.metrics[NDCG].correlation.value is None) == is_withheld
    assert codes(result) == ({"past_differences_are_noise": "severe"} if is_withheld else {})


def test_a_metric_that_never_moves_forecasts_nothing(gauge, tmp_path):
    result = gauge.validate_metrics(drawn().assign(offline=0.1, offline_se=0), candidate={NDCG: (0.1, 0)})
    assert (result.metrics[NDCG].forecast.value, result.metrics[NDCG].chance_to_win) == (None, None)
    result.save_report(tmp_path / "page.html")
    assert "are all the same" in (tmp_path / "page.html").read_text()


def test_agreement_closer_than_the_errors_allow_gets_no_interval(gauge):
    history = drawn()
    correlation = gauge.validate_metrics(history.assign(offline=history["online"])).metrics[NDCG].correlation
    assert (correlation.value, correlation.low) == (1, None)


@pytest.mark.parametrize(
    ("history", "candidate", "expected"),
    [
        (drawn(15), 0.01, set()),
        (drawn(14), 0.01, {"few_past_experiments"}),
        (drawn(60, online_noise=0.1).query("online > 0"), 0.01, {"only_past_winners"}),
        (drawn(), 0.1, {"unlike_past_experiments"}),
        (drawn(), -0.1, {"unlike_past_experiments"}),
    ],
)
def test_a_history_that_may_mislead_is_warned_of(gauge, history, candidate, expected):
    result = gauge.validate_metrics(history, candidate={NDCG: (candidate, 0.002)})
    assert codes(result) == dict.fromkeys(expected, "warning")
    assert len(result.passed) == 4 - len(expected)


@pytest.mark.parametrize(
    ("history", "options", "words"),
    [
        (drawn(5), {}, 'column "metric", row 1: "ndcg@10" has 5 of the 6'),
        (with_unrelated(drawn(6))[:-1], {}, 'row 7: "novelty@10" has 5 of the 6 .* name the other metrics'),
        (drawn()[:0], {}, "no rows"),
        (changed(drawn(), 3, online_se=0), {}, 'column "online_se", row 3: 0.0 is not above 0'),
        (changed(drawn(), 4, offline_se=-1), {}, 'column "offline_se", row 4: -1.0 is negative'),
        (changed(drawn(), 5, offline_se=np.nan), {}, 'column "offline_se", row 5: the value is missing'),
        (changed(drawn(), 6, online=np.inf), {}, 'column "online", row 6: inf is infinite'),
        (changed(drawn(), 7, experiment=""), {}, 'column "experiment", row 7: the name is missing'),
        (changed(drawn(), 8, experiment="exp-1009"), {}, 'row 8: "exp-1009" has an earlier row'),
        (changed(with_unrelated(drawn()), 22, online=9), {}, 'column "online", row 22: 9.0 differs'),
        (changed(with_unrelated(drawn()), 23, offline=np.nan), {"metrics": "novelty@10"}, "row 23: the value is"),
        (drawn().drop(columns="online_se"), {}, "--column online_se=NAME"),
        (drawn(), {"columns": {"user": "owner"}}, "not a column role of a history"),
        (drawn(), {"columns": {"online": "offline"}}, "both offline and online"),
        (drawn(), {"metrics": "ndcg@5"}, 'Did you mean "ndcg@10"'),
        (drawn(), {"lower_is_better": "rmse"}, 'lower_is_better names "rmse"'),
        (drawn(), {"candidate": {"map": (1, 1)}}, 'candidate names "map"'),
        (drawn(), {"candidate": {NDCG: 0.01}}, "a difference and its standard error"),
        (drawn(), {"candidate": {NDCG: (0.01, None)}}, "both its value and its standard error"),
        (drawn(), {"candidate": {NDCG: (0.01, -1)}}, "0 or more"),
        (drawn(), {"candidate": {NDCG: (1e300, 1)}}, "the history's unit"),
        (drawn(2001), {}, "--max-differences"),
        (None, {}, "Send the history"),
    ],
)
def test_bad_input_is_refused_with_its_place(gauge, history, options, words):
    with pytest.raises(recgauge.InvalidInput, match=words):
        gauge.validate_metrics(history, **options)


def test_naming_the_metrics_leaves_out_the_faults_of_the_others(gauge):
    history = changed(with_unrelated(drawn(6))[:-1], 8, offline=np.nan)
    assert list(gauge.validate_metrics(history, metrics=NDCG).metrics) == [NDCG]


def test_options_of_other_designs_are_refused(stub):
    with pytest.raises(grpc.RpcError, match="Leave out control"):
        stub.Compare(compare_pb2.CompareRequest(validation=validation_pb2.PastExperiments(), control="A"))


def test_a_result_exports_saves_and_loads(gauge, tmp_path):
    result = gauge.validate_metrics(with_unrelated(drawn()), candidate={NDCG: (0.01, 0.002)})
    (tmp_path / "reply.json").write_text(result.to_json())
    for copy in (recgauge.load(tmp_path / "reply.json"), pickle.loads(pickle.dumps(result))):
        assert isinstance(copy, recgauge.MetricValidation)
        assert (copy.metrics, repr(copy)) == (result.metrics, repr(result))
    forecast = result.metrics[NDCG].forecast
    assert result.to_frame().set_index(["metric", "quantity"]).loc[(NDCG, "forecast"), "low"] == forecast.low
    assert all(forecast.rounded.split()[0] in text for text in (result.to_markdown(), result.to_latex()))


def test_the_command_gives_the_same_answer_and_a_page_with_charts(gauge, cli, tmp_path):
    name = "ndcg(gain=linear)@10<script>"
    history = drawn().assign(metric=name)
    history.rename(columns={"online": "lift"}).to_csv(tmp_path / "history.csv", index=False)
    flags = ("--column", "online=lift", "--candidate", f"{name}=-0.001,0.002", "--report", "page.html", "--json")
    printed = cli("validate", "history.csv", *flags, cwd=tmp_path, check=True).stdout
    expected = gauge.validate_metrics(history, candidate={name: (-0.001, 0.002)})
    assert json.loads(printed)["validation"] == expected.to_dict()["validation"]
    page = (tmp_path / "page.html").read_text()
    assert page.count("<svg") == 3
    assert "<script>" not in page
    assert "METRIC=DIFFERENCE,SE" in cli("validate", "history.csv", "--candidate", "a=1", cwd=tmp_path).stderr
