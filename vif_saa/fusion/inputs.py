"""Check the arrays that callers hand in."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vif_saa.errors import InputError
from vif_saa.limits import check_size


def image_array(name: str, image: object) -> NDArray:
    """Return `image` as a grey (rows, columns) or BGR (rows, columns, 3) array, without copying."""
    if not isinstance(image, np.ndarray):
        raise InputError(f"{name} is {type(image).__name__}; pass a NumPy array")
    if image.ndim == 3 and image.shape[2] == 1:
        image = image[..., 0]
    if image.ndim < 2 or image.shape[2:] not in ((), (3,)):
        raise InputError(
            f"{name} has shape {image.shape}; pass (rows, columns) or BGR (rows, columns, 3)"
        )
    check_size(name, image.shape[1], image.shape[0])
    return image


def unit_image(name: str, grey: ArrayLike) -> NDArray[np.float32]:
    """Return a grey float or uint8 image as float32 on the scale 0..1."""
    image = image_array(name, grey)
    if image.ndim != 2:
        raise InputError(f"{name} has colour; convert it to grey")
    if image.dtype == np.uint8:
        return image / np.float32(255)
    if image.dtype.kind != "f":
        raise InputError(f"{name} is {image.dtype}; pass uint8, or floats on the scale 0..1")
    if not np.isfinite(image).all():
        raise InputError(f"{name} has NaN or infinite pixels; replace them")
    if np.abs(image).max() > 2:
        raise InputError(f"{name} reaches {np.abs(image).max():g}; scale it to 0..1")
    return image.astype(np.float32, copy=False)
