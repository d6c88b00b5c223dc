"""The image sizes that the package accepts."""

from vif_saa.errors import InputError

MIN_SIDE = 16
MAX_SIDE = 4096


def check_size(name: str, width: int, height: int) -> None:
    """Refuse an image outside the supported sizes, before anything is allocated for it."""
    if min(width, height) < MIN_SIDE or max(width, height) > MAX_SIDE:
        raise InputError(
            f"{name} is {width}x{height}; use an image of {MIN_SIDE} to {MAX_SIDE} pixels a side"
        )
