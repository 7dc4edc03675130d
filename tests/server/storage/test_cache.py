"""Uploads are a bounded cache, and the client refills it by itself."""

import os
import time

import numpy as np
import pyarrow as pa
import pytest

import recgauge
from recgauge_server.storage.cache import Cache
from tests.servers import running_server

QUOTA = 250_000
TEST = {"user": [0], "item": [0]}


def lists(seed):
    """About 100 kB once stored."""
    return {
        "user": np.arange(10_000),
        "item": np.zeros(10_000, int),
        "score": np.random.default_rng(seed).random(10_000),
    }


@pytest.fixture(scope="module")
def small():
    with running_server(f"--max-cache-bytes={QUOTA}") as server, recgauge.Client(server.address) as gauge:
        yield gauge, server.data_dir


def hit_rate(gauge, recommendations):
    return gauge.evaluate(test=TEST, recommendations=recommendations, metrics="hit_rate")["hit_rate"].value


def test_the_entry_used_longest_ago_makes_room(small):
    gauge, folder = small
    first, second = gauge.upload(lists(1)), gauge.upload(lists(2))
    for path in folder.iterdir():  # Two calls may fall in one tick of the file system's clock.
        minutes = {first.id: 2, second.id: 1}.get(path.stem, 3)
        os.utime(path, (time.time() - 60 * minutes,) * 2)
    gauge.download(first)
    third = gauge.upload(lists(3))
    assert {path.stem for path in folder.iterdir()} == {first.id, third.id}
    assert sum(path.stat().st_size for path in folder.iterdir()) <= QUOTA
    assert hit_rate(gauge, second) == 1


def age(path):
    os.utime(path, (time.time() - 90_000,) * 2)


def damage(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("spoil", [age, damage, lambda path: os.truncate(path, 5000)], ids=["old", "flipped", "cut"])
def test_an_old_or_damaged_entry_is_not_found_and_is_sent_again(small, spoil):
    gauge, folder = small
    upload = gauge.upload(lists(4))
    spoil(folder / f"{upload.id}.table")
    with pytest.raises(recgauge.InvalidInput) as raised:
        hit_rate(gauge, recgauge.Upload(upload.id))
    assert (raised.value.reason, raised.value.table) == ("UPLOAD_NOT_FOUND", "recommendations")
    assert hit_rate(gauge, upload) == 1


def test_a_table_that_changed_since_its_upload_is_not_sent_in_its_place(small):
    gauge, folder = small
    table = lists(5)
    upload = gauge.upload(table)
    table["item"][0] = 7
    (folder / f"{upload.id}.table").unlink()
    with pytest.raises(recgauge.InvalidInput, match="expired"):
        hit_rate(gauge, upload)


def test_a_table_larger_than_the_cache_names_the_option(small):
    with pytest.raises(recgauge.InvalidInput, match="--max-cache-bytes"):
        small[0].upload({"score": np.random.default_rng(0).random(100_000)})


def test_a_cache_of_many_entries_keeps_its_quota_and_is_seldom_listed(tmp_path, monkeypatch):
    cache, listings, scandir = Cache(tmp_path, 400_000, 3600), [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: listings.append(path) or scandir(path))
    ids = [cache.put(pa.table({"number": [number]})) for number in range(3000)]
    monkeypatch.undo()
    assert 360_000 < sum(path.stat().st_size for path in tmp_path.glob("*.table")) <= 400_000
    assert len(listings) < 300
    assert [cache.get(each)["number"][0].as_py() for each in ids[-1000:]] == list(range(2000, 3000))


def test_an_upload_is_mapped_and_not_copied(tmp_path):
    cache = Cache(tmp_path, 10**9, 3600)
    upload_id = cache.put(pa.table({"number": np.arange(10**6)}))
    before = pa.total_allocated_bytes()
    table = cache.get(upload_id)
    (tmp_path / f"{upload_id}.table").unlink()
    assert pa.total_allocated_bytes() - before < 10**5 and table["number"][-1].as_py() == 10**6 - 1
