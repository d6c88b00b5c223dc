"""What the gate is trained for: every intruder shows, and the rest of the picture stays natural."""

import torch
import torch.nn.functional as F
from gate_network import enlarged, layers, mix
from gate_pairs import SKY
from gate_samples import COPIES, Sample
from torch import Tensor

from vif_saa.fusion.cells import CELL
from vif_saa.quality.intruders import KEPT, SEEN

Terms = dict[str, Tensor]

# The weight of each term; a list holds one for each of `SOURCES`.
WEIGHTS = {
    "faint": 1.1,  # a target shows less than in the better camera
    "polarity": 0.3,
    "glow": 0.075,  # a target changes the picture just around it
    "spill": 0.15,  # it, or noise, changes the picture anywhere else
    "seams": [0.5, 0.5, 0.5, 2.0, 0.5, 0.5],  # the polarity changes within a warm object
    "wavering": 2.0,  # or noise could tip it
    "clipped": 0.003,
    "edges": [1.9, 0.1, 0.45, 0.3, 0.4, 0.1],  # Q_ABF
    "wide edges": [0.1, 0.05, 0.25, 0.2, 0.2, 0.1],  # Q_ABF of the cells
    "invented": [0.06, 0.08, 0.06, 0.25, 0.06, 0.06],  # edges that neither camera has
    "change": [0.0007, 0.001, 0.001, 0.009, 0.015, 0.005],  # of the visible picture
    "halo": [0.008, 0.03, 0.04, 0.04, 0.0, 0.0],  # change just outside a warm object
    "unlit": [0.0015, 0.0, 0.01, 0.0015, 0.0, 0.0],  # a warm object in the dark is not white-hot
    "restless": [0.0, 0.18, 0.0, 0.0, 0.0, 0.0],  # or the dark shows more than its warm objects
    "dimmed": [0.005, 0.02, 0.02, 0.02, 0.0, 0.0],  # a lamp
}


def _mean(pictures: Tensor) -> Tensor:
    return pictures.mean((1, 2, 3))


def _ramp(value: Tensor) -> Tensor:
    return value.clamp(0, 1)


def _cells(pictures: Tensor) -> Tensor:
    return F.avg_pool2d(pictures, CELL)


def _sobel(pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    above, middle, below = pictures[..., :-2, :], pictures[..., 1:-1, :], pictures[..., 2:, :]
    level, slope = above + 2 * middle + below, below - above
    x, y = level[..., 2:] - level[..., :-2], slope[..., :-2] + 2 * slope[..., 1:-1] + slope[..., 2:]
    return x, y, (x * x + y * y + 1).sqrt()


def _edge_loss(fused: Tensor, visible: Tensor, thermal: Tensor) -> Tensor:
    """A smooth likeness of -Q_ABF. A crop with few edges counts for less."""
    (fx, fy, strength), kept, whole = _sobel(fused), 0, 8
    for x, y, own in (_sobel(visible), _sobel(thermal)):
        along, across = (x * fx + y * fy).abs(), (x * fy - y * fx).abs()
        ratio = torch.minimum(own, strength) / torch.maximum(own, strength)
        straight = torch.sigmoid(18 * (0.23 - across / (across + along + 1)))
        kept += _mean(own * torch.sigmoid(13 * (ratio - 0.5)) * straight)
        whole += _mean(own)
    return -kept / whole


def _invented(change: Tensor, visible: Tensor, thermal: Tensor) -> Tensor:
    allowed = 2 * _sobel(thermal)[2] + 0.4 * _sobel(visible)[2] + 2
    return _mean((_sobel(change)[2] - allowed).relu()) / 8


def _seams(polarity: Tensor, warm: Tensor) -> Tensor:
    sign = torch.tanh(polarity / 2)
    across = sign.diff(dim=3).abs() * torch.minimum(warm[..., 1:], warm[..., :-1])
    down = sign.diff(dim=2).abs() * torch.minimum(warm[:, :, 1:], warm[:, :, :-1])
    return _mean(across) + _mean(down)


def _picture_terms(fused: Tensor, polarity: Tensor, planes: Tensor, cells: Tensor) -> Terms:
    """Judge the pictures that have no intruder."""
    visible, _, thermal, _, _, lift = planes.split(1, 1)
    pictures, change, heat = (
        (fused, visible, thermal),
        fused - visible - lift,
        layers(planes, cells)[0],
    )
    small, brightness = [_cells(p) for p in pictures], visible.mean((2, 3), keepdim=True)

    hot, warm = _ramp((heat - 5) / 12), _ramp(_cells(heat) / 20)
    near = enlarged(F.avg_pool2d(F.max_pool2d(_cells(heat), 3, 1, 1), 3, 1, 1))
    outside = _ramp((near - 8) / 15) * _ramp(1 - heat / 4)
    dark = _ramp((140 - torch.minimum(enlarged(cells[:, :1]), brightness + 30)) / 40)
    lamp = _ramp((visible - (brightness + 30).clamp(min=185)) / 30)
    lit = (visible + lift + 1.2 * (heat - 5).relu()).clamp(max=255)
    plain = (visible + lift + 1.2 * (heat - 8).relu()).clamp(max=255)
    black_lamp = _mean(F.softplus(-polarity) * _cells(lamp * hot))
    return {
        "seams": _seams(polarity, warm),
        "wavering": _mean(torch.sigmoid(-2 * polarity.abs()) * warm),
        "edges": _edge_loss(*pictures),
        "wide edges": _edge_loss(*small),
        "invented": _invented(change, visible, thermal) + _invented(_cells(change), *small[1:]) / 2,
        "change": _mean(change.abs()),
        "halo": _mean(change.abs() * outside),
        "unlit": _mean((lit - fused).relu() * dark * hot),
        "restless": _mean((plain - fused).abs() * dark) * (0.25 + _mean(cells[:, 5:6])),
        "dimmed": _mean((-change).relu() * lamp) + 20 * black_lamp,
    }


@torch.compile(dynamic=False)
def _pixel_terms(output: Tensor, batch: Sample) -> tuple[Terms, Tensor]:
    """Return the terms that are by picture, and the pixels' shares in those by target."""
    planes, cells, shape = batch.planes, batch.cells, (len(batch.source), 1 + COPIES)
    raw = mix(output, planes.flatten(0, 1), cells.flatten(0, 1))[:, 0].unflatten(0, shape)
    polarity, clipped = output[:, -1].unflatten(0, shape), raw.clamp(0, 255)
    terms = _picture_terms(clipped[:, :1], polarity[:, :1], planes[:, 0], cells[:, 0])

    excess = raw - clipped
    fused = clipped + 0.1 * (excess - excess.detach())  # a clipped pixel still learns a little
    _, seen, opacity = batch.marks.unbind(2)
    change, core, polarity = fused[:, 1:] - fused[:, :1], seen != 0, enlarged(polarity[:, 1:])
    base = planes[:, :, 0] + planes[:, :, 5]
    spill = (change - base[:, 1:] + base[:, :1]) * (opacity < 0.04)
    terms |= {"clipped": _mean((excess.abs() - 5).relu()), "spill": 0.2 * _mean(spill.abs())}
    shares = [change * seen, seen**2, change**2 * core, spill**2]
    shares += [polarity * core, F.softplus(polarity) * core]
    return terms, torch.stack(shares).flatten(1)


def _short(retention: Tensor) -> Tensor:
    lack = (0.85 - retention).relu()
    return torch.where(lack < 0.5, 2 * lack**2, 2 * lack - 0.5)


def _faint(rms: Tensor, signed: Tensor, contrast: Tensor) -> Tensor:
    """Judge a target's retention, and the part of that which has its shape and chosen sign."""
    slack = 4 / contrast.clamp(min=15)  # or faint clutter would be shown in full too
    loss = 0.8 * _short(rms + 0.1 + slack / 2) + 1.3 * torch.sigmoid((KEPT - rms) / 0.07)
    loss += 0.35 * torch.minimum(_short(slack + signed), _short(slack - signed) + 0.15)
    return loss + 0.15 * (rms - 1.5).relu() ** 2 + 0.15 * (rms**2 - signed**2).clamp(0, 2)


def _target_terms(shares: Tensor, batch: Sample) -> Terms:
    """Judge each intruder, from the sums of its pixels' shares."""
    targets, owners = batch.targets.flatten(0, 2), batch.marks[:, :, 0].flatten(0, 1).long()
    owners += batch.targets.shape[2] * torch.arange(len(owners))[:, None, None]
    sums = torch.zeros(len(shares), len(targets))
    sums = sums.scatter_add(1, owners.view(1, -1).expand_as(shares), shares)
    counts = targets[:, 0] >= SEEN - 1
    contrast, suited, area, cold = targets[counts].T
    matched, seen, energy, spill, logit, softplus = sums[:, counts]
    source = batch.source.repeat_interleave(len(targets) // len(batch.source))[counts]

    signed, rms, logit = matched / seen, (energy / seen + 1e-4).sqrt(), logit / area
    sign = torch.where((suited == 0) | (cold > 0), signed, logit).sign().detach()
    stress = torch.where(source == SKY, 3, 1 - 0.5 * cold)
    wrong, undecided = (softplus / area - logit * (side > 0) for side in (suited, logit))
    return {
        "faint": stress * _faint(rms, sign * signed, contrast),
        "polarity": suited.abs() * wrong + 0.25 * (1 - cold) * (suited != 0) * undecided,
        "glow": (spill / (seen + 20 * contrast**2) + 0.01).sqrt(),
        "kept": (rms >= KEPT).float(),
    }


def losses(output: Tensor, batch: Sample) -> tuple[Tensor, Terms]:
    """Return the loss, and the mean of each term."""
    terms, shares = _pixel_terms(output, batch)
    terms |= _target_terms(shares, batch)
    total = sum(
        (terms[name] * (torch.tensor(w)[batch.source] if isinstance(w, list) else w)).mean()
        for name, w in WEIGHTS.items()
    )
    return total, {name: term.detach().mean() for name, term in terms.items()}
