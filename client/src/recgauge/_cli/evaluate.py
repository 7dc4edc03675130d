"""`recgauge evaluate`."""

from typing import Annotated

from recgauge._cli.gates import Requirements
from recgauge._cli.options import Reading, Server, flag, option, usage_error, with_groups
from recgauge._cli.output import Output
from recgauge._cli.scoring import AreRuns, Confidence, Metrics, Scoring


@with_groups
def evaluate(
    *,
    recommendations: Annotated[list[str] | None, option("FILE", "Ranked lists: user, item, [rank, score].")] = None,
    predictions: Annotated[list[str] | None, option("FILE", "Predictions: user, item, prediction, [rating].")] = None,
    scores: Annotated[list[str] | None, option("FILE", "Your own scores: user, and a column for each metric.")] = None,
    runs: AreRuns = False,
    metric: Metrics = None,
    scoring: Scoring,
    perturbed_recommendations: Annotated[
        list[str] | None, option("FILE", "The lists after retraining on perturbed data.")
    ] = None,
    perturbed_predictions: Annotated[list[str] | None, option("FILE", "The same for predictions.")] = None,
    confidence: Confidence = None,
    per_user: Annotated[bool, flag("--per-user", "With --json, add each user's own value.")] = False,
    requirements: Requirements,
    output: Output,
    reading: Reading,
    server: Server,
) -> None:
    """Score one system.

    \b
    recgauge evaluate --test test.csv --recommendations lists.csv -m ndcg@10 \\
        -m recall@10
    recgauge evaluate --test test.csv --predictions ratings.csv \\
        -m 'rmse(average=user)'
    recgauge evaluate --test test.csv --recommendations lists.csv \\
        --require 'ndcg@10>=0.2'
    """
    if per_user and not output.json:
        raise usage_error("--per-user needs --json, since the table has no place for the values.")
    metrics = [*(metric or ()), *(bound.metric for bound in requirements.bounds)]
    outputs = {
        "recommendations": recommendations,
        "predictions": predictions,
        "scores": scores,
        "perturbed_recommendations": perturbed_recommendations,
        "perturbed_predictions": perturbed_predictions,
    }
    repeated = [kind for kind, paths in outputs.items() if len(paths or ()) > 1]
    if repeated and not runs:
        raise usage_error(
            f"--{repeated[0].replace('_', '-')} takes one file. For several systems, use `recgauge compare`. "
            "For training runs of one system, add --runs."
        )
    if runs and not repeated:
        raise usage_error(
            "--runs needs a file for each training run. Repeat --recommendations, --predictions or --scores."
        )
    tables = reading.files(**outputs, **scoring.paths)
    with server.connect() as gauge:
        result = gauge.evaluate(
            **tables,
            **scoring.options,
            metrics=metrics,
            columns=reading.columns,
            confidence=confidence,
            per_user=per_user,
        )
        scoring.save_lists(gauge, result)
    output.show(result)
    requirements.enforce(result)
