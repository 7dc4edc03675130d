"""Pseudo-random numbers that depend on what a row holds, never on its position or on a library's version."""

import numpy as np

from recgauge_plugin import Integers


def scramble(values: Integers) -> Integers:
    """A one-to-one mix of 64-bit values: the finaliser of SplitMix64."""
    state: Integers = values.astype(np.uint64) + np.uint64(0x9E3779B97F4A7C15)
    state ^= state >> np.uint64(30)
    state *= np.uint64(0xBF58476D1CE4E5B9)
    state ^= state >> np.uint64(27)
    state *= np.uint64(0x94D049BB133111EB)
    state ^= state >> np.uint64(31)
    return state


def combine(first: Integers, second: Integers) -> Integers:
    """One hash from two, which depends on their order."""
    return scramble(first * np.uint64(3) + second)
