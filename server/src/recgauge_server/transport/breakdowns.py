"""The messages of an experiment's effect over time."""

from collections.abc import Sequence

from recgauge.v1 import breakdown_pb2
from recgauge_server.results.breakdowns import EffectAt, EffectOverTime
from recgauge_server.transport.results import estimate_message


def over_time_message(effect: EffectOverTime) -> breakdown_pb2.EffectOverTime:
    fading = effect.fading
    return breakdown_pb2.EffectOverTime(
        by_day=_points(effect.by_day),
        since_assignment=_points(effect.since_assignment),
        cumulative=_points(effect.cumulative),
        fading=breakdown_pb2.Fading(
            **{**vars(fading), "early": estimate_message(fading.early), "late": estimate_message(fading.late)}
        ),
        note=effect.note,
    )


def _points(series: Sequence[EffectAt]) -> list[breakdown_pb2.EffectAt]:
    return [breakdown_pb2.EffectAt(**{**vars(each), "estimate": estimate_message(each.estimate)}) for each in series]
