"""Declare a parameter once; validation, ROS descriptors and command flags come from that."""

import dataclasses
import difflib
import numbers
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from vif_saa.errors import InputError

Value = TypeVar("Value", bool, int, float, str)
Group = TypeVar("Group", bound="Settings")

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@dataclass(frozen=True)
class Spec:
    """What one parameter means and accepts. Its type is that of `default`."""

    default: Any
    description: str
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    live: bool = True  # may change while a node runs

    def check(self, name: str, value: object) -> Any:
        """Return `value` as this parameter's type (`1` serves for `1.0`), or raise InputError."""
        kind = type(self.default)
        checked: Any = value
        if kind in (int, float) and isinstance(value, numbers.Real) and not isinstance(value, bool):
            checked = kind(value) if kind is float or float(value).is_integer() else value
        if type(checked) is not kind:
            raise InputError(f"{name} is {value!r}; it must be {_KINDS[kind]}")
        if self.limits and not self.limits[0] <= checked <= self.limits[1]:
            low, high = self.limits
            raise InputError(f"{name} is {value!r}; it must be from {low:g} to {high:g}")
        if self.choices and checked not in self.choices:
            raise InputError(f"{name} is {value!r}; it must be one of {', '.join(self.choices)}")
        return checked


def setting(
    default: Value,
    description: str,
    *,
    limits: tuple[float, float] | None = None,
    choices: tuple[str, ...] = (),
    live: bool = True,
) -> Value:
    """Declare a field of a `Settings` dataclass."""
    spec = Spec(default, description, limits, choices, live)
    return dataclasses.field(default=default, metadata={"spec": spec})


def refuse_unknown(names: Iterable[str], known: Iterable[str]) -> None:
    """Raise InputError for the first of `names` that is not `known`, suggesting the nearest."""
    known = list(known)
    for name in names:
        if name not in known:
            near = difflib.get_close_matches(str(name), known, n=1)
            fix = f"did you mean {near[0]}?" if near else f"use one of {', '.join(known)}"
            raise InputError(f"unknown parameter {name!r}; {fix}")


@dataclass(frozen=True)
class Settings:
    """Base of the frozen parameter groups. An instance is always valid."""

    def __post_init__(self) -> None:
        for name, spec in self.specs().items():
            object.__setattr__(self, name, spec.check(name, getattr(self, name)))

    @classmethod
    def specs(cls) -> dict[str, Spec]:
        """Return the definition of each parameter, by name."""
        return {field.name: field.metadata["spec"] for field in dataclasses.fields(cls)}

    def updated(self: Group, values: Mapping[str, Any]) -> Group:
        """Return a copy with `values` applied; an unknown key is refused."""
        refuse_unknown(values, self.specs())
        return dataclasses.replace(self, **values)

    def values(self, group: type["Settings"] | None = None) -> dict[str, Any]:
        """Return the values by name: all, or those of the base class `group`."""
        return {name: getattr(self, name) for name in (group or self).specs()}
