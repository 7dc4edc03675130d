"""The reply to a split, and its folds."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recgauge._errors import InvalidInput
from recgauge._replies.checks import Reply
from recgauge._replies.evaluation import Fetch
from recgauge._replies.fields import fields
from recgauge._tables.sources import Location, Upload
from recgauge.v1 import split_pb2, table_pb2

Rows = NDArray[np.intp]
PARTS = ("train", "history", "validation", "test")
# The values of the server's "part" column that make up each part. History rows are train rows too.
_LABELS = {"train": (0, 3), "test": (1,), "validation": (2,), "history": (3,)}


def _reference(part: split_pb2.FoldPart) -> Upload | Location:
    return Location(part.location) if part.location else Upload(part.upload_id)


class Fold:
    """One division of the rows.

    `train_rows` and the like are zero-based row numbers, ascending. `train` and the like are those rows, as the
    kind of table that was split, or for a file as a dict of arrays. `train_id` and the like stand for them in
    other calls, without their being sent again. A split that was written to `out` has only those, as `Location`s.
    """

    _list_by: str | None = None
    """The column of steps that `test` gains. A fold that was pickled without one has this default."""

    def __init__(self, message: split_pb2.Fold, fetch: Fetch, table: Any, list_by: str | None = None) -> None:
        self._table = table
        self._list_by = list_by
        self._fetched = fetch(table_pb2.Table(upload_id=message.parts_id)) if message.parts_id else None
        self.train_id, self.test_id = _reference(message.train), _reference(message.test)
        self.validation_id = _reference(message.validation) if message.HasField("validation") else None
        self._sizes = message.train.rows, message.test.rows
        self.dropped: Mapping[str, int] = dict(sorted(message.dropped.items()))
        """The number of rows that are in no part, by cause."""
        self.cold_users: int = message.cold_users
        self.cold_items: int = message.cold_items
        self.users_too_short: int = message.users_too_short

    @property
    def _labels(self) -> Mapping[str, NDArray[Any]]:
        """The part of each row and, in a prequential fold, its step."""
        if self._fetched is None:
            message = "This split's rows are on the server's side. Pass train_id and test_id on, or read their paths."
            raise InvalidInput(message, reason="INVALID_REQUEST")
        return self._fetched

    def _rows(self, part: str) -> Rows:
        return np.flatnonzero(np.logical_or.reduce([self._labels["part"] == label for label in _LABELS[part]]))

    def _take(self, rows: Rows) -> Any:
        from recgauge._tables.subsets import take  # It needs narwhals, which is slow to import.

        return take(self._table, rows)

    @cached_property
    def train_rows(self) -> Rows:
        return self._rows("train")

    @cached_property
    def test_rows(self) -> Rows:
        return self._rows("test")

    @cached_property
    def validation_rows(self) -> Rows:
        return self._rows("validation")

    @cached_property
    def history_rows(self) -> Rows:
        """The train rows that were revealed from held-out users."""
        return self._rows("history")

    @property
    def train(self) -> Any:
        return self._take(self.train_rows)

    @property
    def test(self) -> Any:
        from recgauge._tables.subsets import with_column  # It needs narwhals, which is slow to import.

        test = self._take(self.test_rows)
        return with_column(test, self._list_by, self._labels["step"][self.test_rows]) if self._list_by else test

    @property
    def validation(self) -> Any:
        return self._take(self.validation_rows)

    def steps(self) -> Iterator[tuple[Rows, Rows]]:
        """The rows that a model may know and those to predict from them, for each step.

        Only a prequential fold has more than one step.
        """
        if "step" not in self._labels:
            yield self.train_rows, self.test_rows
            return
        steps = self._labels["step"][self.test_rows]
        for step in range(int(steps.max()) + 1):
            yield np.sort(np.append(self.train_rows, self.test_rows[steps < step])), self.test_rows[steps == step]

    def __repr__(self) -> str:
        return f"<Fold: {self._sizes[0]:,} train rows, {self._sizes[1]:,} test rows>"


class SplitReply(Reply):
    """The data of a `Split`."""

    def __init__(self, reply: split_pb2.SplitResponse, fetch: Fetch | None = None, table: Any = None) -> None:
        super().__init__(reply)
        self._table = table
        self.options: Mapping[str, str] = dict(sorted(reply.options.items()))
        self.folds = [Fold(fold, fetch, table, self.options.get("list_by")) for fold in reply.folds] if fetch else []

    def _records(self) -> list[dict[str, Any]]:
        return [
            {"fold": number, "part": part, **fields(getattr(fold, part), but=("row_numbers", "upload_id", "location"))}
            for number, fold in enumerate(self.reply.folds)
            for part in PARTS
            if fold.HasField(part)
        ]
