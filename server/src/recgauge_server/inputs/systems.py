"""The recommenders that a call scores."""

from dataclasses import dataclass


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


MODEL = System()
