"""Decisions on policies, the verdicts that are withheld, bad input, and what is shown."""

import dataclasses

import numpy as np
import pandas as pd
import pytest

import recgauge
from tests.server.policies.worlds import PLAIN, shop

LOG = pd.DataFrame(PLAIN.log(np.random.default_rng(0)))
NEW = pd.DataFrame(PLAIN.table(PLAIN.policy))
WORSE = PLAIN.table((0.5, 0.5, 0, 0, 0, 0))


def compare(gauge, log=LOG, policy=NEW, **options):
    return gauge.compare_policies(log, **{"policies": {"new": policy}, "metrics": "click", **options})


def withheld_for(result):
    assert result.differences[0].verdict == "withheld"
    return {each.code: each.message for each in result.findings if each.severity == "severe"}


def changed(table, column, row, value):
    return table.assign(**{column: table[column].astype(float).mask(table.index == row, value)})


def test_the_better_policy_ships_unless_it_breaks_a_guardrail(gauge):
    policies, log = {"worse": WORSE, "new": NEW, "twin": NEW}, LOG.assign(margin=LOG.propensity * 10)
    result = compare(gauge, log, policies=policies, primary="click")
    assert [each.verdict for each in result.differences] == ["worse", "better", "better"]
    assert (result.decision.action, result.decision.system) == ("ship", "new")
    assert [row.system for row in result.leaderboard if row.may_be_best] == ["new", "twin"]
    assert compare(gauge, log, primary="click", guardrails={"margin": "2%"}).decision.action == "reject"
    against = compare(gauge, policies=policies, control="worse").differences[1]
    assert (against.system, against.control, against.verdict) == ("new", "worse", "better")


@pytest.mark.parametrize("factor", [0.8, 1.25])
def test_wrong_propensities_withhold(gauge, factor):
    found = withheld_for(compare(gauge, LOG.assign(propensity=LOG.propensity * factor)))
    assert list(found) == ["mean_weight_off"]
    assert "Next time log" in found["mean_weight_off"]


@pytest.mark.parametrize("log", [LOG[:150], LOG.assign(user=LOG.index % 25)])
def test_a_tiny_effective_sample_of_rows_or_of_users_withholds(gauge, log):
    assert "Next time" in withheld_for(compare(gauge, log))["small_effective_sample"]


def test_known_missing_support_withholds_and_is_not_checked_without_the_logger(gauge):
    world = dataclasses.replace(PLAIN, logger=(0.2,) * 5 + (0,), policy=(0.1, 0.1, 0.2, 0.28, 0.3, 0.02))
    log, policy = world.log(np.random.default_rng(0)), world.table(world.policy)
    blind, told = compare(gauge, log, policy), compare(gauge, log, policy, logger=world.table(world.logger))
    assert "missing_support" in blind.not_run
    assert blind.differences[0].verdict != "withheld"
    assert list(withheld_for(told)) == ["missing_support"]
    assert told.diagnostics["new"].unsupported_share == pytest.approx(0.02)


def test_a_logger_that_never_explores_supports_no_other_policy(gauge):
    assert "propensity is 1" in withheld_for(compare(gauge, LOG.assign(propensity=1)))["missing_support"]


def test_a_policy_that_lacks_users_or_matches_nothing_withholds(gauge):
    half = NEW.merge(LOG[["user"]].drop_duplicates()[::2], how="cross")
    assert "policy_incomplete" in withheld_for(compare(gauge, policy=half))
    strangers = compare(gauge, policy=NEW.assign(item=NEW.item + 1), primary="click")
    assert (strangers.systems["new"]["click"].value, strangers.decision.action) == (None, "withheld")


def test_lists_that_are_cut_short_withhold_only_the_position_based_estimator(gauge):
    log, logger, policy, _ = shop()
    options = {"logger": logger, "position_bias": [1, 0.5]}
    assert "lists_cut_short" in compare(gauge, log, policy, **options).passed

    is_cut = (log.position == 2) & (log.device == "phone")
    result = compare(gauge, log[~is_cut], policy, **options)
    assert list(withheld_for(result)) == ["lists_cut_short"]
    share = 0.5 * is_cut.sum() / (1.5 * log.request.nunique())
    assert f"{share:.0%} of the attention" in withheld_for(result)["lists_cut_short"]

    by_slot = compare(gauge, log[~is_cut], policy, estimator="snips", **options)
    assert by_slot.differences[0].verdict != "withheld"
    assert by_slot.estimators["new"]["click"]["position_based"].low is None


def test_a_short_list_is_whole_if_the_logger_fills_no_more(gauge):
    log, logger, policy, _ = shop()
    short = log.user.unique()[::2]
    log, logger, policy = (each[(each.position == 1) | ~each.user.isin(short)] for each in (log, logger, policy))
    assert "lists_cut_short" in compare(gauge, log, policy, logger=logger, position_bias=[1, 0.5]).passed


def test_the_table_of_weights_shows_the_share_of_empty_slots_if_there_are_any(gauge):
    shown = str(compare(gauge, policy=NEW.assign(probability=NEW.probability * 0.875)))
    assert "empty slots" in shown
    assert "12.5%" in shown
    assert "empty slots" not in str(compare(gauge))


def test_the_direct_method_earns_no_verdict(gauge):
    result = compare(gauge, policy=NEW.assign(predicted_reward=0.9), estimator="direct")
    assert list(withheld_for(result)) == ["predictions_only"]
    assert (result.systems["new"]["click"].value, result.differences[0].low) == (pytest.approx(0.9), None)


def test_a_logger_that_contradicts_the_log_is_noticed(gauge):
    assert "logger_contradicts_log" in [each.code for each in compare(gauge, logger=NEW).findings]
    assert "logger_contradicts_log" in compare(gauge, logger=PLAIN.table(PLAIN.logger)).passed


@pytest.mark.parametrize(
    ("arguments", "table", "row", "words"),
    [
        ({"log": changed(LOG, "propensity", 6, 0)}, "log", 7, "outside (0, 1]"),
        ({"log": changed(LOG, "propensity", 6, 1.2)}, "log", 7, "outside (0, 1]"),
        ({"log": changed(LOG, "propensity", 6, np.nan)}, "log", 7, "never assumed"),
        ({"log": LOG.rename(columns={"propensity": "probability"})}, "log", None, "never assumed"),
        ({"log": changed(LOG, "click", 2, np.nan)}, "log", 3, "set missing to zero"),
        ({"log": LOG.assign(request=LOG.index, position=1).iloc[[0, 1, 2, 1]]}, "log", 4, "same request and position"),
        ({"policy": changed(NEW, "probability", 0, 0.5)}, 'policy "new"', 5, "add up to more than 1"),
        ({"policy": changed(NEW, "probability", 1, -0.1)}, 'policy "new"', 2, "not a probability"),
        ({"policy": NEW.iloc[[0, 1, 0]]}, 'policy "new"', 3, "earlier row"),
        ({"policy": NEW.rename(columns={"probability": "pi"})}, 'policy "new"', None, "looks like probabilities"),
        ({"policy": NEW[["item"]]}, 'policy "new"', 2, "the log has no positions"),
        ({"policy": NEW.assign(request=1)}, 'policy "new"', None, "the log has no request"),
        ({"policy": NEW.assign(position=0), "log": LOG.assign(position=1)}, 'policy "new"', 1, "start at 0"),
        ({"policy": NEW.assign(position=1), "log": LOG.assign(position=0)}, 'policy "new"', 1, "log's start at 0"),
        ({"predictions": NEW[["item"]][:3].assign(prediction=0.1)}, 'policy "new"', 4, "no predicted reward"),
        ({"position_bias": [1]}, "logger", None, "every position"),
        ({"segment_by": "item"}, "log", None, "depends on what was shown"),
        ({"estimator": "dr"}, "", None, "needs predicted rewards"),
        ({"estimator": "snip"}, "", None, 'Did you mean "snips"'),
        ({"clip": 0.5}, "", None, "1 or more"),
        ({"policies": {"logged": NEW}}, "", None, "another name"),
    ],
)
def test_bad_input_is_refused_with_its_place(gauge, arguments, table, row, words):
    with pytest.raises(recgauge.InvalidInput) as refusal:
        compare(gauge, **arguments)
    assert (refusal.value.table or "", refusal.value.row or None) == (table, row)
    assert words in str(refusal.value)


def test_columns_under_other_names_are_read_once_they_are_named(gauge):
    log, policy = LOG.rename(columns={"propensity": "p"}), NEW.rename(columns={"probability": "pi"})
    result = compare(gauge, log, policy, columns={"propensity": "p", "probability": "pi"})
    assert result.differences[0].value == compare(gauge).differences[0].value


def test_the_command_and_its_report_show_the_weights_first_and_the_estimators_side_by_side(cli, tmp_path):
    LOG.to_csv(tmp_path / "log.csv", index=False)
    NEW.assign(predicted_reward=0.2).to_csv(tmp_path / "new.csv", index=False)
    line = "--log log.csv --policy new.csv --primary click --fail-if no-ship --report page.html --export saved.json"
    ended = cli("policies", *line.split(), cwd=tmp_path)
    assert ended.returncode == 0, ended.stderr
    for shown in (ended.stdout, (tmp_path / "page.html").read_text(), str(recgauge.load(tmp_path / "saved.json"))):
        assert shown.index("effective rows") < shown.index("By estimator") < shown.rindex("sndr")
