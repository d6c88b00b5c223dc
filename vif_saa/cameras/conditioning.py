"""Make decoded frames 8-bit pictures: telemetry rows off the thermal, depth off the visible."""

import cv2
import numpy as np

from vif_saa.errors import InputError
from vif_saa.limits import check_size

# Rows that Lepton 2, Lepton 3 and Boson add with telemetry on, by (width, height) with them.
_TELEMETRY_ROWS = {(80, 63): 3, (160, 122): 2, (320, 258): 2, (640, 514): 2}


class TelemetryCrop:
    """Crop the stated rows or, if none are, those of a camera known by its frame size."""

    def __init__(self, top: int = 0, bottom: int = 0) -> None:
        self._stated = top, bottom
        self._evidence = 0.0  # above zero, the telemetry is a header
        self.top, self.bottom = top, bottom

    def apply(self, frame: np.ndarray, visible: tuple[int, int] | None = None) -> np.ndarray:
        """Return the picture rows of `frame`, and leave in `top` and `bottom` what was cropped.

        A frame of the `visible` camera's size has been registered already, and has no telemetry.
        """
        height, width = frame.shape[:2]
        rows = 0 if any(self._stated) else _TELEMETRY_ROWS.get((width, height), 0)
        self.top, self.bottom = self._stated
        if rows and visible != (width, height):
            head, foot = (
                np.abs(np.nan_to_num(end[:rows].astype(float) - end[rows])).mean()
                for end in (frame, frame[::-1])
            )
            self._evidence = 0.9 * self._evidence + (head - foot) / (head + foot + 1e-9)
            self.top, self.bottom = (rows, 0) if self._evidence > 0 else (0, rows)
        check_size("the thermal image, less telemetry,", width, height - self.top - self.bottom)
        return frame[self.top : height - self.bottom]


class VisibleDepth:
    """Scale a deep visible stream to 8 bits.

    Drivers put 10, 12 or 14 bits in either end of 16, and floats run to 1 or to 255. White is the
    least of these that has held every frame so far, so the picture does not follow the exposure.
    """

    def __init__(self) -> None:
        self._brightest = 0.0

    def apply(self, frame: np.ndarray) -> np.ndarray:
        """Return `frame` as uint8."""
        if frame.dtype == np.uint8:
            return frame
        if frame.dtype.kind not in "uif":
            raise InputError(f"the visible image is {frame.dtype}; give an image of numbers")
        whites = [255, 1023, 4095, 16383, 65535]
        if frame.dtype != np.uint16:
            whites = [1, *whites] if frame.dtype.kind == "f" else whites
            frame = np.where(np.isfinite(frame), frame, 0).astype(float).clip(0, 1e9)
            frame = frame.astype(np.float32)
        self._brightest = max(self._brightest, float(frame[::4, ::4].max()))
        slack = 1.5 if frame.dtype == np.float32 else 1
        white = next((w for w in whites if self._brightest <= slack * w), self._brightest)
        return cv2.convertScaleAbs(frame, alpha=255 / white)
