"""Runs every check that bears on what was scored."""

from typing import Any

from recgauge_server.checks import split
from recgauge_server.checks.input import check_lists, check_predictions, unknown_users
from recgauge_server.checks.leading_zeros import lost_zeros
from recgauge_server.checks.metric import check_plausibility, sampled_negatives
from recgauge_server.checks.side_tables import check_side_tables
from recgauge_server.checks.suitability import check_cautions
from recgauge_server.metrics.run import ScoringRun
from recgauge_server.results.findings import Checks
from recgauge_server.tables.kinds import TEST, TRAIN


def review(scored: ScoringRun, gathered: Any, why_no_timestamps: str) -> Checks:
    checks, job = Checks(), scored.job
    for system in job.systems:
        if facts := gathered.get((system, "recommendations")):
            check_lists(checks, facts, scored.users, scored.items, system.label)
            split.check_lists_against_train(checks, facts, job.options.repeats_normal, why_no_timestamps, system.label)
            checks.record("sampled_negatives", sampled_negatives(job.options.sampled_negatives))
        if facts := gathered.get((system, "predictions")):
            check_predictions(checks, facts, scored.users, scored.items, system.label)
            check_cautions(checks, facts, job.on_pairs, system.label)
            check_plausibility(
                checks, facts, [scored.measured[system, each.text] for each in job.on_pairs], system.label
            )
    first = next(iter(scored.measured.values()))
    for division in scored.segments if first.has_users else ():
        counted = first.eligibility.rows > 0
        checks.record(
            "no_id_overlap", unknown_users(division.of_user < len(division.names) - 1, counted), division.column
        )
    sent = [table.key for table in scored.tables]
    if len(sent) > 1 and (facts := gathered.get((None, "ids"))):
        checks.record("leading_zeros_lost", lost_zeros(facts, scored.users, scored.items, sent))
    if facts := gathered.get((None, "side tables")):
        check_side_tables(checks, facts, sent)
    if facts := gathered.get((None, "split")):
        split.check_split(checks, facts, job.options.repeats_normal, why_no_timestamps)
    else:
        split.cannot_check_split(checks, " and ".join(str(key) for key in (TRAIN, TEST) if key not in sent))
    return checks
