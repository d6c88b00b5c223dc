"""Parameters of the quality monitor."""

from dataclasses import dataclass

from vif_saa.settings.schema import Settings, setting


@dataclass(frozen=True)
class MonitorSettings(Settings):
    """The settings of `Monitor` and the parameters of `monitor_node`."""

    model: str = setting(
        "default", "Segmenter: a shipped model's name, an ONNX file or its card", live=False
    )
    provider: str = setting(
        "auto",
        "Where the segmenter runs; auto takes CUDA where ONNX Runtime has it",
        choices=("auto", "cpu", "cuda", "tensorrt"),
        live=False,
    )
    rate: float = setting(2.0, "Assessments a second, at most", limits=(0.05, 30.0))
    raise_after: float = setting(
        0.8, "Seconds that a fault must last before it is reported", limits=(0.0, 60.0)
    )
    clear_after: float = setting(
        1.3, "Seconds that a fault must be gone before it is cleared", limits=(0.0, 60.0)
    )
    stale_after: float = setting(
        3.0, "Seconds without matched frames after which the level is STALE", limits=(0.1, 600.0)
    )
    label_classes: str = setting(
        "",
        "Names of the true labels' ids from 0, with commas; empty for the segmenter's own",
        live=False,
    )
    max_miou_loss: float = setting(
        0.2, "How far fused may fall below a camera in estimated mIoU", limits=(0.0, 1.0)
    )
    min_detail_kept: float = setting(
        0.1, "Least share of one camera's own detail that fused must hold", limits=(0.0, 1.0)
    )
    min_target_contrast: float = setting(
        0.25, "Least share of a lone small target's contrast that must survive", limits=(0.0, 1.0)
    )
    min_brightness: float = setting(
        32.0, "Grey level that the brightest 5% of visible must reach", limits=(0.0, 255.0)
    )
    max_clipped: float = setting(
        0.45, "Largest share of visible that may be burnt out", limits=(0.0, 1.0)
    )
    min_thermal_range: float = setting(
        12.0, "Grey levels that the thermal picture must span", limits=(0.0, 255.0)
    )
    max_blur: float = setting(
        1.2, "Widest edges that count as in focus, as a sigma in pixels of 640", limits=(0.1, 20.0)
    )
    max_misalignment: float = setting(
        5.0, "Largest shift between the cameras, in pixels of 640", limits=(0.5, 100.0)
    )
    visible_topic: str = setting(
        "", "Visible input of another fusion node; empty for fusion_node's", live=False
    )
    infrared_topic: str = setting(
        "", "Thermal input of another fusion node; empty for fusion_node's", live=False
    )
    fused_topic: str = setting(
        "", "Output of another fusion node; empty for fusion_node's", live=False
    )
    labels_topic: str = setting(
        "labels/image", "True labels (mono8), stamped like the fused frames", live=False
    )
    max_skew: float = setting(
        0.06, "Seconds by which a source's stamp may differ from the fused one", limits=(0.0, 5.0)
    )

    @property
    def patience(self) -> float:
        """Seconds without a frame after which the stream has stopped, even at a low `rate`."""
        return max(self.stale_after, 2 / self.rate)
