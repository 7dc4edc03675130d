"""`recgauge demo`."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Annotated, Any

import typer

from recgauge._cli.options import Reading, Server, option, usage_error, with_groups
from recgauge._cli.output import Output
from recgauge._cli.scoring import Metrics
from recgauge._cli.split import SplitFlags
from recgauge._errors import InvalidInput
from recgauge._tables.sources import Table, Upload

if TYPE_CHECKING:
    from recgauge._client import Client
    from recgauge._results.kinds import Evaluation

_LIST_METRICS = ["ndcg@10", "recall@10"]


@with_groups
def demo(
    *,
    file: Annotated[
        str | None, typer.Argument(metavar="[RATINGS_FILE]", help="user, item, [rating, timestamp].")
    ] = None,
    metric: Metrics = None,
    strategy: Annotated[str | None, option("NAME", "As in `recgauge split`. Default: one that suits the file.")] = None,
    flags: SplitFlags,
    server: Server,
    reading: Reading,
    output: Output,
) -> None:
    """Split a ratings file, or synthetic data, and score the baselines on it.

    \b
    recgauge demo
    recgauge demo ratings.csv
    recgauge demo plays.csv --strategy leave_last --repeats-normal -m mrr@10
    """
    with server.connect() as gauge:
        from recgauge._results.kinds import Split
        from recgauge._show import terminal
        from recgauge._show.blocks import Block, Remark
        from recgauge._show.notices import Notice

        shown: list[Block] = []
        if file is None:
            made = gauge.simulate()
            shown.append(Remark(made.notice))
        table = made.interactions if file is None else reading.files(interactions=file)["interactions"]
        reply = _split(gauge, table, strategy, reading.columns, flags)
        if len(reply.folds) > 1:
            raise usage_error("The demo scores one fold. Choose a --strategy that makes one, and leave out --folds.")
        parts: dict[str, Any] = {name: Upload(getattr(reply.folds[0], name).upload_id) for name in ("train", "test")}
        # The file is one table, so a column that is named for it is named for both of its parts.
        columns = {key.removeprefix("interactions."): name for key, name in reading.columns.items()}
        list_by = flags.list_by or flags.keep_together
        result = _score(gauge, metric, **parts, columns=columns, repeats_normal=flags.repeats_normal, list_by=list_by)
    if not output.json:
        # The split's checks are left out, since the evaluation repeats them.
        shown += [
            each for each in Split(reply)._blocks() if not (isinstance(each, Notice) or getattr(each, "minor", False))
        ]
        if not metric and not any("rmse" in own for own in result.baselines.values()):
            shown.append(Remark("No column was read as a rating, so there is no RMSE. Name one: --column rating=NAME."))
        terminal.show([*shown, Remark("These baselines are the scores that a model must beat.")])
        print()
    output.show(result)


def _split(gauge: "Client", table: Table, strategy: str | None, columns: Mapping[str, str], flags: SplitFlags) -> Any:
    """The reply to a split by this strategy. With none, it is temporal if the table has timestamps."""
    if flags.order and not strategy:
        strategy = "leave_last"  # A file that is in order for each user need not be in order across users.
    try:
        return gauge._split(table, strategy or "temporal", columns, vars(flags))
    except InvalidInput as error:
        if strategy or flags.at or flags.validation_at or not _lacks(error, "timestamp"):
            raise
        return gauge._split(table, "user_stratified", columns, vars(flags))


def _score(gauge: "Client", metrics: list[str] | None, **given: Any) -> "Evaluation":
    """The baselines' scores. With no metrics, they are two of lists, and RMSE if the table has ratings."""
    try:
        return gauge.evaluate(**given, metrics=metrics or [*_LIST_METRICS, "rmse"], baselines=True)
    except InvalidInput as error:
        if error.reason == "MISSING_TABLE":
            raise usage_error(
                f"A metric needs the table {error.table}, and the demo has only train and test. Choose another "
                "with -m, or run `recgauge split` and then `recgauge evaluate --baselines`."
            ) from None
        if metrics or not _lacks(error, "rating"):
            raise
        return gauge.evaluate(**given, metrics=_LIST_METRICS, baselines=True)


def _lacks(error: InvalidInput, role: str) -> bool:
    return (error.reason, error.column) == ("MISSING_COLUMN", role)
