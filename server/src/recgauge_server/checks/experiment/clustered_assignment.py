"""Checks that users were randomised one by one, and not by store, city, team or day.

Users of one cluster rise and fall together. An interval that counts them as independent is far too narrow.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from recgauge_plugin import Integers
from recgauge_server.checks.check import Check, Inspect
from recgauge_server.checks.experiment.shared import RARE
from recgauge_server.checks.experiment_views import UnreadColumns
from recgauge_server.checks.log_sample import MOST_USERS, LogRows, rows_of
from recgauge_server.checks.words import words_in
from recgauge_server.errors import CallError, quoted
from recgauge_server.results.findings import PASSED, CheckResult, Problem, Severity

_NEARLY_ALL = 0.98
_FEWEST_SHARING = 20
_FEWEST_USERS_PER_VALUE = 3
_SEVERAL = 3
_MANY_BUCKETS = 100
_BUCKET_WORDS = {"bucket", "hash", "slot", "shard", "mod", "salt", "bin"}
_SETTING_WORDS = {"version", "build", "release", "config", "setting", "settings", "model", "param", "params"}
_FRACTION = re.compile(r"[+-]?\d*[.,]\d*[1-9]\d*(e[+-]?\d+)?")


@dataclass(frozen=True)
class _Nesting:
    """A column each of whose values belongs to one group."""

    header: str
    values: Sequence[str]
    value_of_user: Integers
    """Each user's place in `values`, which is one past the last if the user has none."""
    group_of_value: Integers
    users_of_value: Integers

    @property
    def fewest_in_a_group(self) -> int:
        """The number of values in the group that has fewest."""
        return int(np.unique(self.group_of_value, return_counts=True)[1].min())


def _judge(view: UnreadColumns) -> CheckResult:
    if not view.headers:
        return None
    log = view.sample.log
    # With `cluster_by`, one user stands for each cluster, so that only a unit coarser still can show.
    units = np.sort(np.unique(log.clusters.of_user, return_index=True)[1]) if log.clusters else None
    glance = rows_of(log, view.sample.users if units is None else units[:MOST_USERS], most_rows=1)
    suspects = [header for header in view.headers if _nesting(header, glance)]
    if not suspects:
        return PASSED
    everyone = rows_of(log, np.arange(len(log.by_user)) if units is None else units, most_rows=1)
    nestings = filter(None, (_nesting(header, everyone) for header in suspects))
    found = [nesting for nesting in nestings if _are_clusters(nesting, everyone, view)]
    if not found:
        return PASSED
    # Tills lie within stores, and it is the stores that were randomised.
    widest = min(found, key=lambda nesting: len(nesting.values))
    name, clusters, users = quoted(widest.header), len(widest.values), int(widest.users_of_value.sum())
    finer = f"values of {quoted(log.clusters.column)}" if log.clusters else "users"
    message = (
        f"All the users who share a value of {name} are in one group, so chance divided {clusters:,} clusters and "
        f"not {users:,} {finer}, and the intervals are too narrow. Say so: cluster_by={name}, or --cluster-by {name}. "
        f"If {finer} were randomised one by one, drop the column."
    )
    return Problem(Severity.SEVERE, message, {"clusters": clusters, "users": users}, subject="")


def _nesting(header: str, users: LogRows) -> _Nesting | None:
    """The column's values, if users share them within groups but not across, and each group has more than one.

    `users` has one row for each user.
    """
    categories = users.categories(header)
    if categories is None:
        return None
    codes, names = categories
    values, groups = [name for name in names if name], len(users.log.names)
    counts = np.bincount(codes.astype(np.int64) * groups + users.group, minlength=len(names) * groups)
    counts = counts.reshape(len(names), groups)[: len(values)]
    sizes, owners = counts.sum(axis=1), counts.argmax(axis=1)
    if sizes.sum() - len(values) < _FEWEST_SHARING:
        return None
    for group in np.flatnonzero(np.bincount(users.group)):
        sharing, at_home = counts[sizes > 1, group], owners[sizes > 1] == group
        if np.count_nonzero(owners == group) < 2 or sharing[at_home].sum() < _NEARLY_ALL * sharing.sum():
            return None
    return _Nesting(header, values, codes, owners, sizes) if len(np.unique(owners)) > 1 else None


def _are_clusters(nesting: _Nesting, everyone: LogRows, view: UnreadColumns) -> bool:
    """Whether the values are clusters of users, and not one of the innocent things that follow the group."""
    if nesting.users_of_value.mean() < _FEWEST_USERS_PER_VALUE or not _users_stay(nesting.header, view.sample):
        return False
    if any(map(_FRACTION.fullmatch, nesting.values)) or _spells_the_group(nesting, everyone.log.names):
        return False
    if _may_be_buckets_or_settings(nesting):
        columns = {outcome.column for outcome in view.outcomes}
        return any(_p_of_equal_means(column, nesting, everyone) < RARE / len(columns) for column in columns)
    return True


def _users_stay(header: str, sample: LogRows) -> bool:
    """Whether most users keep one value on all their rows, as they do a store but not the item that was shown."""
    categories, by_user = sample.categories(header), sample.by_user
    if categories is None:
        return False
    least, most = (by_user.reduce(each, categories[0], 0) for each in (np.minimum, np.maximum))
    return bool(np.mean(least == most) > 0.5)


def _spells_the_group(nesting: _Nesting, groups: Sequence[str]) -> bool:
    """Whether the values are the group's name joined to words that the groups share, as in "A-ios" and "B-ios"."""
    rests = set()
    for value, group in zip(nesting.values, nesting.group_of_value, strict=True):
        rest, found = re.subn(rf"(?i)(?<![^\W_]){re.escape(groups[group])}(?![^\W_])", "", value, count=1)
        if not found or re.search(r"\d", rest):
            return False
        rests.add(rest)
    return len(rests) < len(nesting.values)


def _may_be_buckets_or_settings(nesting: _Nesting) -> bool:
    """Whether the values look like a variant's settings, or like the buckets that users' ids were hashed into."""
    is_named_so = not (_BUCKET_WORDS | _SETTING_WORDS).isdisjoint(words_in(nesting.header))
    count = len(nesting.values)
    is_numbered = count >= _MANY_BUCKETS and nesting.values[-1] in (str(count - 1), str(count))
    return is_named_so or is_numbered or nesting.fewest_in_a_group < _SEVERAL


def _p_of_equal_means(outcome: str, nesting: _Nesting, everyone: LogRows) -> float:
    """The p-value of the nested F test that, within each group, all the values have one mean outcome."""
    try:
        totals = everyone.log.totals(outcome)
    except CallError:
        return 1.0  # The metric itself will refuse the column.
    has_value = nesting.value_of_user < len(nesting.values)
    totals, value = totals[everyone.users][has_value], nesting.value_of_user[has_value]
    group, sizes = nesting.group_of_value, nesting.users_of_value
    sums = np.bincount(value, totals, len(sizes))
    group_means = np.bincount(group, sums) / np.maximum(np.bincount(group, sizes), 1)
    between = float(sizes @ np.square(sums / sizes - group_means[group]))
    within = float(np.square(totals - (sums / sizes)[value]).sum())
    if not within:
        return 0.0 if between else 1.0
    degrees_between, degrees_within = len(sizes) - len(np.unique(group)), len(totals) - len(sizes)
    ratio = (between / degrees_between) / (within / degrees_within)
    return float(special.fdtrc(degrees_between, degrees_within, ratio))


CHECK = Check(
    code="clustered_assignment",
    title="No unread column shows that clusters were randomised",
    needs="random assignment, and a log with unread columns or categories as covariates",
    fires_when=(
        "Each value of an unread column lies in one group, the values average 3 users or more, and every group has "
        "several. Fractions, the group's own label, and values that change between a user's rows do not count. What "
        "may be hash buckets or settings counts only if an outcome differs between its values, at p < 0.001. With "
        "`cluster_by`, the same is asked of clusters in place of users"
    ),
    severity="severe",
    steps=[Inspect(UnreadColumns, _judge)],
)
