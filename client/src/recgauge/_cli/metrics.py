"""`recgauge metrics`."""

from typing import Annotated

from recgauge._cli.options import Server, flag, with_groups


@with_groups
def metrics(server: Server, json: Annotated[bool, flag("--json", "Print the reply as proto JSON.")] = False) -> None:
    """List the metrics and conventions. `recgauge explain METRIC` defines one.

    \b
    recgauge metrics
    recgauge metrics --json
    """
    with server.connect() as gauge:
        catalog = gauge.list_metrics()

    from google.protobuf import json_format

    from recgauge._explaining import better_direction, signature
    from recgauge._show import terminal
    from recgauge._show.blocks import Block, Sheet

    if json:
        print(json_format.MessageToJson(catalog, sort_keys=True))
        return
    families: dict[str, list[list[str]]] = {}
    for info in catalog.metrics:
        title = info.family if info.plugin.startswith("recgauge ") else f"{info.family}, from {info.plugin}"
        families.setdefault(title, []).append([signature(info), better_direction(info), info.summary])
    sheets: list[Block] = [
        Sheet("", [title, "better", "meaning"], rows, is_prose=True) for title, rows in families.items()
    ]
    conventions = [[each.name, each.description, ", ".join(each.checked)] for each in catalog.conventions]
    terminal.show([*sheets, Sheet("", ["convention", "how it differs", "checked for"], conventions, is_prose=True)])
