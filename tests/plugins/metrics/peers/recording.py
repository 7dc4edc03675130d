"""What the scripts that run the other libraries share."""

import json
from importlib.metadata import version
from pathlib import Path

import pandas as pd

HERE = Path(__file__).parent
CUTOFFS = (3, 10)


def table(name):
    return pd.read_csv(HERE / "tables" / f"{name}.csv")


def case(values, **tables):
    """A library's values, by the text that asks recgauge for each, and the tables that they came from, by kind."""
    return {"tables": tables, "values": {text: float(value) for text, value in values.items()}}


def save(convention, distribution, cases):
    record = {"library": f"{distribution} {version(distribution)}", "cases": cases}
    (HERE / "outputs" / f"{convention}.json").write_text(json.dumps(record, indent=2, allow_nan=False) + "\n")
