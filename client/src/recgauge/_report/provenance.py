"""What is needed to repeat a run."""

from recgauge._report.charts import Section
from recgauge._report.values import Systems, by_metric, first
from recgauge._results.checks import Result
from recgauge._show.blocks import Sheet


def provenance(result: Result, systems: Systems) -> Section:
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
        "convention": made.convention,
        "folds": str(made.folds or ""),
        **getattr(result, "options", {}),
    }
    tables = [
        [table.name, table.rows, ", ".join(map(_read_as, sorted(table.columns.items()))), table.fingerprint]
        for table in made.tables
    ]
    headers = ["metric", "what it measures", "in full", "interval", *["plugin"] * any(row[-1] for row in definitions)]
    sheets = [
        Sheet("Definitions", headers, [row[: len(headers)] for row in definitions], True),
        Sheet("Data", ["table", "rows", "columns", "fingerprint"], tables, True),
        Sheet("Options", ["option", "value"], [[name, value] for name, value in options.items() if value], True),
    ]
    about = "A fingerprint covers the columns that were read. Neither row order nor file format changes it."
    return Section("To repeat this run", about * bool(tables), (), [sheet for sheet in sheets if sheet.rows])


def _read_as(entry: tuple[str, str]) -> str:
    role, column = entry
    return role if role == column else f"{role}={column}"
