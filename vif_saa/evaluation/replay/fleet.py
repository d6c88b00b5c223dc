"""Replay many bags at once, each into its own folder under one index page."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from tqdm import tqdm

from vif_saa.errors import InputError
from vif_saa.evaluation import executors, pages
from vif_saa.evaluation.replay import destination, report
from vif_saa.evaluation.replay.job import FORMAT_VERSION, Job
from vif_saa.evaluation.replay.run import replay


def replay_all(
    template: Job, bags: Sequence[Path], jobs: int | None, cluster: str | None, progress: bool
) -> list[dict[str, Any]]:
    """Run `template` on each bag and return the summaries in order. One bad bag spares the rest."""
    if template.boxes or isinstance(template.labels, Path):
        raise InputError("boxes and label folders describe one bag; replay each bag on its own")
    work: dict[str, Job] = {}
    for bag in (bag.resolve() for bag in bags):
        stem = name = bag.name if bag.is_dir() else bag.stem
        copies = 1
        while name in work or destination.is_result(name):
            copies += 1
            name = f"{stem} ({copies})"
        work[name] = dataclasses.replace(template, bag=bag, output=template.output / name)
        for folder in (template.output, work[name].output):
            destination.earlier_results(folder, bag, template.overwrite)

    first = next(iter(work.values())).bag
    with destination.staged(template.output, first, template.overwrite) as folder:
        destination.remove(destination.earlier_results(template.output, first, template.overwrite))
        running = executors.run_all(_try_replay, work.values(), jobs=jobs, cluster=cluster)
        bar = tqdm(running, total=len(work), unit=" bags", disable=not progress)
        done = {job.output.name: result for job, result in bar}
        flights = {name: done[name] for name in work}
        passed = all(flight["passed"] for flight in flights.values())
        content = {"format_version": FORMAT_VERSION, "passed": passed, "flights": flights}
        pages.write(folder / destination.REPORT, report.index_page(flights))
        pages.write(folder / destination.SUMMARY, pages.json_text(content))
    return list(flights.values())


def _try_replay(job: Job) -> dict[str, Any]:
    try:
        return replay(job)
    except (InputError, OSError) as error:
        return {"bag": str(job.bag), "passed": False, "error": str(error)}
