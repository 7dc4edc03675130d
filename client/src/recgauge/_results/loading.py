"""Loads a saved reply as a result. Every release opens what earlier ones saved."""

import json
import os
from pathlib import Path
from typing import Any

from google.protobuf import json_format

from recgauge._errors import InvalidInput
from recgauge._results.base import Result
from recgauge._results.kinds import (
    Comparison,
    Evaluation,
    MetricValidation,
    Perturbation,
    SampleSize,
    Split,
    StressTest,
)
from recgauge._results.origin import file_origin
from recgauge._tables import wire
from recgauge.v1 import compare_pb2, evaluate_pb2, perturb_pb2, split_pb2

_CURE = "Save a reply with --json, --export FILE.json or result.to_json()."


def _comparison(reply: compare_pb2.CompareResponse) -> Comparison:
    tables = [each.per_user for each in reply.differences]
    tables += [result.per_user for system in reply.systems for result in system.results]
    has_ids = any(table.upload_id for table in tables)
    return Comparison(reply, None if has_ids else lambda table: wire.decode([table.columns]))


def _evaluation(reply: evaluate_pb2.EvaluateResponse) -> Evaluation:
    """A saved evaluation, with its per-user values unless another client saved only their expired ids."""
    has_ids = any(result.per_user.upload_id for result in reply.results)
    return Evaluation(reply, None if has_ids else lambda table: wire.decode([table.columns]))


def _perturbation(reply: perturb_pb2.PerturbResponse) -> Perturbation:
    fakes, train = (wire.decode([table.columns]) for table in (reply.fake_users, reply.train))
    return Perturbation(reply, list(fakes.get("user", ())), train or None)


# Proto JSON does not name its message, so each kind is known by a field that no other has.
_KINDS: dict[str, tuple[Any, Any]] = {
    "results": (evaluate_pb2.EvaluateResponse, _evaluation),
    "baselines": (evaluate_pb2.EvaluateResponse, _evaluation),
    "differences": (compare_pb2.CompareResponse, _comparison),
    "sampleSize": (compare_pb2.CompareResponse, SampleSize),
    "sample_size": (compare_pb2.CompareResponse, SampleSize),
    "validation": (compare_pb2.CompareResponse, MetricValidation),
    "folds": (split_pb2.SplitResponse, Split),
    "points": (perturb_pb2.StressCurve, StressTest),
    "sourcesId": (perturb_pb2.PerturbResponse, _perturbation),
    "sources_id": (perturb_pb2.PerturbResponse, _perturbation),
}


def load(path: str | os.PathLike[str]) -> Result:
    """The result whose reply was saved as JSON at `path`. A split comes back with its counts, but not its rows."""
    try:
        saved = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.", reason="UNREADABLE_FILE") from None
    except (ValueError, RecursionError) as error:
        raise _refusal(f"{path} is not JSON ({error}). {_CURE}") from None
    kinds = [kind for field, kind in _KINDS.items() if isinstance(saved, dict) and saved.get(field)]
    if not kinds or "provenance" not in saved:
        known = "an evaluation, comparison, plan, validation, split, perturbation or stress test"
        raise _refusal(f"{path} is not the reply of {known}. {_CURE}")
    message, make_result = kinds[0]
    try:
        reply = json_format.ParseDict(_without_unknown_enums(saved, message.DESCRIPTOR), message())
    except (json_format.ParseError, RecursionError) as error:
        cause = str(error).splitlines()[0][:300].rstrip(". ")
        raise _refusal(f"{path} cannot be read: {cause}. If a later release saved it, upgrade recgauge.") from None
    try:
        result: Result = make_result(reply)
        result._blocks()  # A reply that cannot be shown is refused here, and not when it is printed.
    except (LookupError, TypeError, ValueError, OverflowError):
        raise _refusal(f"{path} lacks a part that every such reply has. {_CURE}") from None
    result._origin = file_origin(Path(path))
    return result


def _without_unknown_enums(saved: Any, message: Any) -> Any:
    """A message's JSON without the enum values that only a later release has, so that they read as "unknown".

    The parser's own switch for this would drop unknown fields too, and those may change what a number means.
    """
    if isinstance(saved, list):
        return [_without_unknown_enums(each, message) for each in saved]
    if not isinstance(saved, dict) or message.GetOptions().map_entry:
        return saved
    kept = {}
    for name, value in saved.items():
        field = message.fields_by_camelcase_name.get(name) or message.fields_by_name.get(name)
        if field and field.enum_type and isinstance(value, str) and value not in field.enum_type.values_by_name:
            continue
        kept[name] = _without_unknown_enums(value, field.message_type) if field and field.message_type else value
    return kept


def _refusal(message: str) -> InvalidInput:
    return InvalidInput(message, reason="UNREADABLE_FILE")
