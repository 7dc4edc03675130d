"""Checks that a model sent as embeddings has a vector for every test item."""

from recgauge_server.checks.check import Check, Gather
from recgauge_server.checks.stats import Same
from recgauge_server.checks.views import ListsInFold
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity, counted, percent
from recgauge_server.tables.raw import Ranking

_MANY = 0.5


def _gather(view: ListsInFold) -> Same[Ranking] | None:
    ranking = view.sent.table.raw.ranking
    return Same(ranking) if ranking else None


def _judge(ranking: Same[Ranking]) -> CheckResult:
    lacking, tested = ranking.value.test_items_without_vector, ranking.value.test_items
    if not lacking:
        return PASSED
    return Problem(
        Severity.WARNING if lacking > _MANY * tested else Severity.NOTE,
        f"{counted(lacking, 'test item')} ({percent(lacking, tested)}) had no vector, and so could not be recommended. "
        "New items are usual. If these are not new, check that the vectors have the ids that test uses.",
        {"items": lacking, "share": lacking / tested},
    )


CHECK = Check(
    code="items_without_vectors",
    title="Every test item has a vector",
    needs="[embeddings](embeddings.md)",
    fires_when="A test item has no vector. A test user who has none is counted by `users_without_recommendations`",
    severity="note; warning past half of the test items",
    steps=[Gather(ListsInFold, _gather, _judge)],
    is_special=True,
)
