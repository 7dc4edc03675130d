"""Measures a metric within each segment of each slicer, in one fold."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from recgauge_plugin import Integers
from recgauge_server.arrays.grouping import Groups, group_by, pick
from recgauge_server.inputs import kinds
from recgauge_server.inputs.eligibility import Eligibility
from recgauge_server.inputs.requests import Changes, Requests
from recgauge_server.inputs.slices.members import Members
from recgauge_server.inputs.slices.narrowed_lists import NarrowedLists, in_turns, side_by_side
from recgauge_server.inputs.slices.sliced_pairs import members_of_test, sliced_pairs
from recgauge_server.inputs.slices.slicer import ItemSlicer, ListSlicer, RowSlicer, Slicer
from recgauge_server.inputs.system_inputs import SystemInputs
from recgauge_server.metrics.measure import Measurement, Slice, build_inputs, measure, measure_on
from recgauge_server.metrics.request import MetricRequest
from recgauge_server.metrics.weighting import needs_every_list
from recgauge_server.statistics.sample import Sample

_ABOUT_ITEMS_ONLY = (kinds.CATALOG, kinds.DESCRIPTIONS, kinds.TARGETS)
"""The inputs that have nothing by list, and so do not mind how lists are coded."""


def measure_with_slices(metric: MetricRequest, inputs: SystemInputs, slicers: Sequence[Slicer]) -> Measurement:
    """The metric's measurement, with its slices for each slicer that applies to it."""
    whole = measure(metric, inputs)
    found = {slicer.column: _slices(whole, inputs, slicer) for slicer in slicers}
    return dataclasses.replace(whole, slices={column: own for column, own in found.items() if own is not None})


def _slices(whole: Measurement, inputs: SystemInputs, slicer: Slicer) -> Mapping[int, Slice] | None:
    """Each segment's slice, by its code. None if the metric reads nothing that the slicer divides."""
    if isinstance(slicer, ListSlicer):
        return _of_whole_lists(whole, inputs, slicer)
    assert isinstance(slicer, ItemSlicer | RowSlicer)
    first = whole.metric.registered.first_input
    if first in (kinds.SCORED_PAIRS, kinds.PREDICTION_REQUESTS, kinds.PREDICTION_CHANGES):
        return _of_pairs(whole, inputs, slicer)
    if needs_every_list(whole.sample):  # Such a segment holds only the lists that have a test row in it.
        return None
    has_relevance = kinds.RANKED_LISTS in whole.metric.registered.inputs.values()
    if isinstance(slicer, ItemSlicer) and not has_relevance:
        return None
    members = members_of_test(slicer, inputs.data)
    if not has_relevance or np.bincount(members.list).max(initial=0) <= 1:
        return _by_segment(members.segment, members.list, *_selected(whole, members.list))
    return _narrowed(whole.metric, inputs, members)


def _of_whole_lists(whole: Measurement, inputs: SystemInputs, slicer: ListSlicer) -> Mapping[int, Slice]:
    lists = np.flatnonzero(whole.eligibility.rows)
    segments = slicer.of_lists(inputs.data, lists, whole.units)
    _, order = group_by(segments, len(slicer.names))
    lists = pick(lists, order)
    return _by_segment(pick(segments, order), lists, *_selected(whole, lists))


def _selected(measured: Measurement, codes: Integers) -> tuple[Sample, Eligibility]:
    """The evidence of the lists with these codes, in which each list's code is its place among them."""
    by_code, _ = group_by(measured.sample.user, len(measured.eligibility.rows))
    groups, entries = by_code.take(codes)
    return dataclasses.replace(measured.sample.take(entries), user=groups.owners), measured.eligibility.take(codes)


def _narrowed(metric: MetricRequest, inputs: SystemInputs, members: Members) -> Mapping[int, Slice]:
    """The slices of a metric of lists, in each of which only the segment's test rows are relevant."""
    arguments, asked, lists = build_inputs(metric, inputs), metric.registered.inputs, len(inputs.data.coded.lists)
    is_free_of_codes = all(kind is kinds.RANKED_LISTS or kind in _ABOUT_ITEMS_ONLY for kind in asked.values())
    samples, eligibilities, scored = [], [], []
    for batch in (side_by_side if is_free_of_codes else in_turns)(members, lists):
        narrowed = {
            name: NarrowedLists(arguments[name], members, batch) for name in asked if asked[name] is kinds.RANKED_LISTS
        }
        sample, eligibility = _selected(measure_on(metric, arguments | narrowed, inputs), batch.codes)
        samples.append(dataclasses.replace(sample, user=batch.members[sample.user]))
        eligibilities.append(eligibility)
        scored.append(batch.members)
    eligibility = Eligibility.end_to_end(eligibilities).take(np.argsort(np.concatenate(scored)))
    return _by_segment(members.segment, members.list, Sample.joined(samples), eligibility)


def _of_pairs(whole: Measurement, inputs: SystemInputs, slicer: ItemSlicer | RowSlicer) -> Mapping[int, Slice] | None:
    """The slices of a metric of predictions, in each of which it sees only the segment's rows."""
    arguments, data = build_inputs(whole.metric, inputs), inputs.data
    name, first = next(iter(arguments.items()))
    given: Any
    if isinstance(first, Changes):
        if isinstance(slicer, RowSlicer):  # The changes need no held-out row, and may have none.
            return None
        sliced = sliced_pairs(first.pairs, slicer, data)
        given = Changes(sliced.pairs, first.before[sliced.rows], first.after[sliced.rows])
    elif isinstance(first, Requests):
        sliced = sliced_pairs(inputs.predicted_pairs, slicer, data)
        given = Requests(sliced.pairs.wanted, sliced.pairs.groups.sizes, first.units)
    else:
        sliced = sliced_pairs(first, slicer, data)
        given = sliced.pairs
    measured = measure_on(whole.metric, arguments | {name: given}, inputs)
    return _by_segment(sliced.segment, sliced.list, measured.sample, measured.eligibility)


def _by_segment(segment: Integers, lists: Integers, sample: Sample, eligibility: Eligibility) -> dict[int, Slice]:
    """Evidence about members, as a slice for each segment. `segment` and `lists` say what each member is."""
    members = Groups.of_runs(segment)
    entries = np.searchsorted(sample.user, members.offsets)
    sample = dataclasses.replace(sample, user=lists[sample.user])
    slices = {}
    for number, start in enumerate(members.starts):
        own = np.arange(start, members.offsets[number + 1])
        own_sample = sample.take(np.arange(entries[number], entries[number + 1]))
        slices[int(segment[start])] = Slice(lists[own], own_sample, eligibility.take(own))
    return slices
