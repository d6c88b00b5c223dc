"""The HTML pages: one for a flight, and an index for many."""

import itertools
import math
from collections.abc import Mapping, Sequence
from pathlib import PurePath
from typing import Any

from markupsafe import Markup

from vif_saa.evaluation import pages
from vif_saa.evaluation.pages_charts import Axis, line_chart
from vif_saa.evaluation.replay.job import FIGURES
from vif_saa.evaluation.replay.tally import MODES, Series, Tally
from vif_saa.quality.monitor_report import VIEWS, Level

WIDTH = 1200
_MODE_NAMES = [mode.value for mode in MODES]
_LEVEL_NAMES = [level.name for level in Level]
_COLOURS = {
    **dict(zip(_MODE_NAMES, ("#009e73", "#e69f00", "#cc79a7", "#c1272d"), strict=True)),
    **dict(zip(_LEVEL_NAMES, ("#009e73", "#e69f00", "#c1272d", "#999999"), strict=True)),
}

Span = tuple[float, float, str]


def flight_page(summary: Mapping[str, Any], tallies: Sequence[Tally]) -> str:
    """Return report.html for a summary and the tallies behind it."""
    end = max(0.001, *(tally.seconds for tally in tallies))
    return pages.render(
        "replay.html",
        title=f"Replay of {PurePath(summary['bag']).name}",
        summary=summary,
        figures=FIGURES,
        views=VIEWS,
        compared_views=any(any(each["views"].values()) for each in summary["variants"]),
        timelines=[_timeline(tally, end) for tally in tallies],
        moments=[tally.moments for tally in tallies],
        x=Axis(0, end, 56, WIDTH - 18),
        width=WIDTH,
        colours=_COLOURS,
    )


def index_page(flights: Mapping[str, Mapping[str, Any]]) -> str:
    """Return a page that links to the report in each named folder."""
    title = f"Replay of {len(flights)} bags"
    return pages.render("replay_index.html", title=title, flights=flights, figures=FIGURES)


def _spans(series: Series, names: Sequence[str]) -> list[Span]:
    """Join equal neighbours; a value holds for the time up to its point."""
    spans, start = [], 0.0
    for value, points in itertools.groupby(series.points, key=lambda point: point[1]):
        end = list(points)[-1][0]
        spans.append((start, end, names[int(value)]))
        start = end
    return spans


def _line(series: Series, breaks: Sequence[Span]) -> tuple[list[float], list[float]]:
    points = sorted([*series.points, *(((a + b) / 2, math.nan) for a, b, _ in breaks)])
    return [seconds for seconds, _ in points], [value for _, value in points]


def _timeline(tally: Tally, end: float) -> dict[str, Any]:
    modes = _spans(tally.modes, _MODE_NAMES)
    dropouts = [span for span in modes if span[2] != _MODE_NAMES[0]]
    quality = tally.quality
    groups = {
        "Estimated mIoU": {view: quality[f"estimated_miou/{view}"] for view in VIEWS},
        "True mIoU": {view: quality[f"true_miou/{view}"] for view in VIEWS},
        "Fusion metrics": {key: quality[key] for key in ("Q_ABF", "Q_VIFF")},
        "Skew, thermal minus visible, ms": {"skew": tally.skew},
        "Time between frames, ms": {"gap": tally.gaps},
    }
    charts: list[Markup] = []
    for title, group in groups.items():
        breaks = [] if "gap" in group else dropouts
        if lines := {name: _line(series, breaks) for name, series in group.items() if series.count}:
            size = (WIDTH, 170 if len(lines) > 1 else 130)
            charts.append(
                line_chart(lines, title=title, size=size, x_range=(0, end), bands=dropouts)
            )
    strips = {"Mode": modes, "Monitor's verdict": _spans(tally.verdicts, _LEVEL_NAMES)}
    return {"strips": {title: spans for title, spans in strips.items() if spans}, "charts": charts}
