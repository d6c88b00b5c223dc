"""Fusion methods by name: ours, each camera alone, the baselines, and ONNX networks."""

import functools
import importlib.util
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from vif_saa.cameras.gain import ThermalGain
from vif_saa.colour import as_bgr, luma
from vif_saa.errors import InputError
from vif_saa.evaluation import baselines
from vif_saa.settings.fusion import METHODS

Fuse = Callable[[np.ndarray, np.ndarray], np.ndarray]

CAMERAS = ("visible", "infrared")
BASELINES: dict[str, Fuse] = {
    "average": baselines.average,
    "maximum": baselines.maximum,
    "laplacian": baselines.laplacian,
    "sr": baselines.patch_sr,
    "csr": baselines.lasso_csr,
}
BUILT_IN = (*CAMERAS, *METHODS, *BASELINES)
_NEEDS = {"sr": "sklearn", "csr": "sporco"}


def new_stream(name: str, **settings: Any) -> Fuse:
    """Return a fresh `fuse(visible, infrared)` for one of BUILT_IN or for an ONNX file.

    It takes what `Fuser.fuse` takes and returns uint8 of the visible image's shape. `settings` are
    those of `Fuser`; other methods take no notice of them.
    """
    if name in METHODS:
        from vif_saa.fuser import Fuser

        return Fuser(**{"threads": 1, **settings, "method": name}).fuse
    rule, gain = _rule(name), ThermalGain()

    def fuse(visible: np.ndarray, infrared: np.ndarray) -> np.ndarray:
        return rule(visible, luma(infrared) if infrared.dtype == np.uint8 else gain.apply(infrared))

    return fuse


def _rule(name: str) -> Fuse:
    if name == "visible":
        return lambda visible, infrared: visible.copy()
    if name == "infrared":
        return lambda visible, infrared: _shaped_like(visible, infrared.copy())
    if name in BASELINES:
        if name in _NEEDS and not importlib.util.find_spec(_NEEDS[name]):
            raise InputError(
                f"the method {name} needs {_NEEDS[name]}; pip install 'vif_saa[study]'"
            )
        return lambda visible, infrared: _coloured(
            visible, BASELINES[name](luma(visible).astype(np.float32), infrared.astype(np.float32))
        )
    if Path(name).suffix.lower() == ".onnx":
        network = _network(name, Path(name).is_file() and Path(name).stat().st_mtime_ns)
        return lambda visible, infrared: _coloured(visible, network(visible, infrared))
    raise InputError(f"unknown method {name!r}; use one of {', '.join(BUILT_IN)}, or an ONNX file")


@functools.lru_cache(maxsize=4)
def _network(path: str, modified: int) -> Fuse:
    from vif_saa.evaluation.methods_network import Network

    return Network(Path(path))


def _shaped_like(visible: np.ndarray, image: np.ndarray) -> np.ndarray:
    return as_bgr(image) if visible.ndim == 3 else luma(image)


def _coloured(visible: np.ndarray, fused: np.ndarray) -> np.ndarray:
    """Round a float result to uint8, and give luma the visible image's chroma."""
    if fused.ndim < visible.ndim:
        change = (fused - luma(visible)).astype(np.float32, copy=False)
        return cv2.add(visible, cv2.merge([change] * 3), dtype=cv2.CV_8U)
    return _shaped_like(visible, np.rint(fused).clip(0, 255).astype(np.uint8))
