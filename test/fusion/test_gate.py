"""The gate's kernels, against the same maths in NumPy and OpenCV."""

from itertools import pairwise
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vif_saa
from vif_saa.colour import luma
from vif_saa.fusion import gate
from vif_saa.fusion.dictionary import load_dictionary
from vif_saa.fusion.memory import new_plane
from vif_saa.fusion.rtv import QUICK, Decomposition
from vif_saa.fusion.survey import FEATURES, Survey, describe
from vif_saa.fusion.tensors import LEAK, new_tensor
from vif_saa.simulation.encounter import Encounter

WEIGHTS = dict(np.load(gate.WEIGHTS))


def surveyed(pair):
    cameras = [Decomposition(*pair[0].shape) for _ in pair]
    survey = Survey(load_dictionary().frame, cameras)
    for index, (camera, image) in enumerate(zip(cameras, pair, strict=True)):
        camera.read(np.frombuffer(image.tobytes(), np.uint8).reshape(image.shape))
        camera.solve(QUICK, 0.0015, 3.0)
        survey.prepare(index, 0.001)
    return survey


def as_array(tensor):
    return tensor.plane.reshape(tensor.height, tensor.channels, -1).swapaxes(0, 1)


def described(survey):
    features = new_tensor(FEATURES, *survey.shape)
    for y in range(features.height):
        describe(survey.scene(), y, features, new_plane(4, 4 * survey.shape[1]))
    return as_array(features)


def layer(name, x):
    weights, bias = WEIGHTS[f"{name}.weight"], WEIGHTS[f"{name}.bias"]
    reach = weights.shape[2] // 2
    padded = np.pad(x, [(0, 0), (reach, reach), (reach, reach)], "edge")
    windows = np.lib.stride_tricks.sliding_window_view(padded, weights.shape[2:], (1, 2))
    y = np.einsum("oiab,iyxab->oyx", weights, windows) + bias[:, None, None]
    return y if name == "output" else np.maximum(y, LEAK * y)


def halved(x):
    x = np.pad(x, [(0, 0), (0, x.shape[1] % 2), (0, x.shape[2] % 2)], "edge")
    return (x[:, ::2, ::2] + x[:, 1::2, ::2] + x[:, ::2, 1::2] + x[:, 1::2, 1::2]) / 4


def plus_doubled(fine, coarse):
    doubled = np.array([cv2.resize(plane, None, fx=2, fy=2) for plane in coarse])
    return fine + doubled[:, : fine.shape[1], : fine.shape[2]]


def network(features):
    x0 = layer("down0", features)
    x1 = layer("down1", halved(x0))
    x2 = layer("down2", halved(x1))
    y = layer("up3", layer("down3", halved(x2)))
    y = layer("up1", plus_doubled(x1, layer("up2", plus_doubled(x2, y))))
    y = layer("up0", plus_doubled(x0[:8], y))
    return layer("output", layer("hidden", np.r_[y, x0[8:]]))


@given(st.integers(16, 500), st.integers(16, 300), st.lists(st.integers(0, 32), max_size=4))
def test_the_kernels_compute_the_network_for_any_size_and_strips(height, width, cuts):
    noise = np.random.default_rng(0).integers(0, 256, (2, height, width), np.uint8)
    survey = surveyed([cv2.GaussianBlur(image, (0, 0), 1.2) for image in noise])
    scene, output = survey.scene(), network(described(survey))
    heat = np.where(output[-1] > 0, output[gate.HEAT], output[gate.POLARITY + gate.HEAT])
    heat /= np.hypot(1, heat / gate.MOST_GAIN)
    heat -= heat.clip(-gate.LEAST_GAIN, gate.LEAST_GAIN)

    ends = [min(gate.STRIP_STEP * cut, survey.shape[0]) for cut in [0, *cuts, height]]
    strips = list(pairwise(sorted(ends)))
    running = gate.Gate(survey.shape, len(strips))
    for thread, strip in enumerate(strips):
        running.descend(scene, thread, strip)
    for thread, (first, stop) in enumerate(strips):
        rows = slice(max(first - 1, 0), stop + 1)
        gains = as_array(running.gains(scene, 1.0, thread, (first, stop)))[:, rows]
        np.testing.assert_allclose(gains[gate.POLARITY], output[-1, rows], atol=0.01)
        decided = np.abs(gains[gate.POLARITY]) > 0.01
        np.testing.assert_allclose(gains[gate.HEAT][decided], heat[rows][decided], atol=0.01)


def test_the_coded_texture_keeps_a_fine_pattern_and_drops_noise():
    rng, stripes = np.random.default_rng(0), 4 * np.cos(np.arange(96) * np.pi / 2)
    clean = 100 + np.outer(np.arange(96) < 48, stripes)
    image = np.rint(clean + rng.normal(0, 1.5, clean.shape)).astype(np.uint8)
    scene = surveyed([image, image]).scene()
    assert scene.denoised[52:].std() < 0.5 * image[52:].std()
    assert np.mean((scene.denoised[:44] - 100) * stripes) > 0.6 * np.mean(stripes**2)


@pytest.mark.parametrize("lighting", ["day", "night"])
def test_training_mixes_the_picture_that_the_kernels_do(monkeypatch, lighting):
    torch = pytest.importorskip("torch")
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "training")
    from gate_network import Gate, mix
    from gate_samples import cells_of, planes_of

    frame = Encounter(0, lighting, (160, 160)).frame(9.0)
    fuser = vif_saa.Fuser()
    fused = fuser.fuse(luma(frame.visible), frame.infrared)
    survey = fuser._engine.rule("default")._survey
    scene, network = survey.scene(), Gate()
    network.load_state_dict({name: torch.tensor(array) for name, array in WEIGHTS.items()})
    features, planes, cells = (
        torch.tensor(np.array([x])) for x in (described(survey), planes_of(scene), cells_of(scene))
    )
    trained = mix(network(features), planes, cells).detach().numpy()[0, 0].clip(0, 255)
    assert np.abs(fused - scene.visible).max() > 20
    assert np.percentile(np.abs(trained - fused), 99) < 1  # the rest are lone points
