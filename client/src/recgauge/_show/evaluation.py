"""What an evaluation shows."""

from recgauge._results.estimates import Counted
from recgauge._results.evaluation import Evaluation
from recgauge._show.blocks import Block, Remark, Sheet, checks, with_interval


def blocks(evaluation: Evaluation) -> list[Block]:
    provenance, results = evaluation.reply.provenance, list(evaluation.values())
    headers = [with_interval("value", provenance.confidence), "users", "zeroed", "skipped"]
    shown: list[Block] = [Sheet("", ["metric", *headers], [[result.metric, *_cells(result)] for result in results])]
    if provenance.convention:
        shown.append(Remark(f"Under the convention {provenance.convention}.", minor=True))
    shown += [Remark(f"{result.metric}: {result.reason}") for result in results if result.reason]
    for column in dict.fromkeys(each.column for result in results for each in result.segments):
        rows = [
            [result.metric, each.segment or "(none)", *_cells(each)]
            for result in results
            for each in result.segments
            if each.column == column
        ]
        shown.append(Sheet(f"By {column}", ["metric", column, *headers], rows))
    return shown + checks(evaluation)


def _cells(result: Counted) -> list[str | int]:
    return [result.display, result.users, result.users_zeroed, result.users_skipped]
