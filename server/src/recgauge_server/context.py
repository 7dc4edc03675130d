"""What every step of a call may need: the limits, and a way to stop when the caller has gone."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from recgauge_server.limits import Limits


class Abandoned(Exception):
    """The caller has cancelled, or its deadline has passed."""


@dataclass
class Progress:
    """How far a long call has come, as GetProgress reports it."""

    is_active: Callable[[], bool] = lambda: True
    """Whether the caller is still waiting."""
    stage: str = ""
    done: int = 0
    total: int = 0
    staging: Path | None = None
    """A folder that the call is writing, which is to be removed if the call is killed."""

    def checkpoint(self) -> None:
        if not self.is_active():
            raise Abandoned

    def begin(self, stage: str, total: int) -> None:
        self.checkpoint()
        self.stage, self.done, self.total = stage, 0, total


@dataclass(frozen=True)
class CallContext:
    """One call's limits and progress. It is passed down whole."""

    limits: Limits = field(default_factory=Limits)
    progress: Progress = field(default_factory=Progress)

    def checkpoint(self) -> None:
        """Stop the call if the caller has gone. gRPC never stops a handler, so long work calls this between steps."""
        self.progress.checkpoint()

    def __reduce__(self) -> tuple[type["CallContext"], tuple[Limits]]:
        """Send only the limits to a worker of a cluster, whose tasks the server cancels from outside."""
        return CallContext, (self.limits,)
