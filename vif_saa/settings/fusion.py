"""Parameters of the fusion itself."""

from dataclasses import dataclass

from vif_saa.settings.schema import Settings, setting

METHODS = ("default", "paper")


@dataclass(frozen=True)
class FusionSettings(Settings):
    """The keyword arguments of `Fuser`."""

    method: str = setting(
        "default",
        "Fusion rule: default chooses by contrast, paper by the l1 norm of the coefficients",
        choices=METHODS,
    )
    mu: float = setting(0.0015, "Smoothness of the structure layer", limits=(0.0, 0.05))
    sigma: float = setting(3.0, "Size of what counts as texture, in pixels", limits=(0.5, 6.0))
    lam: float = setting(0.001, "Weight of the l1 term in the elastic net", limits=(0.0001, 0.99))
    dictionary: str = setting(
        "", "Dictionary file from learn-dictionary; empty for the shipped one", live=False
    )
    threads: int = setting(2, "Threads that fuse a frame", limits=(1, 64), live=False)
