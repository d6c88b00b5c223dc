"""`vif-saa sweep`: plot the metrics against mu, sigma and lambda."""

import argparse

from vif_saa.cli import study_flags
from vif_saa.evaluation import sweep
from vif_saa.evaluation.datasets import discover
from vif_saa.evaluation.study.report import text_table
from vif_saa.settings.fusion import METHODS


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    study_flags.add_dataset(parser)
    parser.add_argument("--method", choices=METHODS, default="paper", help="(default: paper)")
    for name, values in sweep.VALUES.items():
        parser.add_argument(
            f"--{name}",
            nargs="+",
            type=float,
            default=values,
            metavar="VALUE",
            help=f"Values to try (default: {' '.join(f'{value:g}' for value in values)})",
        )
    study_flags.add_metrics(parser, sweep.PAPER_METRICS)


def run(args: argparse.Namespace) -> int:
    """Run the sweep, print its means and say where the page is."""
    dataset = discover(args.dataset, args.split).thinned(args.limit)
    values = {name: getattr(args, name) for name in sweep.VALUES}
    where = {"jobs": args.jobs, "cluster": args.cluster}
    means = sweep.sweep(dataset, args.output, values, args.method, args.metrics, **where)
    study_flags.print_notes(dataset.notes)
    print(text_table(means))
    print(f"{len(dataset.samples)} pairs. Report: {args.output / 'sweep.html'}")
    return 0
