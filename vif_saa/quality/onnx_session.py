"""ONNX Runtime sessions that keep to their threads and say where they really run."""

from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

from vif_saa.errors import InputError

PROVIDERS = {
    "cpu": "CPUExecutionProvider",
    "cuda": "CUDAExecutionProvider",
    "tensorrt": "TensorrtExecutionProvider",
}
PROVIDER_CHOICES = ("auto", *PROVIDERS)

_NUMPY_TYPES = {
    "tensor(float)": np.float32,
    "tensor(float16)": np.float16,
    "tensor(double)": np.float64,
    "tensor(uint8)": np.uint8,
    "tensor(int32)": np.int32,
    "tensor(int64)": np.int64,
    "tensor(bool)": np.bool_,
}


class OnnxSession:
    """One ONNX file, ready to run. Idle threads sleep, so they take nothing from the fusion.

    `provider` is one of PROVIDER_CHOICES. `auto` takes CUDA where ONNX Runtime has it; TensorRT
    must be asked for, since it compiles for minutes. Whatever cannot start falls back to the CPU,
    and the `provider` attribute tells what runs.
    """

    def __init__(self, path: Path | str, *, threads: int = 1, provider: str = "auto") -> None:
        self.path = Path(path)
        if provider not in PROVIDER_CHOICES:
            raise InputError(f"provider is {provider!r}; use one of {', '.join(PROVIDER_CHOICES)}")
        if not self.path.is_file():
            raise InputError(f"there is no model file {self.path}; check the path")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        options.inter_op_num_threads = 1
        options.log_severity_level = 4  # failures arrive as exceptions
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.add_session_config_entry("session.inter_op.allow_spinning", "0")
        order = {"cpu": ["cpu"], "tensorrt": ["tensorrt", "cuda", "cpu"]}.get(
            provider, ["cuda", "cpu"]
        )
        available = onnxruntime.get_available_providers()
        providers = [PROVIDERS[name] for name in order if PROVIDERS[name] in available]
        try:
            self._session = onnxruntime.InferenceSession(str(path), options, providers=providers)
        except Exception as error:  # ONNX Runtime's errors share no narrower base
            raise InputError(
                f"{self.path} cannot be loaded; give an ONNX model ({_one_line(error)})"
            ) from error
        self.inputs = {node.name: node.shape for node in self._session.get_inputs()}
        self.outputs = {node.name: node.shape for node in self._session.get_outputs()}
        self._types = {n.name: _NUMPY_TYPES.get(n.type) for n in self._session.get_inputs()}

    @property
    def provider(self) -> str:
        """The provider in use now: `cpu`, `cuda` or `tensorrt`."""
        in_use = self._session.get_providers()[0]
        return next(name for name, full in PROVIDERS.items() if full == in_use)

    def run(self, feeds: dict[str, np.ndarray]) -> dict[str, Any]:
        """Return every output by name. Inputs are cast to the types that the model declares."""
        typed = {name: np.asarray(array, self._types[name]) for name, array in feeds.items()}
        try:
            return dict(zip(self.outputs, self._session.run(None, typed), strict=True))
        except Exception as error:
            shapes = ", ".join(f"{name} {array.shape}" for name, array in typed.items())
            raise InputError(
                f"{self.path} cannot run on {shapes}; check the model's input size "
                f"({_one_line(error)})"
            ) from error


def _one_line(error: Exception) -> str:
    return " ".join(str(error).split())[:300]
