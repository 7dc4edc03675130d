"""The roles that a column can play, such as user, item and rating, and the headers that spell each."""

from collections.abc import Collection, Mapping

from recgauge_server.errors import CallError, Reason, listed, quoted, suggestion
from recgauge_server.tables.kinds import TableKey


def _ids(*nouns: str) -> set[str]:
    """The spellings of an id column: "user", "userid" and "useridx"."""
    return {noun + ending for noun in nouns for ending in ("", "id", "idx")}


LIST_BY = "list_by"
"""The role of the column that says which list a row is in. It has no usual spelling: only the option names it."""
REPLICATE_BY = "replicate_by"
"""The same for the column that says which training run made a row."""
EVENT = "event"
"""The role of the column that says what kind of thing a user did. Only an experiment's events have it."""

_SPELLINGS: Mapping[str, set[str]] = {
    "user": _ids("user") | {"uid", "customerid", "visitorid", "queryid", "qid"},
    "item": _ids("item") | {"iid", "movieid", "productid", "articleid", "docid"},
    "rating": {"rating", "label"},
    "relevance": {"relevance", "rel", "relevant", "isrelevant"},
    "timestamp": {"timestamp", "time", "datetime", "ts"},
    "rank": {"rank"},
    "score": {"score"},
    "prediction": {"prediction", "predictedrating"},
    "low": {"low", "lower", "lowerbound"},
    "high": {"high", "upper", "upperbound"},
    "confidence": {"confidence"},
    "categories": {"categories", "category", "genres", "genre"},
    "value": {"value"},
    "fold": {"fold"},
    LIST_BY: set(),
    REPLICATE_BY: set(),
    EVENT: set(),
    "group": {"group", "variant", "arm"},
}

# Read only where a table has none of the spellings above: beside `movieId`, `movie` is the title.
_LOOSE_SPELLINGS: Mapping[str, set[str]] = {
    "user": {"customer", "visitor", "query", "topic"},
    "item": {"movie", "product", "article", "doc", "sku", "asin", "isbn", "trackid", "songid", "bookid"},
    "rating": {"stars", "actual", "ytrue", "click", "clicked"},
    "timestamp": {"date", "createdat", "eventtime"},
    "group": {"variation", "treatment", "condition", "bucket", "groupid", "testgroup", "policy"},
    "categories": {"tags"},
    "value": {"price", "margin"},
    "rank": {"position"},
    "score": {"prediction"},
    "prediction": {"predicted", "pred", "ypred", "est", "estimate", "probability", "score"},
}

# These promise a list of items in each cell.
_LIST_HEADERS = {"recommendations", "recs", "recommended", "recommendeditems", "topk", "topn", "relevantitems"}

ROLES = frozenset(_SPELLINGS)


def plain(header: str) -> str:
    """A header without case, spaces or punctuation: "Item ID" and "item_id" are both "itemid"."""
    return "".join(filter(str.isalnum, header.casefold()))


def role_of(header: str) -> str | None:
    """The role that a header usually spells."""
    spelling = plain(header)
    for known in (_SPELLINGS, _LOOSE_SPELLINGS):
        for role, spellings in known.items():
            if spelling in spellings:
                return role
    return None


def plural_role_of(header: str) -> str | None:
    """The role of which a header such as "item_ids", "scores" or "item_list" promises several."""
    spelling = plain(header)
    if spelling in _LIST_HEADERS:
        return "item"
    singular = spelling.removesuffix("list").removesuffix("s")
    return None if role_of(header) else role_of(singular)


def usual_columns(role: str, headers: Mapping[int, str]) -> list[int]:
    """The positions of the headers that spell a role."""
    for known in (_SPELLINGS, _LOOSE_SPELLINGS):
        if found := [at for at, header in headers.items() if plain(header) in known.get(role, ())]:
            return found
    return []


def is_loose(role: str, header: str) -> bool:
    """Whether a header spells the role only as a last resort, as "price" spells value."""
    return plain(header) in _LOOSE_SPELLINGS.get(role, ())


def named_columns(name: str, headers: Collection[str]) -> list[int]:
    """The positions of the headers that are this name: exactly, else but for case and punctuation."""
    exact = [at for at, header in enumerate(headers) if header == name]
    return exact or [at for at, header in enumerate(headers) if plain(header) == plain(name) != ""]


def assign(columns: Mapping[str, str], headers: Mapping[TableKey, list[str]]) -> dict[TableKey, dict[str, str]]:
    """For each table, the header that the caller named for each role.

    A key of `columns` is a role, such as "user", or a kind of table and a role, such as "test.user". `headers` gives
    each table's columns.
    """
    assigned: dict[TableKey, dict[str, str]] = {table: {} for table in headers}
    # Keys for one table come last, so that they win.
    for key, name in sorted(columns.items(), key=lambda entry: ("." in entry[0], entry[0])):
        only, _, role = key.rpartition(".")
        role = role_of(role) or role
        if role not in ROLES:
            raise CallError(
                Reason.INVALID_REQUEST,
                f"{quoted(role)} is not a column role.{suggestion(role, ROLES)} "
                f"The roles are {', '.join(sorted(ROLES))}.",
            )
        tables = [table for table in headers if only in ("", table.kind)]
        holders = [table for table in tables if named_columns(name, headers[table])]
        if not holders:
            present = dict.fromkeys(header for table in tables for header in headers[table])
            raise CallError(
                Reason.MISSING_COLUMN,
                f"named as {quoted(key)}, but no {only or 'table'} that was sent has it."
                f"{suggestion(name, present)} The columns are {listed(present)}.",
                table=only[:60],
                column=name,
            )
        for table in holders:
            assigned[table][role] = name
    for table, names in assigned.items():
        for name in names.values():
            if len(rivals := [role for role in names if plain(names[role]) == plain(name)]) > 1:
                problem = f"it is named as both {rivals[0]} and {rivals[1]}. Give each role a column of its own."
                raise CallError(Reason.AMBIGUOUS_COLUMN, problem, table=table, column=name)
    return assigned
