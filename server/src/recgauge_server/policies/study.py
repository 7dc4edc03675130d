"""Reads all the tables of a comparison of policies, and settles which estimator values each metric."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from recgauge_server.context import CallContext
from recgauge_server.errors import CallError, Reason, quoted, refuse
from recgauge_server.options.comparing import CompareSettings
from recgauge_server.policies.estimators import ESTIMATORS, POSITION_BASED, SNDR, SNIPS, Estimator
from recgauge_server.policies.keys import SPELLINGS
from recgauge_server.policies.log import PolicyLog
from recgauge_server.policies.options import PolicyOptions
from recgauge_server.policies.reading import TableReader
from recgauge_server.policies.values import Valuation
from recgauge_server.policies.weighing import Weigher
from recgauge_server.tables.batched import Stream, batched
from recgauge_server.tables.kinds import LOGGER, Kind, TableKey
from recgauge_server.tables.list_cells import one_row_per_item
from recgauge_server.tables.own_roles import OwnRoles
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.table import Table

LOG, PREDICTIONS = TableKey(Kind.LOG), TableKey(Kind.PREDICTIONS)


@dataclass(frozen=True)
class Study:
    """A log, with all that it is to be weighed by."""

    log: PolicyLog
    tables: Mapping[TableKey, Table]
    """All but the log."""
    weigher: Weigher
    """The one behind the verdicts."""
    other_weigher: Weigher | None
    """With `position_bias` there are two kinds of weight. This is the other, whose values are only set beside."""
    estimators: Mapping[str, Estimator]
    """The one that decides, by metric."""

    def valuation(self, policy: str, metric: str) -> Valuation:
        return Valuation(policy, metric, self.estimators[metric])

    def valuations(self, weigher: Weigher) -> list[Valuation]:
        """Each policy and metric, by every estimator that these weights and the predictions allow."""
        return [
            Valuation(policy, metric, estimator)
            for metric in self.log.metrics
            for policy in weigher.policies
            for estimator in ESTIMATORS.values()
            if (estimator is POSITION_BASED) == (weigher.seen is not None)
            and (not estimator.uses_predictions or metric in weigher.predictions[policy])
        ]


def read_study(
    given: Mapping[TableKey, RawTable | Stream], settings: CompareSettings, options: PolicyOptions, context: CallContext
) -> Study:
    own = OwnRoles(SPELLINGS, settings.columns)
    read = batched(given, own.other_columns, context)
    own.check_names([each.head for each in read.values()])
    log = PolicyLog(read.pop(LOG), own, settings.metrics, options, has_logger=LOGGER in read)
    tables = {}
    for key, each in read.items():
        assigned = each.head.finder.assigned
        tables[key] = Table(key, one_row_per_item(key, each.head.raw, assigned, context.limits), assigned)

    reader, lead = TableReader(log, own), settings.primary or settings.metrics[0]
    sent = reader.predictions(tables[PREDICTIONS], lead) if PREDICTIONS in tables else {}
    policies, predictions = {}, {}
    for name in options.names:
        context.checkpoint()
        table = tables[TableKey(Kind.POLICY, name)]
        policies[name] = reader.policy(table)
        predictions[name] = sent or reader.predictions(table, lead)
    logger = reader.policy(tables[LOGGER]) if LOGGER in tables else None
    weigher = Weigher(log, policies, predictions, logger, options.clip)

    estimators = {
        metric: ESTIMATORS.get(options.estimator, SNDR if metric in sent else SNIPS) for metric in settings.metrics
    }
    _check_predictions(estimators, weigher)
    if not options.position_bias:
        return Study(log, tables, weigher, None, estimators)
    _check_positions(options.position_bias, weigher)
    by_exposure = weigher.by_exposure(np.array(options.position_bias))
    if options.estimator == POSITION_BASED.name:
        return Study(log, tables, by_exposure, weigher, estimators)
    return Study(log, tables, weigher, by_exposure, estimators)


def _check_predictions(estimators: Mapping[str, Estimator], weigher: Weigher) -> None:
    for metric, estimator in estimators.items():
        for policy, predicted in weigher.predictions.items():
            if estimator.uses_predictions and metric not in predicted:
                problem = (
                    f"{estimator.name} needs predicted rewards, and {quoted(policy)} has none for {quoted(metric)}. "
                    f"Send predictions with the column {quoted(f'predicted_{metric}')}, or choose the estimator snips."
                )
                raise CallError(Reason.MISSING_TABLE, problem)


def _check_positions(position_bias: Sequence[float], weigher: Weigher) -> None:
    """Refuse `position_bias` where the tables lack what `position_based` needs."""
    log = weigher.log
    if weigher.logger is None:
        problem = (
            "position_bias needs the chance of each item in every position, and not only where it was shown. "
            "Send the logging policy's probabilities as this table."
        )
        raise CallError(Reason.MISSING_TABLE, problem, table=LOGGER)
    for column, is_there in (("position", "position" in log.roles), ("request", bool(log.list_roles))):
        if not is_there:
            problem = f"position_bias needs to know each row's {column}. Add this column."
            raise CallError(Reason.MISSING_COLUMN, problem, table=LOG, column=column)
    if len(position_bias) != len(log.positions):
        refuse(
            f"position_bias is for {len(position_bias):,} positions, but the log's go from {log.positions[0]} to "
            f"{log.positions[-1]}. Give one chance for each."
        )
