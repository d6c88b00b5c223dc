"""The intruder: a high-wing light aircraft, drawn from flat faces with exact pixel coverage."""

from dataclasses import dataclass

import cv2
import numpy as np

from vif_saa.simulation.world import Lighting

SPAN = 11.0  # metres
SKIN, TRIM, GLASS, ENGINE = range(4)

Box = tuple[int, int, int, int]
Section = list[tuple[float, float, float]]


def _hull(y: float, z: float, width: float, height: float) -> Section:
    angles = (np.arange(8) + 0.5) * np.pi / 4
    return [(width * np.cos(angle), y, z + height * np.sin(angle)) for angle in angles]


def _aerofoil(x: float, y: float, z: float, chord: float, upright: bool = False) -> Section:
    outline = [(0.0, 0.0), (0.25, 0.09), (1.0, -0.03), (0.3, -0.06)]
    return [
        (x + up * chord * upright, y - back * chord, z + up * chord * (not upright))
        for back, up in outline
    ]


def _faces() -> tuple[np.ndarray, np.ndarray]:
    """Return quadrilaterals (x to starboard, y forward, z up, metres) and the part of each."""
    body = [(3.1, 0, 0.02, 0.02), (2.7, -0.05, 0.42, 0.38), (1.5, -0.1, 0.6, 0.58)]
    body += [(0.8, 0.1, 0.62, 0.85), (-0.9, 0.1, 0.56, 0.8), (-5.0, 0.35, 0.1, 0.16)]
    lofts = [([_hull(*section) for section in body], [ENGINE, ENGINE, GLASS, SKIN, SKIN])]
    fin = [_aerofoil(0, -3.4, 0.4, 1.7, True), _aerofoil(0, -4.7, 2.1, 0.8, True)]
    lofts.append((fin, [TRIM]))
    for side in (-1, 1):
        wing = [(0, 0.9, 0.95, 1.7), (4.7, 0.75, 1.15, 1.3), (SPAN / 2, 0.65, 1.2, 1.0)]
        tail = [(0, -3.9, 0.4, 1.3), (1.8, -4.3, 0.4, 0.8)]
        strut = [(0.55, 0.7, -0.4, 0.4), (2.7, 0.6, 1.0, 0.4)]
        leg = [(0.4, 0.1, -0.55, 0.45), (1.2, 0.1, -1.2, 0.45)]
        for ribs, parts in ((wing, [SKIN, TRIM]), (tail, [SKIN]), (strut, [SKIN]), (leg, [SKIN])):
            lofts.append(([_aerofoil(side * x, y, z, chord) for x, y, z, chord in ribs], parts))
    for x, y in ((-1.2, 0.0), (1.2, 0.0), (0.0, 2.1)):
        wheel = [_hull(y + d, -1.2, r * 0.6, r) for d, r in ((0.5, 0.02), (0.1, 0.3), (-0.7, 0.02))]
        lofts.append(([[(x + a, b, c) for a, b, c in ring] for ring in wheel], [TRIM, TRIM]))
    faces = [
        ([near[i - 1], near[i], far[i], far[i - 1]], part)
        for sections, parts in lofts
        for near, far, part in zip(sections, sections[1:], parts, strict=False)
        for i in range(len(near))
    ]
    return np.array([face for face, _ in faces]), np.array([part for _, part in faces])


FACES, PARTS = _faces()
NORMALS = np.cross(FACES[:, 2] - FACES[:, 0], FACES[:, 3] - FACES[:, 1])
NORMALS /= np.linalg.norm(NORMALS, axis=1, keepdims=True)
ENGINE_AT = (0.0, 2.4, -0.3)
LAMPS = (  # where, and blue, green, red
    ((-SPAN / 2, 0.5, 1.2), (60, 60, 255)),
    ((SPAN / 2, 0.5, 1.2), (110, 255, 70)),
    ((0.0, 2.8, -0.3), (420, 460, 480)),
)


@dataclass(frozen=True)
class Silhouette:
    """The pixels that the aircraft covers, as a box (x, y, width, height) and a mask of it."""

    box: Box
    mask: np.ndarray


class Intruder:
    """An aircraft that is pale, unlit and hot, or else dark, lit and cool."""

    def __init__(self, light: Lighting, hot: bool) -> None:
        paint = [(226, 226, 228), (70, 60, 190)] if hot else [(58, 50, 46), (36, 36, 110)]
        colours = np.array([*paint, (70, 52, 40), paint[0]]) * light.illumination
        heat = np.array([190, 176, 150, 255] if hot else [96, 92, 84, 150])
        self._colours = np.column_stack([colours, heat])[PARTS]
        self._spots = [(ENGINE_AT, np.array([0, 0, 0, 110.0]))] if hot else []
        if not hot:
            self._spots += [(at, np.array([*colour, 0]) * light.lamps) for at, colour in LAMPS]

    def draw(
        self, picture: np.ndarray, camera: np.ndarray, attitude: np.ndarray, position: np.ndarray
    ) -> Silhouette | None:
        """Draw into `picture`, which `camera` maps world directions to; None if out of view."""

        def project(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            seen = (points @ attitude.T + position) @ camera.T
            return seen[..., :2] / seen[..., 2:], seen[..., 2]

        corners, depth = project(FACES)
        if depth.min() < 1:
            return None
        margin = 4 + 0.08 * np.ptp(corners[..., 0])
        low = np.maximum(np.floor(corners.min(axis=(0, 1)) - margin), 0).astype(int)
        high = np.minimum(corners.max(axis=(0, 1)) + margin + 1, picture.shape[1::-1]).astype(int)
        if (high <= low).any():
            return None

        # Paint far faces first on a finer grid; averaging it down gives the coverage.
        width, height = (high - low).tolist()
        fine = int(np.clip(400 // max(width, height), 2, 24))
        shade = 0.62 + 0.38 * np.abs(NORMALS @ attitude.T @ (0.64, -0.48, 0.6))
        colours = self._colours * np.column_stack([shade, shade, shade, 0.7 + 0.3 * shade])
        outlines = np.round((corners - low + 0.5) * fine - 0.5).astype(np.int32)
        paint: np.ndarray = np.zeros((height * fine, width * fine, 4), np.uint8)
        for face in np.argsort(-depth.mean(axis=1)):
            cv2.fillConvexPoly(paint, outlines[face], colours[face].tolist())
        cover: np.ndarray = (paint[..., 3] > 0).astype(np.float32)
        cover = cv2.resize(cover, (width, height), interpolation=cv2.INTER_AREA)
        paint = cv2.resize(paint, (width, height), interpolation=cv2.INTER_AREA)

        patch = picture[low[1] : high[1], low[0] : high[0]]
        drawn = patch * (1 - cover[..., None]) + paint
        x, y = np.arange(low[0], high[0]), np.arange(low[1], high[1])[:, None]
        for at, colour in self._spots:  # point sources, which the optics spread
            (spot_x, spot_y), _ = project(np.array(at))
            squared = (x - spot_x) ** 2 + (y - spot_y) ** 2
            radius = 0.7 + 0.012 * np.ptp(corners[..., 0])
            strength = min(1.0, 0.3 + 0.08 * np.ptp(corners[..., 0]))
            drawn += strength * np.exp(-squared / (2 * radius**2))[..., None] * colour
        patch[:] = np.clip(drawn + 0.5, 0, 255)

        if not cover.any():
            return None
        mask = (cover >= 0.3 * cover.max()).astype(np.uint8)
        left, top, width, height = cv2.boundingRect(mask)
        box = (int(low[0]) + left, int(low[1]) + top, width, height)
        return Silhouette(box, mask[top : top + height, left : left + width] > 0)
