"""The view from the aircraft, on a cylinder around it: sky, cloud, hills and hazy terrain.

A column is a bearing and a row is the tangent of a depression angle, so a row of ground is at one
distance. Only the terrain moves with the aircraft; all else is painted once. Turning the camera
never resamples the scene, so distant detail does not shimmer.
"""

import itertools

import cv2
import numpy as np

from vif_saa.simulation.terrain import LEVELS, METRES_PER_TEXEL, SIDE, terrain
from vif_saa.simulation.world import LIGHTINGS, SKY, VEGETATION, fractal, smoothstep, to_bytes

REACH = 0.75  # the tangent of the highest and of the lowest row
FAR_EDGE = 0.016  # the tangent of the depression at which the hills take over from the map
CLOUD_SIDE = 512


def _mix(under: np.ndarray, over: np.ndarray, share: np.ndarray) -> np.ndarray:
    return under + (over - under) * share[..., None]


class Panorama:
    """The scene of one seed, with `focal` pixels to the radian."""

    def __init__(self, seed: int, lighting: str, focal: float) -> None:
        random = np.random.default_rng([seed, 2])
        self._light, self._terrain = LIGHTINGS[lighting], terrain(seed, lighting)
        self._altitude = random.uniform(170, 260)
        self._start = np.array([random.uniform(0.42, 0.58), random.random()]) * SIDE
        self._sun_bearing = random.choice([-1, 1]) * random.uniform(0.15, 0.35)
        self.columns = round(2 * np.pi * focal)
        self.focal = self.columns / (2 * np.pi)
        self.horizon = round(REACH * focal)
        self._bearing = (np.arange(self.columns) / self.focal).astype(np.float32)
        self._depression = (np.arange(-self.horizon, self.horizon) / self.focal).astype(np.float32)
        self._first_ground = self.horizon + int(np.ceil(FAR_EDGE * self.focal))

        haze = self._clear_sky(np.zeros(1, np.float32))
        sky = self._sky(random)
        self._labels = np.full(sky.shape[:2], SKY, np.uint8)
        self._paint_hills(random, sky, haze)
        distance = self._altitude / self._depression[self._first_ground :, None, None]
        visibility = random.uniform(6500, 9500) * np.array([0.85, 1.0, 1.1, 1.5])
        clearness = np.exp(-distance / visibility).astype(np.float32)
        self._clearness = to_bytes(255 * clearness)
        self._backdrop = np.concatenate([to_bytes(sky), to_bytes(haze * (1 - clearness))])

    def _clear_sky(self, elevation: np.ndarray) -> np.ndarray:
        light = self._light
        horizon, zenith, glow = np.array([light.horizon, light.zenith, light.glow], np.float32)
        gradient = _mix(zenith, horizon, np.exp(-np.maximum(elevation, 0) / 0.17))
        towards_sun = np.exp((np.cos(self._bearing - self._sun_bearing) - 1) * 5)
        at_its_height = np.exp(-np.abs(elevation - light.sun_elevation) / 0.12)
        share = np.outer(at_its_height, towards_sun).astype(np.float32)
        return gradient[:, None] + glow * share[..., None]

    def _sky(self, random: np.random.Generator) -> np.ndarray:
        """Paint a layer of cloud in perspective, lit on the side that faces up in the picture."""
        elevation = -self._depression[: self._first_ground]
        sky = self._clear_sky(elevation)
        density = fractal(random, CLOUD_SIDE, 1.85, 5) - random.uniform(0.15, 0.75)
        reach = 0.11 * CLOUD_SIDE / (np.maximum(elevation, 0) + 0.13)  # the layer curves down
        x, y = np.outer(reach, np.sin(self._bearing)), np.outer(reach, np.cos(self._bearing))
        here, beyond = (
            cv2.remap(plane, x * step, y * step, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)
            for plane, step in ((density, 1.0), (cv2.GaussianBlur(density, (0, 0), 2), 0.975))
        )
        lit, shaded = np.array([self._light.cloud_lit, self._light.cloud_shaded], np.float32)
        cloud = _mix(lit, shaded, smoothstep(beyond - 0.35 * here, -0.35, 1.25))
        cover = smoothstep(here, -0.15, 0.75) * smoothstep(elevation, -0.01, 0.14)[:, None]
        return _mix(sky, cloud, cover)

    def _paint_hills(self, random: np.random.Generator, sky: np.ndarray, haze: np.ndarray) -> None:
        top = self.horizon - round(0.07 * self.focal)
        depression = self._depression[top : self._first_ground, None]
        land = self._terrain.levels[-1].mean(axis=(0, 1)).astype(np.float32) * 0.8
        cycles = np.arange(2049)
        for height, clearness in ((0.022, 0.13), (0.008, 0.21), (-0.006, 0.28)):
            spectrum = random.standard_normal((len(cycles), 2)).view(complex)[:, 0]
            ridge = np.fft.irfft(spectrum * np.hypot(cycles, 14) ** -1.55)
            ridge = np.interp(self._bearing, np.linspace(0, 2 * np.pi, 4096), ridge / ridge.std())
            below = depression + height + (0.005 + 0.25 * abs(height)) * ridge
            cover = np.clip(below * self.focal + 0.5, 0, 1)
            misty = clearness * (1 - 0.4 * smoothstep(below, 0, 0.03))
            sky[top:] = _mix(sky[top:], _mix(haze, land, misty), cover)
            self._labels[top:][cover > 0.5] = VEGETATION

    def _on_map(
        self, rows: np.ndarray, columns: np.ndarray, position: np.ndarray, level: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return where fractional `rows` of ground meet a level of the map."""
        texels = self._altitude * self.focal / (rows - self.horizon) / METRES_PER_TEXEL / 2**level
        east, north = (self._start + position * (1, -1) / METRES_PER_TEXEL) % SIDE / 2**level
        bearing, texels = self._bearing[columns], texels.astype(np.float32)[:, None]
        x, y = texels * np.sin(bearing) + float(east), float(north) - texels * np.cos(bearing)
        side = SIDE >> level
        return x - side * np.floor(x / side), y - side * np.floor(y / side)

    def view(self, rows: range, columns: range, position: np.ndarray) -> np.ndarray:
        """Return part of the cylinder as seen from `position`, in metres east and north."""
        wrapped = np.array(columns) % self.columns
        view = self._backdrop[rows.start : rows.stop].view(np.uint32).take(wrapped, axis=1)
        view = view.view(np.uint8)
        ground = np.arange(max(self._first_ground, rows.start), rows.stop)
        # A row spans this many texels in depth; up to four samples and a coarser level cover them.
        depth = self._altitude * self.focal / (ground - self.horizon) ** 2 / METRES_PER_TEXEL
        octaves = np.clip(np.round(np.log2(depth / 1.5)), 0, LEVELS + 1).astype(int).tolist()
        for octave, band in itertools.groupby(ground, lambda row: octaves[row - ground[0]]):
            first, *others = band
            count, samples, level = len(others) + 1, 2 ** min(octave, 2), max(octave - 2, 0)
            fine = first - 0.5 + (np.arange(count * samples) + 0.5) / samples
            x, y = self._on_map(fine, wrapped, position, level)
            land = cv2.remap(
                self._terrain.levels[level], x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP
            )
            land = cv2.resize(land, (len(columns), count), interpolation=cv2.INTER_AREA)
            clearness = self._clearness[first - self._first_ground :][:count]
            land = cv2.multiply(land, cv2.repeat(clearness, 1, len(columns)), scale=1 / 255)
            part = view[first - rows.start :][:count]
            cv2.add(part, land, part)
        return view

    def labels(self, rows: range, columns: range, position: np.ndarray) -> np.ndarray:
        """Return the classes of the pixels of `view`."""
        wrapped = np.array(columns) % self.columns
        ground = np.arange(max(self._first_ground, rows.start), rows.stop)
        x, y = self._on_map(ground, wrapped, position, 0)
        land = self._terrain.labels[y.astype(int) % SIDE, x.astype(int) % SIDE]
        return np.concatenate([self._labels[rows.start : rows.stop, wrapped], land])
