"""`recgauge compare`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

from recgauge._cli.experiment import Experiment
from recgauge._cli.gates import FailIf
from recgauge._cli.options import Reading, Server, files_by_name, flag, option, usage_error, with_groups
from recgauge._cli.output import LeaderboardOutput, Output
from recgauge._cli.scoring import AreRuns, Confidence, Metrics, Scoring
from recgauge._tables.keys import TableKey

if TYPE_CHECKING:
    from recgauge._client import Client
    from recgauge._results.kinds import Comparison

_OUTPUTS = ("recommendations", "predictions", "scores", "perturbed_recommendations", "perturbed_predictions")


@dataclass(frozen=True)
class Offline:
    """The systems of an offline comparison, and how their differences are tested."""

    recommendations: Annotated[list[str] | None, option("NAME=FILE", "A system's lists. Repeat it for each.")] = None
    predictions: Annotated[list[str] | None, option("NAME=FILE", "A system's predictions.")] = None
    scores: Annotated[list[str] | None, option("NAME=FILE", "A system's own scores: user, [fold], metrics.")] = None
    perturbed_recommendations: Annotated[list[str] | None, option("NAME=FILE", "Its lists after a perturbation.")] = (
        None
    )
    perturbed_predictions: Annotated[list[str] | None, option("NAME=FILE", "The same for predictions.")] = None
    runs: AreRuns = False
    resamples: Annotated[int | None, option("N", "For randomisation. Default: 10000.")] = None
    seed: Annotated[int, option("N", "For randomisation. Default: 0.", min=0, max=2**32 - 1)] = 0
    test_train_ratio: Annotated[float | None, option("RATIO", "For scores that are one per fold.")] = None
    per_user: Annotated[bool, flag("--per-user", "With --json, add each user's own values and differences.")] = False
    worst: Annotated[int | None, option("N", "Show the N users or lists for which a system loses most.", min=0)] = None

    @property
    def systems(self) -> set[str]:
        return {name for kind in _OUTPUTS for name in _named(getattr(self, kind) or (), kind)}

    def run(self, gauge: "Client", reading: Reading, scoring: Scoring, **shared: Any) -> "Comparison":
        named = {kind: _named(getattr(self, kind) or (), kind) for kind in _OUTPUTS}
        self._check_runs(named)
        paths: dict[TableKey, str | list[str] | None] = {TableKey(kind): path for kind, path in scoring.paths.items()}
        paths |= {TableKey(kind, system): path for kind, own in named.items() for system, path in own.items()}
        found = reading.tables(paths)
        tables = {key.kind: table for key, table in found.items() if key.system is None}
        outputs = {kind: {system: found[TableKey(kind, system)] for system in own} for kind, own in named.items()}
        own = {name: value for name, value in vars(self).items() if name != "runs"}
        return gauge.compare(**{**own, **outputs}, **tables, **scoring.options, **shared)

    def _check_runs(self, named: Mapping[str, Mapping[str, Sequence[str]]]) -> None:
        """Refuse a name that has several files without --runs, since that may be a slip, and the reverse."""
        repeated = [(kind, name) for kind, own in named.items() for name, paths in own.items() if len(paths) > 1]
        if repeated and not self.runs:
            kind, name = repeated[0]
            raise usage_error(
                f"Write {_form(kind)}, with a name of its own for each file, but {name!r} has several. "
                "If they are its training runs, add --runs."
            )
        if self.runs and not repeated:
            raise usage_error("--runs needs a system with several files. Give its runs one name: new=a.csv, new=b.csv.")


def _named(entries: Sequence[str], kind: str) -> dict[str, list[str]]:
    return files_by_name(entries, _form(kind))


def _form(kind: str) -> str:
    return f"--{kind.replace('_', '-')} NAME=FILE"


Primary = Annotated[str | None, option("SPEC", "The metric on which a system must be better to ship.")]
Guardrails = Annotated[
    list[str] | None,
    option("SPEC=MARGIN", "The most that a metric may lose, such as recall@20=2%.", "--guardrail", "--guardrails"),
]


@dataclass(frozen=True)
class Verdicts:
    """The options that say how differences are judged, offline or in an experiment."""

    control: Annotated[str | None, option("NAME", "What the others are compared with. Default: the first.")] = None
    primary: Primary = None
    guardrails: Guardrails = None
    threshold: Annotated[
        list[str] | None, option("[METRIC=]SIZE", "The smallest difference that matters, such as 0.01 or 2%.")
    ] = None
    adjustment: Annotated[str | None, option("NAME", "holm (the default), benjamini_hochberg or none.")] = None
    all_pairs: Annotated[bool, flag("--all-pairs", "Compare every pair, not only each with the control.")] = False
    lower_is_better: Annotated[list[str] | None, option("METRIC", "An outcome of which less is better.")] = None

    def options(self, metrics: Sequence[str]) -> dict[str, Any]:
        """These options as the client's `VerdictOptions`."""
        from recgauge._options import named_metrics  # It needs NumPy, which is slow to import.

        metrics = named_metrics(metrics, vars(self))
        thresholds: dict[str, float | str] = {}
        for entry in sorted(self.threshold or (), key=lambda entry: "=" in entry):
            metric, _, size = entry.rpartition("=")
            if not (metric or metrics):
                raise usage_error("A threshold is in a metric's own unit, so name the metric with -m.")
            try:
                number = float(size.strip().removesuffix("%"))
            except ValueError:
                raise usage_error(f"Write --threshold 0.01 or --threshold METRIC=0.01, not {entry!r}.") from None
            thresholds |= dict.fromkeys([metric] if metric else metrics, size if "%" in size else number)
        return {**vars(self), "threshold": thresholds, "guardrails": guardrail_margins(self.guardrails)}


def guardrail_margins(entries: Sequence[str] | None) -> dict[str, str]:
    """Each guardrail's margin, from the --guardrail options."""
    guardrails = dict(map(_guardrail, entries or ()))
    if len(guardrails) < len(entries or ()):
        raise usage_error("--guardrail names a metric twice. Give each metric one margin.")
    return guardrails


def _guardrail(entry: str) -> tuple[str, str]:
    metric, _, margin = entry.rpartition("=")
    if not metric or ")" in margin:
        raise usage_error(f"Write --guardrail METRIC=0.01 or --guardrail METRIC=2%, not {entry!r}.")
    return metric, margin


def _given(group: Offline | Scoring | Experiment) -> dict[str, Any]:
    """The options of a group that do not have their defaults."""
    defaults = vars(type(group)())
    return {name: value for name, value in vars(group).items() if value != defaults[name]}


def _also_for(experiment: Experiment, given: dict[str, Any]) -> dict[str, Any]:
    """These options of the offline design, which are refused unless an experiment takes them too."""
    from recgauge._calls.experiments import ExperimentOptions  # It needs NumPy, which is slow to import.

    if misplaced := [name for name in given if name not in ExperimentOptions.__annotations__]:
        offline, online = (f"--{name.replace('_', '-')}" for name in (misplaced[0], next(iter(_given(experiment)))))
        raise usage_error(
            f"{offline} is an option of a comparison on one test set, and {online} of an experiment. "
            "Give the options of one of them, not both."
        )
    return given


@with_groups
def compare(
    *,
    metric: Metrics = None,
    method: Annotated[
        str | None,
        option(
            "NAME", "closed_form (the default), randomisation or paired_t. In an experiment, guarded_welch or welch."
        ),
    ] = None,
    offline: Offline,
    scoring: Scoring,
    experiment: Experiment,
    interleaved: Annotated[
        str | None, option("FILE", "An interleaving test's log: user, request, position, item, team, outcomes.")
    ] = None,
    verdicts: Verdicts,
    confidence: Confidence = None,
    gate: FailIf,
    output: Output,
    board: LeaderboardOutput,
    reading: Reading,
    server: Server,
) -> None:
    """Say whether one system is really better, offline or in an A/B test.

    \b
    recgauge compare --test test.csv --recommendations old=a.csv \\
        --recommendations new=b.csv -m ndcg@10 --fail-if worse
    recgauge compare --experiment log.csv --control A --assignment random \\
        -m clicks
    recgauge compare --interleaved served.csv --control A -m click
    """
    is_alone = (offline, scoring, experiment) == (Offline(), Scoring(), Experiment(missing=experiment.missing))
    if interleaved and (method or not is_alone):
        raise usage_error(
            "--interleaved takes no other table, no --method, and of an A/B test's options only --missing."
        )
    is_online = experiment != Experiment()
    of_both_designs = _also_for(experiment, {**_given(offline), **_given(scoring)}) if is_online else {}
    if offline.per_user and not output.json:
        raise usage_error("--per-user needs --json, since the table has no place for the values. Or ask for --worst.")
    gate.check_decision(verdicts.primary or verdicts.guardrails)
    shared = {"metrics": metric, "columns": reading.columns, "confidence": confidence, **verdicts.options(metric or ())}
    with server.connect() as gauge:
        if interleaved:
            result = gauge.compare_interleaved(**reading.files(log=interleaved), missing=experiment.missing, **shared)
        elif is_online:
            result = experiment.run(gauge, reading, method, **shared, **of_both_designs)
        else:
            result = offline.run(gauge, reading, scoring, method=method, **shared)
            scoring.save_lists(gauge, result)
    output.show(result)
    board.write(result)
    gate.enforce(result, offline.systems if scoring.baselines else None)
