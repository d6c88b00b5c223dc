"""Parameters of the fusion node, and of bag replay."""

from dataclasses import dataclass

from vif_saa.limits import MAX_SIDE, MIN_SIDE
from vif_saa.settings.cameras import CameraSettings
from vif_saa.settings.fusion import FusionSettings
from vif_saa.settings.schema import setting


@dataclass(frozen=True)
class PipelineSettings(CameraSettings, FusionSettings):
    """The settings of `Pipeline` and the parameters of `fusion_node`."""

    max_skew: float = setting(
        0.0,
        "Seconds that two fused frames may lie apart; 0 for 20 ms, or half the faster camera's"
        " period if that is longer",
        limits=(0.0, 1.0),
    )
    max_wait: float = setting(
        0.15,
        "Seconds without a pair before one camera is shown alone; at least 1.5 periods of the"
        " slower camera are always allowed",
        limits=(0.02, 1.0),
    )
    infrared_offset: float = setting(
        0.0, "Seconds added to each thermal stamp", limits=(-86400.0, 86400.0)
    )
    pair_by: str = setting(
        "auto",
        "What says when a frame was taken; auto uses arrival only if the stamps are zero or the"
        " clocks unrelated",
        choices=("auto", "stamp", "arrival"),
    )
    detect_freeze: bool = setting(
        True, "Treat a camera that repeats one picture while the scene moves as stopped"
    )
    monitor_rate: float = setting(
        2.0, "Frames a second whose aligned sources go to the monitor", limits=(0.0, 60.0)
    )
    reliability: str = setting(
        "auto",
        "Reliability of the camera subscriptions; auto follows each publisher",
        choices=("auto", "reliable", "best_effort"),
        live=False,
    )
    preview_rate: float = setting(5.0, "Frames a second in the JPEG preview", limits=(0.0, 60.0))
    preview_width: int = setting(
        640, "Largest width of the JPEG preview, in pixels", limits=(MIN_SIDE, MAX_SIDE)
    )
