"""Runs the examples in other languages, and fails unless their numbers equal the Python client's to the last bit.

`check-languages` installs what they need, starts the server and runs this.
"""

import json
import re
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np

import recgauge

Line = Sequence[object]

TEST = {"user": ["u1", "u2", "u3", "u4"], "item": list("abca")}
OLD = {"user": sorted(TEST["user"] * 2), "item": list("baababbc")}
NEW = {"user": sorted(TEST["user"] * 2), "item": list("abbcacbc")}
INTERACTIONS = {"user": ["u1"] * 3 + ["u2"] * 3, "item": list("abcabc"), "timestamp": [30, 10, 20, 40, 60, 50]}
MESSAGE_LIMIT = 4 * 2**20
MANY_USERS = 400_000


def evaluate_line(result: recgauge.Evaluation, metric: str) -> Line:
    each = result[metric]
    return ["evaluate", metric, each.value, each.low, each.high, each.users]


def python_lines(gauge: recgauge.Client) -> list[Line]:
    metrics = ["ndcg@2", "recall@2"]
    result = gauge.evaluate(test=TEST, recommendations=NEW, metrics=metrics)
    (d,) = gauge.compare(test=TEST, recommendations={"old": OLD, "new": NEW}, metrics=["ndcg@2"]).differences
    (fold,) = gauge.split(INTERACTIONS, "leave_last", n=1).folds
    return [
        *(evaluate_line(result, metric) for metric in metrics),
        ["compare", d.metric, d.value, d.low, d.high, d.p_value, f"VERDICT_{d.verdict.upper()}"],
        ["split", "train", *fold.train_rows.tolist()],
        ["split", "test", *fold.test_rows.tolist()],
    ]


def python_error(gauge: recgauge.Client) -> Line:
    try:
        gauge.evaluate(test=TEST, recommendations={**NEW, "score": [0.9, 0.8, np.nan, 0.6, 0.5, 0.4, 0.3, 0.2]})
    except recgauge.InvalidInput as error:
        return ["error", error.reason, error.table, error.column, error.row]
    sys.exit("A missing score was not refused.")


def run(*command: str | Path) -> str:
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True, timeout=600).stdout


def printed_lines(output: str) -> list[Line]:
    """Each language prints a double's shortest exact form, but not in the same way, so they are compared parsed."""
    lines = [re.findall(r"[^\s\[\]]+", line) for line in output.splitlines()]
    return [[float(word) if re.match(r"-?\d", word) else word for word in line] for line in lines]


def grpcurl_lines(output: str) -> list[Line]:
    evaluation, comparison, split = map(json.loads, re.split(r"\n(?=\{)", output))

    def bounds(estimate: dict[str, float]) -> list[float]:
        return [estimate["value"], estimate["low"], estimate["high"]]

    (fold,) = split["folds"]
    return [
        *(["evaluate", r["metric"], *bounds(r["estimate"]), r["counts"]["users"]] for r in evaluation["results"]),
        *(
            ["compare", d["metric"], *bounds(d["estimate"]), d["pValue"], d["verdict"]]
            for d in comparison["differences"]
        ),
        *(["split", part, *map(int, fold[part]["rowNumbers"]["columns"][0]["integers"])] for part in ("train", "test")),
    ]


def require_same(name: str, found: list[Line], expected: list[Line]) -> None:
    if found != expected:
        sys.exit(f"{name} differs from Python.\n  It gave:     {found}\n  Python gave: {expected}")
    print(f"{name} agrees with Python.")


def check_transfer(gauge: recgauge.Client, node: Path, address: str) -> None:
    source, target = node / "predictions.csv", node / "per_user.csv"
    random, users = np.random.default_rng(0), np.arange(MANY_USERS)
    rows = np.column_stack([users, users % 100, random.integers(1, 6, MANY_USERS), random.uniform(1, 5, MANY_USERS)])
    np.savetxt(source, rows, fmt="u%d,i%d,%d,%.17g", header="user,item,rating,prediction", comments="")

    found = printed_lines(run("node", node / "transfer.js", address, source, target))
    if min(source.stat().st_size, target.stat().st_size) <= MESSAGE_LIMIT:
        sys.exit("The upload and the download must each be too large for one message.")
    result = gauge.evaluate(predictions=source, metrics=["mae"], per_user=True)
    downloaded = np.loadtxt(target, dtype="U16,f8", delimiter=",", quotechar='"', skiprows=1).tolist()
    if sorted(downloaded) != sorted(result["mae"].per_user.items()):
        sys.exit("The values that Node downloaded differ from Python's.")
    name = f"Node, with {source.stat().st_size / 2**20:.1f} MiB up and {target.stat().st_size / 2**20:.1f} MiB down,"
    require_same(name, found, [evaluate_line(result, "mae")])


def main(examples: Path, address: str) -> None:
    with recgauge.Client(address, progress=False) as gauge:
        expected = python_lines(gauge)
        node = printed_lines(run("node", examples / "node/calls.js", address))
        require_same("Node", node, [*expected, python_error(gauge)])
        check_transfer(gauge, examples / "node", address)
        require_same("Go", printed_lines(run(examples / "go/run", address)), expected)
        require_same("grpcurl", grpcurl_lines(run(examples / "grpcurl/run", address)), expected)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
