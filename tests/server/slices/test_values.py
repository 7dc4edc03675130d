"""A slice's value is that of its test rows alone, whichever way the rows are divided."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pytest import approx

import recgauge
from tests.server.slices.shop import GENRES, counted, rows_in, shop

COLUMNS = ["user_activity", "item_popularity", "items.genres", "test.device", "week"]
METRICS = [
    "recall@5", "ndcg(gain=linear)@5", "map(relevant=4)@8", "mrr(no_list=skip)", "half_life_utility@5", "lift_index",
    "precision(relevant=5,no_relevant=zero)@3", "serendipity@5", "rmse", "mae(average=user)", "prediction_coverage",
]  # fmt: skip
COUNTS = ("users", "lists", "users_skipped", "users_zeroed", "rows", "rows_skipped", "details")


def call(tables, **more):
    return {name: tables[name] for name in ("test", "train", "items", "predictions")} | {
        "recommendations": tables["new"],
        **more,
    }


def by_name(result, column):
    return {each.segment: each for each in result.segments if each.column == column}


@pytest.mark.parametrize(("requests", "folds"), [(1, 1), (1, 2), (2, 2)])
def test_a_slice_equals_evaluating_its_test_rows_alone(gauge, requests, folds):
    tables = shop(requests=requests, folds=folds)
    sent = call(tables, metrics=METRICS, list_by="request" if requests > 1 else None)
    columns = [*COLUMNS, "fold"] if folds > 1 else COLUMNS
    sliced = gauge.evaluate(**sent, segment_by=columns)
    for column in columns:
        covered = np.zeros(len(tables["test"]), bool)
        for segment in by_name(sliced["recall@5"], column):
            rows = np.asarray(rows_in(tables, column, segment, sliced.segmentations[column].bins))
            covered |= rows
            own = sent | {"test": tables["test"][rows]}
            if folds > 1:
                kept = own["test"].fold.unique()
                own |= {
                    name: own[name][own[name].fold.isin(kept)] for name in ("train", "recommendations", "predictions")
                }
            for metric, alone in gauge.evaluate(**own).items():
                found, place = by_name(sliced[metric], column)[segment], (column, segment, metric)
                assert (found.value, found.low, found.high) == approx((alone.value, alone.low, alone.high)), place
                assert [getattr(found, name) for name in COUNTS] == [getattr(alone, name) for name in COUNTS], place
        assert covered.all()


def test_baselines_and_training_runs_are_sliced_like_one_model(gauge):
    tables = shop()
    runs = recgauge.Runs([tables["old"], tables["new"]])
    sent = {"train": tables["train"], "recommendations": runs, "metrics": "ndcg@5", "baselines": True}
    sliced = gauge.evaluate(**sent, test=tables["test"], segment_by="test.device")
    alone = gauge.evaluate(**sent, test=tables["test"].query("device == 'phone'"))
    for one, other in [(sliced, alone), (sliced.baselines["popular"], alone.baselines["popular"])]:
        found = by_name(one["ndcg@5"], "test.device")["phone"]
        assert (found.value, found.high, found.users) == approx(
            (other["ndcg@5"].value, other["ndcg@5"].high, other["ndcg@5"].users)
        )


def test_a_slice_of_a_comparison_equals_comparing_its_test_rows_alone(gauge):
    tables = shop(requests=3)
    lists = {name: tables[name] for name in ("old", "new")}
    sent = {"recommendations": lists, "items": tables["items"], "metrics": "ndcg@5", "list_by": "request"}
    views = gauge.compare(**sent, test=tables["test"], segment_by="items.genres").differences[0].views
    assert [view.name for view in views] == [*GENRES, ""]
    for view in views:
        alone = gauge.compare(**sent, test=tables["test"][rows_in(tables, "items.genres", view.name)]).differences[0]
        assert (view.value, view.low, view.p_value, view.users) == approx(
            (alone.value, alone.low, alone.p_value, alone.users)
        )


def test_a_metric_without_relevance_has_whole_lists_and_no_slices_of_items(gauge):
    tables = shop()
    result = gauge.evaluate(**call(tables), metrics=["novelty@5", "mrr"], segment_by=["item_popularity", "test.device"])
    assert not by_name(result["novelty@5"], "item_popularity")
    assert result.segmentations["item_popularity"].metrics_left_out == ("novelty@5",)
    assert "novelty@5 has no value" in " ".join(repr(result).split())
    on_phones = tables["new"][tables["new"].user.isin(tables["test"].query("device == 'phone'").user)]
    alone = gauge.evaluate(train=tables["train"], recommendations=on_phones, metrics="novelty@5")["novelty@5"]
    assert by_name(result["novelty@5"], "test.device")["phone"].value == approx(alone.value)


@pytest.mark.parametrize(
    ("counts", "bins"),
    [
        ([1, 1, 2, 3, 5, 9], {"light": (1, 1), "medium": (2, 3), "heavy": (4, None)}),
        ([1, 1, 1, 1, 1, 7], {"light": (1, 1), "heavy": (2, None)}),
        ([2, 5, 5, 5, 5, 5], {"light": (1, 2), "heavy": (3, None)}),
        ([4, 4, 4], {"medium": (1, None)}),
    ],
)
def test_activity_is_cut_into_thirds_of_the_users_and_equal_counts_stay_together(gauge, counts, bins):
    rows = [(user, item) for user, count in enumerate(counts) for item in [0, *range(count)]]
    train, test = pd.DataFrame(rows, columns=["user", "item"]), {"user": range(9), "item": [99] * 9}
    result = gauge.evaluate(train=train, test=test, recommendations=test, metrics="mrr", segment_by="user_activity")
    assert result.segmentations["user_activity"].bins == {"new": (0, 0), **bins}
    assert [each.segment for each in result["mrr"].segments] == ["new", *bins]


@pytest.mark.parametrize("library", [lambda frame: frame, pa.Table.from_pandas, "polars"])
def test_ordered_categories_keep_their_order(gauge, library):
    tables, plans = shop(), pd.CategoricalDtype(["trial", "basic", "pro"], ordered=True)
    users = (
        tables["test"][["user"]]
        .drop_duplicates()
        .assign(plan=lambda own: pd.Categorical.from_codes(own.user % 3, dtype=plans))
    )

    def as_polars(frame):
        enums = {name: pl.Enum(list(frame[name].cat.categories)) for name in frame.select_dtypes("category")}
        return pl.DataFrame({name: frame[name].tolist() for name in frame}, schema_overrides=enums)

    convert = as_polars if library == "polars" else library
    sent = {name: convert(table) for name, table in call(tables, users=users).items()}
    result = gauge.evaluate(**sent, metrics="mrr", segment_by=["plan", "items.size", "test.device"])
    expected = ["trial", "basic", "pro", "small", "medium", "large", "", "watch", "phone", "desktop"]
    assert [each.segment for each in result["mrr"].segments] == expected


@pytest.mark.parametrize(
    "names", [["(0, 5]", "(5, 10]", "(10, 20]"], ["[0, 5)", "[5, 10)", "[10, inf)"], ["<5", "5-9", "10+"]]
)
def test_bins_that_are_plain_text_come_in_the_order_of_their_numbers(gauge, names):
    rows = {"user": [1, 2, 3], "item": [1, 2, 3], "band": names[::-1]}
    sent = dict.fromkeys(["test", "recommendations", "users", "items"], rows)
    result = gauge.evaluate(**sent, metrics="mrr", segment_by=["band", "items.band", "test.band"])
    assert [each.segment for each in result["mrr"].segments] == names * 3


@pytest.mark.parametrize(
    "written", [[1735689599, 1735689600], [1735689599000, 1735689600000], ["31/12/2024", "01/01/2025"]]
)
def test_periods_are_named_in_utc_however_times_are_written(gauge, written):
    test = {"user": [1, 2], "item": [1, 1], "timestamp": written}
    result = gauge.evaluate(test=test, recommendations=test, metrics="mrr", segment_by=["day", "week", "month"])
    assert [each.segment for each in result["mrr"].segments] == [
        "2024-12-31",
        "2025-01-01",
        "2025-W01",
        "2024-12",
        "2025-01",
    ]


def test_a_column_of_users_wins_over_a_slice_of_that_name(gauge):
    tables = shop()
    users = tables["test"][["user"]].drop_duplicates().assign(user_activity="mine", day="monday")
    result = gauge.evaluate(**call(tables), users=users, metrics="mrr", segment_by=["user_activity", "day"])
    assert [each.segment for each in result["mrr"].segments] == ["mine", "monday"]


def test_predictions_with_their_own_ratings_are_sliced_without_test_or_users(gauge):
    rows = {"rating": [1, 2, 3, 4], "prediction": [2, 4, np.nan, 9], "device": ["a", "a", "b", "b"]}
    segments = gauge.evaluate(predictions=rows, metrics="mae", segment_by="test.device")["mae"].segments
    assert [(each.segment, each.value, each.rows, each.rows_skipped) for each in segments] == [
        ("a", 1.5, 2, 0),
        ("b", 5, 1, 1),
    ]


ROWS = {"user": [1, 1], "item": [1, 1], "device": ["a", "b"], "timestamp": [1, 2], "rating": [3, 3]}
MANY = {"user": range(300), "item": range(300), "note": range(300)}


@pytest.mark.parametrize(
    ("column", "more", "message"),
    [
        ("user_activity", {}, "train: segmenting by user_activity needs this table"),
        ("items.genres", {}, "items: segmenting by items.genres needs this table"),
        ("test.devise", {}, 'test, column "devise": there is no such column'),
        ("device", {}, 'segment by "test.device"'),
        ("day", {}, "do not count from 1970"),
        ("fold", {}, "segmenting by fold needs this column"),
        (["test.note", "items.note"], {"test": MANY, "items": MANY, "metrics": "mae"}, "600 is past the limit of 500"),
        (
            "test.device",
            {"predictions": {"user": [1, 1], "item": [1, 1], "rating": [3, 3], "prediction": [1, 2]}, "metrics": "mae"},
            "Add that column to this table too",
        ),
    ],
)
def test_a_slice_that_cannot_be_made_is_refused_with_its_cure(gauge, column, more, message):
    with pytest.raises(recgauge.Error, match=message):
        gauge.evaluate(**{"test": ROWS, "recommendations": ROWS, "metrics": "mrr"} | more, segment_by=column)


def test_one_command_gives_recall_by_popularity_and_activity_on_movietweetings(cli, data, tmp_path):
    folder, models = data / "movietweetings", ["popular", "als", "knn"]
    shown = cli(
        "compare", "--test", folder / "test.csv", "--train", folder / "train.csv", "-m", "recall@10",
        *(f"--recommendations={model}={folder}/recommendations_{model}.csv" for model in models),
        "--segment-by", "item_popularity", "--segment-by", "user_activity", "--export", tmp_path / "reply.json",
        check=True,
    ).stdout  # fmt: skip
    result = recgauge.load(tmp_path / "reply.json")
    tables = {name: pd.read_csv(folder / f"{name}.csv", dtype={"item": str}) for name in ("train", "test")}
    per_user, per_row = tables["train"].groupby("user").size(), tables["train"].groupby("item").item.transform("size")
    for column, counts, names in [
        ("user_activity", per_user, ["new", "light", "medium", "heavy"]),
        ("item_popularity", per_row, ["new", "tail", "middle", "head"]),
    ]:
        edges = [-1, 0, *np.quantile(counts, [1 / 3, 2 / 3], method="inverted_cdf"), np.inf]
        assert [least - 1 for least, _ in result.segmentations[column].bins.values()] == edges[:-1]
        test = tables["test"].assign(segment=pd.cut(counted(tables, column[:4]), edges, labels=names))
        for model in models:
            lists = pd.read_csv(folder / f"recommendations_{model}.csv", dtype={"item": str}).assign(hit=1.0)
            joined = test.merge(lists, how="left", on=["user", "item"]).fillna({"hit": 0})
            recall = (
                joined.groupby(["segment", "user"], observed=True).hit.mean().groupby("segment", observed=True).mean()
            )
            found = by_name(result.systems[model]["recall@10"], column)
            assert {name: each.value for name, each in found.items()} == approx(recall.to_dict(), abs=1e-12)
            for name, each in found.items():
                assert any(all(word in line for word in (model, name, each.display)) for line in shown.splitlines())
