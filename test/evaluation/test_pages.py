import csv
import io
import json
from xml.etree import ElementTree

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from vif_saa.evaluation import pages
from vif_saa.evaluation.pages_charts import bar_chart, line_chart

HOSTILE = '"><script>alert(1)</script>'


def test_names_stay_text_in_pages_and_charts():
    for html in (
        pages.render("base.html", title=HOSTILE),
        line_chart({HOSTILE: ([1], [1]), "b": ([], [])}, title=HOSTILE, bands=[(1, 1, HOSTILE)]),
        bar_chart({HOSTILE: (1, 0, 2)}, title=HOSTILE, x_label=HOSTILE),
    ):
        assert "<script" not in html and "&lt;script" in html


def test_formulas_stay_text_and_numbers_stay_numbers():
    text = pages.csv_text(["=A1"], [["-2+3", " @x", -2.5, np.float32(0.5), np.nan, None, "a,b"]])
    expected = [["'=A1"], ["'-2+3", "' @x", "-2.5", "0.5", "", "", "a,b"]]
    assert list(csv.reader(io.StringIO(text))) == expected


def test_json_is_strict():
    text = pages.json_text({"a": np.array([1, np.nan]), "b": np.int64(2)})
    assert json.loads(text) == {"a": [1, None], "b": 2}


@given(st.lists(st.floats(-1e9, 1e9, width=32) | st.just(np.nan), max_size=12))
def test_every_point_lies_inside_the_chart(values):
    chart = line_chart({"a": (range(len(values)), values)}, title="t", size=(400, 200))
    dots = list(ElementTree.fromstring(str(chart)).iter("circle"))
    assert len(dots) == np.isfinite(values).sum()
    assert all(0 < float(d.get("cx")) < 400 and 0 < float(d.get("cy")) < 200 for d in dots)
