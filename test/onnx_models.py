"""Tiny ONNX models with cards, for tests."""

import numpy as np
import onnx
import yaml
from onnx import TensorProto, helper, numpy_helper


def save(path, nodes, outputs, shape=(1, 3, "rows", "columns"), constants=None, **card):
    """Write a model of one input, `image`, and its card. Returns the model's path."""
    graph = helper.make_graph(
        nodes,
        "test",
        [helper.make_tensor_value_info("image", TensorProto.FLOAT, shape)],
        [helper.make_empty_tensor_value_info(name) for name in outputs],
        [numpy_helper.from_array(np.float32(a), name) for name, a in (constants or {}).items()],
    )
    opset = helper.make_opsetid("", 17)
    onnx.save(helper.make_model(graph, opset_imports=[opset], ir_version=8), path)
    path.with_suffix(".yaml").write_text(yaml.safe_dump({"format_version": 1, **card}))
    return path


def brightest_channel(path, **options):
    """A segmenter whose logits are its input."""
    options = {"classes": ["red", "green", "blue"], **options}
    return save(path, [helper.make_node("Identity", ["image"], ["logits"])], ["logits"], **options)


def fixed_answer(path, outputs, **options):
    """A model that gives the arrays `outputs` whatever it sees."""
    nodes = [helper.make_node("Identity", [f"{name}.value"], [name]) for name in outputs]
    constants = {f"{name}.value": array for name, array in outputs.items()}
    return save(path, nodes, list(outputs), constants=constants, **options)
