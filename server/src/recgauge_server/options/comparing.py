"""The options that every design of Compare shares."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from recgauge_server.errors import CallError, Reason, listed, quoted, refuse, suggestion
from recgauge_server.limits import Limits
from recgauge_server.options.margins import Margin


@dataclass(frozen=True)
class CompareSettings:
    """The fields of CompareRequest that all designs share."""

    metrics: Sequence[str]
    control: str
    all_pairs: bool
    adjustment: str
    thresholds: Mapping[str, float]
    lower_is_better: Sequence[str]
    confidence: float
    columns: Mapping[str, str]
    relative_thresholds: Mapping[str, float] = field(default_factory=dict)
    primary: str = ""
    guardrails: Mapping[str, Margin] = field(default_factory=dict)

    @property
    def deciding_metrics(self) -> list[str]:
        """The primary metric and the guardrails. There are none if no decision was asked for."""
        return list(dict.fromkeys(filter(None, [self.primary, *self.guardrails])))

    @property
    def deciding_options(self) -> dict[str, str]:
        """The primary metric and the guardrails as the reply states them, if they were given."""
        guardrails = ", ".join(f"{metric}={margin}" for metric, margin in self.guardrails.items())
        return {name: text for name, text in (("primary", self.primary), ("guardrails", guardrails)) if text}

    def threshold_of(self, metric: str) -> Margin | None:
        """The smallest difference in this metric that matters, if the caller stated one."""
        if metric in self.relative_thresholds:
            return Margin(self.relative_thresholds[metric], is_share=True)
        return Margin(self.thresholds[metric]) if metric in self.thresholds else None

    def check(self, metrics: Sequence[str]) -> None:
        """Refuse a threshold or a direction that is invalid, or that names none of these metrics."""
        thresholds = {**self.thresholds, **self.relative_thresholds}
        if both := self.thresholds.keys() & self.relative_thresholds.keys():
            refuse(f"{quoted(min(both))} has two thresholds. Give one: in its own unit, or in percent.")
        for option, names in (("thresholds", thresholds), ("lower_is_better", self.lower_is_better)):
            for name in sorted(set(names) - set(metrics)):
                problem = f"{option} names {quoted(name)}, but the metrics are {listed(metrics)}."
                raise CallError(Reason.INVALID_REQUEST, problem)
        if not all(0 < threshold < math.inf for threshold in thresholds.values()):
            raise CallError(Reason.INVALID_REQUEST, "A threshold is a size of difference, so it must be above 0.")

    def pairs(self, names: Sequence[str], metrics: int, limits: Limits) -> list[tuple[str, str]]:
        """Each control and system to compare. Without a control, it is the first name."""
        limits.check("max_systems", len(names))
        control = self.control or names[0]
        if control not in names:
            problem = f"The control {quoted(control)} is not among {listed(names)}.{suggestion(control, names)}"
            raise CallError(Reason.INVALID_REQUEST, problem)
        others = [name for name in names if name != control]
        pairs = [(control, other) for other in others]
        if self.all_pairs:
            pairs += itertools.combinations(others, 2)
        limits.check("max_differences", len(pairs) * metrics)
        return pairs


_ADJUSTMENTS = {"holm": "holm", "benjamini_hochberg": "benjamini_hochberg", "bh": "benjamini_hochberg", "none": "none"}


def checked_adjustment(name: str) -> str:
    """The full name of an adjustment for multiple comparisons. The default is Holm's."""
    if adjustment := _ADJUSTMENTS.get(name.strip().lower().replace("-", "_") or "holm"):
        return adjustment
    hint = suggestion(name, _ADJUSTMENTS)
    raise CallError(
        Reason.INVALID_REQUEST, f"adjustment is holm, benjamini_hochberg or none, not {quoted(name)}.{hint}"
    )


def checked_confidence(confidence: float | None) -> float:
    """The level of confidence, which is 0.95 by default. One out of range is refused."""
    if confidence is None:
        return 0.95
    if not 0.5 <= confidence <= 0.999999:
        problem = f"confidence is {confidence:g}, but must be from 0.5 to 0.999999. For 95%, send 0.95."
        raise CallError(Reason.INVALID_REQUEST, problem)
    return confidence
