"""Writes docs/findings.md from the catalogue of checks. Run it with `make docs`."""

import inspect
from pathlib import Path

from recgauge_server.checks.catalogue import TOPICS, checks_in, topic

PAGE = Path(__file__).parents[1] / "docs" / "findings.md"

INTRODUCTION = """\
# Findings

<!-- Written by scripts/findings_reference.py from the checks in the server. -->

A finding says that a result may mislead. It has a stable `code`, a severity (`note`, `warning` or `severe`), the
figures that triggered it, and a message that says what to do.

Every check that applies to a call ends in exactly one of three lists: `findings`, `passed`, or `not_run` with what it
lacked. So silence is never approval. A terminal counts the last two, and `--json` and the report name them. Each check
has a title, which says what holds if it passes.
"""

LIMITS = """\
## What no check can see

The checks read only your tables. They cannot tell whether you tuned on the test set, whether a feature leaks, or
whether the candidates were sampled without your saying so.

An experiment's log does not show peeking without `planned_users`, an assignment that was wrongly declared random, or
users who affect each other across groups.
"""


def render() -> str:
    return "\n".join([INTRODUCTION, *map(_section, TOPICS), LIMITS])


def _section(name: str) -> str:
    """A topic's docstring gives the heading and any introduction."""
    lines = [f"## {inspect.getdoc(topic(name))}", "", "| Check | Needs | Fires when | Severity |", "|---|---|---|---|"]
    lines += [
        f"| `{check.code}`: {check.title} | {check.needs} | {check.fires_when} | {check.severity} |"
        for check in checks_in(name)
    ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
