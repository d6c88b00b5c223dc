"""Time the paper's method and its baselines on one thread, on one 640x480 pair of VIFB.

OMP_NUM_THREADS=1 python benchmarks/baselines_speed.py $VIF_SAA_DATA/vifb
"""

import sys
import timeit

import cv2

from vif_saa.evaluation.datasets import discover
from vif_saa.evaluation.methods import new_stream


def main():
    cv2.setNumThreads(1)
    pairs = (sample.read() for sample in discover(sys.argv[1]).samples)
    visible, infrared = next(pair for pair in pairs if pair[0].shape[:2] == (480, 640))
    for name, repeat in ("paper", 11), ("sr", 1), ("csr", 1):
        fuse = new_stream(name)
        fuse(visible[:32, :32], infrared[:32, :32])
        times = timeit.repeat(lambda fuse=fuse: fuse(visible, infrared), number=1, repeat=repeat)
        print(f"{name:6} {1000 * sorted(times)[repeat // 2]:9.1f} ms")


if __name__ == "__main__":
    main()
