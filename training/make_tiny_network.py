"""Write the speed yardstick: a network of MMDRFuse's shape (113 weights), with random weights.

python training/make_tiny_network.py models/tiny_network.onnx
"""

import sys

import numpy as np
import onnx
from onnx import helper, numpy_helper

SHAPES = {"w1": (4, 2, 3, 3), "b1": (4,), "w2": (1, 4, 3, 3), "b2": (1,)}


def main(path: str) -> None:
    rng = np.random.default_rng(0)
    weights = [
        numpy_helper.from_array(rng.normal(0, 0.3, shape).astype(np.float32), name)
        for name, shape in SHAPES.items()
    ]
    nodes = [
        helper.make_node("Conv", ["pair", "w1", "b1"], ["first"], pads=[1] * 4),
        helper.make_node("Relu", ["first"], ["hidden"]),
        helper.make_node("Conv", ["hidden", "w2", "b2"], ["second"], pads=[1] * 4),
        helper.make_node("Tanh", ["second"], ["fused"]),
    ]
    pair, fused = (
        helper.make_tensor_value_info(
            name, onnx.TensorProto.FLOAT, [1, channels, "rows", "columns"]
        )
        for name, channels in (("pair", 2), ("fused", 1))
    )
    graph = helper.make_graph(nodes, "tiny_network", [pair], [fused], weights)
    opsets = [helper.make_opsetid("", 13)]
    onnx.save(helper.make_model(graph, opset_imports=opsets, ir_version=8), path)


if __name__ == "__main__":
    main(sys.argv[1])
