"""`recgauge evaluate`."""

from typing import Annotated

from recgauge._cli.options import Output, Reading, Server, flag, option, usage_error, with_groups


@with_groups
def evaluate(
    server: Server,
    reading: Reading,
    output: Output,
    test: Annotated[str | None, option("FILE", "Held-out interactions: user, item, [rating].")] = None,
    recommendations: Annotated[str | None, option("FILE", "Ranked lists: user, item, [rank, score].")] = None,
    predictions: Annotated[str | None, option("FILE", "Predictions: user, item, prediction, [rating].")] = None,
    train: Annotated[str | None, option("FILE", "What the model learned from.")] = None,
    users: Annotated[str | None, option("FILE", "One row per user, with columns to segment by.")] = None,
    metric: Annotated[list[str] | None, option("SPEC", "Such as ndcg@10. May be repeated.", "--metric", "-m")] = None,
    convention: Annotated[str | None, option("NAME", "Another library's defaults, such as rectools.")] = None,
    confidence: Annotated[float | None, option("LEVEL", "The intervals' level. Default: 0.95.")] = None,
    segment_by: Annotated[list[str] | None, option("COLUMN", "A column of --users. May be repeated.")] = None,
    per_user: Annotated[bool, flag("--per-user", "With --json, add each user's own value.")] = False,
    sampled_negatives: Annotated[bool, flag("--sampled-negatives", "The model ranked sampled candidates.")] = False,
    baselines: Annotated[bool, flag("--baselines", "Score simple recommenders fitted on --train too.")] = False,
    repeats_normal: Annotated[bool, flag("--repeats-normal", "Users return to items, so a repeat is no leak.")] = False,
) -> None:
    """Score one system.

    \b
    recgauge evaluate --test test.csv --recommendations lists.csv -m ndcg@10 -m recall@10
    recgauge evaluate --test test.csv --predictions ratings.csv -m 'rmse(average=user)'
    """
    if per_user and not output.json:
        raise usage_error("--per-user needs --json, since the table has no place for the values.")
    tables = reading.files(
        test=test, recommendations=recommendations, predictions=predictions, train=train, users=users
    )
    with server.connect() as gauge:
        result = gauge.evaluate(
            **tables,
            metrics=metric or (),
            columns=reading.columns,
            convention=convention,
            confidence=confidence,
            segment_by=segment_by or (),
            per_user=per_user,
            sampled_negatives=sampled_negatives,
            baselines=baselines,
            repeats_normal=repeats_normal,
        )
    output.show(result)
