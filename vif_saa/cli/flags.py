"""Command flags made from the parameter definitions."""

import argparse
from collections.abc import Iterable
from typing import Any

from vif_saa.settings.schema import Settings


def add_settings(
    parser: argparse.ArgumentParser, group: type[Settings], only: Iterable[str] | None = None
) -> None:
    """Add one flag for each parameter of `group`, or for those named in `only`."""
    specs = group.specs()
    for name in only or specs:
        spec = specs[name]
        options: dict[str, Any] = {"type": type(spec.default), "choices": spec.choices or None}
        if isinstance(spec.default, bool):
            options = {"action": argparse.BooleanOptionalAction}
        default = f" (default: {spec.default})" if spec.default != "" else ""
        parser.add_argument(
            "--" + name.replace("_", "-"),
            default=argparse.SUPPRESS,
            help=(spec.description + default).replace("%", "%%"),
            **options,
        )


def given_settings(args: argparse.Namespace, group: type[Settings]) -> dict[str, Any]:
    """Return the parameters of `group` that were typed on the command line."""
    return {name: value for name, value in vars(args).items() if name in group.specs()}
