"""The fields of image messages, packed as drivers pack them."""

from types import SimpleNamespace

import numpy as np

from vif_saa.cameras.decoding import LAYOUTS


def pack(samples, encoding, padding=0, trailing=0, big=False):
    """Return an Image's fields. For nv12 and nv21, `samples` holds both planes."""
    rows = samples.astype(samples.dtype.newbyteorder(">" if big else "<"))
    rows = np.pad(
        rows.reshape(len(rows), -1).view(np.uint8), ((0, 0), (0, padding)), constant_values=170
    )
    return SimpleNamespace(
        height=len(rows) * 2 // 3 if encoding in ("nv12", "nv21") else len(rows),
        width=samples.shape[1],
        encoding=encoding,
        is_bigendian=int(big),
        step=rows.shape[1],
        data=rows.tobytes() + b"\xaa" * trailing,
    )


def random_samples(encoding, seed=0, shape=(24, 32)):
    kind, channels = LAYOUTS[encoding.lower()]
    top = 1000 if kind[0] == "f" else np.iinfo(kind).max
    shape = (*shape, channels) if channels > 1 else shape
    return (
        np.random.default_rng(seed).uniform(0 if kind[0] == "u" else -top, top, shape).astype(kind)
    )


def camera_info(size, focal, d=(), model="plumb_bob", **fields):
    k = [focal, 0, (size[0] - 1) / 2, 0, focal, (size[1] - 1) / 2, 0, 0, 1] if focal else [0] * 9
    roi = SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0)
    usual = {"r": [0] * 9, "p": [0] * 12, "binning_x": 0, "binning_y": 0, "roi": roi}
    return SimpleNamespace(
        width=size[0], height=size[1], k=k, d=d, distortion_model=model, **usual | fields
    )
