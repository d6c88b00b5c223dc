"""Parameters of the thermal picture and of the registration."""

from dataclasses import dataclass

from vif_saa.errors import InputError
from vif_saa.limits import MAX_SIDE, MIN_SIDE
from vif_saa.settings.schema import Settings, setting

_ANGLE = (-180.0, 180.0)


@dataclass(frozen=True)
class CameraSettings(Settings):
    """What `Registration` needs to put two cameras on one grid."""

    calibration: str = setting("", "Calibration file from vif-saa calibrate", live=False)
    grid: str = setting(
        "visible",
        "Camera whose view the output shows",
        choices=("visible", "infrared"),
        live=False,
    )
    output_width: int = setting(
        0,
        "Width of the output in pixels; 0 for that camera's own",
        limits=(0, MAX_SIDE),
        live=False,
    )
    assume_aligned: bool = setting(
        False, "Without a calibration, take the two pictures to show exactly the same view"
    )
    infrared_yaw: float = setting(
        0.0,
        "Degrees the thermal camera looks right of the visible; needs CameraInfo",
        limits=_ANGLE,
    )
    infrared_pitch: float = setting(
        0.0, "Degrees the thermal camera looks above the visible; needs CameraInfo", limits=_ANGLE
    )
    infrared_roll: float = setting(
        0.0, "Degrees the thermal camera is turned clockwise; needs CameraInfo", limits=_ANGLE
    )
    black_hot: bool = setting(False, "The thermal camera shows hot as dark")
    telemetry_top: int = setting(
        0, "Rows to crop from the top of each thermal frame", limits=(0, 64), live=False
    )
    telemetry_bottom: int = setting(
        0, "Rows to crop from the bottom of each thermal frame", limits=(0, 64), live=False
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.output_width < MIN_SIDE:
            raise InputError(f"output_width is {self.output_width}; use 0, or {MIN_SIDE} or more")
