"""The least-squares prediction of an outcome from several covariates, which CUPED then uses as its one covariate."""

import itertools
from collections.abc import Sequence

import numpy as np

from recgauge_plugin import Floats, Integers

_FEWEST_USERS_IN_A_LEVEL = 20
_USERS_PER_LEVEL = 100
_LEVELS = (10, 200)
_COLLINEAR = 1e-10


def common_levels(codes: Integers) -> Integers:
    """A category's codes, with its commonest levels as 1, 2, ... and all the others as 0.

    Each level that is fitted takes about 1 / users of the true effect with it, and one with a single user would erase
    that user. So a level needs 20 users, and there is at most one for each 100 users, though 10 are always allowed.
    """
    sizes = np.bincount(codes)
    most = int(np.clip(len(codes) // _USERS_PER_LEVEL, *_LEVELS))
    commonest = np.argsort(-sizes, kind="stable")[:most]
    commonest = commonest[sizes[commonest] >= _FEWEST_USERS_IN_A_LEVEL]
    recoded = np.zeros(len(sizes), np.int64)
    recoded[commonest] = np.arange(1, len(commonest) + 1)
    return recoded[codes]


def predicted(outcome: Floats, numbers: Sequence[Floats], categories: Sequence[Integers]) -> Floats:
    """Each user's fitted outcome, but for a constant, from a slope for each number and a term for each common level.

    The normal equations are summed directly, so no matrix of users by levels is ever made.
    """
    users = len(outcome)
    if not users:
        return outcome
    numbers, levels = [_standardised(each) for each in numbers], [common_levels(each) for each in categories]
    scale = float(np.abs(outcome).max()) or 1.0
    terms: list[Floats | Integers] = [*numbers, *levels, outcome / scale]
    edges = np.cumsum([0, *[1] * len(numbers), *(each.max() + 1 for each in levels), 1])
    spans = [slice(start, end) for start, end in itertools.pairwise(edges)]
    products = np.zeros((edges[-1], edges[-1]))
    for one, other in itertools.combinations_with_replacement(range(len(terms)), 2):
        block = _products(terms[one], terms[other])
        products[spans[one], spans[other]], products[spans[other], spans[one]] = block, block.T
    totals = np.concatenate([np.bincount(each) if each.dtype.kind == "i" else [each.sum()] for each in terms])
    centred = products - np.outer(totals, totals) / users
    # Levels always add up to the constant, and covariates may repeat each other, so the system is singular.
    weights = np.linalg.pinv(centred[:-1, :-1], _COLLINEAR, hermitian=True) @ centred[:-1, -1] * scale
    fitted = np.zeros(users)
    for term, span in zip(terms[:-1], spans, strict=False):
        fitted += weights[span][term] if term.dtype.kind == "i" else weights[span][0] * term
    return fitted


def _standardised(values: Floats) -> Floats:
    centred = values - np.clip(values.mean(), values.min(), values.max())
    centred /= np.abs(centred).max() or 1
    standardised: Floats = centred / (centred.std() or 1)
    return standardised


def _products(one: Floats | Integers, other: Floats | Integers) -> Floats:
    """The sums over users of the products of two terms' columns. A category has a 0/1 column for each level."""
    match one.dtype.kind, other.dtype.kind:
        case "i", "i":
            shape = int(one.max()) + 1, int(other.max()) + 1
            return np.bincount(one * shape[1] + other, minlength=shape[0] * shape[1]).reshape(shape).astype(np.float64)
        case "i", _:
            return np.bincount(one, other).astype(np.float64)[:, None]
        case _, "i":
            return np.bincount(other, one).astype(np.float64)[None, :]
    return np.array([[one @ other]])
