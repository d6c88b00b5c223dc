"""Two measures of a fusion as a tracker's input: intruders kept, and noise gain."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from vif_saa.colour import luma

Fuse = Callable[[NDArray, NDArray], NDArray]
NewStream = Callable[[], Fuse]  # returns a fusion that has seen no frame yet

# The sign of each kind's contrast in the visible and in the thermal picture.
KINDS = {
    "dark and hot": (-1, 1),
    "hot only": (0, 1),
    "dark only": (-1, 0),
    "bright and hot": (1, 1),
}
KEPT = 0.5  # the retention from which a target counts as kept
SEEN = 10.0  # grey levels; a target fainter than this in both cameras does not count


@dataclass(frozen=True, eq=False)
class Target:
    """An ellipse to plant: its opacity over `window`, and its contrast in grey levels."""

    kind: str
    radius: float
    window: tuple[slice, slice]
    opacity: NDArray[np.float32]
    contrasts: tuple[float, float]


@dataclass(frozen=True)
class Retention:
    """What became of each planted target that a camera shows: (kind, retention)."""

    targets: tuple[tuple[str, float], ...]

    def kept(self, kind: str | None = None) -> float:
        """Return the share kept, of one kind or of all; NaN if there is no such target."""
        kept = [value >= KEPT for name, value in self.targets if kind in (None, name)]
        return sum(kept) / len(kept) if kept else float("nan")


def _levels(image: NDArray) -> NDArray[np.float32]:
    return luma(image).astype(np.float32)


def draw_targets(shape: tuple[int, ...], count: int, rng: np.random.Generator) -> list[Target]:
    """Return up to `count` targets that lie apart in the upper half of an image."""
    targets: list[Target] = []
    taken = np.zeros(shape[:2], bool)
    first_kind = int(rng.integers(len(KINDS)))
    for index in range(count):
        kind = list(KINDS)[(first_kind + index) % len(KINDS)]
        radius = float(np.exp(rng.uniform(0, np.log(24))))
        reach = int(radius) + 8
        for _ in range(20):
            y, x = int(rng.integers(shape[0] // 2)), int(rng.integers(shape[1]))
            window = np.s_[max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1]
            if not taken[window].any():
                break
        else:
            continue
        taken[window] = True
        rows, columns = np.indices(taken[window].shape)
        offset = (columns + window[1].start - x) + 1j * (rows + window[0].start - y)
        offset *= np.exp(1j * rng.uniform(0, np.pi))
        minor = max(1.0, radius * rng.uniform(0.4, 1))
        inside = np.hypot(offset.real / radius, offset.imag / minor) <= 1 + 1e-6
        opacity = cv2.GaussianBlur(inside.astype(np.float32), (0, 0), 0.7).astype(np.float32)
        visible, infrared = np.multiply(KINDS[kind], rng.uniform(20, 90, 2))
        targets.append(Target(kind, radius, window, opacity, (visible, infrared)))
    return targets


def plant(pair: Sequence[NDArray], targets: Iterable[Target]) -> list[NDArray[np.uint8]]:
    """Return copies of the (visible, thermal) pair with the targets in them."""
    planted = [image.copy() for image in pair]
    for target in targets:
        for image, contrast in zip(planted, target.contrasts, strict=True):
            change = contrast * (target.opacity[..., None] if image.ndim == 3 else target.opacity)
            image[target.window] = np.clip(np.rint(image[target.window] + change), 0, 255)
    return planted


def _rms(change: NDArray, target: Target) -> float:
    return float(
        np.sqrt(np.mean(change[target.window][target.opacity >= 0.5 * target.opacity.max()] ** 2))
    )


def retentions(
    new_stream: NewStream, pair: Sequence[NDArray], targets: Sequence[Target], hold: int = 30
) -> list[float | None]:
    """Return each target's retention, or None where neither camera shows it.

    Retention is the RMS change of the fused luma over the target, divided by that of the camera
    which shows it best. The worst of three counts: the frame in which the target appears, `hold`
    frames later, and a fresh stream. With `hold` 0, for methods without state, only the last does.
    """
    planted = plant(pair, targets)
    fuse = new_stream()
    empty = _levels(fuse(*pair))
    results = [new_stream()(*planted)]
    if hold:
        results.append(fuse(*planted))
        for _ in range(hold):
            later = fuse(*planted)
        results.append(later)
    changes = [_levels(result) - empty for result in results]
    cameras = [
        _levels(after) - _levels(before) for before, after in zip(pair, planted, strict=True)
    ]
    values: list[float | None] = []
    for target in targets:
        best = max(_rms(change, target) for change in cameras)
        values.append(min(_rms(c, target) for c in changes) / best if best >= SEEN else None)
    return values


def intruders_kept(
    new_stream: NewStream,
    pairs: Iterable[Sequence[NDArray]],
    seed: int = 0,
    *,
    per_pair: int = 8,
    hold: int = 30,
) -> Retention:
    """Plant `per_pair` ellipses in each uint8 (visible, thermal) pair and measure what is kept."""
    rng = np.random.default_rng(seed)
    found = []
    for pair in pairs:
        targets = draw_targets(pair[0].shape, per_pair, rng)
        values = retentions(new_stream, pair, targets, hold)
        found += [(t.kind, v) for t, v in zip(targets, values, strict=True) if v is not None]
    return Retention(tuple(found))


def noise_gain(
    new_stream: NewStream, visible: NDArray, infrared: NDArray, seed: int = 0, *, frames: int = 4
) -> float:
    """Return the fused flicker of a still, noisy scene over that of the noisier camera.

    Flicker is the 99.9th percentile of the change from frame to frame. Each frame has fresh noise
    of 2 grey levels, the same in all colour channels.
    """
    rng, fuse = np.random.default_rng(seed), new_stream()
    streams = []
    for _ in range(frames):
        pair = []
        for image in (visible, infrared):
            noise = 2 * rng.standard_normal(image.shape[:2], np.float32)
            noisy = image + (noise[..., None] if image.ndim == 3 else noise)
            pair.append(np.clip(np.rint(noisy), 0, 255).astype(np.uint8))
        streams.append([_levels(image) for image in (*pair, fuse(*pair))])
    flicker = np.percentile(np.abs(np.diff(streams, axis=0)), 99.9, axis=(0, 2, 3))
    return float(flicker[2] / flicker[:2].max())
