"""The public kinds of result. Each joins a reply's data, from `_replies`, to the way it is shown, from `_show`."""

from collections.abc import Mapping
from typing import Any

from recgauge._replies.comparison import ComparisonReply
from recgauge._replies.evaluation import EvaluationReply
from recgauge._replies.plan import SampleSizeReply
from recgauge._replies.robustness import PerturbationReply, StressTestReply
from recgauge._replies.split import SplitReply
from recgauge._replies.validation import MetricValidationReply
from recgauge._results.base import Library, Result, as_frame
from recgauge._results.leaderboard import Leaderboard
from recgauge._show import comparison, evaluation, plan, robustness, split, validation
from recgauge._show.blocks import Block
from recgauge.v1.perturb_pb2 import StressCurve


class Evaluation(EvaluationReply, Result):
    """Each metric's result, under the text that it was asked for by."""

    def _blocks(self) -> list[Block]:
        return evaluation.blocks(self)


class Comparison(ComparisonReply, Result):
    """The `differences` with their verdicts, and each system's own results in `systems[name][metric]`."""

    @property
    def leaderboard(self) -> Leaderboard:
        """The systems, best first, by the primary metric or else the first that has a better direction."""
        return Leaderboard(super().leaderboard, self)

    def _blocks(self) -> list[Block]:
        return comparison.blocks(self)

    def to_frame(self, library: Library = "pandas", *, segments: bool | None = None) -> Any:
        """The differences as a dataframe, in full precision.

        Args:
            segments: Whether a row for each segment follows, with its `column` and `segment`. By default they do,
                unless `segment_by` names only columns of `users`.
        """
        return as_frame(self._records(segments), library)


class SampleSize(SampleSizeReply, Result):
    """The number of `users` with which an experiment detects a true `difference`, with the chance `power`."""

    def _blocks(self) -> list[Block]:
        return plan.blocks(self)


class MetricValidation(MetricValidationReply, Result):
    """Each offline metric's record in `metrics[name]`, with any forecast, and the `best` metric if one stands out."""

    def _blocks(self) -> list[Block]:
        return validation.blocks(self)


class Split(SplitReply, Result):
    """The `folds` of a split, its `options` as resolved, and the audit's findings over all the folds."""

    def _blocks(self) -> list[Block]:
        return split.blocks(self)


class Perturbation(PerturbationReply, Result):
    """A perturbed copy of the training data."""

    def _blocks(self) -> list[Block]:
        return robustness.perturbation_blocks(self)


class StressTest(StressTestReply, Result):
    """A model's results as a perturbation grows."""

    evaluations: Mapping[float, Evaluation]

    def __init__(self, reply: StressCurve) -> None:
        super().__init__(reply, {point.strength: Evaluation(point.evaluation) for point in reply.points})

    def _blocks(self) -> list[Block]:
        return robustness.stress_blocks(self)
