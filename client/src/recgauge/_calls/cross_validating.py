"""Cross-validating one model, or comparing several, on the folds of one split."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Unpack, overload

from recgauge._calls.comparing import ComparingCalls
from recgauge._calls.splitting import SplittingCalls
from recgauge._errors import InvalidInput
from recgauge._options import (
    CrossValidationOptions,
    ScoringOptions,
    SplitOptions,
    VerdictOptions,
    check_names,
    lists_options,
    named_metrics,
    only,
)
from recgauge._results.kinds import Comparison, Evaluation
from recgauge._results.origin import remembers_call
from recgauge._tables.sources import Location, Runs, Table

Model = Callable[..., Table]
Seeds = Iterable[int] | Mapping[str, Iterable[int]] | None


class CrossValidatingCalls(SplittingCalls, ComparingCalls):
    """The method that runs the caller's models on each fold."""

    @overload
    def cross_validate(
        self,
        model: Model,
        interactions: Table,
        *,
        metrics: str | Sequence[str] | None = None,
        strategy: str = "k_fold",
        seeds: Seeds = None,
        columns: Mapping[str, str] | None = None,
        per_user: bool = False,
        **options: Unpack[CrossValidationOptions],
    ) -> Evaluation: ...

    @overload
    def cross_validate(
        self,
        model: Mapping[str, Model],
        interactions: Table,
        *,
        metrics: str | Sequence[str] | None = None,
        strategy: str = "k_fold",
        seeds: Seeds = None,
        columns: Mapping[str, str] | None = None,
        **options: Unpack[CrossValidationOptions],
    ) -> Comparison: ...

    @remembers_call
    @lists_options
    def cross_validate(
        self,
        model: Model | Mapping[str, Model],
        interactions: Table,
        *,
        metrics: str | Sequence[str] | None = None,
        strategy: str = "k_fold",
        seeds: Seeds = None,
        columns: Mapping[str, str] | None = None,
        per_user: bool = False,
        **options: Unpack[CrossValidationOptions],
    ) -> Evaluation | Comparison:
        """Split, run `model` on each fold, and pool the out-of-fold results by user.

        For metrics of lists, `model(train, users)` returns recommendations for an array of users. For metrics of
        predictions, `model(train, pairs)` returns predictions for a table of users and items.

        With `keep_together`, a user's list is scored once for each of their held-out baskets. For prequential,
        `list_by="step"` scores each step as a list.

        Args:
            model: One model or, for a `Comparison`, several by name. The first of those is the control.
            seeds: The seeds of the training runs. A model is then called with `seed=`, once for each. Give them by
                name, as in {"bpr": [0, 1, 2]}, if only some models take one. The option `seed` is the split's.
        """
        from recgauge import _cross_validation as loop  # It needs narwhals, which is slow to import.

        check_names(options, CrossValidationOptions)
        if isinstance(interactions, Location):
            raise _invalid(
                "The model needs its rows here. Split the Location, and evaluate the folds with a `fold` column."
            )
        catalog = self.list_metrics()
        if isinstance(model, Mapping):
            models, texts = model, self._checked_comparison(list(model), metrics, per_user, options)
        else:
            models, texts = {"": model}, self._checked_evaluation(metrics, options)
        if not texts:
            raise _invalid("Name the metrics, since they say whether a model is asked for lists or for predictions.")
        trainings = _trainings(models, seeds, catalog.limits.get("max_runs", 1))
        kind = loop.output_kind(texts, catalog)
        own = {role: name for role, name in (columns or {}).items() if role in ("user", "item", "timestamp")}
        list_by = loop.list_column(options, kind)
        splitting = {**only(options, SplitOptions), "list_by": loop.step_column(options, strategy)}
        split = self.split(interactions, strategy, columns=own, **splitting)
        folds = loop.CrossValidation(split, kind, list_by, options.get("baselines", False), columns)
        tables, outputs = folds.tables(trainings, catalog.limits["max_folds"], self._sender.show_progress)
        systems = {name: Runs(runs) if len(runs) > 1 else runs[0] for name, runs in outputs.items()}
        shared = {**tables, **only(options, ScoringOptions), "list_by": list_by, "metrics": metrics, "columns": columns}
        if isinstance(model, Mapping):
            return self.compare(**{**shared, **only(options, VerdictOptions), kind: systems})
        return self.evaluate(**{**shared, kind: systems[""]}, per_user=per_user)

    def _checked_evaluation(self, metrics: str | Sequence[str] | None, options: Mapping[str, Any]) -> list[str]:
        """The metric texts, once the server has accepted them for one model."""
        misplaced = [name for name in only(options, VerdictOptions) if name not in ScoringOptions.__annotations__]
        if misplaced:
            raise _invalid(
                f'{misplaced[0]} is for a comparison. Pass the models by name, as in {{"old": a, "new": b}}.'
            )
        return self._checked_metrics(metrics, options) if metrics else []

    def _checked_comparison(
        self, names: Sequence[str], metrics: str | Sequence[str] | None, per_user: bool, options: Mapping[str, Any]
    ) -> list[str]:
        """The texts of all the metrics, once the server has accepted them with the models' names and the margins.

        It checks those before it asks for tables, so a mistake is refused before hours go into training.
        """
        if not names:
            raise _invalid('The dict of models is empty. Pass them by name, as in {"old": a, "new": b}.')
        if per_user:
            raise _invalid("per_user is for one model. Leave it out of a comparison.")
        asked = {name: options[name] for name in ("convention", "baselines", "trade_off", "cutoffs") if name in options}
        texts = [*named_metrics(metrics, options), *(options.get("guardrails") or ())]
        try:
            if texts:
                asked |= only(options, VerdictOptions)
                self.compare(recommendations=dict.fromkeys(names), metrics=metrics, **asked)
        except InvalidInput as error:
            if error.reason != "MISSING_TABLE":
                raise
        return texts


def _trainings(models: Mapping[str, Model], seeds: Seeds, most_runs: int) -> dict[str, list[Model]]:
    """For each model, a function for each of its training runs."""
    by_name: dict[str, list[int]] = {}
    if isinstance(seeds, Mapping):
        by_name = {name: _checked_seeds(own, most_runs) for name, own in seeds.items()}
    elif seeds is not None:
        by_name = dict.fromkeys(models, _checked_seeds(seeds, most_runs))
    if unknown := [name for name in by_name if name not in models]:
        raise _invalid(f"seeds names {unknown[0]!r}, but no model has that name.")
    return {
        name: [functools.partial(model, seed=seed) for seed in by_name[name]] if name in by_name else [model]
        for name, model in models.items()
    }


def _checked_seeds(seeds: Iterable[int], most_runs: int) -> list[int]:
    every = list(seeds) if isinstance(seeds, Iterable) and not isinstance(seeds, str) else []
    if not every or len(set(every)) < len(every):
        raise _invalid("seeds is a list of different seeds, one for each training run, such as [0, 1, 2].")
    if len(every) > most_runs:
        problem = (
            f"{len(every):,} seeds are past the limit of {most_runs:,}. Start the server with a higher --max-runs."
        )
        raise InvalidInput(problem, reason="LIMIT_EXCEEDED")
    return every


def _invalid(message: str) -> InvalidInput:
    return InvalidInput(message, reason="INVALID_REQUEST")
