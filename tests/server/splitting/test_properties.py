"""What holds for every strategy and option."""

from collections import Counter

import numpy as np
import pytest

from tests.server.splitting.samples import awkward, records, take

DROPS = {"drop_cold_users": True, "drop_cold_items": True, "drop_repeats": True}
CORE = {"min_user_rows": 3, "min_item_rows": 2}
PLANS = [
    ("random", {}),
    ("random", {"test_fraction": 0.3, "validation_fraction": 0.2, **DROPS, **CORE}),
    ("user_stratified", {"validation_fraction": 0.1}),
    ("user_stratified", {"n": 2, "validation_n": 1, **CORE}),
    ("k_fold", {"folds": 3, "validation_fraction": 0.1}),
    ("k_fold", {"folds": 3, "stratified": True, **DROPS}),
    ("leave_last", {}),
    ("leave_last", {"n": 2, "validation_n": 2, **DROPS, **CORE}),
    ("leave_last", {"test_fraction": 0.4, "validation_fraction": 0.2}),
    ("temporal", {"validation_fraction": 0.2}),
    ("temporal", {"at": 22, "validation_at": 17, **DROPS, **CORE}),
    ("rolling", {"folds": 2, "test_fraction": 0.4, "gap": 2, "validation_fraction": 0.2}),
    ("rolling", {"folds": 3, "window": 4}),
    ("rolling", {"folds": 2, "at": 12, "window": 5, "gap": 1, **CORE}),
    ("new_users", {"validation_fraction": 0.2}),
    ("new_users", {"folds": 3, "history": 2, "validation_fraction": 0.2, **CORE}),
    ("prequential", {}),
    ("prequential", {"n": 3}),
    ("prequential", {"test_fraction": 0.5, **CORE}),
    ("prequential", {"new_users": True, "folds": 2, "history": 1}),
]
SEEDS = range(2)


def each(*strategies):
    plans = [plan for plan in PLANS if not strategies or plan[0] in strategies]
    return pytest.mark.parametrize(("strategy", "options"), plans, ids=str)


def parts(fold):
    return {name: getattr(fold, f"{name}_rows") for name in ("train", "validation", "test", "history")}


@each()
def test_every_row_is_in_one_part_or_counted_as_dropped(gauge, strategy, options):
    for seed in SEEDS:
        log = awkward(seed)
        for fold in gauge.split(log, strategy, seed=seed, **options).folds:
            rows = [*fold.train_rows, *fold.validation_rows, *fold.test_rows]
            assert len(set(rows)) == len(rows) == len(log["user"]) - sum(fold.dropped.values())
            assert set(fold.history_rows) <= set(fold.train_rows)
            if strategy != "rolling" and options.keys().isdisjoint(DROPS | CORE):
                assert not fold.dropped


@each()
def test_the_statistics_describe_the_rows(gauge, strategy, options):
    log = awkward(0)
    split = gauge.split(log, strategy, **options)
    for fold, message in zip(split.folds, split.reply.folds, strict=True):
        for name, rows in parts(fold).items():
            part, stated = take(log, rows), getattr(message, name)
            assert (stated.rows, stated.users, stated.items) == (len(rows), len({*part["user"]}), len({*part["item"]}))
            if len(rows):
                assert (int(stated.first_time), int(stated.last_time)) == (
                    min(part["timestamp"]),
                    max(part["timestamp"]),
                )
        cold = [len({*log[role][fold.test_rows]} - {*log[role][fold.train_rows]}) for role in ("user", "item")]
        assert [fold.cold_users, fold.cold_items] == cold


@pytest.mark.slow
@each()
def test_shuffling_the_rows_changes_nothing(gauge, strategy, options):
    def contents(log, seed):
        folds = gauge.split(log, strategy, seed=seed, **options).folds
        rows = [rows for fold in folds for rows in (*parts(fold).values(), *(step for _, step in fold.steps()))]
        return [records(log, each) for each in rows]

    for seed in SEEDS:
        log = awkward(seed)
        log["item"] %= 3 + 9 * seed if "drop_repeats" not in options else 50
        assert contents(take(log, np.random.default_rng(seed).permutation(240)), seed) == contents(log, seed)


@each("temporal", "rolling")
def test_temporal_folds_hold_no_future(gauge, strategy, options):
    for seed in SEEDS:
        log = awkward(seed)
        split, time, previous = gauge.split(log, strategy, **options), log["timestamp"], -1
        for fold in split.folds:
            start = time[fold.test_rows].min()
            assert time[[*fold.train_rows, *fold.validation_rows]].max() < start - options.get("gap", 0)
            assert time[fold.train_rows].max() < time[fold.validation_rows].min(initial=start)
            assert previous < start
            previous = time[fold.test_rows].max()
        assert {"future_leakage", "tied_timestamps"} <= set(split.passed)


@each("prequential")
def test_a_step_predicts_one_row_of_each_user_from_their_past(gauge, strategy, options):
    log = awkward(1)
    user, time = log["user"], log["timestamp"]
    for fold in gauge.split(log, strategy, **options).folds:
        revealed = set(fold.train_rows)
        for known, wanted in fold.steps():
            assert set(known) == revealed
            assert set(Counter(user[wanted]).values()) == {1}
            assert all((time[known[user[known] == user[row]]] <= time[row]).all() for row in wanted)
            revealed |= set(wanted)
        assert revealed == {*fold.train_rows, *fold.test_rows}


@each("random", "user_stratified", "k_fold", "leave_last", "new_users")
def test_another_seed_gives_another_split(gauge, strategy, options):
    one, other = (gauge.split(awkward(0), strategy, seed=seed, **options).folds[0] for seed in (0, 1))
    assert set(one.test_rows) != set(other.test_rows)
