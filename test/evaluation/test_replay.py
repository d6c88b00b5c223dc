import csv
import hashlib
import itertools
import json

import cv2
import numpy as np
import onnx_models
import pytest
from bag_files import PERIOD, START, cut, noise_pairs, record, records
from hypothesis import given
from hypothesis import strategies as st

import vif_saa
from vif_saa.cameras.decoding import decode
from vif_saa.cli.main import main
from vif_saa.errors import InputError
from vif_saa.evaluation.bags.messages import image_message
from vif_saa.evaluation.bags.reader import Bag
from vif_saa.evaluation.replay import tally
from vif_saa.evaluation.replay.truth import read_boxes
from vif_saa.evaluation.video import VideoReader, paired_frames
from vif_saa.pipeline.frames import stamp_of

QUICK = ("--skip", "monitor", "video")


def replay(bag, output, *options, code=0):
    assert main(["replay", str(bag), "-o", str(output), "-q", *map(str, options)]) == code
    return json.loads((output / "summary.json").read_text()) if code < 2 else None


def table(output):
    with (output / "frames.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def published(bag, topic="/fused/image"):
    with Bag(bag) as opened:
        return [each.message for each in opened.read([topic])]


def digests(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder): hashlib.sha256(path.read_bytes()).digest() for path in files}


@pytest.fixture
def short(tmp_path):
    return record(tmp_path / "short", records(noise_pairs(10))).parent


@pytest.fixture
def troubled(tmp_path):
    """Four seconds; the thermal camera is out for the second, and both for half of the third."""
    pairs = [
        (None if 75 <= i < 90 else visible, None if 30 <= i < 60 or 75 <= i < 90 else infrared)
        for i, (visible, infrared) in enumerate(noise_pairs(120))
    ]
    return record(tmp_path / "troubled", records(pairs)).parent


def test_the_default_report_shows_the_dropouts_and_is_the_same_each_time(troubled, tmp_path):
    before = digests(troubled)
    summary = replay(troubled, tmp_path / "a")
    (variant,) = summary["variants"]
    dropouts = [e for e in variant["events"] if e["kind"] in ("visible_only", "no_input")]
    assert [(e["kind"], e["start"], e["seconds"]) for e in dropouts] == [
        ("visible_only", pytest.approx(1, abs=0.1), pytest.approx(1, abs=0.1)),
        ("no_input", pytest.approx(2.5, abs=0.1), pytest.approx(0.5, abs=0.1)),
    ]
    figures = variant["figures"]
    assert figures["dropouts"] == 2
    assert figures["fused_share"] == pytest.approx(2.5 / 4, abs=0.03)
    assert figures["longest_gap_ms"] == pytest.approx(533, abs=5)
    assert 0 < figures["q_abf"] < 1

    rows = table(tmp_path / "a")
    assert len(published(tmp_path / "a" / "fused", "/fused/status")) == len(rows)
    assert len(published(tmp_path / "a" / "fused")) == figures["frames"]
    assert len(published(tmp_path / "a" / "fused", "/fused/camera_info")) == figures["frames"]
    assert (rows[-1]["visible_frame"], rows[-1]["infrared_frame"]) == ("104", "74")
    assert VideoReader(tmp_path / "a" / "side_by_side.mp4").frames == pytest.approx(120, abs=2)
    page = (tmp_path / "a" / "report.html").read_text()
    assert "no infrared frames" in page
    assert 'src="data:image/jpeg' in page

    replay(troubled, tmp_path / "b")
    assert digests(tmp_path / "a") == digests(tmp_path / "b")
    assert digests(troubled) == before


@pytest.mark.parametrize("suffix", ["", "/compressed"])
@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_real_video_replays_whole_and_cut_short(data, tmp_path, storage, suffix):
    videos = (VideoReader(data / "m3svd" / side / "0113_1714.mp4") for side in ("vi", "ir"))
    pairs = [
        (visible[::4, ::4], infrared[::4, ::4, 0])
        for visible, infrared in itertools.islice(paired_frames(*videos), 24)
    ]
    messages = list(records(pairs, "/eo/image" + suffix, "/lwir/image" + suffix))
    file = record(tmp_path / "flight", messages, storage)
    replay(file, tmp_path / "whole", *QUICK)
    fused = [decode(message) for message in published(tmp_path / "whole" / "fused")]
    assert len(fused) >= 22  # the videos repeat a frame now and then
    assert np.array_equal(fused[0], vif_saa.fuse(*(decode(each[2]) for each in messages[:2])))

    cut(file, 0.6)
    summary = replay(file, tmp_path / "cut", *QUICK)
    assert 8 <= summary["variants"][0]["figures"]["frames"] <= 16
    assert "cut short" in summary["notes"][0]


def test_parameter_files_and_methods_are_compared(short, tmp_path):
    (tmp_path / "small.yaml").write_text("/**/fusion: {ros__parameters: {output_width: 32}}")
    (tmp_path / "slow.yaml").write_text("quality_monitor: {ros__parameters: {rate: 1.0}}")
    files = ("--params", tmp_path / "small.yaml", tmp_path / "slow.yaml")
    out = tmp_path / "out"
    summary = replay(short, out, *files, "--method", "default", "visible", "--skip", "monitor")
    variants = {each["name"]: each for each in summary["variants"]}
    assert list(variants) == ["small default", "small visible", "slow default", "slow visible"]
    assert variants["slow default"]["parameters"]["quality_monitor"]["rate"] == 1
    first = {name: decode(published(out / each["bag"])[0]) for name, each in variants.items()}
    assert first["small default"].shape == (24, 32, 3)
    assert np.array_equal(first["slow visible"], next(noise_pairs(1))[0])
    assert not np.array_equal(first["slow default"], first["slow visible"])


def test_limits_set_the_exit_code(troubled, tmp_path, capsys):
    assert replay(troubled, tmp_path / "a", *QUICK, "--min", "fused_share=0.5")["passed"]
    limits = ("--max", "longest_gap_ms=200", "--min", "true_miou=0.1")
    summary = replay(troubled, tmp_path / "b", *QUICK, *limits, code=1)
    assert len(summary["variants"][0]["failures"]) == 2
    assert "true_miou was not measured" in capsys.readouterr().out
    replay(troubled, tmp_path / "c", "--min", "fused_shar=1", code=2)
    assert "did you mean fused_share" in capsys.readouterr().err


@pytest.mark.parametrize("source", ["topic", "folder"])
def test_labels_and_boxes_give_true_scores(tmp_path, source):
    labels = np.repeat(np.uint8([[0, 2]]), 32, axis=1).repeat(48, axis=0)  # red, then blue
    colours = np.uint8([[20, 20, 200], [0, 0, 0], [200, 20, 20]])[labels]
    messages = list(records((colours + v // 64, i) for v, i in noise_pairs(20)))
    options = ["--labels", tmp_path / "labels"] if source == "folder" else []
    (tmp_path / "labels").mkdir()
    for frame in (3, 19):
        cv2.imwrite(str(tmp_path / "labels" / f"cam0_{frame:05}.png"), labels)
        stamp = START + frame * PERIOD
        if source == "topic":
            messages.append(("/uav/labels/image", stamp + 10**8, image_message(labels, stamp)))
    bag = record(tmp_path / "flight", sorted(messages, key=lambda each: each[1]))
    segmenter = onnx_models.brightest_channel(tmp_path / "segmenter.onnx")
    found = {"output0": [[[8, 8, 24, 24, 0.9, 0]]]}
    detector = onnx_models.fixed_answer(tmp_path / "yolo.onnx", found, classes=["airplane"])
    boxes = tmp_path / "boxes.csv"
    boxes.write_text("frame,class,x,y,width,height\n2,aircraft,8,0,16,16\n5,aircraft,40,30,9,9\n")

    options += ["--model", segmenter, "--detector", detector, "--boxes", boxes]
    (variant,) = replay(bag, tmp_path / "out", *options)["variants"]
    assert (variant["labelled_frames"], variant["detected_frames"]) == (2, 2)
    assert variant["true_iou"]["visible"] == {"red": 1, "blue": 1}
    assert variant["views"]["true_miou"]["infrared"] < 0.5
    assert variant["ap50"]["fused"] == {"aircraft": 0.5}
    assert "Detector AP50, 2 frames" in (tmp_path / "out" / "report.html").read_text()


def test_boxes_as_a_spreadsheet_saves_them(tmp_path):
    path = tmp_path / "boxes.csv"
    path.write_bytes(
        b"\xef\xbb\xbfClass;Frame;X;Y;Width;Height\r\n\r\nBird ;4;1;2;3;4\r\n;7;;;;\r\n"
    )
    boxes = read_boxes(path)
    assert (boxes[4]["bird"].tolist(), boxes[7]) == ([[1, 2, 4, 6]], {})
    path.write_text("frame,class,x,y,width,height\n4,bird,1,5,2,3,4\n")
    with pytest.raises(InputError, match="line 2"):
        read_boxes(path)


def test_names_like_html_or_a_formula_stay_text(tmp_path):
    topic = "/<script>alert(1)</script>"
    bag = record(tmp_path / "<b>bag", records(noise_pairs(5), topic, "=cmd|' /C calc'!A0"))
    params = tmp_path / "=1+1.yaml"
    params.write_text("fusion: {ros__parameters: {mu: 0.002}}")
    summary = replay(bag, tmp_path / "out", *QUICK, "--params", params)
    page = (tmp_path / "out" / "report.html").read_text()
    assert summary["topics"]["visible"] == topic
    assert "&lt;script&gt;" in page
    assert "<script" not in page
    assert "<b>bag" not in page
    assert table(tmp_path / "out")[0]["variant"] == "'=1+1"


def test_a_camera_past_the_size_limit_is_refused(tmp_path, capsys):
    bag = record(tmp_path / "flight", records(noise_pairs(3, 5000, 16)))
    replay(bag, tmp_path / "out", code=2)
    assert "5000x16" in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_a_clock_that_steps_back_loses_no_frame(tmp_path):
    (tmp_path / "loop").mkdir()
    for part in range(2):
        file = record(tmp_path / f"loop_{part}", records(noise_pairs(45)))
        file.rename(tmp_path / "loop" / file.name)
    replay(tmp_path / "loop", tmp_path / "out", *QUICK)
    stamps = [stamp_of(message) for message in published(tmp_path / "out" / "fused")]
    assert stamps == [START + index * PERIOD for index in range(45)] * 2


def test_nothing_is_overwritten_unasked_and_never_the_input(short, tmp_path, capsys):
    out = tmp_path / "out"
    replay(short, out, *QUICK, "--method", "default", "paper")
    (out / "notes.txt").write_text("mine")
    before = digests(tmp_path)
    replay(short, out, *QUICK, code=2)
    replay(out / "fused", out, "--overwrite", code=2)
    replay(short, short / "results", code=2)
    assert digests(tmp_path) == before
    assert len(capsys.readouterr().err.splitlines()) == 3

    replay(short, out, *QUICK, "--overwrite")
    names = {"frames.csv", "fused", "notes.txt", "report.html", "summary.json"}
    assert {path.name for path in out.iterdir()} == names
    (out / "fused" / "mine.png").touch()
    replay(short, out, *QUICK, "--overwrite", code=2)
    assert (out / "fused" / "mine.png").exists()


def test_an_interrupted_replay_leaves_nothing(troubled, tmp_path, monkeypatch):
    add = tally.Tally.add

    def interrupted(self, step):
        if step.seconds > 0.5:
            raise KeyboardInterrupt
        return add(self, step)

    monkeypatch.setattr(tally.Tally, "add", interrupted)
    replay(troubled, tmp_path / "out", "--skip", "monitor", code=130)
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("where", ["processes", "cluster"])
def test_many_bags_run_in_parallel_and_a_bad_one_spares_the_rest(short, tmp_path, where, request):
    options = ["--jobs", "2"]
    if where == "cluster":
        distributed = pytest.importorskip("distributed")
        cluster = distributed.LocalCluster(
            n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None
        )
        request.addfinalizer(cluster.close)
        options = ["--cluster", cluster.scheduler_address]
    namesake = record(tmp_path / "again" / "short", records(noise_pairs(7)), "sqlite3").parent
    (tmp_path / "broken.bag").write_text("not a bag")
    out = tmp_path / "out"
    bags = map(str, (short, tmp_path / "broken.bag", namesake))
    assert main(["replay", *bags, "-o", str(out), "-q", *options, *QUICK]) == 2
    flights = json.loads((out / "summary.json").read_text())["flights"]
    assert list(flights) == ["short", "broken", "short (2)"]
    assert "is not a bag" in flights["broken"]["error"]
    assert [len(table(out / name)) for name in ("short", "short (2)")] == [10, 7]
    assert 'href="./short%20%282%29/report.html"' in (out / "report.html").read_text()


@given(st.integers(0, 4999))
def test_a_long_series_stays_small_and_keeps_its_worst_value(spike):
    series = tally.Series(max)
    for index in range(5000):
        series.add(index / 30, 500.0 if index == spike else 33.0)
    assert len(series.points) <= tally.MAX_POINTS
    seconds, value = max(series.points, key=lambda point: point[1])
    assert (seconds, value) == (pytest.approx(spike / 30, abs=0.3), 500)
