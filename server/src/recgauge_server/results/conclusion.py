"""The last step of every design of Compare: the verdicts, the leaderboard and the decision."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from recgauge_server.options.comparing import CompareSettings
from recgauge_server.results.decision import Decision, decide
from recgauge_server.results.differences import Difference, JudgedDifference
from recgauge_server.results.findings import Finding
from recgauge_server.results.leaderboard import Leaderboard, RankedMetric, beats, leaderboard
from recgauge_server.results.metric import MetricResult
from recgauge_server.results.verdicts import judge


class Conclusion(NamedTuple):
    differences: Sequence[JudgedDifference]
    leaderboard: Leaderboard | None
    decision: Decision | None


def conclude(
    differences: Sequence[Difference],
    results: Mapping[str, Sequence[MetricResult]],
    candidates: Sequence[tuple[str, str]],
    ranking: tuple[str, RankedMetric] | None,
    settings: CompareSettings,
    findings: Sequence[Finding],
) -> Conclusion:
    """Judge the differences. `candidates` pairs the control with each of the caller's other systems.

    `ranking` is the text of the metric that ranks the systems, with what the design knows of it.
    """
    own = {(system, result.metric): result for system, several in results.items() for result in several}
    differences = [
        dataclasses.replace(each, of_control=own[each.control, each.metric].estimate) for each in differences
    ]
    judged, board = judge(differences, settings, findings, candidates), None
    if ranking:
        text, metric = ranking
        ranked = {system: own[system, text] for system in results if (system, text) in own}
        board = leaderboard(ranked, metric, settings.confidence, findings)

    def is_better(leader: str, system: str) -> bool:
        assert ranking is not None
        sign = 1 if own[leader, ranking[0]].definition.higher_is_better else -1
        return beats(leader, system, ranking[1], sign, (1 - settings.confidence) / 2)

    return Conclusion(judged, board, decide(judged, candidates, settings, findings, is_better))
