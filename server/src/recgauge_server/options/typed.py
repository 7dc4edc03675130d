"""Typed options: reading them from annotations, and their values from text."""

import inspect
import math
import operator
import types
import typing
from dataclasses import dataclass
from typing import Annotated, Any, Literal

from recgauge_plugin import Option
from recgauge_plugin.declaration import OptionValue

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}
_BOUNDS = {"above": operator.gt, "at_least": operator.ge, "below": operator.lt, "at_most": operator.le}


@dataclass(frozen=True)
class OptionType:
    """One option of a metric: its type, its default and the values that it accepts."""

    name: str
    kind: type
    about: Option
    default: OptionValue = None
    choices: tuple[str, ...] = ()
    optional: bool = False
    required: bool = False
    only_with_lists: bool = False
    """Whether it matters only with `list_by`. Otherwise it is left out of a definition, unless the caller set it."""

    @classmethod
    def one_of(cls, name: str, choices: tuple[str, ...], description: str) -> "OptionType":
        """An option whose default is its first choice."""
        return cls(name, str, Option(description), choices[0], choices)

    @classmethod
    def of_parameter(cls, parameter: inspect.Parameter, annotation: Any) -> "OptionType":
        """The option that a parameter declares. One that cannot be an option raises TypeError or ValueError."""
        kind, about, optional = unwrap(annotation)
        choices = typing.get_args(kind) if typing.get_origin(kind) is Literal else ()
        if choices and all(isinstance(choice, str) for choice in choices):
            kind = str
        if kind not in _KINDS:
            raise TypeError(
                f"parameter {parameter.name} is neither an input nor an option. "
                "Annotate it with an input type, or with bool, int, float, str or a Literal of texts."
            )
        required = parameter.default is inspect.Parameter.empty
        option = cls(parameter.name, kind, about, None if required else parameter.default, choices, optional, required)
        if not required:
            option.parse(spell(option.default))
        return option

    @property
    def accepts(self) -> str:
        """The values that the option accepts, in words."""
        if self.choices:
            return f"one of {', '.join(self.choices)}"
        limits = [f"{name.replace('_', ' ')} {bound:g}" for name, bound in self._bounds.items()]
        return f"{_KINDS[self.kind]} {' and '.join(limits)}".strip().replace("number at ", "number of at ")

    @property
    def _bounds(self) -> dict[str, float]:
        return {name: bound for name in _BOUNDS if (bound := getattr(self.about, name)) is not None}

    def parse(self, text: str) -> OptionValue:
        """The value that a text stands for. One that the option does not accept raises ValueError."""
        word = text.lower()
        if self.optional and word == "none":
            return None
        if self.choices:
            for choice in self.choices:
                if choice.lower() == word:
                    return choice
        elif self.kind is str:
            return text
        elif self.kind is bool:
            if word in ("true", "false"):
                return word == "true"
        else:
            try:
                number: float = self.kind(text)
                if math.isfinite(number) and all(_BOUNDS[name](number, b) for name, b in self._bounds.items()):
                    return number
            except (ValueError, OverflowError):
                pass
        raise ValueError(f"option {self.name} must be {self.accepts}")


def unwrap(annotation: Any) -> tuple[Any, Option, bool]:
    """The bare type in an annotation, its `Option`, and whether None is allowed."""
    about, optional = Option(""), False
    while True:
        origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
        if origin is Annotated:
            about = next((extra for extra in arguments[1:] if isinstance(extra, Option)), about)
            annotation = arguments[0]
        elif origin in (typing.Union, types.UnionType) and len(arguments) == 2 and type(None) in arguments:
            optional = True
            annotation = next(argument for argument in arguments if argument is not type(None))
        else:
            return annotation, about, optional


def spell(value: OptionValue) -> str:
    """A value as it would be typed."""
    if value is None or isinstance(value, bool):
        return str(value).lower()
    return repr(float(value)).removesuffix(".0") if isinstance(value, float) else str(value)
