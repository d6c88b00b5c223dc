"""A seeded encounter with a light aircraft, filmed by a visible and a thermal camera."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from vif_saa.errors import InputError
from vif_saa.limits import check_size
from vif_saa.simulation.intruder import SPAN, Box, Intruder
from vif_saa.simulation.panorama import Panorama
from vif_saa.simulation.world import AIRCRAFT, CLASSES, LIGHTINGS

FIELD_OF_VIEW = 50.0  # degrees across the longer side
SPEED = 30.0  # metres a second
FIRST_RANGE, LAST_RANGE = 7500.0, 55.0  # metres; the first makes the span 1 pixel of 640
MAX_BANK = math.radians(20)
MAX_PANORAMA_FOCAL = 900.0
THERMAL_NOISE = 1.2  # grey levels
RAW_OFFSET, RAW_GAIN = 7400, 8  # counts, and counts per grey level
GRID_STEP = 8  # pixels between exactly projected points
NOISE_MARGIN = 128


@dataclass(frozen=True)
class Frame:
    """Both cameras' registered pictures at one instant, with the truth."""

    time: float
    visible: np.ndarray  # BGR uint8
    infrared: np.ndarray  # uint8, or uint16 counts
    box: Box | None  # the intruder's x, y, width and height; None when it is out of view
    distance: float  # to the intruder, in metres
    _label: Callable[[], np.ndarray] = field(repr=False)

    @functools.cached_property
    def labels(self) -> np.ndarray:
        """Each pixel's index into `Encounter.classes`, drawn when first asked for."""
        return self._label()


def _attitude(heading: float, pitch: float, bank: float) -> np.ndarray:
    """Return the rotation from (starboard, forward, up) to (east, north, up)."""
    turns = np.diag([pitch, bank, -heading])
    about_x, about_y, about_z = (cv2.Rodrigues(turn)[0] for turn in turns)
    return about_z @ about_x @ about_y


class Encounter:
    """A flight over farmland in which an aircraft closes from a speck to a near miss.

    A frame depends only on the arguments and its time, so cameras of different rates and sizes can
    film the same encounter. With an even `seed` the intruder is pale, unlit and hot, and the
    thermal camera sees it first; with an odd one it is dark, lit and cool, and the visible camera
    does. The range shrinks by a constant factor a second, which packs minutes of approach into
    `duration` seconds; then the intruder starts again while the flight goes on.

    `size` is (width, height). `turn_rate` is in degrees a second to the right; the camera faces
    the intruder half-way through. `raw` gives 16-bit thermal counts, `noise` scales the sensor
    noise, `sway` scales the turbulence, and `intruder=False` leaves the sky empty.
    """

    classes = CLASSES

    def __init__(
        self,
        seed: int = 0,
        lighting: str = "day",
        size: tuple[int, int] = (640, 512),
        *,
        duration: float = 10.0,
        turn_rate: float = 0.0,
        raw: bool = False,
        noise: float = 1.0,
        sway: float = 1.0,
        intruder: bool = True,
    ) -> None:
        if lighting not in LIGHTINGS:
            raise InputError(f"lighting is {lighting!r}; it must be one of {', '.join(LIGHTINGS)}")
        if seed < 0:
            raise InputError(f"seed is {seed}; it must be 0 or more")
        if not 0 < duration < math.inf:
            raise InputError(f"duration is {duration}; it must be a positive number of seconds")
        check_size("the encounter", *size)
        self.seed, self.lighting, self.size, self.duration = seed, lighting, size, duration
        self._turn_rate, self._raw, self._sway = math.radians(turn_rate), raw, sway

        width, height = size
        focal = max(size) / 2 / math.tan(math.radians(FIELD_OF_VIEW / 2))
        self.camera_matrix = np.array(
            [[focal, 0, (width - 1) / 2], [0, focal, (height - 1) / 2], [0, 0, 1]]
        )
        self._panorama = Panorama(seed, lighting, min(focal, MAX_PANORAMA_FOCAL))
        self._intruder = Intruder(LIGHTINGS[lighting], hot=seed % 2 == 0) if intruder else None

        random = np.random.default_rng([seed, 3])
        self._gusts = random.uniform(0.7, 1.3, (3, 3)) * (0.5, 1.3, 3.7)  # radians a second
        self._phases = random.uniform(0, 2 * np.pi, (3, 3))
        self._side = random.choice([-1, 1])
        self._bearing, self._elevation = random.uniform(0.02, 0.12), random.uniform(0.09, 0.14)

        # Each frame takes its noise from another window of these.
        shape = (height + NOISE_MARGIN, width + NOISE_MARGIN)
        luma, thermal = noise * random.standard_normal((2, *shape), np.float32)
        chroma = 0.4 * noise * random.standard_normal((*shape, 3), np.float32)
        visible = LIGHTINGS[lighting].visible_noise * (luma[..., None] + chroma)
        self._visible_noise = np.round(visible).astype(np.int16)
        thermal = THERMAL_NOISE * thermal * (RAW_GAIN if raw else 1) + (RAW_OFFSET if raw else 0)
        self._thermal_noise = np.round(thermal).astype(np.int16)

    def frames(self, rate: float = 30.0) -> Iterator[Frame]:
        """Yield the whole encounter at `rate` frames a second."""
        return (self.frame(index / rate) for index in range(round(self.duration * rate)))

    def frame(self, time: float) -> Frame:
        """Return what the cameras see `time` seconds after the start."""
        heading, attitude, position = self._own_pose(time)
        camera = self.camera_matrix @ np.array([[1, 0, 0], [0, 0, -1], [0, 1, 0]]) @ attitude.T
        rows, columns, x, y = self._on_panorama(camera, heading)

        def film(view: np.ndarray, interpolation: int) -> np.ndarray:
            return cv2.remap(view, x, y, interpolation, borderMode=cv2.BORDER_REPLICATE)

        picture = film(self._panorama.view(rows, columns, position), cv2.INTER_LINEAR)
        its_attitude, its_position = self._intruder_pose(time)
        seen = self._intruder and self._intruder.draw(picture, camera, its_attitude, its_position)

        def label() -> np.ndarray:
            labels = film(self._panorama.labels(rows, columns, position), cv2.INTER_NEAREST)
            if seen:
                left, top, width, height = seen.box
                labels[top : top + height, left : left + width][seen.mask] = AIRCRAFT
            return labels

        visible, infrared = self._expose(picture, time)
        distance = float(np.linalg.norm(its_position))
        return Frame(time, visible, infrared, seen.box if seen else None, distance, label)

    def _own_pose(self, time: float) -> tuple[float, np.ndarray, np.ndarray]:
        """Return the heading, the attitude and the position in metres east and north."""
        gusts = np.sin(self._gusts * time + self._phases) @ (1.0, 0.35, 0.06)
        yaw, pitch, roll = self._sway * gusts * (0.025, 0.012, 0.05)
        flown = time - self.duration / 2
        turned = self._turn_rate * flown
        bank = np.clip(math.atan(SPEED * self._turn_rate / 9.81), -MAX_BANK, MAX_BANK)
        chord = SPEED * flown * np.sinc(turned / (2 * np.pi))
        position = chord * np.array([math.sin(turned / 2), math.cos(turned / 2)])
        return turned + yaw, _attitude(turned + yaw, 0.02 + pitch, bank + roll), position

    def _intruder_pose(self, time: float) -> tuple[np.ndarray, np.ndarray]:
        """Return its attitude and its place from the camera: a steady bearing, then a late bank."""
        progress = time / self.duration % 1
        ahead = FIRST_RANGE * (LAST_RANGE / FIRST_RANGE) ** progress
        east = self._side * (ahead * self._bearing + 0.5 * SPAN)
        attitude = _attitude(
            np.pi - self._side * (0.35 + 0.3 * progress**3),
            0.06,
            -self._side * (0.08 + 0.32 * progress**3),
        )
        return attitude, np.array([east, ahead, ahead * self._elevation + 2.0])

    def _on_panorama(
        self, camera: np.ndarray, heading: float
    ) -> tuple[range, range, np.ndarray, np.ndarray]:
        """Return the part of the panorama in view, and where in that part each pixel lies."""
        width, height = self.size
        step = GRID_STEP if max(self.size) >= 320 else 2
        across, down = ((np.arange(-1, side // step + 2) + 0.5) * step - 0.5 for side in self.size)
        pixels = np.stack(np.broadcast_arrays(across, down[:, None], 1.0), axis=-1)
        to_rays = _attitude(heading, 0, 0).T @ np.linalg.inv(camera)
        right, forward, up = np.moveaxis(pixels @ to_rays.T, -1, 0)
        panorama = self._panorama
        x = (heading + np.arctan2(right, forward)) * panorama.focal
        y = panorama.horizon - up / np.hypot(right, forward) * panorama.focal
        columns = range(math.floor(x.min()), math.ceil(x.max()) + 1)
        rows = range(max(math.floor(y.min()), 0), min(math.ceil(y.max()) + 1, 2 * panorama.horizon))
        x, y = (
            cv2.resize(coarse.astype(np.float32), None, fx=step, fy=step)[step:, step:]
            for coarse in (x - columns.start, y - rows.start)
        )
        return rows, columns, x[:height, :width], y[:height, :width]

    def _expose(self, picture: np.ndarray, time: float) -> tuple[np.ndarray, np.ndarray]:
        """Split the bands and add what the sensors add: softer thermal optics, and noise."""
        random = np.random.default_rng([self.seed, 4, round(time * 1e6) % 2**63])
        left, top = random.integers(NOISE_MARGIN, size=2)
        window = np.s_[top : top + self.size[1], left : left + self.size[0]]
        visible = cv2.cvtColor(picture, cv2.COLOR_BGRA2BGR)
        visible = cv2.add(visible, self._visible_noise[window], dtype=cv2.CV_8U)
        thermal = cv2.extractChannel(picture, 3)
        if self._raw:
            thermal = thermal.astype(np.uint16) * RAW_GAIN
        thermal = cv2.GaussianBlur(thermal, (3, 3), 0.6)
        depth = cv2.CV_16U if self._raw else cv2.CV_8U
        return visible, cv2.add(thermal, self._thermal_noise[window], dtype=depth)
