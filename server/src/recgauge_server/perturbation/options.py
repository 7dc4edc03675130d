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
"""The options that each kind takes, of which the first is required."""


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
        """The options that are set, other than the target items, as the reply states them."""
        return {
            name: spell(value) for name, value in vars(self).items() if value is not None and name != "target_items"
        }


def checked(options: PerturbOptions, limits: Limits) -> PerturbOptions:
    """The options in lower case, after every check that does not need the table."""
    options = dataclasses.replace(
        options, kind=options.kind.strip().lower(), goal=options.goal and options.goal.strip().lower()
    )
    if options.kind not in _OWN_OPTIONS:
        hint = suggestion(options.kind, _OWN_OPTIONS)
        refuse(f"There is no kind {quoted(options.kind)}.{hint} The kinds are {', '.join(_OWN_OPTIONS)}.")
    own = _OWN_OPTIONS[options.kind]
    for option, value in vars(options).items():
        if value is not None and option not in ("kind", "seed", *own):
            refuse(f"The kind {options.kind} does not take the option {option}. Its own options are {', '.join(own)}.")
    if getattr(options, own[0]) is None:
        refuse(f"The kind {options.kind} needs the option {own[0]}.")
    if options.goal not in (None, "push", "bury"):
        refuse(f"goal is {quoted(options.goal)}, but must be push or bury.")
    for option, least in {"profiles": 0, "fillers": 0, "popular_items": 1, "noise": 0}.items():
        value = getattr(options, option)
        if value is not None and not least <= value < math.inf:
            refuse(f"{option} is {value:g}, but must be finite and at least {least}.")
    if not 0 <= (options.fraction or 0) < 1:
        refuse(f"fraction is {options.fraction:g}, but must be from 0 to under 1. For 20%, send 0.2.")
    limits.check("max_fake_rows", (options.profiles or 0) * (1 + (options.fillers or 0) + (options.popular_items or 0)))
    return options
