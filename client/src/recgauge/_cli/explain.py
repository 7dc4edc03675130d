"""`recgauge explain`."""

from typing import Annotated, Any

import typer

from recgauge._cli.options import Reading, Server, option, with_groups
from recgauge._tables.sources import is_file


@with_groups
def explain(
    metric: Annotated[str, typer.Argument(metavar="METRIC", help="Such as ndcg or ndcg@10.")],
    *,
    test: Annotated[str | None, option("FILE", "Held-out interactions.")] = None,
    recommendations: Annotated[str | None, option("FILE", "Ranked lists.")] = None,
    predictions: Annotated[str | None, option("FILE", "Predictions.")] = None,
    train: Annotated[str | None, option("FILE", "What the model learned from.")] = None,
    items: Annotated[str | None, option("FILE", "The catalog.")] = None,
    reading: Reading,
    server: Server,
) -> None:
    """Define a metric and, given data, show why other libraries get another number.

    \b
    recgauge explain map
    recgauge explain ndcg@10 --test test.csv --recommendations lists.csv
    """
    files = reading.files(test=test, recommendations=recommendations, predictions=predictions, train=train, items=items)
    with server.connect() as gauge:
        from recgauge import _explaining as explaining
        from recgauge._options import name_of
        from recgauge._show import terminal

        catalog = gauge.list_metrics()
        known = {info.name: info for info in catalog.metrics}
        if name_of(metric) not in known:
            gauge.evaluate(metrics=metric)  # The server refuses it, with the nearest name.
        info = known[name_of(metric)]
        if files:
            tables: dict[str, Any] = {
                name: gauge.upload(file) if is_file(file) else file for name, file in files.items()
            }
            rest = explaining.gaps(
                metric,
                catalog.conventions,
                lambda texts, name: gauge.evaluate(**tables, metrics=texts, convention=name, columns=reading.columns),
            )
        else:
            rest = explaining.presets(info, catalog.conventions)
    terminal.show(explaining.definition(info) + rest)
