"""The command line: results on standard output, errors on standard error, and the exit status."""

import json
import socket

import pytest


@pytest.fixture
def files(tmp_path):
    (tmp_path / "test.csv").write_text("who,item\nu,a\nv,b\n")
    (tmp_path / "lists.csv").write_text("user,item,rank\nu,a,1\nv,a,1\nv,b,2\n")
    return ["--test", tmp_path / "test.csv", "--recommendations", tmp_path / "lists.csv", "--column", "user=who"]


def test_real_files_give_a_table_with_intervals_and_say_who_had_no_list(cli, data):
    folder = data / "movietweetings"
    tables = ["--test", folder / "test.csv", "--recommendations", folder / "recommendations_knn.csv"]
    ended = cli("evaluate", *tables, "-m", "ndcg@10", "-m", "recall@10")
    assert (ended.returncode, ended.stderr) == (0, "")
    assert "value [95% interval]" in ended.stdout
    assert "ndcg@10     0.0284 [" in ended.stdout
    assert "2,404 users had no list" in ended.stdout


def test_json_is_the_reply(cli, files):
    (result,) = json.loads(cli("evaluate", *files, "-m", "mrr", "--json", "--per-user").stdout)["results"]
    assert result["estimate"]["value"] == 0.75
    assert result["perUser"]["columns"][1]["numbers"] == [1, 0.5]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-m", "mmr"], 'Did you mean "mrr"?'),
        (["-m", "mrr", "--train", "nowhere.csv"], "nowhere.csv"),
        (["-m", "mrr", "--column", "item"], "ROLE=NAME"),
        (["-m", "mrr", "--header", "tset=a,b"], "tset"),
        (["--tets", "x"], "--tets"),
    ],
)
def test_bad_input_exits_2_without_a_traceback(cli, files, arguments, words):
    ended = cli("evaluate", *files, *arguments)
    assert (ended.returncode, ended.stdout) == (2, "")
    assert words in ended.stderr
    assert "Traceback" not in ended.stderr


def test_a_server_out_of_reach_exits_3(cli):
    with socket.socket() as bound_but_deaf:
        bound_but_deaf.bind(("127.0.0.1", 0))
        ended = cli("metrics", "--server", f"127.0.0.1:{bound_but_deaf.getsockname()[1]}")
    assert ended.returncode == 3
    assert "No server answers" in ended.stderr


def test_metrics_lists_metrics_and_conventions(cli):
    listing = cli("metrics").stdout
    assert "ndcg[@k]" in listing
    assert "rectools" in listing


@pytest.mark.parametrize(("option", "cure"), [("--recommendations", "recgauge compare"), ("--test", "once")])
def test_a_second_file_for_one_table_does_not_replace_the_first(cli, files, option, cure):
    ended = cli("evaluate", *files, f"{option}={files[3]}")
    assert (ended.returncode, ended.stdout) == (2, "")
    assert cure in ended.stderr


def test_a_systems_name_and_its_path_may_hold_an_equals_sign(cli, files, tmp_path):
    (tmp_path / "k=5").mkdir()
    (tmp_path / "k=5" / "knn.csv").write_bytes(files[3].read_bytes())
    entries = ["=1+1=lists.csv", "lr=0.1=k=5/knn.csv", "k=5/knn.csv"]
    ended = cli("compare", *files, *(f"--recommendations={each}" for each in entries), "--json", cwd=tmp_path)
    assert [each["name"] for each in json.loads(ended.stdout)["systems"]] == ["lists", "=1+1", "lr=0.1", "knn"]
