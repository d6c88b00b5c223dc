import runpy
from pathlib import Path

import cv2
import numpy as np
import pytest

from vif_saa import InputError, Segmenter
from vif_saa.quality import judge, sea
from vif_saa.resources import MODELS
from vif_saa.simulation.encounter import Encounter

TRAINING = Path(__file__).parents[2] / "training"


@pytest.fixture(scope="module")
def default():
    return Segmenter.load("default")


@pytest.fixture
def evaluate(monkeypatch):
    monkeypatch.syspath_prepend(TRAINING)
    return runpy.run_path(str(TRAINING / "evaluate.py"))


def test_default_is_small_and_has_the_simulators_classes(default):
    assert (MODELS / "default.onnx").stat().st_size <= 6e6
    assert default.classes == Encounter.classes


def test_default_scores_what_its_card_says_on_unseen_camvid(default, evaluate, data):
    measured = evaluate["camvid"](default, data)
    assert measured["mIoU"] >= 70
    assert measured == pytest.approx(default.card.scores["CamVid val, colour"], abs=0.5)


@pytest.mark.parametrize("lighting", ["day", "dusk"])
def test_default_finds_sky_and_intruder_in_colour_grey_and_thermal(default, lighting):
    frame = Encounter(0, lighting).frame(9)
    shared = sea.match_classes(Encounter.classes, default.classes)
    for image in frame.visible, cv2.cvtColor(frame.visible, cv2.COLOR_BGR2GRAY), frame.infrared:
        confusion = shared.confusion(frame.labels, default.predict(image))
        iou = dict(zip(shared.names, sea.class_iou(confusion), strict=True))
        assert iou["sky"] > 0.9
        assert iou["aircraft"] > 0.25


@pytest.mark.parametrize("level", [0, 128, 255])
def test_default_sees_no_aircraft_in_a_blank_frame(default, level):
    labels = default.predict(np.full((48, 64), level, np.uint8))
    assert default.classes.index("aircraft") not in labels


@pytest.fixture
def backbone():
    """Skips where the judge cannot be built."""
    pytest.importorskip("safetensors")
    try:
        judge.hub_file(judge.REPOSITORY, "model.safetensors")
    except InputError as error:
        pytest.skip(str(error))


def test_judge_is_built_once_into_the_cache(backbone, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    frame = Encounter(0).frame(9)
    labels = Segmenter.load("judge").predict(frame.visible)
    assert ((labels == 0) == (frame.labels == 0)).mean() > 0.95
    monkeypatch.delattr(judge, "build")
    assert list((tmp_path / "vif_saa").iterdir()) == [Path(judge.judge_card().model)]


def test_judges_backbone_computes_what_transformers_does(backbone):
    torch, transformers = pytest.importorskip("torch"), pytest.importorskip("transformers")
    import onnx
    import onnxruntime

    model = onnx.load_from_string(judge.build(MODELS / "judge_head.onnx"))
    model.graph.output.append(onnx.helper.make_empty_tensor_value_info("features"))
    pixels = np.random.default_rng(0).standard_normal((1, 3, *judge.INPUT_SIZE[::-1]), np.float32)
    session = onnxruntime.InferenceSession(model.SerializeToString())
    ours = session.run(["features"], {"pixels": pixels})[0][0, -judge.WIDTH :]
    dino = transformers.Dinov2Model.from_pretrained(judge.REPOSITORY)
    with torch.no_grad():
        theirs = dino(torch.tensor(pixels)).last_hidden_state[0, 1:]
        ours = torch.tensor(ours).flatten(1).T * dino.layernorm.weight + dino.layernorm.bias
    np.testing.assert_allclose(ours, theirs, atol=0.01)
