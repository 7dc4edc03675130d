"""Whether two replies say the same."""

import pytest


def assert_alike(one, other, path=""):
    """Numbers to 1e-9; everything else exactly."""
    if isinstance(one, dict):
        assert one.keys() == other.keys(), f"{path}: {one.keys() ^ other.keys()}"
        for name in one:
            assert_alike(one[name], other[name], f"{path}.{name}")
    elif isinstance(one, list):
        assert len(one) == len(other), f"{path}: {[each for each in one + other if (each in one) != (each in other)]}"
        for at, (own, theirs) in enumerate(zip(one, other, strict=True)):
            assert_alike(own, theirs, f"{path}[{own.get('metric', at) if isinstance(own, dict) else at}]")
    elif isinstance(one, float):
        assert one == pytest.approx(other, rel=1e-9, abs=1e-9), f"{path}: {one} and {other}"
    else:
        assert one == other, f"{path}: {one!r} and {other!r}"
