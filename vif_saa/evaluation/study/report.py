"""Write a study's results as CSV, JSON and one page."""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from vif_saa.evaluation import pages
from vif_saa.evaluation.media import read_image
from vif_saa.evaluation.pages_charts import bar_chart
from vif_saa.evaluation.study import plan as slots
from vif_saa.evaluation.study.summary import frame_miou
from vif_saa.evaluation.study.work import FUSION, Readings
from vif_saa.metrics import KNOWN

PICTURED_PAIRS = 4
Table = dict[str, dict[str, float]]  # method, column


def headline(results: Mapping[str, Any]) -> Table:
    """Return each method's main figures: all that was measured, but few of the metrics."""
    table: Table = {}
    for label, row in results["methods"].items():
        own = table[label] = {}
        if len(row.get("sea", ())) > 1:
            own |= {f"mIoU {name}": part["miou"]["all"] for name, part in row["sea"].items()}
        own |= {_titled("mIoU", when): value for when, value in row.get("miou", {}).items()}
        own |= {_titled("AP50", when): ap["mean"] for when, ap in row.get("ap50", {}).items()}
        if "intruders_kept" in row:
            own["Intruders kept"] = row["intruders_kept"]["all"]
        if "noise_gain" in row:
            own["Noise gain"] = row["noise_gain"]
        proxies = [name for name in ("Q_ABF", "Q_VIFF") if name in row["metrics"]]
        own |= {name: row["metrics"][name] for name in proxies or list(row["metrics"])[:6]}
        if row["ms"] is not None:
            own["ms"] = row["ms"]
    return table


def _titled(measure: str, when: str) -> str:
    return measure if when == "all" else f"{measure} {when}"


def columns(table: Table) -> list[str]:
    """Return every column that some method has."""
    return list(dict.fromkeys(name for row in table.values() for name in row))


def digits(column: str) -> int:
    """Return the decimals that a column deserves."""
    return {"Noise gain": 2, "Q_CV": 1}.get(column, 3 if column in KNOWN else 1)


def text_table(table: Table) -> str:
    """Return a table for the terminal."""
    names = columns(table)
    lines = [["", *names]] + [
        [ascii(label)[1:-1] if not label.isprintable() else label]
        + [pages.number(row.get(name), digits(name)) for name in names]
        for label, row in table.items()
    ]
    first, *widths = (max(map(len, column)) for column in zip(*lines, strict=True))
    return "\n".join(
        "  ".join([label.ljust(first), *map(str.rjust, cells, widths)]) for label, *cells in lines
    )


def table_csv(table: Table, first: str) -> str:
    """Return a table as CSV, with the row names in the column `first`."""
    names = columns(table)
    return pages.csv_text([first, *names], ([k, *map(row.get, names)] for k, row in table.items()))


def _view(table: Table) -> dict[str, Any]:
    """Return a table for the page, with the best of each column."""
    view = []
    for name in columns(table):
        lower = name in ("ms", "Noise gain") or (name in KNOWN and not KNOWN[name].higher_is_better)
        values = [row[name] for row in table.values() if math.isfinite(row.get(name, math.nan))]
        best = (min if lower else max)(values, default=None) if name != "ms" else None
        about = KNOWN[name].description if name in KNOWN else ""
        view.append(
            {"name": name, "digits": digits(name), "best": best, "lower": lower, "about": about}
        )
    return {"columns": view, "rows": table}


def frames_csv(readings: Readings, segmenters: Sequence[str] = ()) -> str:
    """Return one row for each method and pair."""
    names = list(readings.of(readings.entries[0].label, slots.METRICS)[0])

    def rows() -> Iterator[list[Any]]:
        for entry in readings.entries:
            for sample in readings.dataset.samples:
                values = readings.values[entry.label, sample.name]
                confusions = [values.get(slots.SEA + name) for name in segmenters]
                yield [
                    *(entry.label, sample.name, sample.lighting, values.get(FUSION, {}).get("ms")),
                    *(matrix and float(frame_miou(matrix)) for matrix in confusions),
                    *map(values[slots.METRICS].get, names),
                ]

    header = ["method", "pair", "lighting", "ms", *(f"mIoU {name}" for name in segmenters), *names]
    return pages.csv_text(header, rows())


def write_report(folder: Path, results: dict[str, Any], readings: Readings) -> Path:
    """Write the result files, and return the page."""
    methods, main = results["methods"], headline(results)
    scores = {label: row["metrics"] for label, row in methods.items()}
    pages.write(folder / "study.json", pages.json_text(results))
    everything = {label: main[label] | scores[label] for label in methods}
    pages.write(folder / "methods.csv", table_csv(everything, "method"))
    pages.write(folder / "frames.csv", frames_csv(readings, list(results["segmenters"])))

    gains = {}
    for name, about in results["segmenters"].items():
        own = {label: row["sea"][name] for label, row in methods.items() if label != "visible"}
        charts = {"mIoU": {label: part["miou_gain"] for label, part in own.items()}} | {
            f"IoU of {class_name}": {label: p["iou_gain"][class_name] for label, p in own.items()}
            for class_name in about["classes"]
        }
        gains[name] = [
            bar_chart(rows, title=title, x_label="points over visible alone")
            for title, rows in charts.items()
            if any(math.isfinite(row[0]) for row in rows.values())
        ]
    taus = [(tau, name) for name, tau in results["kendall_tau"].items() if math.isfinite(tau)]
    ranked = {name: [tau] for tau, name in sorted(taus, reverse=True)}
    precision = {
        label: {
            _titled(name, when): value
            for when, classes in row.get("ap50", {}).items()
            for name, value in classes.items()
        }
        for label, row in methods.items()
    }
    page = pages.render(
        "study.html",
        title=f"Fusion study of {results['dataset']}",
        results=results,
        headline=_view(main),
        gains=gains,
        scores=_view(scores),
        tau=ranked and bar_chart(ranked, title="Kendall's tau against SEA", x_label="tau-b"),
        precision=_view(precision),
        kept=_view({k: row["intruders_kept"] for k, row in methods.items() if "intruders" in row}),
        pictures={
            sample.name: [
                (label, pages.picture(read_image(readings.images[label, sample.name]), 400))
                for label in methods
            ]
            for sample in readings.dataset.thinned(PICTURED_PAIRS).samples
        },
    )
    pages.write(folder / "study.html", page)
    return folder / "study.html"
