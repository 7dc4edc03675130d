"""`recgauge split` and `recgauge demo`."""

import csv
import json
from datetime import datetime
from decimal import Decimal

import pyarrow as pa
import pytest
from pyarrow import parquet

import recgauge
from recgauge._saving import save

ROWS = [
    ["userId", "movieId", "rating", "timestamp", "note"],
    ["007", "0042", "4.50", "2024-01-02T00:00:00+02:00", 'a "b", c\nd'],
    ["007", "1e3", "3", "2024-01-01", "NA"],
    ["é", "0042", "", "2024-01-03", ""],
    ["é", "1e3", "TRUE", "2024-01-04", " x "],
]


@pytest.fixture
def ratings(tmp_path):
    with (tmp_path / "ratings.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(ROWS)
    return tmp_path / "ratings.csv"


def read(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def files(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def test_files_keep_every_value_and_are_replaced_only_by_force(cli, ratings, tmp_path):
    out = tmp_path / "out"
    out.mkdir()
    (out / "test.csv").write_text("mine")
    refused = cli("split", ratings, "--strategy=leave_last", "--out", out)
    assert (refused.returncode, files(out), (out / "test.csv").read_text()) == (2, ["test.csv"], "mine")
    assert "--force" in refused.stderr
    forced = cli("split", ratings, "--strategy=leave_last", "--out", out, "--force", "--json")
    assert json.loads(forced.stdout)["options"]["n"] == "1"
    assert read(out / "train.csv") == [ROWS[0], ROWS[2], ROWS[3]]
    assert read(out / "test.csv") == [ROWS[0], ROWS[1], ROWS[4]]


def test_parquet_keeps_its_types(cli, tmp_path):
    times = pa.array([datetime(2024, 1, 2), datetime(2024, 1, 1)], pa.timestamp("ms", "Asia/Tokyo"))
    extra = {"price": [Decimal("1.10"), None], "tags": [["x"], []], "weight": pa.array([0.1, 0.2], pa.float32())}
    extra |= {"shop": [{"name": "x"}, None], "map": pa.array([[("a", "b")], []], pa.map_(pa.string(), pa.string()))}
    log = pa.table({"user": ["u", "u"], "item": pa.array([1, 2], pa.int16()), "timestamp": times, **extra})
    parquet.write_table(log, tmp_path / "log.parquet")
    cli("split", tmp_path / "log.parquet", "--strategy=leave_last", "--out", tmp_path)
    assert parquet.read_table(tmp_path / "test.parquet").equals(log.slice(0, 1))


def test_folds_get_folders_which_a_later_split_does_not_mix_with(cli, ratings, tmp_path):
    out = tmp_path / "out"
    cli("split", ratings, "--strategy=prequential", "--new-users", "--folds=2", "--out", out)
    names = [f"fold_{fold}/{name}.csv" for fold in (0, 1) for name in ("steps", "test", "train")]
    steps = [read(out / f"fold_{fold}/steps.csv")[1:] for fold in (0, 1)]
    assert sorted(steps) == [[["0", "1"], ["1", "0"]], [["2", "0"], ["3", "1"]]]
    assert cli("split", ratings, "--strategy=leave_last", "--out", out, "--force").returncode == 2
    assert files(out) == names


@pytest.mark.parametrize("out", ["ratings.csv", "x" * 300], ids=["a file", "too long"])
def test_a_place_that_cannot_be_written_is_bad_input(cli, ratings, tmp_path, out):
    run = cli("split", ratings, "--strategy=leave_last", "--out", tmp_path / out)
    assert (run.returncode, run.stderr[:19], read(ratings)) == (2, "error: Cannot write", ROWS)


def test_a_failure_halfway_writes_nothing(gauge, tmp_path):
    (tmp_path / "train.csv").write_text("old")
    with pytest.raises(recgauge.InvalidInput):
        save(tmp_path, {"train.csv": lambda: b"new", "test.csv": lambda: gauge.download("0" * 64)}, force=True)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("train.csv", "old")]


def test_the_demo_scores_the_baselines_on_data_that_it_calls_synthetic(cli):
    shown = cli("demo").stdout
    assert all(word in shown for word in ("synthetic", "temporal", "random", "popular", "item_mean", "bias"))


def test_the_demo_needs_only_users_and_items(cli, tmp_path):
    (tmp_path / "clicks.csv").write_text("user,item\n" + "".join(f"{row % 7},{row % 11}\n" for row in range(50)))
    reply = json.loads(cli("demo", tmp_path / "clicks.csv", "--json").stdout)
    assert [system["name"] for system in reply["baselines"]] == ["random", "popular"]


def test_a_file_and_a_frame_choose_alike_among_copies_of_a_pair(gauge, tmp_path):
    log = {"user": [1, 1], "item": [1, 1], "rating": [9, 10]}
    (tmp_path / "log.csv").write_text("user,item,rating\n1,1,9\n1,1,10\n")
    one, other = (gauge.split(each, "user_stratified", n=1).folds[0] for each in (log, tmp_path / "log.csv"))
    assert one.test_rows.tolist() == other.test_rows.tolist()


def test_text_in_lists_of_a_fixed_size_stays_text(cli, tmp_path):
    tags = pa.array([["a", "b"], ["c", "a"]], pa.list_(pa.string(), 2))
    parquet.write_table(pa.table({"user": [1, 1], "item": [1, 2], "time": [1, 2], "t": tags}), tmp_path / "log.parquet")
    assert cli("split", tmp_path / "log.parquet", "--strategy=leave_last", "--out", tmp_path / "out").returncode == 0
    written = parquet.read_table(tmp_path / "out" / "test.parquet")["t"]
    assert (written.type.value_type, written.to_pylist()) == (pa.string(), [["c", "a"]])


@pytest.mark.parametrize(("price", "separator"), [("1.200", ";"), ("1200", ",")])
def test_a_thousands_point_does_not_become_a_decimal_point(cli, tmp_path, price, separator):
    (tmp_path / "log.csv").write_text("user;item;rating\n" + "".join(f"{n};1;{price}\n" for n in range(10)))
    assert cli("split", tmp_path / "log.csv", "--strategy=random", "--decimal=,", "--out", tmp_path).returncode == 0
    lines = (tmp_path / "test.csv").read_text().splitlines()
    assert [line.split(separator)[2] for line in lines] == ["rating", price, price]
