"""The gate: a small U-shaped network that turns the cells' features into gains.

It makes no picture. It says how much of each of six layers to add to the visible one, and in which
polarity. training/gate_network.py states the same network for PyTorch.
"""

import functools
from typing import NamedTuple

import numpy as np

from vif_saa.fusion.arithmetic import ramp
from vif_saa.fusion.cells import CELL
from vif_saa.fusion.frame_kernels import shrink
from vif_saa.fusion.memory import Plane, load, new_plane, store
from vif_saa.fusion.simd import LANES, splat, sqrt, where
from vif_saa.fusion.survey import FEATURES, Scene, describe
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
STRIP_STEP = 4  # rows of cells: a strip starts on a whole row of the shared tensor
_CHANNELS = 16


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


class Work(NamedTuple):
    """One thread's tensors. It computes a few rows beyond its strip, and so need not wait."""

    scratch: Plane
    features: Tensor
    down0: Tensor
    halved1: Tensor
    down1: Tensor
    halved2: Tensor  # the one that the threads share
    down2: Tensor
    halved3: Tensor
    down3: Tensor
    up3: Tensor
    sum2: Tensor
    up2: Tensor
    sum1: Tensor
    up1: Tensor
    sum0: Tensor
    hidden: Tensor
    output: Tensor
    gains: Tensor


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
def _descend(net: Layers, scene: Scene, strip: tuple[int, int], t: Work) -> None:
    first, stop = strip[0] // 2, -(-strip[1] // 2)
    for y in _rows(t.halved1, first - 3, stop + 3):
        for row in _rows(t.down0, 2 * y, 2 * y + 2):
            describe(scene, row, t.features, t.scratch)
            convolve(net.down0, t.features, row, t.down0)
        halve(t.down0, y, t.halved1)
    for y in _rows(t.down1, first - 2, stop + 2):
        convolve(net.down1, t.halved1, y, t.down1)
    for y in _rows(t.halved2, first // 2, -(-stop // 2)):
        halve(t.down1, y, t.halved2)


@vector_helper
def _turn(net: Layers, first: int, stop: int, t: Work) -> None:
    """Compute rows `first` to `stop - 1` of the smallest level."""
    for y in _rows(t.halved3, first - 2, stop + 2):
        for row in _rows(t.down2, 2 * y, 2 * y + 2):
            convolve(net.down2, t.halved2, row, t.down2)
        halve(t.down2, y, t.halved3)
    for y in _rows(t.down3, first - 1, stop + 1):
        convolve(net.down3, t.halved3, y, t.down3)
        repeat_ends(t.down3, y)
    for y in _rows(t.up3, first, stop):
        convolve(net.up3, t.down3, y, t.up3)
        repeat_ends(t.up3, y)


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
def _ascend(net: Layers, scene: Scene, novelty: float, strip: tuple[int, int], t: Work) -> None:
    first, stop = strip
    _turn(net, (first // 4 - 3) // 2 - 1, (-(-stop // 4) + 2) // 2 + 2, t)
    for y in _rows(t.sum2, first // 4 - 3, -(-stop // 4) + 3):
        add_doubled(t.up3, t.down2, y, t.sum2)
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
    """The network's memory for one shape of cells. Each thread takes a strip of their rows."""

    def __init__(self, shape: tuple[int, int], threads: int) -> None:
        def tensor(level: int, channels: int = _CHANNELS, kept: int = 0) -> Tensor:
            return new_tensor(channels, -(-shape[0] // 2**level), -(-shape[1] // 2**level), kept)

        self._net, shared = shipped_layers(), tensor(2)
        self._work = [
            Work(
                scratch=new_plane(4, CELL * shape[1]),
                features=tensor(0, FEATURES, kept=1),
                down0=tensor(0),
                halved1=tensor(1),
                down1=tensor(1),
                halved2=shared,
                down2=tensor(2),
                halved3=tensor(3),
                down3=tensor(3),
                up3=tensor(3),
                sum2=tensor(2),
                up2=tensor(2),
                sum1=tensor(1, kept=1),
                up1=tensor(1, _CHANNELS // 2),
                sum0=tensor(0, _CHANNELS // 2, kept=4),
                hidden=tensor(0, kept=1),
                output=tensor(0, kept=1),
                gains=tensor(0, POLARITY + 1),
            )
            for _ in range(threads)
        ]

    def descend(self, scene: Scene, thread: int, strip: tuple[int, int]) -> None:
        """Run the network as far as a strip can go without the others."""
        _descend(self._net, scene, strip, self._work[thread])

    def gains(self, scene: Scene, novelty: float, thread: int, strip: tuple[int, int]) -> Tensor:
        """Once all have descended, return a strip and a row either side, scaled by `novelty`."""
        _ascend(self._net, scene, novelty, strip, self._work[thread])
        return self._work[thread].gains
