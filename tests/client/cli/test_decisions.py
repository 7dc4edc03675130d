"""Decisions and training runs from the command line. Run n hits for 40 + 10 n of the 100 users."""

import json

import pytest

COMPARE = "compare --test test.csv --recommendations"
RUNS = "--recommendations {0}run0.csv --recommendations {0}run1.csv --recommendations {0}run5.csv"


@pytest.fixture(scope="module")
def run(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("decisions")
    for name, hits in {"test": 100, "run0": 40, "run1": 50, "run5": 90}.items():
        rows = (f"u{user * 37},{'a' if user < hits else 'b'}\n" for user in range(100))
        (folder / f"{name}.csv").write_text("user,item\n" + "".join(rows))
    rows = (f"{user},{'old' if user % 2 else 'new'},{user % 7 + 5 * (user % 2)}\n" for user in range(200))
    (folder / "log.csv").write_text("user,group,clicks\n" + "".join(rows))
    return lambda line: cli(*line.split(), cwd=folder)


@pytest.mark.parametrize(
    ("line", "status", "words"),
    [
        (f"{COMPARE} run0.csv --recommendations run5.csv --primary hit_rate@1", 0, "Gate passed."),
        (f"{COMPARE} run1.csv --recommendations run0.csv --guardrail hit_rate@1=0.2", 0, "Gate passed."),
        (f"{COMPARE} run1.csv --recommendations run0.csv --guardrail hit_rate@1=20%", 1, "too early to ship"),
        (f"{COMPARE} run5.csv --recommendations run0.csv --guardrail hit_rate@1=0.2", 1, 'reject "run0"'),
        (f"{COMPARE} run0.csv --recommendations run5.csv -m hit_rate@1", 2, "needs a decision"),
        (f"{COMPARE} run0.csv --recommendations run5.csv --guardrail mrr=0 --guardrail mrr=1", 2, "one margin"),
        ("compare --experiment log.csv --assignment random --primary clicks", 1, "control"),
        ("compare --experiment log.csv --assignment random --primary clicks --control new", 0, "Gate passed."),
    ],
)
def test_no_ship_passes_only_a_candidate_that_ships_against_a_sure_control(run, line, status, words):
    ended = run(f"{line} --fail-if no-ship")
    assert (ended.returncode, words in ended.stderr) == (status, True), ended.stderr


def test_evaluate_takes_a_file_for_each_run(run):
    reply = json.loads(run(f"evaluate --test test.csv -m hit_rate@1 --json --runs {RUNS.format('')}").stdout)
    assert reply["results"][0]["estimate"]["value"] == pytest.approx((0.4 + 0.5 + 0.9) / 3)


def test_compare_takes_the_files_of_one_name_as_its_runs(run):
    reply = json.loads(run(f"{COMPARE} old=run1.csv -m hit_rate@1 --json --runs {RUNS.format('new=')}").stdout)
    assert reply["differences"][0]["estimate"]["value"] == pytest.approx(0.6 - 0.5)
    assert reply["provenance"]["runs"] == {"old": 1, "new": 3}


@pytest.mark.parametrize(
    ("line", "words"),
    [
        (f"evaluate --test test.csv {RUNS.format('')}", "add --runs"),
        (f"{COMPARE} old=run1.csv {RUNS.format('new=')}", "add --runs"),
        ("evaluate --test test.csv --recommendations run0.csv --runs", "a file for each training run"),
        (f"{COMPARE} run0.csv --recommendations run1.csv --runs", "Give its runs one name"),
        ("evaluate --test test.csv --recommendations run0.csv --recommendations run0.csv --runs", "two training runs"),
    ],
)
def test_files_are_runs_only_if_that_is_both_said_and_so(run, line, words):
    ended = run(line)
    assert (ended.returncode, words in ended.stderr) == (2, True), ended.stderr
