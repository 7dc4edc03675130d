"""The audit of a split, whoever made it."""

from typing import Any

import numpy as np

from recgauge_plugin import Flags
from recgauge_server.arrays import parallel
from recgauge_server.arrays.grouping import present
from recgauge_server.checks.facts import Facts
from recgauge_server.results.findings import Checks, Problem, Severity, counted, percent
from recgauge_server.tables.events import Events
from recgauge_server.tables.moments import extremes

_NOTICEABLE = 0.01
_ON_TIME = ("future_leakage", "tied_timestamps")
_ON_LISTS = ("seen_items_recommended", "future_items")


def survey_split(train: Events, test: Events, train_items: Flags, last_train_time: Any) -> Facts:
    """One fold. The last two arguments are about all its users."""
    facts = Facts()
    tested, test_items = test.users_present, present(test.item, len(train_items))
    facts.users.update(tested=tested, cold=tested & ~train.users_present)
    facts.items.update(tested=test_items, cold=test_items & ~train_items)
    is_timed = train.time is not None and test.time is not None
    repeated, tied = parallel.both(
        lambda: train.take(train.in_pairs_of(test)), lambda: tied_users(train, test) if is_timed else None, len(train)
    )
    overlap = test.take(test.in_pairs_of(repeated))
    facts.add(test_rows=len(test), overlap=len(overlap))
    if tied is not None:
        facts.add(
            same_moment=np.isin(overlap.signatures(), repeated.signatures()).sum(),
            early=(test.time < last_train_time).sum(),
        )
        facts.users["tied"] = tied
    return facts


def tied_users(before: Events, after: Events) -> Flags:
    """Whether each user's last row before a cut and first row after it have one timestamp."""
    assert before.time is not None and after.time is not None
    earliest, latest = extremes(before.time)
    last, first = np.full(before.user_count, earliest), np.full(before.user_count, latest)
    np.maximum.at(last, before.user, before.time)
    np.minimum.at(first, after.user, after.time)
    tied: Flags = last == first
    return tied


def check_split(checks: Checks, facts: Facts, repeats_normal: bool, why_no_timestamps: str) -> None:
    """`why_no_timestamps` says what is lacking, if there are no times."""
    checks.record("cold_start", _cold_start(facts))
    if why_no_timestamps:
        checks.lacks(why_no_timestamps, "train_test_overlap", *_ON_TIME)
    else:
        checks.record("future_leakage", _future_leakage(facts))
        checks.record("tied_timestamps", _tied_timestamps(facts))
    if not (why_no_timestamps and repeats_normal):
        checks.record("train_test_overlap", _overlap(facts, repeats_normal, not why_no_timestamps))


def check_lists_against_train(
    checks: Checks, facts: Facts, repeats_normal: bool, why_no_timestamps: str, subject: str
) -> None:
    if "seen_slots" not in facts.sums:
        checks.lacks("train", *_ON_LISTS)
        return
    checks.record("no_id_overlap", _unknown_items(facts), subject)
    checks.record("seen_items_recommended", None if repeats_normal else _seen_items(facts), subject)
    if why_no_timestamps:
        checks.lacks(why_no_timestamps, "future_items")
    else:
        checks.record("future_items", _future_items(facts), subject)


def cannot_check_split(checks: Checks, needs: str) -> None:
    checks.lacks(needs, "train_test_overlap", "cold_start", *_ON_TIME)


def _overlap(facts: Facts, repeats_normal: bool, timed: bool) -> Problem | None:
    identical = facts.sums["same_moment" if timed else "overlap"]
    rows = identical if identical or repeats_normal else facts.sums["overlap"]
    if not rows:
        return None
    amount = f"{counted(rows, 'test row')} ({percent(rows, facts.sums['test_rows'])})"
    figures = {"rows": rows, "share": rows / facts.sums["test_rows"]}
    if not identical:
        message = f"For {amount}, train has the same user and item at another time, so a model can score by recall. "
        return Problem(Severity.WARNING, message + "Drop them, or declare repeats_normal if users do return.", figures)
    message = f"For {amount}, train has the same {'user, item and time' if timed else 'user and item'}: "
    cure = "Remove them from one side." if timed else "Remove them, or declare repeats_normal if users do return."
    return Problem(Severity.SEVERE, f"{message}the model has seen the answers. {cure}", figures)


def _future_leakage(facts: Facts) -> Problem | None:
    early, rows = facts.sums["early"], facts.sums["test_rows"]
    if early <= _NOTICEABLE * rows:
        return None
    return Problem(
        Severity.NOTE,
        f"{percent(early, rows).capitalize()} of the test rows come before the last train row, so the model "
        "learns from a future that it would not know in service. A temporal or rolling split avoids that.",
        {"rows": early, "share": early / rows},
    )


def _tied_timestamps(facts: Facts) -> Problem | None:
    if not (users := facts.count_users("tied")):
        return None
    return Problem(
        Severity.NOTE,
        f"For {counted(users, 'user')} the cut falls between rows with one timestamp, so which came last is "
        "unknown. Use finer timestamps, or a temporal split, which keeps such rows together.",
        {"users": users},
    )


def _cold_start(facts: Facts) -> Problem | None:
    figures: dict[str, float] = {}
    shares = []
    for role, flags in (("user", facts.users), ("item", facts.items)):
        cold, tested = int(flags["cold"].sum()), max(int(flags["tested"].sum()), 1)
        figures |= {f"{role}s": cold, f"{role}_share": cold / tested}
        shares += [f"{counted(cold, f'test {role}')} ({percent(cold, tested)})"] if cold else []
    if not shares:
        return None
    message = f"Train lacks {' and '.join(shares)}. Most models cannot serve those: give them a fallback, or "
    return Problem(Severity.NOTE, message + "drop them from test and say so.", figures)


def _unknown_items(facts: Facts) -> Problem | None:
    if facts.sums["slots_of_known_items"] or not facts.sums["slots"]:
        return None
    return Problem(
        Severity.WARNING,
        "No recommended item is in train. Unless the model serves only new items, check that both use the same "
        "ids, leading zeros included: otherwise a leak cannot be seen.",
        {"shared_items": 0},
    )


def _seen_items(facts: Facts) -> Problem | None:
    seen, slots = facts.sums["seen_slots"], facts.sums["slots"]
    if seen <= _NOTICEABLE * slots:
        return None
    return Problem(
        Severity.WARNING,
        f"{percent(seen, slots).capitalize()} of the slots hold an item that the user has in train, which wastes "
        "them. Filter those out, set exclude_seen=true, or declare repeats_normal if users do return.",
        {"slots": seen, "share": seen / slots},
    )


def _future_items(facts: Facts) -> Problem | None:
    future, slots = facts.sums["future_slots"], facts.sums["slots"]
    if future <= _NOTICEABLE * slots:
        return None
    return Problem(
        Severity.WARNING,
        f"{percent(future, slots).capitalize()} of the slots hold an item that first appears after all the user's "
        "test rows, so it could not have been served. Use a temporal split.",
        {"slots": future, "share": future / slots},
    )
