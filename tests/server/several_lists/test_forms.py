"""However lists are named and sent, in memory or by location, they give the same numbers."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pytest import approx

import recgauge
from tests.plugins.metrics.beyond.world import TARGETS
from tests.server.partitions.alike import assert_alike
from tests.server.partitions.clusters import EXAMPLE, with_plugin
from tests.server.several_lists.world import BY_LIST, every_metric, households, world
from tests.servers import running_server

pytestmark = pytest.mark.slow

METRICS = ["ndcg(exclude_seen=true)@3", "mrr(average=user)@3", "gini@3"]
PLUGIN = '''
from recgauge_example import double_hit_rate, watch_time
from recgauge_plugin import Lists, RankedLists, RowLosses, ScoredPairs, Training, UserValues, hookimpl, metric


@metric(higher_is_better=True)
def hits(lists: RankedLists, k: int, average: str = "user") -> UserValues:
    """Hits, doubled if the metric's own option says so."""
    return UserValues(lists.hit_counts(k) * (2.0 if average == "doubled" else 1.0))


@metric(higher_is_better=True)
def stars_given(lists: Lists, train: Training) -> UserValues:
    """The total of the ratings in the history."""
    return UserValues(train.history.total(train.history.column("rating")))


@metric(higher_is_better=True)
def mean_prediction(pairs: ScoredPairs, lists: Lists) -> RowLosses:
    """A metric of predictions that takes lists too."""
    return RowLosses(pairs.predicted)


@hookimpl
def recgauge_metrics():
    return [double_hit_rate, watch_time, hits, stars_given, mean_prediction]
'''


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    return tmp_path_factory.mktemp("root")


@pytest.fixture(scope="module")
def extended(root, tmp_path_factory):
    """A client of a server with tiny partitions, and with a plugin that knows nothing of `list_by`."""
    folder = tmp_path_factory.mktemp("plugin")
    (folder / "older.py").write_text(PLUGIN)
    environment = with_plugin(folder, "older", "1", "older", EXAMPLE)
    with (
        running_server(f"--data-root={root}", "--partition-rows=150", env=environment) as server,
        recgauge.Client(server.address) as client,
    ):
        yield client


@pytest.fixture
def located(root, request):
    def write(name, frame):
        path = root / f"{request.node.name} {name}.parquet".replace("[", " ").replace("]", " ")
        pq.write_table(pa.Table.from_pandas(frame, preserve_index=False), path, row_group_size=50)
        return recgauge.Location(path)

    return write


def frames(seed, *names, **sizes):
    return {name: pd.DataFrame(rows) for name, rows in world(seed, **sizes).items() if name in names}


def numbers(gauge, tables, metrics=METRICS, list_by="request"):
    result = gauge.evaluate(**tables, list_by=list_by, metrics=metrics)
    return [number for each in result.values() for number in (each.value, each.low, each.high, each.lists, each.users)]


def days(frame):
    return pd.Timestamp("2024-01-01") + pd.to_timedelta(frame["request"], unit="D")


NAMINGS = {
    "one id per request": lambda frame, name: frame["user"] * 100 + frame["request"],
    "text": lambda frame, name: "r" + frame["user"].astype(str) + "-" + frame["request"].astype(str),
    "numbers and their text": lambda frame, name: frame["request"].astype(str if name == "test" else float),
    "dates and times": lambda frame, name: days(frame).dt.date if name == "test" else days(frame),
    "times and their text": lambda frame, name: days(frame).astype(str) if name == "test" else days(frame),
    "times in two units": lambda frame, name: (days(frame) + pd.Timedelta("1500ms")).dt.as_unit(
        "ms" if name == "test" else "ns"
    ),
}


@pytest.mark.parametrize("naming", NAMINGS)
def test_the_type_of_the_list_ids_changes_nothing(extended, located, naming):
    tables = frames(1, "train", "test", "recommendations")
    renamed = tables | {
        name: tables[name].assign(request=NAMINGS[naming](tables[name], name)) for name in ("test", "recommendations")
    }
    expected = numbers(extended, tables)
    assert numbers(extended, renamed) == approx(expected)
    assert numbers(extended, {name: located(name, frame) for name, frame in renamed.items()}) == approx(expected)


def test_many_scattered_request_ids_are_told_apart(gauge):
    """So many distinct ids are coded by sorting."""
    random = np.random.default_rng(0)
    requests, users = random.choice(2**62, 70_000, replace=False) - 2**61, random.integers(10**9, size=900)
    test = pd.DataFrame(
        {"user": random.choice(users, 70_000), "request": requests, "item": random.integers(9, size=70_000)}
    )
    lists = test.assign(item=random.integers(9, size=70_000))
    tables = {"test": test, "recommendations": lists.sample(frac=1, random_state=0)}
    value, _, _, list_count, user_count = numbers(gauge, tables, ["hit_rate@1"])
    assert (value, list_count, user_count) == (approx((test["item"] == lists["item"]).mean()), 70_000, 900)


def test_a_list_in_each_cell_scores_as_a_row_for_each_item_does(extended, located):
    tables = frames(2, "train", "test", "recommendations")
    cells = tables["recommendations"].sort_values("rank").groupby(["user", "request"])["item"].agg(list).reset_index()
    for sent in (cells, located("cells", cells)):
        assert numbers(extended, tables | {"recommendations": sent}) == approx(numbers(extended, tables))


@pytest.mark.parametrize("form", ["floats", "text", "csv", "location"])
def test_sessions_with_no_user_stand_alone_beside_those_that_have_one(extended, located, tmp_path, form):
    tables, blank, filled = frames(3, "test", "recommendations"), {}, {}
    for name, frame in tables.items():
        frame["request"] += frame["user"] * 100
        is_known = frame["request"] % 3 > 0
        filled[name] = frame.assign(user=frame["user"].where(is_known, -frame["request"]))
        blank[name] = frame.assign(user=frame["user"].astype(str if form == "text" else float).where(is_known))
        if form == "csv":
            blank[name].to_csv(tmp_path / f"{name}.csv", index=False)
            blank[name] = tmp_path / f"{name}.csv"
        if form == "location":
            blank[name] = located(name, blank[name])
    assert numbers(extended, blank, ["ndcg@3"]) == approx(numbers(extended, filled, ["ndcg@3"]))


def test_plugins_that_know_nothing_of_list_by_score_each_list(extended):
    tables = frames(4, "train", "test", "recommendations", "predictions", timed=False)
    tables["test"]["minutes"] = tables["test"]["item"] * 10
    keys = ["user", "request"]
    top = tables["recommendations"].query("rank < 5").drop_duplicates([*keys, "item"])
    hits, lists = top.merge(tables["test"]), len(tables["test"].groupby(keys))
    stars = tables["train"].drop_duplicates(["user", "item"]).groupby("user")["rating"].sum()
    expected = {
        "double_hit_rate@5": (hits.groupby(keys).size() >= 2).sum() / lists,
        "watch_time@5": hits["minutes"].clip(upper=120).sum() / lists,
        "hits@5": len(hits) / lists,
        "hits(average=doubled)@5": 2 * len(hits) / lists,
        "stars_given": top.drop_duplicates(keys)["user"].map(stars).fillna(0).mean(),
        "mean_prediction": tables["predictions"]["prediction"].mean(),
    }
    result = extended.evaluate(**tables, list_by="request", metrics=list(expected))
    assert {text: each.value for text, each in result.items()} == approx(expected)


def test_a_plugin_that_takes_predictions_and_lists_works_without_list_by(extended):
    rows = {"user": [1, 2], "item": [1, 1], "prediction": [1.0, 2.0], "rating": [1, 1]}
    assert (
        extended.evaluate(predictions=rows, recommendations=rows, metrics="mean_prediction")["mean_prediction"].value
        == 1.5
    )


def test_a_history_of_train_rows_alone_needs_its_columns_only_there(extended):
    train = {"user": [1, 1], "item": [1, 2], "rating": [3, 4], "timestamp": [1, 2]}
    test = {"user": [1], "request": [1], "item": [3], "timestamp": [5]}
    assert numbers(extended, {"train": train, "test": test, "recommendations": test}, ["stars_given"])[0] == 7


@pytest.mark.parametrize("list_by", ["request", None])
def test_every_metric_is_alike_by_location_with_homes_that_cross_partitions(extended, gauge, located, list_by):
    rows = world(5, users=30, lists=70)
    tables = {name: pd.DataFrame(rows[name]) for name in ("train", *BY_LIST)}
    if not list_by:
        tables |= {name: tables[name].query("request == 1") for name in BY_LIST}
    options = {
        "items": pd.DataFrame(rows["items"]),
        "users": households(rows),
        "target_items": TARGETS,
        "metrics": [*every_metric(gauge), "ndcg(average=user,exclude_seen=true)@4", "mae(average=weighted_user)"],
        "list_by": list_by,
        "cluster_by": "home",
        "baselines": True,
        "per_user": True,
    }
    expected = extended.evaluate(**tables, **options)
    assert 1 < expected["ndcg@4"].clusters < expected["ndcg@4"].users
    found = extended.evaluate(**{name: located(name, frame) for name, frame in tables.items()}, **options)
    assert_alike(expected.to_dict(), found.to_dict())


@pytest.mark.parametrize("has_users", [True, False])
def test_impression_logs_are_compared_alike_by_location(extended, located, has_users):
    log = frames(6, "test", users=30, lists=120)["test"]
    log = log.assign(request=log["user"] * 100 + log["request"], clicked=log.pop("rating") >= 4)
    log = log if has_users else log.drop(columns="user")
    random = np.random.default_rng(0)
    systems = {
        name: log.assign(score=random.random(len(log)) + log["clicked"] * skill)
        for name, skill in (("a", 0), ("b", 0.7))
    }
    options = {"list_by": "request", "metrics": ["ndcg@3", "list_auc", "gauc", "auc"], "method": "randomisation"}
    expected = extended.compare(recommendations=systems, **options)
    assert {each.verdict for each in expected.differences} == {"better"}
    found = extended.compare(recommendations={name: located(name, own) for name, own in systems.items()}, **options)
    assert_alike(expected.to_dict(), found.to_dict())
