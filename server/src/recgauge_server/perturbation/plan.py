"""A perturbation's options, checked against its kind."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from recgauge_server.errors import quoted, refuse, suggestion
from recgauge_server.limits import Limits
from recgauge_server.options.typed import spell

_OF_PROFILES = ("target_items", "goal", "profiles", "fillers")
_OWN_OPTIONS: Mapping[str, tuple[str, ...]] = {
    "random": _OF_PROFILES,
    "average": _OF_PROFILES,
    "bandwagon": (*_OF_PROFILES, "popular_items"),
    "noise": ("noise",),
    "drop": ("fraction",),
}
"""The first is required."""


@dataclass(frozen=True)
class PerturbOptions:
    """The fields of PerturbRequest. Those that were not set are None."""

    kind: str = ""
    seed: int = 0
    target_items: Sequence[str] | None = None
    goal: str | None = None
    profiles: int | None = None
    fillers: int | None = None
    popular_items: int | None = None
    noise: float | None = None
    fraction: float | None = None

    @property
    def as_text(self) -> dict[str, str]:
        return {
            name: spell(value) for name, value in vars(self).items() if value is not None and name != "target_items"
        }


def checked(plan: PerturbOptions, limits: Limits) -> PerturbOptions:
    """All that can be told without reading the table."""
    plan = dataclasses.replace(plan, kind=plan.kind.strip().lower(), goal=plan.goal and plan.goal.strip().lower())
    if plan.kind not in _OWN_OPTIONS:
        hint = suggestion(plan.kind, _OWN_OPTIONS)
        refuse(f"There is no kind {quoted(plan.kind)}.{hint} The kinds are {', '.join(_OWN_OPTIONS)}.")
    own = _OWN_OPTIONS[plan.kind]
    for option, value in vars(plan).items():
        if value is not None and option not in ("kind", "seed", *own):
            refuse(f"The kind {plan.kind} does not take the option {option}. Its own options are {', '.join(own)}.")
    if getattr(plan, own[0]) is None:
        refuse(f"The kind {plan.kind} needs the option {own[0]}.")
    if plan.goal not in (None, "push", "bury"):
        refuse(f"goal is {quoted(plan.goal)}, but must be push or bury.")
    for option, least in {"profiles": 0, "fillers": 0, "popular_items": 1, "noise": 0}.items():
        if not least <= (value := least if getattr(plan, option) is None else getattr(plan, option)) < math.inf:
            refuse(f"{option} is {value:g}, but must be finite and at least {least}.")
    if not 0 <= (plan.fraction or 0) < 1:
        refuse(f"fraction is {plan.fraction:g}, but must be from 0 to under 1. For 20%, send 0.2.")
    limits.check("max_fake_rows", (plan.profiles or 0) * (1 + (plan.fillers or 0) + (plan.popular_items or 0)))
    return plan
