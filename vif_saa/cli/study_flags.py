"""Flags and messages that `score`, `study` and `sweep` share."""

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path

from vif_saa.evaluation import executors

_SHOWN_NOTES = 20


class Words(argparse.Action):
    """Collect values that are given apart, with commas, or by repeating the flag."""

    def __call__(self, parser, namespace, values, option_string=None):  # type: ignore[no-untyped-def]
        earlier = getattr(namespace, self.dest)
        words = [] if earlier is self.default else earlier
        for value in values:
            is_path = "/" in value or Path(value).exists()
            words += [value] if is_path else value.replace(",", " ").split()
        setattr(namespace, self.dest, words)


def add_metrics(parser: argparse.ArgumentParser, default: Sequence[str] | None = None) -> None:
    """Add `--metrics`."""
    shown = " ".join(default) if default else "all 18"
    parser.add_argument(
        "--metrics",
        nargs="+",
        action=Words,
        default=default,
        metavar="NAME",
        help=f"Metrics to compute (default: {shown})",
    )


def add_per_channel(parser: argparse.ArgumentParser) -> None:
    """Add `--per-channel`."""
    parser.add_argument(
        "--per-channel",
        action="store_true",
        help="Score each colour channel and average, as VIFB does (default: score luma)",
    )


def add_dataset(parser: argparse.ArgumentParser) -> None:
    """Add the data set, the output folder and where the work runs."""
    parser.add_argument(
        "dataset", metavar="DATASET", help="FMB, MVSeg, MFNet, MSRS, or a folder with vi/ and ir/"
    )
    parser.add_argument(
        "-o",
        "--output",
        required=True,
        type=lambda word: Path(word).resolve(),
        metavar="DIR",
        help="A new folder, or that of an earlier run to continue",
    )
    parser.add_argument("--split", help="train, val, all... (default: test if there is one)")
    parser.add_argument("--limit", type=int, metavar="N", help="Use N pairs, evenly spread")
    executors.add_options(parser)


def print_notes(notes: Sequence[str]) -> None:
    """Name on standard error what was left out."""
    for note in notes[:_SHOWN_NOTES]:
        print(f"note: {note}", file=sys.stderr)
    if len(notes) > _SHOWN_NOTES:
        print(f"note: {len(notes) - _SHOWN_NOTES} more are in the JSON results", file=sys.stderr)
