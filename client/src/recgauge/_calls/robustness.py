"""Perturbing the training data, and measuring how much a model's output changes."""

import copy
import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypedDict, Unpack

import numpy as np

from recgauge._calls.splitting import SplittingCalls
from recgauge._errors import InvalidInput
from recgauge._options import (
    ScoringOptions,
    check_names,
    id_texts,
    lists_options,
    name_of,
    only,
    request_fields,
    scoring_fields,
)
from recgauge._progress import progress
from recgauge._replies.upgrading import table_key
from recgauge._results.kinds import Perturbation, StressTest
from recgauge._results.origin import remembers_call
from recgauge._tables.by_user import as_columns
from recgauge._tables.keys import TableKey
from recgauge._tables.records import records_as_columns
from recgauge._tables.sources import Table, Upload, is_file
from recgauge.v1 import perturb_pb2, table_pb2

# The option that a stress test varies, by the kind of perturbation. For fake profiles it is "profiles".
_VARIED = {"noise": "noise", "drop": "fraction"}
_INTERACTION_ROLES = ("user", "item", "rating", "timestamp")


class AttackOptions(TypedDict, total=False):
    """The options that `perturb` and `stress_test` share."""

    seed: int
    goal: str | None
    """push (the default) or bury."""
    fillers: int | None
    """The other items that each fake profile rates."""
    popular_items: int | None
    """For bandwagon: the most popular items that each profile rates too."""


class PerturbOptions(AttackOptions, total=False):
    """The options of `perturb`, which are the fields of PerturbRequest."""

    target_items: Sequence[str | int] | None
    profiles: int | None
    noise: float | None
    fraction: float | None


class StressOptions(AttackOptions, ScoringOptions, total=False):
    """The options of `stress_test`."""


class RobustnessCalls(SplittingCalls):
    """The methods that test a model's robustness."""

    @remembers_call
    @lists_options
    def perturb(
        self,
        train: Table,
        kind: str,
        *,
        test: Table = None,
        columns: Mapping[str, str] | None = None,
        **options: Unpack[PerturbOptions],
    ) -> Perturbation:
        """Make a seeded copy of `train` with fake profiles, rating noise or dropped rows.

        Args:
            train: user, item, [rating, timestamp], and any other columns.
            kind: random, average or bandwagon, for fake profiles; noise; or drop.
            test: No fake user takes the id of a user in this table.
            columns: Your names for roles.
        """
        from recgauge._tables.copies import perturbed  # It needs narwhals, which is slow to import.

        train, test = as_columns(TableKey("train"), train, columns), as_columns(TableKey("test"), test, columns)
        reply = self._perturb(train, kind, test, columns, options)
        fakes = self._fake_users(reply)
        table = _in_memory(train)
        if table is None:
            return Perturbation(reply, fakes, self.download(reply.upload_id))
        sources = self._sender.download(table_pb2.Table(upload_id=reply.sources_id))
        headers = dict(reply.provenance.tables[0].columns)
        return Perturbation(reply, fakes, perturbed(table, sources, headers, fakes, reply.rows_added))

    def _perturb(
        self, train: Table, kind: str, test: Table, columns: Mapping[str, str] | None, options: Mapping[str, Any]
    ) -> Any:
        check_names(options, PerturbOptions)
        fields = request_fields(options, PerturbOptions)
        return self._sender.call(
            "Perturb",
            {"train": train, "test": test},
            lambda messages: perturb_pb2.PerturbRequest(**messages, **fields, kind=kind, columns=columns),
        )

    def _fake_users(self, reply: perturb_pb2.PerturbResponse) -> list[str]:
        fakes: list[str] = self._sender.download(reply.fake_users)["user"].tolist()
        if reply.fake_users.upload_id:  # The id will expire, so a reply that is saved must hold the values.
            reply.fake_users.Clear()
            reply.fake_users.columns.add(name="user", texts=fakes)
        return fakes

    @remembers_call
    @lists_options
    def stress_test(
        self,
        model: Callable[[Any, Any], Table],
        train: Table,
        *,
        kind: str,
        strengths: Iterable[float],
        metrics: str | Sequence[str],
        test: Table = None,
        columns: Mapping[str, str] | None = None,
        **options: Unpack[StressOptions],
    ) -> StressTest:
        """Run `model` on `train` and on a perturbed copy for each strength, and score how its output moves.

        Args:
            model: For metrics of lists, `model(train, users)` returns recommendations for the users of `test`,
                else of `train`. For metrics of predictions, `model(train, pairs)` returns predictions for the test
                pairs, and for each of those users with each target item that is new to them.
            kind: As in `perturb`.
            strengths: Numbers of profiles, deviations of noise or shares of rows. 0 shows the model's own noise.
            metrics: prediction_shift, target_hit_ratio, rank_stability, or any other, whose change is then given.
        """
        # These need narwhals, which is slow to import.
        from recgauge import _stress
        from recgauge._cross_validation import output_kind
        from recgauge._tables.frames import read_columns
        from recgauge._tables.subsets import take

        check_names(options, StressOptions)
        scoring, targets = only(options, ScoringOptions), id_texts(options.get("target_items"))
        scoring_fields(scoring)  # It refuses a malformed trade-off.
        asked = self._checked_metrics(metrics, options)
        output = output_kind(asked, self.list_metrics())
        varied = _VARIED.get(str(kind).strip().lower(), "profiles")
        plans = {each: {**only(options, PerturbOptions), varied: each} for each in _ascending(strengths)}
        own = {key: name for key, name in (columns or {}).items() if _is_of_interactions(key)}
        train, test = as_columns(TableKey("train"), train, columns), as_columns(TableKey("test"), test, columns)
        sent = {name: self.upload(table) for name, table in (("train", train), ("test", test)) if table is not None}

        # Try every perturbation first, so that a bad request is refused before hours go into training.
        for plan in reversed(plans.values()):
            weakest = self._perturb(sent.get("train"), kind, sent.get("test"), own, plan)
        self._require_tables(asked, output, sent, targets)

        tables = {
            name: self.download(each) if _in_memory(each) is None else _in_memory(each) for name, each in sent.items()
        }
        headers = {table_key(table).kind: dict(table.columns) for table in weakest.provenance.tables}
        if output == "recommendations":
            wanted = _stress.users_to_serve(tables, headers)
        else:
            wanted = _stress.pairs_to_predict(tables, headers, targets)

        def run(table: Any) -> Upload:
            made = as_columns(TableKey(output), model(table, copy.deepcopy(wanted)), columns)
            return self.upload(read_columns("the model's output", made))

        points = []
        with progress("Stress-testing", len(plans) + 1, self._sender.show_progress) as advance:
            original = run(take(tables["train"], np.arange(weakest.provenance.tables[0].rows)))
            advance(1)
            for strength, plan in plans.items():
                retrained = run(self.perturb(sent["train"], kind, test=sent.get("test"), columns=own, **plan).train)
                given: dict[str, Any] = {**sent, output: original, f"perturbed_{output}": retrained, **scoring}
                evaluation = self.evaluate(**given, metrics=asked, columns=columns)
                points.append(perturb_pb2.StressPoint(strength=strength, evaluation=evaluation.reply))
                advance(1)
        return StressTest(
            perturb_pb2.StressCurve(
                kind=weakest.options["kind"],
                varied=varied,
                options={name: value for name, value in weakest.options.items() if name not in ("kind", varied)},
                target_items=targets,
                points=points,
                checks=_stress.merged_checks(points),
                provenance=points[0].evaluation.provenance,
            )
        )

    def _require_tables(
        self, metrics: Sequence[str], output: str, sent: Mapping[str, Upload], targets: Sequence[str]
    ) -> None:
        """Refuse metrics that need a test table or target items, if those were not given."""
        needs = {
            info.name: {table for need in info.tables for table in need.any_of} for info in self.list_metrics().metrics
        }
        for metric in metrics:
            needed = needs[name_of(metric)]
            if "test" not in sent and ("test" in needed or (output == "predictions" and not targets)):
                message = f"test: {metric} needs this table. Pass it, with the columns user and item."
                raise InvalidInput(message, reason="MISSING_TABLE", table="test")
            if "target_items" in needed and not targets:
                raise InvalidInput(f"{metric} needs fake profiles, and their target_items.", reason="INVALID_REQUEST")


def _in_memory(table: Table) -> Any:
    """The caller's dataframe or dict, if there is one."""
    source = table._source if isinstance(table, Upload) else table
    return None if is_file(source) else records_as_columns(source)


def _is_of_interactions(key: str) -> bool:
    """Whether an entry of `columns` is for `train` or `test`, and not for the model's output."""
    table, _, role = key.rpartition(".")
    return table in ("", "train", "test") and role in _INTERACTION_ROLES


def _ascending(strengths: Iterable[float]) -> list[float]:
    """The distinct strengths, from the weakest to the strongest."""
    every = list(strengths) if isinstance(strengths, Iterable) else [strengths]
    if not every or not all(isinstance(each, numbers.Real) for each in every):
        raise InvalidInput("strengths must be one or more numbers, such as [0, 10, 100].", reason="INVALID_REQUEST")
    return sorted({int(each) if float(each).is_integer() else float(each) for each in every})
