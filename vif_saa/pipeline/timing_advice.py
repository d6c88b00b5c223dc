"""Words for what is wrong with two cameras' timing, for the status and for `doctor`."""

from vif_saa.cameras.pairing import Pairer
from vif_saa.cameras.timing import MILLISECOND, SECOND


def clock_advice(pairer: Pairer) -> str:
    """Say why arrival times had to stand in for the stamps; empty if they did not."""
    if pairer.pair_by != "auto" or not pairer.by_arrival:
        return ""
    fault = f"the cameras' clocks are {abs(pairer.gap.value) / SECOND:.1f} s apart"
    for camera, track in pairer.tracks.items():
        if not track.stamped:
            fault = f"the {camera} stamps are zero or stand still"
    return (
        f"{fault}, so frames are paired by arrival; stamp both from one clock,"
        " or set pair_by to arrival to accept that"
    )


def skew_advice(pairer: Pairer, offset: float) -> str:
    """Say why two live cameras give no pairs. `offset` is the infrared_offset in use."""
    gap = pairer.gap.value
    if abs(gap) < pairer.timeout // 2 or pairer.by_arrival:
        limit = pairer.skew_limit / MILLISECOND
        return f"no two frames lie within {limit:.0f} ms; synchronise the cameras or raise max_skew"
    return (
        f"infrared stamps arrive {abs(gap) / MILLISECOND:.0f} ms {'older' if gap > 0 else 'newer'}"
        f" than visible ones; if the clocks differ, set infrared_offset to"
        f" {offset + gap / SECOND:.3f} or pair_by to arrival; if a camera is that late,"
        " raise max_wait"
    )
