"""The picture half of the pipeline: decode, register and fuse, into one steady format."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from vif_saa.cameras.decoding import decode
from vif_saa.cameras.registration import Registered, Registration
from vif_saa.cameras.timing import INFRARED, VISIBLE
from vif_saa.colour import as_bgr
from vif_saa.errors import InputError
from vif_saa.fuser import Fuser
from vif_saa.settings.fusion import FusionSettings
from vif_saa.settings.pipeline import PipelineSettings


class Renderer:
    """Holds the state that pictures leave behind: gain, warp, and the fusion's memory."""

    def __init__(self, settings: PipelineSettings) -> None:
        self.fuser = Fuser(**settings.values(FusionSettings))
        self.registration = Registration(settings)
        self._trial = Registration(settings)  # so that a message that is only tried leaves no trace
        self._colour = True
        self._fused_last = False

    def tune(self, settings: PipelineSettings) -> None:
        """Take the parameters that may change while running."""
        self.fuser.tune(**settings.values(FusionSettings))
        self.registration.tune(settings)

    def reset(self) -> None:
        """Forget past frames."""
        self.fuser.reset()
        self.registration.reset()

    def fault(self, camera: str, message: Any) -> str:
        """Say why a message cannot be shown; empty if it can."""
        try:
            picture = decode(message, f"the {camera} image")
            self._trial.condition(*((picture, None) if camera == VISIBLE else (None, picture)))
        except InputError as error:
            return str(error)
        return ""

    def register(self, messages: Mapping[str, Any]) -> Registered:
        """Put the messages, by camera, on the output grid. A bad one raises InputError."""
        pictures = {camera: decode(message) for camera, message in messages.items()}
        registered = self.registration.apply(pictures.get(VISIBLE), pictures.get(INFRARED))
        if registered.visible is not None:
            self._colour = registered.visible.ndim == 3
        return registered

    def picture(self, registered: Registered) -> np.ndarray:
        """Return a new image of what is there, in colour unless the visible camera is mono."""
        visible, infrared = registered.visible, registered.infrared
        fused_last, self._fused_last = self._fused_last, False
        if visible is not None and infrared is not None:
            if not fused_last:
                self.fuser.reset()
            self._fused_last = True
            return registered.compose(self.fuser.fuse(visible, infrared))
        if visible is not None:
            return visible.copy()
        assert infrared is not None
        return as_bgr(infrared) if self._colour else infrared.copy()
