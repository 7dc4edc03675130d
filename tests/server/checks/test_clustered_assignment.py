import numpy as np
import pyarrow as pa
import pytest
from pytest import approx

from tests.server.checks.experiment_logs import by_group, events_log, finding, ids, rows, run, users_log

CODE = "clustered_assignment"


def clustered(header, labels, users=900, groups=("A", "B"), effect=1.0):
    """Clusters of uneven sizes are randomised, and each has a level of its own."""
    random, count = np.random.default_rng(len(labels)), len(labels)
    cluster = random.choice(count, users, p=random.dirichlet(np.full(count, 8)))
    group = random.permutation(np.resize(groups, count))
    y = effect * random.permutation(np.linspace(-2, 2, count))[cluster] + random.normal(10, 1, users)
    return {"user": ids(random, users), "group": group[cluster], header: np.asarray(labels)[cluster], "y": y}


CITIES = clustered("Stadt", [f"town {n * 37}" for n in range(12)])
SCHOOLS = clustered("sch", np.arange(30) * 811 + 5, groups=("A", "B", "C"))
DAYS = clustered("on", np.datetime64("2024-05-01") + np.arange(14))
TEAMS = clustered("team", np.arange(3000) * 7, users=90_000)
STRAYS = CITIES | {"group": np.where(np.arange(900) % 200, CITIES["group"], "A")}
FIRING = {
    "text": ("Stadt", 12, CITIES),
    "numbers in three groups": ("sch", 30, SCHOOLS),
    "a log for each group": ("Stadt", 12, by_group(CITIES)),
    "several rows per user": ("sch", 30, rows(SCHOOLS, np.random.default_rng(1).integers(0, 900, 4000))),
    "a switchback without users": ("on", 14, {name: DAYS[name] for name in ("group", "on", "y")}),
    "a few strays": ("Stadt", 12, STRAYS),
    "dictionary coding": ("Stadt", 12, pa.table(CITIES | {"Stadt": pa.array(CITIES["Stadt"]).dictionary_encode()})),
    "two in each group": ("region", 4, clustered("region", ["north", "south", "east", "west"])),
    "no effect of the cluster": ("site", 20, clustered("site", np.arange(20), effect=0)),
    "a misleading name": ("bucket", 20, clustered("bucket", np.arange(20))),
    "small clusters in a large log": ("team", len(set(TEAMS["team"])), TEAMS),
    "tills within stores": ("sch", 30, {"till": SCHOOLS["sch"] * 10 + SCHOOLS["user"] % 3} | SCHOOLS),
}


@pytest.mark.parametrize("case", FIRING)
def test_randomised_clusters_withhold_the_verdict(gauge, case):
    header, clusters, log = FIRING[case]
    result = run(gauge, log)
    found = finding(result, CODE)
    assert (found.severity, found.figures["clusters"]) == ("severe", clusters)
    assert f'cluster_by="{header}", or --cluster-by "{header}"' in found.message
    assert {each.verdict for each in result.differences} == {"withheld"}


def innocent_columns():
    log, random = users_log(3, users=2000), np.random.default_rng(4)
    is_b = log["group"] == "B"
    bucket = random.integers(0, 50, 2000) + np.where(is_b, 50, 0)
    return log, {
        "the group's label": {"ranker": np.where(is_b, "two-tower", "als")},
        "a setting with two values": {"depth": np.where(is_b, 20, 5) + random.integers(0, 2, 2000)},
        "fractional settings": {"alpha": np.where(is_b, 0.5, 0.1) + random.integers(0, 4, 2000) / 100},
        "versions": {"model_version": np.char.add(np.where(is_b, "nn", "als"), random.choice(list("123"), 2000))},
        "label and platform": {"cell": np.char.add(log["group"], random.choice(["-ios", "-web", "-tv"], 2000))},
        "hash buckets": {"h": bucket},
        "few hash buckets": {"user_bucket": bucket // 5},
        "stores with both groups": {"store": random.integers(0, 40, 2000)},
        "an id for each user": {"session": ids(random, 2000).astype(str)},
        "filled in one group": {"widget": [f"w{n % 9}" if b else None for n, b in enumerate(is_b)]},
        "lists and blanks": {"tags": [[1, 2]] * 2000, "note": pa.nulls(2000), "blob": [b"\xff"] * 2000},
    }


SOUND, INNOCENT = innocent_columns()


@pytest.mark.parametrize("case", INNOCENT)
def test_other_columns_that_follow_the_group_are_no_clusters(gauge, case):
    assert CODE in run(gauge, pa.table(SOUND | INNOCENT[case])).passed


def test_variants_that_show_different_items_are_no_clusters(gauge):
    log, owner, random = events_log(5)
    shown = random.integers(0, 20, len(owner)) + np.where(log["group"] == "B", 100, 0)
    assert CODE in run(gauge, log | {"shown": shown, "y": random.random(len(owner))}).passed


def test_clusters_that_are_sent_as_users_get_a_verdict(gauge):
    mapped = run(gauge, CITIES, "ratio(y)", columns={"user": "Stadt"})
    (difference,) = mapped.differences
    means = {group: CITIES["y"][CITIES["group"] == group].mean() for group in "AB"}
    assert (difference.users, difference.verdict) == (12, "inconclusive")
    assert difference.value == approx(means["B"] - means["A"])

    towns, first, town = np.unique(CITIES["Stadt"], return_index=True, return_inverse=True)
    each = {"Stadt": towns, "group": CITIES["group"][first], "y": np.bincount(town, CITIES["y"]) / np.bincount(town)}
    assert run(gauge, each).differences[0].verdict == "inconclusive"


def test_the_columns_that_checks_look_at_stay_out_of_the_fingerprint(gauge):
    wider = CITIES | {"timestamp": 1_700_000_000 + np.arange(900)}
    narrow = {name: CITIES[name] for name in ("user", "group", "y")}
    one, other = (run(gauge, log).to_dict()["provenance"]["tables"][0] for log in (wider, narrow))
    assert one["fingerprint"] == other["fingerprint"]


@pytest.mark.parametrize(
    ("log", "options"),
    [
        (CITIES, {"metrics": "mean(y, cuped=Stadt)"}),
        (CITIES, {"covariates": "Stadt"}),
        (SCHOOLS, {"metrics": "mean(y, cuped=category(sch))"}),
    ],
)
def test_clusters_are_noticed_though_they_are_a_covariate(gauge, log, options):
    result = run(gauge, log, **options)
    assert finding(result, CODE).severity == "severe"
    assert {each.verdict for each in result.differences} == {"withheld"}
