"""What an experiment measures for each user: a column, or a function of one."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from recgauge_plugin import Floats
from recgauge_server.results.metric import Definition, MetricGuide


@dataclass(frozen=True)
class _Function:
    """A function that the text of an experiment's metric may name."""

    usage: str
    arguments: tuple[int, ...]
    options: tuple[str, ...]
    summary: str
    formula: str


_OPTION_MEANINGS = {
    "per_user": "How a user's rows become one outcome: their sum, mean or max.",
    "over": "With rows, the quantile is that of single rows, such as requests, and not of the users' outcomes.",
    "cap": "Outcomes above this quantile of all the users are lowered to it.",
    "cap_at": "Outcomes above this value are lowered to it.",
    "cuped": "What was known before the experiment. The variation that it explains is removed.",
}
_OF_MEANS = ("per_user", "cap", "cap_at", "cuped")


FUNCTIONS = {
    "mean": _Function(
        "mean(x)", (1,), _OF_MEANS, "The mean of the users' outcomes.", "`sum of the users' outcomes / users`"
    ),
    "log": _Function(
        "log(x)",
        (1,),
        _OF_MEANS,
        "The mean of the natural logarithm of the users' outcomes.",
        "`mean over users of ln(outcome)`",
    ),
    "log1p": _Function(
        "log1p(x)",
        (1,),
        _OF_MEANS,
        "The mean of ln(1 + x) over the users' outcomes x.",
        "`mean over users of ln(1 + outcome)`",
    ),
    "ratio": _Function(
        "ratio(x, y)",
        (1, 2),
        ("cuped",),
        "One total over another, or over the number of rows.",
        "`sum of x / sum of y`",
    ),
    "median": _Function(
        "median(x)",
        (1,),
        ("per_user", "over"),
        "The median of the users' outcomes.",
        "`the outcome that half of the users do not pass`",
    ),
    "quantile": _Function(
        "quantile(x, 0.9)",
        (2,),
        ("per_user", "over"),
        "A quantile of the users' outcomes.",
        "`the outcome that the given share of the users do not pass`",
    ),
    "mann_whitney": _Function(
        "mann_whitney(x)",
        (1,),
        ("per_user",),
        "The users' mean rank among all users, from 0 to 1. A difference is the chance that a user of one group "
        "has a higher outcome than one of the other, minus one half.",
        "`difference = P(higher outcome than a user of the control) + P(the same) / 2 - 1/2`",
    ),
}


@dataclass(frozen=True)
class Outcome:
    """One metric of an experiment: a column, the function to apply to it, and that function's options."""

    text: str
    column: str
    function: str = "mean"
    denominator: str = ""
    """The column that a ratio divides by. If empty, the ratio divides by the number of rows."""
    quantile: float | None = None
    per_user: str = "sum"
    cap: float | None = None
    """The quantile, over the users of all groups, at which outcomes are capped."""
    cap_at: float | None = None
    cuped: str = ""
    is_per_user_stated: bool = False
    """Whether the metric's text gives `per_user` itself."""
    over: str = ""
    """It is "rows" for a quantile of single rows. Empty for one of the users' outcomes."""

    @property
    def is_ranked(self) -> bool:
        return self.quantile is not None or self.function == "mann_whitney"

    def with_fixed_cap(self, values: Floats) -> "Outcome":
        """The metric with any `cap` turned into the `cap_at` that it comes to among these users' outcomes."""
        if self.cap is None or not len(values):
            return self
        return replace(self, cap=None, cap_at=float(np.quantile(values, self.cap)))

    def transformed(self, values: Floats) -> Floats:
        """Users' outcomes after any `cap_at` and logarithm."""
        if self.cap_at is not None:
            values = np.minimum(values, self.cap_at)
        if self.function in ("log", "log1p"):
            return np.log(values) if self.function == "log" else np.log1p(values)
        return values

    @property
    def shortest_text(self) -> str:
        """A text that asks for this metric, without the options that have their defaults."""
        return self._written(
            {name: text for name, text in self._options.items() if (name, text) != ("per_user", "sum")}
        )

    @property
    def _options(self) -> dict[str, str]:
        given = {name: getattr(self, name) for name in FUNCTIONS[self.function].options}
        if self.over:
            del given["per_user"]
        return {name: str(value) for name, value in given.items() if value not in (None, "")}

    def _written(self, options: Mapping[str, str]) -> str:
        second = str(self.quantile) if self.function == "quantile" else self.denominator
        arguments = [self.column, second, *(f"{name}={value}" for name, value in options.items())]
        written = ('"' + each.replace('"', '""') + '"' if "," in each else each for each in arguments if each)
        return f"{self.function}({','.join(written)})"

    def definition(self, higher_is_better: bool) -> Definition:
        function, options = FUNCTIONS[self.function], self._options
        canonical = self._written(options)
        if self.over:
            formula = "`the value that the given share of the rows do not pass`"
            function = replace(function, summary="A quantile of the values of single rows.", formula=formula)
        guide = MetricGuide(function.formula, {name: _OPTION_MEANINGS[name] for name in function.options})
        return Definition(self.function, None, options, canonical, function.summary, higher_is_better, "", guide=guide)
