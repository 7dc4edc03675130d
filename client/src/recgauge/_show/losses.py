"""What a comparison shows of where a system loses: the slices that stand out, and the worst cases."""

from collections.abc import Sequence

from recgauge._replies.comparison import ComparisonReply, Difference
from recgauge._replies.losses import SideBySide
from recgauge._show.blocks import Block, Remark, Sheet

_MOST_ITEMS = 20


def named_slices(comparison: ComparisonReply) -> list[Block]:
    """A sentence for each slice that stands out or, if there are segments and none does, one that says so."""
    named: list[Block] = [Remark(own.sentence) for each in comparison.differences for own in each.slices]
    # An experiment has its test across the segments instead, and those of policies are not searched.
    has_slices = comparison.segmentations and comparison.options.get("design") != "policies"
    was_looked_for = has_slices and any(
        each.verdict != "withheld" and not each.segment_tests for each in comparison.differences
    )
    if named or not was_looked_for:
        return named
    return [Remark("No segment stands out from the others, once their number is allowed for.")]


def worst_cases(differences: Sequence[Difference]) -> list[Block]:
    """A table of the worst cases of each difference that has any."""
    sheets: list[Block] = [_sheet(each) for each in differences if each.worst]
    if any(own.held_out for each in differences for case in each.worst for own in case.lists):
        sheets.append(Remark("In a list, * marks a relevant held-out item.", minor=True))
    return sheets


def _sheet(difference: Difference) -> Sheet:
    nothing = SideBySide("", (), (), (), 0)
    shown = [(case, own) for case in difference.worst for own in case.lists or [nothing]]
    columns = [
        ("user", [case.user for case, _ in shown]),
        ("list", [case.list for case, _ in shown]),
        ("fold", [own.fold for _, own in shown]),
        (difference.control, [f"{case.control_value:.3g}" for case, _ in shown]),
        (difference.system, [f"{case.system_value:.3g}" for case, _ in shown]),
        (f"list of {difference.control}", [_marked(own.control_items, own) for _, own in shown]),
        (f"list of {difference.system}", [_marked(own.system_items, own) for _, own in shown]),
        ("held out", [_listed(own.held_out, own.held_out_count) for _, own in shown]),
    ]
    headers, cells = zip(*(column for column in columns if any(column[1])), strict=True)
    title = f"Worst cases of {difference.system} against {difference.control} on {difference.metric}"
    return Sheet(title, headers, list(zip(*cells, strict=True)), is_prose=True)


def _marked(items: Sequence[str], lists: SideBySide) -> str:
    if not items and (lists.control_items or lists.system_items):
        return "(no list)"
    return _listed([f"{item}*" if item in lists.held_out else item for item in items], len(items))


def _listed(items: Sequence[str], count: int) -> str:
    more = f" and {count - _MOST_ITEMS:,} more" if count > _MOST_ITEMS else ""
    return ", ".join(items[:_MOST_ITEMS]) + more
