"""A seamless map of farmland with woods, lakes, roads and villages, seen from above."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from vif_saa.simulation.world import (
    BUILDING,
    GROUND,
    LIGHTINGS,
    VEGETATION,
    WATER,
    Lighting,
    fractal,
)

SIDE = 2048
METRES_PER_TEXEL = 1.5
LEVELS = 6

# A material is its blue, green and red at noon, then its thermal level at night and at noon.
Material = tuple[float, ...]
CROPS = (
    (58, 116, 88, 122, 146),
    (66, 132, 108, 116, 156),
    (52, 100, 72, 130, 138),
    (78, 140, 128, 112, 164),
    (104, 168, 188, 104, 184),
    (118, 164, 174, 110, 176),
    (76, 102, 128, 136, 200),
    (70, 124, 100, 118, 150),
)
ROOFS = ((62, 82, 158, 168, 228), (104, 98, 98, 92, 238), (70, 92, 132, 150, 216))
WALL = (206, 216, 222, 196, 196)
TREE = (40, 76, 50, 156, 132)
SHADOW = (32, 44, 30, 138, 112)
ROAD = (142, 144, 148, 186, 224)
LAKE = (168, 134, 100, 178, 96)
LAMP = (130, 205, 255)


@dataclass(frozen=True)
class Terrain:
    """The map at `LEVELS` resolutions, each half the last, and its classes at the finest."""

    levels: list[np.ndarray]
    labels: np.ndarray


class _Painter:
    """Draws a material and its class together. Flight is up the map, so tall things lean up."""

    def __init__(self, random: np.random.Generator, light: Lighting) -> None:
        self.random, self.light = random, light
        self.picture: np.ndarray = np.zeros((SIDE, SIDE, 4), np.uint8)
        self.labels = np.full((SIDE, SIDE), GROUND, np.uint8)
        self.lamps: list[tuple[int, int]] = []

    def colour(self, material: Material, shade: float = 1.0) -> tuple[float, ...]:
        blue, green, red = (material[i] * self.light.illumination[i] * shade for i in range(3))
        thermal = material[3] + (material[4] - material[3]) * self.light.solar_heat
        return blue, green, red, thermal * (0.7 + 0.3 * shade)

    def block(self, x: int, y: int, width: int, depth: int, material: Material) -> None:
        cv2.rectangle(self.picture, (x, y - depth), (x + width, y), self.colour(material), -1)
        cv2.rectangle(self.labels, (x, y - depth), (x + width, y), (BUILDING,), -1)

    def tree(self, x: int, y: int, size: float) -> None:
        radius, colour = round(2 + 2.5 * size), self.colour(TREE, 0.75 + 0.6 * (size * 7 % 1))
        axes = (radius, radius * 3)
        cv2.ellipse(self.picture, (x + 2, y + 3), axes, 0, 0, 360, self.colour(SHADOW), -1)
        cv2.ellipse(self.picture, (x, y - 2), axes, 0, 0, 360, colour, -1)
        cv2.ellipse(self.labels, (x, y), axes, 0, 0, 360, (VEGETATION,), -1)

    def plots(self, box: tuple[int, int, int, int]) -> Iterator[tuple[int, int, int, int]]:
        left, top, right, bottom = box
        if max(right - left, bottom - top) < self.random.uniform(90, 260):
            yield box
        elif right - left > bottom - top:
            cut = round(left + (right - left) * self.random.uniform(0.3, 0.7))
            yield from self.plots((left, top, cut, bottom))
            yield from self.plots((cut, top, right, bottom))
        else:
            cut = round(top + (bottom - top) * self.random.uniform(0.3, 0.7))
            yield from self.plots((left, top, right, cut))
            yield from self.plots((left, cut, right, bottom))

    def fields(self) -> np.ndarray:
        """Paint the crops and return where hedges grow."""
        hedges: np.ndarray = np.zeros((SIDE, SIDE), np.uint8)
        for left, top, right, bottom in self.plots((0, 0, SIDE, SIDE)):
            crop, shade = CROPS[self.random.integers(len(CROPS))], self.random.uniform(0.88, 1.1)
            cv2.rectangle(self.picture, (left, top), (right, bottom), self.colour(crop, shade), -1)
            for x in range(left, right, self.random.integers(7, 14)):
                cv2.line(self.picture, (x, top), (x, bottom), self.colour(crop, shade * 0.93))
            for end in ((right, top), (left, bottom)):
                if self.random.random() < 0.45:
                    cv2.line(hedges, (left, top), end, (1,), 3)
        # A shear by the whole map keeps it seamless and turns the plots off the line of flight.
        shear = np.array([[1.0, 1.0, 0.0], [0.0, 1.0, 0.0]])
        self.picture, hedges = (
            cv2.warpAffine(
                plane, shear, (SIDE, SIDE), flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_WRAP
            )
            for plane in (self.picture, hedges)
        )
        return hedges > 0

    def roads(self) -> np.ndarray:
        """Paint two winding roads and return points along them."""
        along = np.arange(0, SIDE + 1, 8)
        roads = []
        for order in (1, -1):
            phases = self.random.uniform(0, 2 * np.pi, 2)
            angle = along * 2 * np.pi / SIDE
            across = 190 * np.sin(angle + phases[0]) + 45 * np.sin(3 * angle + phases[1])
            across += self.random.uniform(0.4, 0.6) * SIDE
            roads.append(np.stack([across, along][::order], axis=1).astype(np.int32))
        cv2.polylines(self.picture, roads, False, self.colour(ROAD), 5, cv2.LINE_AA)
        cv2.polylines(self.labels, roads, False, (GROUND,), 5)
        return np.concatenate(roads)

    def villages(self, road: np.ndarray) -> None:
        centres = road[self.random.integers(len(road), size=7)]
        houses = (centres + self.random.normal(0, 48, (45, *centres.shape))).reshape(-1, 2)
        for x, y in sorted((houses.astype(int) % SIDE).tolist(), key=lambda house: house[1]):
            if self.labels[y, x] != WATER:
                width = int(self.random.integers(6, 13))
                self.block(x, y - 7, width, 11, ROOFS[self.random.integers(len(ROOFS))])
                self.block(x, y, width, 7, WALL)
                if self.random.random() < 0.6:
                    self.lamps.append((x - 2, y + 4))

    def light_lamps(self) -> None:
        lamps = np.zeros((SIDE // 2, SIDE // 2), np.float32)
        for x, y in self.lamps:
            lamps[y // 2 % len(lamps), x // 2] = 16 * self.light.lamps
        glow = cv2.GaussianBlur(lamps, (0, 0), 0.7, sigmaY=2.2) + cv2.blur(lamps, (9, 17))
        coloured = cv2.merge([cv2.convertScaleAbs(glow, alpha=level) for level in (*LAMP, 0)])
        cv2.add(self.picture, cv2.resize(coloured, (SIDE, SIDE)), self.picture)


@functools.lru_cache(maxsize=2)
def terrain(seed: int, lighting: str) -> Terrain:
    """Return the map of `seed`; its layout is the same under every lighting."""
    random = np.random.default_rng([seed, 1])
    painter = _Painter(random, LIGHTINGS[lighting])
    hedges = painter.fields()

    wetness = cv2.resize(fractal(random, 256, 2.3, 3), (SIDE, SIDE))
    lakes = wetness > 1.55
    painter.picture[lakes] = np.round(painter.colour(LAKE))
    painter.labels[lakes] = WATER
    woods = hedges | (wetness < -1.0) | ((wetness > 1.42) & ~lakes)
    x, y = random.integers(SIDE, size=(2, 70_000))
    grows = woods[y, x] & ~lakes[y, x]
    for row, column in sorted(zip(y[grows].tolist(), x[grows].tolist(), strict=True)):
        painter.tree(column, row, random.random())
    painter.villages(painter.roads())

    mottle = cv2.convertScaleAbs(fractal(random, 512, 1.25, 2), alpha=7, beta=128)
    mottle = cv2.resize(mottle, (SIDE, SIDE))
    mottle[lakes] = 128
    cv2.multiply(painter.picture, cv2.merge([mottle] * 4), painter.picture, scale=1 / 128)
    if painter.light.lamps:
        painter.light_lamps()

    levels = [painter.picture]
    while len(levels) < LEVELS:
        levels.append(cv2.resize(levels[-1], None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
    return Terrain(levels, painter.labels)
