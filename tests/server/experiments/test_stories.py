"""Whole uses: the guide's example, real logs, and the command line."""

import contextlib
import json
import re
from pathlib import Path

from pytest import approx
from scipy import stats

import recgauge
from tests.server.experiments.logs import fired

GUIDE = Path(__file__).parents[3] / "docs" / "experiments.md"


def test_users_who_opted_in_view_more_pages_and_that_proves_nothing(gauge, monkeypatch):
    monkeypatch.setattr(recgauge.Client, "local", lambda: contextlib.nullcontext(gauge))
    story = {}
    exec(next(code for code in re.findall(r"```python\n(.*?)```", GUIDE.read_text(), re.S) if "self_s" in code), story)
    result = story["result"]
    assert [each["pages"].value for each in result.systems.values()] == approx([8.2, 8.4])
    (difference,) = result.differences
    assert difference.verdict == "withheld"
    assert fired(result).items() >= {"self_selection": "severe", "outlier_driven": "warning"}.items()
    assert "assign users at random" in result.findings[0].message
    assert {view.name: view.value for view in difference.views} == approx(
        {"without the outlier": 7992 / 999 - 8.2, "capped mean": (7992 + 14) / 1000 - 8.2, "median": 0}
    )
    assert story["size"].users == approx(4 * (2.8016 * 3.5 / 0.2) ** 2, rel=0.001)


def test_thompson_sampling_beats_random_in_the_open_bandit_logs(cli, data):
    logs = [f"--experiment={name}={data / 'open-bandit' / f'{name}_men.csv'}" for name in ("random", "bts")]
    ended = cli("compare", *logs, "--control", "random", "--assignment", "random", "-m", "click")
    assert (ended.returncode, ended.stderr) == (0, "")
    text = " ".join(ended.stdout.split())
    assert '"bts" is better than "random" on click, with a difference of 0.0023 [0.000' in text
    assert "taken row by row" in text


def test_the_open_bandit_logs_give_scipys_p_value(run, data):
    logs = {name: data / "open-bandit" / f"{name}_men.csv" for name in ("random", "bts")}
    peer = stats.ttest_ind([1] * 69 + [0] * 9931, [1] * 46 + [0] * 9954, equal_var=False)
    assert run(logs, "click", method="welch").differences[0].p_value == approx(peer.pvalue)


def test_the_command_line_passes_on_every_option(cli, tmp_path):
    path = tmp_path / "day=1.csv"
    path.write_text("who,arm,y,before\n1,A,1,0\n2,A,3,1\n3,B,,1\n4,B,8,0\n")
    flags = "--assignment random -m y --column user=who --missing zero --covariate before --experiment-method welch "
    flags += "--planned-share A=1 --planned-share B=3 --planned-users 8 --always-valid --json"
    reply = json.loads(cli("compare", "--experiment", path, *flags.split()).stdout)
    assert reply["differences"][0]["estimate"]["value"] == 2
    assert reply["options"] == {
        "design": "experiment",
        "unit": "user",
        "control": "A",
        "adjustment": "holm",
        "assignment": "random",
        "method": "welch",
        "missing": "zero",
        "covariates": "before",
        "planned_shares": "A=0.25,B=0.75",
        "planned_users": "8",
        "always_valid": "true",
    }


def test_the_command_line_takes_aggregates_of_several_metrics(cli, tmp_path):
    rows = ["group,metric,n,mean,variance", "A,pages,900,8,4", "B,pages,900,9,4", "A,wait,900,2,1", "B,wait,900,3,1"]
    (tmp_path / "sums.csv").write_text("\n".join(rows))
    ended = cli("compare", "--aggregates", tmp_path / "sums.csv", "--assignment=random", "--lower-is-better=wait")
    text = " ".join(ended.stdout.split())
    assert '"B" is better than "A" on pages' in text and '"B" is worse than "A" on wait' in text
    assert "Aggregates cannot be checked for outliers" in text


def test_the_command_line_plans(cli):
    # The textbook's 64 users a group, for half a standard deviation.
    assert "With 128 users in all" in cli("plan", "--standard-deviation", 2, "--difference", 1).stdout
