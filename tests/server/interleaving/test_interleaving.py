"""`compare_interleaved`, through the server."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import recgauge
from tests.cures.doors import Text, by_command, by_sdk
from tests.server.interleaving.drafts import drafted


@pytest.fixture(scope="module")
def log():
    return pd.DataFrame(drafted(1, users=1500, edge=0.4, taste=0.5)).sample(frac=1, random_state=0)


def found(result):
    return {each.code: each for each in result.findings}


@pytest.mark.parametrize("metric", ["click", "minutes"])
def test_the_preference_is_the_mean_sign_of_each_users_lead(gauge, log, metric):
    totals = log.pivot_table(metric, "user", "team", "sum", fill_value=0)
    lead = (totals["B"] - totals["A"]).round(6)
    signs, users = np.sign(lead), len(lead)
    # The padded t adds half a user at -1 and half a user at 1.
    centre = signs.sum() / (users + 1)
    error = (((signs**2).sum() + 1) / (users + 1) - centre**2) ** 0.5 / users**0.5
    result = gauge.compare_interleaved(log, metrics=[metric], control="A")
    (difference,) = result.differences
    assert (difference.system, difference.verdict, difference.value) == ("B", "better", approx(signs.mean()))
    assert (difference.low, difference.high) == approx(stats.t.interval(0.95, users - 1, centre, error))
    assert difference.p_value == approx(2 * stats.t.sf(centre / error, users - 1))
    assert (difference.wins, difference.ties, difference.losses) == tuple((signs == each).sum() for each in (1, 0, -1))
    assert result.systems["A"][metric].value == approx((lead < 0).mean())
    assert [(view.kind, view.value) for view in difference.views] == [("credit", approx(lead.mean()))]
    assert not result.findings and list(result.not_run) == ["significant_but_trivial"]
    assert {"unequal_impressions", "unequal_first_places", "not_a_team_draft"} <= set(result.passed)


def test_an_item_of_neither_team_earns_no_credit_and_rounding_breaks_no_tie(gauge):
    rows = [("ann", 1, "both", 9), ("ann", 2, "A", 1), ("ann", 3, "B", 0), ("bob", 1, None, 9), ("bob", 2, "B", 2)]
    rows += [("cy", 1, "A", 0.1), ("cy", 2, "B", 0.3), ("cy", 3, "A", 0.2), ("di", 1, "B", 1)]
    table = pd.DataFrame(rows, columns=["user", "position", "team", "spent"]).assign(request=1)
    result = gauge.compare_interleaved(table, metrics="spent", control="B")
    (difference,) = result.differences
    assert (difference.system, difference.wins, difference.ties, difference.losses) == ("A", 1, 1, 2)
    assert (difference.value, difference.views[0].value) == approx((-1 / 4, -2 / 4))
    assert list(found(result)) == ["too_little_data"]


def test_a_decision_heeds_the_primary_and_the_guardrails(gauge, log):
    def action(**options):
        return gauge.compare_interleaved(log, primary="click", **options).decision.action

    assert action(control="A", guardrails={"minutes": 0.01}) == "ship"
    assert action(control="A", guardrails={"minutes": "2%"}, lower_is_better="minutes") == "reject"
    assert action(control="B") == "reject"


def test_a_biased_coin_withholds_the_verdict_that_it_would_have_made(gauge):
    result = gauge.compare_interleaved(drafted(2, users=3000, coin=0.8), primary="click", control="A")
    assert result.differences[0].p_value < 0.001
    assert (result.differences[0].verdict, result.decision.action) == ("withheld", "withheld")
    assert found(result)["unequal_first_places"].figures["share"] == approx(0.8, abs=0.02)
    assert "unequal_impressions" in result.passed


def test_losing_one_teams_low_rows_withholds_the_verdict(gauge, log):
    result = gauge.compare_interleaved(log.query("team != 'A' or position < 6"), metrics="click")
    assert result.differences[0].verdict == "withheld"
    assert found(result)["unequal_impressions"].message.startswith('"B" has')
    assert "unequal_first_places" in result.passed


def test_lists_that_no_draft_could_make_are_counted(gauge, log):
    one_team_each = log.assign(team=np.where(log["request"] % 2, "A", "B"))
    finding = found(gauge.compare_interleaved(one_team_each, metrics="click"))["not_a_team_draft"]
    assert (finding.severity, finding.figures["lists"]) == ("warning", log["request"].nunique())
    repeating = log.assign(item=log["item"].where(log["request"] >= 3, 5))
    finding = found(gauge.compare_interleaved(repeating, metrics="click"))["not_a_team_draft"]
    assert finding.severity == "note" and "an item comes twice in 3." in finding.message


def test_heavy_users_who_go_against_the_majority_are_pointed_out(gauge):
    log = pd.DataFrame(drafted(3, users=1500, edge=1))
    is_heavy_on_a = (log["user"] % 5 == 0) & (log["team"] == "A")
    result = gauge.compare_interleaved(log.assign(click=log["click"] * np.where(is_heavy_on_a, 20, 1)), metrics="click")
    assert result.differences[0].verdict == "better" and result.differences[0].views[0].flips
    assert 'More users give "B"' in found(result)["totals_oppose_preference"].message


def test_requests_may_be_numbered_within_each_user(gauge, log):
    renumbered = log.assign(request=log.groupby("user")["request"].rank(method="dense").astype(int))
    one, other = (gauge.compare_interleaved(each, metrics="click") for each in (log, renumbered))
    assert (one.differences, one.findings) == (other.differences, other.findings)


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda log: log[:0], {}, "no rows"),
        (lambda log: None, {}, "Send the log"),
        (lambda log: log.drop(columns="user"), {}, "--column user=NAME"),
        (lambda log: log.replace({"team": {"both": "C"}}), {}, 'two teams, but it has "A", "B"'),
        (lambda log: log.query("team != 'B'"), {}, "two teams"),
        (lambda log: log.replace({"team": {"B": "a"}}), {}, "look like one group"),
        (lambda log: pd.concat([log, log[:1]]), {}, "twice"),
        (lambda log: log.assign(position=np.nan), {}, "missing"),
        (lambda log: log, {"metrics": []}, "Name the outcome columns"),
        (lambda log: log, {"metrics": "position"}, "position column"),
        (lambda log: log, {"control": "old"}, "is not among"),
        (lambda log: log, {"missing": "drop"}, "refuse or zero"),
        (lambda log: log, {"columns": {"team": "position"}}, "both position and team"),
    ],
)
def test_bad_input_is_refused(gauge, log, change, options, words):
    with pytest.raises(recgauge.InvalidInput, match=words):
        gauge.compare_interleaved(change(log[log["request"] < 50]), **{"metrics": "click", **options})


@pytest.mark.parametrize(
    ("header", "asked", "advice", "cure"),
    [
        ("user,page,position,team,click", {}, "--column request=NAME", {"columns": {"request": "page"}}),
        ("user,request,position,source,click", {}, "--column team=NAME", {"columns": {"team": "source"}}),
        ("user,request,position,team,click", {"missing": "refuse"}, "set missing to zero", {"missing": "zero"}),
        ("user,request,position,team,click", {"metrics": "median(click)"}, 'Ask for "click"', {"metrics": "click"}),
    ],
)
def test_the_advice_works(gauge, server_address, tmp_path, header, asked, advice, cure):
    arguments = {"log": Text(f"{header}\n1,1,1,A,1\n1,1,2,B,\n2,1,1,B,0\n"), "metrics": "click", "missing": "zero"}
    for door, target in ((by_sdk, gauge), (by_command, server_address)):
        with pytest.raises(recgauge.InvalidInput, match=advice):
            door(target, "compare_interleaved", arguments | asked, tmp_path)
        findings = door(target, "compare_interleaved", arguments | asked | cure, tmp_path)
        assert findings["missing_outcomes"] == "click is missing in 1 row, counted as 0."


@pytest.mark.parametrize("flags", [["-m", "click"], ["--primary", "click"]])
def test_the_command_the_page_and_the_saved_reply_all_say_that_it_is_no_lift(gauge, cli, log, tmp_path, flags):
    log.to_csv(tmp_path / "log.csv", index=False)
    ended = cli("compare", "--interleaved", "log.csv", "--control", "A", *flags, "--json", cwd=tmp_path, check=True)
    assert json.loads(ended.stdout)["options"]["design"] == "interleaving"
    (tmp_path / "reply.json").write_text(ended.stdout)
    loaded = recgauge.load(tmp_path / "reply.json")
    assert loaded.differences == gauge.compare_interleaved(log, metrics="click", control="A").differences
    loaded.save_report(tmp_path / "page.html")
    for text in (str(loaded), (tmp_path / "page.html").read_text()):
        assert "not the lift" in " ".join(text.split()) and "Differences in credited outcomes" in text


def test_the_command_refuses_options_of_other_designs(cli):
    assert "takes no other table" in cli("compare", "--interleaved", "log.csv", "--always-valid").stderr
