"""Checks that adding up each user's rows, which is the default, is what the caller meant."""

import dataclasses

import numpy as np

from recgauge_plugin import Floats
from recgauge_server.arrays.hashing import combine
from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.experiment.shared import RARE, p_of_equal_shares
from recgauge_server.checks.experiment_views import OutcomeAsRead
from recgauge_server.checks.log_sample import LogRows
from recgauge_server.errors import CallError, quoted
from recgauge_server.inputs.outcome import Outcome
from recgauge_server.results.findings import PASSED, CheckResult, NotRun, Problem, Severity, percent

_FEWEST_USERS = 10
_NEARLY_ALL = 0.99
_SOME = 0.1
_LARGEST_USUAL_COUNT = 20
_FAR_MORE = 10
_IF_MEANT = "If the sum is meant, say per_user=sum."


def _judge(view: OutcomeAsRead) -> CheckResult:
    outcome, sample = view.outcome, view.sample
    if outcome.function == "ratio" or outcome.over or sample.log.by_user.rows == len(sample.log.by_user):
        return None
    if outcome.is_per_user_stated or not len(sample.users):
        return PASSED
    column = sample.column(outcome.column)
    try:
        values = column.numbers_or_nan if column else None
    except CallError:
        values = None
    if values is None:
        return NotRun("an outcome that is saved alike in every group's log")
    found = _repeated_value(outcome, sample, values) or _copies(outcome, sample, values)
    return found or _quantile_of_events(outcome, sample, values) or PASSED


def _repeated_value(outcome: Outcome, sample: LogRows, values: Floats) -> Problem | None:
    """A problem if the column describes the user, and is only repeated on each of their rows."""
    by_user = sample.by_user
    has_several = by_user.total(~np.isnan(values)) > 1
    least, most = (by_user.reduce(each, values, np.nan)[has_several] for each in (np.fmin, np.fmax))
    # Users who have only zeros are constant in any log of rare events, so they show nothing.
    is_constant = (least == most)[(least != 0) | (most != 0)]
    if len(is_constant) < _FEWEST_USERS or is_constant.mean() < _NEARLY_ALL:
        return None
    if len(np.unique(most[least == most])) < 2:
        return None  # A column of ones counts events.
    message = (
        f"{quoted(outcome.column)} is the same on all of a user's rows, so summing them multiplies it by the number "
        f"of rows. To count it once, ask for {_with(outcome, 'max')}. {_IF_MEANT}"
    )
    return Problem(Severity.WARNING, message, {"share_with_several_rows": float(has_several.mean())})


def _copies(outcome: Outcome, sample: LogRows, values: Floats) -> Problem | None:
    """A problem if one group has more users with exact copies of a row than another, beyond what events explain."""
    counts = np.nan_to_num(values) != 0
    owners, contents = sample.by_user.owners[counts], sample.contents[counts]
    _, first, repeats = np.unique(combine(owners.astype(np.uint64), contents), return_index=True, return_counts=True)
    names = sample.log.names
    with_copies = np.bincount(sample.group[np.unique(owners[first[repeats > 1]])], minlength=len(names))
    users = np.bincount(sample.group[np.unique(owners)], minlength=len(names))
    present = np.flatnonzero(users)
    if len(present) < 2:
        return None
    shares = with_copies / np.maximum(users, 1)
    low, high = present[shares[present].argmin()], present[shares[present].argmax()]
    if p_of_equal_shares(with_copies[high], users[high], with_copies[low], users[low]) >= RARE:
        return None
    # Without a time or an id to tell them apart, two real events look alike, and a busier group has more of them.
    are_told_apart = len(np.unique(contents)) > len(first) / 2
    if not are_told_apart and shares[high] < _FAR_MORE * shares[low]:
        return None
    message = (
        f"Of the users with any {quoted(outcome.column)}, {percent(shares[high])} in {quoted(names[high])} have rows "
        f"that are exact copies, against {percent(shares[low])} in {quoted(names[low])}, and each copy is summed. "
        f"Drop the copies or, to count each user once, ask for {_with(outcome, 'max')}. {_IF_MEANT}"
    )
    return Problem(Severity.WARNING, message, {"share": float(shares[high]), "other_share": float(shares[low])})


def _quantile_of_events(outcome: Outcome, sample: LogRows, values: Floats) -> Problem | None:
    """A problem if a quantile is asked of something measured on each event, such as a latency."""
    if outcome.quantile is None:
        return None
    is_known = ~np.isnan(values)
    share = float(np.mean(sample.by_user.total(is_known) > 1))
    if share < _SOME or _adds_up(values[is_known]):
        return None
    message = (
        f"{outcome.text} is a quantile of each user's total, not of single rows, so a group whose users have more "
        f"rows comes out higher. For single rows, ask for {dataclasses.replace(outcome, over='rows').shortest_text}. "
        f"For the users' own averages, ask for {_with(outcome, 'mean')}. {_IF_MEANT}"
    )
    return Problem(Severity.WARNING, message, {"share_with_several_rows": share})


def _adds_up(values: Floats) -> bool:
    """Whether these look like counts of events, or like amounts of which many rows have none."""
    if np.mean(values == 0) > 2 * _SOME:
        return True
    are_small_and_whole = (values == np.rint(values)).all() and np.median(values) <= _LARGEST_USUAL_COUNT
    return bool(are_small_and_whole and (values.min() == 0 or np.mean(values == 1) > 3 * _SOME))


def _with(outcome: Outcome, per_user: str) -> str:
    """The text of the same metric with another rule for a user's rows."""
    return dataclasses.replace(outcome, per_user=per_user).definition(higher_is_better=True).canonical


CHECK = Check(
    code="rows_summed",
    title="Summing each user's rows makes sense",
    needs="a log in which users have several rows",
    fires_when=(
        "The metric gives no `per_user`, and: the column differs between users but is constant within 99% of them; "
        "or rows that are exact copies are commoner in one group, at p < 0.001; or a quantile is asked of a value "
        "that is neither a count nor often 0"
    ),
    severity="warning",
    steps=[Inspect(OutcomeAsRead, _judge)],
)
