"""Score a fused image against its two sources. docs/metrics.md has the definitions."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from vif_saa.colour import luma
from vif_saa.errors import InputError
from vif_saa.limits import MAX_SIDE, check_size
from vif_saa.quality.metrics import edges, features, fidelity, perception, similarity, statistics
from vif_saa.quality.metrics.triple import Triple


@dataclass(frozen=True)
class Metric:
    """One metric, and which way it points."""

    compute: Callable[[Triple], float]
    higher_is_better: bool = True

    @property
    def description(self) -> str:
        """Say in one line what the metric measures."""
        return self.compute.__doc__ or ""


METRICS = {
    "EN": Metric(statistics.en),
    "MI": Metric(statistics.mi),
    "FMI": Metric(features.fmi),
    "PSNR": Metric(statistics.psnr),
    "AG": Metric(edges.ag),
    "Q_ABF": Metric(edges.q_abf),
    "SD": Metric(statistics.sd),
    "SF": Metric(edges.sf),
    "Q_C": Metric(similarity.q_c),
    "SCD": Metric(statistics.scd),
    "CC": Metric(statistics.cc),
    "SSIM": Metric(similarity.ssim),
    "Q_CB": Metric(perception.q_cb),
    "Q_CV": Metric(perception.q_cv, higher_is_better=False),
    "Q_VIFF": Metric(fidelity.q_viff),
    "Q_MI": Metric(statistics.q_mi),
    "Q_M": Metric(edges.q_m),
    "Q_S": Metric(similarity.q_s),
}
VARIANTS = {
    "PSNR_VIFB": Metric(statistics.psnr_vifb),
    "FMI_gradient": Metric(features.fmi_gradient),
}
KNOWN = METRICS | VARIANTS


def resolve(names: Iterable[str] | None = None) -> list[str]:
    """Return `names` as `KNOWN` spells them, whatever their letter case; all 18 for None."""
    if names is None:
        return list(METRICS)
    spelling = {name.lower(): name for name in KNOWN}
    names = [names] if isinstance(names, str) else list(names)
    for name in names:
        if name.lower() not in spelling:
            raise InputError(f"unknown metric {name!r}; use one of {', '.join(KNOWN)}")
    return list(dict.fromkeys(spelling[name.lower()] for name in names))


def score(
    visible: np.ndarray,
    infrared: np.ndarray,
    fused: np.ndarray,
    names: Iterable[str] | None = None,
    *,
    per_channel: bool = False,
) -> dict[str, float]:
    """Return the metrics in `names` (all 18 by default) of one fused image.

    The images are grey or BGR uint8 arrays of one size. Raw thermal data (uint16 or float) first
    gets the automatic gain that `fuse` gives it. Colour is scored as luma or, with `per_channel`,
    as the mean over the three channels, which is what the VIFB benchmark does.
    """
    names = resolve(names)
    images = _checked(visible=visible, infrared=infrared, fused=fused)
    if per_channel and any(image.ndim == 3 for image in images):
        triples = [Triple(*(i if i.ndim == 2 else i[..., c] for i in images)) for c in range(3)]
    else:
        triples = [Triple(*map(luma, images))]
    scores = {
        name: float(sum(KNOWN[name].compute(triple) for triple in triples)) / len(triples)
        for name in names
    }
    if per_channel and "SF" in scores and images[2].ndim == 3:
        strip = np.hstack([triple.f for triple in reversed(triples)])  # VIFB lays R, G, B in a row
        scores["SF"] = edges.sf(Triple(strip, strip, strip))
    return scores


def _checked(**images: np.ndarray) -> list[np.ndarray]:
    checked: list[np.ndarray] = []
    for name, image in images.items():
        image = np.asarray(image)
        if image.ndim < 2 or image.shape[2:] not in ((), (1,), (3,)) or not image.size:
            raise InputError(f"{name} has shape {image.shape}; use a grey or a BGR image")
        image = image[..., 0] if image.shape[2:] == (1,) else image
        rows, columns = image.shape[:2]
        if max(rows, columns) > MAX_SIDE:  # there is no lower limit: a crop can be scored
            check_size(name, columns, rows)
        if checked and (rows, columns) != checked[0].shape[:2]:
            wanted = "{1}x{0}".format(*checked[0].shape)
            raise InputError(f"{name} is {columns}x{rows} and visible is {wanted}; use one size")
        if name == "infrared" and (image.dtype == np.uint16 or image.dtype.kind == "f"):
            from vif_saa.cameras.gain import ThermalGain

            image = ThermalGain().apply(image)
        if image.dtype != np.uint8:
            raise InputError(f"{name} holds {image.dtype} values; convert it to uint8, 0 to 255")
        checked.append(image)
    return checked
