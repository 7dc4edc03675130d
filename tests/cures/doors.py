"""One request, made through the SDK or through a command, by the rule that an option and its flag share a name."""

import contextlib
import io
import json
from dataclasses import dataclass, field

import typer.main

import recgauge
from recgauge._cli.application import app

PROGRAM = typer.main.get_command(app)
"""The command line, which runs in this process since starting hundreds of others would take minutes."""
COMMANDS = {
    "compare_interleaved": "compare",
    "simulate_experiment": "simulate",
    "compare_experiment": "compare",
    "compare_policies": "policies",
    "plan_experiment": "plan",
    "simulate_feedback": "simulate",
    "validate_metrics": "validate",
}


@dataclass(frozen=True)
class Text:
    """A file's content, and the options with which it is read."""

    content: str | bytes
    reading: dict = field(default_factory=dict)

    def read(self, **reading):
        return Text(self.content, reading)

    def save(self, folder):
        path = folder / f"table-{len(list(folder.iterdir()))}.txt"
        path.write_bytes(self.content if isinstance(self.content, bytes) else self.content.encode())
        return path


def table(header, rows):
    return Text("\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n")


def messages(reply):
    """The messages of the findings in a reply's JSON, by their code."""
    found = {}
    for each in json.loads(reply).get("checks", {}).get("findings", []):
        found[each["code"]] = found.get(each["code"], "") + each["message"]
    return found


def by_sdk(gauge, call, arguments, folder):
    """The findings of a method of the client."""

    def passed(value):
        if isinstance(value, Text):
            return recgauge.File(value.save(folder), **value.reading)
        return {name: passed(each) for name, each in value.items()} if isinstance(value, dict) else value

    return messages(getattr(gauge, call)(**passed(arguments)).to_json())


def by_command(address, call, arguments, folder):
    """The findings of the command that does what this method does."""
    line = [COMMANDS.get(call, call), "--server", address, "--json"]
    for name, value in arguments.items():
        is_positional = name == "interactions" or (call, name) == ("perturb", "train")
        log = {"compare_interleaved": "interleaved", "compare_policies": "log"}.get(call, "experiment")
        flag = "--" + {"log": log, "columns": "column"}.get(name, name).replace("_", "-")
        if value is True:
            line.append(flag)
            continue
        entries = value.items() if isinstance(value, dict) else [("", each) for each in _several(value)]
        for key, each in entries:
            if isinstance(each, Text):
                line += _reading_flags(key or name, each)
                each = each.save(folder)
            line += [str(each)] if is_positional else [flag, f"{key}={each}" if key else str(each)]
    if call in ("split", "perturb"):
        line += ["--out", str(folder / f"out-{len(list(folder.iterdir()))}.csv")]
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert PROGRAM.main(line, standalone_mode=False) is None
    return messages(printed.getvalue())


def _several(value):
    return value if isinstance(value, list) else [value]


def _reading_flags(name, text):
    return [
        f"--{option.replace('_', '-')}={name}={','.join(_several(value))}" for option, value in text.reading.items()
    ]
