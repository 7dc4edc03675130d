"""Connects the programs to the server that scripts/check-released started."""

import os
from pathlib import Path

import pytest

import recgauge


@pytest.fixture(scope="session")
def address():
    return os.environ["RECGAUGE_SERVER"]


@pytest.fixture(scope="session")
def root():
    """The server's --output-root, which holds the tables as folders of Parquet files."""
    return Path(os.environ["RELEASED_ROOT"])


@pytest.fixture(scope="session")
def gauge(address):
    with recgauge.Client(address) as client:
        yield client
