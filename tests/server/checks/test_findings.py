"""Each check fires on the input that it describes and on nothing near it; counts and segments add up."""

import numpy as np
import pytest

USERS = 40
ROWS = 200


def table(columns, rows):
    return dict(zip(columns.split(), map(list, zip(*rows, strict=True)), strict=True))


def lists(users=range(USERS), columns="user item score", items=range(5), more=()):
    """Every user gets the same items, best first."""
    rows = [(user, item, -float(place)) for user in users for place, item in enumerate(items)]
    return table(columns, [*rows, *more])


def held_out(users=range(USERS), more=()):
    """One relevant item per user, which the usual list holds for five users in eight."""
    return table("user item", [*((user, user % 8) for user in users), *more])


def on_lists(metric="ndcg@5", **changes):
    return {"metrics": [metric], "test": held_out(), "recommendations": lists(), **changes}


def on_pairs(metric, rating, prediction):
    row = np.arange(len(rating))
    pairs = {"user": row % USERS, "item": row // USERS}
    return {
        "metrics": [metric],
        "test": {**pairs, "rating": np.asarray(rating, np.float64)},
        "predictions": {**pairs, "prediction": np.asarray(prediction, np.float64)},
    }


_random = np.random.default_rng(31)
STARS = _random.integers(1, 6, ROWS).astype(np.float64)
GUESSES = _random.integers(1, 6, ROWS).astype(np.float64)
PROBABILITIES = _random.uniform(0.05, 0.95, ROWS)
CLICKS = _random.random(ROWS) < PROBABILITIES
SIGNS = _random.choice([-1.0, 1.0], ROWS)


def first(count):
    return np.arange(ROWS) < count


def tied_for(users):
    """The best two items of this many users share a score."""
    rows = lists()
    rows["score"] = [0.0 if u < users and s == -1 else s for u, s in zip(rows["user"], rows["score"], strict=True)]
    return rows


def hits_for(users):
    return table("user item", [(user, 0 if user < users else 9) for user in range(USERS)])


def off_by(share_of_deviation):
    return on_pairs("rmse", STARS, STARS + share_of_deviation * STARS.std() * SIGNS)


def separated(strays):
    """Half the rows are positive, and all but these few of them outscore every negative row."""
    return on_pairs("auc", first(100), np.where(first(100) & ~first(strays), 0.6, 0.4) - 0.1 * first(strays))


def case(name, code, severity, figures, call):
    return pytest.param(code, severity, figures, call, id=f"{code}: {name}")


FIRES = [
    case("users", "no_id_overlap", "severe", {"shared_users": 0}, on_lists(recommendations=lists(range(100, 140)))),
    case("items", "no_id_overlap", "severe", {"shared_items": 0}, on_lists(recommendations=lists(items=[20, 21]))),
    case(
        "one copy", "duplicate_recommendations", "warning", {"slots": 1},
        on_lists(recommendations=lists(more=[(0, 3, 9.0)])),
    ),
    case(
        "NaN", "missing_predictions", "warning", {"rows": 4, "share": 0.02},
        on_pairs("rmse", STARS, np.where(first(4), np.nan, GUESSES)),
    ),
    case(
        "no row", "missing_predictions", "warning", {"rows": 50, "share": 0.25},
        {**on_pairs("rmse", STARS, GUESSES), "predictions": on_pairs("", STARS[:150], GUESSES[:150])["predictions"]},
    ),
    case(
        "ten users", "users_without_recommendations", "warning", {"users": 10, "share": 0.25},
        on_lists(recommendations=lists(range(30))),
    ),
    case("one copy", "duplicate_test_rows", "note", {"rows": 1}, on_lists(test=held_out(more=[(0, 0)]))),
    case("10% of slots", "tied_scores", "note", {"slots": 20, "share": 0.1}, on_lists(recommendations=tied_for(10))),
    case("11%", "tied_scores", "warning", {"slots": 22, "share": 0.11}, on_lists(recommendations=tied_for(11))),
    case(
        "across the cut", "tied_scores", "note", {"slots": 1},
        on_lists(recommendations=lists(more=[(0, 7, -4.0)])),
    ),
    case("unread column", "ordered_by_row", "warning", {}, on_lists(recommendations=lists(columns="user item zest"))),
    case("29 users", "too_little_data", "note", {"users": 29}, on_lists(test=held_out(range(29)))),
    case("9 hits", "too_little_data", "note", {"users_with_a_hit": 9}, on_lists(test=hits_for(9))),
    case("one user dominates", "too_little_data", "note", {}, on_pairs("mae", STARS, GUESSES + 1000 * first(1))),
    case("probabilities", "improper_score", "warning", {}, on_pairs("mae", CLICKS, PROBABILITIES)),
    case("clicks", "hard_to_interpret", "note", {}, on_pairs("pearson", CLICKS, PROBABILITIES)),
    case(
        "5.5%", "exact_match_on_floats", "warning", {"share": 0.055},
        on_pairs("exact_match", STARS, GUESSES + 0.2 * first(11)),
    ),
    case(
        "rare positives", "skewed_classes", "warning", {"majority_baseline": 0.905},
        on_pairs("accuracy", first(19), PROBABILITIES),
    ),
    case(
        "rare low ratings", "skewed_classes", "warning", {"majority_baseline": 0.95},
        on_pairs("accuracy(positive=4,threshold=4)", np.where(first(10), 2, 5), GUESSES),
    ),
    case("RMSE at 9%", "too_good_to_be_true", "warning", {"rmse": 0.09 * STARS.std()}, off_by(0.09)),
    case("AUC of 1", "too_good_to_be_true", "warning", {"auc": 1}, separated(0)),
    case("declared", "sampled_negatives", "warning", {}, on_lists(sampled_negatives=True)),
]  # fmt: skip

PASSES = [
    ("no_id_overlap", "ids as text", on_lists(recommendations=lists(map(str, range(USERS))))),
    ("duplicate_recommendations", "one item for many users", on_lists()),
    ("missing_predictions", "all predicted", on_pairs("rmse", STARS, GUESSES)),
    ("users_without_recommendations", "spare lists", on_lists(recommendations=lists(range(50)))),
    ("duplicate_test_rows", "two items for a user", on_lists(test=held_out(more=[(0, 1)]))),
    ("tied_scores", "below the cut", on_lists(recommendations=lists(more=[(0, 7, -9.0), (0, 8, -9.0)]))),
    ("ordered_by_row", "no other column", on_lists(recommendations=held_out())),
    ("ordered_by_row", "mapped", on_lists(recommendations=lists(columns="user item zest"), columns={"score": "zest"})),
    ("too_little_data", "30 users", on_lists(test=held_out(range(30)))),
    ("too_little_data", "10 hits", on_lists(test=hits_for(10))),
    ("improper_score", "ratings", on_pairs("mae", STARS, GUESSES)),
    ("improper_score", "decisions", on_pairs("mae", CLICKS, PROBABILITIES > 0.5)),
    ("hard_to_interpret", "ratings", on_pairs("pearson", STARS, GUESSES)),
    ("exact_match_on_floats", "5%", on_pairs("exact_match", STARS, GUESSES + 0.2 * first(10))),
    ("exact_match_on_floats", "half stars", on_pairs("exact_match", STARS / 2, GUESSES / 2)),
    ("skewed_classes", "10%", on_pairs("accuracy", first(20), PROBABILITIES)),
    ("too_good_to_be_true", "RMSE at 11%", off_by(0.11)),
    ("too_good_to_be_true", "AUC of 0.98", separated(2)),
    ("sampled_negatives", "undeclared", on_lists()),
]


@pytest.mark.parametrize(("code", "severity", "figures", "call"), FIRES)
def test_a_check_fires_with_its_severity_and_figures(gauge, code, severity, figures, call):
    result = gauge.evaluate(**call)
    (finding,) = [each for each in result.findings if each.code == code]
    assert finding.severity == severity
    assert {name: finding.figures[name] for name in figures} == pytest.approx(figures)
    assert code not in [*result.passed, *result.not_run]


@pytest.mark.parametrize(("code", "call"), [pytest.param(c, call, id=f"{c}: {name}") for c, name, call in PASSES])
def test_a_check_passes_just_short_of_its_trigger(gauge, code, call):
    result = gauge.evaluate(**call)
    assert code in result.passed
    assert code not in [finding.code for finding in result.findings]


def test_clean_lists_pass_every_check_that_bears_on_them(gauge):
    result = gauge.evaluate(**on_lists())
    assert not result.findings
    assert result.not_run["loses_to_baseline"] == "baselines"
    assert result.not_run["rank_contradicts_score"] == "both ranks and scores"
    others = result.not_run.keys() - {"loses_to_baseline", "rank_contradicts_score"}
    assert {result.not_run[code] for code in others} == {"train"}
    assert set(result.passed) == {
        "only_test_items_ranked",
        "short_lists",
        "duplicate_recommendations",
        "duplicate_test_rows",
        "leading_zeros_lost",
        "no_id_overlap",
        "ordered_by_row",
        "sampled_negatives",
        "several_lists_per_user",
        "tied_scores",
        "too_little_data",
        "unread_column",
        "users_without_recommendations",
    }


@pytest.mark.parametrize("metric", ["rmse", "log_loss", "auc"])
def test_proper_scores_of_true_probabilities_raise_nothing(gauge, metric):
    assert not gauge.evaluate(**on_pairs(metric, CLICKS, PROBABILITIES)).findings


def test_a_check_that_lacks_its_input_is_listed_as_not_run(gauge):
    result = gauge.evaluate(**on_pairs("rmse", STARS[:99], STARS[:99]))
    assert "100" in result.not_run["too_good_to_be_true"]
    assert "too_good_to_be_true" not in [*result.passed, *(finding.code for finding in result.findings)]


def test_the_gravest_finding_comes_first(gauge):
    result = gauge.evaluate(**on_lists(recommendations=lists(range(100, 140))))
    assert [finding.severity for finding in result.findings] == ["severe", "warning", "note"]


def counts(result):
    return (
        (result.users, result.users_skipped, result.users_zeroed),
        (result.rows, result.rows_skipped, result.rows_zeroed),
    )


@pytest.mark.parametrize(
    ("options", "value", "expected"),
    [
        ("", 1 / 3, ((3, 1, 1), (6, 4, 3))),
        ("no_list=skip", 1 / 2, ((2, 2, 0), (3, 7, 0))),
        ("no_relevant=zero", 1 / 4, ((4, 0, 2), (10, 0, 7))),
        ("no_list=skip,no_relevant=zero", 1 / 3, ((3, 1, 1), (7, 3, 4))),
    ],
)
def test_every_test_user_and_row_is_scored_or_skipped_and_zeroes_are_among_the_scored(gauge, options, value, expected):
    rows = [("hit", 0, 1), ("miss", 8, 1), ("miss", 9, 1)]
    rows += [("unserved", item, 1) for item in range(3)] + [("indifferent", item, 0) for item in range(4)]
    metric = f"hit_rate({options})@5"
    result = gauge.evaluate(
        test=table("user item relevance", rows),
        recommendations=lists(["hit", "miss", "indifferent", "untested"]),
        metrics=[metric],
    )[metric]
    assert (result.value, counts(result)) == (pytest.approx(value), expected)


@pytest.mark.parametrize(
    ("metric", "expected"),
    [
        ("mae", ((2, 1, 0), (4, 2, 0))),
        ("pearson(average=user)", ((1, 2, 0), (3, 3, 0))),
        ("pearson(average=item)", ((2, 1, 0), (2, 4, 0))),
    ],
)
def test_unpredicted_rows_and_undefined_groups_are_skipped_and_counted(gauge, metric, expected):
    result = gauge.evaluate(
        test=table("user item rating", [(1, 1, 1), (1, 2, 3), (1, 3, 4), (2, 1, 5), (2, 2, 2), (3, 1, 4)]),
        predictions=table("user item prediction", [(1, 1, 2.0), (1, 2, 2.5), (1, 3, 5.0), (2, 1, 4.0)]),
        metrics=[metric],
    )
    assert counts(result[metric]) == expected


def only(rows, users):
    kept = np.isin(rows["user"], users)
    return {name: np.asarray(column)[kept] for name, column in rows.items()}


@pytest.mark.parametrize(
    "call",
    [
        on_lists("ndcg@5", recommendations=lists(range(4, USERS))),
        on_lists("precision@5", test=held_out(more=[(0, 1), (0, 2)])),
        on_lists("half_life_utility(neutral=0)@5", test={**held_out(), "rating": STARS[:USERS]}),
        on_pairs("rmse", STARS, np.where(first(7), np.nan, GUESSES)),
        *(on_pairs(metric, STARS, GUESSES) for metric in ("mae(average=item)", "pearson", "spearman", "kendall")),
        *(on_pairs(metric, CLICKS, PROBABILITIES) for metric in ("auc", "binary_f1", "calibration_error")),
    ],
    ids=lambda call: call["metrics"][0],
)
def test_a_segment_equals_evaluating_its_users_alone(gauge, call):
    (metric,) = call["metrics"]
    members = {"new": range(0, 34, 2), "loyal": range(1, 34, 2), "": range(34, USERS)}
    users = table("user tenure", [(user, name) for name in ("new", "loyal") for user in members[name]])
    segments = gauge.evaluate(**call, users=users, segment_by=["tenure"])[metric].segments
    assert {(each.column, each.segment) for each in segments} == {("tenure", name) for name in members}
    for each in segments:
        tables = {name: only(rows, members[each.segment]) for name, rows in call.items() if name != "metrics"}
        alone = gauge.evaluate(**tables, metrics=[metric])[metric]
        assert (each.value, each.low, each.high) == pytest.approx((alone.value, alone.low, alone.high), abs=1e-12)
        assert counts(each) == counts(alone)
