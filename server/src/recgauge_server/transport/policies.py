"""The design `policies` of Compare, between its messages and the engine."""

from recgauge.v1 import options_pb2, policies_pb2
from recgauge_server.calls.call import Call
from recgauge_server.calls.compare import compare_policies
from recgauge_server.errors import CallError, Reason
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.policies.options import PolicyOptions
from recgauge_server.results.comparison import Comparison
from recgauge_server.results.policies import EstimatorValue, PolicyDiagnostics
from recgauge_server.tables.kinds import Kind, TableKey
from recgauge_server.transport.results import estimate_message
from recgauge_server.transport.tables import table_source, table_sources


def compare(
    design: policies_pb2.PolicyComparison, shared: options_pb2.SharedOptions, settings: CompareSettings, call: Call
) -> Comparison:
    if not design.HasField("log"):
        raise CallError(Reason.MISSING_TABLE, "Send the log: [user], item, [position], propensity and the rewards.")
    options = PolicyOptions(
        names=[policy.name for policy in design.policies],
        estimator=design.estimator,
        clip=design.clip if design.HasField("clip") else None,
        position_bias=list(design.position_bias),
        segment_by=list(design.segment_by),
        cluster_by=shared.cluster_by,
        missing=design.missing,
    ).checked(call.limits)
    sources = table_sources(design, call.limits)
    for policy in design.policies:
        key = TableKey(Kind.POLICY, policy.name)
        if not policy.HasField("policy"):
            raise CallError(Reason.MISSING_TABLE, "send its probabilities, or its lists.", table=key)
        sources[key] = table_source(key, policy.policy, call.limits)
    return compare_policies(sources, settings, options, call)


def diagnostics_message(weights: PolicyDiagnostics) -> policies_pb2.PolicyDiagnostics:
    return policies_pb2.PolicyDiagnostics(
        policy=weights.policy,
        rows=weights.rows,
        effective_rows=weights.effective_rows,
        effective_clusters=weights.effective_clusters,
        mean_weight=weights.mean_weight,
        mean_weight_error=weights.mean_weight_error,
        largest_weight=weights.largest_weight,
        clipped_share=weights.clipped_share,
        unfilled_share=weights.unfilled_share,
        unsupported_share=weights.unsupported_share if weights.is_support_known else None,
    )


def estimator_message(value: EstimatorValue) -> policies_pb2.EstimatorValue:
    return policies_pb2.EstimatorValue(**{**vars(value), "estimate": estimate_message(value.estimate)})
