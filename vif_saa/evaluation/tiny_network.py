"""The speed yardstick: the fastest kind of published fusion network, on ONNX Runtime."""

import cv2
import numpy as np
import onnxruntime
from numpy.typing import NDArray

from vif_saa.resources import MODELS


class TinyNetwork:
    """Two 3x3 convolutions (2 to 4 to 1 channels) with the luma and chroma handling around them.

    The weights are random, so only its time means anything. ONNX Runtime keeps its fastest
    settings here, spinning threads included.
    """

    def __init__(self, threads: int) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        self._session = onnxruntime.InferenceSession(
            str(MODELS / "tiny_network.onnx"), options, providers=["CPUExecutionProvider"]
        )

    def fuse(self, visible: NDArray, infrared: NDArray) -> NDArray:
        """Return a BGR picture from a BGR and a grey one."""
        colour = cv2.cvtColor(visible, cv2.COLOR_BGR2YCrCb)
        pair = np.empty((1, 2, *infrared.shape), np.float32)
        for plane, image in zip(pair[0], (cv2.extractChannel(colour, 0), infrared), strict=True):
            np.multiply(image, np.float32(1 / 255), out=plane)
        fused = self._session.run(None, {"pair": pair})[0][0, 0]
        cv2.insertChannel(cv2.convertScaleAbs(fused, alpha=127.5, beta=127.5), colour, 0)
        return cv2.cvtColor(colour, cv2.COLOR_YCrCb2BGR)
