"""The content of summary.json."""

import dataclasses
from collections.abc import Mapping, Sequence
from statistics import mean
from typing import Any

import vif_saa
from vif_saa.evaluation.bags.topics import CameraTopics
from vif_saa.evaluation.replay import destination
from vif_saa.evaluation.replay.assessment import Assessor
from vif_saa.evaluation.replay.flight import Flight
from vif_saa.evaluation.replay.job import FIGURES, FORMAT_VERSION, Job, Limit
from vif_saa.evaluation.replay.tally import Tally


def summarise(
    job: Job,
    cameras: CameraTopics,
    flight: Flight,
    tallies: Sequence[Tally],
    assessors: Sequence[Assessor],
    labelled: bool,
) -> dict[str, Any]:
    """Describe a finished replay. Nothing in the result depends on the clock or the machine."""
    variants, notes = [], list(flight.notes)
    for index, (variant, tally) in enumerate(zip(job.variants, tallies, strict=True)):
        own = _variant(tally, assessors[index].scores(), job.limits)
        own["bag"] = None if "bag" in job.skip else destination.bag_name(index)
        own["parameters"] = {
            "fusion": variant.pipeline.values(),
            "quality_monitor": variant.monitor.values(),
            "baseline": variant.baseline,
        }
        variants.append({"name": variant.name, **own})
    totals = flight.pipelines[0].health.totals
    notes += [
        f"{totals[f'{camera}_malformed']} {camera} messages could not be decoded"
        for camera in flight.counts
        if totals[f"{camera}_malformed"]
    ]
    if labelled and not variants[0]["labelled_frames"]:
        notes.append("no label belongs to a fused frame; check their stamps or frame numbers")
    if job.detector and not variants[0]["ap50"]:
        notes.append("no true box belongs to a fused frame; check their classes and frame numbers")
    return {
        "format_version": FORMAT_VERSION,
        "vif_saa": vif_saa.__version__,
        "bag": str(job.bag),
        "topics": dataclasses.asdict(cameras),
        "messages": flight.counts,
        "seconds": tallies[0].seconds,
        "video": None if "video" in job.skip else destination.VIDEO,
        "notes": notes,
        "passed": not any(variant["failures"] for variant in variants),
        "limits": [dataclasses.asdict(limit) for limit in job.limits],
        "variants": variants,
    }


def _variant(tally: Tally, scores: dict[str, Any], limits: Sequence[Limit]) -> dict[str, Any]:
    views = {
        "estimated_miou": tally.estimates(),
        "true_miou": _means(scores["true_iou"]),
        "ap50": _means(scores["ap50"]),
    }
    figures = dict.fromkeys(FIGURES) | tally.figures()
    for name, by_view in views.items():
        if len(by_view) == 3:
            figures[name] = by_view["fused"]
            figures[name + "_gain"] = by_view["fused"] - max(
                by_view["visible"], by_view["infrared"]
            )
    sources = (tally.pipeline_events, tally.monitor_events)
    events = sorted((e for source in sources for e in source.longest), key=lambda e: e.start)
    return {
        "figures": figures,
        "failures": [
            _failure(limit, figures[limit.figure])
            for limit in limits
            if not limit.holds(figures[limit.figure])
        ],
        "views": views,
        **scores,
        "frames_by_mode": dict(tally.frames),
        "seconds_by_mode": {mode.value: seconds for mode, seconds in tally.time_in.items()},
        "assessments_by_level": dict(tally.levels),
        "event_count": sum(source.count for source in sources),
        "events": [dataclasses.asdict(event) for event in events],
    }


def _means(by_view: Mapping[str, Mapping[str, float]]) -> dict[str, float]:
    return {view: mean(by_class.values()) for view, by_class in by_view.items() if by_class}


def _failure(limit: Limit, value: float | None) -> str:
    found = "was not measured" if value is None else f"is {value:.6g}"
    side = "least" if limit.kind == "min" else "most"
    return f"{limit.figure} {found}; it must be at {side} {limit.bound:g}"
