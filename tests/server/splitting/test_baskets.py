"""`keep_together` holds out whole baskets."""

import numpy as np
import pandas as pd
import pytest

import recgauge

SPLITS = [
    ("random", {"validation_fraction": 0.1}),
    ("user_stratified", {"n": 2, "validation_n": 1}),
    ("k_fold", {"folds": 3}),
    ("k_fold", {"folds": 2, "stratified": True}),
    ("leave_last", {"test_fraction": 0.4, "min_item_rows": 12}),
    ("leave_last", {"order": "rows"}),
    ("temporal", {"validation_fraction": 0.2}),
    ("rolling", {"folds": 2, "gap": 40}),
    ("new_users", {"history": 2}),
    ("prequential", {}),
    ("prequential", {"new_users": True, "history": 1}),
]


@pytest.fixture(scope="module")
def log():
    """Baskets of uneven users, which last a while and overlap. Different users have baskets of the same name."""
    random = np.random.default_rng(0)
    user, start = 7 * (40 * random.random(200) ** 2).astype(int), random.permutation(200) * 10
    baskets = pd.DataFrame({"user": user, "timestamp": start})
    baskets["Basket ID"] = "b" + baskets.groupby("user").cumcount().astype(str)
    rows = baskets.loc[baskets.index.repeat(random.integers(1, 7, 200))]
    rows = rows.assign(item=random.integers(50, size=len(rows)), note="x")
    rows["timestamp"] += 10 * random.integers(5, size=len(rows))
    rows["timestamp"] = rows["timestamp"] + rows.index / 1000  # No two baskets end together.
    return rows.sample(frac=1, random_state=1).reset_index(drop=True)


def baskets(rows):
    return set(zip(rows["user"], rows["Basket ID"], strict=True))


def ends(log):
    return log.groupby(["user", "Basket ID"], as_index=False)["timestamp"].max().sort_values("timestamp")


@pytest.mark.parametrize(("strategy", "options"), SPLITS, ids=str)
def test_no_basket_is_in_two_parts_or_two_steps(gauge, log, strategy, options):
    for fold in gauge.split(log, strategy, keep_together="basket_id", **options).folds:
        pieces = [fold.train, fold.validation, *(log.iloc[rows] for _, rows in fold.steps())]
        assert sum(len(baskets(piece)) for piece in pieces) == len(baskets(pd.concat(pieces)))
        if "min_item_rows" not in options:
            assert log.merge(fold.test[["user", "Basket ID"]].drop_duplicates()).shape == fold.test.shape


@pytest.mark.parametrize(("strategy", "options"), [each for each in SPLITS if "order" not in each[1]], ids=str)
def test_the_order_of_the_rows_has_no_effect(gauge, log, strategy, options):
    one, other = (gauge.split(rows, strategy, keep_together="Basket ID", **options) for rows in (log, log[::-1]))
    assert sorted(one.folds[0].test.index) == sorted(other.folds[0].test.index)


def test_n_counts_baskets_by_the_time_of_their_last_row(gauge, log):
    fold = gauge.split(log, "leave_last", n=2, validation_n=1, keep_together="Basket ID").folds[0]
    by_user = ends(log).groupby("user")
    from_end, count = by_user.cumcount(ascending=False), by_user["user"].transform("size")
    assert baskets(fold.test) == baskets(ends(log)[(from_end < 2) & (count > 2)])
    assert baskets(fold.validation) == baskets(ends(log)[(from_end == 2) & (count > 3)])
    assert fold.users_too_short == (by_user.size() <= 2).sum() > 0


def test_a_fraction_counts_baskets_and_the_seed_chooses_them(gauge, log):
    one, other = (gauge.split(log, "random", keep_together="Basket ID", seed=seed).folds[0].test for seed in (0, 1))
    assert len(baskets(one)) == len(baskets(other)) == 40
    assert baskets(one) != baskets(other)


def test_a_basket_that_spans_the_cut_is_tested_so_that_train_ends_before_it(gauge, log):
    fold = gauge.split(log, "temporal", at=1520, keep_together="Basket ID").folds[0]
    assert baskets(fold.test) == baskets(log[log["timestamp"] >= 1520])
    assert fold.test["timestamp"].min() < 1520


def test_each_step_is_a_users_next_basket(gauge, log):
    fold = gauge.split(log, "prequential", history=2, keep_together="Basket ID").folds[0]
    place = ends(log).groupby("user").cumcount()
    expected = [baskets(ends(log)[place == step]) for step in range(2, place.max() + 1)]
    assert [baskets(log.iloc[rows]) for _, rows in fold.steps()] == expected


def test_a_date_may_name_a_basket(gauge):
    days = pd.to_datetime(["2024-01-02", "2024-01-01", "2024-01-02"])
    log = pd.DataFrame({"user": 1, "item": [1, 2, 3], "date": days})
    assert gauge.split(log, "leave_last", keep_together="date").folds[0].test_rows.tolist() == [0, 2]


def test_the_command_keeps_baskets_together(gauge, cli, log, tmp_path):
    log.to_csv(tmp_path / "log.csv", index=False)
    flags = ("--strategy", "random", "--keep-together", "Basket ID", "--out", tmp_path / "out")
    cli("split", tmp_path / "log.csv", *flags, check=True)
    expected = gauge.split(log, "random", keep_together="Basket ID").folds[0].test
    assert baskets(pd.read_csv(tmp_path / "out/test.csv")) == baskets(expected)


def test_a_missing_column_is_refused(gauge, log):
    with pytest.raises(recgauge.InvalidInput, match="Set keep_together to") as caught:
        gauge.split(log, "leave_last", keep_together="order")
    assert (caught.value.reason, caught.value.column) == ("MISSING_COLUMN", "order")


@pytest.mark.parametrize("names", [["a", None, "b"], ["a", "", "b"], [1.0, np.nan, 2.0]], ids=str)
def test_a_missing_value_is_refused(gauge, names):
    with pytest.raises(recgauge.InvalidInput, match="missing") as caught:
        gauge.split({"user": [1, 1, 1], "item": [1, 2, 3], "basket": names}, "random", keep_together="basket")
    assert (caught.value.reason, caught.value.column, caught.value.row) == ("MISSING_VALUE", "basket", 2)


def test_a_refusal_counts_baskets(gauge, log):
    with pytest.raises(recgauge.InvalidInput, match="of 200 baskets"):
        gauge.split(log, "random", test_fraction=0.001, keep_together="Basket ID")
