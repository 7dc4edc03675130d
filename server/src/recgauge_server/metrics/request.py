"""Resolves a metric's text, `name(option=value,...)@k`, into a metric with every option set."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from recgauge_plugin import Convention
from recgauge_plugin.declaration import OptionValue
from recgauge_server.errors import CallError, Reason, listed, quoted, suggestion
from recgauge_server.metrics.registry import RegisteredMetric, Registry
from recgauge_server.metrics.syntax import option_in, parse
from recgauge_server.options.typed import spell

_LARGEST_K = 2**31 - 1


@dataclass(frozen=True)
class MetricRequest:
    """A metric as a call asks for it, with its cut-off and a value for every option."""

    text: str
    registered: RegisteredMetric
    k: int | None
    options: Mapping[str, OptionValue]
    convention_caveat: str = ""
    """Why the value may not be that of the convention's library. Empty if it is, or if there is no convention."""

    def options_as_text(self, resolved: Mapping[str, OptionValue]) -> dict[str, str]:
        """Every option as text, with the values that the metric took from the data."""
        return {name: spell(resolved.get(name, value)) for name, value in self.options.items()}

    def canonical(self, resolved: Mapping[str, OptionValue]) -> str:
        """The metric's text with every option written out."""
        options = ",".join(f"{name}={value}" for name, value in self.options_as_text(resolved).items())
        return f"{self.registered.name}({options})" + (f"@{self.k}" if self.k else "")


def resolve_all(
    texts: Sequence[str], convention: str, registry: Registry, has_lists: bool = False
) -> list[MetricRequest]:
    """The request for each distinct text, in order."""
    chosen = convention_named(convention, registry)
    return [_resolve(text, chosen, registry, has_lists) for text in dict.fromkeys(texts)]


def at_cutoffs(texts: Sequence[str], cutoffs: Sequence[int], registry: Registry) -> list[str]:
    """The texts, with each metric that could have a cut-off but has none repeated at each of the `cutoffs`."""
    found = []
    for text in texts:
        parts = parse(text)
        registered = registry.metrics.get(parts.name) if parts and parts.k is None else None
        if cutoffs and registered and registered.cutoff != "none":
            found += [f"{text.strip()}@{k}" for k in sorted(set(cutoffs))]
        else:
            found.append(text)
    return found


def convention_named(convention: str, registry: Registry) -> Convention | None:
    """The convention that a request names; None if it names none."""
    chosen = registry.conventions.get(convention.strip().lower())
    if convention and not chosen:
        raise CallError(
            Reason.INVALID_REQUEST,
            f"There is no convention {quoted(convention)}.{suggestion(convention, registry.conventions)} "
            f"The conventions are {', '.join(registry.conventions)}.",
        )
    return chosen


def _resolve(text: str, convention: Convention | None, registry: Registry, has_lists: bool) -> MetricRequest:
    parts = parse(text)
    if parts and "," in (parts.k or ""):
        raise CallError(
            Reason.UNKNOWN_METRIC,
            f"{quoted(text)} is not one metric. Ask for each by itself: -m A -m B, or metrics=[A, B].",
        )
    if not parts or any("(" in each or ")" in each for each in parts.arguments or ()):
        raise CallError(
            Reason.UNKNOWN_METRIC,
            f"{quoted(text)} is not a metric's text. Write name, name@k or name(option=value,...)@k.",
        )
    name = parts.name
    if name not in registry.metrics:
        raise CallError(
            Reason.UNKNOWN_METRIC,
            f"There is no metric {quoted(name)}.{_hint(name, registry)} `recgauge metrics` lists them all.",
        )
    registered = registry.metrics[name]
    typed = _typed_options(text, parts.arguments or (), registered)
    preset = convention.options if convention else {}
    options: dict[str, OptionValue] = {}
    for key, option in registered.options.items():
        if key in typed:
            try:
                options[key] = option.parse(typed[key])
            except ValueError as error:
                hint = suggestion(typed[key], option.choices)
                raise _invalid(text, f"{error}, not {quoted(typed[key])}.{hint}") from None
        elif option.only_with_lists and not has_lists:
            continue
        elif option.required:
            raise _invalid(text, f"it needs the option {key}, {option.accepts}. Write {name}({key}=...).")
        else:
            options[key] = option.default
            is_shared = key in registered.shared_options and not option.only_with_lists
            for candidate in (key, f"{name}.{key}"):
                # A convention's option for all metrics may share its name with an unrelated one.
                if candidate in preset and (candidate != key or is_shared):
                    options[key] = option.parse(spell(preset[candidate]))
    return MetricRequest(text, registered, _cutoff(text, parts.k, registered), options, _caveat(name, convention))


def _caveat(name: str, convention: Convention | None) -> str:
    """Why a metric's value may not be that of the convention's library; nothing if it was checked."""
    if convention is None or name in convention.checked:
        return ""
    if name in convention.differences:
        return f"The convention {convention.name} does not reproduce {name}. {convention.differences[name]}"
    return f"The convention {convention.name} was not checked for {name}, so its library may give another number."


def _hint(name: str, registry: Registry) -> str:
    """A suggestion for an unknown name.

    One or two letters, as in P@5, are taken for the start of a name and not for a typing error.
    """
    starting = [known for known in registry.metrics if known.startswith(name)]
    return (
        f" Did you mean one of {listed(starting)}?"
        if starting and len(name) < 3
        else suggestion(name, registry.metrics)
    )


def _typed_options(text: str, arguments: Sequence[str], registered: RegisteredMetric) -> dict[str, str]:
    typed: dict[str, str] = {}
    for argument in filter(None, arguments):
        key, value = option_in(argument)
        key = key.lower()
        if key not in registered.options:
            hint = " Write the cut-off as @k." if key == "k" else suggestion(key, registered.options)
            raise CallError(
                Reason.UNKNOWN_OPTION,
                f"{quoted(text)}: there is no option {quoted(key)}.{hint} "
                f"The options of {registered.name} are {', '.join(registered.options)}.",
            )
        if value is None or key in typed:
            raise _invalid(text, f"give the option {key} once, as {key}=value.")
        typed[key] = value.strip("'\"")
    return typed


def _cutoff(text: str, k: str | None, registered: RegisteredMetric) -> int | None:
    if k is None:
        if registered.cutoff == "required":
            raise _invalid(text, f"it needs a cut-off. Write {registered.name}@10, say.")
        return None
    if registered.cutoff == "none":
        raise _invalid(text, f"{registered.name} takes no cut-off. Leave out the @k.")
    if not (k.isascii() and k.isdigit() and 1 <= int(k) <= _LARGEST_K):
        raise _invalid(text, f"the cut-off must be a whole number from 1 to {_LARGEST_K:,}.")
    return int(k)


def _invalid(text: str, problem: str) -> CallError:
    return CallError(Reason.INVALID_OPTION, f"{quoted(text)}: {problem}")
