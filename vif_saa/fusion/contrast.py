"""Method `default`: the visible picture, plus whatever contrast only the thermal camera has."""

import cv2

from vif_saa.fusion.cells import CELL
from vif_saa.fusion.contrast_kernels import fuse_strip
from vif_saa.fusion.dictionary import Dictionary
from vif_saa.fusion.gate import Gate
from vif_saa.fusion.memory import new_plane
from vif_saa.fusion.pixels import Bytes
from vif_saa.fusion.rtv import Decomposition
from vif_saa.fusion.steady import History, find_still, new_tiles
from vif_saa.fusion.survey import Scene, Survey
from vif_saa.fusion.team import Team

_POINT_FLOOR = 3.5  # grey levels beyond all of a ring around it, at the usual noise
_SAME = 2.0  # grey levels


def _novelty(scene: Scene) -> float:
    """Return 1, or less if no cell differs much between the cameras: then they are one picture."""
    distance = cv2.norm(scene.visible_view.plain, scene.thermal_view.plain, cv2.NORM_INF)
    return min(max(distance / _SAME - 1, 0.0), 1.0)


class ContrastRule:
    """The rule and its memory, for one image size."""

    def __init__(self, dictionary: Dictionary, cameras: list[Decomposition], team: Team) -> None:
        assert dictionary.frame
        height, width = cameras[0].image.shape
        self._cameras, self._team = cameras, team
        self._survey = Survey(dictionary.frame, cameras)
        self._gate = Gate(self._survey.shape, team)
        self._scratch = [new_plane(CELL, width) for _ in self._gate.strips]
        self._last_fused, self._still = new_plane(height, width), new_tiles(height, width)

    def prepare(self, index: int, lam: float) -> None:
        """Do what needs only camera `index`, once it is decomposed."""
        self._survey.prepare(index, lam)

    def fuse(self, visible: Bytes, out: Bytes, lam: float, follows: bool) -> None:
        """Write the fused picture into `out`. If it `follows` this rule's last, steady it."""
        scene, (first, second) = self._survey.scene(), self._cameras
        last = first.last_image, second.last_image, self._last_fused
        history = History(*last, self._still, *self._survey.noise)
        if follows:
            find_still(history, first.image, second.image, self._scratch[0])
        else:
            history.still.fill(False)
        self._gate.descend(scene)
        novelty = _novelty(scene)
        floors = tuple(_POINT_FLOOR * self._survey.excess_noise(i) ** 1.5 for i in range(2))

        def job(index: int) -> None:
            gains, strip = self._gate.gains(scene, novelty, index), self._gate.strips[index]
            fuse_strip(scene, gains, floors, history, visible, out, strip, self._scratch[index])

        self._team.run(job, len(self._gate.strips))
