"""Looks up both systems' lists and the held-out items for the worst cases of a comparison.

Which lists those are is known only once every part has been scored, so this takes a pass of its own.
"""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from recgauge_server.inputs.fold_data import FoldData
from recgauge_server.inputs.folds import Folds
from recgauge_server.inputs.lists import JoinedLists
from recgauge_server.inputs.slots import SlotArrays
from recgauge_server.inputs.system_inputs import SystemInputs
from recgauge_server.metrics.job import Job, depth_of
from recgauge_server.metrics.measure import build_inputs
from recgauge_server.metrics.request import MetricRequest
from recgauge_server.results.differences import Difference, SideBySide
from recgauge_server.scoring.baselines import list_baselines
from recgauge_server.scoring.parts import Parts
from recgauge_server.scoring.sizing import outgrows_input
from recgauge_server.scoring.totals import TrainTotals, usual_totals
from recgauge_server.tables.ids import Ids
from recgauge_server.tables.list_index import ListIndex

_MOST_ITEMS = 100
_MOST_FOLDS = 10


@dataclasses.dataclass(frozen=True)
class _Wanted:
    """One worst case of one difference."""

    metric: str
    control: str
    system: str
    user: str
    list: str


def with_lists(differences: Sequence[Difference], tables: Parts, job: Job) -> list[Difference]:
    """The differences, in which each worst case of a metric of lists has its lists."""

    def wanted_of(each: Difference) -> list[_Wanted]:
        return [_Wanted(each.metric, each.control, each.system, case.user, case.list) for case in each.worst]

    of_lists = {metric.text for metric in job.on_lists}
    wanted = [one for each in differences if each.metric in of_lists for one in wanted_of(each)]
    if not wanted:
        return list(differences)
    found: dict[_Wanted, list[SideBySide]] = {}
    with tables.opened(job) as parts:
        totals = usual_totals(parts, job, tables.heads.keys()) if parts.count > 1 and job.options.baselines else None
        for own in parts.map("Finding lists", functools.partial(_in_part, wanted, job, totals)):
            found |= own

    def filled(each: Difference) -> Difference:
        cases = zip(each.worst, wanted_of(each), strict=True)
        worst = [dataclasses.replace(case, lists=found.get(key, [])[:_MOST_FOLDS]) for case, key in cases]
        return dataclasses.replace(each, worst=worst)

    return list(map(filled, differences))


def _in_part(
    wanted: Sequence[_Wanted], job: Job, totals: TrainTotals | None, part: int, folds: Folds
) -> dict[_Wanted, list[SideBySide]]:
    codes, metrics = _codes(wanted, folds.coded.lists), {metric.text: metric for metric in job.on_lists}
    found: dict[_Wanted, list[SideBySide]] = {}
    if not codes:
        return found
    transient = {system.label for system in job.systems} if outgrows_input(folds, job) else set()
    for fold in sorted(range(len(folds)), key=lambda fold: _fold_order(folds, fold)):
        job.context.checkpoint()
        data = FoldData(folds, fold, job.options, job.context, totals.by_fold[fold] if totals else None)
        systems = dict(_systems(data, job))
        for labels, cases in itertools.groupby(sorted(codes, key=_labels), _labels):
            own = {label: _transient(systems[label, job.on_lists[0].text]) for label in labels if label in transient}
            for one in cases:
                pair = [own.get(label) or systems[label, one.metric] for label in labels]
                if shown := _side_by_side(metrics[one.metric], pair, codes[one]):
                    found.setdefault(one, []).append(shown)
    return found


def _labels(wanted: _Wanted) -> tuple[str, str]:
    return wanted.control, wanted.system


def _transient(inputs: SystemInputs) -> SystemInputs:
    """A system's inputs anew, so that what is built from them goes when they do."""
    return SystemInputs(inputs.data, inputs.depth, inputs.system, inputs.run, is_transient=True)


def _fold_order(folds: Folds, fold: int) -> tuple[int, str]:
    name = folds.names[fold] if folds.names else ""
    return len(name), name


def _codes(wanted: Sequence[_Wanted], lists: ListIndex) -> Mapping[_Wanted, int]:
    """The code of each wanted list that this part holds."""
    candidates = np.flatnonzero(lists.spread(lists.users.among([one.user for one in wanted])))
    names = lists.list_ids(candidates).to_pylist() if lists.are_named else [""] * len(candidates)
    code = dict(zip(zip(lists.user_ids(candidates).to_pylist(), names, strict=True), candidates.tolist(), strict=True))
    return {one: code[one.user, one.list] for one in wanted if (one.user, one.list) in code}


def _systems(data: FoldData, job: Job) -> Iterator[tuple[tuple[str, str], SystemInputs]]:
    """The inputs for each system's label and each metric's text. Of several training runs, they are the first's."""
    depth = depth_of(job.on_lists)
    own = [SystemInputs(data, depth, each, 0 if data.folds.runs.count(each) > 1 else None) for each in job.systems]
    baselines = list_baselines(data, own[0], job) if job.options.baselines else []
    for inputs, metrics in [*((each, job.on_lists) for each in own), *baselines]:
        for metric in metrics:
            yield (inputs.system.label, metric.text), inputs


def _side_by_side(metric: MetricRequest, pair: Sequence[SystemInputs], code: int) -> SideBySide | None:
    """One list of the control and of the system, as the metric saw them. None if this fold does not score it."""
    data = pair[0].data
    seen = [next(iter(build_inputs(metric, inputs).values())) for inputs in pair]
    control, system = (_items(lists.slots(metric.k), code, data.coded.items)[:_MOST_ITEMS] for lists in seen)
    held_out = []
    if isinstance(seen[0], JoinedLists):
        if not seen[0].judgements.test.groups.sizes[code]:
            return None
        listed = {*control, *system}
        held_out = sorted(_items(seen[0].ideal(None), code, data.coded.items), key=lambda item: item not in listed)
    elif not control and not system:
        return None
    fold = data.folds.names[data.fold] if data.folds.names else ""
    return SideBySide(fold, control, system, held_out[:_MOST_ITEMS], len(held_out))


def _items(slots: SlotArrays, code: int, ids: Ids) -> list[str]:
    start, end = slots.groups.offsets[code : code + 2]
    items: list[str] = ids.texts.take(slots.item[start:end]).to_pylist()
    return items
