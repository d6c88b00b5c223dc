"""What the parts of the simulator share: classes, lighting and fractal noise.

Every simulated colour has four channels: blue, green, red and thermal.
"""

from dataclasses import dataclass

import cv2
import numpy as np

CLASSES = ("sky", "building", "vegetation", "ground", "water", "person", "vehicle", "aircraft")
SKY, BUILDING, VEGETATION, GROUND, WATER, PERSON, VEHICLE, AIRCRAFT = range(len(CLASSES))

Colour = tuple[float, float, float, float]


@dataclass(frozen=True)
class Lighting:
    """One time of day."""

    zenith: Colour
    horizon: Colour
    glow: Colour  # added around the sun or the moon
    cloud_lit: Colour
    cloud_shaded: Colour
    illumination: tuple[float, float, float]  # multiplies the colours of noon
    sun_elevation: float  # as a tangent
    solar_heat: float  # 1 at noon, 0 when the ground has cooled
    lamps: float  # brightness of street lamps and navigation lights
    visible_noise: float  # grey levels


LIGHTINGS = {
    "day": Lighting(
        zenith=(205, 138, 78, 22),
        horizon=(226, 212, 196, 104),
        glow=(10, 20, 30, 0),
        cloud_lit=(246, 245, 244, 66),
        cloud_shaded=(192, 174, 162, 92),
        illumination=(1.0, 1.0, 1.0),
        sun_elevation=0.6,
        solar_heat=1.0,
        lamps=0.0,
        visible_noise=1.2,
    ),
    "dusk": Lighting(
        zenith=(92, 54, 38, 20),
        horizon=(104, 100, 132, 98),
        glow=(-6, 72, 122, 0),
        cloud_lit=(112, 128, 196, 62),
        cloud_shaded=(78, 58, 68, 88),
        illumination=(0.40, 0.33, 0.38),
        sun_elevation=0.015,
        solar_heat=0.55,
        lamps=0.8,
        visible_noise=2.0,
    ),
    "night": Lighting(
        zenith=(22, 12, 8, 18),
        horizon=(38, 28, 24, 92),
        glow=(20, 17, 13, 0),
        cloud_lit=(50, 41, 36, 60),
        cloud_shaded=(22, 16, 14, 86),
        illumination=(0.16, 0.10, 0.08),
        sun_elevation=0.3,
        solar_heat=0.0,
        lamps=1.0,
        visible_noise=3.0,
    ),
}


def fractal(random: np.random.Generator, side: int, slope: float, cycles: float) -> np.ndarray:
    """Return a square of seamless unit-variance noise, falling as f^-slope above `cycles`."""
    frequency = np.hypot(np.fft.fftfreq(side)[:, None], np.fft.rfftfreq(side)) * side
    spectrum = random.standard_normal((side, side // 2 + 1, 2)).view(complex)[..., 0]
    spectrum[0, 0] = 0
    noise = np.fft.irfft2(spectrum * np.hypot(frequency, cycles) ** -slope)
    return (noise / noise.std()).astype(np.float32)


def smoothstep(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """Rise smoothly from 0 at `low` to 1 at `high`."""
    share = np.clip((values - low) / (high - low), 0, 1)
    return share * share * (3 - 2 * share)


def to_bytes(values: np.ndarray) -> np.ndarray:
    """Round and saturate to uint8."""
    return cv2.convertScaleAbs(np.maximum(values, 0))
