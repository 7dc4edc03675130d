"""The gap between segments, through a server."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

import recgauge


def hit_tables(segments):
    """Tables in which each segment has this many (hits, users)."""
    country = [name for name, (_, users) in segments.items() for _ in range(users)]
    hit = np.concatenate([np.arange(users) < hits for hits, users in segments.values()])
    user = np.random.default_rng(0).choice(10**7, len(hit), replace=False)
    return {
        "test": {"user": user, "item": np.full(len(user), 7)},
        "recommendations": {"user": user, "item": np.where(hit, 7, 8)},
        "users": {"user": user, "country": country},
    }


def gap_of(gauge, segments):
    result = gauge.evaluate(**hit_tables(segments), metrics=["hit_rate@1"], segment_by="country")
    return result["hit_rate@1"].gaps["country"], " ".join(str(result).split())


def test_with_many_users_the_test_and_the_lower_end_are_tukeys(gauge):
    segments = {"de": (1000, 2000), "fr": (1085, 2000), "uk": (1040, 2000)}
    tukey = stats.tukey_hsd(*(1.0 * (np.arange(users) < hits) for hits, users in segments.values()))
    gap, printed = gap_of(gauge, segments)

    assert (gap.best, gap.worst, gap.clearest_pair, gap.value) == ("fr", "de", ("fr", "de"), approx(0.0425))
    assert gap.p_value == approx(tukey.pvalue.min(), rel=0.02)
    assert gap.low == approx(tukey.confidence_interval().low.max(), abs=1e-4)
    assert gap.high == approx(0.0425 + 1.96 * np.sqrt(2 * 0.25 / 2000), abs=2e-4)
    assert f"hit_rate@1 country fr de {gap.display}" in printed


def test_a_tiny_segment_is_left_out_and_a_small_one_is_not_blamed(gauge):
    gap, printed = gap_of(gauge, {"de": (900, 3000), "fr": (1200, 3000), "is": (5, 20), "va": (3, 3)})
    assert (gap.best, gap.worst, gap.clearest_pair) == ("fr", "is", ("fr", "de"))
    assert (gap.segments, gap.segments_left_out) == (3, 1)
    assert "over the 3 of 4 segments" in printed
    assert "the clearest difference by country is between fr and de" in printed


def test_one_segment_of_some_size_gives_no_gap(gauge):
    gap, printed = gap_of(gauge, {"de": (0, 500), "va": (19, 19)})
    assert (gap.value, gap.p_value, gap.best) == (None, None, None)
    assert "fewer than two segments have a value from 20 users" in printed


def test_equal_segments_have_a_gap_of_0(gauge):
    gap, _ = gap_of(gauge, {"de": (10, 100), "fr": (20, 200)})
    assert (gap.value, gap.low, gap.p_value, gap.clearest_pair) == (0, 0, 1, ())
    assert gap.high > 0.05


def test_a_metric_that_grows_with_the_users_is_not_tested(gauge):
    tables = hit_tables({"de": (0, 30), "fr": (100, 200)})
    result = gauge.evaluate(**tables, items={"item": [7, 8]}, metrics=["catalog_coverage@1"], segment_by="country")
    gap = result["catalog_coverage@1"].gaps["country"]
    assert (gap.value, gap.p_value) == (None, None)
    assert gap.reason == "the value depends on a segment's number of users"


@pytest.mark.parametrize("cluster_by", [None, "household"])
def test_each_system_has_its_own_gap_and_the_lowest_error_is_best(gauge, tmp_path, cluster_by):
    random, user = np.random.default_rng(1), np.arange(400)
    users = {"user": user, "age": ["young", "old"] * 200, "household": user // 2}
    test, noise = {"user": user, "item": user % 9, "rating": np.zeros(400)}, random.normal(size=400)
    predictions = {
        name: {"user": user, "item": user % 9, "prediction": noise * np.tile(scales, 200)}
        for name, scales in {"a": (1, 2), "b": (3, 1)}.items()
    }
    result = gauge.compare(
        test=test, predictions=predictions, users=users, metrics=["rmse"], segment_by="age", cluster_by=cluster_by
    )
    (tmp_path / "reply.json").write_text(result.to_json())
    gaps = [results["rmse"].gaps["age"] for results in recgauge.load(tmp_path / "reply.json").systems.values()]

    assert [(gap.best, gap.worst) for gap in gaps] == [("young", "old"), ("old", "young")]
    assert gaps[0].value == approx(2 * np.sqrt(np.mean(noise[1::2] ** 2)) - np.sqrt(np.mean(noise[::2] ** 2)))
    assert all(gap.p_value < 0.001 and gap.low < truth < gap.high for gap, truth in zip(gaps, (1, 2), strict=True))
    result.save_report(tmp_path / "report.html")
    assert "Gap in rmse" in (tmp_path / "report.html").read_text()


def test_a_gap_that_changes_sides_between_training_runs_is_no_difference(gauge):
    runs = [hit_tables({"de": (hits, 1000), "fr": (400, 1000)}) for hits in (250, 550, 700)]
    tables = {**runs[0], "recommendations": recgauge.Runs([run["recommendations"] for run in runs])}
    gap = gauge.evaluate(**tables, metrics=["hit_rate@1"], segment_by="country")["hit_rate@1"].gaps["country"]
    assert (gap.value, gap.low) == (approx(0.1), 0)
    assert gap.p_value > 0.3


def test_slices_of_items_are_compared_on_the_users_that_they_share(gauge):
    """The 30 users who hit only the comedy make a clear difference, which independent segments would not show."""
    user = np.arange(1000)
    lists = {"user": np.tile(user, 2), "item": np.append(np.where(user < 530, 1, 3), np.where(user < 500, 2, 4))}
    test = {"user": np.tile(user, 2), "item": np.repeat([1, 2], 1000)}
    items = {"item": [1, 2], "genres": ["comedy", "drama"]}
    result = gauge.evaluate(
        test=test, recommendations=lists, items=items, metrics=["recall@2"], segment_by="items.genres"
    )
    gap = result["recall@2"].gaps["items.genres"]
    assert (gap.best, gap.worst, gap.value) == ("comedy", "drama", approx(0.03))
    assert (gap.low, gap.high) == approx(
        stats.ttest_rel(1.0 * (user < 530), 1.0 * (user < 500)).confidence_interval(), abs=1e-3
    )
