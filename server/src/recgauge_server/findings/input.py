"""Checks on the tables of one system. Each takes all its scenes, one per fold."""

from collections.abc import Sequence

import numpy as np

from recgauge_server.errors import listed
from recgauge_server.findings.checks import Checks, Problem, Severity, counted, percent
from recgauge_server.inputs.ordering import order_role
from recgauge_server.inputs.scene import Scene
from recgauge_server.tables.coded import CodedTables, Rows

_MANY_TIES = 0.10
_GLANCE = 10_000


def check_lists(checks: Checks, scenes: Sequence[Scene], subject: str = "") -> None:
    checks.record("duplicate_recommendations", _duplicate_recommendations(scenes), subject)
    checks.record("tied_scores", _tied_scores(scenes), subject)
    checks.record("ordered_by_row", _ordered_by_row(scenes[0].recommendations), subject)
    if scenes[0].ground.has("test"):
        checks.record("users_without_recommendations", _users_without_lists(scenes), subject)
        _check_against_test(checks, scenes, [scene.recommendations for scene in scenes], subject)
    else:
        checks.lacks("test", "users_without_recommendations", "no_id_overlap", "duplicate_test_rows")


def check_predictions(checks: Checks, scenes: Sequence[Scene], subject: str = "") -> None:
    checks.record("missing_predictions", _missing_predictions(scenes), subject)
    if scenes[0].pairs.test:
        _check_against_test(checks, scenes, [scene.ground.rows("predictions") for scene in scenes], subject)


def _check_against_test(checks: Checks, scenes: Sequence[Scene], outputs: Sequence[Rows], subject: str) -> None:
    tests = [scene.ground.rows("test") for scene in scenes]
    checks.record("no_id_overlap", no_id_overlap(outputs, tests, scenes[0].ground.coded), subject)
    checks.record("duplicate_test_rows", _duplicate_test_rows(tests))


def no_id_overlap(ones: Sequence[Rows], others: Sequence[Rows], coded: CodedTables) -> Problem | None:
    pairs = [(one, other) for one, other in zip(ones, others, strict=True) if len(one) and len(other)]
    if not pairs:
        return None
    one, other = pairs[0]
    if not any(((a.groups.sizes > 0) & (b.groups.sizes > 0)).any() for a, b in pairs):
        role, ids, examples = (
            "user",
            coded.users,
            [rows.groups.sizes.nonzero()[0][0] for rows in (one, other)],
        )
    elif not any(_share_an_item(a, b) for a, b in pairs):
        role, ids, examples = "item", coded.items, [rows.item.min() for rows in (one, other)]
    else:
        return None
    first, second = (listed([ids.texts[int(code)].as_py()]) for code in examples)
    return Problem(
        Severity.SEVERE,
        f"{one.table.name} and {other.table.name} share no {role}: one has ids like {first}, the other like "
        f"{second}. Check that both use the same ids, leading zeros included, and not a model's own indices.",
        {f"shared_{role}s": 0},
    )


def _share_an_item(one: Rows, other: Rows) -> bool:
    # A glance at the first rows nearly always settles it.
    for rows in (slice(_GLANCE), slice(None)):
        present = np.zeros(one.item_count, bool)
        present[other.item[rows]] = True
        if present[one.item[rows]].any():
            return True
    return False


def _duplicate_recommendations(scenes: Sequence[Scene]) -> Problem | None:
    copies = sum(max(len(lists.rows.repeated) for lists in scene.built_lists.values()) for scene in scenes)
    if not copies:
        return None
    return Problem(
        Severity.WARNING,
        f"In {counted(copies, 'slot')} an item comes again in the same list. Only its best copy counts, and "
        "the others are misses; remove them where the lists are made.",
        {"slots": copies},
    )


def _tied_scores(scenes: Sequence[Scene]) -> Problem | None:
    worst = [max(scene.built_lists.values(), key=lambda lists: lists.tied_slots) for scene in scenes]
    tied, slots = sum(lists.tied_slots for lists in worst), sum(len(lists.rows) for lists in worst)
    if not tied:
        return None
    return Problem(
        Severity.WARNING if tied > _MANY_TIES * slots else Severity.NOTE,
        f"{counted(tied, 'slot')} ({percent(tied, slots)}) tie with another, so the option `ties` decides "
        "their order and not the model. Send the ranks that you would serve.",
        {"slots": tied, "share": tied / slots},
    )


def _ordered_by_row(recommendations: Rows) -> Problem | None:
    table = recommendations.table
    unread = [table.headers[at] for at in table.positions_besides("user", "item", "fold")]
    if order_role(table, "rank") or not unread or not len(table):
        return None
    return Problem(
        Severity.WARNING,
        f"The lists have no rank or score, so row order ranks them, and {listed(unread, 3)} went unread. "
        "If that holds the order, map it: --column score=NAME or rank=NAME.",
    )


def _users_without_lists(scenes: Sequence[Scene]) -> Problem | None:
    tested = [scene.ground.rows("test").groups.sizes > 0 for scene in scenes]
    unserved = [test & (scene.recommendations.groups.sizes == 0) for test, scene in zip(tested, scenes, strict=True)]
    missing, users = (int(np.any(flags, axis=0).sum()) for flags in (unserved, tested))
    if not missing:
        return None
    return Problem(
        Severity.WARNING,
        f"{counted(missing, 'user')} had no list ({percent(missing, users)} of the {users:,} in test). They "
        "score 0, or with no_list=skip are left out, which flatters a model that serves only easy users.",
        {"users": missing, "share": missing / users},
    )


def _missing_predictions(scenes: Sequence[Scene]) -> Problem | None:
    wanted = sum(int(scene.pairs.wanted.sum()) for scene in scenes)
    missing = wanted - sum(scene.pairs.groups.rows for scene in scenes)
    if not missing:
        return None
    return Problem(
        Severity.WARNING,
        f"{counted(missing, 'test row')} ({percent(missing, wanted)}) had no prediction, or a NaN one. Leaving "
        "them out flatters a model that skips hard cases; fill them with the fallback that you would serve.",
        {"rows": missing, "share": missing / wanted},
    )


def _duplicate_test_rows(tests: Sequence[Rows]) -> Problem | None:
    copies = sum(len(test.repeated) for test in tests)
    if not copies:
        return None
    return Problem(
        Severity.NOTE,
        f"In {counted(copies, 'test row')} a user and item come again. List metrics count each pair once, at "
        "its highest grade; prediction metrics score every row.",
        {"rows": copies},
    )
