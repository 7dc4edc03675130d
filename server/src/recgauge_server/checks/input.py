"""Checks on the tables of one system."""

from recgauge_plugin import Flags
from recgauge_server.checks.facts import Facts
from recgauge_server.errors import listed
from recgauge_server.results.findings import Checks, Problem, Severity, counted, percent
from recgauge_server.tables.ids import Ids

_MANY_TIES = 0.10


def check_lists(checks: Checks, facts: Facts, users: Ids, items: Ids, subject: str) -> None:
    checks.record("duplicate_recommendations", _duplicate_recommendations(facts), subject)
    checks.record("tied_scores", _tied_scores(facts), subject)
    checks.record("ordered_by_row", _ordered_by_row(facts), subject)
    if "test" in facts.users:
        checks.record("users_without_recommendations", _users_without_lists(facts), subject)
        _check_against_test(checks, facts, users, items, subject)
        if "zeros" in facts.sums:
            checks.record("zeros_count_as_relevant", _zeros_count(facts))
    else:
        checks.lacks("test", "users_without_recommendations", "no_id_overlap", "duplicate_test_rows")


def check_predictions(checks: Checks, facts: Facts, users: Ids, items: Ids, subject: str) -> None:
    checks.record("missing_predictions", _missing_predictions(facts), subject)
    if "test" in facts.users:
        _check_against_test(checks, facts, users, items, subject)


def _check_against_test(checks: Checks, facts: Facts, users: Ids, items: Ids, subject: str) -> None:
    checks.record("no_id_overlap", _no_id_overlap(facts, users, items), subject)
    checks.record("duplicate_test_rows", _duplicate_test_rows(facts))


def _no_id_overlap(facts: Facts, users: Ids, items: Ids) -> Problem | None:
    roles = [("user", users, facts.users)] + ([] if facts.sums["shared_items"] else [("item", items, facts.items)])
    for role, ids, present in roles:
        output, test = present["output"], present["test"]
        if output.any() and not (output & test).any():
            first, second = (listed([ids.texts[int(flags.argmax())].as_py()]) for flags in (output, test))
            return Problem(
                Severity.SEVERE,
                f"{facts.notes['output']} and test share no {role}: one has ids like {first}, the other like "
                f"{second}. Check that both use the same ids, leading zeros included, and not a model's own indices.",
                {f"shared_{role}s": 0},
            )
    return None


def _zeros_count(facts: Facts) -> Problem | None:
    if facts.sums["grades"] or not (zeros := facts.sums["zeros"]):
        return None
    return Problem(
        Severity.WARNING,
        f"The test set has a 0/1 outcome, and its {counted(zeros, 'row')} with 0 count as relevant too. Set the "
        "option relevant=1, as in ndcg(relevant=1)@10, or call the column `relevance`.",
        {"rows": zeros},
    )


def unknown_users(described: Flags, scored: Flags) -> Problem | None:
    if (described & scored).any() or not scored.any():
        return None
    message = "No scored user has a value in users, so the segments are empty. Check that it uses the same ids."
    return Problem(Severity.WARNING, message, {"shared_users": 0})


def _duplicate_recommendations(facts: Facts) -> Problem | None:
    if not (copies := facts.sums["copies"]):
        return None
    return Problem(
        Severity.WARNING,
        f"In {counted(copies, 'slot')} an item comes again in the same list. Only its best copy counts, and "
        "the others are misses; remove them where the lists are made.",
        {"slots": copies},
    )


def _tied_scores(facts: Facts) -> Problem | None:
    tied, slots = facts.sums["tied"], facts.sums["slots"]
    if not tied:
        return None
    return Problem(
        Severity.WARNING if tied > _MANY_TIES * slots else Severity.NOTE,
        f"{counted(tied, 'slot')} ({percent(tied, slots)}) tie with another, so the option `ties` decides "
        "their order and not the model. Send the ranks that you would serve.",
        {"slots": tied, "share": tied / slots},
    )


def _ordered_by_row(facts: Facts) -> Problem | None:
    if not (unread := facts.notes.get("unread")):
        return None
    return Problem(
        Severity.WARNING,
        f"The lists have no rank or score, so row order ranks them, and {listed(unread, 3)} went unread. "
        "If that holds the order, map it: --column score=NAME or rank=NAME.",
    )


def _users_without_lists(facts: Facts) -> Problem | None:
    missing, users = facts.count_users("unserved"), facts.count_users("test")
    if not missing:
        return None
    return Problem(
        Severity.WARNING,
        f"{counted(missing, 'user')} had no list ({percent(missing, users)} of the {users:,} in test). They "
        "score 0 on accuracy, or with no_list=skip are left out, which flatters a model that serves only easy users.",
        {"users": missing, "share": missing / users},
    )


def _missing_predictions(facts: Facts) -> Problem | None:
    wanted = facts.sums["wanted"]
    if not (missing := wanted - facts.sums["rows"]):
        return None
    return Problem(
        Severity.WARNING,
        f"{counted(missing, 'test row')} ({percent(missing, wanted)}) had no prediction, or a NaN one. Leaving "
        "them out flatters a model that skips hard cases; fill them with the fallback that you would serve.",
        {"rows": missing, "share": missing / wanted},
    )


def _duplicate_test_rows(facts: Facts) -> Problem | None:
    if not (copies := facts.sums["test_copies"]):
        return None
    return Problem(
        Severity.NOTE,
        f"In {counted(copies, 'test row')} a user and item come again. List metrics count each pair once, at "
        "its highest grade; prediction metrics score every row.",
        {"rows": copies},
    )
