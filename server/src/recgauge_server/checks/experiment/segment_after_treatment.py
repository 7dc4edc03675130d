"""Checks that a user's segment was fixed before they saw their variant.

If the variant can move users between segments, the groups within a segment hold different kinds of people, and their
difference is no effect.
"""

from scipy import special

from recgauge_server.checks.breakdown_views import SegmentedExperiment
from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.experiment.shared import RARE
from recgauge_server.checks.words import words_in
from recgauge_server.errors import quoted
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity, counted

_LATER_WORDS = {"converted", "purchased", "clicked", "churned", "retained", "cancelled", "canceled", "after", "final"}
_EARLIER_WORDS = {"before", "pre", "prior", "previous", "previously", "past", "last", "ever"}
_LEAST_EXPECTED = 10


def _judge(view: SegmentedExperiment) -> CheckResult:
    sign = _sign(view)
    if not sign:
        return PASSED
    message = (
        f"The variant may have changed {quoted(view.segments.column)}: {sign}. Then the groups hold different kinds "
        "of people within a segment, and their difference there is no effect. Give segment_by a column that was "
        "fixed before assignment. The differences over all users are not harmed."
    )
    return Problem(Severity.WARNING, message)


def _sign(view: SegmentedExperiment) -> str:
    """What suggests that the column was set during the experiment; empty if nothing does."""
    segments, finder = view.segments, view.log.tables[0].finder
    measured = [name for outcome in view.outcomes for name in (outcome.column, outcome.denominator) if name]
    if segments.is_of_events:
        return "it comes from events after the assignment"
    if any(finder.named(name) == finder.named(segments.column) for name in measured):
        return "it is an outcome of this experiment"
    if segments.users_with_several:
        return f"it has more than one value for {counted(segments.users_with_several, 'user')}"
    if _were_users_moved(view):
        return "the groups have their expected sizes, but are divided among its values in different shares"
    words = set(words_in(segments.column))
    if words & _LATER_WORDS and not words & _EARLIER_WORDS:
        return "its name is that of something that happens later"
    return ""


def _were_users_moved(view: SegmentedExperiment) -> bool:
    """Whether random groups differ in their mix of segments, though no users are missing from either."""
    sizes, totals = view.sizes, view.sizes.sum(axis=0)
    # `segment_ratio_mismatch` compares the mixes of segments that share clusters.
    if view.options.assignment != "random" or not totals.all() or view.segments.share_clusters:
        return False
    shares = [view.options.planned_shares.get(group, 1 / len(totals)) for group in view.log.names]
    planned = [totals.sum() * share for share in shares]
    # A loss of users from one segment is the matter of `segment_ratio_mismatch`, so even a hint of one rules this out.
    if special.chdtrc(len(totals) - 1, ((totals - planned) ** 2 / planned).sum()) < 10 * RARE:
        return False
    sizes = sizes[sizes.sum(axis=1) * totals.min() / totals.sum() >= _LEAST_EXPECTED]
    if len(sizes) < 2 or not sizes.sum(axis=0).all():
        return False
    expected = sizes.sum(axis=1, keepdims=True) * sizes.sum(axis=0) / sizes.sum()
    degrees = (len(sizes) - 1) * (len(totals) - 1)
    return bool(special.chdtrc(degrees, ((sizes - expected) ** 2 / expected).sum()) < RARE)


CHECK = Check(
    code="segment_after_treatment",
    title="The segments were fixed before assignment",
    needs="`segment_by`",
    fires_when=(
        "The column is an outcome, or comes from `events`, or has several values for one user, or has a name such as "
        "`converted`. Or groups of the expected sizes differ in their mix of its values at p < 0.001"
    ),
    severity="warning",
    steps=[Inspect(SegmentedExperiment, _judge)],
)
