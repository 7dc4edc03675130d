"""A file gets the same answer whether it is sent, or named and then worked on a few rows at a time."""

import re

import pyarrow.parquet as pq
import pytest

import recgauge
from tests.server.partitions import awkward
from tests.server.partitions.alike import assert_alike

pytestmark = pytest.mark.slow


def named(path):
    if isinstance(path, dict):
        return {name: named(each) for name, each in path.items()}
    return path if path.suffix == ".csv" else recgauge.Location(path)


def without_rows(value):
    """Of several faulty rows, a message may name any."""
    if isinstance(value, dict):
        return {name: without_rows(each) for name, each in value.items()}
    if isinstance(value, list):
        return [without_rows(each) for each in value]
    return re.sub(r"readable timestamps \(.*", "readable timestamps", value) if isinstance(value, str) else value


def check_scoring(gauge, seed, folder):
    """Whether the request had an answer. One that is refused must be refused both ways."""
    call, paths, options = awkward.scoring(awkward.Draw(seed, folder))
    try:
        expected = getattr(gauge, call)(**paths, **options)
    except recgauge.InvalidInput:
        with pytest.raises(recgauge.InvalidInput):
            getattr(gauge, call)(**named(paths), **options)
        return False
    actual = getattr(gauge, call)(**named(paths), **options)
    assert_alike(without_rows(expected.to_dict()), without_rows(actual.to_dict()), f"seed {seed}")
    return True


def check_splitting(gauge, seed, folder):
    path, options = awkward.splitting(awkward.Draw(seed, folder))
    try:
        expected = gauge.split(path, **options)
    except recgauge.InvalidInput:
        with pytest.raises(recgauge.InvalidInput):
            gauge.split(named(path), out=folder / "out", **options)
        return False
    actual = gauge.split(named(path), out=folder / "out", **options)
    assert actual.to_frame().equals(expected.to_frame()), seed
    for field in ("checks", "provenance"):
        assert_alike(*(without_rows(each.to_dict()[field]) for each in (expected, actual)), f"seed {seed}")
    for message, fold in zip(actual.reply.folds, expected.folds, strict=True):
        for part in ("train", "test"):
            rows = pq.read_table(getattr(message, part).row_numbers.location)["row"]
            assert sorted(rows.to_pylist()) == getattr(fold, f"{part}_rows").tolist(), seed
    return True


@pytest.mark.parametrize(("check", "seeds"), [(check_scoring, range(40)), (check_splitting, range(24))])
def test_random_requests_are_answered_alike(finely, root, check, seeds):
    answered = [check(finely, seed, root / f"{check.__name__}-{seed}") for seed in seeds]
    assert sum(answered) > len(seeds) / 2
