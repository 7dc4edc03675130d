"""`recgauge split`."""

import functools
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from recgauge._cli.options import ON_SERVER, Reading, Server, flag, option, usage_error, with_groups
from recgauge._cli.output import Output
from recgauge._saving import save

_STRATEGIES = "random, user_stratified, k_fold, leave_last, temporal, rolling, new_users or prequential."
_FILES = ("train", "test", "validation", "history", "steps")
_TYPED = {".parquet", ".pq", ".arrow", ".feather", ".jsonl", ".ndjson"}


@dataclass(frozen=True)
class SplitFlags:
    """The flags for the client's `SplitOptions`."""

    seed: Annotated[int, option("N", "Decides what is left to chance. Default: 0.", min=0, max=2**32 - 1)] = 0
    test_fraction: Annotated[float | None, option("SHARE", "The share to hold out. Default: 0.2.")] = None
    n: Annotated[int | None, option("N", "The rows to hold out of each user.", "--n", "-n")] = None
    folds: Annotated[int | None, option("N", "The number of folds. Default: 5.")] = None
    at: Annotated[str | None, option("TIME", "When the test set starts: a number or an ISO 8601 time.")] = None
    window: Annotated[str | None, option("LENGTH", "For rolling: each window's length, such as 7d.")] = None
    gap: Annotated[str | None, option("LENGTH", "For rolling: the time left out before each window.")] = None
    order: Annotated[str | None, option("rows", "Take the file's order as time, in place of timestamps.")] = None
    keep_together: Annotated[str | None, option("COLUMN", "Never cut these baskets or sessions. -n counts them.")] = (
        None
    )
    list_by: Annotated[str | None, option("COLUMN", "For prequential: add this column of steps to test.")] = None
    stratified: Annotated[bool, flag("--stratified", "For k_fold: deal each user's rows evenly.")] = False
    new_users: Annotated[bool, flag("--new-users", "For prequential: hold out whole users.")] = False
    history: Annotated[int | None, option("N", "The first rows of each held-out user to reveal.")] = None
    validation_fraction: Annotated[float | None, option("SHARE", "The share to hold out for validation.")] = None
    validation_n: Annotated[int | None, option("N", "The same, as rows of each user.")] = None
    validation_at: Annotated[str | None, option("TIME", "The same, as the time at which it starts.")] = None
    min_user_rows: Annotated[int | None, option("N", "First drop users with fewer rows (k-core).")] = None
    min_item_rows: Annotated[int | None, option("N", "First drop items with fewer rows (k-core).")] = None
    drop_cold_users: Annotated[bool, flag("--drop-cold-users", "Drop held-out users who are not in train.")] = False
    drop_cold_items: Annotated[bool, flag("--drop-cold-items", "Drop held-out items that are not in train.")] = False
    drop_repeats: Annotated[bool, flag("--drop-repeats", "Drop held-out pairs that are in train.")] = False
    repeats_normal: Annotated[bool, flag("--repeats-normal", "Users return to items, so a repeat is no leak.")] = False


@with_groups
def split(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Interactions: user, item, [timestamp], and more.")],
    strategy: Annotated[str, option("NAME", _STRATEGIES)],
    out: Annotated[Path, option("DIR", "Where to write train and test: as CSV, or as Parquet if FILE has types.")],
    flags: SplitFlags,
    server: Server,
    reading: Reading,
    output: Output,
    force: Annotated[bool, flag("--force", "Replace the files of an earlier split.")] = False,
) -> None:
    """Hold out interactions, and audit the split for leaks.

    \b
    recgauge split ratings.csv --strategy temporal --at 2024-10-01 --out split
    recgauge split ratings.csv --strategy k_fold --folds 5 --stratified \\
        --out folds
    recgauge split server:events --strategy leave_last \\
        --out server:events-split --server host:50051
    """
    tables = reading.files(interactions=file)
    if file.startswith(ON_SERVER):
        with server.connect() as gauge:
            options: dict[str, Any] = {**vars(flags), "out": str(out).removeprefix(ON_SERVER)}
            written = gauge.split(tables["interactions"], strategy, columns=reading.columns, **options)
        output.show(written)
        print(f"The server wrote {Path(written.reply.folds[0].train.location).parents[1]}.", file=sys.stderr)
        return
    # Unlike pathlib's, this test does not raise on a path that cannot be looked up.
    is_folder = os.path.isdir
    with server.connect() as gauge:
        from recgauge._replies.split import PARTS
        from recgauge._results.kinds import Split

        reply = gauge._split(tables["interactions"], strategy, reading.columns, vars(flags))
        form = reply.file_format or _format_for_older_server(file)
        files = {}
        for number, fold in enumerate(reply.folds):
            ids = {part: getattr(fold, part).upload_id for part in PARTS if fold.HasField(part)}
            if reply.options["strategy"] == "prequential":
                ids["steps"] = f"{fold.test.upload_id}.rows"
            prefix = f"fold_{number}/" if len(reply.folds) > 1 else ""
            for name, upload_id in ids.items():
                files[f"{prefix}{name}.{form}"] = functools.partial(gauge._sender.download_file, upload_id, form)
        patterns = [f"{place}{name}.{form}" for name in _FILES for place in ("", "fold_*/")]
        earlier = {path for pattern in patterns for path in out.glob(pattern)} if is_folder(out) else set()
        if stale := sorted(earlier - {out / name for name in files}):
            raise usage_error(f"{stale[0]} would pass for a part of this split. Remove it, or choose another --out.")
        save(out, files, force)
    output.show(Split(reply))
    print(f"Wrote {len(files)} files in {out}.", file=sys.stderr)


def _format_for_older_server(file: str) -> str:
    """The format of the parts, told from the file's name, for a server whose reply does not state it."""
    is_typed = os.path.isdir(file) or _TYPED.intersection(Path(file.lower()).suffixes)  # noqa: PTH112 - As above.
    return "parquet" if is_typed else "csv"
