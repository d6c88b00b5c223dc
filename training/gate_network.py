"""The gate of vif_saa/fusion/gate.py in PyTorch, and the mix of layers that it steers."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vif_saa.fusion import gate
from vif_saa.fusion.cells import CELL
from vif_saa.fusion.contrast_kernels import (
    CLUTTER,
    CRISPNESS,
    HEAT_FLOOR,
    HIDDEN,
    MOST_EDGE,
    OBJECT,
    ONSET,
    SLIGHT,
)
from vif_saa.fusion.survey import FEATURES
from vif_saa.fusion.tensors import LEAK


def enlarged(pictures: Tensor, factor: int = CELL) -> Tensor:
    """Interpolate square pictures bilinearly, by two products: their gradient is quick."""
    spread = F.interpolate(torch.eye(pictures.shape[-1])[None], scale_factor=factor, mode="linear")
    return spread[0].T @ pictures.contiguous() @ spread[0]


class Gate(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        shapes = [(FEATURES, 16, 1), *[(16, 16, 3)] * 5, (16, 8, 1), (8, 8, 3), (16, 16, 1)]
        for name, shape in zip(gate.Layers._fields, [*shapes, (16, 13, 1)], strict=True):
            layer = nn.Conv2d(*shape, padding=shape[2] // 2, padding_mode="replicate")
            nn.init.kaiming_normal_(layer.weight, a=0.5)
            nn.init.zeros_(layer.bias)
            self.add_module(name, layer)
        with torch.no_grad():
            self.output.weight *= 0.1
            self.output.bias[[gate.HEAT, gate.POLARITY + gate.HEAT]] = torch.tensor([0.5, -0.5])

    def forward(self, features: Tensor) -> Tensor:
        def doubled(x: Tensor) -> Tensor:
            return F.interpolate(x, scale_factor=2, mode="bilinear")

        x0 = F.leaky_relu(self.down0(features.contiguous(memory_format=torch.channels_last)), LEAK)
        x1 = F.leaky_relu(self.down1(F.avg_pool2d(x0, 2)), LEAK)
        x2 = F.leaky_relu(self.down2(F.avg_pool2d(x1, 2)), LEAK)
        y = F.leaky_relu(self.down3(F.avg_pool2d(x2, 2)), LEAK)
        y = F.leaky_relu(self.up3(y), LEAK)
        y = F.leaky_relu(self.up2(x2 + doubled(y)), LEAK)
        y = F.leaky_relu(self.up1(x1 + doubled(y)), LEAK)
        y = F.leaky_relu(self.up0(x0[:, :8] + doubled(y)), LEAK)
        return self.output(F.leaky_relu(self.hidden(torch.cat([y, x0[:, 8:]], 1)), LEAK))


def _crisp(here: Tensor) -> Tensor:
    p = F.pad(here, (2, 2, 2, 2), "replicate")
    cross = torch.stack([p[..., :-4, 2:-2], p[..., 4:, 2:-2], p[..., 2:-2, :-4], p[..., 2:-2, 4:]])
    sharp = here + CRISPNESS * (here - cross.mean(0))
    return sharp.clamp(cross.amin(0).minimum(here), cross.amax(0).maximum(here))


def layers(planes: Tensor, cells: Tensor) -> list[Tensor]:
    """Return the six layers, from `Sample.planes` and `Sample.cells`."""
    visible, structure, _, thermal, denoised, _ = planes.split(1, 1)
    visible_around, around, background = enlarged(cells[:, :3]).split(1, 1)
    heat = (_crisp(denoised) - background - HEAT_FLOOR).clamp(min=0)
    cold = (thermal - background + HEAT_FLOOR).clamp(max=0)
    edges = (thermal - around).clamp(-MOST_EDGE, MOST_EDGE), structure - visible_around
    return [heat, cold, edges[0], denoised - thermal, edges[1], visible - structure]


def mix(output: Tensor, planes: Tensor, cells: Tensor) -> Tensor:
    """Return the fused luma, before points are kept and before it is clipped."""
    bright, dark, polarity = output.split(gate.POLARITY, 1)
    gains = torch.where(polarity > 0, bright, dark)
    gains = F.softshrink(gains * torch.rsqrt(1 + (gains / gate.MOST_GAIN) ** 2), gate.LEAST_GAIN)
    _, around, background, level, activity, night, noisiness = cells.split(1, 1)
    shown = (level - around).abs() + (level - background).abs() + activity.sqrt()
    shown = (0.5 * shown - 0.25).clamp(0, 1)
    gains = torch.cat([gains[:, : gate.VISIBLE_EDGES], gains[:, gate.VISIBLE_EDGES :] * shown], 1)
    six = layers(planes, cells)
    change = sum(enlarged(gain) * layer for gain, layer in zip(gains.split(1, 1), six, strict=True))
    share = ((change.abs() - SLIGHT * noisiness[..., :1, :1]) / ONSET).clamp(0, 1)
    leak = 0.3 * (change - change.detach()) * (share == 0)  # or a lost target could not learn
    contrast = torch.maximum(six[gate.HEAT], -six[gate.THERMAL_EDGES])
    clutter = ((OBJECT - contrast) / (OBJECT - CLUTTER)).clamp(0, 1)
    change = (change * share + leak) * (1 - HIDDEN * night[..., :1, :1] * clutter)
    return planes[:, :1] + planes[:, 5:] + change
