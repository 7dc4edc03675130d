"""The ways in which every result can be shown and saved."""

import abc
import os
from pathlib import Path
from typing import Any, Literal

from google.protobuf import json_format

from recgauge._extras import require_report
from recgauge._replies.checks import Reply
from recgauge._replies.origin import Origin
from recgauge._saving import save
from recgauge._show import exports
from recgauge._show.blocks import Block

Library = Literal["pandas", "polars", "pyarrow"]


def as_frame(records: list[dict[str, Any]], library: Library) -> Any:
    """The records as a dataframe of this library. A record that lacks a column has null there."""
    import narwhals.stable.v2 as nw  # It is slow to import.

    names = dict.fromkeys(name for record in records for name in record)
    return nw.from_dict({name: [row.get(name) for row in records] for name in names}, backend=library).to_native()


class Result(Reply):
    """A reply that can print itself, export its tables and draw a report."""

    _origin: Origin | None = None
    """The command or call that made it. It is no part of the reply, which depends only on the request."""

    @abc.abstractmethod
    def _blocks(self) -> list[Block]:
        """The tables and sentences that the result shows."""

    def to_dict(self) -> dict[str, Any]:
        """The reply as a dict, with the same content as its JSON."""
        return json_format.MessageToDict(self.reply)

    def to_json(self) -> str:
        """The reply as proto JSON."""
        return json_format.MessageToJson(self.reply, sort_keys=True, ensure_ascii=False)

    def to_frame(self, library: Library = "pandas") -> Any:
        """The main table as a dataframe, in full precision."""
        return as_frame(self._records(), library)

    def to_csv(self) -> str:
        """The main table as CSV, in full precision."""
        return exports.as_csv(self._records())

    def to_markdown(self) -> str:
        """Everything that the result prints, as Markdown."""
        return exports.as_markdown(self._blocks())

    def to_latex(self) -> str:
        """The result's tables as LaTeX, for the booktabs package."""
        return exports.as_latex(self._blocks())

    def save_report(self, path: str | os.PathLike[str]) -> None:
        """Write one self-contained HTML page. It needs the `report` extra."""
        save(Path(path).parent, {Path(path).name: lambda: self._report().encode()}, force=True)

    def _report(self) -> str:
        require_report()
        from recgauge._report.page import page  # It needs the report extra.

        return page(self, self._blocks(), self._origin)

    def _repr_html_(self) -> str:
        return exports.as_html(self._blocks())

    def __repr__(self) -> str:
        from recgauge._show import terminal  # It needs Rich, which is slow to import.

        return terminal.as_text(self._blocks())
