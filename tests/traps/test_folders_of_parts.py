"""One rule says what a folder holds, whether it is sent or named as a location."""

import pandas as pd
import pytest

import recgauge
from tests.traps.files import WAYS, parquet_file

LISTS = {"user": ["u7", "u31"], "item": ["a", "a"]}
HIT, MISS = {"user": ["u7"], "item": ["a"]}, {"user": ["u31"], "item": ["b"]}


@pytest.fixture(params=WAYS)
def hit_rate(request, locating, tmp_path):
    def of_folder():
        test = WAYS[request.param](tmp_path)
        result = locating.evaluate(test=test, recommendations=LISTS, metrics="hit_rate@1")["hit_rate@1"]
        return result.value, result.users

    return of_folder


def test_delta_lake_folder(hit_rate, tmp_path):
    parquet_file(tmp_path / "part-0-deleted.parquet", HIT)
    parquet_file(tmp_path / "part-0-live.parquet", MISS)
    (tmp_path / "_delta_log").mkdir()
    (tmp_path / "_delta_log" / f"{1:020}.json").write_text('{"remove": {"path": "part-0-deleted.parquet"}}')
    with pytest.raises(recgauge.InvalidInput, match="Delta Lake"):
        hit_rate()


def test_underscore_day_folders(hit_rate, tmp_path):
    parquet_file(tmp_path / "_day=1" / "part-0.parquet", HIT)
    parquet_file(tmp_path / "_day=2" / "part-0.parquet", MISS)
    parquet_file(tmp_path / "_temporary" / "part-0.parquet", LISTS)
    assert hit_rate() == (0.5, 2)


@pytest.mark.parametrize("name", ["part-0.parquet", "part-2.parquet"])
@pytest.mark.parametrize("lacks", ["bytes", "columns", "rows"])
def test_empty_part_file(hit_rate, tmp_path, name, lacks):
    parquet_file(tmp_path / "part-1.parquet", HIT)
    parquet_file(tmp_path / "part-3.parquet", MISS)
    if lacks == "bytes":
        (tmp_path / name).touch()
    else:
        pd.DataFrame(columns=["user", "item"] if lacks == "rows" else []).to_parquet(tmp_path / name)
    assert hit_rate() == (0.5, 2)


@pytest.mark.parametrize("content", ["", "marker"])
def test_folder_marker(hit_rate, tmp_path, content):
    for day, rows in enumerate((HIT, MISS)):
        parquet_file(tmp_path / f"day={day}" / "part-0.parquet", rows)
        (tmp_path / f"day={day}_$folder$").write_text(content)
    assert hit_rate() == (0.5, 2)


def test_a_part_that_is_not_parquet_does_not_pass_for_an_empty_one(hit_rate, tmp_path):
    parquet_file(tmp_path / "part-0.parquet", HIT)
    (tmp_path / "part-1.csv").write_text("user,item\nu31,b\n")
    with pytest.raises(recgauge.InvalidInput, match=r"part-1\.csv"):
        hit_rate()


def test_a_link_to_a_folder_of_parts_is_not_passed_over(hit_rate, tmp_path):
    parquet_file(tmp_path / "day=1" / "part-0.parquet", HIT)
    parquet_file(tmp_path / "_kept" / "part-0.parquet", MISS)
    (tmp_path / "day=2").symlink_to(tmp_path / "_kept")
    with pytest.raises(recgauge.InvalidInput, match="day=2"):
        hit_rate()
