"""The one merge. It puts together what was found in several folds, or in several parts of the users."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, MutableMapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from recgauge_server.arrays.packing import PackedDict, Packer
from recgauge_server.arrays.placing import Placing, Placings
from recgauge_server.checks.catalogue import StatsKey
from recgauge_server.checks.stats import merged_stats
from recgauge_server.inputs.eligibility import Eligibility
from recgauge_server.inputs.systems import System
from recgauge_server.metrics.measure import Measurement, Slice
from recgauge_server.metrics.run import BeforeAndAfter
from recgauge_server.statistics.sample import Sample


@dataclass
class Measurements:
    """What the metrics and the checks found in one fold of one part, or in several together."""

    measured: MutableMapping[tuple[System, str], Measurement] = field(default_factory=dict)
    changes: dict[str, BeforeAndAfter] = field(default_factory=dict)
    gathered: MutableMapping[StatsKey, Any] = field(default_factory=dict)

    @staticmethod
    def held_by(packer: Packer | None) -> "Measurements":
        """An empty record. What is added to it is packed if there is a packer."""
        return Measurements() if packer is None else Measurements(PackedDict(packer), {}, PackedDict(packer))

    @property
    def packer(self) -> Packer | None:
        return self.measured.packer if isinstance(self.measured, PackedDict) else None


def merged_pieces(pieces: Sequence[Measurements], placings: Placings) -> Measurements:
    """The pieces as one, in which a user counts once however many of them hold that user. The pieces are emptied."""

    is_packed = any(piece.packer for piece in pieces)

    def merged(several: Sequence[Measurement]) -> Measurement:
        if is_packed:  # The placings would hold on to every array that was unpacked.
            placings.forget_totals()
        return _merged_measurement(several, placings.lists if several[0].units.has_users else placings.rows)

    measurements = _combined(pieces, merged)
    for key in dict.fromkeys(key for piece in pieces for key in piece.gathered):
        if is_packed:
            placings.forget_totals()
        measurements.gathered[key] = merged_stats([piece.gathered.pop(key, None) for piece in pieces], placings)
    return measurements


def merged_runs(turns: Sequence[Measurements]) -> Measurements:
    """One fold's training runs as one record. Its samples tell the runs apart, and so do the checks' stats."""
    measurements = _combined(turns, over_runs)
    for turn, own in enumerate(turns):
        measurements.gathered.update((key._replace(turn=turn), stats) for key, stats in own.gathered.items())
    return measurements


def over_runs(turns: Sequence[Measurement]) -> Measurement:
    """One measurement with the entries of each distinct run. They cover the same users, so the first counts them."""
    if turns[0].run is None:
        return turns[0]
    runs = list({each.run: each.with_samples(functools.partial(_of_run, each.run)) for each in turns}.values())

    def joined(slices: Mapping[int, Slice]) -> Slice:
        return dataclasses.replace(
            next(iter(slices.values())), sample=Sample.joined([each.sample for each in slices.values()])
        )

    sample = Sample.joined([each.sample for each in runs])
    return dataclasses.replace(turns[0], sample=sample, run=None, slices=_combined_slices(runs, joined))


def _of_run(run: int | None, sample: Sample) -> Sample:
    return dataclasses.replace(sample, run=np.full(len(sample.user), run, np.int16))


def _combined_slices(
    pieces: Sequence[Measurement], merged: Callable[[Mapping[int, Slice]], Slice]
) -> dict[str, dict[int, Slice]]:
    """Each segment's slices, put together by `merged`, which is given them by the number of their piece."""
    found: dict[str, dict[int, dict[int, Slice]]] = {column: {} for column in pieces[0].slices}
    for number, piece in enumerate(pieces):
        for column, slices in piece.slices.items():
            for code, own in slices.items():
                found[column].setdefault(code, {})[number] = own
    return {column: {code: merged(several) for code, several in found[column].items()} for column in found}


def _combined(pieces: Sequence[Measurements], merged: Callable[[Sequence[Measurement]], Measurement]) -> Measurements:
    """The pieces' measurements, each put together by `merged`. One that some piece lacks is left out."""
    measurements = Measurements.held_by(next((piece.packer for piece in pieces if piece.packer), None))
    for key in list(pieces[0].measured):
        several = [piece.measured.pop(key) for piece in pieces if key in piece.measured]
        if len(several) == len(pieces):
            measurements.measured[key] = merged(several)
    for metric in list(pieces[0].changes):
        before, after = zip(*(piece.changes.pop(metric) for piece in pieces), strict=True)
        measurements.changes[metric] = BeforeAndAfter(merged(before), merged(after))
    return measurements


def _merged_measurement(pieces: Sequence[Measurement], placing: Placing) -> Measurement:
    samples = [
        dataclasses.replace(piece.sample, user=placing.recoded(number, piece.sample.user))
        for number, piece in enumerate(pieces)
    ]
    # A piece that scored nobody may have resolved the metric's options from no data, so it must not lead.
    leader = next((number for number, sample in enumerate(samples) if len(sample.user)), 0)
    samples.insert(0, samples.pop(leader))
    eligibility = _merged_eligibility([piece.eligibility for piece in pieces], placing)
    slices = _combined_slices(pieces, functools.partial(_merged_slice, placing))
    return dataclasses.replace(pieces[leader], sample=Sample.joined(samples), eligibility=eligibility, slices=slices)


def _merged_slice(placing: Placing, pieces: Mapping[int, Slice]) -> Slice:
    if len(pieces) == 1 and placing.codes is None:
        return next(iter(pieces.values()))
    own_lists = [placing.recoded(number, piece.lists) for number, piece in pieces.items()]
    lists = np.unique(np.concatenate(own_lists))
    among_lists = Placing([np.searchsorted(lists, own) for own in own_lists], len(lists))
    samples = [
        dataclasses.replace(piece.sample, user=placing.recoded(number, piece.sample.user))
        for number, piece in pieces.items()
    ]
    samples.sort(key=lambda sample: not len(sample.user))  # As above, one that scored nobody must not lead.
    eligibility = _merged_eligibility([piece.eligibility for piece in pieces.values()], among_lists)
    return Slice(lists, Sample.joined(samples), eligibility)


def _merged_eligibility(pieces: Sequence[Eligibility], placing: Placing) -> Eligibility:
    """A user counts as zeroed only if no piece gave them a real score."""
    names = dict.fromkeys(name for piece in pieces for name in piece.details)
    zeroed = placing.total([piece.zeroed for piece in pieces])
    if zeroed.any():
        zeroed = zeroed & ~placing.total([piece.really_scored for piece in pieces])
    return Eligibility(
        rows=placing.total([piece.rows for piece in pieces]),
        usable_rows=placing.total([piece.usable_rows for piece in pieces]),
        zeroed=zeroed,
        details={name: placing.total([piece.details.get(name) for piece in pieces]) for name in names},
    )
