"""Training samples for the gate: a crop and copies with intruders, surveyed as in flight."""

from pathlib import Path
from typing import NamedTuple

import cv2
import numba
import numpy as np
from gate_intruders import plant, shapes
from gate_pairs import SIDE, SKY, SOURCES, crop, read_pairs

from vif_saa.fusion.dictionary import load_dictionary
from vif_saa.fusion.memory import load, new_plane, store
from vif_saa.fusion.rtv import QUICK, QUICK_THERMAL, Decomposition
from vif_saa.fusion.simd import LANES
from vif_saa.fusion.survey import FEATURES, Lift, Scene, Survey, describe, lifted
from vif_saa.fusion.tensors import Tensor, new_tensor
from vif_saa.settings.fusion import FusionSettings

COPIES = 2
SETTINGS = FusionSettings()


class Sample(NamedTuple):
    """The first three are by picture, the empty one first; the next two by copy."""

    planes: np.ndarray  # see `planes_of`
    cells: np.ndarray  # see `cells_of`
    features: np.ndarray
    marks: np.ndarray  # each pixel's target; the better camera's change in its core; its opacity
    targets: np.ndarray  # contrast, the polarity that suits it (-1 to 1), core area, whether cold
    source: int


@numba.njit
def _describe_all(scene: Scene, out: Tensor, scratch: np.ndarray) -> None:
    for y in range(out.height):
        describe(scene, y, out, scratch)


@numba.njit
def _lift_all(scene: Scene, out: np.ndarray) -> None:
    for y in range(SIDE):
        for x in range(0, SIDE, LANES):
            visible, thermal = load(scene.visible, y, x), load(scene.thermal_structure, y, x)
            store(out, y, x, lifted(scene.lift, visible, thermal) - visible)


def planes_of(scene: Scene) -> np.ndarray:
    """Return visible and its structure; thermal, its structure and denoised; what the lift adds."""
    raised = new_plane(SIDE, SIDE)
    _lift_all(scene, raised)
    return np.stack([*scene[:5], raised])


def cells_of(scene: Scene) -> np.ndarray:
    """Return what the mix needs of the cells; the last two planes are constant."""
    view = scene.thermal_view
    planes = scene.visible_view.soft, view.soft, scene.background, view.sharp, view.activity
    return np.float32(np.broadcast_arrays(*planes, scene.lift.night, scene.noisiness[1]))


class Sampler:
    def __init__(self, data: Path, seed: int) -> None:
        self.rng = np.random.default_rng(seed)
        self.pairs, self.shapes = read_pairs(data), shapes(data, self.rng)
        self.noise = self.rng.standard_normal((1024, 1024), np.float32)
        self.cameras = [Decomposition(SIDE, SIDE) for _ in range(2)]
        self.survey = Survey(load_dictionary().frame, self.cameras)
        self.features, self.scratch = new_tensor(FEATURES, *self.survey.shape), new_plane(4, SIDE)

    def _survey(self, pair: list, sigmas: np.ndarray, lift: Lift) -> tuple:
        """Return one picture's planes, cells and features, with fresh noise."""
        for band, schedule in enumerate((QUICK, QUICK_THERMAL)):
            y, x = self.rng.integers(len(self.noise) - SIDE, size=2)
            noise = self.noise[y : y + SIDE, x : x + SIDE]
            image = cv2.addWeighted(pair[band], 1, noise, sigmas[band], 0, dtype=cv2.CV_8U)
            image.flags.writeable = False
            self.cameras[band].read(image)
            self.cameras[band].solve(schedule, SETTINGS.mu, SETTINGS.sigma)
            self.survey.prepare(band, SETTINGS.lam)
        scene = self.survey.scene()._replace(lift=lift)
        _describe_all(scene, self.features, self.scratch)
        features = self.features.plane.reshape(self.features.height, FEATURES, -1).swapaxes(0, 1)
        return planes_of(scene), cells_of(scene), features.copy()

    def sample(self) -> Sample:
        rng = self.rng
        source = rng.choice(len(SOURCES), p=list(SOURCES.values()))
        pair, lift = crop(self.pairs[source][rng.integers(len(self.pairs[source]))], rng)
        sigmas = (rng.random(2) < 0.25) * np.exp(rng.uniform(0, 1.5, 2))
        sigmas[1] *= 2.5 if rng.random() < 0.1 else 1
        pictures, labels = [self._survey(pair, sigmas, lift)], []
        for _ in range(COPIES):
            planted = [image.copy() for image in pair]
            labels.append(plant(planted, self.shapes, source == SKY, rng))
            pictures.append(self._survey(planted, sigmas, lift))
        parts = *zip(*pictures, strict=True), *zip(*labels, strict=True)
        return Sample(*map(np.stack, parts), source)
