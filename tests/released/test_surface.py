"""Today's code accepts all that the released commit did. It may add names, parameters and flags.

surface.json was recorded by record.py. If a test here fails, mend the code and leave that file alone.
"""

import json
from pathlib import Path

import pytest

import recgauge
from tests.released import surface

RELEASED = json.loads(Path(__file__).with_name("surface.json").read_text())


def test_every_released_name_can_be_used_as_before():
    assert surface.breaks(RELEASED["python"], surface.python_names()) == []


def test_results_keep_their_released_attributes(gauge):
    assert surface.breaks(RELEASED["attributes"], surface.attributes(gauge)) == []


def test_every_released_command_keeps_its_flags_and_their_variables():
    assert surface.breaks(RELEASED["commands"], surface.commands()) == []


def test_the_server_reads_every_released_variable():
    assert surface.breaks(RELEASED["server_variables"], surface.server_variables()) == []


def test_the_client_reads_its_token_from_the_released_variable(monkeypatch, server_address):
    monkeypatch.setenv("RECGAUGE_TOKEN", "caf\N{LATIN SMALL LETTER E WITH ACUTE}")
    with pytest.raises(recgauge.InvalidInput, match="ASCII"):
        recgauge.Client(server_address)


OLD = {"k": {"required": False, "position": 0, "default": "5"}}


@pytest.mark.parametrize(
    ("parameters", "expected"),
    [
        ({**OLD, "seed": {"required": False}}, []),
        ({**OLD, "seed": {"required": True}}, ["f: seed is now required."]),
        ({}, ["f: k is gone."]),
        ({"k": {**OLD["k"], "position": 1}}, ["f: the position of k was 0, and is 1."]),
        ({"k": {**OLD["k"], "default": "10"}}, ["f: the default of k was 5, and is 10."]),
    ],
)
def test_only_an_optional_addition_is_no_break(parameters, expected):
    assert surface.breaks({"f": {"parameters": OLD}}, {"f": {"parameters": parameters}}) == expected
