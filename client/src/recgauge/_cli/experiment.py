"""The options of `recgauge compare` for an online experiment."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from recgauge._cli.options import Reading, option

if TYPE_CHECKING:
    from recgauge._client import Client
    from recgauge._results.comparison import Comparison


@dataclass(frozen=True)
class Experiment:
    experiment: Annotated[list[str] | None, option("[GROUP=]FILE", "An experiment's log.")] = None

    def run(self, gauge: "Client", reading: Reading, **shared: Any) -> "Comparison":
        """`shared` holds metrics, columns and the VerdictOptions."""
        raise NotImplementedError
