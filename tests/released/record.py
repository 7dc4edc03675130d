"""Records surface.json and saved/ from the recgauge that is installed. Run it only with a released commit.

git worktree add ../release c4147f8
python -m venv ../release/.venv
../release/.venv/bin/pip install --constraint ../release/constraints.txt '../release[server]'
../release/.venv/bin/python -m tests.released.record
"""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

import recgauge
from tests.released import surface
from tests.released.surface import SAVED


def replies(gauge):
    """A small result of every kind, made from simulated data."""
    made = gauge.simulate(users=40, items=30, rows_per_user=8, k=5, models={"old": 0.3, "new": 0.9, "next": 0.6})
    clicks = gauge.simulate(users=12, items=30, rows_per_user=8, outcome="binary")
    old, new = made.recommendations["old"], made.recommendations["new"]
    users = {"user": made.users["user"], "plan": np.resize(["free", "paid"], 40)}
    tables = {"test": made.test, "train": made.train}
    segments = {"users": users, "segment_by": "plan"}
    random = np.random.default_rng(0)
    log = {"user": np.arange(80), "group": np.resize(["A", "B"], 80), "bought": random.integers(0, 2, 80)}
    totals = {"group": ["A", "B"], "metric": ["spent"] * 2, "count": [90, 95], "mean": [10, 12], "variance": [8, 9]}
    scores = {name: {"user": np.arange(40), "joy": random.random(40)} for name in ("old", "new")}
    return {
        "evaluation": gauge.evaluate(
            **tables, **segments, recommendations=new, metrics="ndcg@5", baselines=True, per_user=True
        ),
        "curves": gauge.evaluate(test=clicks.test, predictions=clicks.predictions["strong"], metrics="auc"),
        "changes": gauge.evaluate(
            test=made.test,
            recommendations=new,
            perturbed_recommendations=old,
            metrics="mrr@5",
            trade_off=("precision", "recall"),
            cutoffs=[1, 5],
        ),
        "comparison": gauge.compare(
            test=made.test, **segments, recommendations=made.recommendations, trade_off=("ndcg@5", "mrr@5")
        ),
        "scores": gauge.compare(scores=scores, metrics="joy"),
        "experiment": gauge.compare_experiment(log, metrics="bought", control="A", assignment="random"),
        "aggregates": gauge.compare_experiment(aggregates=totals, control="A", assignment="random"),
        "plan": gauge.plan_experiment(rate=0.1, relative_difference=0.05),
        "split": gauge.split(clicks.interactions, "leave_last", validation_n=1),
        "perturbation": gauge.perturb(clicks.test, "drop", fraction=0.5),
        "stress_test": gauge.stress_test(
            lambda train, users: new, made.train, test=made.test, kind="drop", strengths=[0, 0.5], metrics="mrr@5"
        ),
    }


def save_splits(gauge, work):
    """Saves one split as the command line writes it and as the server does, and the baselines' scores on it."""
    log = pa.table(dict(gauge.simulate(users=20, items=15, rows_per_user=6, k=3).interactions))
    pyarrow.csv.write_csv(log, work / "log.csv")
    command = [Path(sys.executable).with_name("recgauge"), "split", work / "log.csv", "--strategy=leave_last"]
    subprocess.run([*command, f"--out={SAVED / 'command_split'}"], check=True, capture_output=True)
    pq.write_table(log, work / "log.parquet")
    gauge.split(recgauge.Location(work / "log.parquet"), "leave_last", out=work / "split")
    shutil.copytree(work / "split", SAVED / "server_split")
    tables = {part: SAVED / "command_split" / f"{part}.csv" for part in ("train", "test")}
    result = gauge.evaluate(**tables, metrics="ndcg@3", baselines=True)
    (SAVED / "baselines.json").write_text(result.to_json() + "\n", encoding="utf-8")


def main():
    shutil.rmtree(SAVED, ignore_errors=True)
    SAVED.mkdir()
    with tempfile.TemporaryDirectory() as work, recgauge.Client.local(f"--output-root={work}") as gauge:
        for name, result in replies(gauge).items():
            (SAVED / f"{name}.json").write_text(result.to_json() + "\n", encoding="utf-8")
        save_splits(gauge, Path(work))
        parts = {
            "python": surface.python_names(),
            "attributes": surface.attributes(gauge),
            "commands": surface.commands(),
            "server_variables": surface.server_variables(),
        }
    # One line for each name keeps the file short and easy to search.
    blocks = []
    for part, names in parts.items():
        lines = [f"    {json.dumps(name)}: {json.dumps(names[name])}" for name in sorted(names)]
        blocks.append(f'  "{part}": {{\n' + ",\n".join(lines) + "\n  }")
    SAVED.with_name("surface.json").write_text("{\n" + ",\n".join(blocks) + "\n}\n")


if __name__ == "__main__":
    main()
