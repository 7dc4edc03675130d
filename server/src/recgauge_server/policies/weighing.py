"""Gives each row of the log its weight under each policy, with the predictions and the support that go with it."""

import enum
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from recgauge_plugin import Floats, Integers
from recgauge_server.errors import CallError, Reason, quoted
from recgauge_server.policies.log import LogBatch, PolicyLog
from recgauge_server.policies.lookup import Choices, Policy
from recgauge_server.policies.reading import Predictions
from recgauge_server.results.policies import PROPENSITY_TOLERANCE
from recgauge_server.tables.kinds import LOGGER, Kind, TableKey
from recgauge_server.tables.table import Table

_LARGEST_WEIGHT = 1e40


class Quantity(enum.Enum):
    """Something that each row has, and that is added up. The letters are those of estimators.py."""

    ROWS = enum.auto()
    REQUESTS = enum.auto()
    REWARD = enum.auto()
    """r."""
    WEIGHT = enum.auto()
    """w, after clipping."""
    UNCLIPPED = enum.auto()
    PREDICTED = enum.auto()
    """q."""
    EXPECTED = enum.auto()
    """m."""
    EARNED = enum.auto()
    """wr."""
    RESIDUAL = enum.auto()
    """w(r - q)."""
    SEEN = enum.auto()
    """θ: the chance that the row's position is seen. By exposure, it is θw that has the mean of θ."""
    SEEN_WEIGHT = enum.auto()
    SEEN_UNCLIPPED = enum.auto()
    FILLED = enum.auto()
    """The chance that the policy shows anything in the row's slot."""
    UNSUPPORTED = enum.auto()
    """The chance that it shows something there that the logger is known never to show."""
    CONTRADICTED = enum.auto()
    """1 if the row's propensity is not the logger's probability."""
    LISTED = enum.auto()
    """The row's share of the attention that the logger's list gets. The rows of a whole list add up to 1."""


class Term(NamedTuple):
    """A quantity, with the policy and the metric that it is of, if any."""

    quantity: Quantity
    policy: str = ""
    metric: str = ""


Terms = Mapping[Term, Floats]


@dataclass(frozen=True)
class WeighedRows:
    """Some rows of the log, as numbers."""

    count: int
    terms: Terms
    cluster: Integers | None
    user: Integers | None
    request: Integers | None
    """The key of each row's list, if the value is per request."""

    def take(self, rows: Integers) -> "WeighedRows":
        keys = (None if each is None else each[rows] for each in (self.cluster, self.user, self.request))
        return WeighedRows(len(rows), {term: values[rows] for term, values in self.terms.items()}, *keys)


@dataclass(frozen=True)
class Weigher:
    """The policies, and all else that weighing a log takes."""

    log: PolicyLog
    policies: Mapping[str, Policy]
    predictions: Mapping[str, Mapping[str, Predictions]]
    """By policy, and then by metric."""
    logger: Policy | None
    clip: float | None
    seen: Floats | None = None
    """For weights by exposure: the chance that each position is seen."""
    logger_by_exposure: Policy | None = None

    def by_exposure(self, seen: Floats) -> "Weigher":
        """The weigher of `position_based`, for which an item counts wherever in the list it was shown."""
        assert self.logger is not None
        positions = self.log.positions
        policies = {name: policy.by_exposure(seen, positions) for name, policy in self.policies.items()}
        logger = self.logger.by_exposure(seen, positions)
        return Weigher(self.log, policies, {name: {} for name in policies}, self.logger, self.clip, seen, logger)

    def weigh(self, batch: LogBatch) -> WeighedRows:
        terms = {Term(Quantity.REWARD, metric=metric): rewards for metric, rewards in batch.rewards.items()}
        if self.logger and batch.propensity is not None:
            gap = np.abs(self.logger.probabilities.of(batch.keys) - batch.propensity)
            terms[Term(Quantity.CONTRADICTED)] = (gap > PROPENSITY_TOLERANCE * batch.propensity).astype(np.float64)
        request = None
        if self.seen is not None and batch.position is not None:
            terms[Term(Quantity.SEEN)] = self.seen[batch.position - self.log.positions.start]
            request = batch.keys.joint(self.log.list_roles)
        propensity = self._propensities(batch)
        if self.seen is not None and self.logger_by_exposure:
            attention = self.seen.sum() * self.logger_by_exposure.filled(batch.keys)
            terms[Term(Quantity.LISTED)] = terms[Term(Quantity.SEEN)] / attention
        for name, policy in self.policies.items():
            probability = policy.probabilities.of(batch.keys)
            weight, filled = probability / propensity, policy.filled(batch.keys)
            own = {
                Quantity.UNCLIPPED: weight,
                Quantity.WEIGHT: weight if self.clip is None else np.minimum(weight, self.clip),
                Quantity.FILLED: filled,
                Quantity.UNSUPPORTED: self._unsupported(policy, batch, filled - probability, propensity),
            }
            terms |= {Term(quantity, name): values for quantity, values in own.items()}
            for metric, predictions in self.predictions[name].items():
                terms[Term(Quantity.EXPECTED, name, metric)] = self._expected(name, predictions, batch)
                # An item that the policy never shows has no weight, and so needs no prediction.
                terms[Term(Quantity.PREDICTED, name, metric)] = np.nan_to_num(predictions.rewards.of(batch.keys))
        return WeighedRows(batch.keys.rows, terms, batch.cluster, batch.keys.by_role.get("user"), request)

    def _propensities(self, batch: LogBatch) -> Floats:
        """What each row's probability is divided by."""
        if batch.propensity is not None and self.logger_by_exposure is None:
            return batch.propensity
        logger = self.logger_by_exposure or self.logger
        assert logger is not None
        chances = logger.probabilities.of(batch.keys)
        problem = f"{{}} was shown, but the table {LOGGER} gives it no chance"
        cure = "Send the probabilities of the policy that made this log, for all its users and requests."
        batch.table["item"].refuse_rows(Reason.INVALID_VALUE, chances < 1 / _LARGEST_WEIGHT, problem, cure)
        return chances

    def _unsupported(self, policy: Policy, batch: LogBatch, on_other_items: Floats, propensity: Floats) -> Floats:
        logger = self.logger_by_exposure or self.logger
        if logger is None:
            # All that is known is that an item with a propensity of 1 left no chance to any other.
            return np.where(propensity == 1, on_other_items, 0.0)

        def is_never_shown(choices: Choices) -> Floats:
            return np.where(logger.probabilities.of(choices.keys) == 0, 1.0, 0.0)

        return policy.expected(is_never_shown, logger.slot_roles, batch.keys, self.log.table.context)

    def _expected(self, name: str, predictions: Predictions, batch: LogBatch) -> Floats:
        def predicted(choices: Choices) -> Floats:
            rewards = predictions.rewards.of(choices.keys)
            if (lacking := np.flatnonzero(np.isnan(rewards))).size:
                raise _no_prediction(name, predictions, batch.table, choices, int(lacking[0]))
            return rewards

        roles = predictions.rewards.slot_roles
        return self.policies[name].expected(predicted, roles, batch.keys, self.log.table.context)


def _no_prediction(name: str, predictions: Predictions, log: Table, choices: Choices, at: int) -> CallError:
    problem = (
        f"{quoted(name)} may show this row's item in row {log['item'].place(choices.log_rows[at]):,} of the log, but "
        f"{predictions.table} has no predicted reward for it there. Predict every item that a policy may show."
    )
    row = int(choices.policy_rows[at]) + 1
    return CallError(Reason.MISSING_VALUE, problem, table=TableKey(Kind.POLICY, name), row=row)
