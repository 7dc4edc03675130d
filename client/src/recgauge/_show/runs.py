"""How much of an interval is due to users, and how much to training runs."""

from collections.abc import Mapping, Sequence

from recgauge._replies.estimates import Estimate
from recgauge._show.labels import few


def sources_of_doubt(estimates: Sequence[Estimate]) -> dict[str, list[str]]:
    """A column that divides each estimate's variance between users and runs; none if no runs were measured."""
    cells = ["" if each.share_from_runs is None else "/".join(_shares(each.share_from_runs)) for each in estimates]
    return {"due to users/runs": cells} if any(cells) else {}


def what_runs_add(runs: Mapping[str, int], estimate: Estimate, about: str) -> list[str]:
    """Sentences on the runs' share of the doubt in this estimate, and on the systems for which it was not measured."""
    once = [f'"{system}"' for system, count in sorted(runs.items()) if count == 1]
    if once and len(once) == len(runs):
        return ["Each system has one training run, so the variation between runs was not measured."]
    sentences = []
    if estimate.share_from_runs is not None:
        of_users, of_runs = _shares(estimate.share_from_runs)
        sentences.append(f"Of the doubt in {about}, {of_users} is due to users and {of_runs} to training runs.")
    if once:
        sentences.append(f"The variation between runs was not measured for {few(once, 3)}, with one run only.")
    return sentences


def _shares(share_from_runs: float) -> tuple[str, str]:
    """The users' share and the runs' share, which add up to 100%."""
    of_runs = round(100 * share_from_runs)
    return f"{100 - of_runs}%", f"{of_runs}%"
