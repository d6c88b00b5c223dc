"""Reduce a study's readings to its results. IoU, AP and shares are in percent."""

from typing import Any

import numpy as np

import vif_saa
from vif_saa.evaluation.study import plan as slots
from vif_saa.evaluation.study.journal import FORMAT_VERSION
from vif_saa.evaluation.study.plan import Plan
from vif_saa.evaluation.study.statistics import gain_intervals, kendall_tau, mean_of_present
from vif_saa.evaluation.study.work import FUSION, Readings
from vif_saa.metrics import KNOWN
from vif_saa.quality import detector, intruders, sea


def frame_miou(confusions: Any) -> np.ndarray:
    """Return the mIoU of each confusion matrix by itself."""
    return 100 * mean_of_present(sea.class_iou(np.array(confusions)))


def heading(readings: Readings) -> dict[str, Any]:
    """Return what every result file says first."""
    dataset = readings.dataset
    return {
        "format_version": FORMAT_VERSION,
        "vif_saa": vif_saa.__version__,
        "dataset": dataset.root.name,
        "layout": dataset.layout,
        "pairs": len(dataset.samples),
        "notes": dataset.notes,
    }


def mean_scores(readings: Readings, label: str) -> dict[str, float]:
    """Return one method's mean of each metric."""
    frames = readings.of(label, slots.METRICS)
    return {name: float(np.mean([frame[name] for frame in frames])) for name in frames[0]}


def summarise(plan: Plan, readings: Readings) -> dict[str, Any]:
    """Return the content of study.json."""
    labelled = [sample for sample in readings.dataset.samples if sample.label]
    present = {sample.lighting for sample in labelled}
    lightings = {"all": ""} | ({"day": "day", "night": "night"} if len(present - {""}) == 2 else {})
    segmenters = {}
    for name, segmentation in plan.segmenters.items() if labelled else ():
        visible, infrared = (
            frame_miou(readings.of(camera, slots.SEA + name)) for camera in ("visible", "infrared")
        )
        scored = ~(np.isnan(visible) & np.isnan(infrared))
        segmenters[name] = {
            "classes": segmentation.shared().names,
            "thermal_beats_visible": 100 * np.sum(infrared > visible) / max(1, scored.sum()),
        }

    methods = {}
    for entry in readings.entries:
        label = entry.label
        times = [fusion["ms"] for fusion in readings.of(label, FUSION)]
        row: dict[str, Any] = {
            "settings": dict(entry.settings),
            "ms": np.median(times) if times else None,
            "metrics": mean_scores(readings, label),
        }
        if segmenters:
            row["sea"] = {
                name: _segmentation(readings, label, name, about["classes"], lightings)
                for name, about in segmenters.items()
            }
            row["miou"] = {
                title: np.mean([own["miou"][title] for own in row["sea"].values()])
                for title in lightings
            }
        if readings.of(label, slots.DETECTOR):
            row["ap50"] = {
                title: _average_precision(readings.of(label, slots.DETECTOR, lighting))
                for title, lighting in lightings.items()
            }
        if targets := [tuple(t) for pair in readings.of(label, slots.INTRUDERS) for t in pair]:
            retention = intruders.Retention(tuple(targets))
            kept = {kind: 100 * retention.kept(kind) for kind in intruders.KINDS}
            row["intruders_kept"] = {"all": 100 * retention.kept(), **kept}
            row["intruders"] = len(targets)
        if gains := readings.of(label, slots.NOISE):
            row["noise_gain"] = np.mean(gains)
        methods[label] = row

    miou = [row["miou"]["all"] for row in methods.values()] if segmenters else []
    tau = {
        name: kendall_tau(
            [row["metrics"][name] for row in methods.values()], miou, KNOWN[name].higher_is_better
        )
        for name in (plan.scores.names if len(miou) > 2 else ())
    }
    results = {"segmenters": segmenters, "methods": methods, "kendall_tau": tau}
    return heading(readings) | {"per_channel": plan.scores.per_channel} | results


def _segmentation(
    readings: Readings, label: str, name: str, classes: list[str], lightings: dict[str, str]
) -> dict[str, Any]:
    slot = slots.SEA + name
    ours, visible = np.array(readings.of(label, slot)), np.array(readings.of("visible", slot))
    frames = [sample.name for sample in readings.dataset.samples if sample.label]
    *gains, overall = 100 * gain_intervals(ours, visible, frames)
    return {
        "miou": {
            title: 100 * sea.mean_iou(np.sum(readings.of(label, slot, lighting), axis=0))
            for title, lighting in lightings.items()
        },
        "miou_gain": overall,
        "iou": dict(zip(classes, 100 * sea.class_iou(ours.sum(axis=0)), strict=True)),
        "iou_gain": dict(zip(classes, gains, strict=True)),
    }


def _average_precision(frames: list[dict]) -> dict[str, float]:
    classes = {name: 100 * value for name, value in detector.ap50(frames).items()}
    return {"mean": float(np.mean(list(classes.values()))) if classes else np.nan, **classes}
