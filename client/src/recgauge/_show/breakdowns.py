"""What an experiment shows of its effect by segment and over time."""

from collections.abc import Sequence

from recgauge._replies.breakdowns import EffectAt
from recgauge._replies.comparison import Difference
from recgauge._show.blocks import Block, Remark, Sheet, p_text, with_interval


def segment_tests(differences: Sequence[Difference]) -> list[Block]:
    """A sentence for each test of whether an effect varies between segments."""
    return [Remark(test.sentence) for each in differences for test in each.segment_tests.values()]


def early_and_late(differences: Sequence[Difference], confidence: float) -> list[Block]:
    """A table of each effect early and late, and the notes on what could not be followed over time."""
    timed = [(each, each.over_time) for each in differences if each.over_time]
    tested = [(each, effect.fading) for each, effect in timed if effect.fading.p_value is not None]
    shown: list[Block] = []
    for early, late in dict.fromkeys((test.early_period, test.late_period) for _, test in tested):
        rows = [
            [each.metric, _pair(each), test.early.display, test.late.display, p_text(test.p_value)]
            for each, test in tested
            if (test.early_period, test.late_period) == (early, late)
        ]
        headers = ["metric", "groups", with_interval("early", confidence), "late", "p of fading"]
        caption = f"Early is the difference {early}, and late the difference {late}."
        if any(test.per_day for _, test in tested):
            caption += " A mean's is for one day."
        shown.append(Sheet("Early and late", headers, rows, labels=2, caption=caption))
    notes: dict[str, dict[str, None]] = {}
    for each, effect in timed:
        if effect.note:
            notes.setdefault(effect.note, {})[each.metric] = None
    return [*shown, *(Remark(f"{', '.join(metrics)}: {note}", minor=True) for note, metrics in notes.items())]


def series(differences: Sequence[Difference], confidence: float) -> list[Block]:
    """A table of each kind of series, with all its points. They are too long for a terminal."""
    titles = {"cumulative": "Cumulative effect", "since_assignment": "Effect by days since assignment"}
    shown: list[Block] = []
    for name, title in (titles | {"by_day": "Effect by date"}).items():
        rows: list[list[str | int]] = [
            [each.metric, _pair(each), point.date or _days(point), point.display, point.users]
            for each in differences
            for point in getattr(each.over_time, name, ())
        ]
        when = "day" if name == "since_assignment" else "date"
        if rows:
            headers = ["metric", "groups", when, with_interval("difference", confidence), "users"]
            shown.append(Sheet(title, headers, rows, labels=3))
    return shown


def _pair(difference: Difference) -> str:
    return f"{difference.system} - {difference.control}"


def _days(point: EffectAt) -> str:
    return str(point.day) if point.days == 1 else f"{point.day} to {point.day + point.days - 1}"
