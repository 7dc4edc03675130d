"""The six estimators of a policy's value.

With w a row's weight, r its reward, q the predicted reward of its item and m the policy's expected prediction, each is

    mean(m) + Σw(r - q) / size

An estimator without predictions has m = q = 0. The size is Σw if it is self-normalised, and otherwise the count of rows
or, for `position_based`, of requests.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Estimator:
    name: str
    title: str
    formula: str
    """In Markdown, for the report."""
    uses_rewards: bool = True
    uses_predictions: bool = False
    is_self_normalised: bool = False


_WEIGHT = "w is the policy's probability of the logged item over its propensity, and r is the reward"
_PREDICTED = "m is the predicted reward of what the policy would show"
_BOTH = f"{_WEIGHT}; q is the predicted reward of the logged item, and {_PREDICTED}"

IPS = Estimator("ips", "inverse propensity scoring", f"`sum(w r) / rows`, where {_WEIGHT}.")
SNIPS = Estimator(
    "snips",
    "self-normalised inverse propensity scoring",
    f"`sum(w r) / sum(w)`, where {_WEIGHT}.",
    is_self_normalised=True,
)
DIRECT = Estimator(
    "direct", "the direct method", f"`mean(m)`, where {_PREDICTED}.", uses_rewards=False, uses_predictions=True
)
DR = Estimator(
    "dr", "the doubly robust estimator", f"`mean(m) + sum(w (r - q)) / rows`, where {_BOTH}.", uses_predictions=True
)
SNDR = Estimator(
    "sndr",
    "the self-normalised doubly robust estimator",
    f"`mean(m) + sum(w (r - q)) / sum(w)`, where {_BOTH}.",
    uses_predictions=True,
    is_self_normalised=True,
)
POSITION_BASED = Estimator(
    "position_based",
    "the position-based estimator",
    "`sum(w r) / requests`, where w is the chance that the logged item is seen under the policy over that chance under "
    "the logger, and r is the reward.",
)

ESTIMATORS = {each.name: each for each in (IPS, SNIPS, DIRECT, DR, SNDR, POSITION_BASED)}
