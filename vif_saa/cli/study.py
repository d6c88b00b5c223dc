"""`vif-saa study`: compare fusion methods on a data set."""

import argparse
import dataclasses
from pathlib import Path

from vif_saa.cli import study_flags
from vif_saa.cli.flags import add_settings, given_settings
from vif_saa.settings.fusion import FusionSettings

DEFAULT_METHODS = ("default", "paper", "average", "maximum", "laplacian")


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    study_flags.add_dataset(parser)
    parser.add_argument(
        "--methods",
        nargs="+",
        action=study_flags.Words,
        default=DEFAULT_METHODS,
        metavar="METHOD",
        help=f"Besides each camera alone: {', '.join(DEFAULT_METHODS)} (these five by default), "
        "the slow sr and csr, [NAME=]NETWORK.onnx, or [NAME=]FOLDER of finished images",
    )
    parser.add_argument(
        "--segmenters",
        nargs="*",
        action=study_flags.Words,
        metavar="MODEL",
        help="default, judge, [NAME=]MODEL.onnx or hf:owner/name (default: default)",
    )
    parser.add_argument(
        "--predictions",
        nargs="+",
        action=study_flags.Words,
        default=(),
        metavar="[NAME=]FOLDER",
        help="Class ids from another segmenter, as FOLDER/METHOD/PAIR.png",
    )
    parser.add_argument(
        "--classes", help="FMB, MVSeg, MFNet, MSRS or a file of 'ID NAME' lines (default: found)"
    )
    parser.add_argument(
        "--drop-unscored",
        action="store_true",
        help="Do not count pixels predicted as an unscored class, as SEA's scripts do",
    )
    parser.add_argument("--detector", metavar="MODEL", help="Measure this ONNX detector's AP50")
    parser.add_argument("--intruders", action="store_true", help="Measure intruders kept")
    parser.add_argument("--noise-gain", action="store_true", help="Measure noise gain")
    study_flags.add_metrics(parser)
    study_flags.add_per_channel(parser)
    add_settings(parser, FusionSettings, only=("mu", "sigma", "lam", "dictionary"))


def run(args: argparse.Namespace) -> int:
    """Run the study, print its summary and say where the page is."""
    from vif_saa.evaluation.datasets import discover
    from vif_saa.evaluation.study import report, summary
    from vif_saa.evaluation.study.entries import parse_entries
    from vif_saa.evaluation.study.plan import Options, Plan, labelled_only

    dataset = labelled_only(discover(args.dataset, args.split, args.classes)).thinned(args.limit)
    settings = given_settings(args, FusionSettings)
    if settings.get("dictionary"):
        settings["dictionary"] = str(Path(settings["dictionary"]).resolve())
    options = Options(**{f.name: getattr(args, f.name) for f in dataclasses.fields(Options)})
    plan = Plan(dataset, parse_entries(args.methods, settings), options)
    readings = plan.run(args.output, jobs=args.jobs, cluster=args.cluster)
    results = summary.summarise(plan, readings)
    page = report.write_report(args.output, results, readings)
    study_flags.print_notes(dataset.notes)
    print(report.text_table(report.headline(results)))
    print(f"{results['pairs']} pairs, read as {dataset.layout}. Report: {page}")
    return 0
