"""`recgauge compare` on MovieTweetings."""

import csv
import json

import numpy as np
from pytest import approx


def test_the_three_recommenders_get_readable_verdicts(cli, data):
    folder = data / "movietweetings"
    systems = [f"--recommendations={name}={folder}/recommendations_{name}.csv" for name in ("popular", "als", "knn")]
    run = cli("compare", "--test", folder / "test.csv", *systems, "-m", "ndcg@10")
    assert run.returncode == 0, run.stderr
    text = " ".join(run.stdout.split())
    assert text.startswith("None is clearly best on ndcg@10")
    assert 'inconclusive These data cannot tell "als" from "popular" on ndcg@10' in text
    peer = json.loads((folder / "expected.json").read_text())["recommendations"]["ranx"]
    difference = peer["knn"]["ndcg@10"] - peer["popular"]["ndcg@10"]
    assert f'"knn" is worse than "popular" on ndcg@10, with a difference of {difference:.4f} [' in text


def test_the_two_rating_models_are_named_after_their_files(cli, data):
    folder = data / "movietweetings"

    def column(file, name):
        with (folder / file).open() as lines:
            return np.array([float(row[name]) for row in csv.DictReader(lines)])

    files = ["predictions_bias.csv", "predictions_svd.csv"]
    systems = [f"--predictions={folder / file}" for file in files]
    run = cli("compare", "--test", folder / "test.csv", *systems, "-m", "rmse", "--threshold", "0.05", "--json")
    (found,) = json.loads(run.stdout)["differences"]
    bias, svd = (np.sqrt(np.mean((column(file, "prediction") - column("test.csv", "rating")) ** 2)) for file in files)
    assert found["estimate"]["value"] == approx(svd - bias)
    assert found["sentence"].startswith('"predictions_svd" and "predictions_bias" are equivalent on rmse')


def test_one_system_exits_with_status_two_and_no_traceback(cli, tmp_path):
    (tmp_path / "a.csv").write_text("user,x\n1,2\n")
    run = cli("compare", "--scores", tmp_path / "a.csv", "-m", "x")
    assert (run.returncode, run.stdout) == (2, "")
    assert "two systems or more" in run.stderr and "Traceback" not in run.stderr
