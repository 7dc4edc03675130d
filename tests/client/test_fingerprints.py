"""A table's fingerprint follows its content, not its form."""

import pandas as pd
import pytest

TEST = pd.DataFrame({"user": [1, 1, 2], "item": ["a", "007", "a"], "rating": [4.5, 3, 5]})
LISTS = pd.DataFrame({"user": [1, 1, 2], "item": ["a", "b", "a"], "score": [0.9, 0.1, 0.3]})
LOG = pd.DataFrame({"user": [1, 2, 3, 4], "group": list("AABB"), "y": [1, 2.5, 3, 4]})


@pytest.fixture
def prints(gauge):
    def of(test=TEST, recommendations=LISTS, log=LOG):
        results = [
            gauge.evaluate(test=test, recommendations=recommendations, metrics="ndcg(relevant=4)@2"),
            gauge.compare_experiment(log, metrics="y", assignment="random"),
        ]
        return {table.name: table.fingerprint for result in results for table in result.reply.provenance.tables}

    return of


def test_row_order_changes_nothing(prints):
    assert prints(TEST[::-1], LISTS[::-1], LOG[::-1]) == prints()


def test_a_file_and_a_dataframe_agree(prints, tmp_path):
    paths = [tmp_path / f"{number}.csv" for number in range(3)]
    for table, path in zip((TEST, LISTS, LOG), paths, strict=True):
        table.to_csv(path, index=False)
    assert prints(*paths) == prints()


@pytest.mark.parametrize(
    ("name", "changed"),
    [
        ("test", TEST.assign(rating=[4.5, 3, 4])),
        ("test", TEST.assign(rating=[3, 4.5, 5])),
        ("test", TEST.assign(item=["a", "7", "a"])),
        ("recommendations", LISTS.assign(score=[0.9, 0.1, 0.31])),
        ("log", LOG.assign(y=[1, 2.5, 3, 5])),
        ("log", LOG.assign(group=list("ABAB"))),
        ("log", LOG.assign(user=[1, 2, 3, 5])),
    ],
)
def test_a_changed_value_changes_that_tables_alone(prints, name, changed):
    before, after = prints(), prints(**{name: changed})
    assert [table for table in before if before[table] != after[table]] == [name]


def test_row_order_counts_where_it_is_the_ranking(prints):
    bare = LISTS[["user", "item"]]
    assert prints(recommendations=bare) != prints(recommendations=bare[::-1])
