"""The ListMetrics reply."""

import math

from recgauge.v1 import metric_pb2
from recgauge_server.limits import Limits
from recgauge_server.plugins.options import spell
from recgauge_server.plugins.registry import Offered, Registry


def list_metrics(registry: Registry, limits: Limits) -> metric_pb2.ListMetricsResponse:
    return metric_pb2.ListMetricsResponse(
        limits=vars(limits),
        metrics=[_metric_info(offered) for offered in registry.metrics.values()],
        conventions=[
            metric_pb2.ConventionInfo(
                name=convention.name,
                description=convention.description,
                options={key: spell(value) for key, value in convention.options.items()},
            )
            for convention in registry.conventions.values()
        ],
    )


def _metric_info(offered: Offered) -> metric_pb2.MetricInfo:
    least, most = offered.metric.bounds
    return metric_pb2.MetricInfo(
        name=offered.name,
        family=offered.family,
        plugin=offered.plugin,
        summary=offered.summary,
        definition=offered.definition,
        higher_is_better=offered.metric.higher_is_better,
        minimum=least if math.isfinite(least) else None,
        maximum=most if math.isfinite(most) else None,
        cutoff=metric_pb2.Cutoff.Value(f"CUTOFF_{offered.cutoff.upper()}"),
        needs=offered.needs,
        options=[
            metric_pb2.OptionInfo(
                name=option.name,
                accepts=option.accepts,
                choices=option.choices,
                default_value="" if option.required else spell(option.default),
                description=option.about.description,
                shared=option.name in offered.shared_options,
            )
            for option in offered.options.values()
        ],
    )
