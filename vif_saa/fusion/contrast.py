"""Method `default`: the visible picture, plus whatever contrast only the thermal camera has."""

import cv2

from vif_saa.fusion.cells import CELL
from vif_saa.fusion.contrast_kernels import fuse_strip
from vif_saa.fusion.dictionary import Dictionary
from vif_saa.fusion.gate import STRIP_STEP, Gate
from vif_saa.fusion.memory import new_plane
from vif_saa.fusion.pixels import Bytes
from vif_saa.fusion.rtv import Decomposition
from vif_saa.fusion.steady import find_still, new_history, new_past
from vif_saa.fusion.survey import Scene, Survey
from vif_saa.fusion.team import Strips, Team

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
        self._cameras = cameras
        self._survey = Survey(dictionary.frame, cameras)
        self._gate = Gate(self._survey.shape, team.size)
        self._strips = Strips(team, self._survey.shape[0], STRIP_STEP)
        self._scratch = [new_plane(CELL, width) for _ in range(team.size)]
        self._past = new_past(height, width)

    def prepare(self, index: int, lam: float) -> None:
        """Do what needs only camera `index`, once it is decomposed."""
        self._survey.prepare(index, lam)

    def fuse(self, visible: Bytes, out: Bytes, lam: float, follows: bool) -> None:
        """Write the fused picture into `out`. If it `follows` this rule's last, steady it."""
        scene, (first, second) = self._survey.scene(), self._cameras
        history = new_history(first.last_image, second.last_image, self._past, self._survey.noise)
        novelty = 1.0

        def descend(thread: int, strip: tuple[int, int]) -> None:
            nonlocal novelty
            self._gate.descend(scene, thread, strip)
            if thread == 0:  # it has not had to wake up
                novelty = _novelty(scene)
                history.still.fill(follows)
                if follows:
                    find_still(history, scene.visible, scene.thermal, self._scratch[0])

        def finish(thread: int, strip: tuple[int, int]) -> None:
            gains = self._gate.gains(scene, novelty, thread, strip)
            fuse_strip(scene, gains, history, visible, out, strip, self._scratch[thread])

        self._strips.run(descend)
        self._strips.run(finish)
        self._strips.balance()
