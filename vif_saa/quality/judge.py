"""Build `judge`: the hub's DINOv2-small (Oquab et al. 2023) under our head, as one ONNX file.

The graph is written straight from the backbone's weights, so PyTorch is not needed.
"""

import dataclasses
import hashlib
import tempfile
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from vif_saa.errors import InputError
from vif_saa.quality.model_card import ModelCard
from vif_saa.quality.model_store import hub_file
from vif_saa.resources import MODELS, user_cache

REPOSITORY = "facebook/dinov2-small"
INPUT_SIZE = (560, 448)  # width, height
PATCH = 14
WIDTH = 384
HEADS = 6
TAPS = (2, 5, 8, 11)  # the layers that the head reads
GRAPH_VERSION = 1  # raise it when `build` changes, so that cached files are built again


def judge_card() -> ModelCard:
    """Return the card of `judge`, building its file in the user's cache on first use."""
    card = ModelCard.read(MODELS / "judge.yaml")
    head = Path(card.model)
    digest = hashlib.sha256(head.read_bytes()).hexdigest()[:12]
    cache = user_cache()
    path = cache / f"judge-{GRAPH_VERSION}-{digest}.onnx"
    if not path.is_file():
        model = build(head)
        try:
            cache.mkdir(parents=True, exist_ok=True)
            # Parallel workers may all build it; none must see half a file.
            with tempfile.TemporaryDirectory(dir=cache) as folder:
                draft = Path(folder, path.name)
                draft.write_bytes(model)
                draft.replace(path)
        except OSError as error:
            raise InputError(
                f"cannot write {path} ({error.strerror}); set XDG_CACHE_HOME to a writable folder"
            ) from error
    return dataclasses.replace(card, model=str(path))


def build(head: Path) -> bytes:
    """Return the ONNX model that feeds `head` with the backbone's features."""
    try:
        import onnx
        from safetensors.numpy import load_file
    except ImportError as error:
        raise InputError("judge is built on first use; pip install 'vif_saa[hub]'") from error

    backbone = _Backbone(load_file(hub_file(REPOSITORY, "model.safetensors")))
    model = onnx.load(head)
    graph = model.graph
    graph.input.remove(next(value for value in graph.input if value.name == "features"))
    graph.initializer.extend(
        onnx.numpy_helper.from_array(array, name) for name, array in backbone.constants.items()
    )
    backbone.nodes.append(("Identity", [backbone.features], "features", {}))
    for index, (operator, inputs, output, attributes) in enumerate(backbone.nodes):
        graph.node.insert(index, onnx.helper.make_node(operator, inputs, [output], **attributes))
    return model.SerializeToString()


class _Backbone:
    """The nodes and constants of the vision transformer, from `pixels` to `features`."""

    def __init__(self, weights: dict[str, np.ndarray]) -> None:
        self.nodes: list[tuple[str, list[str], str, dict[str, Any]]] = []
        self.constants: dict[str, np.ndarray] = {}
        self._weights = weights
        columns, rows = (side // PATCH for side in INPUT_SIZE)
        tokens, taps = self._embed(rows, columns), []
        for layer in range(TAPS[-1] + 1):
            tokens = self._layer(tokens, f"encoder.layer.{layer}")
            if layer in TAPS:
                ones = np.ones(WIDTH, np.float32)
                taps.append(self._op("LayerNormalization", tokens, ones, epsilon=1e-6))
        patches = self._op("Slice", self._op("Concat", *taps, axis=1), [1], [1 + rows * columns])
        self.features = self._op("Reshape", self._op("Transpose", patches), [1, -1, rows, columns])

    def _op(self, operator: str, *inputs: Any, **attributes: Any) -> str:
        """Add a node and return its output's name. Inputs are names, arrays or lists of ints."""
        names = []
        for value in inputs:
            name = value if isinstance(value, str) else f"constant{len(self.constants)}"
            if not isinstance(value, str):
                kind = np.int64 if isinstance(value, list) else np.float32
                self.constants[name] = np.ascontiguousarray(value, kind)
            names.append(name)
        output = f"backbone{len(self.nodes)}"
        self.nodes.append((operator, names, output, attributes))
        return output

    def _affine(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        return self._weights[f"{name}.weight"], self._weights[f"{name}.bias"]

    def _linear(self, tokens: str, name: str, gain: Any = 1.0) -> str:
        weight, bias = self._affine(name)
        return self._op("Gemm", tokens, weight.T * gain, bias * gain)

    def _embed(self, rows: int, columns: int) -> str:
        places = self._weights["embeddings.position_embeddings"][0]
        side = round((len(places) - 1) ** 0.5)
        grid = [
            cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_CUBIC).ravel()
            for plane in places[1:].T.reshape(WIDTH, side, side)
        ]
        projection = self._affine("embeddings.patch_embeddings.projection")
        patches = self._op("Conv", "pixels", *projection, strides=[PATCH, PATCH])
        patches = self._op("Add", self._op("Reshape", patches, [WIDTH, -1]), np.stack(grid))
        first = self._weights["embeddings.cls_token"][0] + places[:1]
        return self._op("Concat", first, self._op("Transpose", patches), axis=0)

    def _layer(self, tokens: str, name: str) -> str:
        op, depth = self._op, WIDTH // HEADS
        normal = op("LayerNormalization", tokens, *self._affine(f"{name}.norm1"), epsilon=1e-6)

        def by_head(part: str, order: list[int], gain: float = 1.0) -> str:
            projected = self._linear(normal, f"{name}.attention.attention.{part}", gain)
            return op("Transpose", op("Reshape", projected, [-1, HEADS, depth]), perm=order)

        affinity = op("MatMul", by_head("query", [1, 0, 2], depth**-0.5), by_head("key", [1, 2, 0]))
        mixed = op("MatMul", op("Softmax", affinity), by_head("value", [1, 0, 2]))
        mixed = op("Reshape", op("Transpose", mixed, perm=[1, 0, 2]), [-1, WIDTH])
        gain = self._weights[f"{name}.layer_scale1.lambda1"]
        tokens = op("Add", tokens, self._linear(mixed, f"{name}.attention.output.dense", gain))

        normal = op("LayerNormalization", tokens, *self._affine(f"{name}.norm2"), epsilon=1e-6)
        hidden = self._linear(normal, f"{name}.mlp.fc1")
        gate = op("Add", op("Erf", op("Div", hidden, 2**0.5)), 1.0)
        gelu = op("Mul", op("Mul", hidden, gate), 0.5)
        gain = self._weights[f"{name}.layer_scale2.lambda1"]
        return op("Add", tokens, self._linear(gelu, f"{name}.mlp.fc2", gain))
