"""The gate: a small U-shaped network that turns the cells' features into gains.

It makes no picture. It says how much of each of six layers to add to the visible one, and in which
polarity. training/gate_network.py states the same network for PyTorch.
"""

import functools
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from vif_saa.fusion.cells import CELL
from vif_saa.fusion.frame_kernels import shrink
from vif_saa.fusion.memory import Plane, load, new_plane, store
from vif_saa.fusion.pixels import ramp
from vif_saa.fusion.simd import LANES, splat, sqrt, where
from vif_saa.fusion.survey import FEATURES, Scene, describe
from vif_saa.fusion.team import Team
from vif_saa.fusion.tensors import (
    LEAK,
    Layer,
    Tensor,
    add_doubled,
    convolve,
    halve,
    new_layer,
    new_tensor,
    repeat_ends,
    row_of,
)
from vif_saa.jit import stage_kernel, vector_helper
from vif_saa.resources import MODELS

WEIGHTS = MODELS / "gate.npz"

# The channels of the result: a gain for each layer, then a number that is positive for white-hot.
HEAT, COLD, THERMAL_EDGES, THERMAL_TEXTURE, VISIBLE_EDGES, VISIBLE_TEXTURE, POLARITY = range(7)
MOST_GAIN = 4.0
LEAST_GAIN = 0.02  # a smaller one is none
_CHANNELS = 16
_STEP = 4  # rows of cells; strips start on whole rows of the third level
_HEAD_START = 1500  # cells that the calling thread does while the others wake up


class Layers(NamedTuple):
    """The network. A digit tells how often the cells have been halved at that layer."""

    down0: Layer
    down1: Layer
    down2: Layer
    down3: Layer
    up3: Layer
    up2: Layer
    up1: Layer
    up0: Layer
    hidden: Layer
    output: Layer  # the gains if white-hot, the gains if black-hot, and the polarity


class Fine(NamedTuple):
    """One thread's tensors. It computes a few rows beyond its strip, and so need not wait."""

    scratch: Plane
    features: Tensor
    down0: Tensor
    halved1: Tensor
    down1: Tensor
    sum2: Tensor
    up2: Tensor
    sum1: Tensor
    up1: Tensor
    sum0: Tensor
    hidden: Tensor
    output: Tensor
    gains: Tensor


class Coarse(NamedTuple):
    """The tensors of the two smallest levels, which are shared."""

    halved2: Tensor
    down2: Tensor
    halved3: Tensor
    down3: Tensor
    up3: Tensor


@functools.cache
def shipped_layers() -> Layers:
    """Return the network that training/train_gate.py fitted."""
    with np.load(WEIGHTS) as arrays:
        return Layers._make(
            new_layer(arrays[f"{name}.weight"], arrays[f"{name}.bias"], leak)
            for name in Layers._fields
            for leak in [1.0 if name == "output" else LEAK]
        )


@vector_helper
def _rows(tensor: Tensor, first: int, stop: int) -> range:
    return range(max(first, 0), min(stop, tensor.height))


@stage_kernel
def _descend(net: Layers, scene: Scene, t: Fine, strip: tuple[int, int], out: Tensor) -> None:
    first, stop = strip[0] // 2, -(-strip[1] // 2)
    for y in _rows(t.halved1, first - 3, stop + 3):
        for row in _rows(t.down0, 2 * y, 2 * y + 2):
            describe(scene, row, t.features, t.scratch)
            convolve(net.down0, t.features, row, t.down0)
        halve(t.down0, y, t.halved1)
    for y in _rows(t.down1, first - 2, stop + 2):
        convolve(net.down1, t.halved1, y, t.down1)
    for y in _rows(out, first // 2, -(-stop // 2)):
        halve(t.down1, y, out)


@stage_kernel
def _turn(net: Layers, t: Coarse) -> None:
    for y in range(t.down2.height):
        convolve(net.down2, t.halved2, y, t.down2)
    for y in range(t.halved3.height):
        halve(t.down2, y, t.halved3)
    for layer, source, out in ((net.down3, t.halved3, t.down3), (net.up3, t.down3, t.up3)):
        for y in range(out.height):
            convolve(layer, source, y, out)
            repeat_ends(out, y)


@vector_helper
def _choose(scene: Scene, output: Tensor, y: int, novelty: float, gains: Tensor) -> None:
    """Take one polarity's gains, never a blend of the two, in which a target would cancel."""
    row, thermal = row_of(gains, y), scene.thermal_view
    for x in range(0, gains.plane.shape[1], LANES):
        polarity, level = load(output.plane, 2 * POLARITY, x), load(thermal.sharp, y, x)
        # The visible picture is left alone wherever the thermal one has nothing to show.
        shown = abs(level - load(thermal.soft, y, x)) + abs(level - load(scene.background, y, x))
        shown = ramp(0.5 * (shown + sqrt(load(thermal.activity, y, x))) - 0.25)
        for layer in range(POLARITY):
            bright, dark = load(output.plane, layer, x), load(output.plane, POLARITY + layer, x)
            gain = where(polarity > 0, bright, dark)
            gain = shrink(gain / sqrt(1 + gain * gain * MOST_GAIN**-2), splat(LEAST_GAIN)) * novelty
            store(gains.plane, row + layer, x, gain * shown if layer >= VISIBLE_EDGES else gain)
        store(gains.plane, row + POLARITY, x, polarity)
    repeat_ends(gains, y)


@stage_kernel
def _ascend(
    net: Layers, scene: Scene, coarse: Coarse, novelty: float, strip: tuple[int, int], t: Fine
) -> None:
    first, stop = strip
    for y in _rows(t.sum2, first // 4 - 3, -(-stop // 4) + 3):
        add_doubled(coarse.up3, coarse.down2, y, t.sum2)
    for y in _rows(t.up2, first // 4 - 2, -(-stop // 4) + 2):
        convolve(net.up2, t.sum2, y, t.up2)
        repeat_ends(t.up2, y)
    for y in _rows(t.up1, first // 2 - 2, -(-stop // 2) + 2):
        add_doubled(t.up2, t.down1, y, t.sum1)
        convolve(net.up1, t.sum1, y, t.up1)
        repeat_ends(t.up1, y)
    for y in _rows(t.sum0, first - 2, max(first, 1)):
        add_doubled(t.up1, t.down0, y, t.sum0)
    for y in _rows(t.gains, first - 1, stop + 1):
        if y + 1 < t.sum0.height:
            add_doubled(t.up1, t.down0, y + 1, t.sum0)
        convolve(net.up0, t.sum0, y, t.down0)  # beside the half that the sum has not taken
        convolve(net.hidden, t.down0, y, t.hidden)
        convolve(net.output, t.hidden, y, t.output)
        _choose(scene, t.output, y, novelty, t.gains)


class Gate:
    """The network's memory for one shape of cells, and the strips that the threads take."""

    def __init__(self, shape: tuple[int, int], team: Team) -> None:
        self._net, self._team = shipped_layers(), team
        steps = -(-shape[0] // _STEP)
        count = min(team.size, steps)
        head = min(round(_HEAD_START / (_STEP * shape[1])), steps - count)
        ends = [0] + [head + (steps - head) * (i + 1) // count for i in range(count)]
        self.strips = list(pairwise(min(_STEP * end, shape[0]) for end in ends))

        def tensor(level: int, channels: int = _CHANNELS, kept: int = 0) -> Tensor:
            return new_tensor(channels, -(-shape[0] // 2**level), -(-shape[1] // 2**level), kept)

        self._coarse = Coarse._make(tensor(level) for level in (2, 2, 3, 3, 3))
        self._fine = [
            Fine(
                scratch=new_plane(4, CELL * shape[1]),
                features=tensor(0, FEATURES, kept=1),
                down0=tensor(0),
                halved1=tensor(1),
                down1=tensor(1),
                sum2=tensor(2),
                up2=tensor(2),
                sum1=tensor(1, kept=1),
                up1=tensor(1, _CHANNELS // 2),
                sum0=tensor(0, _CHANNELS // 2, kept=4),
                hidden=tensor(0, kept=1),
                output=tensor(0, kept=1),
                gains=tensor(0, POLARITY + 1),
            )
            for _ in self.strips
        ]

    def descend(self, scene: Scene) -> None:
        """Run the network as far as the whole frame has a say."""

        def job(index: int) -> None:
            _descend(self._net, scene, self._fine[index], self.strips[index], self._coarse.halved2)

        self._team.run(job, len(self.strips))
        _turn(self._net, self._coarse)

    def gains(self, scene: Scene, novelty: float, index: int) -> Tensor:
        """Finish the network for strip `index` and a row either side; scale it by `novelty`."""
        fine = self._fine[index]
        _ascend(self._net, scene, self._coarse, novelty, self.strips[index], fine)
        return fine.gains
