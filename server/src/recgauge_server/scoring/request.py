"""The tables of Evaluate or of an offline Compare."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from recgauge_server.scoring.fold import ScoringRun, score
from recgauge_server.scoring.job import Job
from recgauge_server.tables.kinds import TableKey
from recgauge_server.tables.raw import RawTable


@dataclass(frozen=True)
class Request:
    tables: Mapping[TableKey, RawTable]
    score: Callable[[Mapping[TableKey, RawTable], Job], ScoringRun] = score
