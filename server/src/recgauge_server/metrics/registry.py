"""The metrics and conventions that the server offers, as read from their declarations."""

import dataclasses
import inspect
import re
import typing
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from recgauge_plugin import Convention, Metric
from recgauge_plugin.declaration import Output
from recgauge_server.inputs.kinds import INPUT_KINDS, InputKind, TableNeed
from recgauge_server.options.typed import OptionType, spell, unwrap

Cutoff = Literal["none", "optional", "required"]
NAME = r"[a-z][a-z0-9_]*"
PRIVATE_PLUGIN = "Client.local"
"""What stands for the distribution of a metric that was handed to a private server."""


@dataclass(frozen=True)
class RegisteredMetric:
    """A metric whose declaration has been checked."""

    declaration: Metric
    family: str
    plugin: str
    """The distribution and its version."""
    inputs: Mapping[str, InputKind]
    """The inputs, by the name of their parameter. The first decides who is scored."""
    cutoff: Cutoff
    own_options: Mapping[str, OptionType]
    shared_options: Mapping[str, OptionType]
    definition: str

    @property
    def name(self) -> str:
        return self.declaration.name

    @property
    def options(self) -> dict[str, OptionType]:
        return {**self.own_options, **self.shared_options}

    @property
    def summary(self) -> str:
        return " ".join(self.definition.partition("\n\n")[0].split())

    @property
    def needs(self) -> list[TableNeed]:
        return list(dict.fromkeys(need for kind in self.inputs.values() for need in kind.needs))

    @property
    def first_input(self) -> InputKind:
        return next(iter(self.inputs.values()))


@dataclass(frozen=True)
class Registry:
    """The metrics and conventions of all the loaded plugins, by name."""

    metrics: Mapping[str, RegisteredMetric]
    conventions: Mapping[str, Convention]


def read_declaration(metric: Metric, family: str, plugin: str) -> RegisteredMetric:
    """A metric with its inputs and options, as read from its function's signature.

    A faulty declaration raises TypeError or ValueError, with the cure.
    """
    if not re.fullmatch(NAME, metric.name):
        raise ValueError("its name must be lower-case letters, digits and underscores.")
    if not metric.bounds[0] < metric.bounds[1]:
        raise ValueError("its bounds must be (least, greatest).")
    if metric.higher_is_better is not None and not isinstance(metric.higher_is_better, bool):
        raise TypeError("higher_is_better must be True, False or None.")
    if not metric.suggested_for <= set(outputs := typing.get_args(Output)):
        raise ValueError(f"suggested_for must be a list, with any of {', '.join(outputs)}.")
    definition = inspect.getdoc(metric.function)
    if not definition:
        raise ValueError("it needs a docstring, which users see as its definition.")
    annotations = typing.get_type_hints(metric.function, include_extras=True)
    inputs: dict[str, InputKind] = {}
    own: dict[str, OptionType] = {}
    cutoff: Cutoff = "none"
    for name, parameter in inspect.signature(metric.function).parameters.items():
        annotation = annotations.get(name, object)
        if annotation in INPUT_KINDS:
            inputs[name] = INPUT_KINDS[annotation]
        elif name == "k":
            cutoff = "optional" if unwrap(annotation)[2] else "required"
        else:
            own[name] = OptionType.of_parameter(parameter, annotation)
            if name != name.lower():
                raise ValueError(f"its option {name} must be in lower case.")
            if own[name].required and metric.suggested_for:
                raise ValueError(f"its option {name} needs a default, since it is suggested for calls that set none.")
    if not inputs or not next(iter(inputs.values())).leads:
        leaders = ", ".join(kind.__name__ for kind, about in INPUT_KINDS.items() if about.leads)
        raise TypeError(f"its first input must be one of {leaders}.")
    shared = _shared_options(metric, inputs)
    # Plugins are older than the options that came with `list_by`, so their own options of the same name win.
    shared = {name: option for name, option in shared.items() if not (option.only_with_lists and name in own)}
    if clash := own.keys() & shared.keys():
        raise ValueError(f"its option {min(clash)} already comes with its input. Rename it, or use defaults=.")
    return RegisteredMetric(metric, family, plugin, inputs, cutoff, own, shared, definition)


def check_convention(convention: Convention, metrics: Mapping[str, RegisteredMetric]) -> None:
    """Raise ValueError if a convention has an option that would be ignored or would fail a call.

    Its metrics need not be installed.
    """
    if not convention.name or convention.name != convention.name.strip().lower():
        raise ValueError("its name must be in lower case.")
    if isinstance(convention.checked, str):
        raise ValueError("checked must be a list of the names of metrics.")
    for name in [*convention.checked, *convention.differences]:
        if not re.fullmatch(NAME, name):
            raise ValueError(f"{name} is not a metric's name. Leave out any options and cut-off.")
        if name in convention.checked and name in convention.differences:
            raise ValueError(f"{name} is both in checked and in differences. Keep one.")
    shared = {
        option.name: option for kind in INPUT_KINDS.values() for option in kind.options if not option.only_with_lists
    }
    for key, value in convention.options.items():
        metric, _, name = key.rpartition(".")
        if metric and metric not in metrics:
            continue
        options = metrics[metric].options if metric else shared
        if name not in options:
            raise ValueError(f"there is no option {key}. Write METRIC.OPTION, or one of {', '.join(shared)}.")
        options[name].parse(spell(value))


def _shared_options(metric: Metric, inputs: Mapping[str, InputKind]) -> dict[str, OptionType]:
    options = [option for kind in inputs.values() for option in kind.options]
    # Predictions and lists each bring an `average`. A metric that reads both gets that of predictions.
    shared = {option.name: option for option in options}
    shared |= {option.name: option for option in options if not option.only_with_lists}
    defaults = dict(metric.defaults)
    shared |= {
        option.name: option for kind in inputs.values() for option in kind.opt_in_options if option.name in defaults
    }
    if "no_list" in shared and not (metric.higher_is_better and metric.bounds[0] <= 0 < metric.bounds[1]):
        # A score of 0 would reward the model for giving no list, or be out of bounds.
        defaults.setdefault("no_list", "skip")
    for name, value in defaults.items():
        if name not in shared:
            raise ValueError(f"defaults= names {name}, which is not an option of its input.")
        shared[name] = dataclasses.replace(shared[name], default=shared[name].parse(spell(value)))
    return shared
