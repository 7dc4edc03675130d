"""The Compare call, between its messages and the engine."""

import dataclasses
import itertools

from recgauge.v1 import breakdown_pb2, compare_pb2, evaluate_pb2
from recgauge_server.calls.call import Call
from recgauge_server.calls.compare import compare_offline
from recgauge_server.errors import CallError, Reason, refuse
from recgauge_server.options.comparing import CompareSettings, checked_adjustment, checked_confidence
from recgauge_server.options.margins import guardrail_margin
from recgauge_server.options.offline import OfflineOptions
from recgauge_server.options.scoring import ScoringOptions
from recgauge_server.results.comparison import Comparison
from recgauge_server.results.differences import JudgedDifference, NamedSlice
from recgauge_server.results.trade_off import points
from recgauge_server.transport import experiment, interleaving, plan, policies, validation
from recgauge_server.transport.breakdowns import over_time_message
from recgauge_server.transport.decision import decision_message, leaderboard_message
from recgauge_server.transport.evaluate import target_items
from recgauge_server.transport.options import options_from
from recgauge_server.transport.results import (
    checks_message,
    estimate_message,
    guide_messages,
    provenance_message,
    result_message,
    trade_off_message,
)
from recgauge_server.transport.tables import ReplyTables, scored_sources


def compare(request: compare_pb2.CompareRequest, call: Call) -> compare_pb2.CompareResponse:
    settings = CompareSettings(
        metrics=_metrics(request),
        control=request.control,
        all_pairs=request.all_pairs,
        adjustment=checked_adjustment(request.adjustment),
        thresholds=dict(request.thresholds),
        lower_is_better=list(request.lower_is_better),
        confidence=checked_confidence(request.confidence if request.HasField("confidence") else None),
        columns=dict(request.columns),
        relative_thresholds=dict(request.relative_thresholds),
        primary=request.primary,
        guardrails={metric: guardrail_margin(metric, text) for metric, text in sorted(request.guardrails.items())},
    )
    call.limits.check("max_metrics", len(settings.metrics))
    taken = ("cluster_by",) if request.WhichOneof("design") in ("experiment", "policies") else ()
    misplaced = [field.name for field, _ in request.shared.ListFields() if field.name not in taken]
    if misplaced and not request.HasField("offline"):
        names = {"policies": "a comparison of policies", "validation": "a validation of metrics"}
        design = names.get(request.WhichOneof("design") or "", "an experiment")
        refuse(f"{misplaced[0]} is an option of a comparison on one test set. Leave it out of {design}.")
    match request.WhichOneof("design"):
        case "offline":
            return _offline(request, settings, call)
        case "experiment":
            return _reply(experiment.compare(request.experiment, request.shared, settings, call), call)
        case "interleaving":
            return _reply(interleaving.compare(request.interleaving, settings, call), call)
        case "policies":
            return _reply(policies.compare(request.policies, request.shared, settings, call), call)
        case "validation":
            return validation.validate(request, settings, call)
        case "plan":
            return plan.plan(request.plan, settings, call)
    raise CallError(
        Reason.INVALID_REQUEST, "Set one design: offline, experiment, interleaving, policies, plan or validation."
    )


def _metrics(request: compare_pb2.CompareRequest) -> list[str]:
    """The metrics that were named. Unless they are among those, the primary comes before and the guardrails after."""
    first = [request.primary] if request.primary and request.primary not in request.metrics else []
    return list(dict.fromkeys([*first, *request.metrics, *sorted(request.guardrails)]))


def _offline(request: compare_pb2.CompareRequest, settings: CompareSettings, call: Call) -> compare_pb2.CompareResponse:
    design = request.offline
    options = OfflineOptions(
        systems=[system.name for system in design.systems],
        method=design.method,
        resamples=design.resamples if design.HasField("resamples") else None,
        seed=design.seed,
        worst=design.worst,
        test_train_ratio=design.test_train_ratio if design.HasField("test_train_ratio") else None,
    ).checked(call.limits)
    scoring = dataclasses.replace(
        options_from(ScoringOptions, request, request.shared, design), metrics=settings.metrics
    )
    sources = scored_sources(design, call.limits)
    for system in design.systems:
        sources |= scored_sources(system, call.limits, system.name)
    comparison = compare_offline(sources | target_items(design), scoring, settings, options, call)
    reply = _reply(comparison, call)
    if trade_off := trade_off_message(scoring.trade_off, points(scoring.trade_off, comparison.systems)):
        reply.trade_off.CopyFrom(trade_off)
    return reply


def _reply(comparison: Comparison, call: Call) -> compare_pb2.CompareResponse:
    tables = ReplyTables(call.store)
    return compare_pb2.CompareResponse(
        differences=[_difference_message(judged, tables) for judged in comparison.differences],
        systems=[
            evaluate_pb2.SystemResult(name=name, results=[result_message(result, tables) for result in results])
            for name, results in comparison.systems.items()
        ],
        omnibus=[compare_pb2.OmnibusTest(**vars(each)) for each in comparison.omnibus],
        agreements=[compare_pb2.Agreement(**vars(each)) for each in comparison.agreements],
        checks=checks_message(comparison.checks),
        provenance=provenance_message(comparison.provenance),
        guides=guide_messages(itertools.chain(*comparison.systems.values())),
        options=comparison.options,
        decision=decision_message(comparison.decision) if comparison.decision else None,
        event_counts=vars(comparison.event_counts) if comparison.event_counts else None,  # type: ignore[arg-type]
        leaderboard=leaderboard_message(comparison.leaderboard) if comparison.leaderboard else None,
        diagnostics=map(policies.diagnostics_message, comparison.policy_weights),
        estimators=map(policies.estimator_message, comparison.estimator_values),
    )


def _difference_message(judged: JudgedDifference, tables: ReplyTables) -> compare_pb2.Difference:
    difference, contrast = judged.difference, judged.difference.contrast
    wins, ties, losses = difference.tally or (None, None, None)
    return compare_pb2.Difference(
        system=difference.system,
        control=difference.control,
        metric=difference.metric,
        estimate=estimate_message(contrast.estimate),
        relative=estimate_message(difference.relative),
        effect_size=difference.effect_size,
        p_value=contrast.p_value,
        p_adjusted=judged.p_adjusted,
        test=contrast.test,
        verdict=compare_pb2.Verdict.Value(f"VERDICT_{judged.verdict.upper()}"),
        sentence=judged.sentence,
        users=contrast.users,
        wins=wins,
        ties=ties,
        losses=losses,
        detectable=difference.detectable,
        threshold=judged.threshold,
        users_needed=judged.users_needed,
        chance_to_win=judged.chances.to_win if judged.chances else None,
        expected_loss=judged.chances.expected_loss if judged.chances else None,
        higher_is_better=difference.higher_is_better,
        views=[
            compare_pb2.DifferenceView(
                kind=view.kind,
                column=view.column,
                name=view.name,
                estimate=estimate_message(view.contrast.estimate),
                p_value=view.contrast.p_value,
                users=view.contrast.users,
                flips=difference.is_flipped_in(view),
            )
            for view in difference.views
        ],
        segment_tests=[breakdown_pb2.SegmentTest(**vars(test)) for test in difference.segment_tests],
        over_time=over_time_message(difference.over_time) if difference.over_time else None,
        slices=map(_slice_message, judged.slices),
        per_user=None if difference.per_user is None else tables.message(difference.per_user),
        worst=[compare_pb2.WorstCase(**dataclasses.asdict(case)) for case in difference.worst],
    )


def _slice_message(named: NamedSlice) -> compare_pb2.NamedSlice:
    return compare_pb2.NamedSlice(
        column=named.view.column,
        segment=named.view.name,
        estimate=estimate_message(named.view.contrast.estimate),
        elsewhere=named.elsewhere,
        share=named.share,
        p_adjusted=named.p_adjusted,
        loses=named.loses,
        users=named.view.contrast.users,
        sentence=named.sentence,
    )
