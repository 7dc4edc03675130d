"""Gathers the facts about one system's tables in one fold."""

import numpy as np

from recgauge_plugin import Flags, Integers
from recgauge_server.arrays.grouping import pick
from recgauge_server.checks.facts import Facts
from recgauge_server.inputs.fold_data import FoldData
from recgauge_server.inputs.ordering import order_role
from recgauge_server.inputs.system_inputs import SystemInputs
from recgauge_server.inputs.train_statistics import FIRST_APPEARANCES, POPULARITY
from recgauge_server.tables.coded import Rows
from recgauge_server.tables.kinds import TEST, TRAIN, Kind
from recgauge_server.tables.moments import extremes

_GLANCE = 10_000


def survey_lists(inputs: SystemInputs) -> Facts:
    facts, data, lists = Facts(), inputs.data, inputs.recommendations
    # Metrics may order the lists by different rules. The first rules that keep seen items speak for all.
    built = inputs.built_lists[min(inputs.built_lists, key=lambda rules: rules.exclude_seen)]
    facts.add(slots=len(built.rows), copies=len(built.rows.repeated), tied=built.tied_slots)
    table = lists.table
    if len(table) and not order_role(table, "rank"):
        facts.notes["unread"] = [table.headers[at] for at in table.positions_besides("user", "item", "fold")]
    if data.has(TEST):
        tested = data.rows(TEST).groups.sizes > 0
        facts.users["unserved"] = tested & (lists.groups.sizes == 0)
        _against_test(facts, lists, data.rows(TEST))
        if inputs.takes_every_row_as_relevant and data.rows(TEST).table.has("rating"):
            outcomes = pick(data.rows(TEST).table["rating"].numbers_or_nan, data.rows(TEST).source)
            facts.add(zeros=np.count_nonzero(outcomes == 0), grades=np.count_nonzero((outcomes != 0) & (outcomes != 1)))
    if data.has(TRAIN):
        _against_train(facts, built.rows, data)
    return facts


def survey_predictions(inputs: SystemInputs) -> Facts:
    facts, pairs = Facts(), inputs.pairs
    # Centred, so that the variance does not drown in rounding.
    centred = pairs.actual - (pairs.rating_values[0] if pairs.groups.rows else 0)
    facts.add(
        wanted=pairs.wanted.sum(),
        rows=pairs.groups.rows,
        outcomes=centred.sum(),
        squared_outcomes=np.einsum("i,i", centred, centred),
        squared_errors=np.square(pairs.actual - pairs.predicted).sum(),
        not_binary=not pairs.is_binary,
    )
    if pairs.test:
        _against_test(facts, inputs.output(Kind.PREDICTIONS), inputs.data.rows(TEST))
    return facts


def _against_test(facts: Facts, output: Rows, test: Rows) -> None:
    facts.notes["output"] = output.table.name
    facts.add(test_copies=len(test.repeated), shared_items=_flagged(test, _GLANCE)[output.item[:_GLANCE]].any())
    for name, rows in (("output", output), ("test", test)):
        facts.users[name] = rows.groups.sizes > 0
        if not facts.sums["shared_items"]:  # The glance nearly always settles it.
            facts.items[name] = _flagged(rows, None)


def _flagged(rows: Rows, first: int | None) -> Flags:
    present = np.zeros(rows.item_count, bool)
    present[rows.item[:first]] = True
    return present


def _against_train(facts: Facts, slots: Rows, data: FoldData) -> None:
    facts.add(seen_slots=len(slots.join(data.rows(TRAIN))[0]))
    known: Integers = data.overall(POPULARITY)
    facts.add(slots_of_known_items=known[slots.item[:_GLANCE]].any() or known[slots.item].any())
    if data.times:
        test, times = data.rows(TEST), data.times[TEST]
        never = extremes(times)[1]
        last_tested = np.full(len(test.groups), never)
        tested = test.groups.sizes > 0
        last_tested[tested] = np.maximum.reduceat(times, test.groups.starts[tested])
        appeared = data.overall(FIRST_APPEARANCES)[slots.item]
        facts.add(future_slots=((appeared > slots.groups.spread(last_tested)) & (appeared != never)).sum())
