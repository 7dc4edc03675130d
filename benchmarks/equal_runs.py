"""Deals runs of one BPR model on MovieTweetings into two sides, and counts the deals that get a winner.

`python -m benchmarks.equal_runs DATA FOLDER` reads train.csv and test.csv in DATA. It trains into FOLDER unless the
runs are there already.
"""

import subprocess
import sys
from pathlib import Path

import numpy as np

import recgauge
from recgauge_server.statistics.paired import Paired
from recgauge_server.statistics.sample import Sample
from recgauge_server.statistics.statistic import UNBOUNDED
from recgauge_server.statistics.sums import Mean

HERE = Path(__file__).parent
PEER_PYTHON = HERE.parent / ".venvs/peers/bin/python"
RUNS, DEALS = 20, 1000
BOUNDS = {"ndcg@10": (0.0, 1.0), "recall@10": (0.0, 1.0), "novelty@10": UNBOUNDED}


def p_value(sides: list[np.ndarray], bounds: tuple[float, float]) -> float:
    """The test of two sides, each shaped (runs, users). Calling the statistics saves scoring the runs in every deal."""
    samples = []
    for scores in sides:
        runs, users = scores.shape
        run = np.tile(np.arange(runs), users) if runs > 1 else None
        samples.append(Sample(np.arange(users).repeat(runs), None, [scores.T.ravel()], Mean(), "user", bounds, run=run))
    return Paired(*samples).contrast(0.95).p_value


def scores_of(files: list[Path], data: Path) -> dict[str, np.ndarray]:
    """Each metric's scores, shaped (runs, users). One deal goes through Compare, and must get the same test."""
    with recgauge.Client.local() as gauge:
        shared = {name: gauge.upload(data / f"{name}.csv") for name in ("train", "test")} | {"metrics": list(BOUNDS)}
        results = [gauge.evaluate(**shared, recommendations=file, per_user=True) for file in files]
        sides = {"a": recgauge.Runs(files[:3]), "b": recgauge.Runs(files[3:6])}
        differences = gauge.compare(**shared, recommendations=sides).differences
        scores = {
            metric: np.array([[value for _, value in sorted(own[metric].per_user.items())] for own in results])
            for metric in BOUNDS
        }
    for each in differences:
        direct = p_value([scores[each.metric][:3], scores[each.metric][3:6]], BOUNDS[each.metric])
        if not np.isclose(direct, each.p_value, rtol=1e-3):
            sys.exit(f"On {each.metric}, Compare has p = {each.p_value}, but the shortcut has {direct}")
    return scores


def main(data: Path, folder: Path) -> None:
    files = [folder / f"{seed}.parquet" for seed in range(RUNS)]
    if not all(file.exists() for file in files):
        folder.mkdir(parents=True, exist_ok=True)
        subprocess.run([PEER_PYTHON, HERE / "train_bpr.py", data, folder, str(RUNS)], check=True)
    print("| Metric | The runs' values | Runs a side | Winners | By users alone |\n|---|---|---|---|---|")
    for metric, scores in scores_of(files, data).items():
        values = f"{scores.mean(axis=1).min():.4f} to {scores.mean(axis=1).max():.4f}"
        for runs in (1, 3, 5):
            random, p_values = np.random.default_rng(0), []
            for _ in range(DEALS):
                sides = list(scores[random.choice(RUNS, (2, runs), replace=False)])
                means = [side.mean(axis=0, keepdims=True) for side in sides]
                p_values.append((p_value(sides, BOUNDS[metric]), p_value(means, BOUNDS[metric])))
            with_runs, users_alone = (np.array(p_values) < 0.05).mean(axis=0)
            print(f"| {metric} | {values} | {runs} | {with_runs:.1%} | {users_alone:.1%} |", flush=True)


main(Path(sys.argv[1]), Path(sys.argv[2]))
