import cv2
import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper
from scenes import scene

from vif_saa import InputError
from vif_saa.colour import luma
from vif_saa.evaluation.methods import BUILT_IN, new_stream

VISIBLE, INFRARED, _ = scene(0, (35, 50))


def stream(name):
    if name in ("sr", "csr"):
        pytest.importorskip({"sr": "sklearn", "csr": "sporco"}[name])
    return new_stream(name)


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_picture_fused_with_itself_comes_back(name):
    for grey in luma(VISIBLE), np.zeros((16, 16), np.uint8):
        assert np.abs(stream(name)(grey, grey) - grey.astype(float)).mean() < 2


@pytest.mark.parametrize("name", BUILT_IN)
def test_the_result_is_shaped_like_the_visible_image(name):
    fused = stream(name)(VISIBLE, INFRARED.astype(np.uint16) * 20)
    assert (fused.shape, fused.dtype) == (VISIBLE.shape, np.uint8)


@pytest.mark.parametrize("name", ["laplacian", "sr", "csr"])
def test_detail_comes_from_the_camera_that_has_it(name):
    detail = np.random.default_rng(0).integers(60, 140, (32, 64), np.uint8)
    left, right = detail.copy(), detail.copy()
    left[:, 32:] = right[:, :32] = 100
    fused = stream(name)(left, right)
    assert np.corrcoef(fused.ravel(), detail.ravel())[0, 1] > 0.93
    assert fused.std() > 0.85 * detail.std()


def test_baselines_change_luma_and_keep_chroma():
    fused = new_stream("average")(VISIBLE, INFRARED)
    assert np.abs(luma(fused) - (luma(VISIBLE) / 2 + INFRARED / 2)).max() <= 1
    assert (np.diff(fused.astype(int)) == np.diff(VISIBLE.astype(int)))[fused.min(2) > 0].all()


def network(path, shapes, scale=1.0, offset=0.0):
    """Save `(0.75 vis + 0.25 ir) * scale + offset`."""
    constants = {"a": 0.75 * scale, "b": 0.25 * scale, "c": offset}
    graph = helper.make_graph(
        [
            helper.make_node("Mul", ["vis", "a"], ["x"]),
            helper.make_node("Mul", ["ir", "b"], ["y"]),
            helper.make_node("Sum", ["x", "y", "c"], ["fused"]),
        ],
        "blend",
        [helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in shapes.items()],
        [helper.make_empty_tensor_value_info("fused")],
        [numpy_helper.from_array(np.array(v, "f4"), name) for name, v in constants.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)
    onnx.save(model, path)
    return str(path)


@pytest.mark.parametrize("output", [(1, 0), (2, -1), (255, 0)])
@pytest.mark.parametrize("shape", [(1, 1, "h", "w"), (1, 3, "h", "w"), (1, 1, 35, 50)])
def test_a_network_gets_its_inputs_by_name_and_any_usual_range(tmp_path, shape, output):
    fuse = new_stream(network(tmp_path / "n.onnx", {"ir": shape, "vis": shape}, *output))
    fused = fuse(VISIBLE, INFRARED)
    assert np.abs(luma(fused) - (0.75 * luma(VISIBLE) + 0.25 * INFRARED)).max() < 1.5
    if shape[1] == 3:
        assert cv2.norm(fused - (0.75 * VISIBLE + 0.25 * INFRARED[..., None]), cv2.NORM_INF) < 1


def test_what_is_no_method_is_refused(tmp_path):
    with pytest.raises(InputError, match="unknown method"):
        new_stream("wavelet")
    with pytest.raises(InputError, match="network of two"):
        new_stream(network(tmp_path / "n.onnx", {"ir": (1, 8), "vis": (1, 8)}))
