"""The Perturb call, which works in memory and keeps its copy in the cache."""

from collections.abc import Mapping
from dataclasses import dataclass

from recgauge_server.calls.call import Call
from recgauge_server.calls.sources import TableSource
from recgauge_server.inputs.fold_data import MissingTable
from recgauge_server.perturbation import perturb as perturbing
from recgauge_server.perturbation.options import PerturbOptions, checked
from recgauge_server.tables.kinds import TRAIN, TableKey
from recgauge_server.tables.raw import RawTable


@dataclass(frozen=True)
class StoredPerturbation:
    """A perturbation, with the ids in the cache of its copy and of its table of sources."""

    perturbation: perturbing.Perturbation
    copy_id: str
    sources_id: str


def perturb(
    sources: Mapping[TableKey, TableSource], columns: Mapping[str, str], options: PerturbOptions, call: Call
) -> StoredPerturbation:
    """A perturbed copy of the train table. The options are checked before any table is fetched."""
    if TRAIN not in sources:
        raise MissingTable(TRAIN)
    options = checked(options, call.limits)
    raw = {key: call.table(key, source) for key, source in sources.items()}
    result = perturbing.perturb(raw, columns, options, call.context)
    return StoredPerturbation(result, call.store.put(result.copy), call.store.put(RawTable(result.sources)))
