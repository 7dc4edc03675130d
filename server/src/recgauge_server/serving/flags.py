"""The kinds of command-line flag that `Settings` declares, and the functions that read their values."""

import argparse
import os
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

Reader = Callable[[str], object]
"""Turns a flag's text into its value, or raises ValueError."""


@dataclass(frozen=True)
class Flag:
    """A flag with one value, which replaces that of its environment variable."""

    metavar: str
    read: Reader
    help: str
    default: object = None

    def add_to(self, parser: argparse.ArgumentParser, name: str) -> None:
        shown = self.help if self.default is None else f"{self.help} Default: {self.default}."
        # argparse converts and checks a default that is text.
        default = _variable(name) or self.default
        parser.add_argument(_flag(name), metavar=self.metavar, type=self.read, default=default, help=shown)


@dataclass(frozen=True)
class Switch:
    """A flag that is off by default. It may stand alone, or take a value such as true or false."""

    help: str

    def add_to(self, parser: argparse.ArgumentParser, name: str) -> None:
        default = _variable(name) or False
        parser.add_argument(
            _flag(name), metavar="true", type=switch, nargs="?", const=True, default=default, help=self.help
        )


@dataclass(frozen=True)
class Repeated:
    """A flag that may be given several times. Its values add to those that `split` finds in its variable."""

    metavar: str
    read: Reader
    help: str
    split: Callable[[str], list[str]]

    def add_to(self, parser: argparse.ArgumentParser, name: str) -> None:
        default = [self.read(text) for text in self.split(_variable(name)) if text]
        shown = f"{self.help} May be repeated."
        parser.add_argument(
            _flag(name), metavar=self.metavar, type=self.read, action="append", default=default, help=shown
        )


@dataclass(frozen=True)
class Hidden:
    """A flag for the project's own use, with no help and no environment variable."""

    read: Reader

    def add_to(self, parser: argparse.ArgumentParser, name: str) -> None:
        parser.add_argument(_flag(name), type=self.read, help=argparse.SUPPRESS)


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _variable(name: str) -> str:
    """The text of a setting's environment variable, which is empty if it is not set."""
    return os.environ.get("RECGAUGE_" + name.upper(), "")


# argparse names the functions below in its errors: "invalid port value".
def port(text: str) -> int:
    if not 0 <= int(text) <= 65535:
        raise ValueError(text)
    return int(text)


def count(text: str) -> int:
    if not 1 <= int(text) < 2**62:
        raise ValueError(text)
    return int(text)


def seconds(text: str) -> float:
    if not 0 <= float(text) < 1e9:
        raise ValueError(text)
    return float(text)


def switch(text: str) -> bool:
    if text.lower() in ("true", "1", "yes"):
        return True
    if text.lower() in ("false", "0", "no"):
        return False
    raise ValueError(text)


def path(text: str) -> Path:
    return Path(text).expanduser()


def log_level(text: str) -> str:
    if text.lower() not in ("debug", "info", "warning", "error"):
        raise ValueError(text)
    return text.upper()
