"""Every reply accounts for every column, and says so wherever it is shown."""

import numpy as np
import pytest

from tests.server.checks.logs import watched

LISTS, PAIRS = watched()
TEST = PAIRS.rename(columns={"user": "userId"}).assign(stars=PAIRS.item % 5 + 1, device="tv", minutes=PAIRS.item % 7)
ITEMS = {"item": np.arange(120) * 13, "title": ["t"] * 120, "blurb": ["b"] * 120, "pace": np.arange(120) % 4 + 1}
USERS = {"user": LISTS.user.unique(), "plan": LISTS.user.unique() % 2, "age": LISTS.user.unique() % 60}


def account(result):
    """For each table: the columns that were read by name, those that were not read, and what was made of them."""
    return {
        table.name: (table.named_columns, table.unread_columns, {use.use: use.columns for use in table.uses})
        for table in result.reply.provenance.tables
    }


def test_evaluate_accounts_for_every_column_in_memory_and_by_location(gauge, by_location):
    tables = {"test": TEST, "recommendations": LISTS.assign(model="als"), "items": ITEMS, "users": USERS}
    options = {"metrics": ["ndcg@5", "recall(relevant=4)@5", "diversity@5"], "segment_by": "plan"}
    expected = {
        "test": ([], ["device", "minutes"], {"every row is relevant": [], "relevant if at least 4": ["stars"]}),
        "recommendations": ([], ["model"], {}),
        "items": (["pace"], ["title", "blurb"], {"item features": ["pace"]}),
        "users": (["plan"], ["age"], {}),
    }
    assert account(gauge.evaluate(**tables, **options)) == expected
    assert account(by_location("evaluate", tables, **options)) == expected


def test_the_terminal_markdown_and_the_report_say_it(gauge, tmp_path):
    test = PAIRS.assign(rel=PAIRS.item % 2, **{"<b>note": "x"})
    result = gauge.compare(test=test, recommendations={"a": LISTS, "b": LISTS[::2]}, metrics="mrr@5")
    result.save_report(tmp_path / "report.html")
    read = "Read test as user, item, relevance=rel; relevant if above 0: rel; not read: "
    shown = " ".join(repr(result).split())
    assert read + "<b>note." in shown
    assert 'Read recommendations "a", recommendations "b" as user, item, rank.' in shown
    assert read + "&lt;b&gt;note." in result.to_markdown()
    assert read + "&lt;b&gt;note." in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_an_experiment_says_what_was_summed_per_user(gauge):
    log = TEST.assign(variant=TEST.userId % 2)
    options = {"metrics": ["minutes", "mean(stars,per_user=max)"], "assignment": "random"}
    uses = {"largest per user": ["stars"], "summed per user": ["minutes"]}
    result = gauge.compare_experiment(log, **options)
    assert account(result) == {"log": (["stars", "minutes"], ["item", "device"], uses)}
    assert "summed per user: minutes" in result.to_markdown()
    one_row_each = gauge.compare_experiment(log.drop_duplicates("userId"), **options)
    assert account(one_row_each) == {"log": (["stars", "minutes"], ["item", "device"], {})}


def test_own_scores_and_aggregates_list_their_unread_columns(gauge):
    scores = gauge.compare(scores={"a": USERS, "b": USERS}, metrics="age")
    assert account(scores)['scores "a"'] == (["age"], ["plan"], {})
    sums = {"group": ["A", "B"], "n": [90, 80], "mean": [1, 2], "sd": [1, 1], "owner": ["x", "y"]}
    assert account(gauge.compare_experiment(aggregates=sums, assignment="random")) == {
        "aggregates": ([], ["owner"], {})
    }


def test_a_split_and_a_perturbation_list_their_unread_columns(gauge):
    log = PAIRS.assign(device="tv").iloc[[0, *range(len(PAIRS))]]  # Copies are told apart by all their columns.
    for result in (gauge.split(log, "random"), gauge.perturb(log, "drop", fraction=0.1)):
        assert list(account(result).values()) == [([], ["device"], {})]
        assert "not read: device." in result.to_markdown()


@pytest.mark.parametrize("users", [1, 150])
def test_a_column_that_cannot_follow_its_lists_is_unread(gauge, by_location, users):
    lists = LISTS.groupby("user").item.agg(list).rename("items").reset_index().head(users)
    tables = {
        "test": PAIRS.iloc[np.tile(np.arange(len(PAIRS)), 4)],
        "recommendations": lists.assign(past=lists["items"]),
    }
    for result in (gauge.evaluate(**tables, metrics="mrr@5"), by_location("evaluate", tables, metrics="mrr@5")):
        assert account(result)["recommendations"] == ([], ["past"], {})


def test_a_very_wide_table_leaves_the_reply_small(gauge):
    wide = {f"{number:04}" + "x" * 4000: [0] for number in range(100)}
    result = gauge.evaluate(test={"user": [1], "item": [2], **wide}, recommendations=LISTS, metrics="user_coverage")
    assert result.reply.ByteSize() < 100 * 4000 / 2
    assert result.reply.provenance.tables[0].unread_count == 100
    assert "and 94 more" in result.to_markdown()
