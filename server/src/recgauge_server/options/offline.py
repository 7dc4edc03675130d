"""The options that only a comparison of systems on one test set has."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass

from recgauge_server.errors import quoted, refuse, suggestion
from recgauge_server.limits import Limits
from recgauge_server.options.comparing import CompareSettings

METHODS = ("closed_form", "randomisation", "paired_t")
_LONGEST_NAME = 60
_MOST_WORST = 100


@dataclass(frozen=True)
class OfflineOptions:
    """The systems' names, and how their differences are tested."""

    systems: Sequence[str]
    method: str = ""
    resamples: int | None = None
    seed: int = 0
    test_train_ratio: float | None = None
    worst: int = 0
    """How many of each difference's worst cases to give."""

    def checked(self, limits: Limits) -> "OfflineOptions":
        """The options with their defaults filled in. Invalid ones are refused."""
        limits.check("max_systems", len(self.systems))
        if len(set(self.systems)) < len(self.systems) or not all(
            0 < len(name) <= _LONGEST_NAME for name in self.systems
        ):
            refuse(f"Give each system a name of its own, of up to {_LONGEST_NAME} characters.")
        method = self.method.strip().lower().replace("-", "_").replace("ization", "isation") or "closed_form"
        if method not in METHODS:
            refuse(f"method is one of {', '.join(METHODS)}, not {quoted(self.method)}.{suggestion(method, METHODS)}")
        if self.resamples is not None and (method != "randomisation" or self.resamples < 100):
            refuse("resamples goes with the method randomisation, and must be at least 100.")
        if self.test_train_ratio is not None and not 0 < self.test_train_ratio < 1e6:
            refuse("test_train_ratio must be above 0. For a split of 80 to 20, send 0.25.")
        if self.worst > _MOST_WORST:
            refuse(f"worst is at most {_MOST_WORST}. For every user's difference, ask for per_user.")
        limits.check("max_resamples", self.resamples or 0)
        return dataclasses.replace(self, method=method, resamples=self.resamples or 10_000)

    def as_text(self, settings: CompareSettings, are_over_folds: bool) -> dict[str, str]:
        """The options as the reply states them."""
        texts = {
            "design": "offline",
            "method": self.method,
            "adjustment": settings.adjustment,
            "control": settings.control or self.systems[0],
            "all_pairs": str(settings.all_pairs).lower(),
            **settings.deciding_options,
        }
        if self.method == "randomisation":
            texts |= {"resamples": str(self.resamples), "seed": str(self.seed)}
        if are_over_folds:
            texts["test_train_ratio"] = str(self.test_train_ratio or "k_fold")
        return texts
