"""What every reply has: the checks that were run on the request."""

import abc
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from recgauge._replies.fields import enum_word, fields
from recgauge.v1 import finding_pb2


@dataclass(frozen=True)
class Finding:
    """A reason why a result may mislead. `subject` is the system, metric or fold that it is about, if any."""

    code: str
    severity: Literal["note", "warning", "severe", "unknown"]
    """It is "unknown" if a later server sent a severity that this client does not have."""
    message: str
    figures: Mapping[str, float]
    subject: str


class Reply(abc.ABC):
    """A reply that has checks. Every check that bears on the request is in `findings`, `passed` or `not_run`."""

    def __init__(self, reply: Any) -> None:
        self.reply = reply
        """The server's message."""
        self.findings = [
            Finding(**fields(finding, but=("severity",)), severity=enum_word(finding_pb2.Severity, finding.severity))
            for finding in reply.checks.findings
        ]
        self.passed: list[str] = list(reply.checks.passed)
        self.not_run: dict[str, str] = {check.code: check.needs for check in reply.checks.not_run}
        """What each check that could not run would need."""

    @property
    def titles(self) -> dict[str, str]:
        """Each check's plain title, by its code. It is empty for a reply that came without titles."""
        return dict(sorted(self.reply.checks.titles.items()))

    @property
    def kept_lists(self) -> dict[str, str]:
        """With `keep_lists`: the id that `download` takes, for each table of lists that was made from embeddings."""
        return dict(sorted(self.reply.provenance.kept_lists.items()))

    @abc.abstractmethod
    def _records(self) -> list[dict[str, Any]]:
        """The rows of the main table, in full precision."""
