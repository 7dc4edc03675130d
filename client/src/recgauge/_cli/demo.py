"""`recgauge demo`."""

from typing import Annotated, Any

import typer

from recgauge._cli.options import Reading, Server, with_groups
from recgauge._cli.output import Output
from recgauge._errors import InvalidInput
from recgauge._tables.sources import Upload

_LIST_METRICS = ["ndcg@10", "recall@10"]


@with_groups
def demo(
    server: Server,
    reading: Reading,
    output: Output,
    file: Annotated[
        str | None, typer.Argument(metavar="[RATINGS_FILE]", help="user, item, [rating, timestamp].")
    ] = None,
) -> None:
    """Split a ratings file, or synthetic data, and score the baselines on it.

    \b
    recgauge demo
    recgauge demo ratings.csv
    """
    with server.connect() as gauge:
        from recgauge._replies.checks import Finding
        from recgauge._results.kinds import Split
        from recgauge._show import terminal
        from recgauge._show.blocks import Block, Remark

        shown: list[Block] = []
        if file is None:
            made = gauge.simulate()
            shown.append(Remark(made.notice))
        table = made.interactions if file is None else reading.files(interactions=file)["interactions"]
        try:
            reply = gauge._split(table, "temporal", reading.columns, {})
        except InvalidInput as error:
            if (error.reason, error.column) != ("MISSING_COLUMN", "timestamp"):
                raise
            reply = gauge._split(table, "user_stratified", reading.columns, {})
        parts: dict[str, Any] = {name: Upload(getattr(reply.folds[0], name).upload_id) for name in ("train", "test")}
        try:
            result = gauge.evaluate(**parts, metrics=[*_LIST_METRICS, "rmse"], columns=reading.columns, baselines=True)
        except InvalidInput as error:
            if (error.reason, error.column) != ("MISSING_COLUMN", "rating"):
                raise
            result = gauge.evaluate(**parts, metrics=_LIST_METRICS, columns=reading.columns, baselines=True)
    if not output.json:
        # The split's checks are left out, since the evaluation repeats them.
        shown += [
            each for each in Split(reply)._blocks() if not (isinstance(each, Finding) or getattr(each, "minor", False))
        ]
        terminal.show([*shown, Remark("These baselines are the scores that a model must beat.")])
        print()
    output.show(result)
