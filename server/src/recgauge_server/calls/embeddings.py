"""Replaces embeddings by the lists that they stand for, so that all that follows sees ordinary tables."""

import dataclasses
from collections.abc import Mapping

import pyarrow as pa

from recgauge_server.calls.call import Call
from recgauge_server.calls.sources import Embeddings, ScoredSource, TableSource
from recgauge_server.embeddings.ranking import rank, wanted_by
from recgauge_server.embeddings.vectors import checked_similarity
from recgauge_server.inputs.arrangement import arrange
from recgauge_server.inputs.fold_data import MissingTable
from recgauge_server.inputs.full_ranking import RANKED_ITEMS
from recgauge_server.limits import Limits
from recgauge_server.metrics.job import Job, metrics_asked
from recgauge_server.options.scoring import ScoringOptions
from recgauge_server.results.provenance import Provenance
from recgauge_server.storage.store import Store
from recgauge_server.tables import roles
from recgauge_server.tables.kinds import TEST, TRAIN, Kind, TableKey
from recgauge_server.tables.raw import RawTable
from recgauge_server.tables.roles import LIST_BY
from recgauge_server.tables.table import Table, with_roles

_VECTOR_KINDS = (Kind.USER_VECTORS, Kind.ITEM_VECTORS, Kind.CANDIDATES)


def with_embeddings_ranked(
    sources: Mapping[TableKey, ScoredSource], options: ScoringOptions, call: Call
) -> tuple[dict[TableKey, TableSource], ScoringOptions]:
    """The sources without embeddings, and the options without the roles of their columns.

    If there are any, every table is read whole, since ranking needs the test users and their history at hand.
    """
    plain = {key: source for key, source in sources.items() if not isinstance(source, Embeddings)}
    embeddings = {key: source for key, source in sources.items() if isinstance(source, Embeddings)}
    if not embeddings:
        return plain, options
    if TEST not in plain:
        raise MissingTable(TEST, "the ranking of embeddings")
    raw = {key: call.table(key, source) for key, source in plain.items()}
    vectors = {
        key.part(kind): call.table(key.part(kind), source)
        for key, own in embeddings.items()
        for kind, source in own.tables.items()
    }
    tables = _with_roles(raw | vectors, options, call.limits)
    stand_ins = {key: RawTable(pa.table({})) for key in embeddings}
    later = dataclasses.replace(options, columns=_without_roles_of_vectors(options.columns, raw))
    job = Job(metrics_asked(raw | stand_ins, later, call.registry, call.limits), [], options, call.context, False)
    wanted = wanted_by(job.metrics, options)
    for key, source in embeddings.items():
        own = {name: tables[name] for name in (TEST, TRAIN, *map(key.part, _VECTOR_KINDS)) if name in tables}
        raw |= rank(key, own, checked_similarity(source.similarity), wanted, job)
        if options.keep_lists:
            raw[key] = _stored(raw[key], call.store)
    in_order = [*sources, *(key for key in raw if key not in sources)]
    return {key: raw[key] for key in in_order}, later


def _with_roles(raw: Mapping[TableKey, RawTable], options: ScoringOptions, limits: Limits) -> dict[TableKey, Table]:
    """The tables, in which the user vectors may have the column of `list_by` as well."""
    rows = {key: table.data.num_rows for key, table in raw.items()}
    without_runs = dataclasses.replace(options, replicate_by="")
    columns = dict(arrange(raw, rows, without_runs, wants_predictions=False, limits=limits).columns)
    users = [Table(key, table) for key, table in raw.items() if key.kind is Kind.USER_VECTORS]
    if (
        options.list_by
        and f"{Kind.USER_VECTORS}.user" not in columns
        and any(table.has(options.list_by) for table in users)
    ):
        columns[f"{Kind.USER_VECTORS}.{LIST_BY}"] = options.list_by
    return with_roles(raw, columns, limits)


def _without_roles_of_vectors(columns: Mapping[str, str], raw: Mapping[TableKey, RawTable]) -> dict[str, str]:
    """The entries of `columns` that name a column of some table other than the vectors."""
    headers = [header for table in raw.values() for header in table.data.column_names]
    return {
        role: name
        for role, name in columns.items()
        if role.partition(".")[0] not in _VECTOR_KINDS and (roles.named_columns(name, headers) or "." in name)
    }


def _stored(lists: RawTable, store: Store) -> RawTable:
    """The same lists, with the id under which Download gives them."""
    assert lists.ranking is not None
    data = lists.data.drop_columns([name for name in lists.data.column_names if name == RANKED_ITEMS])
    ranking = dataclasses.replace(lists.ranking, stored_as=store.put(RawTable(data)))
    return dataclasses.replace(lists, ranking=ranking)


def with_kept_lists(provenance: Provenance, tables: Mapping[TableKey, RawTable]) -> Provenance:
    """The provenance, with the ids of any lists that the caller asked to keep."""
    kept = {str(key): raw.ranking.stored_as for key, raw in tables.items() if raw.ranking and raw.ranking.stored_as}
    return dataclasses.replace(provenance, kept_lists=kept)
