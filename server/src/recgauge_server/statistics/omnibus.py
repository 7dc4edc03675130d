"""The test that several systems, scored on the same users, are all alike."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from scipy import special

from recgauge_plugin import Floats
from recgauge_server.arrays.packing import OnDemand, Packer
from recgauge_server.statistics.contrast import Omnibus, never_zero
from recgauge_server.statistics.fit import lined_up, users_of_any
from recgauge_server.statistics.paired import Paired
from recgauge_server.statistics.sample import Sample

_ENTRIES_AT_ONCE = 2**21


def omnibus(metric: str, given: Sequence[Sample]) -> Omnibus:
    """Hotelling's test that all the differences from the first system are 0, on their jackknife covariance.

    It holds only two samples at a time, so they may be built on demand.
    """
    runs = {place: sample.fit.runs for place, sample in enumerate(given) if not math.isnan(sample.fit.value)}
    samples = OnDemand(list(runs), lambda place: given[place])
    if len(samples) < 2:
        return Omnibus(metric, "hotelling", reason="fewer than two systems have a value")
    if any(runs.values()):
        return Omnibus(metric, "hotelling", reason="this test cannot allow for training runs")
    first = samples[0]
    if first.is_weighted_across_users:
        return Omnibus(metric, "hotelling", reason="this test cannot allow for heavy weights")
    everyone = users_of_any(sample.fit for sample in samples)
    users = len(everyone)
    if users <= len(samples) or not all(np.isfinite(sample.fit.influence).all() for sample in samples):
        return Omnibus(metric, "hotelling", reason="too few users")
    pairs = (Paired(first, sample) for sample in samples[1:])
    # Each difference is in its own standard errors, so that neither offsets nor scales matter. A constant one has none.
    values, errors = np.array([(pair.value, pair.spread.error if pair.spread else 0.0) for pair in pairs]).T
    constant = Omnibus(metric, "hotelling", reason="two systems differ by the same amount for every user")
    kept = errors > 0
    if values[~kept].any():
        return constant
    if not kept.any():
        return Omnibus(metric, "hotelling", 0.0, 1.0)

    def centred(pair: int) -> Floats:
        scaled: Floats = (lined_up(samples[pair + 1].fit, everyone) - lined_up(first.fit, everyone)) / errors[pair]
        scaled -= scaled.mean()
        return scaled

    products = _inner_products(map(centred, np.flatnonzero(kept).tolist()), int(kept.sum()), users)
    variances, directions = np.linalg.eigh(products * (users - 1) / users)
    # Identical systems leave directions with no variance, which hold no evidence if nothing differs along them.
    varies, along = variances > 1e-10, directions.T @ (values[kept] / errors[kept])
    if (np.abs(along[~varies]) > 1e-4 + 1e-14 * Paired(first, samples[1]).magnitude / errors[kept].min()).any():
        return constant
    rank = int(varies.sum())
    statistic = float((along[varies] ** 2 / variances[varies]).sum()) * (users - rank) / (rank * (users - 1))
    return Omnibus(metric, "hotelling", statistic, never_zero(float(special.fdtrc(rank, users - rank, statistic))))


def _inner_products(rows: Iterable[Floats], count: int, length: int) -> Floats:
    """The product of every two of `count` rows. Many long rows wait packed, and are multiplied a stretch at a time."""
    step = _ENTRIES_AT_ONCE // count
    stretches: Iterable[Floats]
    if length <= step or count <= 4:
        stretches = [np.array(list(rows))]
    else:
        packer = Packer()
        packed = [[packer.pack(row[start : start + step]) for start in range(0, length, step)] for row in rows]
        stretches = (np.array([each.unpacked() for each in stretch]) for stretch in zip(*packed, strict=True))
    return sum((stretch @ stretch.T for stretch in stretches), np.zeros((count, count)))
