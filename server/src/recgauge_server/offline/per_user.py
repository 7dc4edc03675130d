"""The difference between two systems for each user or each list, and the lists for which a system loses most."""

import numpy as np
import pyarrow as pa

from recgauge_plugin import Floats, Integers
from recgauge_server.results.differences import WorstCase
from recgauge_server.scoring.summary import per_user_table, require_user_column
from recgauge_server.statistics.paired import Paired
from recgauge_server.tables.list_index import ListIndex


def per_user_differences(paired: Paired, lists: ListIndex) -> pa.Table:
    """Each user's own difference or, if the values are averages over named lists, each list's."""
    owners, control, system = _shared(paired.control.own_values, paired.system.own_values)
    return per_user_table(paired.system, owners, system - control, lists)


def worst_cases(paired: Paired, higher_is_better: bool | None, lists: ListIndex, count: int) -> list[WorstCase]:
    """Up to `count` lists for which the system does worse than the control, the worst first."""
    require_user_column(paired.system)
    # A `Sample` calls a list a user, so these are by list even where the average is over users.
    owners, control, system = _shared(paired.control.per_user, paired.system.per_user)
    gain = control - system if higher_is_better is False else system - control
    # Rounding errors must neither make a loss nor break a tie.
    gain = (gain / (float(np.abs(control).max(initial=0)) or 1.0)).round(12)
    losses = np.flatnonzero(gain < 0)
    worst = losses[np.argsort(gain[losses], kind="stable")[:count]]
    users = lists.user_ids(owners[worst]).to_pylist()
    names = lists.list_ids(owners[worst]).to_pylist() if lists.are_named else [""] * len(worst)
    return list(map(WorstCase, users, names, control[worst].tolist(), system[worst].tolist()))


def _shared(control: tuple[Integers, Floats], system: tuple[Integers, Floats]) -> tuple[Integers, Floats, Floats]:
    """The users who have a value for both, and their two values."""
    owners, in_control, in_system = np.intersect1d(control[0], system[0], assume_unique=True, return_indices=True)
    return owners, control[1][in_control], system[1][in_system]
