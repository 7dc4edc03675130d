"""Hashes that serve as random numbers. They depend on a row's values, not on its position or a library's version."""

import numpy as np

from recgauge_plugin import Integers


def scramble(values: Integers) -> Integers:
    """A 64-bit hash of each value, by SplitMix64's finaliser. Different values get different hashes."""
    state: Integers = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    state ^= state >> np.uint64(30)
    state *= np.uint64(0xBF58476D1CE4E5B9)
    state ^= state >> np.uint64(27)
    state *= np.uint64(0x94D049BB133111EB)
    state ^= state >> np.uint64(31)
    return state


def combine(first: Integers, second: Integers) -> Integers:
    """A hash of each pair of hashes. Swapping the two gives a different result."""
    return scramble(first * np.uint64(3) + second)
