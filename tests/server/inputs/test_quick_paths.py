"""Large tables take quick paths. Each gives what a slow, obvious reference gives, or what a small table's path does."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import recgauge
from recgauge_server.arrays.grouping import Groups, group_by
from recgauge_server.arrays.stretches import grouped, in_order_of, row_numbers
from recgauge_server.tables.kept import HoldsArrays, MemoryCache
from recgauge_server.tables.plain_numerals import plain_doubles, plain_ids
from tests.servers import running_server

pytestmark = pytest.mark.slow

USERS = 60_000
METRICS = ["mrr@5", "hit_rate@2"]


@pytest.fixture(scope="module")
def tables():
    """Uneven lists of users in no order of id, some of whom come back later in the table, and a repeated item."""
    random = np.random.default_rng(0)
    users, items = random.choice(10**9, USERS, replace=False), random.choice(10**9, 40, replace=False)
    sizes = Groups.of_sizes(random.integers(1, 14, USERS))
    item = items[(sizes.spread(random.integers(40, size=USERS)) + 3 * sizes.places()) % 40]
    lists = pd.DataFrame({"user": sizes.spread(users), "item": item, "score": random.random(sizes.rows).round(9)})
    again = lists.tail(500).assign(score=lambda table: -1 - table.score)
    test = pd.DataFrame({"user": users, "item": random.choice(items, USERS)})
    return {"recommendations": pd.concat([again, lists], ignore_index=True), "test": test}


def by_pandas(recommendations, test):
    ranks = recommendations.groupby("user").score.rank(ascending=False, method="first")
    best = recommendations.assign(rank=ranks).merge(test).groupby("user")["rank"].min()
    return [(1 / best[best <= 5]).sum() / len(test), (best <= 2).sum() / len(test)]


def scored(gauge, **tables):
    result = gauge.evaluate(**tables, metrics=METRICS)
    return [each.value for each in result.values()], result.to_dict()["provenance"]["tables"]


@pytest.mark.parametrize("form", ["frame", "shuffled", "text", "csv", "parquet"])
def test_every_form_gives_the_values_of_pandas_and_one_fingerprint(gauge, tables, tmp_path, form):
    def given(name, table):
        if form in ("csv", "parquet"):
            getattr(table, f"to_{form}")(tmp_path / f"{name}.{form}", index=False)
            return tmp_path / f"{name}.{form}"
        forms = {"frame": table, "shuffled": table.sample(frac=1, random_state=0)}
        return forms[form] if form in forms else table.astype({"user": str, "item": str})

    values, summaries = scored(gauge, **{name: given(name, table) for name, table in tables.items()})
    assert values == pytest.approx(by_pandas(**tables), rel=1e-12)
    assert summaries == scored(gauge, **tables)[1]


def test_what_is_kept_of_an_upload_serves_calls_that_read_it_differently(gauge, tables):
    lists, test = tables["recommendations"].assign(other=lambda table: -table.score), tables["test"]
    upload = gauge.upload(lists)
    fewer = test[::2].assign(item=lambda table: table.item.where(table.user % 3 > 0, 7))
    seen = []
    for own_test, score in [(test, "score"), (fewer, "score"), (test, "other"), (test, "score")]:
        values, summaries = scored(gauge, recommendations=upload, test=own_test, columns={"score": score})
        assert values == pytest.approx(by_pandas(lists.assign(score=lists[score]), own_test), rel=1e-12)
        seen.append(next(each["fingerprint"] for each in summaries if each["rows"] in (len(lists), str(len(lists)))))
    assert seen[0] == seen[1] == seen[3] != seen[2]


@pytest.mark.parametrize("column", ["user", "item"])
def test_a_missing_text_is_named(gauge, tables, column):
    lists = tables["recommendations"].astype({column: "string"})
    lists.loc[370_001, column] = None
    with pytest.raises(recgauge.InvalidInput, match="row 370002: the id is missing"):
        scored(gauge, recommendations=lists, test=tables["test"])


@pytest.mark.parametrize("cell", ["007", " 7", "7 ", "-7", "+7", "7.0", "", "NA", "0x7", "1" * 19, "\u0667"])
def test_one_cell_that_is_no_plain_id_sends_the_column_to_the_general_rules(cell):
    plain = [str(number) for number in range(70_000)]
    assert plain_ids(pa.chunked_array([plain[:5], [], pa.array(plain)[5:]])).tolist() == list(range(70_000))
    assert plain_ids(pa.chunked_array([plain, ["1", cell]])) is None


@pytest.mark.parametrize("cell", ["1,5", " 7", "", "nan", "inf", "true", "0x7", "9007199254740993"])
def test_one_cell_that_is_no_plain_number_sends_the_column_to_the_general_rules(cell):
    plain = ["-1.5", "2e-3", "0.1", "7"] * 20_000
    assert plain_doubles(pa.chunked_array([plain])).tolist() == list(map(float, plain))
    assert plain_doubles(pa.chunked_array([plain, [cell]])) is None


@pytest.mark.parametrize("length", [1, 9])
def test_grouping_and_sorting_are_numpys(length):
    random = np.random.default_rng(length)
    codes = np.repeat(random.integers(70_000, size=900_000 // length), length).astype(np.int32)
    codes[-700:] = 5
    expected, keys = np.argsort(codes, kind="stable"), random.integers(9, size=len(codes))
    for groups, order in (grouped(codes, 70_000), group_by(codes, 70_000)):
        assert np.array_equal(row_numbers(order, np.arange(0, len(codes), 99)), expected[::99])
        assert np.array_equal(in_order_of(keys / 2, order), keys[expected] / 2)
        assert np.array_equal(row_numbers(order), expected)
        assert np.array_equal(groups.sizes, np.bincount(codes, minlength=70_000))
    assert np.array_equal(groups.order_by(keys), np.lexsort((keys, groups.owners)))
    rows = np.flatnonzero(keys == 0)
    assert np.array_equal(groups.among(rows).offsets, np.searchsorted(rows, groups.offsets))


@dataclass
class Sized(HoldsArrays):
    nbytes: int = 100_000

    def detached(self):
        return self


def test_the_memory_cache_drops_what_was_used_longest_ago():
    memory, computed = MemoryCache(250_000), []
    for key in "abacab":
        memory.get(key, lambda key=key: computed.append(key) or Sized())
    assert "".join(computed) == "abcb"


def test_written_dates_have_the_fingerprint_of_any_text_in_any_order(gauge, tmp_path):
    """Only a column that starts with a date takes the quick path, so the two orders take different ones."""
    rows = ["1,A,1,2026-01-02 10:00", "2,A,2, 2026-01-03 ", "3,B,2,", "4,B,5,2026-01-03", "5,B,5,unknown"]
    prints = []
    for name, ordered in (("quick", rows), ("general", rows[::-1])):
        (file := tmp_path / f"{name}.csv").write_text("\n".join(["user,group,y,joined", *ordered]))
        result = gauge.compare_experiment(file, metrics="y", assignment="random", segment_by="joined")
        (summary,) = result.to_dict()["provenance"]["tables"]
        prints.append(summary["fingerprint"])
    assert prints[0] == prints[1]


def test_what_is_kept_of_an_upload_does_not_change_with_its_damaged_file():
    """The server notices the damage and is sent the table again, which has the same id as before."""
    random = np.random.default_rng(0)
    items = np.concatenate([random.choice(500, 10, replace=False) for _ in range(2000)])
    lists = pd.DataFrame({"user": np.repeat(random.choice(10**9, 2000, replace=False), 10), "item": items})
    test = lists.groupby("user").head(3)
    with running_server() as server, recgauge.Client(server.address) as gauge:
        upload = gauge.upload(lists)

        def precision():
            return gauge.evaluate(test=test, recommendations=upload, metrics="precision@10")["precision@10"].value

        assert precision() == pytest.approx(0.3)
        with (server.data_dir / f"{upload.id}.table").open("r+b") as file:
            file.seek(file.read().index(items[:50].astype(np.uint16).tobytes()))
            file.write(bytes(4096))
        assert precision() == pytest.approx(0.3)


def test_a_kept_fingerprint_is_not_used_under_another_list_by():
    """A row with no user is given one after its list, so the fingerprint depends on the column that names lists."""
    random = np.random.default_rng(0)
    log = pd.DataFrame({name: random.integers(40, size=400) for name in ("user", "visit", "page")})
    test = log.assign(item=random.permutation(400))
    train = log.assign(item=random.permutation(400), user=log.user.where(log.index % 3 > 0))

    def fingerprints(*flags):
        with recgauge.Client.local(*flags) as gauge:
            tables = {"train": gauge.upload(train), "test": test, "recommendations": test}
            results = [gauge.evaluate(**tables, metrics="novelty@5", list_by=name) for name in ("visit", "page")]
        return [[table["fingerprint"] for table in each.to_dict()["provenance"]["tables"]] for each in results]

    assert fingerprints() == fingerprints("--max-kept-bytes=1")
