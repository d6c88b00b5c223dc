"""Between grey and BGR images."""

import cv2
import numpy as np


def luma(image: np.ndarray) -> np.ndarray:
    """Return a BGR or grey image as grey."""
    return image if image.ndim == 2 else cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)


def as_bgr(image: np.ndarray) -> np.ndarray:
    """Return a grey or BGR image as BGR."""
    return cv2.cvtColor(image, cv2.COLOR_GRAY2BGR) if image.ndim == 2 else image
