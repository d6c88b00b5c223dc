"""Two sources and their fusion, with the results that several metrics share."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

Result = TypeVar("Result")


class Triple:
    """Grey uint8 images of one size: A is visible, B is infrared and F is fused."""

    def __init__(self, a: np.ndarray, b: np.ndarray, f: np.ndarray) -> None:
        self.a, self.b, self.f = self.images = tuple(map(np.ascontiguousarray, (a, b, f)))
        self.results: dict[Callable[..., Any], Any] = {}


def shared(function: Callable[[Triple], Result]) -> Callable[[Triple], Result]:
    """Compute `function` once for each triple, however many metrics ask for it."""

    @functools.wraps(function)
    def once(triple: Triple) -> Result:
        if function not in triple.results:
            triple.results[function] = function(triple)
        return triple.results[function]

    return once


@shared
def planes(triple: Triple) -> np.ndarray:
    """Return A, B and F as one float32 array of shape (3, rows, columns)."""
    return np.array(triple.images, dtype=np.float32)


def at_least(images: np.ndarray, side: int) -> np.ndarray:
    """Mirror a stack of images that is smaller than a window until the window fits."""
    rows, columns = (max(0, side - length) for length in images.shape[1:])
    if not rows and not columns:
        return images
    return np.pad(images, ((0, 0), (0, rows), (0, columns)), mode="symmetric")
