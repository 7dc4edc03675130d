"""Seeded simulations of clusters, switchbacks and quantiles of rows. They call the engine directly, for speed.

With 1,000 runs, a sound test's false positives are between 1.5% and 8.5%. Each shortcut runs on the same data, and must
fail.
"""

import numpy as np
import pyarrow as pa
import pytest
from scipy import special

from recgauge_server.context import CallContext
from recgauge_server.experiments.breakdowns import divided_log
from recgauge_server.inputs.log_reading import read_experiment_log
from recgauge_server.limits import Limits
from recgauge_server.metrics.analysis import analyse
from recgauge_server.metrics.outcomes import outcome_of
from recgauge_server.options.experiment import ExperimentOptions
from recgauge_server.results.findings import Checks
from recgauge_server.statistics.observed import Observed
from recgauge_server.statistics.stopping_rule import StoppingRule
from recgauge_server.tables.kinds import Kind, TableKey
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.table import Table
from tests.server.clusters.worlds import purchases, requests, stores, switchback, with_devices

pytestmark = pytest.mark.slow

RUNS, FEWEST, MOST = 1000, 0.015, 0.085
P95 = "quantile(ms, 0.95, over=rows)"


def analyses(world, metrics, cluster_by=""):
    table = Table(TableKey(Kind.LOG), RawTable(pa.table(world)))
    log = read_experiment_log([table], [], Limits(), cluster_by)
    outcomes = [outcome_of(metric, ()) for metric in metrics]
    return [analyse(each, log.observe(each, "refuse")[0], StoppingRule(0.95)) for each in outcomes]


def contrasts(world, metrics, cluster_by=""):
    return [each.contrast("A", "B") for each in analyses(world, metrics, cluster_by)]


def as_independent(world, column, metric):
    """The shortcut, which takes every row as a user."""
    groups = {group: Observed(world[column][world["group"] == group]) for group in "AB"}
    return analyse(outcome_of(metric, ()), groups, StoppingRule(0.95)).contrast("A", "B")


def significant(runs):
    """For each metric, the share of the runs that find a difference."""
    shares = np.mean([[(each.p_value or 1) < 0.05 for each in run] for run in runs], axis=0)
    print(*(f"{share:.1%}" for share in shares), end="; ")
    return shares


def covering(estimates, truth):
    share = np.mean([each.low is not None and each.low <= truth <= each.high for each in estimates])
    print(f"covers {share:.1%}", end="; ")
    return share


@pytest.mark.parametrize(
    ("count", "share_of_b", "others"),
    [(8, 0.5, []), (24, 0.5, ["mann_whitney(y)", "median(y)"]), (50, 0.2, ["bought"])],
)
def test_randomised_stores_fool_a_test_of_users_but_not_one_of_clusters(count, share_of_b, others):
    random, metrics = (
        np.random.default_rng(count),
        ["y", "mean(y, cuped=earlier)", *others],
    )
    worlds = (stores(random, count, share_of_b=share_of_b) for _ in range(RUNS))
    runs = [[*contrasts(world, metrics, "store"), as_independent(world, "y", "y")] for world in worlds]
    *sound, naive = significant(runs)
    assert min(sound) > FEWEST and max(sound) < MOST < naive


def test_an_effect_on_stores_is_found_and_cuped_keeps_all_of_it():
    random, metrics = np.random.default_rng(2), ["y", "mean(y, cuped=earlier)", "mean(y, cuped=earlier+region)"]
    runs = [contrasts(stores(random, effect=1.2), metrics, "store") for _ in range(400)]
    plain, *adjusted = significant(runs)
    assert plain > 0.4 and min(adjusted) > 0.85
    for own in zip(*runs, strict=True):
        assert covering([each.estimate for each in own], 1.2) > 0.915
    assert np.mean([run[2].estimate.value for run in runs]) == pytest.approx(1.2, abs=0.04)


def test_a_switchback_fools_a_test_of_rows_but_not_one_of_periods():
    random = np.random.default_rng(3)
    worlds = (switchback(random) for _ in range(RUNS))
    runs = [[*contrasts(world, ["ratio(y)", "y"], "period"), as_independent(world, "y", "y")] for world in worlds]
    *sound, naive = significant(runs)
    assert min(sound) > FEWEST and max(sound) < MOST < naive


def test_an_effect_in_a_switchback_is_found():
    random = np.random.default_rng(4)
    runs = [contrasts(switchback(random, effect=1.5), ["ratio(y)"], "period") for _ in range(300)]
    assert significant(runs)[0] > 0.8
    assert covering([run[0].estimate for run in runs], 1.5) > 0.915


@pytest.mark.parametrize(("users", "share_of_b"), [(400, 0.5), (1000, 0.1)])
def test_a_users_requests_fool_a_quantile_of_independent_rows_but_not_one_by_user(users, share_of_b):
    random, runs, own = np.random.default_rng(users), [], []
    for _ in range(RUNS):
        world = requests(random, users, share_of_b=share_of_b)
        found = analyses(world, [P95, "median(ms, over=rows)"])
        runs.append([*(each.contrast("A", "B") for each in found), as_independent(world, "ms", "quantile(ms, 0.95)")])
        own.append(found[0].estimate("A"))
    *sound, naive = significant(runs)
    assert min(sound) > FEWEST and max(sound) < MOST < naive
    assert 0.915 < covering(own, np.exp(5 + np.hypot(0.5, 0.4) * special.ndtri(0.95))) < 0.985


def test_slower_requests_are_found_in_the_95th_percentile():
    random = np.random.default_rng(6)
    found = [analyses(requests(random, 1000, effect=0.3), [P95])[0].difference("A", "B", False) for _ in range(300)]
    assert significant([[each.contrast] for each in found])[0] > 0.8
    assert covering([each.relative for each in found], 0.3) > 0.915


def broken_down(world, cluster_by="", segment_by=()):
    """The difference in y, with its segments and its effect over time, and the codes of the segments' findings."""
    log = read_experiment_log([Table(TableKey(Kind.LOG), RawTable(pa.table(world)))], [], Limits(), cluster_by)
    options = ExperimentOptions("random", segment_by=segment_by, cluster_by=cluster_by).checked(is_aggregated=False)
    outcome, checks, context = outcome_of("y", ()), Checks(), CallContext()
    observed, counts = log.observe(outcome, "refuse")
    analysis = analyse(outcome, observed, StoppingRule(0.95))
    breakdown = divided_log(log, [outcome], [("A", "B")], options, checks, context).breakdown(analysis, counts, context)
    return breakdown.added_to(analysis.difference("A", "B", True)), {each.code for each in checks.findings}


@pytest.mark.parametrize(("count", "share_of_b", "column"), [(24, 0.5, "device"), (120, 0.5, "region")])
def test_the_test_across_segments_holds_over_clusters_but_not_over_users(count, share_of_b, column):
    """Devices share the stores, and regions divide them."""
    random = np.random.default_rng(count)

    def world(effect_on_tv=0.0):
        made = with_devices(random, stores(random, count, 1.0, share_of_b), effect_on_tv)
        return made | {"y": made["y"] + effect_on_tv * (made["region"] == "east") * (made["group"] == "B")}

    runs = [broken_down(world(), "store", [column]) for _ in range(RUNS)]
    assert FEWEST < significant([each.segment_tests for each, _ in runs])[0] < MOST
    assert sum(bool(codes) for _, codes in runs) < 0.01 * RUNS
    assert significant([broken_down(world(), "", [column])[0].segment_tests for _ in range(100)])[0] > 0.2
    assert significant([broken_down(world(3.5), "store", [column])[0].segment_tests for _ in range(50)])[0] > 0.8


def test_stores_with_trends_of_their_own_fool_a_test_of_fading_over_users_but_not_one_over_clusters():
    random = np.random.default_rng(7)

    def fading(lifts, cluster_by):
        return [broken_down(purchases(random, lifts=lifts, days=6), cluster_by)[0].over_time.fading]

    assert FEWEST < significant([fading(1.0, "store") for _ in range(RUNS)])[0] < MOST
    assert significant([fading(1.0, "") for _ in range(100)])[0] > MOST
    assert significant([fading(1.5 * 0.5 ** np.arange(6), "store") for _ in range(50)])[0] > 0.8


@pytest.mark.parametrize(("world", "column"), [(purchases, "store"), (switchback, "period")])
def test_the_cumulative_band_holds_over_clusters_but_not_over_users(world, column):
    random = np.random.default_rng(8)

    def holds(cluster_by):
        made = world(random)
        if not cluster_by:  # The shortcut takes a user in each cluster as independent.
            made["user"] = made["user"] * 10**7 + made[column]
        points = broken_down(made, cluster_by)[0].over_time.cumulative
        return all(at.estimate.low is None or at.estimate.low <= 0 <= at.estimate.high for at in points)

    sound, naive = (1 - np.mean([holds(by) for _ in range(runs)]) for by, runs in ((column, 200), ("", 100)))
    print(f"{sound:.1%} {naive:.1%}", end="; ")
    assert sound < 0.05 and naive > MOST
