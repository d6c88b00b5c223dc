import json

import numpy as np
import onnx_models
import pytest

from vif_saa import InputError
from vif_saa.quality.detector import Detections, Detector, ap50, match, true_boxes

CLASSES = ["person", "bus", "dog"]
IMAGE = np.zeros((64, 128, 3), np.uint8)  # a 64x64 input halves it, below 16 rows of padding
BOXES = [[20, 10, 60, 50], [22, 10, 62, 50]]
CENTRED = np.array([[20, 31, 20, 20], [21, 31, 20, 20], [21, 31, 20, 20]])
CHANCES = np.array([[0.9, 0, 0], [0.8, 0, 0], [0, 0.5, 0]])
YOLO = {
    "v8": np.hstack([CENTRED, CHANCES]).T,
    "v5": np.hstack([CENTRED, np.full((3, 1), 0.9), CHANCES / 0.9]),
    "suppressed": np.array([[10, 21, 30, 41, 0.9, 0], [11, 21, 31, 41, 0.5, 1], [0] * 6]),
}


def detector(tmp_path, outputs, classes=CLASSES, **options):
    outputs = {name: np.array([array]) for name, array in outputs.items()}
    path = onnx_models.fixed_answer(tmp_path / "m.onnx", outputs, classes=classes, **options)
    return Detector.load(path)


@pytest.mark.parametrize("layout", YOLO)
def test_yolo_boxes_are_suppressed_by_class_and_come_back_in_image_pixels(tmp_path, layout):
    found = detector(tmp_path, {"output0": YOLO[layout]}, shape=(1, 3, 64, 64)).detect(IMAGE)
    assert found.names == ("person", "bus")
    np.testing.assert_allclose(found.scores, [0.9, 0.5], atol=1e-6)
    np.testing.assert_allclose(found.boxes, BOXES)


def test_detr_scores_share_a_softmax_with_no_object(tmp_path):
    logits = np.log([[0.1, 0.2, 0.1, 0.6], [0.7, 0.1, 0.1, 0.1]])
    boxes = [[0.5, 0.5, 0.5, 0.5], [0.25, 0.5, 0.5, 1.0]]
    found = detector(tmp_path, {"logits": logits, "pred_boxes": boxes}).detect(IMAGE)
    assert found.names == ("person", "bus")
    np.testing.assert_allclose(found.scores, [0.7, 0.2], atol=1e-6)
    np.testing.assert_allclose(found.boxes, [[0, 0, 64, 64], [32, 16, 96, 48]])


def test_a_card_with_the_wrong_classes_is_refused(tmp_path):
    with pytest.raises(InputError, match="correct classes"):
        detector(tmp_path, {"output0": YOLO["v8"]}, classes=["person"]).detect(IMAGE)


def test_true_boxes_are_components_of_forty_pixels_or_more():
    labels = np.zeros((40, 40), np.uint8)
    labels[2:7, 3:11], labels[20:23, 20:33], labels[30:, 30:] = 2, 2, 3
    boxes = true_boxes(labels, {1: "car", 2: "person", 3: "bike"})
    assert boxes["person"].tolist() == [[3, 2, 11, 7]]
    assert boxes["car"].shape == (0, 4)


def test_ap_is_the_area_under_the_precision_envelope():
    one, two, missed = [0, 0, 10, 10], [20, 20, 30, 30], [50, 50, 60, 60]
    names = ("person", "person", "person", "truck")
    found = Detections(np.array([one, one, two, one]), np.array([0.9, 0.8, 0.7, 0.6]), names)
    nothing = found.of([])
    frames = [
        match(found, {"person": np.array([one, two]), "car": np.array([one])}),
        match(nothing, {"person": np.array([missed]), "car": np.empty((0, 4))}),
    ]
    stored = json.loads(json.dumps(frames))
    assert ap50(stored) == pytest.approx({"person": (1 + 2 / 3) / 3, "car": 1})
    assert ap50(stored[1:]) == {"person": 0}
