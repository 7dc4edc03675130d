"""Progress bars, shown on standard error when that is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from recgauge._text import printable


def is_shown(wanted: bool) -> bool:
    return bool(wanted and sys.stderr and sys.stderr.isatty())


@contextmanager
def stages(title: str, total: float) -> Iterator[Callable[[str, float, float], None]]:
    """Show a bar, and yield a function that sets its title, the amount done and the total."""
    # Rich is slow to import, and most calls show no bar.
    from rich import progress as bars
    from rich.console import Console

    columns = (bars.TextColumn("{task.description}", markup=False), bars.BarColumn(), bars.TaskProgressColumn())
    with bars.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(printable(title), total=total or None)
        yield lambda title, done, total: bar.update(task, description=printable(title), completed=done, total=total)


@contextmanager
def progress(title: str, total: float, wanted: bool) -> Iterator[Callable[[float], None]]:
    """Show a bar if one is wanted, and yield a function that advances it by an amount."""
    if not is_shown(wanted):
        yield lambda amount: None
        return
    done = 0.0
    with stages(title, total) as show:

        def advance(amount: float) -> None:
            nonlocal done
            done += amount
            show(title, done, total)

        yield advance
