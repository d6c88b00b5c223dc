"""Method `default`: the visible picture, plus whatever contrast only the thermal camera has."""

import numpy as np

from vif_saa.fusion.coding import threshold
from vif_saa.fusion.contrast_kernels import Sources, fuse_strip
from vif_saa.fusion.dictionary import Dictionary
from vif_saa.fusion.frame_kernels import SCRATCH_ROWS
from vif_saa.fusion.memory import new_scratch
from vif_saa.fusion.noise import RUNS, noise_level
from vif_saa.fusion.objects import allocate, find_objects, look, survey
from vif_saa.fusion.pixels import Bytes
from vif_saa.fusion.rtv import Decomposition
from vif_saa.fusion.steady import find_still, new_history
from vif_saa.fusion.team import Team
from vif_saa.fusion.tuning import tuning

_USUAL_NOISE = 2.0  # grey levels; a noisier camera's thresholds rise in proportion


class ContrastRule:
    """The rule and its memory, for one image size."""

    def __init__(self, dictionary: Dictionary, cameras: list[Decomposition], team: Team) -> None:
        assert dictionary.frame
        height, width = cameras[0].image.shape
        self.tuning = tuning()
        self._frame, self._cameras, self._team = dictionary.frame, cameras, team
        self._views, self._work, self._maps = allocate(height, width)
        self._scratch = [new_scratch(SCRATCH_ROWS, width) for _ in range(team.size)]
        self._roughness = np.empty((len(cameras), RUNS), np.float32)
        self._noise = [0.0] * len(cameras)
        self._history = new_history(height, width)

    def prepare(self, index: int, lam: float) -> None:
        """Do what needs only camera `index`, once it is decomposed."""
        camera = self._cameras[index]
        look(camera.structure, self._views[index])
        if index == 1:
            find_objects(self.tuning, self._views[1], self._work, self._maps)
        self._noise[index] = noise_level(camera.image, self._roughness[index])

    def fuse(self, visible: Bytes, out: Bytes, lam: float, follows: bool) -> None:
        """Write the fused picture into `out`. If it `follows` this rule's last, steady it."""
        k, (first, second) = self.tuning, self._cameras
        visible_noise, thermal_noise = self._noise
        lift = survey(k, self._views[0], self._views[1], self._work, self._maps)

        history = self._history._replace(visible=first.last_image, thermal=second.last_image)
        if follows:
            noise = max(visible_noise, thermal_noise)
            find_still(history, first.image, second.image, noise, self._scratch[0])
        else:
            history.steps.fill(np.inf)

        limit = 255 * threshold(lam)
        excess = [max(noise / _USUAL_NOISE, 1.0) for noise in (visible_noise, thermal_noise)]
        floors = limit * excess[0], limit * excess[1], float(k["point_floor"]) * excess[1] ** 1.5
        sources = Sources(first.image, second.image, second.structure, *floors, lift)

        def job(index: int, strip: tuple[int, int]) -> None:
            scratch = self._scratch[index]
            fuse_strip(k, self._frame, sources, self._maps, history, visible, out, strip, scratch)

        self._team.run_strips(job, len(out))
