"""Shows what became of an experiment's assignments and events."""

from recgauge._replies.comparison import ComparisonReply
from recgauge._show.blocks import Sheet


def sheets(comparison: ComparisonReply) -> list[Sheet]:
    """A table that accounts for every row of both tables, if the experiment was sent as two."""
    counts, window = comparison.event_counts, comparison.options.get("window")
    if counts is None:
        return []
    rows: list[list[str | int]] = [
        ["users", "analysed", counts.users],
        ["users", "analysed, with no event, as zeros", counts.users_without_events],
        ["users", "unfinished: the window is not over" if window else "assigned after until", counts.unfinished],
        ["users", "in several groups", counts.users_in_several_groups],
        ["assignments", "repeated: the first counts", counts.repeated_assignments],
        ["events", "counted", counts.counted],
        ["events", "early: before the assignment", counts.early],
        ["events", "late: after the window" if window else "late: after until", counts.late],
        ["events", "unassigned: the user has no group", counts.unassigned],
        ["events", "of users who are left out", counts.left_out],
    ]
    caption = ""
    if counts.until:
        span = f" for {window}" if window else ""
        caption = f"Events count{span} from each user's first assignment, until {counts.until}."
    shown = [row for row in rows if row[2] or row[1] == "counted"]
    return [Sheet("Assignments and events", ["of", "which", "count"], shown, labels=2, caption=caption)]
