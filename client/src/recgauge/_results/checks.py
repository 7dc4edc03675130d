"""What every result has: its checks, and ways to show and save it."""

import abc
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from google.protobuf import json_format

from recgauge._extras import require_report
from recgauge._results.fields import fields
from recgauge.v1 import finding_pb2

if TYPE_CHECKING:
    from recgauge._show.blocks import Block


@dataclass(frozen=True)
class Finding:
    """A reason why a result may mislead. `subject` is the system, metric or fold that it is about, if any."""

    code: str
    severity: Literal["note", "warning", "severe"]
    message: str
    figures: Mapping[str, float]
    subject: str


class Result(abc.ABC):
    """Every check that bears on the request is in `findings`, `passed` or `not_run`."""

    def __init__(self, reply: Any) -> None:
        self.reply = reply
        """The server's message."""
        self.findings = [
            Finding(**{**fields(finding), "severity": enum_word(finding_pb2.Severity, finding.severity)})
            for finding in reply.checks.findings
        ]
        self.passed: list[str] = list(reply.checks.passed)
        self.not_run: dict[str, str] = {check.code: check.needs for check in reply.checks.not_run}
        """What each check that could not run would need."""

    @abc.abstractmethod
    def _blocks(self) -> "list[Block]":
        """What to show."""

    @abc.abstractmethod
    def _records(self) -> list[dict[str, Any]]:
        """The main table, in full precision."""

    def to_dict(self) -> dict[str, Any]:
        """The reply, as in its JSON."""
        return json_format.MessageToDict(self.reply)

    def to_json(self) -> str:
        """The reply as proto JSON."""
        return json_format.MessageToJson(self.reply, sort_keys=True, ensure_ascii=False)

    def to_frame(self, library: Literal["pandas", "polars", "pyarrow"] = "pandas") -> Any:
        """The main table as a dataframe, in full precision."""
        import narwhals.stable.v2 as nw

        records = self._records()
        names = dict.fromkeys(name for record in records for name in record)
        return nw.from_dict({name: [row.get(name) for row in records] for name in names}, backend=library).to_native()

    def to_csv(self) -> str:
        """The main table, in full precision."""
        from recgauge._show import exports

        return exports.as_csv(self._records())

    def to_markdown(self) -> str:
        """All that it prints."""
        from recgauge._show import exports

        return exports.as_markdown(self._blocks())

    def to_latex(self) -> str:
        """Its tables, for the booktabs package."""
        from recgauge._show import exports

        return exports.as_latex(self._blocks())

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page. It needs the `report` extra."""
        from recgauge._saving import save

        save(Path(path).parent, {Path(path).name: lambda: self._report().encode()}, force=True)

    def _report(self) -> str:
        require_report()
        from recgauge._report.page import page

        return page(self)

    def _repr_html_(self) -> str:
        from recgauge._show import exports

        return exports.as_html(self._blocks())

    def __repr__(self) -> str:
        from recgauge._show import terminal

        return terminal.as_text(self._blocks())


def enum_word(enum: Any, number: int) -> str:
    """SEVERITY_NOTE is "note"."""
    return str(enum.Name(number)).rpartition("_")[2].lower()
