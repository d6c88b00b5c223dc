"""Time the metrics at 640x512 on one thread: python benchmarks/metrics_speed.py"""

import statistics
import timeit

import cv2

from vif_saa import metrics
from vif_saa.simulation.encounter import Encounter


def main():
    cv2.setNumThreads(1)
    frame = Encounter(seed=0, size=(640, 512)).frame(0)
    visible = frame.visible
    infrared = cv2.normalize(frame.infrared, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    fused = cv2.addWeighted(visible, 0.5, cv2.cvtColor(infrared, cv2.COLOR_GRAY2BGR), 0.5, 0)
    groups = {"all 18": None, "Q_ABF + Q_VIFF": ["Q_ABF", "Q_VIFF"]}
    for title, names in (groups | {name: [name] for name in metrics.METRICS}).items():
        times = timeit.repeat(
            lambda names=names: metrics.score(visible, infrared, fused, names), number=1, repeat=11
        )
        print(f"{title:16} {1000 * statistics.median(times):6.1f} ms")


if __name__ == "__main__":
    main()
