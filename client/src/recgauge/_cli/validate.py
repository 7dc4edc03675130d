"""`recgauge validate`."""

from typing import Annotated

import typer

from recgauge._cli.options import Reading, Server, option, usage_error, with_groups
from recgauge._cli.output import Output
from recgauge._cli.scoring import Confidence


@with_groups
def validate(
    *,
    history: Annotated[
        str, typer.Argument(metavar="HISTORY", help="experiment, metric, offline, offline_se, online and online_se.")
    ],
    candidate: Annotated[
        list[str] | None, option("METRIC=DIFFERENCE,SE", "A new system's offline difference and its standard error.")
    ] = None,
    metric: Annotated[
        list[str] | None, option("NAME", "A metric to validate. Default: all.", "--metric", "--metrics", "-m")
    ] = None,
    lower_is_better: Annotated[list[str] | None, option("NAME", "Your own metric of which less is better.")] = None,
    confidence: Confidence = None,
    output: Output,
    reading: Reading,
    server: Server,
) -> None:
    """Say how well each offline metric foretold past A/B tests.

    \b
    recgauge validate history.csv --report validation.html
    recgauge validate history.csv --candidate ndcg@10=0.012,0.003
    """
    differences, tables = _differences(candidate or []), reading.files(history=history)
    with server.connect() as gauge:
        result = gauge.validate_metrics(
            tables["history"],
            candidate=differences,
            metrics=metric,
            lower_is_better=lower_is_better,
            confidence=confidence,
            columns=reading.columns,
        )
    output.show(result)


def _differences(entries: list[str]) -> dict[str, tuple[float, float]]:
    found = {}
    for entry in entries:
        metric, _, numbers = entry.rpartition("=")  # A metric's own text may hold "=".
        refusal = usage_error(f"Write --candidate METRIC=DIFFERENCE,SE once for each metric, not {entry!r}.")
        if not metric or metric in found:
            raise refusal
        try:
            difference, error = map(float, numbers.split(","))
        except ValueError:
            raise refusal from None
        found[metric] = (difference, error)
    return found
