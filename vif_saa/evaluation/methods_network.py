"""Any ONNX fusion network, as a fusion method."""

import re
from pathlib import Path

import cv2
import numpy as np

from vif_saa.errors import InputError
from vif_saa.quality.onnx_session import OnnxSession

_THERMAL = re.compile(r"infra|therm|(?<![a-z])(ir|inf|lwir)(?![a-z])", re.IGNORECASE)
_STRIDE = 16  # encoders that halve the picture need sides that divide by this


class Network:
    """Two NCHW inputs of 0..1, luma or RGB, or one input that stacks visible and thermal.

    The thermal input is the one named so, or else the second. Whether the output spans 0..1,
    -1..1 or 0..255 is read once, from the network's answer to a grey ramp.
    """

    def __init__(self, path: Path, threads: int = 1) -> None:
        self._session = OnnxSession(path, threads=threads)
        inputs = self._session.inputs
        self._names = sorted(inputs, key=lambda name: bool(_THERMAL.search(name)))
        channels = [
            (shape[1] if isinstance(shape[1], int) else 1) if len(shape) == 4 else 0
            for shape in map(inputs.__getitem__, self._names)
        ]
        self._channels = [channels[0] - 1, 1] if len(channels) == 1 else channels
        if len(self._channels) != 2 or not set(self._channels) <= {1, 3}:
            raise InputError(
                f"{path} takes {inputs}; give a network of two (1, 1 or 3, rows, columns) inputs"
            )
        size = inputs[self._names[0]][:1:-1]
        self._size = tuple(size) if all(isinstance(side, int) for side in size) else None
        ramp = np.tile(np.arange(256, dtype=np.uint8), (64, 1))
        low, high = np.percentile(self._run(ramp, ramp), (2, 98))
        self._low, self._high = (0, 255) if high > 16 else (-1, 1) if low < -0.5 else (0, 1)

    def __call__(self, visible: np.ndarray, infrared: np.ndarray) -> np.ndarray:
        """Return float32 luma or BGR, 0 to 255."""
        return (self._run(visible, infrared) - self._low) * (255 / (self._high - self._low))

    def _run(self, visible: np.ndarray, infrared: np.ndarray) -> np.ndarray:
        rows, columns = visible.shape[:2]
        tensors = list(map(self._tensor, (visible, infrared), self._channels))
        if len(self._names) == 1:
            tensors = [np.concatenate(tensors, axis=1)]
        output = next(
            iter(self._session.run(dict(zip(self._names, tensors, strict=True))).values())
        )
        size = tensors[0].shape[2:]
        if output.shape[-2:] != size or output.size // (size[0] * size[1]) not in (1, 3):
            raise InputError(
                f"{self._session.path} gives {output.shape} for {size}; "
                "its first output must be the fused picture"
            )
        image = np.nan_to_num(output.reshape(-1, *size)[::-1].transpose(1, 2, 0)).astype(np.float32)
        image = image[..., 0] if image.shape[2] == 1 else image
        return cv2.resize(image, (columns, rows)) if self._size else image[:rows, :columns]

    def _tensor(self, image: np.ndarray, channels: int) -> np.ndarray:
        if self._size:
            image = cv2.resize(image, self._size, interpolation=cv2.INTER_AREA)
        else:
            below, right = (-side % _STRIDE for side in image.shape[:2])
            image = cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_REFLECT)
        if image.ndim == 3:
            image = cv2.cvtColor(image, cv2.COLOR_BGR2RGB if channels == 3 else cv2.COLOR_BGR2GRAY)
        planes = np.atleast_3d(image).transpose(2, 0, 1) / np.float32(255)
        return np.ascontiguousarray(np.broadcast_to(planes, (1, channels, *image.shape[:2])))
