"""The options of `recgauge compare` for an online experiment."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from recgauge._cli.options import Reading, flag, named_files, option, pairs, usage_error
from recgauge._tables.keys import TableKey

if TYPE_CHECKING:
    from recgauge._client import Client
    from recgauge._results.kinds import Comparison

PlannedShares = Annotated[
    list[str] | None,
    option("GROUP=SHARE", "A group's planned share. Repeat it for each.", "--planned-share", "--planned-shares"),
]
AlwaysValid = Annotated[bool, flag("--always-valid", "For a test that is looked at before its end.")]


def shares(entries: Sequence[str] | None) -> dict[str, float]:
    """Each group's planned share, from the --planned-share options."""
    try:
        return {group: float(share) for group, share in pairs(entries, "--planned-share GROUP=SHARE").items()}
    except ValueError:
        raise usage_error("Write each share as a number: --planned-share A=90 --planned-share B=10.") from None


@dataclass(frozen=True)
class Experiment:
    """An experiment's tables, and how it was run."""

    experiment: Annotated[list[str] | None, option("[GROUP=]FILE", "An experiment's log, or each group's.")] = None
    aggregates: Annotated[str | None, option("FILE", "Instead of a log: group, [metric], count, mean, variance.")] = (
        None
    )
    assignments: Annotated[str | None, option("FILE", "Instead of a log: user, group, timestamp.")] = None
    events: Annotated[str | None, option("FILE", "With --assignments: user, timestamp, [event], outcomes.")] = None
    window: Annotated[str | None, option("LENGTH", "How long a user's events count, such as 7d.")] = None
    until: Annotated[str | None, option("TIME", "The last moment to analyse. Default: the last timestamp.")] = None
    lookback: Annotated[str | None, option("LENGTH", "How far back cuped=before looks. Default: all the way.")] = None
    assignment: Annotated[str | None, option("HOW", "random, or self_selected. An experiment needs it.")] = None
    planned_share: PlannedShares = None
    planned_users: Annotated[int | None, option("N", "The planned size, in all groups together.")] = None
    always_valid: AlwaysValid = False
    covariate: Annotated[
        list[str] | None, option("COLUMN", "Measured beforehand, to check the balance.", "--covariate", "--covariates")
    ] = None
    missing: Annotated[str | None, option("RULE", "For a missing outcome: refuse (the default), drop or zero.")] = None
    experiment_method: Annotated[str | None, option("NAME", "Another name for --method.")] = None

    def run(self, gauge: "Client", reading: Reading, method: str | None, **shared: Any) -> "Comparison":
        """Compare the groups. `shared` holds the metrics, the columns and the `VerdictOptions`."""
        if method and self.experiment_method:
            raise usage_error("--experiment-method is another name for --method. Give one of them.")
        entries = self.experiment or []
        groups = named_files(entries, "--experiment GROUP=FILE") if len(entries) > 1 else {}
        if len(entries) == 1 and not os.path.lexists(entries[0]) and os.path.lexists(entries[0].partition("=")[2]):
            raise usage_error("Give --experiment GROUP=FILE for each group, or --experiment FILE for one log of all.")
        paths: dict[TableKey, str | None] = {TableKey("log", group): path for group, path in groups.items()}
        paths[TableKey("log")] = entries[0] if len(entries) == 1 else None
        paths[TableKey("aggregates")] = self.aggregates
        paths |= {TableKey("assignments"): self.assignments, TableKey("events"): self.events}
        tables = reading.tables(paths)
        return gauge.compare_experiment(
            {group: tables[TableKey("log", group)] for group in groups} or tables.get(TableKey("log")),
            aggregates=tables.get(TableKey("aggregates")),
            assignments=tables.get(TableKey("assignments")),
            events=tables.get(TableKey("events")),
            window=self.window,
            until=self.until,
            lookback=self.lookback,
            assignment=self.assignment,
            planned_shares=shares(self.planned_share),
            planned_users=self.planned_users,
            always_valid=self.always_valid,
            covariates=self.covariate,
            missing=self.missing,
            method=method or self.experiment_method,
            **shared,
        )
