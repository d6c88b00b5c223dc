import contextlib
import csv
import json
import re
import subprocess
import sys
import time

import cv2
import numpy as np
import onnx_models
import psutil
import pytest
import scenes

from vif_saa import fuse, metrics
from vif_saa.cli.main import main

NAMES = ["00001D", "00002D", "00003N", "00004N"]
QUICK = ["--metrics", "EN,Q_ABF", "-j", "1"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A working folder with the data set `set`, and a segmenter that is right on colour."""
    monkeypatch.chdir(tmp_path)
    scenes.write(tmp_path / "set", NAMES)
    onnx_models.brightest_channel(tmp_path / "colour.onnx", classes=["car", "person", "sky"])
    return tmp_path


def command(*words, out="out"):
    return ["study", "set", "-o", out, "--segmenters", "colour.onnx", *QUICK, *words]


def study(*words, out="out"):
    assert main(command(*words, out=out)) == 0
    with open(f"{out}/study.json") as file:
        return json.load(file)


def rows(path):
    with open(path, newline="") as file:
        return list(csv.DictReader(file))


def test_a_study_scores_both_cameras_and_each_method(folder):
    results = study("--methods", "paper", "maximum", "--intruders", "--noise-gain", "--mu", "0.01")
    methods = results["methods"]
    assert list(methods) == ["visible", "infrared", "paper", "maximum"]
    assert methods["visible"]["miou"] == {"all": 100, "day": 100, "night": 100}
    thermal = methods["infrared"]["sea"]["colour"]
    assert thermal["iou"]["person"] == 0 and thermal["iou_gain"]["person"] == [-100] * 3
    assert results["segmenters"]["colour"]["thermal_beats_visible"] == 0
    assert methods["visible"]["intruders_kept"]["hot only"] in (0, None)
    assert methods["visible"]["intruders"] == methods["paper"]["intruders"] > 0
    assert methods["infrared"]["noise_gain"] == pytest.approx(1, abs=0.15)
    assert list(results["kendall_tau"]) == ["EN", "Q_ABF"]
    pairs = [scenes.scene(seed)[:2] for seed in range(4)]
    expected = [metrics.score(*p, fuse(*p, "paper", mu=0.01), "Q_ABF")["Q_ABF"] for p in pairs]
    assert methods["paper"]["metrics"]["Q_ABF"] == pytest.approx(np.mean(expected))
    assert len(rows("out/frames.csv")) == 16 and rows("out/methods.csv")[0]["mIoU"] == "100.0"
    sources = re.findall(r'(?:src|href)="(.{5})', (folder / "out/study.html").read_text())
    assert sources == ["data:"] * 16


def test_results_predictions_and_a_detector_from_elsewhere(folder):
    for seed, name in enumerate(NAMES):
        visible, _, labels = scenes.scene(seed)
        scenes.save(folder / "=<b>net" / f"{name}.bmp", visible)
        for method, ids in ("visible", labels * 0), ("Infrared", labels), ("__b_net", labels):
            scenes.save(folder / "seem" / method / f"{name}.png", ids.repeat(2, 0).repeat(2, 1))
    answer = {"logits": [[[9, 0, 0]]], "pred_boxes": [[[13 / 48, 9 / 32, 14 / 48, 10 / 32]]]}
    onnx_models.fixed_answer(folder / "detr.onnx", answer, classes=["car", "person"])
    results = study("--methods", "=<b>net", "--predictions", "seem", "--detector", "detr.onnx")
    assert [row["miou"]["all"] for row in results["methods"].values()][::2] == [50, 100]
    assert results["segmenters"]["seem"]["thermal_beats_visible"] == 100
    assert results["methods"]["visible"]["ap50"]["night"] == {"mean": 50, "person": 0, "car": 100}
    assert rows("out/methods.csv")[2]["method"] == "'=<b>net"
    assert "<b>net" not in (folder / "out/study.html").read_text()


def test_a_pair_that_one_method_cannot_use_is_left_out_for_all(folder, capsys):
    scenes.write(folder, NAMES[:3], ["theirs"])
    (folder / "set/ir/00001D.png").write_bytes(b"cut short")
    scenes.save(folder / "theirs/00002D.png", np.zeros((20, 20), np.uint8))
    results = study("--methods", "theirs")
    assert {row["pair"] for row in rows("out/frames.csv")} == {"00003N"}
    assert len(results["notes"]) == 3
    assert "00004N is left out: theirs has no result" in capsys.readouterr().err


def test_only_what_changed_is_done_again(folder):
    first = study("--methods", "paper")
    journal = folder / "out/journal.jsonl"
    before = journal.read_text()
    assert study("--methods", "paper") == first and journal.read_text() == before
    scenes.save(folder / "set/ir/00003N.png", scenes.scene(9)[1])
    study("--methods", "paper")
    added = journal.read_text().removeprefix(before).split("\n")[1:]
    assert {json.loads(line)[0][1] for line in added} == {"00003N"}
    tuned = study("--methods", "paper", "--mu", "0.05")["methods"]["paper"]["metrics"]
    assert (
        tuned
        == study("--methods", "paper", "--mu", "0.05", out="new")["methods"]["paper"]["metrics"]
    )


def test_a_killed_study_leaves_no_worker_and_continues(folder):
    scenes.write(folder / "set", [f"{n:05}D" for n in range(100, 160)])
    words = command("--methods", "average", "--metrics", "SD", "-j", "2")
    process = psutil.Popen([sys.executable, "-m", "vif_saa", *words], stderr=subprocess.DEVNULL)
    journal = folder / "out/journal.jsonl"
    while not (journal.exists() and journal.read_text().count("\n") > 6):
        assert process.poll() is None
        time.sleep(0.005)
    workers = process.children()
    process.kill()
    process.wait()
    for worker in workers:
        with contextlib.suppress(psutil.NoSuchProcess):
            while worker.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.02)
    kept = journal.read_text()[:-5]
    journal.write_text(kept)
    resumed, whole = (
        study("--methods", "average", "--metrics", "SD", out=o) for o in ("out", "new")
    )
    assert journal.read_text().startswith(kept)
    assert (
        journal.read_text().count("\n")
        <= (folder / "new/journal.jsonl").read_text().count("\n") + 3
    )
    for label, row in whole["methods"].items():
        assert resumed["methods"][label] | {"ms": 0} == row | {"ms": 0}


def test_a_dask_cluster_gives_the_same_results(folder):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=2, processes=False, **options) as cluster:
        remote = study("--methods", "average", "--cluster", cluster.scheduler_address)
        assert cluster.scheduler.n_tasks == 12
    for label, row in study("--methods", "average", out="local")["methods"].items():
        assert remote["methods"][label] | {"ms": 0} == row | {"ms": 0}


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-o", "set"], "holds other files"),
        (["--methods", "wavelet"], "unknown method"),
        (["--methods", "visible=set/vi"], "two methods are called"),
        (["--predictions", "set"], "predictions need one for each"),
        (["--limit", "0"], "1 or more"),
        (["--mu", "7"], "mu is 7"),
    ],
)
def test_bad_input_stops_the_study_before_it_writes(folder, capsys, words, message):
    before = set(folder.rglob("*"))
    assert main(command(*words)) == 2
    assert message in capsys.readouterr().err
    assert set(folder.rglob("*")) == before


def test_the_folder_of_another_run_is_not_overwritten(folder, capsys):
    study("--methods", "average")
    scenes.write(folder / "other", ["a"], ("vi", "ir"))
    for words in ["study", "other"], ["sweep", "set"]:
        assert main([*words, "-o", "out"]) == 2
        assert "choose a new folder" in capsys.readouterr().err


def test_a_data_set_without_labels_gets_the_metrics_alone(folder):
    scenes.write(folder / "bare", ["a"], ("RGB", "Thermal"))
    assert main(["study", "bare", "-o", "out", "--methods", "average", *QUICK]) == 0
    assert list(rows("out/methods.csv")[0]) == ["method", "Q_ABF", "ms", "EN"]


def test_a_sweep_changes_one_parameter_at_a_time(folder):
    values = ["--mu", "0", "0.05", "--sigma", "3", "--lam", "0.001", "0.5"]
    assert main(["sweep", "set", "-o", "out", "--limit", "1", "-j", "1", *values]) == 0
    table, pair = rows("out/sweep.csv"), scenes.scene(0)[:2]
    assert len(table) == 5
    for row in table:
        fused = fuse(*pair, "paper", **{row.pop("parameter"): float(row.pop("value"))})
        expected = metrics.score(*pair, fused, ["Q_MI", "Q_M", "Q_S", "Q_CB"])
        assert {name: float(value) for name, value in row.items()} == pytest.approx(expected)
    assert (folder / "out/sweep.html").read_text().count("<svg") == 12


def test_score_takes_three_images_or_three_folders(folder, capsys):
    files = ["set/vi/00001D.png", "set/ir/00001D.png", "set/vi/00002D.png"]
    assert main(["score", *files, "--format", "json"]) == 0
    assert json.loads(capsys.readouterr().out)["mean"] == metrics.score(*map(cv2.imread, files))
    (folder / "set/ir/00004N.png").unlink()
    assert main(["score", "set/vi", "set/ir", "set/ir", "--metrics", "sd", "--format", "csv"]) == 0
    printed = capsys.readouterr()
    mean = np.mean([scenes.scene(seed)[1].std() for seed in range(3)])
    assert float(printed.out.split("(mean),")[1]) == pytest.approx(mean)
    assert "00004N.png has no partner" in printed.err
    assert main(["score", "set/vi", "set/ir", files[0]]) == 2
