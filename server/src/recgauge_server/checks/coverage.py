"""Checks on who and what the systems were compared on."""

from collections.abc import Mapping, Sequence
from typing import Any

from recgauge_server.checks.metric import shortage
from recgauge_server.errors import quoted
from recgauge_server.metrics.job import Job
from recgauge_server.metrics.run import ScoringRun
from recgauge_server.results.differences import Difference
from recgauge_server.results.findings import Checks, Problem, Severity, percent

_NOTICEABLE = 0.01


def check_coverage(checks: Checks, scored: ScoringRun, job: Job, facts: Any) -> None:
    problems = []
    folds = facts.get((None, "folds"))
    if job.on_pairs and len(job.systems) > 1:
        sums = {system: facts[system, "predictions"].sums for system in job.systems}
        rows = {system.label: each["rows"] for system, each in sums.items()}
        whole = max(each["wanted"] for each in sums.values())
        problems.append(unequal_coverage(rows, sums[job.systems[0]]["shared"], whole, "rows"))
    for metric in job.on_lists if len(job.systems) > 1 else ():
        sums = {system: facts[system, "recommendations"].sums for system in job.systems}
        users = {system.label: each[f"usable {metric.text}"] for system, each in sums.items()}
        present = int((scored.measured[job.systems[0], metric.text].eligibility.rows > 0).sum())
        whole = max(folds.sums["turns"] if folds else present, *users.values())
        problems.append(unequal_coverage(users, sums[job.systems[0]][f"shared {metric.text}"], whole, "users"))
    for problem in problems:
        checks.record("unequal_coverage", problem)
    if folds:
        checks.record("dependent_folds", dependent_folds(folds.sums["turns"], folds.count_users("present")))


def unequal_coverage(counts: Mapping[str, int], shared: int, whole: int, unit: str) -> Problem | None:
    if max(counts.values()) - shared <= _NOTICEABLE * max(counts.values()):
        return None
    shares = ", ".join(f"{quoted(system)} {percent(count, whole)}" for system, count in list(counts.items())[:6])
    return Problem(
        Severity.WARNING,
        f"The systems cover different {unit} ({shares}), so they are compared on the {shared:,} that all cover. "
        "That says nothing of the rest: fill them with the fallback that you would serve.",
        {"shared": shared / whole, **{f"share of {system}": count / whole for system, count in counts.items()}},
    )


def dependent_folds(turns: int, users: int) -> Problem | None:
    if turns <= users:
        return None
    return Problem(
        Severity.NOTE,
        "The folds share users, so their scores are not independent and a test over folds would mislead. They are "
        "pooled by user, which speaks of these fitted models and not of retraining.",
        {"folds_per_user": turns / users},
    )


def too_little_data(differences: Sequence[Difference]) -> Problem | None:
    named = {each.label: each for each in differences}
    users = {name: each.contrast.users for name, each in named.items()}
    differing = {name: each.tally[0] + each.tally[2] for name, each in named.items() if each.tally}
    freedom = {
        name: each.contrast.estimate.degrees_of_freedom
        for name, each in named.items()
        if each.contrast.estimate.degrees_of_freedom
    }
    return shortage(users, differing, freedom, "a difference")
