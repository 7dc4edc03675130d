"""Groups of options that several commands take."""

import dataclasses
import functools
import inspect
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.core import TyperCommand

from recgauge._cli.head_start import private_server
from recgauge._errors import Error, InvalidInput
from recgauge._tables.keys import TableKey
from recgauge._tables.sources import File, Location, Runs

if TYPE_CHECKING:
    from recgauge._client import Client

ON_SERVER = "server:"
_SIMILARITIES = {"embeddings": "dot", "cosine": "cosine"}
"""The prefix that marks a path as a `Location` on the server."""

_CURED_BY_SERVER_OPTIONS = ("LIMIT_EXCEEDED", "LOCATION_NOT_ALLOWED")
_PRIVATE_SERVER_OPTIONS = (
    "This command started its own server, which takes its options from the environment: "
    "RECGAUGE_MAX_FOLDS for --max-folds, and so on."
)


def option(metavar: str, about: str, *names: str, **more: Any) -> Any:
    """An option that takes a value."""
    return typer.Option(*names, metavar=metavar, help=about, show_default=False, **more)


def flag(name: str, about: str, **more: Any) -> Any:
    """An option that is on or off."""
    return typer.Option(name, help=about, **more)


def usage_error(message: str) -> InvalidInput:
    return InvalidInput(message, reason="INVALID_REQUEST")


def pairs(entries: Sequence[str] | None, form: str) -> dict[str, str]:
    """The entries of a repeated KEY=VALUE option, as a dict. `form` shows the right spelling in an error."""
    found: dict[str, str] = {}
    for entry in entries or ():
        key, _, value = entry.partition("=")
        if not key or not value or key in found:
            raise usage_error(f"Write {form}, once for each name, not {entry!r}.")
        found[key] = value
    return found


def named_files(entries: Sequence[str] | None, form: str) -> dict[str, str]:
    """The paths of a repeated [NAME=]FILE option, by name. A bare path is named after its file."""
    found: dict[str, str] = {}
    for entry in entries or ():
        name, path = _named_file(entry, form)
        if name in found:
            raise usage_error(f"Write {form}, with a name of its own for each file, not {entry!r}.")
        found[name] = path
    return found


def files_by_name(entries: Sequence[str] | None, form: str) -> dict[str, list[str]]:
    """The same, for an option that may give one name several files."""
    found: dict[str, list[str]] = {}
    for entry in entries or ():
        name, path = _named_file(entry, form)
        found.setdefault(name, []).append(path)
    return found


def _named_file(entry: str, form: str) -> tuple[str, str]:
    # A name such as lr=0.1 holds "=", and so may a path. The longest path that exists decides.
    starts = [at + 1 for at, letter in enumerate(entry) if letter == "="]
    paths = (entry[start:] for start in (0, *starts))
    path = next(
        (each for each in paths if os.path.lexists(each) or each.startswith(ON_SERVER)),
        entry[starts[0] if starts else 0 :],
    )
    name = Path(path).stem if path == entry else entry[: -len(path) - 1]
    if not name or not path:
        raise usage_error(f"Write {form}, with a name of its own for each file, not {entry!r}.")
    return name, path


class Command(TyperCommand):
    """A command that refuses two files for one table, since the first would go unread in silence."""

    def parse_args(self, context: Any, arguments: list[str]) -> list[str]:
        given = [argument.partition("=")[0] for argument in arguments]
        for each in self.params:
            name = each.opts[0]
            is_repeated = each.metavar == "FILE" and not each.multiple and given.count(name) > 1
            if is_repeated and not context.resilient_parsing:  # That is set while a shell asks for completions.
                raise usage_error(f"{name} takes one file. Give it once.")
        return super().parse_args(context, arguments)


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command, with each parameter that is a dataclass replaced by an option for each of its fields."""
    parameters = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: each.annotation for name, each in parameters.items() if dataclasses.is_dataclass(each.annotation)
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command)
    def run(**values: Any) -> None:
        built = {name: groups[name](**{key: values.pop(key) for key in keys}) for name, keys in members.items()}
        command(**values, **built)

    flat: list[inspect.Parameter] = []
    for name, parameter in parameters.items():
        flat += members[name].values() if name in groups else [parameter]
    run.__signature__ = inspect.Signature([each.replace(kind=each.KEYWORD_ONLY) for each in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in flat}
    return run


@dataclass(frozen=True)
class Server:
    """The options that say which server to call, and how."""

    server: Annotated[
        str | None, option("HOST:PORT", "A running server, in place of a private one.", envvar="RECGAUGE_SERVER")
    ] = None
    timeout: Annotated[float, option("SECONDS", "How long each call may take. Default: 3600.", min=0)] = 3600
    tls: Annotated[bool, flag("--tls", "Use TLS, with the system's authorities.", envvar="RECGAUGE_TLS")] = False
    ca: Annotated[str | None, option("FILE", "Use TLS, trusting this authority.", envvar="RECGAUGE_CA")] = None
    client_cert: Annotated[str | None, option("FILE", "For mutual TLS.", envvar="RECGAUGE_CLIENT_CERT")] = None
    client_key: Annotated[str | None, option("FILE", "For mutual TLS.", envvar="RECGAUGE_CLIENT_KEY")] = None
    token_file: Annotated[
        str | None,
        option("FILE", "Holds a bearer token. Default: RECGAUGE_TOKEN itself.", envvar="RECGAUGE_TOKEN_FILE"),
    ] = None
    allow_insecure: Annotated[
        bool, flag("--allow-insecure", "Send a token without TLS.", envvar="RECGAUGE_ALLOW_INSECURE")
    ] = False

    @contextmanager
    def connect(self) -> "Iterator[Client]":
        """A client of the named server, or else of a private one."""
        local = None if self.server else private_server()  # It starts while the client loads.
        from recgauge._client import Client

        options = {name: value for name, value in vars(self).items() if name != "server"}
        gauge = Client._of(local, self.timeout, progress=True) if local else Client(str(self.server), **options)
        with gauge:
            try:
                yield gauge
            except Error as error:
                if local:
                    error.request_id = ""  # A private server keeps no log in which to look it up.
                    if error.reason in _CURED_BY_SERVER_OPTIONS:
                        error.args = (f"{error}\n{_PRIVATE_SERVER_OPTIONS}",)
                raise


@dataclass(frozen=True)
class Reading:
    """The options that say how to read the files."""

    column: Annotated[list[str] | None, option("ROLE=NAME", "Your name for a role, such as user=household_id.")] = None
    format: Annotated[
        list[str] | None,
        option("TABLE=NAME", "A file's format: csv, tsv, parquet, arrow, jsonl, movielens, trec, adjacency or ranx."),
    ] = None
    header: Annotated[list[str] | None, option("TABLE=A,B,C", "The columns of a file that has no header.")] = None
    encoding: Annotated[list[str] | None, option("[TABLE=]NAME", "Text files' encoding, if it is not UTF-8.")] = None
    decimal: Annotated[list[str] | None, option("[TABLE=]MARK", "Text files' decimal mark, where in doubt.")] = None
    date_order: Annotated[list[str] | None, option("[TABLE=]ORDER", "day_first or month_first, where in doubt.")] = None

    @property
    def columns(self) -> dict[str, str]:
        return pairs(self.column, "--column ROLE=NAME")

    def files(self, **paths: str | list[str] | None) -> dict[str, Any]:
        """The `File` or `Location` of each table that has a path, by the table's kind."""
        tables = self.tables({TableKey(kind): path for kind, path in paths.items()})
        return {key.kind: table for key, table in tables.items()}

    def tables(self, paths: Mapping[TableKey, str | list[str] | None]) -> dict[TableKey, Any]:
        """The `File` or `Location` of each table that has a path, or its `Runs` if it has several.

        An option without TABLE= is for all of them.
        """
        given = {key: path for key, path in paths.items() if path is not None}
        settings: dict[TableKey, dict[str, Any]] = {key: {} for key in given}
        for name in ("format", "header", "encoding", "decimal", "date_order"):
            # Those that name a table come last, so that they override those for all tables.
            for entry in sorted(getattr(self, name) or (), key=lambda entry: "=" in entry):
                target, _, value = entry.rpartition("=")
                keys = [key for key in given if target in ("", key.kind, key.system)]
                if not keys:
                    problem = f"names the table {target!r}, but the tables are {', '.join(map(str, given))}."
                    raise usage_error(f"--{name.replace('_', '-')} {problem}")
                for key in keys:
                    settings[key][name] = value
        return {key: _table(path, settings[key]) for key, path in given.items()}


def _table(path: str | list[str], settings: Mapping[str, Any]) -> Any:
    """What paths on the command line stand for: a file, a location, embeddings, or several training runs."""
    if isinstance(path, list):
        if len(set(path)) < len(path):
            raise usage_error(
                f"{max(path, key=path.count)!r} is given as two training runs. Give each run's file once."
            )
        runs = [_table(each, settings) for each in path]
        return Runs(runs) if len(runs) > 1 else runs[0]
    prefix, _, rest = path.partition(":")
    if prefix in _SIMILARITIES:
        from recgauge._tables.embeddings import Embeddings  # It needs NumPy, which is slow to import.

        files = [_table(each, settings) for each in rest.split(",")]
        if len(files) not in (2, 3):
            raise usage_error(f"Write {prefix}:USERS,ITEMS or {prefix}:USERS,ITEMS,CANDIDATES, not {path!r}.")
        candidates = files[2] if len(files) == 3 else None
        return Embeddings(users=files[0], items=files[1], candidates=candidates, similarity=_SIMILARITIES[prefix])
    if path.startswith(ON_SERVER):
        return Location(path.removeprefix(ON_SERVER))
    return File(path, **settings)
