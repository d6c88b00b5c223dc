"""`vif-saa score`: the metrics of existing results."""

import argparse
import sys
from pathlib import Path

from vif_saa.cli import study_flags
from vif_saa.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    """Add the command's arguments."""
    for name in ("visible", "infrared", "fused"):
        parser.add_argument(name, type=Path, metavar=name.upper(), help="An image or a folder")
    study_flags.add_metrics(parser)
    study_flags.add_per_channel(parser)
    parser.add_argument(
        "--format", choices=("table", "csv", "json"), default="table", help="(default: table)"
    )


def run(args: argparse.Namespace) -> int:
    """Print the scores of one triple, or of each in three folders and their mean."""
    from tqdm import tqdm

    from vif_saa import metrics
    from vif_saa.evaluation import datasets, pages
    from vif_saa.evaluation.study import report
    from vif_saa.evaluation.study.journal import FORMAT_VERSION

    names = metrics.resolve(args.metrics)
    triples, notes = _triples(args.visible, args.infrared, args.fused)
    scores = {}
    for name, files in tqdm(triples.items(), unit="image", disable=None, delay=2, leave=False):
        try:
            visible, infrared = datasets.read_pair(*files[:2])
            fused = datasets.read_beside(files[2], visible)
        except InputError as error:
            if len(triples) == 1:
                raise
            notes.append(f"{name} is left out: {error}")
            continue
        scores[name] = metrics.score(visible, infrared, fused, names, per_channel=args.per_channel)
    if not scores:
        raise InputError(f"no image can be scored: {notes[-1]}")
    mean = {name: sum(row[name] for row in scores.values()) / len(scores) for name in names}
    for note in notes:
        print(f"note: {note}", file=sys.stderr)

    table = scores | {"(mean)": mean} if args.fused.is_dir() else scores
    if args.format == "json":
        facts = {"format_version": FORMAT_VERSION, "per_channel": args.per_channel, "notes": notes}
        print(pages.json_text(facts | {"mean": mean, "images": scores}), end="")
    elif args.format == "csv":
        print(report.table_csv(table, "image"), end="")
    elif args.fused.is_dir():
        print(report.text_table(table))
    else:
        for name, value in mean.items():
            way = "" if metrics.KNOWN[name].higher_is_better else "  (lower is better)"
            print(f"{name:12} {value:10.4f}{way}")
    return 0


def _triples(*paths: Path) -> tuple[dict[str, tuple[Path, ...]], list[str]]:
    """Return the files to score by name, and notes on those that have no partners."""
    from vif_saa.evaluation.media import pair_folders

    for path in paths:
        if not path.exists():
            raise InputError(f"there is no {path}; check the path")
    if not any(path.is_dir() for path in paths):
        return {paths[2].stem: paths}, []
    if not all(path.is_dir() for path in paths):
        raise InputError("files and folders are mixed; give three images or three folders")
    sources, results = pair_folders(paths[0], paths[1]), pair_folders(paths[0], paths[2])
    triples: dict[str, tuple[Path, ...]] = {
        name: (*files, results.pairs[name][1])
        for name, files in sources.pairs.items()
        if name in results.pairs
    }
    unmatched = dict.fromkeys(sources.unmatched + results.unmatched)
    return triples, [f"{file} has no partner" for file in unmatched]
