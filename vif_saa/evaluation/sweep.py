"""The metrics against mu, sigma and lambda, one parameter at a time."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from vif_saa import metrics
from vif_saa.evaluation import pages
from vif_saa.evaluation.datasets import Dataset
from vif_saa.evaluation.pages_charts import COLOURS, line_chart
from vif_saa.evaluation.study import report, summary, work
from vif_saa.evaluation.study.entries import Entry
from vif_saa.evaluation.study.instruments import Scores
from vif_saa.evaluation.study.journal import Journal
from vif_saa.evaluation.study.plan import METRICS
from vif_saa.settings.fusion import FusionSettings

PAPER_METRICS = ("Q_MI", "Q_M", "Q_S", "Q_CB")
VALUES = {
    "mu": (0.0005, 0.0015, 0.005, 0.015, 0.05),
    "sigma": (1.0, 2.0, 3.0, 4.0, 6.0),
    "lam": (0.0001, 0.001, 0.01, 0.1, 0.99),
}
_TITLES = {"mu": "mu", "sigma": "sigma", "lam": "lambda"}
Points = dict[str, dict[float, Entry]]  # parameter, value


def sweep(
    dataset: Dataset,
    folder: Path,
    values: Mapping[str, Sequence[float]] = VALUES,
    method: str = "paper",
    names: Sequence[str] = PAPER_METRICS,
    **where: Any,
) -> report.Table:
    """Write the results to `folder` and return the means. `where` is for `run_all`."""
    base, entries = FusionSettings(method), {}
    points: Points = {name: {} for name in values}
    for name in values:
        for value in sorted(set(values[name])):
            settings = {key: getattr(base.updated({name: value}), key) for key in VALUES}
            label = " ".join(f"{key}={setting:.12g}" for key, setting in settings.items())
            points[name][value] = entries[label] = Entry(label, method, settings)
    scores = Scores(tuple(metrics.resolve(names)))
    readings = work.collect(
        dataset,
        list(entries.values()),
        lambda sample, entry: {METRICS: scores},
        lambda: Journal(folder, "sweep", dataset.root),
        **where,
    )
    means = {label: summary.mean_scores(readings, label) for label in entries}
    curves = {
        name: [{"value": value, **means[entry.label]} for value, entry in own.items()]
        for name, own in points.items()
    }
    held = {name: getattr(base, name) for name in VALUES}
    results = summary.heading(readings) | {"method": method, "held": held, "sweeps": curves}
    rows = ([name, *point.values()] for name, curve in curves.items() for point in curve)
    pages.write(folder / "sweep.json", pages.json_text(results))
    pages.write(folder / "sweep.csv", pages.csv_text(["parameter", "value", *scores.names], rows))
    pages.write(folder / "frames.csv", report.frames_csv(readings))
    sections = [
        _section(readings, name, own, held[name], scores.names) for name, own in points.items()
    ]
    title = f"Parameter sweep on {dataset.root.name}"
    page = pages.render("sweep.html", title=title, results=results, sections=sections)
    pages.write(folder / "sweep.html", page)
    return {
        f"{name} {value:g}": means[entry.label]
        for name, own in points.items()
        for value, entry in own.items()
    }


def _section(
    readings: work.Readings, name: str, own: dict[float, Entry], held: float, names: Sequence[str]
) -> dict[str, Any]:
    samples, xs, title = readings.dataset.samples, list(own), _TITLES[name]
    frames = [readings.of(entry.label, METRICS) for entry in own.values()]
    means = [summary.mean_scores(readings, entry.label) for entry in own.values()]
    charts = []
    for metric in names:
        series = {"mean": (xs, [mean[metric] for mean in means])}
        if 1 < len(samples) < len(COLOURS):
            for index, sample in enumerate(samples):
                series[f"pair {sample.name}"] = xs, [point[index][metric] for point in frames]
        log_x = name != "sigma" and min(xs) > 0
        axis = {"x_label": title, "log_x": log_x, "marks": [held], "size": (320, 240)}
        charts.append(line_chart(series, title=metric, **axis))  # type: ignore[arg-type]
    pair = samples[0].read()
    pictures = [
        (f"{samples[0].name}, {title} {value:g}", pages.picture(entry.new_stream()(*pair), 400))
        for value, entry in own.items()
    ]
    return {"title": title, "charts": charts, "pictures": pictures}
