"""`recgauge perturb`."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer

from recgauge._cli.options import Reading, Server, flag, option, usage_error, with_groups
from recgauge._cli.output import Output
from recgauge._saving import refuse_existing, save


@dataclass(frozen=True)
class PerturbFlags:
    """The flags for the client's `PerturbOptions`."""

    seed: Annotated[int, option("N", "Decides what is left to chance. Default: 0.", min=0, max=2**32 - 1)] = 0
    target_items: Annotated[
        list[str] | None,
        option("ID", "An item that fake profiles push or bury. Repeat it.", "--target-item", "--target-items"),
    ] = None
    goal: Annotated[str | None, option("NAME", "push (the default) or bury.")] = None
    profiles: Annotated[int | None, option("N", "The fake profiles to add. Default: 1% of the users.")] = None
    fillers: Annotated[int | None, option("N", "The other items that each rates. Default: as a mean user.")] = None
    popular_items: Annotated[int | None, option("N", "For bandwagon: the popular items in each. Default: 5.")] = None
    noise: Annotated[float | None, option("SIZE", "For noise: its standard deviation, in the ratings' unit.")] = None
    fraction: Annotated[float | None, option("SHARE", "For drop: the share of rows.")] = None


@with_groups
def perturb(
    file: Annotated[str, typer.Argument(metavar="FILE", help="Training data: user, item, [rating], and more.")],
    kind: Annotated[str, option("NAME", "random, average or bandwagon, for fake profiles; noise; or drop.")],
    out: Annotated[Path, option("FILE", "Where to write the copy, as .csv or .parquet.")],
    flags: PerturbFlags,
    server: Server,
    reading: Reading,
    output: Output,
    test: Annotated[str | None, option("FILE", "No fake user takes the id of a user in this file.")] = None,
    force: Annotated[bool, flag("--force", "Replace an existing file.")] = False,
) -> None:
    """Copy training data, with fake profiles, rating noise or dropped rows.

    \b
    recgauge perturb train.csv --kind average --target-item 42 --profiles 100 \\
        --out attacked.csv
    recgauge perturb train.csv --kind drop --fraction 0.1 --out thinned.csv
    """
    form = out.suffix.lower().removeprefix(".")
    if form not in ("csv", "parquet"):
        raise usage_error("--out tells the format from the ending: .csv or .parquet.")
    if out.resolve() in [Path(path).resolve() for path in (file, test) if path]:
        raise usage_error("--out names the real data. Choose another file for the copy.")
    refuse_existing([out], force)
    tables = reading.files(train=file, test=test)
    with server.connect() as gauge:
        from recgauge._results.kinds import Perturbation

        reply = gauge._perturb(tables["train"], kind, tables.get("test"), reading.columns, vars(flags))
        result = Perturbation(reply, gauge._fake_users(reply))
        save(out.parent, {out.name: lambda: gauge._sender.download_file(reply.upload_id, form)}, force)
    output.show(result)
    print(f"Wrote {out}.", file=sys.stderr)
