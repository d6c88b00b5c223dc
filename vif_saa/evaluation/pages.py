"""Self-contained HTML pages, and the CSV and JSON files that go with them.

A template extends `base.html`, fills the block `body`, and may use the macros of
`base_macros.html`. Everything is escaped, so users' names stay text.
"""

import base64
import csv
import io
import json
import math
import numbers
import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import cv2
import jinja2
import numpy as np

import vif_saa

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render(template: str, **values: Any) -> str:
    """Fill a template of `templates/`. `title` is required by the base page."""
    return _TEMPLATES.get_template(template).render(version=vif_saa.__version__, **values)


def number(value: float | None, digits: int = 3, sign: str = "") -> str:
    """Format a figure for a table; one that is missing shows as a dash. Also a template filter."""
    return "-" if value is None or not math.isfinite(value) else f"{value:{sign}.{digits}f}"


_TEMPLATES.filters["number"] = number


def picture(image: np.ndarray, width: int = 480) -> str:
    """Return a BGR or grey image, at most `width` wide, as the `src` of an <img>."""
    if image.shape[1] > width:
        height = max(1, round(image.shape[0] * width / image.shape[1]))
        image = cv2.resize(image, (width, height), interpolation=cv2.INTER_AREA)
    encoded = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 85])[1]
    return "data:image/jpeg;base64," + base64.b64encode(encoded.tobytes()).decode()


def cell(value: Any) -> Any:
    """Return a CSV cell that no spreadsheet runs as a formula. A missing number is empty."""
    if isinstance(value, numbers.Real):
        return value if math.isfinite(value) else ""
    text = "" if value is None else str(value)
    risky = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return "'" + text if risky else text


def csv_text(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Return a table as CSV. To stream a long one, pass each value through `cell` instead."""
    text = io.StringIO()
    csv.writer(text).writerows(map(cell, row) for row in (header, *rows))
    return text.getvalue()


def json_text(data: Any) -> str:
    """Return strict JSON, in which NaN is null and NumPy values are plain."""
    plain = json.loads(json.dumps(data, default=_plain), parse_constant=lambda _: None)
    return json.dumps(plain, indent=1) + "\n"


def _plain(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def write(path: Path, content: str | bytes) -> None:
    """Write a file that appears whole or not at all."""
    data = content.encode("utf-8", "replace") if isinstance(content, str) else content
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=path.parent) as folder:
        partial = Path(folder, path.name)
        partial.write_bytes(data)
        os.replace(partial, path)
