"""The ListMetrics reply."""

import math

from recgauge.v1 import metric_pb2
from recgauge_server.limits import Limits
from recgauge_server.metrics.registry import RegisteredMetric, Registry
from recgauge_server.options.typed import spell


def list_metrics(registry: Registry, limits: Limits) -> metric_pb2.ListMetricsResponse:
    return metric_pb2.ListMetricsResponse(
        limits=vars(limits),
        metrics=[_metric_info(registered) for registered in registry.metrics.values()],
        conventions=[
            metric_pb2.ConventionInfo(
                name=convention.name,
                description=convention.description,
                options={key: spell(value) for key, value in convention.options.items()},
                checked=sorted(convention.checked),
                differences=dict(convention.differences),
                grade_column=convention.grade_column,
            )
            for convention in registry.conventions.values()
        ],
    )


def _metric_info(registered: RegisteredMetric) -> metric_pb2.MetricInfo:
    least, most = registered.declaration.bounds
    return metric_pb2.MetricInfo(
        name=registered.name,
        family=registered.family,
        plugin=registered.plugin,
        summary=registered.summary,
        definition=registered.definition,
        higher_is_better=registered.declaration.higher_is_better,
        minimum=least if math.isfinite(least) else None,
        maximum=most if math.isfinite(most) else None,
        cutoff=metric_pb2.Cutoff.Value(f"CUTOFF_{registered.cutoff.upper()}"),
        needs=map(str, registered.needs),
        tables=[metric_pb2.TableNeed(any_of=need.any_of, optional=bool(need.unless)) for need in registered.needs],
        options=[
            metric_pb2.OptionInfo(
                name=option.name,
                accepts=option.accepts,
                choices=option.choices,
                default_value="" if option.required else spell(option.default),
                description=option.about.description,
                shared=option.name in registered.shared_options,
            )
            for option in registered.options.values()
        ],
    )
