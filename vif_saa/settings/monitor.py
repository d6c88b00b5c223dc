"""Parameters of the quality monitor."""

from dataclasses import dataclass

from vif_saa.settings.schema import Settings, setting


@dataclass(frozen=True)
class MonitorSettings(Settings):
    """The settings of `Monitor` and the parameters of `monitor_node`."""

    model: str = setting(
        "default", "Segmenter: a shipped model's name, or a model card's path", live=False
    )
    provider: str = setting(
        "cpu", "Where the segmenter runs", choices=("cpu", "cuda", "tensorrt"), live=False
    )
    rate: float = setting(2.0, "Assessments a second, at most", limits=(0.05, 30.0))
    raise_after: float = setting(
        0.9, "Seconds that a fault must last before it is reported", limits=(0.0, 60.0)
    )
    clear_after: float = setting(
        1.4, "Seconds that a fault must be gone before it is cleared", limits=(0.0, 60.0)
    )
    stale_after: float = setting(
        3.0, "Seconds without matched frames after which the level is STALE", limits=(0.1, 600.0)
    )
