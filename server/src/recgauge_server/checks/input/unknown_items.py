"""Checks that what the lists hold are items, and not padding, row numbers or whole lists read as one id."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from recgauge_plugin import Flags, Integers
from recgauge_server.arrays import kernels
from recgauge_server.arrays.grouping import present
from recgauge_server.checks.check import Check, GatherWithRun
from recgauge_server.checks.stats import CheckStats, Same
from recgauge_server.checks.views import ListsInFold
from recgauge_server.errors import listed, quoted
from recgauge_server.inputs.fold_data import FoldData
from recgauge_server.inputs.train_statistics import POPULARITY, TRAIN_ITEMS
from recgauge_server.metrics.run import ScoringRun
from recgauge_server.results.findings import PASSED, CheckResult, NotRun, Problem, Severity, percent
from recgauge_server.tables.ids import Ids
from recgauge_server.tables.kinds import ITEMS, TEST, TRAIN

_NOTICEABLE = 0.01
_NEARLY_ALL = 0.9
_MANY_REPEATS = 10
_EXAMPLES = 20
_ROOM = 3
"""How many times its estimate the number of items that `train` lacks may be. The estimate is a lower bound."""
_PADDING_NUMBERS = [str(number) for number in (-1, -100, -999, -9999, -(2**31), 2**31 - 1, 2**32 - 1, 2**63 - 1)]
_PADDING_WORDS = [
    form.format(spelling)
    for word in ("pad", "padding", "none", "null", "nan", "na", "unk")
    for spelling in (word, word.upper(), word.capitalize())
    for form in ("{}", "<{}>", "[{}]", "__{}__")
] + ["NaN", "N/A"]


@dataclass(frozen=True)
class _Items(CheckStats):
    """Each array has an entry per item. Where no id is in doubt, the slots are not counted by item."""

    has_catalog: bool
    has_long_list: bool
    slots: int
    repeats: Integers
    """The slots in which the item comes again in one list."""
    known: Flags
    doubted: Integers | None
    """The slots that hold the item. It is complete only for the items that are in doubt."""
    unobserved: Same[float]
    """About how many real items `train` lacks; 0 if `items` gives the catalog."""


def _gather(view: ListsInFold) -> _Items:
    data, slots = view.data, view.slots
    has_catalog = data.has(TRAIN) or data.has(ITEMS)
    has_long_list = bool(view.sent.groups.sizes.max(initial=0) > 1)
    repeats = np.bincount(slots.item[slots.repeated], minlength=slots.item_count)
    known = data.once(_known, lambda: _known(data))
    in_doubt = ~known & ~data.is_padding
    if has_long_list and not has_catalog:  # Then only an id that is spelt like padding can be faulted.
        in_doubt &= data.once(_spelt_like_padding, lambda: _spelt_like_padding(data.coded.items))
    doubted = kernels.count_codes(slots.item, slots.item_count) if in_doubt.any() else None
    return _Items(has_catalog, has_long_list, len(slots), repeats, known, doubted, Same(_unobserved(data)))


def _unobserved(data: FoldData) -> float:
    """Chao's estimate of the items that nobody has in `train`, from those that one user has and those that two have."""
    if data.has(ITEMS) or not data.has(TRAIN):
        return 0.0
    once, twice = (int(np.count_nonzero(data.overall(POPULARITY) == users)) for users in (1, 2))
    return once * (once - 1) / (2 * (twice + 1))


def _known(data: FoldData) -> Flags:
    """Per item: whether it is in `train`, `items` or this part's `test`, in any fold."""
    coded = data.coded
    known = data.overall(TRAIN_ITEMS).copy() if data.has(TRAIN) else np.zeros(len(coded.items), bool)
    for table in coded.tables_with("item"):
        if table.key in (ITEMS, TEST):
            known |= present(coded.run_codes(table, "item"), len(known))
    return known


def _spelt_like_padding(items: Ids) -> Flags:
    """Per item: whether its id is a usual one for padding. Where many ids are negative, -1 is just one of them."""
    if not pa.types.is_integer(items.values.type):
        return items.among([*_PADDING_NUMBERS, *_PADDING_WORDS])
    numbers = items.values.to_numpy()
    usual = np.isin(numbers, np.array(_PADDING_NUMBERS, np.int64))
    return usual & (numbers > 0) if ((numbers < 0) & ~usual).any() else usual


def _judge(stats: _Items, run: ScoringRun) -> CheckResult:
    unknown = np.zeros_like(stats.repeats) if stats.doubted is None else np.where(stats.known, 0, stats.doubted)
    is_usual = _spelt_like_padding(run.items)
    padding = (unknown > 0) & is_usual
    # An id that fills list after list is padding, unless it is a real item. Other tables may be padded too.
    fills_lists = stats.repeats >= max(_NEARLY_ALL * stats.repeats.sum(), _MANY_REPEATS)
    if fills_lists.any():
        padding |= fills_lists & (~stats.known | is_usual | run.items.among(["0"]))
    if padding.any():
        return _padding_problem(run.items, padding, unknown, stats)

    share = float(unknown.sum() / max(stats.slots, 1))
    commonest = _commonest(run.items, unknown)
    figures = {"slots": int(unknown.sum()), "share": share}
    if not stats.has_long_list and share > 0.5 and _are_lists(commonest, run.items, stats.known):
        message = (
            f"Each list is one id such as {quoted(commonest[0])}, which looks like a whole list read as one id. Call "
            'the column "item_ids", which is split into its items, or send one row per item.'
        )
        return Problem(Severity.WARNING, message, figures)
    if not stats.has_catalog:
        return NotRun("train")
    if share <= _NOTICEABLE:
        return PASSED
    severity, cause = _likely_cause(run.items, unknown, stats)
    return Problem(
        severity,
        f"{percent(share).capitalize()} of the slots hold ids that are in none of train, items and test, most often "
        f"{listed(commonest[:3])}. {cause}",
        figures,
    )


def _commonest(items: Ids, counts: Integers) -> list[str]:
    codes = np.flatnonzero(counts)
    commonest = items.values.take(codes[np.argsort(-counts[codes], kind="stable")][:_EXAMPLES])
    return [str(each) for each in commonest.to_pylist()]


def _padding_problem(items: Ids, padding: Flags, unknown: Integers, stats: _Items) -> Problem:
    """A known id's slots were not all counted, so its repeats stand in for them."""
    counts = np.where(stats.known, stats.repeats, np.maximum(unknown, stats.repeats)) * padding
    slots, ids = int(counts.sum()), _commonest(items, counts)
    return Problem(
        Severity.WARNING,
        f"At least {percent(slots, stats.slots)} of the slots hold {listed(ids, 3)}, which looks like padding but is "
        f"scored as an item. {_declaring(ids[0])}",
        {"slots": slots, "share": slots / stats.slots},
    )


def _declaring(padding: str) -> str:
    return f"If it means no item, declare it with --padding={quoted(padding)} or padding=[{quoted(padding)}]."


def _are_lists(ids: list[str], items: Ids, known: Flags) -> bool:
    """Whether most of these ids divide into several known ids or, if none is known, into several whole numbers."""
    divided = [re.split(r"[\s,;|]+", text) for text in ids]
    members = [member for each in divided for member in each]
    real = set(items.texts.filter(items.among(members) & known).to_pylist())
    if not known.any():
        real = set(filter(str.isdecimal, members))
    lists = [each for each in divided if len(each) > 1 and real.intersection(each)]
    return len(lists) > len(ids) / 2


def _likely_cause(items: Ids, unknown: Integers, stats: _Items) -> tuple[Severity, str]:
    if unknown.max() >= _NEARLY_ALL * unknown.sum():
        return Severity.WARNING, f"That may be padding. {_declaring(items.texts[int(unknown.argmax())].as_py())}"
    is_most = unknown.sum() > stats.slots / 2
    is_small = _are_up_to(items, int(np.count_nonzero(stats.known)))
    # Where the real ids are small numbers too, a few more such ids say nothing.
    if is_small[unknown > 0].all() and (is_most or not is_small[stats.known].any()):
        return Severity.WARNING, "They look like the row numbers of a model's matrix. Map them back to the items' ids."
    if not is_most and _may_be_rare_items(unknown, stats):
        return Severity.NOTE, "Train is too sparse to hold every item. To be sure, send the whole catalog as items."
    cure = "Check that the model uses the same ids. If the items are new, send the whole catalog as items."
    return Severity.WARNING, cure


def _are_up_to(items: Ids, largest: int) -> Flags:
    """Per item: whether its id is a whole number from 0 to `largest`."""
    return items.among([str(number) for number in range(largest + 1)])


def _may_be_rare_items(unknown: Integers, stats: _Items) -> bool:
    """Whether the unknown ids are about as few as `train` would lack, and sort among the known ones."""
    known = np.flatnonzero(stats.known)
    if not len(known) or np.count_nonzero(unknown) > _ROOM * stats.unobserved.value:
        return False
    return bool(unknown[known[0] : known[-1]].sum() > unknown.sum() / 2)


CHECK = Check(
    code="unknown_items",
    title="The lists hold only real items",
    needs="lists, and `train` or `items`. Padding and unsplit lists are seen without those",
    fires_when=(
        "Over 1% of slots hold ids that are in none of `train`, `items` and `test`; or such an id is spelt like "
        "[padding](tables.md#padding), as `-1` and `<pad>` are; or one id that may be padding makes 90% of the "
        "repeats within lists, and at least 10; or each list is one id that divides into several. "
        "It is only a note if, without `items`, the ids sort among the known ones, fill at most half the slots, and "
        "are about as few as so sparse a `train` would lack"
    ),
    severity="warning, or note",
    steps=[GatherWithRun(ListsInFold, _gather, _judge)],
)
