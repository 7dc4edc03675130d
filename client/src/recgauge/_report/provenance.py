"""The section of the report that holds what is needed to repeat a run."""

from recgauge._replies.checks import Reply
from recgauge._replies.origin import Origin
from recgauge._report.charts import Code, Part, Section
from recgauge._report.values import Systems, by_metric, first
from recgauge._show.blocks import Remark, Sheet
from recgauge._show.evaluation import convention_used
from recgauge._show.methods import in_words
from recgauge._show.reading import how_read, not_read

_MOST_NAMES = 50


def provenance(result: Reply, systems: Systems, origin: Origin | None) -> Section:
    made = result.reply.provenance
    definitions = [
        [
            metric,
            first(results).canonical,
            "; ".join(dict.fromkeys(in_words(each.method) for each in results.values() if each.method)),
            first(results).plugin,
        ]
        for metric, results in by_metric(systems).items()
    ]
    options = {
        "server version": made.version,
        "confidence": f"{made.confidence:g}" if made.confidence else "",
        "convention": convention_used(made, systems),
        "folds": str(made.folds or ""),
        "segment_by": ", ".join(each.column for each in made.segmentations),
        "training runs": ", ".join(f"{name or 'model'}: {count}" for name, count in sorted(made.runs.items())),
        **getattr(result, "options", {}),
    }
    tables = [
        [table.name, table.rows, how_read(table, _MOST_NAMES), not_read(table, _MOST_NAMES), table.fingerprint]
        for table in made.tables
    ]
    headers = ["metric", "in full", "its interval is from"]
    if any(first(results).plugin for results in by_metric(systems).values()):
        headers.append("plugin")
    sheets = [
        Sheet("Definitions", headers, [row[: len(headers)] for row in definitions], True),
        Sheet("Data", ["table", "rows", "read", "not read", "fingerprint"], tables, True),
        Sheet("Options", ["option", "value"], [[name, value] for name, value in options.items() if value], True),
    ]
    about = "A fingerprint covers the columns that were read. Neither row order nor file format changes it."
    notes = [Remark(about, minor=True)] if tables else []
    return Section("To repeat this run", "", (), [*_origin(origin), *(each for each in sheets if each.rows), *notes])


def _origin(origin: Origin | None) -> list[Part]:
    """The date and the command or call, which names the files."""
    if origin is None:
        return []
    date = f"{origin.date:%Y-%m-%d at %H:%M} UTC"
    if origin.kind == "file":
        return [Remark(f"Drawn from {origin.text}, last written on {date}. A saved reply does not hold its command.")]
    return [Remark(f"Made on {date} by this {origin.kind}:"), Code(origin.text)]
