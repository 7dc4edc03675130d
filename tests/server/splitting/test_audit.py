"""Each finding about a split, firing and not, in Split and in Evaluate."""

from datetime import datetime

import pytest

from tests.server.splitting.samples import findings, table

ON_THE_SPLIT = {"train_test_overlap", "future_leakage", "cold_start", "tied_timestamps"}


@pytest.fixture(params=["split", "evaluate"])
def audit(request, gauge):
    """Audits the split that holds out each user's last row."""

    def run(user, item, timestamp, **options):
        split = gauge.split(table(user, item, timestamp=timestamp), "leave_last", **options)
        if request.param == "split":
            return split
        train, test = split.folds[0].train, split.folds[0].test
        return gauge.evaluate(train=train, test=test, recommendations=test, metrics="recall@1", **options)

    return run


def test_a_sound_split_passes_every_check(audit):
    assert set(audit("uuvv", "abba", [1, 3, 2, 4]).passed) >= ON_THE_SPLIT


@pytest.mark.parametrize(
    ("last", "repeats_normal", "severity"),
    [(2, False, "severe"), (2, True, "severe"), (3, False, "warning"), (3, True, None)],
)
def test_a_repeated_pair_is_severe_at_one_time_and_else_a_warning(audit, last, repeats_normal, severity):
    found = findings(audit("uuvv", "aaba", [2, last, 1, 4], repeats_normal=repeats_normal)).get("train_test_overlap")
    assert (found and (found.severity, dict(found.figures))) == (severity and (severity, {"rows": 1, "share": 0.5}))


@pytest.mark.parametrize(("early", "fires"), [(1, False), (2, True)])
def test_future_leakage_fires_past_one_percent(audit, early, fires):
    result = audit([*range(100)] * 2, "a" * 100 + "b" * 100, [0] * 99 + [5] + [1] * early + [9] * (100 - early))
    assert ("future_leakage" in findings(result), "future_leakage" in result.passed) == (fires, not fires)


def test_cold_start_gives_the_share_of_items(audit):
    figures = findings(audit("uuvv", "abbc", [1, 3, 2, 4]))["cold_start"].figures
    assert figures == {"users": 0, "user_share": 0, "items": 1, "item_share": 0.5}


def test_cold_start_gives_the_share_of_users(gauge):
    split = gauge.split(table("uvuwww", "abbaba", timestamp=[1, 2, 3, 4, 5, 6]), "temporal", at=3)
    assert findings(split)["cold_start"].figures == {"users": 1, "user_share": 0.5, "items": 0, "item_share": 0}


def test_tied_timestamps_counts_only_ties_at_the_cut(audit):
    assert findings(audit("uuuvvv", "abcabc", [1, 2, 2, 1, 1, 2]))["tied_timestamps"].figures == {"users": 1}


def test_a_tie_at_either_edge_of_validation_counts(gauge):
    split = gauge.split(
        table("uuuvvvwww", "abc" * 3, timestamp=[1, 2, 2, 1, 1, 2, 1, 2, 3]), "leave_last", validation_n=1
    )
    assert findings(split)["tied_timestamps"].figures == {"users": 2}


def test_without_timestamps_an_overlap_is_severe_unless_repeats_are_normal(gauge):
    tables = {"train": table("uu", "ab"), "test": table("u", "a"), "recommendations": table("u", "a", rank=[1])}
    result = gauge.evaluate(**tables, metrics="hit_rate@1")
    assert (result["hit_rate@1"].value, findings(result)["train_test_overlap"].severity) == (1, "severe")
    assert {"future_leakage", "tied_timestamps", "future_items"} <= set(result.not_run)
    declared = gauge.evaluate(**tables, metrics="hit_rate@1", repeats_normal=True)
    assert "train_test_overlap" in declared.not_run
    assert "seen_items_recommended" in declared.passed


def test_without_train_no_check_of_the_split_passes(gauge):
    result = gauge.evaluate(test=table("u", "a"), recommendations=table("u", "a"), metrics="hit_rate@1")
    assert ON_THE_SPLIT | {"future_items", "seen_items_recommended"} <= set(result.not_run)


def test_seen_items_are_reported_even_where_one_metric_drops_them(gauge):
    result = gauge.evaluate(
        train=table("uu", "ab"),
        test=table("u", "c"),
        recommendations=table("uuuu", "abcd", rank=[1, 2, 3, 4]),
        metrics=["precision@2", "precision(exclude_seen=true)@2"],
    )
    assert [each.value for each in result.values()] == [0, 0.5]
    assert "seen_items_recommended" in findings(result)


@pytest.mark.parametrize(("slots", "fires"), [(1, False), (2, True)])
@pytest.mark.parametrize(("code", "item"), [("seen_items_recommended", "seen"), ("future_items", "late")])
def test_findings_on_lists_fire_past_one_percent_of_slots(gauge, code, item, slots, fires):
    result = gauge.evaluate(
        train=table(range(102), ["seen"] * 100 + ["early", "late"], timestamp=[1] * 101 + [6]),
        test=table(range(100), ["early"] * 100, timestamp=[5] * 100),
        recommendations=table(range(100), [item] * slots + ["early"] * (100 - slots)),
        metrics="recall@1",
    )
    assert (code in findings(result), code in result.passed) == (fires, not fires)


def test_dates_in_train_are_compared_with_seconds_in_test(gauge):
    train, test = table("u", "a", timestamp=[datetime(2024, 1, 1)]), table("u", "a", timestamp=[1_704_067_200])
    result = gauge.evaluate(train=train, test=test, recommendations=test, metrics="recall@1", repeats_normal=True)
    assert findings(result)["train_test_overlap"].severity == "severe"
