"""The checks of what the lists hold. Each one's cases are in the module of its name."""

import importlib
import itertools

import pandas as pd
import pytest

import recgauge
from tests.server.checks.lists.cases import NUMBERED, ask, by_request, found
from tests.servers import running_server

pytestmark = pytest.mark.slow

CODES = [
    "unknown_items",
    "short_lists",
    "only_test_items_ranked",
    "rank_contradicts_score",
    "identical_outputs",
    "dominant_feature",
]
EVERY = [
    pytest.param(code, case, id=f"{code}: {case.name}")
    for code in CODES
    for case in importlib.import_module(f"tests.server.checks.lists.{code}").CASES
]
FIRING = [each for each in EVERY if each.values[1].severity]
INNOCENT = [each for each in EVERY if not each.values[1].severity]


@pytest.mark.parametrize(("code", "case"), FIRING)
def test_a_check_fires_and_its_advice_works(gauge, code, case):
    (finding,) = found(ask(gauge, case.arguments), code)
    assert finding.severity == case.severity
    assert case.words in finding.message
    assert found(ask(gauge, case.arguments | case.cure), code) == []


@pytest.mark.parametrize(("code", "case"), INNOCENT)
def test_a_look_alike_draws_no_finding(gauge, code, case):
    assert found(ask(gauge, case.arguments), code) == []


@pytest.fixture(scope="module")
def partitioned(tmp_path_factory):
    flags = (f"--data-root={tmp_path_factory.getbasetemp()}", "--partition-rows=500")
    with running_server(*flags) as server, recgauge.Client(server.address) as client:
        yield client


def with_tables(arguments, change):
    """The arguments with every table changed."""
    if isinstance(arguments, dict):
        return {name: with_tables(value, change) for name, value in arguments.items()}
    return change(arguments) if isinstance(arguments, pd.DataFrame) else arguments


@pytest.fixture
def located(tmp_path):
    paths = (tmp_path / f"{number}.parquet" for number in itertools.count())

    def write(table):
        path = next(paths)
        table.to_parquet(path, index=False)
        return recgauge.Location(path)

    return write


@pytest.mark.parametrize(("code", "case"), FIRING)
def test_a_check_fires_where_users_have_several_lists(gauge, partitioned, located, code, case):
    arguments = by_request(case.arguments)
    (finding,) = found(ask(gauge, arguments), code)
    assert finding.severity == case.severity
    assert case.words in finding.message
    assert found(ask(partitioned, with_tables(arguments, located)), code) == [finding]


@pytest.mark.parametrize(("code", "case"), EVERY)
def test_neither_the_order_of_rows_nor_partitions_change_a_finding(gauge, partitioned, located, code, case):
    shuffled = with_tables(case.arguments, lambda table: table.sample(frac=1, random_state=1))
    expected = ask(gauge, case.arguments)
    for result in (ask(gauge, shuffled), ask(partitioned, with_tables(shuffled, located))):
        assert found(result, code) == found(expected, code)
        assert (code in result.passed) == (code in expected.passed)


def test_a_score_that_only_the_checks_look_at_is_not_in_the_fingerprint(gauge):
    lists = {"with": NUMBERED.lists, "without": NUMBERED.lists.drop(columns="score")}
    result = ask(gauge, NUMBERED.request(lists))
    assert "rank_contradicts_score" in result.passed
    assert len({table.fingerprint for table in result.reply.provenance.tables if table.system}) == 1
