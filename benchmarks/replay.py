"""Time `vif-saa replay` with its default report on a 640x512, 30 Hz bag and one ten times longer.

Each run is a whole process, from start to exit. About 8 GB of scratch space is used in TMPDIR.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from vif_saa.evaluation.bags.writer import BagWriter
from vif_saa.simulation.encounter import Encounter

RATE = 30


def write_bag(path, seconds):
    """Record the encounter, forwards and backwards, for as long as asked."""
    encounter = Encounter(raw=True)
    frames = [encounter.frame(7 + index / RATE) for index in range(2 * RATE)]
    frames += frames[-2:0:-1]
    with BagWriter(path) as bag:
        for index in range(seconds * RATE):
            frame, stamp = frames[index % len(frames)], 10**18 + index * 10**9 // RATE
            bag.write_image("/visible/image_raw", frame.visible, stamp)
            bag.write_image("/infrared/image_raw", frame.infrared, stamp)


def measure(seconds, options):
    """Return the wall seconds, CPU seconds and peak megabytes of one replay."""
    with tempfile.TemporaryDirectory() as folder:
        bag = Path(folder, "flight")
        # A child's peak memory starts at its parent's, so the bag is written by another process.
        subprocess.run(
            [sys.executable, __file__, "--write", bag, "--seconds", str(seconds)], check=True
        )
        os.sync()
        command = [sys.executable, "-m", "vif_saa", "replay", bag, "-o", Path(folder, "out"), "-q"]
        start = time.perf_counter()
        process = subprocess.Popen([*command, *options], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            sys.exit("the replay failed")
        return time.perf_counter() - start, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__, epilog="Other options go to replay.")
    parser.add_argument("--seconds", type=int, default=10, help="Length of the short bag")
    parser.add_argument("--write", type=Path, help="Only write a bag there")
    args, options = parser.parse_known_args()
    if args.write:
        write_bag(args.write, args.seconds)
        return
    measure(1, options)  # compiles the kernels if need be
    print("| Bag, s | Replay, s | Times real time | CPU ms a frame | Peak memory, MB |")
    print("|---|---|---|---|---|")
    for seconds in (args.seconds, 10 * args.seconds):
        wall, cpu, peak = measure(seconds, options)
        per_frame = 1000 * cpu / (seconds * RATE)
        print(f"| {seconds} | {wall:.1f} | {seconds / wall:.1f} | {per_frame:.1f} | {peak:.0f} |")


if __name__ == "__main__":
    main()
