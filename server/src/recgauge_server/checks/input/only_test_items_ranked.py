"""Checks that the model had items to choose from besides the right answers."""

from recgauge_server.checks.check import Check, Gather
from recgauge_server.checks.sampling import SampledShare, UserSample
from recgauge_server.checks.views import ListsInFold
from recgauge_server.inputs.kinds import RANKED_LISTS
from recgauge_server.results.findings import PASSED, CheckResult, NotRun, Problem, Severity, percent

_NEARLY_ALL = 0.95


def _gather(view: ListsInFold) -> dict[float | None, SampledShare] | NotRun:
    """For each least relevant grade that a metric has: the share of the listed items that are relevant."""
    accuracy = [metric for metric in view.metrics if metric.registered.first_input is RANKED_LISTS]
    if not accuracy:
        return NotRun("test, and a metric of accuracy")
    shares = {}
    for threshold in dict.fromkeys(metric.options["relevant"] for metric in accuracy):
        assert not isinstance(threshold, str)
        judgements = view.data.judgements(threshold)
        sample = UserSample.of(view.data.coded.lists, view.lists.has_list & (judgements.test.groups.sizes > 0))
        # Whole lists, since a good model may well fill the first k slots with hits.
        listed = sample.rows(view.sent)
        hits, _ = listed.join(sample.rows(judgements.relevant))
        shares[threshold] = sample.share(listed.groups.among(hits).sizes, listed.groups.sizes)
    return shares


def _judge(shares: dict[float | None, SampledShare]) -> CheckResult:
    share = max(each.share or 0 for each in shares.values())
    if share < _NEARLY_ALL:
        return PASSED
    return Problem(
        Severity.WARNING,
        f"{percent(share).capitalize()} of the listed items are among the user's own relevant test rows, so any order "
        "scores as high. The model was probably given only the test pairs: have it rank the whole catalog. If test "
        "holds rejected items too, send their grades and set the option relevant, as in ndcg(relevant=4)@10.",
        {"share": share},
    )


CHECK = Check(
    code="only_test_items_ranked",
    title="The lists hold more than the right answers",
    needs="lists, `test` and a metric of accuracy",
    fires_when="In a sample of users, 95% or more of the items in the whole lists are relevant to their user",
    severity="warning",
    steps=[Gather(ListsInFold, _gather, _judge)],
)
