"""SVG charts for the pages. The layout is computed here and drawn by the templates."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from markupsafe import Markup
from numpy.typing import ArrayLike

from vif_saa.evaluation.pages import render

COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#777777", "#7b3294")
_ROW = 20


@dataclass(frozen=True)
class Axis:
    """Takes values from `low`..`high` to the pixels `start`..`end`."""

    low: float
    high: float
    start: float
    end: float
    log: bool = False

    @classmethod
    def around(
        cls, values: ArrayLike, start: float, end: float, log: bool = False, margin: float = 0.0
    ) -> "Axis":
        """Return an axis that holds every finite value."""
        values = np.asarray(values, float)
        values = values[np.isfinite(values)]
        low, high = (values.min(), values.max()) if values.size else (0.0, 1.0)
        if log:
            return cls(*((low, high) if high > low else (low / 2, high * 2)), start, end, log)
        pad = (high - low) * margin if high - low > 1e-9 * abs(high) else abs(high) / 10 or 0.5
        return cls(low - pad, high + pad, start, end)

    def __call__(self, value: float) -> float:
        """Return the pixel of `value`."""
        low, high, at = map(math.log if self.log else float, (self.low, self.high, value))
        return round(self.start + (at - low) / (high - low) * (self.end - self.start), 1)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        """Return the pixel and label of each round value on the axis."""
        if self.log:
            low, high = math.log10(self.low), math.log10(self.high)
            powers = range(math.ceil(low - 1e-9), math.floor(high + 1e-9) + 1)
            values = [10.0**p for p in powers] if len(powers) > 1 else [self.low, self.high]
        else:
            rough = (self.high - self.low) / max(5, abs(self.end - self.start) / 90)
            power = 10.0 ** math.floor(math.log10(rough))
            step = next(m * power for m in (1, 2, 5, 10) if m * power >= rough)
            steps = range(math.ceil(self.low / step), math.floor(self.high / step) + 1)
            values = [k * step for k in steps]
        return [(self(value), f"{value:g}") for value in values]


def line_chart(
    series: Mapping[str, tuple[ArrayLike, ArrayLike]],
    *,
    title: str,
    x_label: str = "",
    size: tuple[int, int] = (420, 260),
    log_x: bool = False,
    x_range: tuple[float, float] | None = None,
    marks: Sequence[float] = (),
    bands: Sequence[tuple[float, float, str]] = (),
) -> Markup:
    """Draw `{name: (xs, ys)}`. NaN breaks a line; thin out a long series first.

    `marks` are dashed verticals, and `bands` are shaded spans (start, end, tooltip).
    """
    width, height = size
    points = {name: np.array(xy, float).reshape(2, -1) for name, xy in series.items()}
    xs, ys = np.hstack([np.empty((2, 0)), *points.values()])
    x = Axis.around(x_range or xs, 56, width - 18, log_x)
    y = Axis.around(ys, height - 38, 10, margin=0.06)
    lines: list[dict] = []
    for name, (xs, ys) in points.items():
        path, pen = [], "M"
        for at, value in zip(xs, ys, strict=True):
            if math.isfinite(value):
                path.append(f"{pen}{x(at)},{y(value)}" + "h0" * (pen == "M"))  # a lone point shows
            pen = "L" if math.isfinite(value) else "M"
        dots = [(a, b) for a, b in zip(xs, ys, strict=True) if len(xs) <= 20 and math.isfinite(b)]
        colour = COLOURS[len(lines) % len(COLOURS)]
        lines.append({"name": name, "path": "".join(path), "dots": dots, "colour": colour})
    marks = [mark for mark in marks if x.low <= mark <= x.high]
    frame = {"title": title, "x_label": x_label, "width": width, "height": height, "x": x, "y": y}
    return Markup(render("base_lines.html", lines=lines, marks=marks, bands=bands, **frame))


def bar_chart(
    rows: Mapping[str, Sequence[float]], *, title: str, x_label: str = "", width: int = 420
) -> Markup:
    """Draw `{name: (value,)}` or `{name: (value, low, high)}` as bars from zero."""
    rows = {name: tuple(row) for name, row in rows.items() if np.isfinite(row).all()}
    height = _ROW * len(rows) + 48
    x = Axis.around([0, *(v for row in rows.values() for v in row)], 120, width - 18, margin=0.06)
    y = Axis(0, max(1, len(rows)), 10, height - 38)
    frame = {"title": title, "x_label": x_label, "width": width, "height": height, "x": x, "y": y}
    return Markup(render("base_bars.html", rows=rows, colours=COLOURS, **frame))
