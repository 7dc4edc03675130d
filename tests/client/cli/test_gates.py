"""Gates exit 1 and say why. Every hit rate here is 0.5, give or take 0.1, or else 1."""

import pytest

USERS = range(100)
PERTURBED = "--perturbed-recommendations half.csv --perturbed-recommendations all.csv"
EVALUATE = "--test test.csv --recommendations half.csv"


@pytest.fixture(scope="module")
def run(cli, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gates")
    items = {
        "test": ["a"] * 100,
        "all": ["a"] * 100,
        "half": ["a", "b"] * 50,
        "other_half": ["b", "a"] * 50,
        "train": ["c"] * 100,
    }
    for name, column in items.items():
        (folder / f"{name}.csv").write_text("user,item\n" + "".join(map("{},{}\n".format, USERS, column)))
    (folder / "popular.csv").write_text("user,item\nx,a\ny,a\nx,b\n")

    def run(command, line):
        return cli(command, *line.split(), cwd=folder)

    run.folder = folder
    return run


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        ("--require hit_rate@1>=0.3 --require hit_rate@1<0.7 -m hit_rate@1", 0, "Gate passed."),
        ("--require hit_rate@1>=0.45", 1, "noise alone could have made it >= 0.45"),
        ("--require hit_rate@1>=0.3 --require mrr<=0.3", 1, "which is not <= 0.3"),
        ("--require hit_rate@1>=0.5 --require-mode value", 0, "Gate passed."),
        ("--require hit_rate@1>0.5 --require-mode value", 1, "which is not > 0.5"),
        ("--require hit_rate@1>=0.55 --require-mode not-refuted", 0, "Gate passed."),
        ("--require hit_rate@1>=0.7 --require-mode not-refuted", 1, "which is not >= 0.7"),
        ("--require hit_rate@1>=0.3 --train test.csv", 1, "cannot be trusted, because of train_test_overlap"),
        ("--require hit_rate@1", 2, "in quotes"),
        ("--require hit_rate@1>0 --require-mode lax", 2, "proven, value, not-refuted"),
    ],
)
def test_a_requirement_allows_for_noise(run, flags, status, words):
    ended = run("evaluate", f"{EVALUATE} {flags}")
    assert (ended.returncode, words in ended.stderr) == (status, True), ended.stderr


@pytest.mark.parametrize(
    ("systems", "flags", "status", "words"),
    [
        ("all half", "--fail-if worse", 1, '"half" is worse than "all"'),
        ("half all", "--fail-if not-better", 0, "Gate passed."),
        ("half other_half", "--fail-if worse", 0, "Gate passed."),
        ("half other_half", "--fail-if worse,inconclusive", 1, "other_half"),
        ("half other_half", "--fail-if worse,inconclusive --threshold 0.3", 0, "Gate passed."),
        ("half all", "--fail-if worse --train test.csv", 1, "train_test_overlap"),
        ("half", "--fail-if worse --train popular.csv --baselines", 1, '"popular" is better than "half"'),
        ("", "--fail-if worse --train popular.csv --baselines", 2, "two systems"),
        ("half all", f"--fail-if worse --target-item a -m target_hit_ratio@1 {PERTURBED}", 1, "no better direction"),
        ("half all", "--fail-if wrose", 2, "wrose"),
    ],
)
def test_a_verdict_fails_if_it_is_named_or_withheld(run, systems, flags, status, words):
    lists = " ".join(f"--recommendations {name}.csv" for name in systems.split())
    ended = run("compare", f"--test test.csv {lists} -m hit_rate@1 {flags}")
    assert (ended.returncode, words in ended.stderr) == (status, True), ended.stderr


@pytest.mark.parametrize(("candidate", "status"), [(4, 1), (3, 0)])
def test_a_difference_that_could_not_be_tested_fails_unless_nobody_differs(run, candidate, status):
    for name, column, value in [("truth", "rating", 2), ("old", "prediction", 3), ("new", "prediction", candidate)]:
        (run.folder / f"{name}.csv").write_text(f"user,item,{column}\n" + "".join(f"{u},a,{value}\n" for u in USERS))
    ended = run("compare", "--test truth.csv --predictions old.csv --predictions new.csv -m mae --fail-if worse")
    assert ended.returncode == status, ended.stderr


def test_a_failed_gate_still_prints_and_exports(run):
    exports = " ".join(f"--export out.{ending}" for ending in ("md", "csv", "tex", "json"))
    ended = run("evaluate", f"{EVALUATE} --require hit_rate@1>0.9 --json {exports}")
    saved = {path.suffix: path.read_text() for path in run.folder.glob("out.*")}
    assert ended.returncode == 1
    assert saved[".json"].strip() == ended.stdout.strip()
    assert "| hit_rate@1 | 0.50 [" in saved[".md"]
    assert "\nhit_rate@1,0.5," in saved[".csv"]
    assert r"hit\_rate@1 & 0.50 " in saved[".tex"]


def test_an_export_does_not_replace_a_table(run):
    ended = run("evaluate", f"{EVALUATE} --export train.csv")
    assert ended.returncode == 2
    assert (run.folder / "train.csv").read_text().startswith("user,item\n0,c\n")
