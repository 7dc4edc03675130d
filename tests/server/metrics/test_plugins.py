"""Third-party plugins, installed as real distributions are, get everything that built-in metrics get."""

import os
import subprocess
import sys

import pytest
from scipy import stats

import recgauge
from tests.servers import python_path, running_server

pytestmark = pytest.mark.slow

WORKING = '''
from recgauge_plugin import RankedLists, UserValues, hookimpl, metric

@metric(higher_is_better=True, bounds=(0.0, 1.0))
def many_hits(lists: RankedLists, k: int | None, least: int = 2) -> UserValues:
    """Share of users with several relevant items among their first k."""
    return UserValues(lists.hit_counts(k) >= least)

@hookimpl
def recgauge_metrics():
    return [many_hits]
'''

CONVENTION = """
from recgauge_plugin import Convention, hookimpl

@hookimpl
def recgauge_conventions():
    return [Convention("ours", "Our defaults.", {"ndcg.gain": "linear"})]
"""

# Each with what its error must say, besides the name of the distribution.
FAULTY = {
    "import-fails": ("import a_missing_dependency", "a_missing_dependency"),
    "exits": ("raise SystemExit(0)", "SystemExit"),
    "duplicate": (WORKING.replace("many_hits", "ndcg"), "ndcg is already provided by recgauge"),
    "misspelt-hook": (WORKING.replace("def recgauge_metrics", "def recgauge_metric"), "'recgauge_metric'"),
    "unmarked-hook": (WORKING.replace("@hookimpl", ""), "@hookimpl"),
    "untyped-option": (WORKING.replace("least: int = 2", "least=2"), "least"),
    "capital-option": (WORKING.replace("least", "N"), "N must be in lower case"),
    "direction-as-text": (WORKING.replace("=True", "='False'"), "higher_is_better"),
    "suggestion-as-text": (WORKING.replace("=True", "=True, suggested_for='lists'"), "suggested_for"),
    "needy-suggestion": (WORKING.replace("=True", "=True, suggested_for=['lists']").replace(" = 2", ""), "a default"),
    "misspelt-preset": (CONVENTION.replace("gain", "gian"), "convention ours: there is no option ndcg.gian"),
    "wrong-preset": (CONVENTION.replace("linear", "lin"), "convention ours: option gain must be one of"),
    "checked-as-text": (CONVENTION.replace("})]", '}, checked="ndcg")]'), "checked must be a list"),
    "checked-with-cut-off": (CONVENTION.replace("})]", '}, checked=["ndcg@10"])]'), "not a metric's name"),
    "checked-and-different": (
        CONVENTION.replace("})]", '}, checked=["ndcg"], differences={"ndcg": "It differs."})]'),
        "both in checked and in differences",
    ),
    "capital-convention": (CONVENTION.replace("ours", "Ours"), "lower case"),
}

# Of 40 users, the first 10 have two hits and the others one.
TABLES = {
    "test": {"user": [*range(40), *range(10)], "item": [1] * 40 + [2] * 10},
    "recommendations": {"user": [*range(40)] * 2, "item": [1] * 40 + [2] * 40, "rank": [1] * 40 + [2] * 40},
}


def install(folder, distribution, source):
    """Returns the environment in which a server finds it. All share one entry-point name, as strangers' may."""
    module = distribution.replace("-", "_")
    (folder / f"{module}.py").write_text(source)
    record = folder / f"{module}-1.2.dist-info"
    record.mkdir()
    (record / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {distribution}\nVersion: 1.2\n")
    (record / "entry_points.txt").write_text(f"[recgauge]\nextras = {module}\n")
    return {**os.environ, "PYTHONPATH": python_path(folder)}


def refusal(environment, *flags):
    """What a server says when it will not start."""
    command = [sys.executable, "-m", "recgauge_server", "--port", "0", *flags]
    ended = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert ended.returncode != 0
    assert "Traceback" not in ended.stderr
    return ended.stderr


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """A server with two plugins that load, and every faulty one installed but disabled."""
    folder = tmp_path_factory.mktemp("plugins")
    environment = install(folder, "acme-metrics", WORKING)
    crashing = WORKING.replace("many_hits", "crash").replace("return UserValues(", "raise KeyError('private', ")
    install(folder, "acme-crash", crashing)
    flags = []
    for fault, (source, _) in FAULTY.items():
        install(folder, f"acme-{fault}", source)
        flags += ["--disable-plugin", f"acme-{fault}:extras" if fault == "duplicate" else f"acme-{fault}"]
    with running_server(*flags, env=environment) as server, recgauge.Client(server.address) as client:
        yield client


def test_a_third_party_metric_gets_an_interval_and_counts(extended):
    result = extended.evaluate(**TABLES, metrics=["many_hits@5"])["many_hits@5"]
    assert (result.value, result.users) == (0.25, 40)
    assert (result.low, result.high) == pytest.approx(stats.beta.interval(0.95, 10.5, 30.5))


def test_a_third_party_metric_takes_its_options_and_names_its_plugin(extended):
    result = extended.evaluate(**TABLES, metrics=["many_hits(least=1)@5"])["many_hits(least=1)@5"]
    assert (result.value, result.options["least"], result.plugin) == (1, "1", "acme-metrics 1.2")


def test_disabling_faulty_plugins_leaves_the_built_in_metrics(extended):
    assert extended.evaluate(**TABLES, metrics=["ndcg@5"])["ndcg@5"].value == 1


def test_a_metric_that_raises_fails_one_call_naming_its_plugin_but_not_the_exceptions_text(extended):
    with pytest.raises(recgauge.Error, match="acme-crash") as raised:
        extended.evaluate(**TABLES, metrics=["crash@5"])
    assert "private" not in str(raised.value)
    assert extended.evaluate(**TABLES, metrics=["many_hits@5"])["many_hits@5"].value == 0.25


@pytest.mark.parametrize("fault", FAULTY)
def test_a_faulty_plugin_stops_start_up_naming_its_distribution_and_the_cure(tmp_path, fault):
    source, problem = FAULTY[fault]
    said = refusal(install(tmp_path, f"acme-{fault}", source))
    assert problem in said
    assert f"--disable-plugin acme-{fault}" in said


def test_two_third_party_plugins_with_one_metric_name_are_both_named(tmp_path):
    install(tmp_path, "acme-one", WORKING)
    said = refusal(install(tmp_path, "acme-two", WORKING))
    assert "acme-one" in said and "acme-two" in said


def test_disabling_an_unknown_plugin_is_refused_with_the_nearest_name(tmp_path):
    said = refusal(install(tmp_path, "acme-metrics", WORKING), "--disable-plugin", "acme-metrix")
    assert "acme-metrix" in said and "acme-metrics" in said
