"""A script written against the released command line. Never edit it to suit a change in recgauge."""

import csv
import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from pytest import approx
from tables import LISTS, LOG, OTHER_LISTS, TEST


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in {"test": TEST, "lists": LISTS, "other": OTHER_LISTS, "log": LOG}.items():
        with Path(f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([table, *zip(*table.values(), strict=True)])


def run(line, status=0):
    """Runs a command, checks its exit status and returns all that it printed."""
    command = [Path(sys.executable).with_name("recgauge"), *shlex.split(line)]
    ended = subprocess.run(command, capture_output=True, text=True)
    assert ended.returncode == status, ended.stderr
    return ended.stdout if "--json" in line else ended.stdout + ended.stderr


def column(path, name):
    return [row[name] for row in csv.DictReader(Path(path).read_text().splitlines())]


def test_evaluate_prints_and_saves_a_reply_that_report_draws():
    assert "mrr@3" in run("evaluate --test test.csv --recommendations lists.csv -m mrr@3 --export reply.json")
    assert json.loads(Path("reply.json").read_text())["results"][0]["estimate"]["value"] == 0.375
    run("report reply.json --out page.html --export table.csv")
    assert "<svg" in Path("page.html").read_text(encoding="utf-8")
    assert column("table.csv", "value") == ["0.375"]


def test_a_failed_gate_exits_1_and_bad_input_exits_2():
    evaluate = "evaluate --test test.csv --recommendations lists.csv"
    assert "Gate failed" in run(f"{evaluate} --require mrr@3>=0.5", status=1)
    assert "ndcg" in run(f"{evaluate} -m ndgc@3", status=2)


def test_compare_reads_a_file_a_folder_and_a_location(root):
    systems = f"--recommendations old=lists.csv --recommendations 'new={root}/other'"
    reply = json.loads(run(f"compare --test 'server:{root}/test' {systems} -m mrr@3 --json --fail-if worse"))
    (difference,) = reply["differences"]
    assert (difference["estimate"]["value"], difference["verdict"]) == (approx(0.25), "VERDICT_INCONCLUSIVE")


def test_compare_judges_an_experiment():
    Path("ab.csv").write_text("user,group,spent\n1,A,1\n2,A,3\n3,B,4\n4,B,6\n")
    reply = json.loads(run("compare --experiment ab.csv --control A --assignment random -m spent --json"))
    assert reply["differences"][0]["estimate"]["value"] == approx(3)


def test_plan_gives_the_difference_that_so_many_users_detect():
    reply = json.loads(run("plan --standard-deviation 1 --users 40000 --json"))
    # (1.96 + 0.8416) * sqrt(2 / 20,000)
    assert reply["sampleSize"]["difference"] == approx(0.028, abs=1e-4)


def test_split_writes_train_and_test():
    run("split log.csv --strategy temporal --at 10 --out split")
    assert column("split/test.csv", "timestamp") == ["10", "11", "12"]
    assert len(column("split/train.csv", "user")) == 9


def test_perturb_writes_a_copy():
    run("perturb log.csv --kind random --target-item a --profiles 3 --fillers 1 --out attacked.csv")
    assert len(column("attacked.csv", "user")) == 12 + 3 * 2


def test_simulate_writes_tables():
    run("simulate --out made --users 20 --items 50")
    assert len(column("made/users.csv", "user")) == 20


def test_explain_scores_a_metric_under_other_conventions():
    assert "rectools" in run("explain map@3 --test test.csv --recommendations lists.csv")


def test_metrics_health_and_demo_run():
    assert "ndcg" in run("metrics")
    assert "serving" in run("health").lower()
    assert "popular" in run("demo")
