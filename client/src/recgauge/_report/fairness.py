"""The sections on gaps between segments, and on exposure by group."""

from collections.abc import Iterator

from recgauge._report.charts import MOST_ROWS, Row, Rows, Section, omission_note
from recgauge._report.values import Systems, by_metric, colours
from recgauge._show import fairness as shown


def sections(systems: Systems, confidence: float, named: bool) -> list[Section]:
    intervals = f"Lines are {100 * confidence:g}% intervals"
    return [
        Section(
            "Gaps",
            f"How far the best segment is from the worst. {intervals}, which allow for having picked those two.",
            list(_gap_forests(systems)),
            shown.gaps(systems, confidence, named),
        ),
        Section(
            "Exposure",
            f"How much more of the exposure each group of items gets than its target. {intervals}, each for one group.",
            list(_excess_forests(systems)),
            shown.exposure(systems, confidence, named),
        ),
    ]


def _gap_forests(systems: Systems) -> Iterator[Rows]:
    """A forest plot of the gaps in each metric."""
    paint = colours(systems)
    for metric, results in by_metric(systems).items():
        columns = dict.fromkeys(column for result in results.values() for column in result.gaps)
        rows = [
            Row(f"{column} · {system}" if len(systems) > 1 else column, result.gaps[column], paint[system])
            for column in columns
            for system, result in results.items()
            if column in result.gaps and result.gaps[column].value is not None
        ]
        if rows:
            note = omission_note(MOST_ROWS, len(rows), "gaps")
            yield Rows(f"Gap in {metric}", rows[:MOST_ROWS], note, is_forest=True)


def _excess_forests(systems: Systems) -> Iterator[Rows]:
    """A forest plot of the groups' excess exposure, for each metric and system."""
    paint = colours(systems)
    for metric, results in by_metric(systems).items():
        for system, result in results.items():
            if not result.shares:
                continue
            listed = list(result.shares.values())[:MOST_ROWS]
            target = "the catalog" if listed[0].relevance is None else "relevance"
            note = f"Share of exposure minus share of {target}, by {result.shares.column}."
            note += omission_note(len(listed), result.shares.count, "groups", "largest")
            rows = [Row(share.group, share.excess, paint[system]) for share in listed]
            yield Rows(f"{metric} · {system}" if len(systems) > 1 else metric, rows, note, is_forest=True)
