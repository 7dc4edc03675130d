"""`recgauge simulate`."""

import csv
import functools
import io
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any

from recgauge._cli.options import Server, flag, option, pairs, usage_error, with_groups
from recgauge._saving import save


@with_groups
def simulate(
    out: Annotated[Path, option("DIR", "Where to write the CSV files.")],
    server: Server,
    users: Annotated[int | None, option("N", "Default: 1000.")] = None,
    items: Annotated[int | None, option("N", "Default: 500.")] = None,
    rows_per_user: Annotated[float | None, option("N", "On average. Default: 20.")] = None,
    outcome: Annotated[str, option("KIND", "rating (one to five stars, the default) or binary.")] = "rating",
    model: Annotated[list[str] | None, option("NAME=QUALITY", "From 0 to 1. Default: weak=0.5 and strong=0.9.")] = None,
    k: Annotated[int | None, option("N", "The length of the models' lists. Default: 10.", "--k", "-k")] = None,
    seed: Annotated[int, option("N", "Default: 0.", min=0, max=2**32 - 1)] = 0,
    sessions_per_user: Annotated[float | None, option("N", "Make sessions, this many on average.")] = None,
    repeat_share: Annotated[float | None, option("SHARE", "With sessions: rows that repeat. Default: 0.3.")] = None,
    loses_on: Annotated[
        list[str] | None, option("NAME=SLICE", "With sessions: a device or category on which a model is worse.")
    ] = None,
    experiment: Annotated[bool, flag("--experiment", "Write an A/B test instead, by default of 10000 users.")] = False,
    days: Annotated[int | None, option("N", "How long the experiment runs. Default: 28.")] = None,
    effect: Annotated[float | None, option("LIFT", "The experiment's relative lift. Default: 0.1.")] = None,
    effect_on: Annotated[list[str] | None, option("DEVICE=LIFT", "Its own effect on phone, desktop or tv.")] = None,
    half_life: Annotated[float | None, option("DAYS", "The effect halves in this time. Default: never.")] = None,
    feedback: Annotated[
        bool, flag("--feedback", "Write biased clicks and ratings instead, by default of 2000 users and 20 items.")
    ] = False,
    requests_per_user: Annotated[float | None, option("N", "With --feedback: lists shown. Default: 20.")] = None,
    exploration: Annotated[float | None, option("SHARE", "With --feedback: random lists. Default: 0.3.")] = None,
    force: Annotated[bool, flag("--force", "Replace existing files.")] = False,
) -> None:
    """Write synthetic data with a known truth, and the output of made-up models.

    \b
    recgauge simulate --out synthetic --users 5000 --model old=0.8 \\
        --model new=0.85
    recgauge simulate --out visits --sessions-per-user 8 --loses-on strong=tv
    recgauge simulate --out ab --experiment --effect 0.2 --half-life 3
    recgauge simulate --out logged --feedback --exploration 0.2
    """
    describes_models = outcome != "rating" or _any_set(rows_per_user, model, sessions_per_user, repeat_share, loses_on)
    describes_experiment = _any_set(days, effect, effect_on, half_life)
    if feedback:
        if experiment or describes_experiment or describes_models:
            raise usage_error(
                "--feedback takes only --users, --items, --requests-per-user, --k, --exploration and --seed."
            )
        with server.connect() as gauge:
            from recgauge._replies.simulation import FEEDBACK_OUTPUTS, FEEDBACK_TABLES

            logged = gauge.simulate_feedback(
                users=users, items=items, requests_per_user=requests_per_user, k=k, exploration=exploration, seed=seed
            )
        _write(_tables(logged, FEEDBACK_TABLES, FEEDBACK_OUTPUTS), logged.notice, out, force)
        return
    if _any_set(requests_per_user, exploration):
        raise usage_error("--requests-per-user and --exploration describe logged feedback. Add --feedback.")
    if experiment:
        if describes_models or _any_set(items, k):
            raise usage_error("--experiment takes only --users, --days, --effect, --effect-on, --half-life and --seed.")
        effects = _effects(effect_on)
        with server.connect() as gauge:
            from recgauge._replies.simulation import EXPERIMENT_TABLES

            test = gauge.simulate_experiment(
                users=users, days=days, effect=effect, effect_on=effects, half_life=half_life, seed=seed
            )
        _write(_tables(test, EXPERIMENT_TABLES), test.notice, out, force)
        return
    if describes_experiment:
        raise usage_error("--days, --effect, --effect-on and --half-life describe an A/B test. Add --experiment.")
    models = pairs(model, "--model NAME=QUALITY")
    if not all(re.fullmatch(r"[\w-]+=(\d+\.?\d*|\.\d+)", entry) for entry in model or ()):
        raise usage_error("Write --model NAME=QUALITY, with a name of letters and digits and a quality from 0 to 1.")
    weaknesses = pairs(loses_on, "--loses-on NAME=SLICE")
    with server.connect() as gauge:
        from recgauge._replies.simulation import OUTPUTS, TABLES

        qualities = {name: float(quality) for name, quality in models.items()}
        made = gauge.simulate(
            users=users,
            items=items,
            rows_per_user=rows_per_user,
            outcome=outcome,
            models=qualities,
            k=k,
            seed=seed,
            sessions_per_user=sessions_per_user,
            repeat_share=repeat_share,
            loses_on=weaknesses,
        )
    _write(_tables(made, TABLES, OUTPUTS), made.notice, out, force)


def _any_set(*options: object) -> bool:
    return any(each is not None for each in options)


def _tables(made: object, names: Sequence[str], outputs: Sequence[str] = ()) -> dict[str, Mapping[str, Any]]:
    """A simulation's tables, by the stems of their files. Each of `outputs` holds a table for every model."""
    tables = {name: getattr(made, name) for name in names}
    return tables | {f"{kind}_{name}": table for kind in outputs for name, table in getattr(made, kind).items()}


def _effects(entries: list[str] | None) -> dict[str, float]:
    try:
        return {device: float(lift) for device, lift in pairs(entries, "--effect-on DEVICE=LIFT").items()}
    except ValueError:
        raise usage_error("Write --effect-on DEVICE=LIFT once for each device, as in tv=-0.2.") from None


def _write(tables: Mapping[str, Mapping[str, Any]], notice: str, out: Path, force: bool) -> None:
    save(out, {f"{name}.csv": functools.partial(_as_csv, table) for name, table in tables.items()}, force)
    print(notice, *(out / f"{name}.csv" for name in tables), sep="\n")


def _as_csv(table: Mapping[str, Any]) -> bytes:
    text = io.StringIO()
    columns = [
        [row.tolist() for row in values] if name == "factors" else values.tolist() for name, values in table.items()
    ]
    csv.writer(text, lineterminator="\n").writerows([list(table), *zip(*columns, strict=True)])
    return text.getvalue().encode()
