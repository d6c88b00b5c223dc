"""Fuse a visible and a thermal image: `fuse` for one pair, `Fuser` for a stream."""

import os
import threading
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vif_saa.cameras.gain import ThermalGain
from vif_saa.errors import InputError
from vif_saa.fusion.dictionary import Source, load_dictionary
from vif_saa.fusion.engine import STAGES, Engine
from vif_saa.fusion.inputs import image_array
from vif_saa.fusion.team import Team
from vif_saa.limits import MIN_SIDE
from vif_saa.settings.fusion import METHODS, FusionSettings

Layers = tuple[NDArray[np.float32], NDArray[np.float32]]


class Fuser:
    """Fuses a stream of registered pairs, keeping its buffers and a little state between them.

    The keywords are those of `FusionSettings`. `dictionary` may also be an array, (filters, k, k).
    """

    def __init__(
        self, method: str = "default", *, dictionary: Source = None, **values: Any
    ) -> None:
        path = os.fspath(dictionary) if isinstance(dictionary, str | os.PathLike) else ""
        self._dictionary = load_dictionary(dictionary)
        self.settings = self._checked(FusionSettings(method, dictionary=path).updated(values))
        self._team = Team(self.settings.threads)
        self._gain = ThermalGain()
        self._engine: Engine | None = None
        self._lock = threading.Lock()  # the kernels share buffers and run without the GIL

    def _checked(self, settings: FusionSettings) -> FusionSettings:
        if settings.method != "paper" and self._dictionary.frame is None:
            raise InputError(
                "the dictionary is not of the form that the fast kernels need; use it offline with "
                "method paper, or learn one with learn-dictionary"
            )
        return settings

    def tune(self, **values: Any) -> None:
        """Change `method`, `mu`, `sigma` or `lam` for the frames that follow."""
        settings = self._checked(self.settings.updated(values))
        for name, spec in settings.specs().items():
            if not spec.live and getattr(settings, name) != getattr(self.settings, name):
                raise InputError(f"{name} cannot change in a stream; make a new Fuser")
        self.settings = settings

    def reset(self) -> None:
        """Forget the frames seen so far."""
        with self._lock:
            self._gain.reset()
            if self._engine:
                self._engine.last_settings = None

    def warm_up(self) -> None:
        """Compile or load the kernels of every method, so that no later frame waits for them."""
        if self._dictionary.frame is not None:
            blank = np.zeros((MIN_SIDE, MIN_SIDE), np.uint8)
            engine = Engine(blank.shape, self._dictionary, Team(1))
            for method in sorted(METHODS * 2):  # a first and a following frame each
                engine.fuse(blank, blank, FusionSettings(method, lam=0.01))

    def fuse(self, visible: NDArray, infrared: NDArray) -> NDArray[np.uint8]:
        """Return the fused picture, shaped like `visible`. The caller owns it.

        `visible` is BGR or grey uint8. `infrared` is white-hot and of the same size: uint8, or raw
        counts or temperatures as wider integers or floats, which get an automatic gain.
        """
        colour = image_array("the visible image", visible)
        thermal = image_array("the thermal image", infrared)
        if colour.dtype != np.uint8:
            raise InputError(f"the visible image is {colour.dtype}; convert it to uint8")
        if colour.shape[:2] != thermal.shape[:2]:
            sizes = [f"{image.shape[1]}x{image.shape[0]}" for image in (colour, thermal)]
            raise InputError(
                f"the visible image is {sizes[0]} and the thermal one {sizes[1]}; "
                "register them first (see vif-saa calibrate)"
            )
        with self._lock:
            if thermal.dtype != np.uint8:
                thermal = self._gain.apply(thermal)
            if self._engine is None or self._engine.shape != colour.shape[:2]:
                self._engine = Engine(colour.shape[:2], self._dictionary, self._team)
            return self._engine.fuse(colour, thermal, self.settings).reshape(visible.shape)

    @property
    def stage_seconds(self) -> dict[str, float]:
        """How long each stage of the last frame took, summed over the two cameras."""
        return (
            dict(zip(STAGES, self._engine.seconds.sum(axis=0), strict=True)) if self._engine else {}
        )

    @property
    def layers(self) -> tuple[Layers, Layers]:
        """The last frame's (structure, texture) of the visible and of the thermal image, 0..1."""
        with self._lock:
            if self._engine is None:
                raise InputError("no frame has been fused yet; call fuse first")
            visible, infrared = self._engine.cameras
            return visible.layers(), infrared.layers()


def fuse(
    visible: NDArray, infrared: NDArray, method: str = "default", **values: Any
) -> NDArray[np.uint8]:
    """Fuse one registered pair; see `Fuser`, which is quicker for many."""
    return Fuser(method, **values).fuse(visible, infrared)
