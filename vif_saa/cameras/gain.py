"""Turn raw thermal samples, in any unit, into a steady 8-bit picture.

The tone curve equalises, mildly, the values that the scene holds, and bends into hyperbolas over
those that it does not: above and below the scene, and in gaps such as that between sky and ground,
or ground and sun. So nothing is clipped, and an empty range costs a bounded number of grey levels.
Its slope is capped by the sensor's noise. It depends on quantiles only, never on single pixels.

Between a cold sky and warm ground one grey level spans several deviations of noise, which could
hide a faint, distant aircraft. So small hot spots on a smooth background are brightened as well.
"""

import functools

import cv2
import numpy as np

from vif_saa.errors import InputError

NOISE_LEVELS = 2.0  # the most grey levels that one standard deviation of noise may span
_QUANTILES = np.linspace(0.005, 0.995, 33)
# In widths of a wide gap between quantiles: long above the sky, short above the ground.
_REACH = np.interp(np.arange(32), [20, 28], [12, 3])[:, None]
_SCENE_LEVELS = 205.0  # the rest is kept for what is hotter or colder than the scene
_MAX_BOOST = 4.0  # of the slope where many pixels share few values
_BEND = np.linspace(0.0, 1.0, 9)
_TAIL = np.concatenate([np.linspace(0.0, 0.9, 19)[1:], [0.93, 0.96, 0.98, 0.99, 0.998]])
_TILES, _PER_TILE = 8, 96
_FOLLOW = 0.04  # share of a small change of the curve that is taken each frame
_JUMP = 40.0  # a change of this many grey levels is taken at once
_CODES = 65536
_POINT_LEVELS = np.rint(48 * np.tanh(np.arange(256) / 4 * 3 / 48)).astype(np.uint8)


@functools.lru_cache(maxsize=8)
def _probes(rows: int, columns: int) -> np.ndarray:
    """Return fixed, scattered pixel indices by tile, clear of border and telemetry rows."""
    random = np.random.default_rng(0)
    tile_y, tile_x = np.divmod(np.arange(_TILES**2)[:, None], _TILES)
    y = 3 + (tile_y + random.random((_TILES**2, _PER_TILE))) * (rows - 6) / _TILES
    x = 2 + (tile_x + random.random((_TILES**2, _PER_TILE))) * (columns - 4) / _TILES
    return y.astype(np.intp) * columns + x.astype(np.intp)


def _measure(raw: np.ndarray) -> tuple[np.ndarray, float] | None:
    """Return the quantiles of the scene and the deviation of its noise; None if it is all NaN."""
    flat, probes = raw.reshape(-1), _probes(*raw.shape)
    left, centre, right = (flat[probes + shift].astype(np.float64) for shift in (-2, 0, 2))
    values = np.sort(centre[np.isfinite(centre)])
    if not values.size:
        return None
    quantiles = values[(_QUANTILES * values.size).astype(np.intp)]
    # The quietest tiles hold noise and no scene. Saturated and NaN tiles hold neither.
    curvature = np.sort(np.abs(left - 2 * centre + right), axis=1)[:, _PER_TILE // 2]
    curvature = np.sort(curvature[np.isfinite(curvature) & (curvature > 0)])
    noise = curvature[curvature.size // 4] / (0.6745 * 6**0.5) if curvature.size else 0.0
    if raw.dtype.kind != "f":
        return quantiles, max(noise, 0.5)
    spread = quantiles[24] - quantiles[8]
    return quantiles, max(noise, 2e-5 * abs(quantiles[16]), 2e-4 * spread, 1e-9)


def tone_curve(quantiles: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the knots (raw value, grey level) of the curve for one frame.

    At a distance x from the nearest quantile the curve has risen by x r / (x + r), which never
    exceeds the reach r. The reach is longer upwards, since most aircraft are warmer than the sky.
    """
    widths = np.diff(quantiles)[:, None]
    wide = float(np.sort(widths, axis=0)[24, 0])
    reach = np.maximum(_REACH * wide, 40 * noise)
    split = widths * 2 / 3
    rise = _BEND * split * reach / (split + reach)  # above one quantile; half that below the next
    run = rise * reach / (reach - rise)
    x = np.hstack([quantiles[:-1, None] + run, quantiles[1:, None] - run[:, -2::-1] / 2]).ravel()
    rise = np.hstack([rise, 1.5 * rise[:, -1:] - rise[:, -2::-1] / 2])

    crowding = wide / (widths + noise / 8)
    boost = np.clip(crowding**0.6, 1, _MAX_BOOST)
    slope = steepest = NOISE_LEVELS / noise
    for _ in range(6):
        slopes = np.minimum(slope * boost, steepest)
        slope *= min(1.0, _SCENE_LEVELS / max(float(np.sum(slopes * rise[:, -1:])), 1.0))
    rise *= np.minimum(slope * boost, steepest)
    y = (np.cumsum(rise[:, -1])[:, None] - rise[:, -1:] + rise).ravel()
    y *= min(1.0, _SCENE_LEVELS / max(y[-1], 1.0))

    below, above = 0.3 * (255 - y[-1]), 0.7 * (255 - y[-1])
    tail = _TAIL / (1 - _TAIL) / slope
    return (
        np.concatenate([x[0] - below * tail[::-1], x, x[-1] + above * tail]),
        np.concatenate([below * (1 - _TAIL[::-1]), below + y, 255 - above * (1 - _TAIL)]),
    )


def _grey(frame: np.ndarray) -> np.ndarray:
    if frame.ndim == 2:
        return frame
    if frame.shape[2] >= 3 and frame.dtype in (np.uint8, np.uint16):
        return cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY)
    return frame[..., 0]


class ThermalGain:
    """The automatic gain of one thermal stream. `black_hot` may be changed between frames."""

    def __init__(self, black_hot: bool = False) -> None:
        self.black_hot = black_hot
        self._table = np.zeros(_CODES, np.uint8)
        self.reset()

    def reset(self) -> None:
        """Forget the frames seen so far."""
        self._curve: tuple[np.ndarray, np.ndarray] | None = None

    def apply(self, raw: np.ndarray) -> np.ndarray:
        """Return `raw` as a white-hot uint8 plane of the same size.

        An 8-bit frame has had the camera's own gain: it is only made grey, and may be returned as
        it is. NaN takes the level of its neighbours.
        """
        if raw.dtype.kind not in "uif" or raw.ndim not in (2, 3) or min(raw.shape[:2]) < 8:
            raise InputError(
                f"the thermal image is {raw.dtype} {raw.shape}; give a plane of numbers"
            )
        raw = _grey(raw)
        if raw.dtype == np.uint8:
            return cv2.bitwise_not(raw) if self.black_hot else raw
        with np.errstate(all="ignore"):
            native = np.float32 if raw.dtype.kind == "f" else raw.dtype.newbyteorder("=")
            raw = np.ascontiguousarray(raw, native)
            measured = _measure(raw)
            if measured is None:
                raise InputError("the thermal image is all NaN or infinite; check the camera")
            quantiles, noise = measured
            x, y = self._follow(quantiles, noise)
            if raw.dtype != np.uint16:
                step = max(noise / 4, (quantiles[28] - quantiles[4]) / 16000)
                zero = quantiles[16] - step * _CODES / 2
                raw, x, noise = (
                    _quantise(raw, zero, step),
                    (x - zero) / step,
                    max(noise / step, 0.5),
                )
        points = _hot_points(raw, -noise if self.black_hot else noise)
        return cv2.add(self._look_up(raw, x, y), points, dst=points)

    def _follow(self, quantiles: np.ndarray, noise: float) -> tuple[np.ndarray, np.ndarray]:
        """Move the curve towards this frame's: slowly, unless the scene or the offset jumped."""
        if self.black_hot:
            x, y = tone_curve(-quantiles[::-1], noise)
            x, y = -x[::-1], y[::-1]
        else:
            x, y = tone_curve(quantiles, noise)
        if self._curve is not None:
            change = np.interp(quantiles, x, y) - np.interp(quantiles, *self._curve)
            share = min(1.0, _FOLLOW + float(np.mean(change**2)) / _JUMP**2)
            y = share * y + (1 - share) * np.interp(x, *self._curve)
        self._curve = x, y
        return x, y

    def _look_up(self, codes: np.ndarray, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        low, high = int(codes.min()), int(codes.max()) + 1
        self._table[low:high] = np.interp(np.arange(low, high), x, y + 0.5)
        return self._table.take(codes, mode="wrap")


def _hot_points(codes: np.ndarray, noise: float) -> np.ndarray:
    """Return the grey levels to add to specks that stand well clear of the clutter around them."""
    quarters = 4 / noise
    excess = cv2.addWeighted(
        codes, quarters, cv2.medianBlur(codes, 5), -quarters, 0, dtype=cv2.CV_8U
    )
    # In plain noise the mean excess is 0.4 deviations, which puts the threshold at five.
    clear = cv2.addWeighted(excess, 1, cv2.blur(excess, (15, 15)), -8, -6)
    return cv2.LUT(clear, _POINT_LEVELS)


def _quantise(raw: np.ndarray, zero: float, step: float) -> np.ndarray:
    """Return (raw - zero) / step as uint16. A hole of NaN would look like an object: fill it."""
    scaled = np.subtract(raw, zero, dtype=np.float32)
    scaled *= np.float32(1 / step)
    np.clip(scaled, 0, _CODES - 1, out=scaled)
    holes = np.isnan(scaled)
    if holes.any():
        scaled[holes] = 0
        known = cv2.blur((~holes).astype(np.float32), (5, 5))[holes]
        around = cv2.blur(scaled, (5, 5))[holes] / known
        scaled[holes] = np.where(known > 0.01, np.clip(around, 0, _CODES - 1), _CODES / 2)
    return scaled.astype(np.uint16)
