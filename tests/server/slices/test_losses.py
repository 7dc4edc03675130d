"""A comparison says where a system loses: in which slices, and for which users."""

import html
import json
import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import recgauge
from tests.server.slices.planted import planted
from tests.server.slices.shop import shop

ON_TV = planted(0, lambda rows: rows.old * np.where(rows.device == "tv", 0.1, 1), users=2000)


def recalls(sent):
    """Each test user's recall under each model, with their device."""
    test = sent["test"].assign(
        **{
            name: sent["test"].merge(lists.assign(hit=1.0), how="left").hit.fillna(0).to_numpy()
            for name, lists in sent["recommendations"].items()
        }
    )
    return test.groupby("user").agg({"old": "mean", "new": "mean", "device": "first"})


def test_a_planted_slice_is_named_with_its_share_of_the_difference(gauge):
    result, users = gauge.compare(**ON_TV), recalls(ON_TV)
    (named,), change, on_tv = result.differences[0].slices, users.new - users.old, users.device == "tv"
    assert (named.column, named.segment, named.loses, named.users) == ("test.device", "tv", True, on_tv.sum())
    assert (named.value, named.elsewhere) == approx((change[on_tv].mean(), change[~on_tv].mean()))
    assert named.share == approx(change[on_tv].sum() / change.sum())
    assert named.sentence in " ".join(repr(result).split())
    assert named.sentence in html.unescape(re.sub("<[^>]*>", "", result._report()))


def test_a_planted_genre_is_named_first_although_the_system_wins_overall(gauge):
    sent = planted(1, lambda rows: rows.old * np.where(rows.genres.str.contains("War"), 0.4, 1.5), users=2000)
    (difference,) = gauge.compare(**sent).differences
    first = difference.slices[0]
    assert (difference.verdict, first.segment, first.loses, first.share) == ("better", "War", True, None)


def test_a_larger_error_is_a_loss(gauge):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"user": np.arange(900) // 3, "item": np.arange(900), "rating": 3.0})
    rows["store"] = rng.choice(["north", "south", "west"], 900)
    noise = {"old": 1, "new": np.where(rows.store == "west", 2, 1)}
    predictions = {name: rows.assign(prediction=3 + rng.normal(0, own, 900)) for name, own in noise.items()}
    (difference,) = gauge.compare(predictions=predictions, metrics="rmse", segment_by="test.store").differences
    assert [(each.segment, each.loses) for each in difference.slices] == [("west", True)]


def test_no_slice_is_named_if_the_verdict_is_withheld(gauge):
    (difference,) = gauge.compare(
        **ON_TV | {"train": pd.concat([ON_TV["train"], ON_TV["test"][["user", "item"]]])}
    ).differences
    assert (difference.verdict, difference.slices) == ("withheld", [])


def test_each_users_difference_is_given_on_request_and_survives_saving(gauge, tmp_path):
    sent = planted(2, lambda rows: rows.old, users=12_000) | {"segment_by": None}
    (tmp_path / "reply.json").write_text(gauge.compare(**sent, per_user=True).to_json())
    result, users = recgauge.load(tmp_path / "reply.json"), recalls(sent).rename(index=str)
    assert result.differences[0].per_user == approx((users.new - users.old).to_dict())
    assert result.systems["new"]["recall@10"].per_user == approx(users.new.to_dict())


def test_the_worst_cases_have_both_lists_and_the_held_out_items(gauge):
    tables = shop(requests=3)
    lists = {name: tables[name] for name in ("old", "new")}
    sent = {"test": tables["test"], "recommendations": lists, "metrics": "ndcg(relevant=3)@5", "list_by": "request"}
    (difference,) = gauge.compare(**sent, per_user=True, worst=4).differences
    changes = [case.system_value - case.control_value for case in difference.worst]
    assert changes == approx(sorted(difference.per_user.values())[:4])
    for case, change in zip(difference.worst, changes, strict=True):
        own = {
            name: tables[name].query(f"user == {case.user} and request == {case.list}")
            for name in ("old", "new", "test")
        }
        (shown,) = case.lists
        assert difference.per_user[case.user, case.list] == approx(change)
        assert list(shown.control_items) == own["old"].item.astype(str).tolist()[:5]
        assert list(shown.system_items) == own["new"].item.astype(str).tolist()[:5]
        assert set(shown.held_out) == set(own["test"].query("rating >= 3").item.astype(str))


def test_only_losses_are_worst_cases_and_a_larger_error_is_one(gauge):
    rows = {"user": ["a", "b", "c"], "item": [1, 1, 1], "rating": [3, 3, 3]}
    predictions = {"old": rows | {"prediction": [3, 1, 4]}, "new": rows | {"prediction": [4, 3, 7]}}
    (difference,) = gauge.compare(predictions=predictions, metrics="mae", worst=3).differences
    assert [(case.user, case.control_value, case.system_value) for case in difference.worst] == [
        ("c", 1, 4),
        ("a", 0, 1),
    ]
    with pytest.raises(recgauge.InvalidInput, match="worst is at most 100"):
        gauge.compare(predictions=predictions, metrics="mae", worst=101)


def test_the_command_line_shows_the_worst_cases_as_text(cli, tmp_path):
    for name, items in {"test": ["<b>x", "y"], "old": ["<b>x", "y"], "new": ["z", "y"]}.items():
        pd.DataFrame({"user": ["ann", "bob"], "item": items}).to_csv(tmp_path / f"{name}.csv", index=False)
    line = ["--test=test.csv", "--recommendations=old=old.csv", "--recommendations=new=new.csv", "-m", "mrr"]
    shown = cli("compare", *line, "--worst=1", "--report=page.html", cwd=tmp_path).stdout
    assert ["ann", "1", "0", "<b>x*", "z", "<b>x"] in [row.split() for row in shown.splitlines()]
    assert "&lt;b&gt;x*" in (tmp_path / "page.html").read_text()
    reply = json.loads(cli("compare", *line, "--per-user", "--json", cwd=tmp_path).stdout)
    assert reply["differences"][0]["perUser"]["columns"][1]["numbers"] == [-1, 0]


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_the_frame_has_a_row_for_each_segment(gauge, library):
    users = recalls(ON_TV).reset_index()
    expected = (users.new - users.old).groupby(users.device).mean()
    sliced = gauge.compare(**ON_TV | {"segment_by": "test.device"})
    by_users = gauge.compare(**ON_TV | {"segment_by": "device", "users": users})
    assert len(by_users.to_frame(library)) == len(sliced.to_frame(library, segments=False)) == 1
    for frame in (sliced.to_frame(library), by_users.to_frame(library, segments=True)):
        assert list(map(str, frame["segment"]))[1:] == list(expected.index)
        assert np.asarray(frame["value"])[1:] == approx(expected.to_numpy())
