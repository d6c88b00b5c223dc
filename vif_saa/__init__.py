"""Visible and thermal image fusion for UAV sense-and-avoid."""

import importlib
from typing import TYPE_CHECKING, Any

from vif_saa.errors import InputError

if TYPE_CHECKING:
    from vif_saa import metrics
    from vif_saa.fuser import Fuser, fuse
    from vif_saa.fusion.coding import sparse_code
    from vif_saa.fusion.rtv import decompose
    from vif_saa.quality.segmenter import Segmenter

__version__ = "0.1.0"
__all__ = ["Fuser", "InputError", "Segmenter", "decompose", "fuse", "metrics", "sparse_code"]

# Loaded on first use: importing Numba or ONNX Runtime takes longer than `--help` may.
_HOMES = {
    "Fuser": "vif_saa.fuser",
    "fuse": "vif_saa.fuser",
    "sparse_code": "vif_saa.fusion.coding",
    "decompose": "vif_saa.fusion.rtv",
    "Segmenter": "vif_saa.quality.segmenter",
}


def __getattr__(name: str) -> Any:
    if name == "metrics":
        return importlib.import_module("vif_saa.metrics")
    if name in _HOMES:
        return getattr(importlib.import_module(_HOMES[name]), name)
    raise AttributeError(f"module 'vif_saa' has no attribute {name!r}")
