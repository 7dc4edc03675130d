"""Each strategy, against a hand-worked case or a slow reference."""

import csv
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import parquet

from tests.server.splitting.samples import awkward, by_user, findings, records, table, take


def held_out(gauge, log, strategy, **options):
    return [fold.test_rows.tolist() for fold in gauge.split(log, strategy, **options).folds]


@pytest.mark.parametrize("start", [1_700_000_000, 1_700_000_000_000_000_000])
def test_timestamps_keep_64_bits(gauge, start):
    log = table("uuu", "abc", timestamp=[start + 50, start + 10, start + 30])
    assert held_out(gauge, log, "leave_last", n=1) == [[0]]


def test_a_per_user_split_trains_on_the_future_of_other_users(gauge):
    split = gauge.split(table("uuvv", "abbc", timestamp=[1, 2, 5, 6]), "leave_last", n=1)
    assert split.folds[0].test_rows.tolist() == [1, 3]
    assert findings(split)["future_leakage"].figures["share"] == 0.5


def test_a_user_with_one_row_stays_in_train(gauge):
    (fold,) = gauge.split(table("uuv", "abc", timestamp=[1, 2, 3]), "leave_last", n=1).folds
    assert (fold.train_rows.tolist(), fold.test_rows.tolist(), fold.users_too_short) == ([0, 2], [1], 1)


@pytest.mark.parametrize(("fraction", "rows", "count"), [(0.29, 100, 29), (0.15, 10, 2), (0.14, 10, 1), (None, 50, 10)])
@pytest.mark.parametrize("strategy", ["random", "user_stratified"])
def test_a_fraction_is_rounded_to_nearest(gauge, strategy, fraction, rows, count):
    (tested,) = held_out(gauge, table([1] * rows, range(rows)), strategy, test_fraction=fraction, seed=7)
    assert len(tested) == count


@pytest.mark.parametrize("kind", [int, str])
def test_the_seed_alone_decides_a_split(gauge, kind):
    """Pinned: a change here changes every split that anyone has published."""
    log = table([kind(row % 4) for row in range(20)], map(kind, range(20)), timestamp=[0] * 20)
    strategies = ["random", "leave_last", "new_users"] * 3
    with ThreadPoolExecutor(4) as pool:
        splits = list(pool.map(lambda strategy: held_out(gauge, log, strategy, seed=7)[0], strategies))
    assert splits == [[0, 1, 3, 6], [0, 1, 3, 6], [0, 4, 8, 12, 16]] * 3


def test_every_row_is_as_likely_to_be_held_out(gauge):
    log = table(np.repeat(np.arange(4000), 4), np.tile([0, 0, 1, 2], 4000), timestamp=np.zeros(16000, int))
    for strategy, options in [("random", {"test_fraction": 0.25}), ("leave_last", {}), ("user_stratified", {"n": 1})]:
        counts = np.bincount(np.array(held_out(gauge, log, strategy, **options)[0]) % 4)
        assert abs(counts - 1000).max() < 4 * np.sqrt(4000 * 0.25 * 0.75)


@pytest.mark.parametrize(
    "values",
    [pa.array(map(Decimal, range(8))), pa.array(np.arange(8, dtype="f2")), pa.array([b"%d" % n for n in range(8)])],
)
def test_copies_of_a_pair_are_told_apart_by_any_plain_column(gauge, tmp_path, values):
    log, found = pa.table(table("u" * 8, "a" * 8, extra=values)), []
    for order in (np.arange(8), np.roll(np.arange(8), 3)):
        parquet.write_table(log.take(order), tmp_path / "log.parquet")
        found.append(set(order[held_out(gauge, tmp_path / "log.parquet", "random")[0]]))
    assert found[0] == found[1]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n", [1, 3])
def test_leave_last_takes_the_end_of_each_sorted_history(gauge, seed, n):
    log = {**awkward(seed), "timestamp": np.random.default_rng(seed).permutation(240) - 100.5}
    test, validation = [], []
    for rows in by_user(log).values():
        rows = sorted(rows, key=lambda row: log["timestamp"][row])
        test += rows[-n:] if len(rows) > n else []
        validation += rows[-n - 2 : -n] if len(rows) > n + 2 else []
    (fold,) = gauge.split(log, "leave_last", n=n, validation_n=2).folds
    assert (fold.test_rows.tolist(), fold.validation_rows.tolist()) == (sorted(test), sorted(validation))
    assert fold.users_too_short == sum(len(rows) <= n for rows in by_user(log).values())


@pytest.mark.parametrize("strategy", ["user_stratified", "leave_last"])
def test_a_share_of_each_user_leaves_them_a_row_in_train(gauge, strategy):
    log = awkward(0)
    tested = Counter(log["user"][held_out(gauge, log, strategy, test_fraction=0.75)[0]])
    assert tested == Counter(
        {user: min((3 * len(rows) + 2) // 4, len(rows) - 1) for user, rows in by_user(log).items()}
    )


def test_k_fold_tests_each_row_once_in_even_parts(gauge):
    folds = held_out(gauge, awkward(0), "k_fold", folds=7)
    assert sorted(np.concatenate(folds)) == list(range(240))
    assert {len(rows) for rows in folds} == {34, 35}


def test_stratified_folds_deal_each_user_evenly(gauge):
    log = awkward(0)
    folds = held_out(gauge, log, "k_fold", folds=4, stratified=True)
    for rows in by_user(log).values():
        counts = [len(set(rows) & set(fold)) for fold in folds]
        assert max(counts) - min(counts) <= 1
        assert sum(counts) == (len(rows) if len(rows) > 1 else 0)


@pytest.mark.parametrize("history", [0, 2])
def test_new_users_are_each_tested_once_and_reveal_only_their_first_rows(gauge, history):
    log, tested = awkward(2), []
    user, time = log["user"], log["timestamp"]
    for fold in gauge.split(log, "new_users", folds=4, history=history, validation_fraction=0.2).folds:
        tested += set(user[fold.test_rows])
        assert set(user[fold.test_rows]).isdisjoint(user[fold.validation_rows])
        for each in set(user[[*fold.test_rows, *fold.validation_rows]]):
            known = [row for row in fold.train_rows if user[row] == each]
            assert sorted(time[known]) == sorted(time[user == each])[:history]
            assert set(known) <= set(fold.history_rows)
    assert sorted(tested) == sorted(each for each, rows in by_user(log).items() if len(rows) > history)


def test_a_temporal_cut_keeps_equal_timestamps_together(gauge):
    log = table("uvwxy", "abcde", timestamp=[1, 2, 3, 3, 3])
    assert (
        held_out(gauge, log, "temporal", test_fraction=0.2) == held_out(gauge, log, "temporal", at=2.5) == [[2, 3, 4]]
    )


def test_rolling_windows_train_on_their_past_less_the_gap(gauge):
    log = table("u" * 10, range(10), timestamp=list(range(10)))
    folds = gauge.split(log, "rolling", folds=2, at=4, window=2, gap=1).folds
    assert [(fold.train_rows.tolist(), fold.test_rows.tolist(), fold.dropped) for fold in folds] == [
        ([0, 1, 2], [4, 5], {"gap": 1, "later": 4}),
        ([0, 1, 2, 3, 4], [6, 7], {"gap": 1, "later": 2}),
    ]
    assert held_out(gauge, log, "rolling", folds=2, window=3) == [[4, 5, 6], [7, 8, 9]]
    assert held_out(gauge, log, "rolling", folds=2, test_fraction=0.4) == [[6, 7], [8, 9]]


@pytest.mark.parametrize(("users", "items"), [(4, 0), (0, 4), (3, 3), (5, 4)])
@pytest.mark.parametrize("seed", range(3))
def test_the_core_is_what_dropping_again_and_again_leaves(gauge, seed, users, items):
    log, kept, before = awkward(seed), list(range(240)), None
    while kept != before:
        of_user, of_item, before = Counter(log["user"][kept]), Counter(log["item"][kept]), kept
        kept = [row for row in kept if of_user[log["user"][row]] >= users and of_item[log["item"][row]] >= items]
    (fold,) = gauge.split(log, "random", min_user_rows=users, min_item_rows=items).folds
    assert sorted([*fold.train_rows, *fold.test_rows]) == kept
    assert fold.dropped == {"min_rows": 240 - len(kept)}
    assert records(fold.test) == records(gauge.split(take(log, kept), "random").folds[0].test)


@pytest.mark.parametrize("causes", [["cold_user"], ["cold_item"], ["repeat"], ["cold_user", "cold_item", "repeat"]])
def test_drops_remove_only_the_held_out_rows_that_they_name(gauge, causes):
    log, plan = awkward(3), {"at": 16, "validation_at": 10}
    pairs = list(zip(log["user"], log["item"], strict=True))
    (whole,) = gauge.split(log, "temporal", **plan).folds
    train = [pairs[row] for row in whole.train_rows]
    users, items = zip(*train, strict=True)

    def cause(row):
        holds = {"cold_user": pairs[row][0] not in users, "cold_item": pairs[row][1] not in items}
        return next((name for name in causes if holds.get(name, pairs[row] in train)), None)

    (fold,) = gauge.split(log, "temporal", **plan, **{f"drop_{name}s": True for name in causes}).folds
    assert fold.train_rows.tolist() == whole.train_rows.tolist()
    assert fold.test_rows.tolist() == [row for row in whole.test_rows if not cause(row)]
    assert fold.validation_rows.tolist() == [row for row in whole.validation_rows if not cause(row)]
    assert fold.dropped == Counter(filter(None, map(cause, [*whole.test_rows, *whole.validation_rows])))
    assert set(fold.dropped) == set(causes)


def test_movietweetings_is_cut_into_its_published_train_and_test(cli, data, tmp_path):
    folder = data / "movietweetings"
    run = cli("split", folder / "ratings.dat", "--strategy=temporal", "--at=1375229568", "--out", tmp_path)
    assert "2,376 test users" in run.stdout
    for name in ("train.csv", "test.csv"):
        ours, theirs = (sorted(csv.reader((each / name).read_text().splitlines())) for each in (tmp_path, folder))
        assert ours == theirs
