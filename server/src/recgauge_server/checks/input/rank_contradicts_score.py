"""Checks that the ranks and the scores of the lists tell the same story."""

from dataclasses import dataclass

from recgauge_server.arrays.grouping import Groups
from recgauge_server.checks.check import Check, Gather
from recgauge_server.checks.peeking import peek_numbers
from recgauge_server.checks.sampling import SampledShare, UserSample
from recgauge_server.checks.stats import CheckStats
from recgauge_server.checks.views import ListsInFold
from recgauge_server.errors import quoted
from recgauge_server.formats.trec import RUN_RANK
from recgauge_server.results.findings import PASSED, CheckResult, NotRun, Problem, Severity, percent

_LITTLE_BETTER_THAN_CHANCE = 0.65
_OPPOSITE = 1 - _LITTLE_BETTER_THAN_CHANCE


@dataclass(frozen=True)
class _Agreement(CheckStats):
    pairs: SampledShare
    """The pairs of items in which the better rank has the higher score, among those that tie in neither."""
    rank_header: str
    score_header: str
    goes_by_score: bool


def _gather(view: ListsInFold) -> _Agreement | NotRun:
    table = view.sent.table
    # A `position` beside a score is the old order of a log that was scored anew, and may well differ.
    ranks = table.finder.with_role("rank") if table.has_surely("rank") else table.finder.named(RUN_RANK)
    scores = table.finder.with_role("score")
    if not len(ranks) == len(scores) == 1:
        return NotRun("both ranks and scores")
    if table.finder.assigned.get("rank") == RUN_RANK:
        return NotRun("a run whose stated ranks were not chosen over its scores")
    goes_by_score = bool(view.metrics) and all(metric.options["order"] == "score" for metric in view.metrics)
    if goes_by_score and not view.data.options.convention:
        return NotRun("a metric that does not set order=score")

    sample = UserSample.of(view.data.coded.lists, view.lists.lengths(None) > 1)
    listed = sample.rows(view.lists.whole.rows)
    # Each item of a list's first half is paired with its like in the second, which a light re-ranking rarely passes.
    pairs = Groups.of_sizes(listed.groups.sizes // 2)
    upper = pairs.spread(listed.groups.starts) + pairs.places()
    lower = upper + pairs.spread(listed.groups.sizes - pairs.sizes)
    rank_up, rank_low, score_up, score_low = (
        peek_numbers(table, position, listed.source_of(rows))
        for position in (ranks[0], scores[0])
        for rows in (upper, lower)
    )
    agree = ((rank_up < rank_low) & (score_up > score_low)) | ((rank_up > rank_low) & (score_up < score_low))
    differ = ((rank_up < rank_low) & (score_up < score_low)) | ((rank_up > rank_low) & (score_up > score_low))
    share = sample.share(pairs.total(agree), pairs.total(agree | differ))
    return _Agreement(share, table.headers[ranks[0]], table.headers[scores[0]], goes_by_score)


def _judge(agreement: _Agreement) -> CheckResult:
    share = agreement.pairs.share
    if share is None or share >= _LITTLE_BETTER_THAN_CHANCE:
        return PASSED
    rank, score = quoted(agreement.rank_header), quoted(agreement.score_header)
    how = "run opposite ways" if share <= _OPPOSITE else "agree little better than chance"
    return Problem(
        Severity.WARNING,
        f"The rank {rank} and the score {score} {how}: the better rank has the higher score in {percent(share)} of "
        f"pairs of items. {_cure(agreement)}",
        {"agreement": share},
    )


def _cure(agreement: _Agreement) -> str:
    if agreement.rank_header == RUN_RANK:
        return (
            "The score orders a run, highest first. If the ranks are right, map them with "
            f'--column rank={RUN_RANK} or columns={{"rank": "{RUN_RANK}"}}, and set the option order=rank. '
            "Otherwise correct them."
        )
    if agreement.goes_by_score:
        return "By the convention the score orders the lists, highest first. Drop the column that is wrong."
    return (
        "The rank orders the lists, lowest first. If the score should, set the option order=score, as in "
        "ndcg(order=score)@10. If the rank is right, drop the score."
    )


CHECK = Check(
    code="rank_contradicts_score",
    title="The ranks agree with the scores",
    needs="lists with both a `rank` and a `score`, unless the call chooses with `order=score` or `rank=run_rank`",
    fires_when=(
        "In a sample of users, the better rank has the higher score in under 65% of the pairs of items that are half a "
        "list apart"
    ),
    severity="warning",
    steps=[Gather(ListsInFold, _gather, _judge)],
)
