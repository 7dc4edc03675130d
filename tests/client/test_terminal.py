"""What a result looks like on a terminal."""

import io
import json
import re

import pytest
from rich.console import Console

from recgauge._show import terminal


@pytest.mark.parametrize("width", [80, 120])
def test_no_number_breaks_across_lines(gauge, width):
    data = gauge.simulate()
    metrics = ["ndcg@10", "catalog_coverage@10"]
    result = gauge.compare(
        test=data.test, train=data.train, recommendations=data.recommendations, metrics=metrics, threshold=0.001
    )
    screen = io.StringIO()
    terminal.show(result._blocks(), Console(file=screen, width=width, force_terminal=True, color_system=None))
    tables = screen.getvalue().partition("\nmetric ")[2]
    assert max(map(len, tables.splitlines())) <= width
    assert all(each.display in tables for each in result.differences)
    assert all(each.display in tables for own in result.systems.values() for each in own.values())
    assert "{0.wins:,}/{0.ties:,}/{0.losses:,}".format(result.differences[0]) in tables


def test_an_experiment_has_groups_and_says_what_its_checks_lacked(gauge):
    log = {"group": list("aabbcc"), "y": [1, 2, 3, 5, 8, 13]}
    shown = " ".join(repr(gauge.compare_experiment(log, metrics="y", assignment="random")).split())
    assert shown.count("metric group ") == 2
    assert "system" not in shown
    assert re.search(r"Checks passed: \d+\. Not run, for lack of .*the planned number of users \(1\)", shown)


def test_a_name_that_the_locale_cannot_spell_is_escaped_and_json_stays_utf8(cli, tmp_path, monkeypatch):
    (tmp_path / "log.csv").write_text("group,y\na,1\na,2\nnée,3\nnée,5\n", encoding="utf-8")
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    line = ["compare", "--experiment", tmp_path / "log.csv", "--assignment", "random", "-m", "y"]
    assert r"n\xe9e" in cli(*line).stdout
    assert json.loads(cli(*line, "--json", encoding="utf-8").stdout)["differences"][0]["system"] == "née"
