"""One partition, many partitions and a two-worker cluster all answer as the engine does in memory."""

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import recgauge
from recgauge.v1.metric_pb2 import CUTOFF_NONE
from tests.server.partitions.alike import assert_alike

pytestmark = pytest.mark.slow

WAYS = ["one partition", "many partitions", "cluster"]
NEEDED_OPTIONS = {"positive": "4", "level": "0.9"}


def shuffled(table, random, keep=1.0):
    table = pa.table(table)
    rows = random.permutation(len(table))[: int(keep * len(table))]
    return table.take(np.append(rows, rows[:7]))  # A few rows come twice.


@pytest.fixture(scope="module")
def made(gauges):
    """Unsorted tables with ties, copies, users without lists and rows without predictions."""
    random = np.random.default_rng(5)
    world = gauges["one partition"].simulate(
        users=200, items=80, rows_per_user=15, models={"old": 0.6, "new": 0.8}, seed=3
    )
    tables = {"test": shuffled(world.test, random), "train": shuffled(world.train, random)}
    tables["test"] = tables["test"].append_column("minutes", [np.asarray(tables["test"]["item"]) % 7 + 1.0])
    for name in ("old", "new"):
        lists, predictions = world.recommendations[name], world.predictions[name]
        served = lists["user"] % 11 != len(name) + (name == "new")
        lists = {"user": lists["user"].astype(str), "item": lists["item"], "score": -(lists["rank"] // 2)}
        tables[f"lists {name}"] = shuffled(pa.table(lists).filter(served), random)
        value, doubt = predictions["prediction"], random.random(len(predictions["user"])).round(1)
        predictions = {**predictions, "low": value - doubt, "high": value + doubt, "confidence": -doubt}
        tables[f"ratings {name}"] = shuffled(predictions, random, 0.95)
        tables[f"chances {name}"] = shuffled({**predictions, "prediction": (value / 5).round(2)}, random, 0.95)
    items = {**world.items, "factors": list(world.items["factors"])}
    return tables, {
        "items": pa.table(items),
        "users": {"user": world.users["user"], "activity": world.users["activity"]},
    }


def every_metric(gauge):
    """By the kind of output that each scores."""
    texts = {
        "lists": ["diversity(source=cooccurrence)@5", "diversity(distance=jaccard)@5"],
        "ratings": [],
        "chances": [],
    }
    for info in gauge.list_metrics().metrics:
        names = {option.name for option in info.options}
        options = [f"{name}={value}" for name, value in NEEDED_OPTIONS.items() if name in names]
        kind = "lists" if info.needs[0] == "recommendations" else "chances" if "positive" in names else "ratings"
        averages = ("global", "user", "item") if "average" in names and kind != "lists" else ("",)
        for average in averages:
            inner = ",".join(options + [f"average={average}"] * bool(average))
            texts[kind].append(f"{info.name}({inner})" + "@5" * (info.cutoff != CUTOFF_NONE))
    return texts


@pytest.mark.parametrize("kind", ["lists", "ratings", "chances"])
def test_every_metric_is_evaluated_alike(gauges, located, made, kind):
    tables, context = made
    output = "recommendations" if kind == "lists" else "predictions"
    sent = {
        "test": tables["test"],
        "train": tables["train"],
        output: tables[f"{kind} old"],
        f"perturbed_{output}": tables[f"{kind} new"],
    }
    metrics = every_metric(gauges["cluster"])[kind]
    options = {
        "metrics": metrics,
        "segment_by": "activity",
        "baselines": True,
        "per_user": True,
        "target_items": range(30),
        **context,
    }
    expected = gauges["one partition"].evaluate(**sent, **options)
    assert expected.findings
    assert any("example" in result.plugin for result in expected.values()) or kind != "lists"
    locations = {name: located(table) for name, table in sent.items()}
    for way in WAYS:
        assert_alike(expected.to_dict(), gauges[way].evaluate(**locations, **options).to_dict(), way)


@pytest.mark.parametrize("convention", ["lenskit", "recommenders", "trec_eval"])
def test_conventions_are_applied_alike(gauges, located, made, convention):
    tables, _ = made
    users, items = (np.asarray(tables["test"][name]) for name in ("user", "item"))
    qrels = pa.table({"user": users, "item": items, "score": items % 4}).filter(users % 13 != 0)
    sent = {"test": qrels, "train": tables["train"], "recommendations": tables["lists old"]}
    options = {"metrics": ["precision@5", "ndcg@5", "novelty@5", "entropy@5"], "convention": convention}
    expected = gauges["one partition"].evaluate(**sent, **options)
    locations = {name: located(table) for name, table in sent.items()}
    assert_alike(expected.to_dict(), gauges["many partitions"].evaluate(**locations, **options).to_dict())


@pytest.mark.parametrize(
    ("kind", "metrics"),
    [
        ("lists", ["ndcg(no_list=skip)@5", "gini@5", "novelty@5"]),
        ("chances", ["auc(positive=4)", "rmse(average=item)"]),
    ],
)
def test_verdicts_are_alike(gauges, located, made, kind, metrics):
    tables, context = made
    output = "recommendations" if kind == "lists" else "predictions"
    options = {
        "metrics": metrics,
        "segment_by": "activity",
        "baselines": True,
        "method": "randomisation",
        "resamples": 500,
        **context,
    }

    def compare(gauge, send):
        systems = {name: send(tables[f"{kind} {name}"]) for name in ("old", "new")}
        # Tables of either form may come together.
        return gauge.compare(test=tables["test"], train=send(tables["train"]), **{output: systems}, **options)

    expected = compare(gauges["one partition"], lambda table: table)
    assert {"better", "worse"} & {each.verdict for each in expected.differences}
    for way in WAYS:
        assert_alike(expected.to_dict(), compare(gauges[way], located).to_dict(), way)


def test_folds_lists_in_row_order_and_rows_without_users_are_alike(gauges, located, made):
    tables, _ = made
    folded = {
        name: tables[key].append_column("fold", [np.arange(len(tables[key])) % 3])
        for name, key in (("test", "test"), ("train", "train"))
    }
    random = np.random.default_rng(1)
    requests = [
        {**folded, "recommendations": tables["lists old"].select(["user", "item"])},
        {"predictions": pa.table({"label": random.integers(2, size=5000), "prediction": random.random(5000).round(2)})},
        # More partitions than users.
        {
            "test": pa.table({"user": [1], "item": [7]}),
            "recommendations": pa.table({"user": [1] * 9000, "item": range(9000)}),
        },
    ]
    for request in requests:
        expected = gauges["one partition"].evaluate(**request).to_dict()
        locations = {name: located(table) for name, table in request.items()}
        for way in WAYS[1:]:
            assert_alike(expected, gauges[way].evaluate(**locations).to_dict(), way)


SPLITS = [
    ("random", {"validation_fraction": 0.1, "min_user_rows": 8, "min_item_rows": 12}),
    ("user_stratified", {"n": 2, "drop_repeats": True, "drop_cold_items": True}),
    ("k_fold", {"folds": 2}),
    ("leave_last", {"validation_n": 1}),
    ("temporal", {"test_fraction": 0.3, "drop_cold_users": True}),
    ("rolling", {"folds": 2, "gap": "3d"}),
    ("new_users", {"history": 2}),
    ("prequential", {"n": 3}),
    # Any column can name a user's baskets.
    ("random", {"keep_together": "rating", "min_item_rows": 12}),
    ("temporal", {"keep_together": "rating"}),
    ("prequential", {"keep_together": "timestamp", "n": 2}),
]


@pytest.mark.parametrize(("strategy", "options"), SPLITS)
def test_splits_are_alike(gauges, located, made, root, strategy, options):
    log = pa.concat_tables([made[0]["train"]] * 2).slice(1000)
    log = log.set_column(3, "timestamp", [np.asarray(log["timestamp"]) // 10**6 * 10**6])  # Many ties.
    expected, location = gauges["one partition"].split(log, strategy, seed=4, **options), located(log)
    for way in WAYS:
        split = gauges[way].split(location, strategy, seed=4, out=f"{strategy} {len(options)} {way}", **options)
        assert split.to_frame().equals(expected.to_frame())
        assert_alike(expected.to_dict()["checks"], split.to_dict()["checks"])
        assert expected.reply.provenance == split.reply.provenance
        for own, message, fold in zip(split.folds, split.reply.folds, expected.folds, strict=True):
            assert (own.dropped, own.cold_users, own.users_too_short) == (
                fold.dropped,
                fold.cold_users,
                fold.users_too_short,
            )
            for part in ("train", "test"):
                numbers = pq.read_table(getattr(message, part).row_numbers.location)
                assert sorted(numbers["row"].to_pylist()) == getattr(fold, f"{part}_rows").tolist()
                assert pq.read_table(getattr(own, f"{part}_id").path).equals(log.take(numbers["row"]))
            if strategy == "prequential":
                steps = {row: step for step, (_, rows) in enumerate(fold.steps()) for row in rows}
                assert dict(zip(*numbers.to_pydict().values(), strict=True)) == steps


def test_a_written_test_set_holds_its_steps(gauges, located, made):
    log, options = made[0]["train"], {"n": 3, "list_by": "turn"}
    expected = gauges["one partition"].split(log, "prequential", **options).folds[0].test
    fold = gauges["many partitions"].split(located(log), "prequential", out="turns", **options).folds[0]
    order = [("user", "ascending"), ("turn", "ascending")]
    assert pq.read_table(fold.test_id.path).sort_by(order).to_pydict() == expected.sort_by(order).to_pydict()


@pytest.mark.parametrize("way", WAYS)
def test_a_fault_names_its_row_in_the_whole_dataset(gauges, located, made, way):
    lists = made[0]["lists old"]
    scores = np.where(np.arange(len(lists)) == 1234, np.nan, lists["score"])
    with pytest.raises(recgauge.InvalidInput) as raised:
        gauges[way].evaluate(test=made[0]["test"], recommendations=located(lists.set_column(2, "score", [scores])))
    assert (raised.value.table, raised.value.column, raised.value.row) == ("recommendations", "score", 1235)
