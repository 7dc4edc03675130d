"""Counts each system's training runs, and refuses runs that cannot be held against each other."""

from collections.abc import Sequence

import numpy as np

from recgauge_plugin import Integers
from recgauge_server.arrays.packing import each_built
from recgauge_server.errors import CallError, Reason, quoted
from recgauge_server.inputs.pairs import JoinedPairs
from recgauge_server.inputs.runs import TrainingRuns
from recgauge_server.inputs.system_inputs import SystemInputs
from recgauge_server.inputs.systems import System
from recgauge_server.metrics.job import Job
from recgauge_server.tables.kinds import Kind, TableKey


def run_counts(runs: TrainingRuns, job: Job) -> dict[System, int]:
    """The number of each system's training runs."""
    counts = {system: runs.count(system) for system in job.systems}
    most = max(counts.values(), default=1)
    job.context.limits.check("max_runs", most)
    if job.options.replicate_by and most < 2:
        problem = "replicate_by names it, but it has only one value. Send two runs or more, or leave out replicate_by."
        raise CallError(Reason.INVALID_REQUEST, problem, column=job.options.replicate_by)
    return counts


def refuse_unequal_runs(inputs: Sequence[SystemInputs]) -> None:
    """Refuse runs that serve different users or predict different rows. That would pass for variation in training."""
    data, system = inputs[0].data, inputs[0].system
    runs = data.folds.runs
    if inputs[0].sent(Kind.RECOMMENDATIONS):
        served = [np.flatnonzero(each.recommendations.groups.sizes) for each in inputs]
        refuse_unequal_cover(served, 1, TableKey(Kind.RECOMMENDATIONS, system.name), runs)
    if inputs[0].sent(Kind.PREDICTIONS):
        pairs, items = each_built(inputs, lambda each: each.predicted_pairs), max(len(data.coded.items), 1)
        key = TableKey(Kind.PREDICTIONS, system.name)
        refuse_unequal_cover([np.flatnonzero(each.groups.sizes) for each in pairs], 1, key, runs)
        refuse_unequal_cover([_pair_codes(each, items) for each in pairs], items, key, runs, "rows")


def _pair_codes(pairs: JoinedPairs, items: int) -> Integers:
    """A number for each row's user and item together, in ascending order."""
    codes = pairs.groups.owners.astype(np.int64) * items
    return codes if pairs.item is None else np.sort(codes + pairs.item)


def refuse_unequal_cover(
    covered: Sequence[Integers], codes_per_user: int, key: TableKey, runs: TrainingRuns, what: str = "users"
) -> None:
    """Refuse unless every run covers the same codes. They ascend, and a code over `codes_per_user` is its user."""
    first = covered[0]
    for number, own in enumerate(covered):
        if np.array_equal(own, first):
            continue
        end = [np.iinfo(np.int64).max]
        length = min(len(first), len(own)) + 1
        one, other = np.append(first, end)[:length], np.append(own, end)[:length]
        at = int((one != other).argmax())
        has, lacks = (0, number) if one[at] < other[at] else (number, 0)
        user = quoted(runs.coded.lists.user_ids(np.array([min(one[at], other[at]) // codes_per_user]))[0].as_py())
        serves = f"serves {user}" if what == "users" else f"has a row of the user {user}"
        problem = (
            f"its runs cover different {what}: {runs.describe(key, has)} {serves} where "
            f"{runs.describe(key, lacks)} does not. Send every run's output for the same {what}."
        )
        raise CallError(Reason.CONFLICTING_ROWS, problem, table=key)
