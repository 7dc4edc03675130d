"""A large log takes shortcuts. Its reply is held to SciPy, NumPy and the same log sent in a way that allows none."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

pytestmark = pytest.mark.slow

USERS = 140_000
METRICS = ["revenue", "ratio(orders, visits)", "ratio(revenue)", "mean(revenue, cuped=earlier)", "visits"]
SETTINGS = {"metrics": METRICS, "assignment": "random", "control": "3"}


@pytest.fixture(scope="module")
def log():
    random = np.random.default_rng(0)
    keenness = random.gamma(2, 0.5, USERS)
    visits = 1 + random.poisson(30 * keenness)
    orders = random.binomial(visits, 0.01)
    columns = {
        "user_id": random.choice(10**9, USERS, replace=False),
        "variant": random.choice([3, 12], USERS),
        "visits": visits,
        "orders": orders,
        "revenue": orders * random.lognormal(2, 1, USERS),
        "earlier": keenness * random.lognormal(1, 0.5, USERS),
    }
    return pd.DataFrame(columns)


def figures(result):
    return np.array([(each.value, each.low, each.high, each.p_value, each.users) for each in result.differences])


def test_a_row_for_each_user_gives_the_reply_of_a_log_for_each_group(gauge, log):
    result = gauge.compare_experiment(log, **SETTINGS)
    by_group = {str(name): own.drop(columns="variant") for name, own in log.groupby("variant")}
    expected = gauge.compare_experiment(by_group, **SETTINGS)
    assert figures(result) == pytest.approx(figures(expected), rel=1e-9)
    assert [each.message for each in result.findings] == [each.message for each in expected.findings]


def test_the_test_and_the_skewness_are_scipys(gauge, log):
    result = gauge.compare_experiment(log, **SETTINGS, method="welch")
    groups = log.groupby("variant").revenue
    assert result.differences[0].p_value == pytest.approx(
        stats.ttest_ind(*(own for _, own in groups), equal_var=False).pvalue
    )
    skewed = next(each for each in result.findings if each.code == "skewed_outcome")
    assert skewed.figures["skewness"] == pytest.approx(stats.skew(log.revenue - groups.transform("mean")))
    assert f"cap_at={float(f'{log.revenue[log.revenue > 0].quantile(0.95):.2g}')}" in skewed.message


def test_one_repeated_id_is_one_user(gauge, log):
    result = gauge.compare_experiment(pd.concat([log, log.iloc[[77]]]), **SETTINGS)
    assert result.differences[0].users == USERS
    own = log[log.variant == log.variant[77]]
    total = own.visits.sum() + log.visits[77]
    assert result.systems[str(log.variant[77])]["visits"].value == pytest.approx(total / len(own))


@pytest.mark.parametrize("spelling", [str, pd.CategoricalDtype([99, 12, 3])])
def test_groups_and_ids_count_by_value(gauge, log, spelling):
    result = gauge.compare_experiment(log.astype({"variant": spelling, "user_id": str}), **SETTINGS)
    expected = gauge.compare_experiment(log, **SETTINGS)
    assert list(result.systems) == ["3", "12"]
    assert figures(result) == pytest.approx(figures(expected), rel=1e-9)
    assert result.to_dict()["provenance"]["tables"] == expected.to_dict()["provenance"]["tables"]
