"""CUPED with several covariates is least squares on all of them, and keeps its rate of false positives."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import recgauge
from recgauge_server.statistics import welch
from recgauge_server.statistics.arms import arms_of
from recgauge_server.statistics.observed import Observed
from recgauge_server.statistics.prediction import predicted
from recgauge_server.statistics.stopping_rule import StoppingRule


def shoppers(users=3000, seed=0):
    random = np.random.default_rng(seed)
    log = pd.DataFrame(
        {
            "user": random.choice(10**9, users, replace=False),
            "group": random.choice(["A", "B"], users),
            "spend": random.gamma(2, 1e6, users),
            "age": random.integers(18, 80, users),
            "country": random.choice(["de", "fr", "jp", None], users),
            "store": random.choice([101, 205, 377], users),
        }
    )
    habit = log.spend / 1e6 + log.age / 30 + 3 * (log.country == "fr") + log.country.isna() + 2 * (log.store == 205)
    return log.assign(y=habit + 0.2 * (log.group == "B") + random.gamma(2, 0.5, users))


@pytest.mark.parametrize(
    ("metric", "transform"), [("mean(y, {})", np.asarray), ("log(y, cap_at=9, {})", lambda y: np.log(y.clip(upper=9)))]
)
def test_it_is_welchs_test_of_what_least_squares_leaves(run, metric, transform):
    log = shoppers()
    design = pd.get_dummies(log[["spend", "age", "country", "store"]], columns=["country", "store"], dtype=float)
    design, y = np.asarray((design - design.mean()) / design.std()), np.asarray(transform(log.y))
    left = y - design @ np.linalg.lstsq(design, y - y.mean(), rcond=1e-9)[0]
    expected = stats.ttest_ind(left[log.group == "B"], left[log.group == "A"], equal_var=False)
    (found,) = run(log, metric.format("cuped=spend+age+country+category(store)"), method="welch").differences
    assert [found.low, found.high] == pytest.approx(expected.confidence_interval(), rel=1e-8)
    assert found.p_value == pytest.approx(expected.pvalue, rel=1e-6)


def test_a_covariate_that_repeats_another_or_never_varies_changes_nothing(run):
    log = shoppers().assign(twice=lambda log: 2 * log.spend + 5, same=0.1, place="here")
    one, many = run(log, ["mean(y, cuped=spend)", "mean(y, cuped=spend+twice+same+place)"]).differences
    assert [many.value, many.high] == pytest.approx([one.value, one.high], rel=1e-8)


def test_a_level_for_each_user_does_not_erase_the_effect(run):
    log = shoppers().assign(email=lambda log: "to" + log.user.astype(str))
    plain, adjusted = run(log, ["y", "mean(y, cuped=email)"]).differences
    assert [adjusted.value, adjusted.high] == pytest.approx([plain.value, plain.high])


def test_a_header_with_a_plus_is_one_covariate(run):
    log = shoppers()
    renamed = run(log.rename(columns={"spend": "a+b"}), "mean(y, cuped=a+b)")
    assert renamed.differences[0].high == run(log, "mean(y, cuped=spend)").differences[0].high


def test_a_word_among_numbers_is_a_fault_and_not_a_category(run):
    log = shoppers().astype({"age": str})
    log.loc[7, "age"] = "unknown"
    with pytest.raises(recgauge.InvalidInput, match='row 8: "unknown" is not a number'):
        run(log, "mean(y, cuped=spend+age)")


def test_a_category_that_changes_between_a_users_rows_is_refused(run):
    log = shoppers().dropna()
    with pytest.raises(recgauge.InvalidInput, match="one of several values for this user"):
        run(pd.concat([log, log[:1].assign(country="us")]), "mean(y, cuped=country)")


def test_a_category_that_follows_the_group_is_an_imbalance(run):
    log = shoppers()
    assert "covariate_imbalance" in run(log, covariates=["country", "category(store)"]).passed
    log.loc[(log.group == "B") & (log.age > 60), "country"] = "fr"
    (finding,) = [each for each in run(log, covariates="country").findings if each.code == "covariate_imbalance"]
    expected = stats.chi2_contingency(pd.crosstab(log.group, log.country.fillna("none")))
    assert finding.figures["p_value"] == pytest.approx(expected.pvalue, rel=1e-6)


def test_false_positives_hold_with_many_levels_and_few_users():
    random, found, draws = np.random.default_rng(0), 0, 1000
    for _ in range(draws):
        spend, city = random.lognormal(size=400), random.zipf(1.4, 400) % 60
        y = spend + city % 3 + random.gamma(2, 1, 400)
        everyone = Observed(y, None, predicted(y, [spend, random.normal(size=400)], [city, random.integers(0, 5, 400)]))
        arms = arms_of({"A": everyone.take(np.arange(200)), "B": everyone.take(np.arange(200, 400))}, guarded=True)
        found += welch.contrast(arms["A"], arms["B"], StoppingRule(0.95)).p_value < 0.05
    print(f"False positives: {found / draws:.1%}")
    assert 0.03 <= found / draws <= 0.07
