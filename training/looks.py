"""Make daylight photographs look grey, dark, hazy, dazzled or thermal. Images are RGB, 0 to 1."""

import torch
import torch.nn.functional as F
from pictures import SKY

# Typical apparent temperature of each class, and its spread, as grey levels from 0 to 1.
WARMTH = (0.12, 0.45, 0.42, 0.45, 0.3, 0.78, 0.52, 0.75)
SPREAD = (0.12, 0.22, 0.22, 0.22, 0.2, 0.22, 0.25, 0.25)


def uniform(count: int, low: float, high: float, channels: int = 1) -> torch.Tensor:
    return torch.rand(count, channels, 1, 1) * (high - low) + low


def chance(count: int, probability: float) -> torch.Tensor:
    return torch.rand(count, 1, 1, 1) < probability


def class_planes(allowed: torch.Tensor) -> torch.Tensor:
    """Unpack (n, 1, rows, columns) sets of classes into (n, 8, rows, columns) truth values."""
    return allowed & (1 << torch.arange(8)).to(torch.uint8).view(1, 8, 1, 1) > 0


def restyle(images: torch.Tensor, allowed: torch.Tensor) -> torch.Tensor:
    """Give each image a random look."""
    count = len(images)
    look = uniform(count, 0, 1)
    grey = (images * _channel_mix(count)).sum(1, True)
    saturation = torch.where(chance(count, 0.25), 0, uniform(count, 0.2, 1.5))
    day = (grey + (images - grey) * saturation) * uniform(count, 0.88, 1.12, 3) ** saturation
    day = day.clamp(1e-4, 1) ** uniform(count, -0.5, 0.5).exp()
    haze = uniform(count, 0, 0.7) * chance(count, 0.25)
    day = day * uniform(count, 0.7, 1.25) * (1 - haze) + haze * uniform(count, 0.2, 0.9)

    styled = day
    for chosen, change, source in (
        ((look < 0.2) & (grey.mean((2, 3), True) > 0.18), _night, day),
        ((look > 0.78) & (look <= 0.82), _odd_tones, grey),
        (look > 0.82, _thermal, grey),
    ):
        if (some := chosen.flatten()).any():
            styled[some] = change(source[some], allowed[some])

    kernel = torch.tensor([0.25, 0.5, 0.25])
    kernel = torch.outer(kernel, kernel).expand(3, 1, 3, 3)
    softer = F.conv2d(F.pad(styled, (1, 1, 1, 1), "replicate"), kernel, groups=3)
    blur = torch.where(look > 0.82, uniform(count, 0.5, 1), uniform(count, -1, 1))
    styled = torch.lerp(styled, softer, blur)
    grain = torch.randn_like(grey) + torch.randn_like(images[:1]) * 0.5 * (look < 0.2)
    styled = styled + grain * (uniform(count, 0, 1) ** 3 * 0.035)
    return (styled.clamp(0, 1) * 255).round() / 255


def _night(images: torch.Tensor, allowed: torch.Tensor) -> torch.Tensor:
    """Uneven, tinted light, often a black sky, and lamps with their glare on the land."""
    count = len(images)
    light = (_field(images, 4) * 0.6).exp() * uniform(count, -1.9, -0.1).exp()
    sky = F.avg_pool2d((allowed == SKY).float(), 5, 1, 2, False, False) * chance(count, 0.4)
    dark = images.clamp(1e-4) ** uniform(count, 1, 1.6) * light * (1 - 0.75 * sky)
    dark = dark * uniform(count, 0.75, 1.25, 3) + uniform(count, 0, 0.08)
    x = (torch.arange(images.shape[3]) * 1.25 / images.shape[3]).view(1, 1, 1, -1)
    y = (torch.arange(images.shape[2]) / images.shape[2]).view(1, 1, -1, 1)
    for _ in range(4):
        distance = (x - uniform(count, 0, 1.25)) ** 2 + (y - uniform(count, 0.3, 0.8)) ** 2
        glare = 1.5 / (1 + distance / uniform(count, -5.3, -3).exp() ** 2)
        under = allowed.flatten(1).gather(1, distance.flatten(1).argmin(1, True))
        lit = chance(count, 0.5) & (under & SKY == 0).view(
            -1, 1, 1, 1
        )  # a lamp aloft is an aircraft
        dark = dark + glare * (uniform(count, 0.6, 1, 3) * lit)
    return dark


def _thermal(grey: torch.Tensor, allowed: torch.Tensor) -> torch.Tensor:
    """Each class gets a temperature, and keeps its own texture at a random gain and sign."""
    count = len(grey)
    planes = F.avg_pool2d(class_planes(allowed).float(), 3, 1, 1)
    planes = planes / planes.sum(1, True).clamp(1e-6)
    warmth, spread = (torch.tensor(values).view(1, 8, 1, 1) for values in (WARMTH, SPREAD))
    level = warmth + spread * uniform(count, -1, 1, 8)
    own = (planes * grey).sum((2, 3), True) / planes.sum((2, 3), True).clamp(1)
    gain = uniform(count, 0.25, 0.9, 8) * torch.where(uniform(count, 0, 1, 8) < 0.5, -1, 1)
    # Partly the class's level and partly the picture's, so that edges do not give labels away.
    classed = (planes * (level + gain * (grey - own))).sum(1, True)
    plain = torch.where(chance(count, 0.6), 1 - grey, grey)
    heat = torch.lerp(classed, plain, uniform(count, 0, 0.4)) + 0.05 * _field(grey, 5)
    return ((heat - 0.45) * uniform(count, 0.6, 1.5) + uniform(count, 0.3, 0.55)).clamp(0, 1)


def _odd_tones(grey: torch.Tensor, _: torch.Tensor) -> torch.Tensor:
    """A tone curve that may fall or turn, as another waveband's does."""
    count = len(grey)
    wave = torch.cos(grey * uniform(count, 2, 6) + uniform(count, -0.8, 0.8))
    return 0.5 + wave * uniform(count, 0.2, 0.5)


def _channel_mix(count: int) -> torch.Tensor:
    weights = uniform(count, 0.1, 1, 3)
    return weights / weights.sum(1, True)


def _field(like: torch.Tensor, cells: int) -> torch.Tensor:
    coarse = torch.randn(len(like), 1, cells, cells)
    return F.interpolate(coarse, like.shape[2:], mode="bilinear")
