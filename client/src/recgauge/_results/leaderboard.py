"""A comparison's leaderboard, which can export itself."""

from collections.abc import Iterable

from recgauge._errors import InvalidInput
from recgauge._replies.comparison import ComparisonReply
from recgauge._replies.decision import LeaderboardRow
from recgauge._show import exports, leaderboard
from recgauge._show.blocks import Sheet


class Leaderboard(list[LeaderboardRow]):
    """A row for each system, best first. Its exports set the possible best in bold, and state the test."""

    def __init__(self, rows: Iterable[LeaderboardRow], comparison: ComparisonReply) -> None:
        super().__init__(rows)
        self._comparison = comparison

    def to_markdown(self) -> str:
        """The whole leaderboard as a table with its caption, for a pull request."""
        return exports.as_markdown([self._sheet()])

    def to_latex(self) -> str:
        """The whole leaderboard as a floating table with its caption, for a paper. It needs the booktabs package."""
        return exports.as_latex_float(self._sheet())

    def _sheet(self) -> Sheet:
        if not self._comparison.reply.leaderboard.rows:
            raise InvalidInput(
                "This comparison has no leaderboard: no metric has both a value and a better direction, or version "
                "0.1 made the reply. Compare again, with such a metric.",
                reason="INVALID_REQUEST",
            )
        return leaderboard.for_export(self._comparison)
