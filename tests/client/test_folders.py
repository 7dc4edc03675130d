"""The server alone decides which of a folder's files hold its rows."""

import io
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import recgauge
from recgauge._tables import files

LISTS = {"user": ["u7", "u31"], "item": ["a", "a"]}


def write(path, user, item):
    path.parent.mkdir(exist_ok=True)
    pq.write_table(pa.table({"user": [user], "item": [item]}), path)


def test_a_partition_whose_column_starts_with_an_underscore_is_read(gauge, tmp_path):
    write(tmp_path / "_day=1" / "part-0.parquet", "u7", "a")
    write(tmp_path / "_day=2" / "part-0.parquet", "u31", "b")
    write(tmp_path / "_temporary" / "part-0.parquet", "u31", "a")
    (tmp_path / "_SUCCESS").write_text("{}")
    result = gauge.evaluate(test=tmp_path, recommendations=LISTS, metrics="hit_rate@1")["hit_rate@1"]
    assert (result.value, result.users) == (0.5, 2)


@pytest.mark.parametrize(("marker", "product"), [("_delta_log", "Delta Lake"), (".hoodie", "Hudi")])
def test_a_folder_that_keeps_deleted_rows_is_refused(gauge, tmp_path, marker, product):
    write(tmp_path / "part-0.parquet", "u7", "a")
    (tmp_path / marker).mkdir()
    (tmp_path / marker / "0.json").write_text("{}")
    with pytest.raises(recgauge.InvalidInput, match=product):
        gauge.evaluate(test=tmp_path, recommendations=LISTS, metrics="hit_rate@1")


def test_of_a_file_that_is_not_parquet_only_the_name_is_sent(tmp_path):
    write(tmp_path / "part-0.parquet", "u7", "a")
    (tmp_path / "notes.txt").write_text("private")
    with zipfile.ZipFile(io.BytesIO(files.read("test", recgauge.File(tmp_path))[1])) as archive:
        sent = {name: archive.read(name) for name in archive.namelist()}
    assert sent == {"notes.txt": b"?", "part-0.parquet": (tmp_path / "part-0.parquet").read_bytes()}
