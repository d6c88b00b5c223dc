"""Time a segmenter from a 640x512 BGR image to its labels. `default` must stay under 30 ms.

python benchmarks/segmenter.py [MODEL] [--threads N]
"""

import argparse
import functools
import time

import cv2
import numpy as np

from vif_saa import Segmenter
from vif_saa.simulation.encounter import Encounter


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", nargs="?", default="default")
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    cv2.setNumThreads(args.threads)
    model = Segmenter.load(args.model, threads=args.threads, provider="cpu")
    images = [frame.visible for frame in Encounter().frames(rate=3)]
    native = functools.partial(model.probabilities, native=True)
    for name, call in ("predict", model.predict), ("probabilities, native", native):
        call(images[0])
        times = []
        for image in images:
            start = time.perf_counter()
            call(image)
            times.append(1000 * (time.perf_counter() - start))
        median, worst = np.median(times), max(times)
        print(f"{args.model} {name}: median {median:.1f} ms, worst {worst:.1f} ms")


if __name__ == "__main__":
    main()
