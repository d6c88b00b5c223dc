import shutil
import sys

import cv2
import numpy as np
import onnx_models
import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import helper

from vif_saa import InputError, Segmenter
from vif_saa.quality import model_store
from vif_saa.quality.model_card import ModelCard, resized
from vif_saa.quality.segmenter import best_class

STRIPES = np.uint8([[[0, 0, 200], [0, 200, 0], [200, 0, 0]]]).repeat(32, 0).repeat(16, 1)
RED_GREEN_BLUE = np.repeat([[0, 1, 2]], 16, 1).repeat(32, 0)
CARD = "format_version: 1\nclasses: [red, green, blue]\n"


@pytest.fixture
def model(tmp_path):
    return onnx_models.brightest_channel(tmp_path / "model.onnx")


def test_loads_from_the_file_the_card_or_a_folder(model):
    (model.parent / "model_card.yaml").write_text(CARD + "model: model.onnx")
    for name in model, str(model.with_suffix(".yaml")), model.parent:
        segmenter = Segmenter.load(name)
        assert segmenter.classes == ("red", "green", "blue")
        assert (segmenter.predict(STRIPES) == RED_GREEN_BLUE).all()


@pytest.mark.parametrize("options", [{"shape": (1, 3, 16, 24)}, {"input_size": [96, 20]}])
def test_labels_have_the_size_of_the_image_whatever_the_model_takes(tmp_path, options):
    segmenter = Segmenter.load(onnx_models.brightest_channel(tmp_path / "m.onnx", **options))
    assert (segmenter.predict(STRIPES) == RED_GREEN_BLUE).all()


def test_the_card_sets_channel_order_and_normalisation(tmp_path):
    card = {"channels": "bgr", "mean": [0.1, 0.2, 0.3], "std": 0.5}
    segmenter = Segmenter.load(onnx_models.brightest_channel(tmp_path / "m.onnx", **card))
    odds = np.exp((STRIPES / 255 - card["mean"]) / 0.5).transpose(2, 0, 1)
    np.testing.assert_allclose(segmenter.probabilities(STRIPES), odds / odds.sum(0), atol=1e-6)


def test_a_model_may_give_labels(tmp_path):
    nodes = [helper.make_node("ArgMax", ["image"], ["ids"], axis=1, keepdims=0)]
    card = {"classes": ["r", "g", "b"], "output": "labels"}
    segmenter = Segmenter.load(onnx_models.save(tmp_path / "m.onnx", nodes, ["ids"], **card))
    assert (segmenter.predict(STRIPES) == RED_GREEN_BLUE).all()
    assert (segmenter.probabilities(STRIPES).max(axis=0) == 1).all()


def test_grey_is_treated_as_three_equal_channels(model):
    segmenter, grey = Segmenter.load(model), STRIPES[..., 0]
    expected = segmenter.probabilities(np.dstack([grey] * 3))
    assert (segmenter.probabilities(grey) == expected).all()
    assert (segmenter.probabilities(grey[..., None]) == expected).all()


@pytest.mark.parametrize("image", [STRIPES / 255, STRIPES[:4], STRIPES[..., :2], np.uint8(3)])
def test_an_unusable_image_is_refused(model, image):
    with pytest.raises(InputError, match="the image is"):
        Segmenter.load(model).predict(image)


def test_shrinking_skips_no_pixel():
    for column in range(8):
        image = np.zeros((128, 128), np.uint8)
        image[column, column] = 255
        assert resized(image, (32, 32)).any()


@given(st.integers(1, 12), st.integers(0, 99))
def test_best_class_is_the_argmax_of_the_interpolated_scores(classes, seed):
    scores = np.random.default_rng(seed).standard_normal((classes, 5, 7), np.float32)
    expected = np.argmax([cv2.resize(plane, (31, 17)) for plane in scores], axis=0)
    assert (best_class(scores, (31, 17)) == expected).all()


def test_a_missing_accelerator_is_not_claimed(model):
    import onnxruntime

    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("this machine has CUDA")
    assert Segmenter.load(model, provider="tensorrt").provider == "cpu"


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("classes: [a]", "format_version is missing"),
        ("format_version: 2\nclasses: [a]", "reads 1 only"),
        ("format_version: 1", "classes is missing"),
        ("format_version: 1\nclasses: [a, b]", r"not \(1, 2, rows, columns\)"),
        ("format_version: 1\nclasses: {0: a, 2: b}", "list of names"),
        (CARD + "maen: 0.5", "line 3.*did you mean mean"),
        (CARD + "mean: [123.7, 116.3, 103.5]", "line 3.*divide it by 255"),
        (CARD + "std: 0", "above 0"),
        (CARD + "std: [1, 1]", "a list of 3"),
        (CARD + "input_size: [90000, 90000]", "4096"),
        (CARD + "input_size: 640x512", "a list of 2"),
        (CARD + "synonyms:\n  rde: [pink]", "line 4: rde is not in classes"),
        (CARD + "output_name: other", "one of logits"),
        (CARD + "output: labels", "does not give ids"),
    ],
)
def test_a_wrong_card_names_the_fault(model, text, complaint):
    model.with_suffix(".yaml").write_text(text)
    with pytest.raises(InputError, match=complaint) as caught:
        Segmenter.load(model).predict(STRIPES)
    assert "\n" not in str(caught.value)


def test_a_card_as_users_save_it_reads_the_same(tmp_path):
    clean, typed = tmp_path / "clean.yaml", tmp_path / "typed.yaml"
    clean.write_text(CARD + "model: m.onnx\nlicence: MIT\nstd: 0.5")
    text = "format_version: 1\r\nclasses:\r\n  1: green\r\n  0: red\r\n  2: blue\r\nmean:\r\n"
    typed.write_bytes((text + "model: m.onnx\r\nlicense: MIT\r\nstd: 5e-1").encode("utf-8-sig"))
    assert ModelCard.read(typed) == ModelCard.read(clean)


def test_missing_and_broken_files_are_named(model):
    with pytest.raises(InputError, match="there is no model 'defualt'; use default"):
        Segmenter.load("defualt")
    model.write_text("not a model")
    with pytest.raises(InputError, match="cannot be loaded"):
        Segmenter.load(model)
    model.with_suffix(".yaml").unlink()
    with pytest.raises(InputError, match="has no model card"):
        Segmenter.load(model)


@pytest.fixture
def repository(model, tmp_path, monkeypatch):
    """A folder that is downloaded from as if it were the hub's `us/colours`."""

    def download(repository, filename, revision=None):
        assert (repository, revision) == ("us/colours", "v1")
        (tmp_path / "snapshot").mkdir(exist_ok=True)
        return shutil.copy(tmp_path / filename, tmp_path / "snapshot")

    monkeypatch.setattr(pytest.importorskip("huggingface_hub"), "hf_hub_download", download)
    return tmp_path


def test_a_hub_repository_brings_the_model_that_its_card_names(repository):
    with pytest.raises(InputError, match=r"cannot download model_card\.yaml of us/colours"):
        Segmenter.load("hf:us/colours@v1")
    (repository / "model_card.yaml").write_text(CARD + "model: model.onnx")
    assert (Segmenter.load("hf:us/colours@v1").predict(STRIPES) == RED_GREEN_BLUE).all()


def test_a_hub_card_cannot_name_local_files(repository):
    for name in "../model.onnx", repository / "model.onnx":
        (repository / "model_card.yaml").write_text(f"{CARD}model: {name}")
        with pytest.raises(InputError, match="outside the repository"):
            Segmenter.load("hf:us/colours@v1")


def test_the_hub_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(InputError, match=r"vif_saa\[hub\]"):
        model_store.find_card("hf:us/colours")
