"""What a model is asked for in a stress test, and the curve that its results make."""

from collections.abc import Mapping, Sequence
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from recgauge._options import id_texts
from recgauge._tables import subsets
from recgauge._tables.frames import as_frame
from recgauge.v1.finding_pb2 import Checks
from recgauge.v1.perturb_pb2 import StressPoint

Headers = Mapping[str, Mapping[str, str]]
"""Columns' names, by kind of table and then by role."""


def users_to_serve(tables: Mapping[str, Any], headers: Headers) -> NDArray[Any]:
    """The users of `test`, or else of `train`. No fake user is among them."""
    name = "test" if "test" in tables else "train"
    return subsets.distinct(tables[name], headers[name]["user"])


def pairs_to_predict(tables: Mapping[str, Any], headers: Headers, targets: Sequence[str]) -> Any:
    """The test pairs, and each target item for each user who has it in neither table, as a table like `train`."""
    ids = {name: [_values(table, headers[name][role]) for role in ("user", "item")] for name, table in tables.items()}
    users, items = (list(values) for values in ids.get("test", ([], [])))
    target_texts = {item: text for _, every in ids.values() for item, text in _texts(every).items() if text in targets}
    users_with: dict[str, set[Any]] = {target: set() for target in targets}
    for every_user, every_item in ids.values():
        for row in np.flatnonzero(np.fromiter(map(target_texts.__contains__, every_item), bool)).tolist():
            users_with[target_texts[every_item[row]]].add(every_user[row])
    served = _texts(users_to_serve(tables, headers).tolist())
    for text, item in {text: item for item, text in reversed(target_texts.items())}.items():
        known = set(id_texts(list(users_with[text])))
        lacking = [user for user, name in served.items() if name not in known]
        users += lacking
        items += [item] * len(lacking)
    pairs = {headers["train"]["user"]: users, headers["train"]["item"]: items}
    if isinstance(tables["train"], Mapping):
        return {
            name: np.array(values, None if set(map(type, values)) == {int} else object)
            for name, values in pairs.items()
        }
    return nw.from_dict(pairs, backend=as_frame("train", tables["train"]).implementation).to_native()


def _values(table: Any, name: str) -> list[Any]:
    column = subsets.select(table, [name])
    values = next(iter(column.values())) if isinstance(column, Mapping) else as_frame("table", column)[:, 0].to_list()
    return list(values.tolist() if hasattr(values, "tolist") else values)


def _texts(ids: Sequence[Any]) -> dict[Any, str]:
    """The text by which the server knows each distinct id."""
    distinct = list(dict.fromkeys(ids))
    return dict(zip(distinct, id_texts(distinct), strict=True))


def merged_checks(points: Sequence[StressPoint]) -> Checks:
    """The checks of all the points as one set. A check passes only if it had a finding at no point."""
    every = [point.evaluation.checks for point in points]
    findings = {(each.code, each.subject): each for checks in every for each in checks.findings}
    fired = {code for code, _ in findings}
    passed = {code for checks in every for code in checks.passed} - fired
    not_run = {each.code: each for checks in every for each in checks.not_run if each.code not in fired | passed}
    return Checks(
        findings=sorted(findings.values(), key=lambda finding: -finding.severity),
        passed=sorted(passed),
        not_run=not_run.values(),
        titles={code: title for checks in every for code, title in checks.titles.items()},
    )
