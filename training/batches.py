"""Draw training batches on the device: random views, with people, cars and aircraft pasted in."""

import math
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
import pictures
import torch
import torch.nn.functional as F
from looks import chance, uniform
from pictures import AIRCRAFT, PERSON, SKY, VEHICLE, Picture

STORED = (640, 512)  # width, height
SILHOUETTE = 64


class Batches:
    """Every picture, held on the device. `shares` gives each source's part of a batch."""

    def __init__(self, data: Path, shares: dict[str, float], encounters: int) -> None:
        folder = data / "segmentation"
        clips, silhouettes = pictures.clips(data)
        seeds = range(pictures.FIRST_SIMULATOR_SEED, pictures.FIRST_SIMULATOR_SEED + encounters)
        with ThreadPoolExecutor() as pool:
            simulated = [one for some in pool.map(pictures.simulated, seeds) for one in some]
        sources = {
            "camvid": pictures.photographs(folder / "camvid", "train"),
            "cocostuff": pictures.photographs(folder / "cocostuff"),
            "msrc": pictures.photographs(folder / "msrc"),
            "clips": clips,
            "simulator": simulated,
            "pairs": pictures.pairs(data) if "pairs" in shares else [],
        }
        every: list[Picture] = [one for name in shares for one in sources[name]]
        self.weights = torch.tensor(
            [share / len(sources[name]) for name, share in shares.items() for _ in sources[name]]
        )
        self.images = _stacked([one.image for one in every], cv2.INTER_LINEAR).permute(0, 3, 1, 2)
        self.allowed = _stacked([one.allowed for one in every], cv2.INTER_NEAREST_EXACT)[:, None]
        self.aspects = torch.tensor([one.image.shape[1] / one.image.shape[0] for one in every])
        index_of = {id(one.image): index for index, one in enumerate(every)}
        self.twins = torch.tensor([index_of.get(id(one.twin), i) for i, one in enumerate(every)])
        people = torch.tensor([float((one.allowed == PERSON).mean()) for one in every])
        cars = torch.tensor([float((one.allowed == VEHICLE).mean()) for one in every])
        self.donors = (people > 0.01) * 1.0 + (cars > 0.03) * 0.2
        size = (SILHOUETTE - 4, SILHOUETTE - 4)
        shapes = np.stack([cv2.resize(shape, size) for shape in silhouettes])
        self.silhouettes = F.pad(torch.tensor(shapes), (2, 2, 2, 2))[:, None]

    def draw(self, count: int, size: tuple[int, int]) -> tuple[torch.Tensor, torch.Tensor]:
        """Return RGB images from 0 to 1, and the classes allowed at each pixel."""
        chosen = torch.multinomial(self.weights, count, replacement=True)
        images, allowed = self._views(chosen, size, 0.6, 1.9, "reflection")

        donors = torch.multinomial(self.donors, count, replacement=True)
        extras, their_classes = self._views(donors, size, 0.25, 1.1, "zeros")
        pasted = ((their_classes == PERSON) | (their_classes == VEHICLE)) & chance(count, 0.5)
        pasted &= allowed & SKY == 0
        images = torch.lerp(images, extras, F.avg_pool2d(pasted.float(), 3, 1, 1))
        return self._with_aircraft(images, torch.where(pasted, their_classes, allowed))

    def _views(
        self, chosen: torch.Tensor, size: tuple[int, int], least: float, most: float, padding: str
    ) -> tuple[torch.Tensor, torch.Tensor]:
        count = len(chosen)
        zoom = uniform(count, math.log(least), math.log(most)).exp()
        stretch = uniform(count, -0.25, 0.25).exp() * self.aspects[chosen].view(-1, 1, 1, 1)
        half_width = size[0] / size[1] / stretch / zoom
        angle = uniform(count, -1, 1) * torch.where(chance(count, 0.2), 0.5, 0.08)
        across = uniform(count, -1, 1) * ((1 - half_width).abs() + 0.1)
        down = uniform(count, -1, 1) * ((1 - 1 / zoom).abs() + 0.05)
        grid = _grid(size, half_width, 1 / zoom, angle, across, down)
        images = F.grid_sample(self.images[chosen] / 255, grid, "bilinear", padding, False)
        allowed = F.grid_sample(self.allowed[chosen].float(), grid, "nearest", padding, False)
        outside = grid[:, None, ..., 1].abs() > 1  # mirrored rows would put land above the sky
        fill = images.mean((2, 3), keepdim=True) * uniform(count, 0, 1.5)
        allowed = torch.where(outside, pictures.SCENERY, allowed.to(torch.uint8))
        return torch.where(outside, fill, images), allowed

    def _with_aircraft(
        self, images: torch.Tensor, allowed: torch.Tensor
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Draw a silhouette, lighter or darker than the sky, into some of the skies."""
        count, _, height, width = images.shape
        sky = F.avg_pool2d((allowed == SKY).float(), 8) == 1
        cell = torch.multinomial(sky.flatten(1) + 1e-9, 1).view(-1, 1, 1, 1)
        x = (cell % sky.shape[3] + uniform(count, 0, 1)) * 16 / width - 1
        y = (cell // sky.shape[3] + uniform(count, 0, 1)) * 16 / height - 1
        span = uniform(count, math.log(8), math.log(90)).exp()
        tall = span * uniform(count, 0.6, 1)
        grid = _grid((width, height), width / span, height / tall, *[torch.zeros_like(x)] * 3)
        centre = torch.stack([x * grid[:, :1, -1:, :1], y * grid[:, -1:, :1, 1:]], -1)[..., 0, :]
        shapes = self.silhouettes[torch.randint(len(self.silhouettes), (count,))]
        alpha = F.grid_sample(shapes, grid - centre, align_corners=False)
        alpha *= chance(count, 0.4) & sky.any(3, True).any(2, True)
        behind = (images * alpha).sum((2, 3), True) / alpha.sum((2, 3), True).clamp(1e-3)
        lighter = behind.mean(1, True) < uniform(count, 0.25, 0.75)
        colour = behind + torch.where(lighter, 1, -1) * uniform(count, 0.12, 0.7)
        grown = F.max_pool2d(alpha, 3, 1, 1)
        allowed = torch.where(grown > 0.1, allowed | AIRCRAFT, allowed)
        allowed = torch.where(grown > 0.5, AIRCRAFT, allowed)
        return torch.lerp(images, colour.clamp(0, 1).expand_as(images), alpha), allowed


def _grid(size: tuple[int, int], *view: torch.Tensor) -> torch.Tensor:
    """Sample a turned window of the given half sides and centre, mirrored half of the time."""
    half_width, half_height, angle, across, down = view
    half_width = half_width * torch.where(chance(len(angle), 0.5), -1, 1)
    x = ((torch.arange(size[0]) + 0.5) * 2 / size[0] - 1).view(1, 1, -1, 1)
    y = ((torch.arange(size[1]) + 0.5) * 2 / size[1] - 1).view(1, -1, 1, 1)
    cos, sin = angle.cos(), angle.sin()
    columns = half_width * (cos * x - sin * y) + across
    return torch.cat([columns, half_height * (sin * x + cos * y) + down], -1)


def _stacked(images: list[np.ndarray], interpolation: int) -> torch.Tensor:
    stack = np.stack([cv2.resize(image, STORED, interpolation=interpolation) for image in images])
    return torch.tensor(stack).flip(3) if stack.ndim == 4 else torch.tensor(stack)
