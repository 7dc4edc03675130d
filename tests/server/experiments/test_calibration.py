"""Seeded simulations. With 1,000 runs, a sound test's false positives are between 1.5% and 8.5%.

They call the engine directly, for speed. Each usual shortcut is run on the same data, and must fail.
"""

import itertools

import numpy as np
import pyarrow as pa
import pytest
from pytest import approx
from scipy import special, stats

from recgauge_server.context import CallContext
from recgauge_server.experiments.compare import compare_logs
from recgauge_server.inputs.log_reading import read_experiment_log
from recgauge_server.limits import Limits
from recgauge_server.metrics.analysis import analyse
from recgauge_server.metrics.outcomes import outcome_of
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.options.experiment import ExperimentOptions
from recgauge_server.results.findings import Severity
from recgauge_server.statistics.adjustment import adjusted
from recgauge_server.statistics.observed import Observed
from recgauge_server.statistics.stopping_rule import StoppingRule
from recgauge_server.tables.kinds import Kind, TableKey
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.table import Table

pytestmark = pytest.mark.slow

RUNS, FEWEST, MOST = 1000, 0.015, 0.085
ONE_LOOK = StoppingRule(0.95)


def compared(log, metrics, **options):
    question = CompareSettings(metrics, "", True, "holm", {}, [], 0.95, {})
    tables = {TableKey(Kind.LOG): RawTable(pa.table(log))}
    return compare_logs(tables, [], question, ExperimentOptions("random", **options).checked(False), CallContext())


def contrast(a, b, metric="y", rule=ONE_LOOK):
    return analyse(outcome_of(metric, ()), {"A": a, "B": b}, rule).contrast("A", "B")


def welch_p(a, b):
    """For many users."""
    return 2 * special.ndtr(-abs(a.mean() - b.mean()) / np.sqrt(a.var(ddof=1) / len(a) + b.var(ddof=1) / len(b)))


def share_significant(p_values):
    share = np.mean([p is not None and p < 0.05 for p in p_values])
    print(f"{share:.1%}", end=" ")
    return share


def test_many_rows_per_user_fool_a_test_of_rows_but_not_one_of_users():
    random, totals, ratios, naive = np.random.default_rng(11), [], [], []
    for _ in range(RUNS):
        user = np.repeat(np.arange(400), np.ceil(random.lognormal(1.2, 0.9, 400)).astype(int))
        clicks, group = 1.0 * (random.random(len(user)) < random.beta(1, 4, 400)[user]), user % 2
        log = read_experiment_log(
            [Table(TableKey(Kind.LOG), RawTable(pa.table({"user": user, "group": group, "y": clicks})))], [], Limits()
        )
        a, b = log.observe(outcome_of("ratio(y)", ()), "refuse")[0].values()
        totals.append(contrast(Observed(a.values), Observed(b.values)).p_value)
        ratios.append(contrast(a, b, "ratio(y)").p_value)
        naive.append(welch_p(clicks[group == 0], clicks[group == 1]))
    assert FEWEST < share_significant(totals) < MOST
    assert FEWEST < share_significant(ratios) < MOST
    assert share_significant(naive) > MOST


def test_sparse_revenue_split_90_to_10_fools_plain_welch_but_not_the_guarded_test():
    random, guarded, plain = np.random.default_rng(12), [], []
    for _ in range(RUNS):
        revenue = (random.random(2000) < 0.03) * random.lognormal(3, 1, 2000)
        groups = Observed(revenue[:1800]), Observed(revenue[1800:])
        guarded.append(contrast(*groups))
        plain.append(contrast(*groups, rule=StoppingRule(0.95, guarded=False)))
    assert share_significant(each.p_value for each in guarded) < MOST
    assert share_significant(each.p_value for each in plain) > MOST
    true_error = np.sqrt((0.03 * np.exp(8) - 0.03**2 * np.exp(7)) * (1 / 1800 + 1 / 200))
    assert np.median([each.estimate.high - each.estimate.value for each in guarded]) < 2 * 1.96 * true_error


def test_four_equal_groups_fool_unadjusted_pairs_but_not_holm_or_the_anova():
    random, holm, unadjusted, anova = np.random.default_rng(13), [], [], []
    shapes = {"A": (1, 200), "B": (1.25, 200), "C": (1.5, 300), "D": (1.75, 300)}
    for _ in range(RUNS):
        groups = {name: Observed(random.normal(5, *shape)) for name, shape in shapes.items()}
        analysis = analyse(outcome_of("y", ()), groups, ONE_LOOK)
        p_values = np.array([analysis.contrast(*pair).p_value for pair in itertools.combinations(shapes, 2)])
        holm.append(adjusted(p_values, "holm").min())
        unadjusted.append(p_values.min())
        anova.append(analysis.omnibus().p_value)
    assert FEWEST < share_significant(holm) < MOST
    assert FEWEST < share_significant(anova) < MOST
    assert share_significant(unadjusted) > MOST


def test_twenty_looks_fool_a_fixed_horizon_test_but_not_the_always_valid_one():
    random, valid, fixed = np.random.default_rng(14), [], []
    for _ in range(RUNS):
        a, b = random.exponential(1, (2, 1000))
        looks = range(50, 1001, 50)
        valid.append(
            min(
                contrast(Observed(a[:n]), Observed(b[:n]), rule=StoppingRule(0.95, True, n / 1000)).p_value
                for n in looks
            )
        )
        fixed.append(min(welch_p(a[:n], b[:n]) for n in looks))
    assert share_significant(valid) < 0.05
    assert share_significant(fixed) > 2 * MOST


@pytest.mark.parametrize(
    ("metric", "truth"),
    [("median(y)", 0.3), ("quantile(y, 0.9)", 0.3 * stats.lognorm.ppf(0.9, 1)), ("log(y)", np.log(1.3))],
)
def test_intervals_cover_a_true_difference_in_a_skewed_outcome(metric, truth):
    random = np.random.default_rng(15)
    draws = ((random.lognormal(size=300), 1.3 * random.lognormal(size=500)) for _ in range(RUNS))
    estimates = [contrast(Observed(a), Observed(b), metric).estimate for a, b in draws]
    assert 1 - MOST < np.mean([each.low < truth < each.high for each in estimates]) < 1 - FEWEST


def test_a_medians_relative_change_covers_the_truth():
    random, lifts = np.random.default_rng(20), []
    for _ in range(RUNS):
        groups = {"A": Observed(random.lognormal(size=300)), "B": Observed(1.3 * random.lognormal(size=200))}
        analysis = analyse(outcome_of("median(y)", ()), groups, ONE_LOOK)
        lifts.append(analysis.difference("A", "B", True).relative)
    assert 1 - MOST < np.mean([each.low < 0.3 < each.high for each in lifts]) < 1 - FEWEST


def test_medians_of_tied_counts_give_few_false_positives():
    random = np.random.default_rng(16)
    # Half of the users have 3 or fewer, so a sample's median may be 3 or 4.
    draws = (1.0 * random.poisson(3.672, (2, 300)) for _ in range(RUNS))
    assert share_significant(contrast(Observed(a), Observed(b), "median(y)").p_value for a, b in draws) < MOST


def test_cuped_covers_the_truth_with_the_error_that_the_correlation_promises():
    random, estimates = np.random.default_rng(17), []
    for _ in range(RUNS):
        before, noise = random.normal(size=(2, 2, 200))
        after = 0.8 * before + 0.6 * noise
        groups = Observed(after[0], None, before[0]), Observed(after[1] + 0.2, None, before[1])
        estimates.append(contrast(*groups).estimate)
    assert 1 - MOST < np.mean([each.low < 0.2 < each.high for each in estimates]) < 1 - FEWEST
    assert np.mean([each.error for each in estimates]) == approx(0.6 * np.sqrt(2 / 200), rel=0.03)


@pytest.mark.parametrize("always_valid", [False, True])
@pytest.mark.parametrize("outcome", [{"standard_deviation": 1, "difference": 0.25}, {"rate": 0.1, "difference": 0.05}])
def test_the_planned_users_give_the_planned_power(gauge, outcome, always_valid):
    sizes = gauge.plan_experiment(**outcome, planned_shares={"A": 2, "B": 1}, always_valid=always_valid).users_by_group
    random, rule = np.random.default_rng(18), StoppingRule(0.95, True, 1.0 if always_valid else None)

    def draw(users, lift):
        return Observed(
            1.0 * (random.random(users) < 0.1 + lift) if "rate" in outcome else random.normal(lift, 1, users)
        )

    tests = (contrast(draw(sizes["A"], 0), draw(sizes["B"], outcome["difference"]), rule=rule) for _ in range(RUNS))
    assert share_significant(each.p_value for each in tests) == approx(0.8, abs=0.045)


def test_under_two_percent_of_clean_requests_carry_a_warning():
    random, warned = np.random.default_rng(19), []
    for run in range(450):
        users = (60, 400, 3000)[run % 3]
        keenness = random.gamma(2, 1, users)
        log = {
            "user": np.arange(users),
            "group": random.integers(0, 2 + run % 2, users),
            "before": random.poisson(4 * keenness),
            "pages": random.poisson(4 * keenness),
            "bought": random.random(users) < 0.1,
            "minutes": random.lognormal(1, 0.8, users),
        }
        findings = compared(log, ["pages", "bought", "minutes"], covariates=["before"]).checks.findings
        warned.append(any(each.problem.severity >= Severity.WARNING for each in findings))
    print(f"{np.mean(warned):.1%}")
    assert np.mean(warned) < 0.02


def sound_log(random, users, shares):
    """A log of sessions as teams keep it: users arrive over two weeks, and most columns go unread."""
    bucket = random.integers(0, 100, users)
    group = np.array(["control", "new", "newer"])[np.searchsorted(np.cumsum(shares), bucket, "right")]
    keenness = random.gamma(2, 1, users)
    owner = np.repeat(np.arange(users), 1 + random.poisson(keenness * np.where(group == "control", 1, 1.1)))
    rows, arrival = len(owner), 1_700_000_000 + random.integers(0, 14 * 86_400, users)
    return {
        "user": random.choice(10**8, users, replace=False)[owner],
        "group": group[owner],
        "timestamp": arrival[owner] + random.exponential(86_400, rows).astype(int),
        "session": random.permutation(rows),
        "hash_bucket": bucket[owner],
        "ranker": np.char.add("ranker ", group)[owner],
        "city": random.zipf(1.5, users)[owner] % 300,
        "before": random.poisson(4 * keenness)[owner],
        "pages": random.poisson(2 * keenness[owner]),
        "clicked": random.random(rows) < 0.2,
        "minutes": random.lognormal(1, 0.6, rows),
    }


def test_under_two_percent_of_sound_logs_with_unread_columns_carry_a_warning():
    random, warned = np.random.default_rng(21), []
    metrics = ["clicked", "mean(pages, cuped=before)", "median(pages)", "mean(minutes, cap=0.99)"]
    for run in range(300):
        shares = ([50, 50], [90, 10], [34, 33, 33], [20, 80])[run % 4]
        planned = dict(zip(["control", "new", "newer"], shares, strict=False))
        log = sound_log(random, (150, 600, 3000)[run % 3], shares)
        findings = compared(log, metrics, planned_shares=planned).checks.findings
        warned.append(any(each.problem.severity >= Severity.WARNING for each in findings))
    print(f"{np.mean(warned):.1%}")
    assert np.mean(warned) < 0.02
