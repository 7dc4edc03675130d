import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tests.server.checks.logs import found, judged_every_way, served, shuffled

CODE = "several_lists_per_user"
PAIR = ["user", "item"]


def with_column(table, columns, **added):
    return table[columns].assign(**{name: make(table) for name, make in added.items()})


def in_both(lists_each, order, length=5, **added):
    lists, test = served(lists_each, length=length)
    return with_column(lists, PAIR + order, **added), with_column(test, PAIR, **added)


def in_lists(lists_each, order, **added):
    lists, test = served(lists_each)
    return with_column(lists, PAIR + order, **added), test[PAIR]


def other_names():
    lists, test = served([2, 3])
    return (
        with_column(lists, [*PAIR, "score"], page_view=lambda rows: rows.request),
        with_column(test, PAIR, pv=lambda rows: rows.request.astype(str)),
    )


def filtered_lists():
    lists, test = in_lists([2, 3], ["rank"], carousel=lambda rows: "row " + rows.list.astype(str))
    return lists[(lists["rank"] == 1) | (lists.item % 3 > 0)], test


def tied_ranks(method):
    lists, test = served([1], length=10)
    coarse = (lists.score * 5).round()
    return lists[PAIR].assign(rank=coarse.groupby(lists.user).rank(method=method, ascending=False)), test[PAIR]


def sent_twice():
    lists, test = in_lists([1], ["rank"])
    return pd.concat([lists, lists]), test


def pages_of_one_list():
    lists, _ = served([1], length=10)
    lists = with_column(lists, [*PAIR, "rank"], page=lambda rows: (rows["rank"] - 1) // 5)
    return lists, lists.sample(frac=0.2, random_state=0).drop(columns="rank")


def one_log_as_both():
    lists, _ = served([1], length=10)
    random = np.random.default_rng(0)
    log = lists[[*PAIR, "score"]].assign(bought=random.random(len(lists)) < 0.3, row=np.arange(len(lists)))
    return log, log


SEVERAL = {
    "ranks and a request id": (lambda: in_both([1, 2, 4], ["rank"], req=lambda rows: rows.request), "req"),
    "ranks alone": (lambda: in_lists([2, 3], ["rank"]), None),
    "a tenth of the users": (lambda: in_lists([1] * 9 + [2], ["rank"]), None),
    "scores and a session": (
        lambda: in_both([1, 3], ["score"], visit=lambda rows: "s" + rows.request.astype(str)),
        "visit",
    ),
    "scores and days that users share": (
        lambda: in_both([3], ["score"], served_on=lambda rows: "2026-03-0" + (rows.list + 1).astype(str)),
        "served_on",
    ),
    "another name and type in test": (other_names, "page_view"),
    "two models in one table": (lambda: in_lists([2], ["rank"], algo=lambda rows: rows.list), "algo"),
    "positions beside scores": (lambda: in_lists([2], ["score"], position=lambda rows: rows["rank"] - 1), None),
    "gaps in the ranks": (filtered_lists, "carousel"),
    "lists of one item": (lambda: in_both([3], ["rank"], length=1, push=lambda rows: rows.request), "push"),
}
ONE = {
    "the user's country": lambda: in_both([1], ["score"], country=lambda rows: rows.user % 7),
    "one request each": lambda: in_both([1], ["score"], request_id=lambda rows: rows.request),
    "the item's genre": lambda: in_both([1], ["score"], length=20, shelf=lambda rows: rows.item % 4),
    "the item's maker": lambda: in_both([1], ["rank"], length=20, maker=lambda rows: rows.item // 39),
    "tied ranks": lambda: tied_ranks("min"),
    "dense ranks": lambda: tied_ranks("dense"),
    "a list sent twice": sent_twice,
    "pages of one list": pages_of_one_list,
    "an outcome and a row number": one_log_as_both,
}


@pytest.mark.parametrize("case", SEVERAL)
def test_several_lists_are_found_and_their_column_is_named(gauge, by_location, tmp_path, case):
    make, column = SEVERAL[case]
    tables = dict(zip(("recommendations", "test"), make(), strict=True))
    (finding,) = judged_every_way(gauge, by_location, tmp_path, CODE, tables, metrics="hit_rate@5")
    assert finding.severity == "severe"
    assert (f'If "{column}" names' if column else "If a column names") in finding.message


@pytest.mark.parametrize("case", ONE)
def test_one_list_each_passes(gauge, by_location, tmp_path, case):
    tables = dict(zip(("recommendations", "test"), ONE[case](), strict=True))
    assert judged_every_way(gauge, by_location, tmp_path, CODE, tables, metrics="hit_rate@5") == []


def test_a_table_that_is_larger_than_the_sample_is_judged_alike_in_partitions(gauge, by_location):
    lists, test = served([1, 1, 2], users=900, length=20)
    tables = {"recommendations": lists[[*PAIR, "rank", "request"]], "test": test[PAIR]}
    (finding,) = found(gauge.evaluate(**tables, metrics="mrr@5"), CODE)
    mixed = {name: shuffled(table) for name, table in tables.items()}
    assert found(by_location("evaluate", mixed, metrics="mrr@5"), CODE) == [finding]
    share = (lists.groupby("user").list.max() > 0).mean()
    assert finding.figures["share"] != share
    assert finding.figures["share"] == pytest.approx(share, abs=0.03)


def test_the_advice_to_name_the_column_in_list_by_gives_the_right_value(gauge):
    lists, test = in_both([3], ["rank"], day=lambda rows: rows.list)
    (finding,) = found(gauge.evaluate(test=test, recommendations=lists, metrics="hit_rate@5"), CODE)
    assert "list_by=NAME" in finding.message
    cured = gauge.evaluate(test=test, recommendations=lists, metrics="hit_rate@5", list_by="day")
    assert CODE in cured.passed
    assert cured["hit_rate@5"].value == pytest.approx(len(test.merge(lists)) / len(test))


def test_a_list_by_that_is_too_coarse_is_found_and_folds_are_not_lists(gauge, by_location):
    lists, test = in_both([4], ["rank"], day=lambda rows: rows.list // 2, req=lambda rows: rows.request)
    tables = {"recommendations": lists, "test": test}
    (finding,) = found(gauge.evaluate(**tables, metrics="mrr@5", list_by="day"), CODE)
    assert '"req"' in finding.message
    assert found(by_location("evaluate", tables, metrics="mrr@5", list_by="day"), CODE) == [finding]
    lists, test = in_both([3], ["rank"], fold=lambda rows: rows.list)
    assert CODE in gauge.evaluate(test=test, recommendations=lists, metrics="mrr@5").passed


def test_the_advice_to_name_the_training_runs_works(gauge):
    lists, test = in_lists([3], ["rank"], seed=lambda rows: rows.list)
    (finding,) = found(gauge.evaluate(test=test, recommendations=lists, metrics="mrr@5"), CODE)
    assert "replicate_by" in finding.message
    assert CODE in gauge.evaluate(test=test, recommendations=lists, metrics="mrr@5", replicate_by="seed").passed


def test_a_verdict_is_withheld_until_each_model_is_sent_as_a_system(gauge):
    lists, test = in_lists([2], ["rank"], algo=lambda rows: rows.list)
    old, new = (lists[lists.algo == number] for number in (0, 1))
    merged = gauge.compare(test=test, recommendations={"old": old, "both": lists}, metrics="mrr@5")
    assert [finding.subject for finding in found(merged, CODE)] == ["both"]
    assert merged.differences[0].verdict == "withheld"
    assert CODE in gauge.compare(test=test, recommendations={"old": old, "new": new}, metrics="mrr@5").passed


def test_no_type_of_unread_column_refuses_the_call(by_location):
    lists, test = served([1], users=300)

    def with_oddities(table):
        counts = np.arange(len(table)) % 3
        gaps = counts == 2
        odd = {
            "half": pa.array(counts.astype(np.float16)),
            "nothing": pa.nulls(len(table)),
            "flag": pa.array(counts > 0, mask=gaps),
            "endless": pa.array(np.where(counts, np.inf, 1e300)),
            "money": pa.array(counts, mask=gaps).cast(pa.decimal128(30, 2)),
            "moment": pa.array(counts, pa.timestamp("ns", "UTC"), mask=gaps),
            "clock": pa.array(counts, pa.time64("ns")),
            "span": pa.array(counts, pa.duration("s")),
            "bytes": pa.array([bytes([255, count]) for count in counts], mask=gaps),
            "list": pa.array([[count] for count in counts]),
            "record": pa.array([{"a": count} for count in counts]),
        }
        return {"user": table.user, "item": table.item, **odd}

    tables = {"recommendations": with_oddities(lists) | {"rank": lists["rank"]}, "test": with_oddities(test)}
    assert CODE in by_location("evaluate", tables, metrics="mrr@5").passed
