"""The Euclidean lengths of vectors, which are the rows of a matrix."""

import numpy as np

from recgauge_plugin import Floats

_TINY = 2.0**-480
"""The squares of a vector that is shorter than this may underflow."""
_MAGNIFIED = 2.0**600


def lengths_of(vectors: Floats) -> Floats:
    """Each vector's length, however small its entries are."""
    lengths: Floats = np.linalg.norm(vectors, axis=1)
    is_tiny = lengths < _TINY
    lengths[is_tiny] = np.linalg.norm(vectors[is_tiny] * _MAGNIFIED, axis=1) / _MAGNIFIED
    return lengths


def lengths_or_one(vectors: Floats) -> Floats:
    """Each vector's length, or 1 for a vector of zeros."""
    lengths = lengths_of(vectors)
    return np.where(lengths > 0, lengths, 1.0)


def of_unit_length(vectors: Floats) -> Floats:
    """The vectors at length 1. One of zeros stays as it is."""
    return vectors / lengths_or_one(vectors)[:, None]
