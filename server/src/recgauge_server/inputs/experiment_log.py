"""Turns the rows of an experiment's log into one record for each user, by group."""

import dataclasses
import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from recgauge_plugin import Flags, Floats, Integers
from recgauge_server.arrays.grouping import Groups, group_by, pick
from recgauge_server.caching import cached_property
from recgauge_server.errors import CallError, Reason, quoted
from recgauge_server.inputs.covariates import (
    BEFORE,
    UserCovariate,
    column_of,
    combined,
    covariate_names,
    filled,
    holds_categories,
)
from recgauge_server.inputs.outcome import Outcome
from recgauge_server.inputs.randomised_clusters import (
    RandomisedClusters,
)
from recgauge_server.results.metric import Counts
from recgauge_server.statistics.arms import residuals
from recgauge_server.statistics.observed import Clustering, Observed
from recgauge_server.statistics.units import Unit
from recgauge_server.tables.column import Column, end_to_end
from recgauge_server.tables.measured_column import measured_column
from recgauge_server.tables.table import Table

_MISSING = "the value is missing or NaN"
_PER_USER = {"sum": "summed per user", "mean": "averaged per user", "max": "largest per user"}


@dataclass(frozen=True)
class OutcomeRows:
    """Some of the rows that count towards an outcome."""

    user: Integers
    time: NDArray[Any] | None
    """Each event's time, if the experiment came as assignments and events that have times."""
    values: Floats

    def known(self, missing: str) -> "OutcomeRows":
        """The rows, with a missing value as 0 if `missing` is "zero", and otherwise without its row."""
        if missing == "zero":
            return dataclasses.replace(self, values=np.nan_to_num(self.values))
        rows = np.flatnonzero(~np.isnan(self.values))
        return OutcomeRows(self.user[rows], None if self.time is None else self.time[rows], self.values[rows])


@dataclass(frozen=True)
class UserOutcomes:
    """One outcome, with an entry for each user of a log."""

    values: Floats
    denominators: Floats | None
    rows: Floats
    """The rows that the value rests on. A user with none is left out."""
    lacking: Floats
    """The rows whose value was missing."""
    is_complete: bool = False
    """Whether it is known that every row has a value, so that nobody is left out."""


@dataclass(frozen=True)
class ExperimentLog:
    """An experiment's rows, grouped by user. They come from one table, or from several end to end."""

    tables: Sequence[Table]
    names: Sequence[str]
    has_users: bool
    by_user: Groups
    order: Integers | None
    """The order of the rows that forms `by_user`."""
    members: Mapping[str, Integers]
    """The users of each group. One who is in several groups is in none."""
    mixed: Mapping[str, tuple[int, int]]
    """How many users in several groups each group had, and how many of its rows were theirs."""
    clusters: RandomisedClusters | None = None
    """With `cluster_by`. Someone who was in several clusters is then a user of each."""

    @property
    def sizes(self) -> dict[str, int]:
        return {name: len(users) for name, users in self.members.items()}

    @property
    def with_rows(self) -> "ExperimentLog":
        """The log whose rows hold the outcomes, for checks of single rows. It may hold only a sample of the users."""
        return self

    @property
    def cluster_sizes(self) -> dict[str, int] | None:
        """Each group's number of clusters, if clusters were randomised."""
        if self.clusters is None:
            return None
        return {name: self.clusters.among(users) for name, users in self.members.items()}

    @property
    def clustering(self) -> Clustering | None:
        """Each user's cluster, if clusters were randomised."""
        return Clustering(self.clusters.of_user) if self.clusters else None

    @property
    def _has_single_rows(self) -> bool:
        return self.by_user.rows == len(self.by_user)

    def observe(self, outcome: Outcome, missing: str) -> tuple[dict[str, Observed], dict[str, Counts]]:
        """The users' outcomes, and the counts of who was used and who was left out, both by group."""
        if outcome.over:
            return self._observe_rows(outcome, missing)
        each = self._per_user(outcome, missing)
        if outcome.function in ("log", "log1p"):
            self._check_logarithm(outcome, each.values, each.rows > 0)
        covariate, clustering = None, self.clustering
        if outcome.cuped and self.clusters:
            means = self.clusters.means_of(self.cuped_covariates(outcome, missing))
            clustering = Clustering(self.clusters.of_user, covariates=means)
        elif outcome.cuped:
            covariate = self._cuped(outcome, each, missing)
        everyone = Observed(each.values, each.denominators, covariate, clustering)
        if each.is_complete:
            return everyone.by_group(self.members), self._complete_counts
        counts = {name: self._counts(name, each.rows, each.lacking) for name in self.names}
        return everyone.by_group(self.members_with(each.rows > 0)), counts

    def members_with(self, flags: Flags) -> Mapping[str, Integers]:
        """The users of each group who are flagged."""
        return self.members if flags.all() else {name: users[flags[users]] for name, users in self.members.items()}

    def user_column(self, name: str) -> Column:
        """A column with one row for each user: their first. It counts as read."""
        column = _joined_up([table.by_header(name) for table in self.tables])
        return column.take(self.by_user.starts if self.order is None else self.order[self.by_user.starts])

    def outcome_rows(self, name: str, missing: str) -> Iterator[OutcomeRows]:
        """The rows that count towards an outcome, in batches. Reduce each batch, since all may not fit in memory."""
        rows = OutcomeRows(self.by_user.owners, None, pick(self._numbers(name, missing), self.order))
        is_member = np.zeros(len(self.by_user), bool)
        is_member[np.concatenate(list(self.members.values()))] = True
        yield OutcomeRows(rows.user[is_member[rows.user]], None, rows.values[is_member[rows.user]]).known(missing)

    def _observe_rows(self, outcome: Outcome, missing: str) -> tuple[dict[str, Observed], dict[str, Counts]]:
        """Like `observe`, with an entry for each row that has a value. Its user or cluster is the unit of chance."""
        batches: list[tuple[Integers, Floats]] = [(np.empty(0, np.int32), np.empty(0))]
        batches += [(rows.user, rows.values) for rows in self.outcome_rows(outcome.column, missing)]
        user, values = map(np.concatenate, zip(*batches, strict=True))
        clustering = Clustering(self.clusters.of_user[user]) if self.clusters else Clustering(user, Unit.USER)
        everyone = Observed(values, clustering=clustering if self.has_users or self.clusters else None)
        group = np.full(len(self.by_user), len(self.names), np.int32)
        for code, name in enumerate(self.names):
            group[self.members[name]] = code
        observed = {name: everyone.take(rows) for name, rows in members_of(group[user], self.names).items()}
        rows = np.bincount(user, minlength=len(self.by_user)).astype(np.float64)
        return observed, self._row_counts(outcome, rows)

    def _row_counts(self, outcome: Outcome, rows: Floats) -> dict[str, Counts]:
        """The counts of a quantile of rows, from each user's rows that have a value."""
        lacking = self.by_user.total(pick(np.isnan(self._numbers(outcome.column, "drop")), self.order))
        return {name: self._counts(name, rows, lacking) for name in self.names}

    def _per_user(self, outcome: Outcome, missing: str) -> UserOutcomes:
        columns = [self._numbers(name, missing) for name in (outcome.column, outcome.denominator) if name]
        self._note_use(outcome)
        if outcome.denominator:
            self._refuse_rows(outcome.denominator, columns[1] < 0, "{} is negative", "A denominator counts up from 0.")
        gaps = functools.reduce(np.logical_or, map(np.isnan, columns))
        if self._has_single_rows and not gaps.any():
            values, *second = (pick(column, self.order) for column in columns)
            rows, none = np.broadcast_to(1.0, len(values)), np.broadcast_to(0.0, len(values))
            if outcome.function != "ratio":
                return UserOutcomes(values, None, rows, none, is_complete=True)
            return UserOutcomes(values, second[0] if second else rows, rows, none, is_complete=True)
        dropped = gaps if missing == "drop" else np.zeros_like(gaps)
        lacking = self.by_user.total(pick(gaps, self.order))
        rows = self.by_user.sizes.astype(np.float64)
        if missing == "drop":
            rows -= lacking
        if outcome.per_user == "max":
            filled = np.where(dropped, -np.inf, np.nan_to_num(columns[0]))
            values = self.by_user.reduce(np.maximum, pick(filled, self.order), 0.0)
        else:
            values = self._totals(columns[0], dropped) / (np.maximum(rows, 1) if outcome.per_user == "mean" else 1)
        denominators = None
        if outcome.function == "ratio":
            denominators = self._totals(columns[1], dropped) if outcome.denominator else rows
        return UserOutcomes(values, denominators, rows, lacking, is_complete=not gaps.any())

    def totals(self, name: str) -> Floats:
        """Each user's sum of a column, without its missing values."""
        return self.by_user.total(pick(np.nan_to_num(self._numbers(name, "drop")), self.order))

    def covariate(self, name: str, missing: str) -> Floats:
        """Each user's one value, which any or all of their rows may hold. NaN if none does."""
        least = self._one_per_user(name, self._numbers(name, "drop"))
        if missing == "refuse":
            cure = "Fill it in, or set missing to drop or zero."
            self._refuse_users(name, np.isnan(least), _MISSING, cure, Reason.MISSING_VALUE)
        return np.nan_to_num(least) if missing == "zero" else least

    def known_before(self, name: str, missing: str) -> UserCovariate:
        """A covariate of any kind. A column of words is a category, and so is one named as `category(column)`."""
        header, is_category = column_of(name, self.tables[0].headers)
        if is_category or holds_categories(measured_column(self.tables[0], header)):
            return UserCovariate(name, self._category(header), is_category=True)
        return UserCovariate(name, self.covariate(header, missing))

    def cuped_covariates(self, outcome: Outcome, missing: str) -> list[UserCovariate]:
        """The covariates that a metric's option `cuped` names."""
        names = covariate_names(outcome.cuped, self.tables[0].headers)
        columns = {column_of(name, self.tables[0].headers)[0] for name in names}
        if columns & ({outcome.column, outcome.denominator} - {""}):
            problem = "cuped names a column measured before the experiment, not the outcome itself."
            raise CallError(Reason.INVALID_OPTION, f"{quoted(outcome.text)}: {problem}")
        if BEFORE in names and not self.tables[0].finder.named(BEFORE):
            problem = f"cuped={BEFORE} needs two tables, assignments and events. With a log, name one of its columns."
            raise CallError(Reason.MISSING_COLUMN, f"{quoted(outcome.text)}: {problem}")
        return [self.known_before(name, missing) for name in names]

    def _note_use(self, outcome: Outcome) -> None:
        """Have the reply say how a user's rows became one value, if any user has several."""
        if not self._has_single_rows:
            for table, name in itertools.product(self.tables, filter(None, (outcome.column, outcome.denominator))):
                table.note_use(_PER_USER[outcome.per_user], measured_column(table, name).name)

    def _cuped(self, outcome: Outcome, each: UserOutcomes, missing: str) -> Floats:
        """Each user's covariate for CUPED. Several become one: their prediction of the outcome, as it is analysed."""
        covariates = self.cuped_covariates(outcome, missing)
        if len(covariates) == 1 and not covariates[0].is_category:
            return filled(covariates[0].values)
        users = np.concatenate([own[each.rows[own] > 0] for own in self.members.values()])
        analysed = Observed(each.values, each.denominators).take(users)
        values = outcome.with_fixed_cap(analysed.values).transformed(analysed.values)
        prediction = np.zeros(len(self.by_user))
        prediction[users] = combined(covariates, residuals(Observed(values, analysed.denominators))[1], users)
        return prediction

    def _category(self, name: str) -> Floats:
        """Each user's level in a column of categories, which any or all of their rows may hold."""
        codes, levels = _joined_up([measured_column(table, name) for table in self.tables]).categories
        values = np.where(codes == len(levels) - 1, np.nan, codes) if not levels[-1] else codes.astype(np.float64)
        return np.nan_to_num(self._one_per_user(name, values), nan=len(levels) - 1)

    def _one_per_user(self, name: str, numbers: Floats) -> Floats:
        if self._has_single_rows:
            return pick(numbers, self.order)
        least, most = (self.by_user.reduce(each, pick(numbers, self.order), np.nan) for each in (np.fmin, np.fmax))
        problem = "{} is one of several values for this user"
        self._refuse_users(name, least < most, problem, "A covariate is one value, measured before the experiment.")
        return least

    def _check_logarithm(self, outcome: Outcome, values: Floats, counted: Flags) -> None:
        least = 0 if outcome.function == "log" else -1
        cure = "Where there are zeros, ask for log1p." if outcome.function == "log" else "Ask for the median."
        problem = f"this user's outcome is {least} or less, so it has no {outcome.function}"
        self._refuse_users(outcome.column, counted & (values <= least), problem, cure)

    @cached_property
    def _complete_counts(self) -> dict[str, Counts]:
        """The counts of any outcome that every row has."""
        counts = {}
        for name, users in self.members.items():
            mixed_users, mixed_rows = self.mixed[name]
            counts[name] = Counts(
                users=len(users),
                users_skipped=mixed_users,
                users_zeroed=0,
                rows=len(users) if self._has_single_rows else int(self.by_user.sizes[users].sum()),
                rows_skipped=mixed_rows,
                rows_zeroed=0,
                details={"users_in_several_groups": mixed_users} if mixed_users else {},
                clusters=self.clusters.among(users) if self.clusters else 0,
            )
        return counts

    def _counts(self, name: str, rows: Floats, lacking: Floats) -> Counts:
        users, (mixed_users, mixed_rows) = self.members[name], self.mixed[name]
        rows, lacking, every_row = rows[users], lacking[users], self.by_user.sizes[users]
        zeroed, scored = self._zeroed(rows, lacking, every_row), int(np.count_nonzero(rows))
        details = {"users_in_several_groups": mixed_users, "rows_without_outcome": int(lacking.sum())}
        return Counts(
            users=scored,
            users_skipped=len(users) - scored + mixed_users,
            users_zeroed=int(zeroed.sum()),
            rows=int(rows.sum()),
            rows_skipped=int((every_row - rows).sum()) + mixed_rows,
            rows_zeroed=int(rows[zeroed].sum()),
            details={reason: count for reason, count in details.items() if count},
            clusters=self.clusters.among(users[rows > 0]) if self.clusters else 0,
        )

    def _zeroed(self, rows: Floats, lacking: Floats, every_row: NDArray[Any]) -> Flags:
        """Whether each user has an outcome only because missing values count as 0."""
        is_zeroed: Flags = (lacking == every_row) & (rows > 0)
        return is_zeroed

    def _totals(self, numbers: Floats, dropped: Flags) -> Floats:
        values = pick(np.where(dropped | np.isnan(numbers), 0.0, numbers), self.order)
        if len(values) > len(self.by_user) and (values != np.rint(values)).any():
            # Rounding would let the order of rows decide which users tie.
            values = values[self.by_user.order_by(values)]
        return self.by_user.total(values)

    def _numbers(self, name: str, missing: str) -> Floats:
        pieces = [measured_column(table, name).numbers_or_nan for table in self.tables]
        numbers = pieces[0] if len(pieces) == 1 else np.concatenate(pieces)
        if missing == "refuse":
            cure = "Fill it in, or say what it means: set missing to drop or zero."
            self._refuse_rows(name, np.isnan(numbers), _MISSING, cure, Reason.MISSING_VALUE)
        return numbers

    def _refuse_users(
        self, name: str, faulty: Flags, problem: str, cure: str, reason: Reason = Reason.INVALID_VALUE
    ) -> None:
        if faulty.any():
            rows = np.empty(self.by_user.rows, bool)
            rows[slice(None) if self.order is None else self.order] = self.by_user.spread(faulty)
            self._refuse_rows(name, rows, problem, cure, reason)

    def _refuse_rows(
        self, name: str, faulty: Flags, problem: str, cure: str, reason: Reason = Reason.INVALID_VALUE
    ) -> None:
        ends = list(itertools.accumulate(map(len, self.tables)))
        for table, flags in zip(self.tables, np.split(faulty, ends[:-1]), strict=True):
            measured_column(table, name).refuse_rows(reason, flags, problem, cure)


def members_of(group: Integers, names: Sequence[str]) -> dict[str, Integers]:
    """The users of each group, from each user's group code. A code past the last name stands for no group."""
    groups, order = group_by(group, len(names) + 1)
    users = np.arange(len(group)) if order is None else order
    return dict(zip(names, np.split(users, groups.offsets[1:-1]), strict=False))


def _joined_up(columns: Sequence[Column]) -> Column:
    """The columns of several tables, end to end."""
    if len(columns) == 1:
        return columns[0]
    data = pa.chunked_array([end_to_end([each.values for each in columns])])
    return dataclasses.replace(columns[0], data=data, row_numbers=None)
