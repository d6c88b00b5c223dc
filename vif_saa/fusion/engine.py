"""One frame from end to end: decompose each camera on its own thread, then apply a rule."""

from time import perf_counter
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from vif_saa.fusion.contrast import ContrastRule
from vif_saa.fusion.dictionary import Dictionary
from vif_saa.fusion.paper import OfflinePaperRule, PaperRule
from vif_saa.fusion.pixels import Bytes
from vif_saa.fusion.rtv import QUICK, QUICK_THERMAL, Decomposition, precise
from vif_saa.fusion.team import Team
from vif_saa.settings.fusion import FusionSettings

STAGES = ("luma", "RTV", "preparation", "coding and rule")
_QUICK_MU = 0.003  # above it, the quick schedule is too far from the equations for `paper`


class Rule(Protocol):
    """Makes the fused picture from two decomposed cameras: visible is 0 and thermal 1."""

    def prepare(self, index: int, lam: float) -> None:
        """Do what needs only camera `index`."""

    def fuse(self, visible: Bytes, out: Bytes, lam: float, follows: bool) -> None:
        """Write the fused picture into `out`; it `follows` a frame with the same settings."""


class Engine:
    """All the memory for fusing images of one size."""

    def __init__(self, shape: tuple[int, ...], dictionary: Dictionary, team: Team) -> None:
        self.shape = shape
        self.cameras = [Decomposition(*shape) for _ in range(2)]
        self.seconds = np.zeros((2, len(STAGES)))  # of the last frame, by camera and stage
        self.last_settings: FusionSettings | None = None  # None at the start of a stream
        self._dictionary, self._team = dictionary, team
        self._rules: dict[str, Rule] = {}
        self._packed = [np.empty(3 * shape[0] * shape[1], np.uint8) for _ in range(2)]

    def rule(self, method: str) -> Rule:
        """Return the rule of a method, allocating its memory on first use."""
        if method not in self._rules:
            paper = PaperRule if self._dictionary.frame else OfflinePaperRule
            kind = paper if method == "paper" else ContrastRule
            self._rules[method] = kind(self._dictionary, self.cameras, self._team)
        return self._rules[method]

    def _bytes(self, index: int, image: NDArray[np.uint8]) -> Bytes:
        """Return `image` as the one array type that the kernels are compiled for."""
        if not image.flags.c_contiguous:
            packed = self._packed[index][: image.size].reshape(image.shape)
            np.copyto(packed, image)
            image = packed
        rows = image.reshape(len(image), -1)
        rows.flags.writeable = False
        return rows

    def fuse(self, visible: NDArray, infrared: NDArray, settings: FusionSettings) -> NDArray:
        """Return the fusion of two uint8 images of this size."""
        rule = self.rule(settings.method)
        images = self._bytes(0, visible), self._bytes(1, infrared)
        schedules = QUICK, QUICK_THERMAL
        if settings.method == "paper":
            schedules = (precise(settings.mu),) * 2 if settings.mu > _QUICK_MU else (QUICK, QUICK)

        def per_camera(index: int) -> None:
            camera = self.cameras[index]
            start = perf_counter()
            camera.read(images[index])
            read = perf_counter()
            camera.solve(schedules[index], settings.mu, settings.sigma)
            solved = perf_counter()
            rule.prepare(index, settings.lam)
            self.seconds[index, :3] = read - start, solved - read, perf_counter() - solved

        self._team.run(per_camera, 2)
        start, out = perf_counter(), np.empty_like(images[0])
        rule.fuse(images[0], out, settings.lam, settings == self.last_settings)
        self.last_settings, self.seconds[0, 3] = settings, perf_counter() - start
        return out.reshape(visible.shape)
