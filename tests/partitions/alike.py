"""Whether two replies say the same."""

import pytest


def assert_alike(one, other, path=""):
    """Numbers to 1e-9; everything else exactly."""
    if isinstance(one, dict):
        assert one.keys() == other.keys(), path
        for name in one:
            assert_alike(one[name], other[name], f"{path}.{name}")
    elif isinstance(one, list):
        assert len(one) == len(other), path
        for at, (own, theirs) in enumerate(zip(one, other, strict=True)):
            assert_alike(own, theirs, f"{path}[{own.get('metric', at) if isinstance(own, dict) else at}]")
    elif isinstance(one, float):
        assert one == pytest.approx(other, rel=1e-9, abs=1e-9), path
    else:
        assert one == other, path
