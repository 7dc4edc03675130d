"""The section of the report that holds what is needed to repeat a run."""

from recgauge._replies.checks import Reply
from recgauge._report.charts import Section
from recgauge._report.values import Systems, by_metric, first
from recgauge._show.blocks import Sheet
from recgauge._show.evaluation import convention_used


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
        [table.name, table.rows, ", ".join(map(_read_as, sorted(table.columns.items()))), table.fingerprint]
        for table in made.tables
    ]
    headers = ["metric", "what it measures", "in full", "interval"]
    if any(first(results).plugin for results in by_metric(systems).values()):
        headers.append("plugin")
    sheets = [
        Sheet("Definitions", headers, [row[: len(headers)] for row in definitions], True),
        Sheet("Data", ["table", "rows", "columns", "fingerprint"], tables, True),
        Sheet("Options", ["option", "value"], [[name, value] for name, value in options.items() if value], True),
    ]
    about = "A fingerprint covers the columns that were read. Neither row order nor file format changes it."
    return Section("To repeat this run", about if tables else "", (), [sheet for sheet in sheets if sheet.rows])


def _read_as(entry: tuple[str, str]) -> str:
    """A role, with the name of the column that was read for it if that differs."""
    role, column = entry
    return role if role == column else f"{role}={column}"
