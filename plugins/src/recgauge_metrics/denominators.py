"""The counts that a list's score may be divided by. Libraries differ in their choice."""

from typing import Annotated, Literal

import numpy as np

from recgauge_plugin import Floats, Integers, Option, RankedLists, UserValues

Count = Literal["k", "length", "relevant", "min_k_relevant", "min_length_relevant"]
Denominator = Annotated[Count, Option("What to divide by: k, n, R, min(k, R) or min(n, R).")]


def count(name: Count, lists: RankedLists, k: int | None) -> Integers:
    """Return the named count for each user. Without a cut-off, k is the list's length and min(k, R) is R."""
    relevant = lists.relevant_counts.astype(np.int64, copy=False)
    match name:
        case "k":
            return lists.lengths(None) if k is None else np.full(len(relevant), k)
        case "length":
            return lists.lengths(k)
        case "relevant":
            return relevant
        case "min_k_relevant":
            return relevant if k is None else np.minimum(relevant, k)
        case "min_length_relevant":
            return np.minimum(relevant, lists.lengths(k))


def share(part: Floats | Integers, whole: Floats | Integers) -> Floats:
    """Return `part / whole`, or 0 where the whole is 0.

    NaN would skip the user, and a list that `exclude_seen` has emptied must still be scored.
    """
    shares: Floats = np.divide(part, whole, dtype=np.float64)
    shares[np.flatnonzero(whole <= 0)] = 0.0
    return shares


def divided(credit: Floats | Integers, denominator: Count, lists: RankedLists, k: int | None) -> UserValues:
    """Return each user's credit divided by the named count, and the best that they could score.

    A hit must earn a credit of at most 1.
    """
    whole = count(denominator, lists, k)
    most = np.minimum(count("min_k_relevant", lists, k), whole)
    return UserValues(share(credit, whole), best=share(most, whole))
