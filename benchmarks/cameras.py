"""Time a 1080p YUYV and a 640x512 mono16 camera from message to fused picture, stage by stage."""

import argparse
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np

from vif_saa.cameras.calibration import Calibration
from vif_saa.cameras.decoding import decode
from vif_saa.cameras.lens import Lens
from vif_saa.cameras.registration import Registration
from vif_saa.fuser import Fuser
from vif_saa.settings.cameras import CameraSettings
from vif_saa.simulation.encounter import Encounter


def message(samples, encoding):
    height, width = samples.shape[:2]
    return SimpleNamespace(
        height=height,
        width=width,
        encoding=encoding,
        is_bigendian=0,
        step=2 * width,
        data=samples.tobytes(),
    )


def film(count):
    encounter = Encounter(raw=True)
    for index in range(count):
        frame = encounter.frame(index / 30)
        luma = cv2.resize(cv2.cvtColor(frame.visible, cv2.COLOR_BGR2GRAY), (1920, 1080))
        yield (
            message(cv2.merge([luma, np.full_like(luma, 120)]), "yuyv"),
            message(frame.infrared, "mono16"),
        )


def measure(messages, settings, frames):
    registration, fuser, laps = Registration(settings), Fuser(), []
    for index in range(frames + 5):
        times = [time.perf_counter()]
        pictures = [decode(sent) for sent in messages[index % len(messages)]]
        times.append(time.perf_counter())
        pair = registration.apply(*pictures)
        times.append(time.perf_counter())
        fused = fuser.fuse(pair.visible, pair.infrared)
        times.append(time.perf_counter())
        pair.compose(fused)
        times.append(time.perf_counter())
        laps.append([*np.diff(times), times[-1] - times[0]])
    laps = 1e3 * np.array(laps[5:])
    cells = "".join(
        f"{ms:10.2f}" for ms in (*np.median(laps, axis=0), np.percentile(laps[:, -1], 99))
    )
    print(f"{settings.grid:>8} {pair.grid.width:4}x{pair.grid.height:<4}{cells}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--frames", type=int, default=100)
    frames, messages = parser.parse_args().frames, list(film(10))
    homography = np.array([[0.512, 0.005, -187], [-0.004, 0.515, -30], [0, 0, 1]])
    stages = ("decode", "register", "fuse", "compose", "total", "p99")
    print("median ms".ljust(18) + "".join(f"{stage:>10}" for stage in stages))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "calibration.yaml")
        path.write_text(Calibration(Lens(1920, 1080), Lens(640, 512), homography, -0.13).to_yaml())
        for grid, width in [*(("visible", w) for w in (640, 768, 960, 1280, 0)), ("infrared", 0)]:
            measure(messages, CameraSettings(str(path), grid, width), frames)


if __name__ == "__main__":
    main()
