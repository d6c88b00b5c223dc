"""Method `paper`: code all four layers and keep the code with the larger l1 norm."""

import numpy as np

from vif_saa.fusion.admm import admm_fuse
from vif_saa.fusion.coding import Refiner, steps_for, threshold
from vif_saa.fusion.dictionary import Dictionary, Frame
from vif_saa.fusion.frame_kernels import (
    SCRATCH_ROWS,
    analyse,
    nothing_carried,
    shrink,
    start_analysis,
    synthesise,
    total,
)
from vif_saa.fusion.memory import Plane, new_plane, new_scratch
from vif_saa.fusion.pixels import BORDER, Bytes, mirror, subtract, write_image, write_row
from vif_saa.fusion.rtv import Decomposition
from vif_saa.fusion.simd import LANES, Vector, align_stack, maximum, splat, where
from vif_saa.fusion.team import Strips, Team
from vif_saa.jit import stage_kernel, vector_helper

# Up to this lam, u is not solved for. Solving restores nearly all that the threshold takes from a
# layer, so the unshrunk correlations stand in for the converged code; the shrunk ones decide.
_DIRECT_LAM = 0.002
_TOLERANCE = 0.001  # of u, above that


@vector_helper
def _choose(frame: Frame, scratch: Plane, layer: int, x: int, limit: Vector, cut: Vector) -> Vector:
    """Equation 11 for layers `layer` (visible) and `layer + 1`. A tie goes to visible."""
    visible, infrared = analyse(frame, scratch, layer, x), analyse(frame, scratch, layer + 1, x)
    # max(|z|, t) is the magnitude of the code plus t, the same for both cameras.
    thermal = total(maximum(abs(infrared), limit)) > total(maximum(abs(visible), limit))
    return shrink(where(thermal, infrared, visible), cut)


@stage_kernel
def _fuse_strip(
    frame: Frame,
    layers: tuple[Plane, ...],
    limit: float,
    cut: float,
    original: Plane,
    visible: Bytes,
    out: Bytes,
    strip: tuple[int, int],
    scratch: Plane,
) -> None:
    """Equations 10 to 13. Dividing by M in place of c + M undoes the elastic net's shrinkage."""
    align_stack()
    width = layers[0].shape[1]
    for y in range(strip[0] - BORDER, strip[1]):
        for index, layer in enumerate(layers):
            start_analysis(frame, layer, y, scratch, index)
        carried = nothing_carried()
        for x in range(-LANES, width, LANES):
            structure = _choose(frame, scratch, 0, x, splat(limit), splat(cut))
            texture = _choose(frame, scratch, 2, x, splat(limit), splat(cut))
            carried = synthesise(frame, structure + texture, carried, scratch, x)
        if y >= strip[0]:
            write_row(scratch, 0, original, visible, out, y)


class PaperRule:
    """The rule on the fast route, for one image size."""

    def __init__(self, dictionary: Dictionary, cameras: list[Decomposition], team: Team) -> None:
        assert dictionary.frame
        height, width = cameras[0].image.shape
        self._frame, self._cameras, self._strips = dictionary.frame, cameras, Strips(team, height)
        self._scratch = [new_scratch(SCRATCH_ROWS, width) for _ in range(team.size)]
        self._refiners = [Refiner(self._frame, height, width) for _ in cameras]
        self._refined = [new_plane(height, width) for _ in cameras]
        self._structures = [camera.structure for camera in cameras]
        self._textures = [new_plane(height, width) for _ in cameras]

    def prepare(self, index: int, lam: float) -> None:
        """Do what needs only camera `index`, once it is decomposed."""
        camera, texture = self._cameras[index], self._textures[index]
        subtract(camera.image, camera.structure, texture)
        self._structures[index] = camera.structure
        if lam > _DIRECT_LAM:
            steps = steps_for(lam, _TOLERANCE)
            self._structures[index] = structure = self._refined[index]
            structure[:] = camera.structure
            for layer in (structure, texture):
                self._refiners[index].refine(layer, lam, 255, steps, mirror)

    def fuse(self, visible: Bytes, out: Bytes, lam: float, follows: bool) -> None:
        """Write the fused picture into `out`."""
        layers, limit = (*self._structures, *self._textures), 255 * threshold(lam)
        cut = limit if lam > _DIRECT_LAM else 0.0

        def job(index: int, strip: tuple[int, int]) -> None:
            _fuse_strip(
                self._frame,
                layers,
                limit,
                cut,
                self._cameras[0].image,
                visible,
                out,
                strip,
                self._scratch[index],
            )

        self._strips.run(job)
        self._strips.balance()


class OfflinePaperRule:
    """The rule for an unconstrained dictionary."""

    def __init__(self, dictionary: Dictionary, cameras: list[Decomposition], team: Team) -> None:
        self._filters, self._cameras = dictionary.filters, cameras

    def prepare(self, index: int, lam: float) -> None:
        """Nothing is done per camera: SPORCO has threads of its own."""

    def fuse(self, visible: Bytes, out: Bytes, lam: float, follows: bool) -> None:
        """Write the fused picture into `out`."""
        luma = new_plane(*self._cameras[0].image.shape)
        layers = [camera.layers() for camera in self._cameras]
        np.multiply(admm_fuse(self._filters, layers[0], layers[1], lam), 255, out=luma)
        write_image(luma, self._cameras[0].image, visible, out)
