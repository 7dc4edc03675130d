"""`recgauge policies`."""

from dataclasses import dataclass
from typing import Annotated, Any

from recgauge._cli.compare import Verdicts
from recgauge._cli.gates import FailIf
from recgauge._cli.options import Reading, Server, named_files, option, usage_error, with_groups
from recgauge._cli.output import LeaderboardOutput, Output
from recgauge._cli.scoring import Confidence
from recgauge._tables.keys import TableKey


@dataclass(frozen=True)
class Tables:
    """The log, and the tables that it is weighed by."""

    log: Annotated[str | None, option("FILE", "[user], [request], item, [position], propensity, rewards.")] = None
    policy: Annotated[
        list[str] | None,
        option("NAME=FILE", "A policy's probabilities, or its lists. Repeat it for each.", "--policy", "--policies"),
    ] = None
    predictions: Annotated[str | None, option("FILE", "Predicted rewards: [user], item, [position], prediction.")] = (
        None
    )
    logger: Annotated[str | None, option("FILE", "The logging policy's probabilities, to check support.")] = None

    def read(self, reading: Reading) -> dict[str, Any]:
        """The tables as the arguments of `compare_policies`."""
        if not (self.log and self.policy):
            raise usage_error("Give --log FILE, and --policy NAME=FILE for each policy to value.")
        named = named_files(self.policy, "--policy NAME=FILE")
        paths = {TableKey(kind): getattr(self, kind) for kind in ("log", "predictions", "logger")}
        found = reading.tables(paths | {TableKey("policy", name): path for name, path in named.items()})
        tables = {key.kind: table for key, table in found.items() if key.system is None}
        return tables | {"policies": {name: found[TableKey("policy", name)] for name in named}}


@dataclass(frozen=True)
class Estimation:
    """How the policies are valued."""

    estimator: Annotated[
        str | None,
        option("NAME", "ips, snips, direct, dr, sndr or position_based. Default: snips, or sndr with --predictions."),
    ] = None
    clip: Annotated[float | None, option("WEIGHT", "The most that a row may weigh.")] = None
    position_bias: Annotated[
        list[str] | None, option("A,B,C", "For position_based: the chance that each position is seen.")
    ] = None
    segment_by: Annotated[list[str] | None, option("COLUMN", "A column of the log that no policy changes.")] = None
    cluster_by: Annotated[str | None, option("COLUMN", "What the intervals are over. Default: the user.")] = None
    missing: Annotated[str | None, option("RULE", "For a missing reward: refuse (the default) or zero.")] = None

    def options(self) -> dict[str, Any]:
        try:
            chances = [float(each) for entry in self.position_bias or () for each in entry.split(",")]
        except ValueError:
            raise usage_error("Write the chances as numbers: --position-bias 1,0.6,0.4.") from None
        return {**vars(self), "position_bias": chances}


@with_groups
def policies(
    *,
    tables: Tables,
    metric: Annotated[
        list[str] | None, option("COLUMN", "A column of rewards. May be repeated.", "--metric", "--metrics", "-m")
    ] = None,
    estimation: Estimation,
    verdicts: Verdicts,
    confidence: Confidence = None,
    gate: FailIf,
    output: Output,
    board: LeaderboardOutput,
    reading: Reading,
    server: Server,
) -> None:
    """Say what policies would have earned, from a log with propensities.

    The policy that made the log is called "logged", and is the first.

    \b
    recgauge policies --log log.csv --policy new=lists.csv -m click
    recgauge policies --log log.csv --policy new=probabilities.csv \\
        --logger old.csv --primary click --guardrail revenue=2%
    """
    gate.check_decision(verdicts.primary or verdicts.guardrails)
    arguments = {**tables.read(reading), **estimation.options(), **verdicts.options(metric or ())}
    with server.connect() as gauge:
        result = gauge.compare_policies(**arguments, metrics=metric, columns=reading.columns, confidence=confidence)
    output.show(result)
    board.write(result)
    gate.enforce(result, None)
