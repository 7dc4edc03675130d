"""Chooses the few slices that explain most of each difference, allowing for how many were looked at."""

import dataclasses
from collections.abc import Sequence

import numpy as np

from recgauge_server.errors import quoted
from recgauge_server.results.differences import Difference, JudgedDifference, NamedSlice, SecondLook
from recgauge_server.statistics.adjustment import adjusted

_MOST_EACH_WAY = 3


def with_named_slices(judged: Sequence[JudgedDifference], confidence: float) -> list[JudgedDifference]:
    """The differences, each with the slices that stand out after Holm's adjustment over all those of the reply."""
    tested = [
        (number, view, view.standing_out)
        for number, each in enumerate(judged)
        for view in each.difference.views
        if view.standing_out and each.verdict != "withheld"
    ]
    p_values = adjusted(np.array([test.p_value for _, _, test in tested]), "holm")
    found: list[list[NamedSlice]] = [[] for _ in judged]
    for (number, view, test), p_value in zip(tested, p_values.tolist(), strict=True):
        if p_value < 1 - confidence:
            difference = judged[number].difference
            share = test.share if view.contrast.side == difference.contrast.side else None
            loses = _loses(difference, view)
            sentence = _sentence(difference, view, test.elsewhere, share)
            found[number].append(NamedSlice(view, test.strength, test.elsewhere, share, p_value, loses, sentence))
    return [dataclasses.replace(each, slices=_few(own)) for each, own in zip(judged, found, strict=True)]


def _loses(difference: Difference, view: SecondLook) -> bool | None:
    if difference.higher_is_better is None:
        return None
    return (view.contrast.side < 0) == difference.higher_is_better


def _few(slices: Sequence[NamedSlice]) -> list[NamedSlice]:
    """The clearest losses, and then the clearest of the rest."""
    ordered = sorted(slices, key=lambda each: -round(each.strength, 6))
    losses, rest = [each for each in ordered if each.loses], [each for each in ordered if not each.loses]
    return losses[:_MOST_EACH_WAY] + rest[:_MOST_EACH_WAY]


def _sentence(difference: Difference, view: SecondLook, elsewhere: float, share: float | None) -> str:
    neutral = "is above" if view.contrast.side > 0 else "is below"
    verb = {True: "loses to", False: "beats", None: neutral}[_loses(difference, view)]
    place = f"is {quoted(view.name)}" if view.name else "has no value"
    estimate = view.contrast.estimate
    sentence = (
        f"On {difference.metric_in_prose}, {quoted(difference.system)} {verb} {quoted(difference.control)} where "
        f"{quoted(view.column)} {place}: {estimate.display}, against {_like(elsewhere, estimate.value or 1)} elsewhere."
    )
    if share is None:
        return sentence
    return f"{sentence} That is {'all' if share > 0.995 else f'{share:.0%}'} of the whole difference."


def _like(value: float, other: float) -> str:
    """The value, to the decimal place of the other's second digit."""
    places = max(1 - int(np.floor(np.log10(abs(other)))), 0)
    return f"{round(value, places) + 0.0:,.{places}f}"
