"""The section of the report that holds what is needed to repeat a run."""

from recgauge._replies.checks import Reply
from recgauge._report.charts import Section
from recgauge._report.values import Systems, by_metric, first
from recgauge._show.blocks import Sheet
from recgauge._show.evaluation import convention_used
from recgauge._show.reading import how_read, not_read

_MOST_NAMES = 50


def provenance(result: Reply, systems: Systems) -> Section:
    made = result.reply.provenance
    definitions = [
        [
            metric,
            first(results).summary.replace("`", ""),
            first(results).canonical,
            ", ".join(dict.fromkeys(each.method for each in results.values() if each.method)),
            first(results).plugin,
        ]
        for metric, results in by_metric(systems).items()
    ]
    options = {
        "server version": made.version,
        "confidence": f"{made.confidence:g}" if made.confidence else "",
        "convention": convention_used(made, systems),
        "folds": str(made.folds or ""),
        **getattr(result, "options", {}),
    }
    tables = [
        [table.name, table.rows, how_read(table, _MOST_NAMES), not_read(table, _MOST_NAMES), table.fingerprint]
        for table in made.tables
    ]
    headers = ["metric", "what it measures", "in full", "interval"]
    if any(first(results).plugin for results in by_metric(systems).values()):
        headers.append("plugin")
    sheets = [
        Sheet("Definitions", headers, [row[: len(headers)] for row in definitions], True),
        Sheet("Data", ["table", "rows", "read", "not read", "fingerprint"], tables, True),
        Sheet("Options", ["option", "value"], [[name, value] for name, value in options.items() if value], True),
    ]
    about = "A fingerprint covers the columns that were read. Neither row order nor file format changes it."
    return Section("To repeat this run", about if tables else "", (), [sheet for sheet in sheets if sheet.rows])
