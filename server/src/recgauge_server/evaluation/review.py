"""Runs every check that bears on what was scored."""

from recgauge_server.evaluation.job import Job
from recgauge_server.evaluation.scoring import Scored
from recgauge_server.findings import split
from recgauge_server.findings.cautions import check_cautions
from recgauge_server.findings.checks import Checks
from recgauge_server.findings.input import check_lists, check_predictions, unknown_users
from recgauge_server.findings.leading_zeros import lost_zeros
from recgauge_server.findings.metric import check_plausibility, sampled_negatives
from recgauge_server.findings.side_tables import check_side_tables


def review(scored: Scored, job: Job, sampled: bool) -> Checks:
    checks, scores = Checks(), scored.scores
    for system in job.systems:
        if facts := scores.facts.get((system, "recommendations")):
            check_lists(checks, facts, scored.users, scored.items, system)
            split.check_lists_against_train(checks, facts, job.repeats_normal, scored.timeless, system)
            checks.record("sampled_negatives", sampled_negatives(sampled))
        if facts := scores.facts.get((system, "predictions")):
            check_predictions(checks, facts, scored.users, scored.items, system)
            check_cautions(checks, facts, job.on_pairs, system)
            check_plausibility(checks, facts, [scores.measured[system, each.text] for each in job.on_pairs], system)
    first = next(iter(scores.measured.values()))
    for division in scored.segments if first.has_users else ():
        counted = first.census.rows > 0
        checks.record(
            "no_id_overlap", unknown_users(division.of_user < len(division.names) - 1, counted), division.column
        )
    sent = [table.name for table in scored.tables]
    if len(sent) > 1 and (facts := scores.facts.get(("", "ids"))):
        checks.record("leading_zeros_lost", lost_zeros(facts, scored.users, scored.items, sent))
    if facts := scores.facts.get(("", "side tables")):
        check_side_tables(checks, facts, sent)
    if facts := scores.facts.get(("", "split")):
        split.check_split(checks, facts, job.repeats_normal, scored.timeless)
    else:
        split.cannot_check_split(checks, " and ".join(name for name in ("train", "test") if name not in sent))
    return checks
