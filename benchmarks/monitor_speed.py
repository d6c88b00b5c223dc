"""Time one assessment and one simulated frame on one thread: python benchmarks/monitor_speed.py"""

import statistics
import timeit

import cv2

import vif_saa
from vif_saa.quality.monitor import Monitor
from vif_saa.quality.monitor_overlay import overlay
from vif_saa.simulation.encounter import Encounter


def main():
    cv2.setNumThreads(1)
    monitor = Monitor()
    for size in ((640, 512), (1920, 1080)):
        encounter = Encounter(size=size)
        frame = encounter.frame(9.0)
        fused = vif_saa.fuse(frame.visible, frame.infrared)
        names = {**locals(), "overlay": overlay}
        names["report"] = monitor.assess(0.0, frame.visible, frame.infrared, fused)
        for title, job in (
            ("assessment", "monitor.assess(0.0, frame.visible, frame.infrared, fused)"),
            ("overlay", "overlay(fused, report, monitor.classes)"),
            ("simulated frame", "encounter.frame(9.0)"),
        ):
            seconds = statistics.median(timeit.repeat(job, number=1, repeat=15, globals=names))
            print(f"{size[0]}x{size[1]} {title:16} {1000 * seconds:6.1f} ms")


if __name__ == "__main__":
    main()
