"""The recommenders that a call scores."""

from collections.abc import Sequence
from dataclasses import dataclass

from recgauge_server.errors import quoted


@dataclass(frozen=True)
class System:
    """A caller's model, or one of the baselines that the server fits."""

    name: str | None = None
    """None for the one model of an Evaluate call."""
    is_baseline: bool = False

    @property
    def label(self) -> str:
        """Its name in a reply, where the one model of Evaluate has an empty one."""
        return self.name or ""

    @property
    def in_prose(self) -> str:
        """Its name at the start of a sentence."""
        return "The model" if self.name is None else quoted(self.name)


MODEL = System()


def baseline_beside(name: str, own: Sequence[System]) -> System:
    """The built-in baseline of this name. It gives up the plain name if one of the caller's `own` systems has it."""
    is_taken = any(system.name == name for system in own)
    return System(f"{name} (baseline)" if is_taken else name, is_baseline=True)
