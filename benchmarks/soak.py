"""Random camera faults against the real fusion node: crashes, silences and memory.

    python benchmarks/soak.py --minutes 30

Exits with 1 if the node ended, lost a frame to a bug, or was silent for longer than its bound
while a camera was alive.
"""

import argparse
import random
import sys
import time
from collections import Counter
from pathlib import Path

import numpy as np
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "test"))

from nodes.harness import Rig, picture
from sensor_msgs.msg import Image

from vif_saa.nodes.messages import image_message, make_header
from vif_saa.pipeline import topics

SECOND = 10**9
DEAD = ("stop", "freeze", "short", "encoding", "oversized", "nan")
ALIVE = ("resize", "zero stamps", "other clock", "late stamps", "loop", "lossy")


class FaultyCamera:
    """Tells `on_alive` of each frame that the node could show."""

    def __init__(self, rig, topic, rate, size, thermal, dice, on_alive):
        self.fault, self._dice, self._on_alive = None, dice, on_alive
        self._pictures = {}
        for scale in (1, 2):
            shape = size[0] // scale, size[1] // scale
            frames = [picture(index, shape, 1 if thermal else 3) for index in range(16)]
            self._pictures[scale] = [f * np.uint16(8) + 7400 if thermal else f for f in frames]
        self._count = 0
        rig.camera(topic, self._source, rate=rate).clock = self._clock

    def _source(self, _):
        fault = self.fault
        if fault == "stop" or (fault == "lossy" and self._dice.random() < 0.3):
            return None
        self._count += fault != "freeze"
        frame = self._pictures[2 if fault == "resize" else 1][self._count % 16]
        if fault == "nan":
            return image_message(np.full(frame.shape[:2], np.nan, "f4"), make_header(0), "32FC1")
        message = image_message(frame, make_header(0))
        if fault == "short":
            message.data = message.data[: self._dice.randrange(len(message.data))]
        elif fault == "encoding":
            message.encoding = self._dice.choice(["", "h264", "64FC4", "bgra16"])
        elif fault == "oversized":
            message.width = message.height = self._dice.randrange(4097, 2**32)
        elif fault not in DEAD:
            self._on_alive(self)
        return message

    def _clock(self, stamp):
        return {
            "zero stamps": 0,
            "other clock": stamp - 5000 * SECOND,
            "late stamps": stamp - 4 * SECOND // 10,
            "loop": stamp - stamp % (1000 * SECOND) + stamp % SECOND,
        }.get(self.fault, stamp)


class Silence:
    """The longest time without a fused/image message during which a camera kept sending."""

    def __init__(self, gap):
        self._gap, self._sent, self._since = gap, {}, {}
        self._output = time.monotonic()
        self.spells = []  # seconds, and the faults at the time
        self.faults = ()

    def on_alive(self, camera):
        now = time.monotonic()
        if now - self._sent.get(camera, 0) > self._gap:
            self._since[camera] = now
        self._sent[camera] = now

    def on_output(self, _=None):
        now = time.monotonic()
        alive = [self._since[c] for c, sent in self._sent.items() if now - sent <= self._gap]
        if alive and (spell := now - max(self._output, min(alive))) > 0.1:
            self.spells.append((spell, self.faults))
        self._output = now


def soak(rig, args):
    dice = random.Random(args.seed)
    slowest = min(args.rate, args.infrared_rate)
    bound, silence = max(0.2, 2 / slowest), Silence(1.5 / slowest)
    size = tuple(map(int, args.size.split("x")))
    node = rig.start("fusion")
    rig.node.create_subscription(Image, topics.FUSED_IMAGE, lambda _: silence.on_output(), 10)
    statuses, diagnostics = rig.record_values(), rig.record_values(topics.DIAGNOSTICS)
    cameras = [
        FaultyCamera(rig, topic, rate, size, thermal, dice, silence.on_alive)
        for topic, rate, thermal in (
            (topics.VISIBLE_IMAGE, args.rate, False),
            (topics.INFRARED_IMAGE, args.infrared_rate, True),
        )
    ]
    rig.wait(lambda: statuses and statuses[-1]["mode"] == "fused")
    rig.run(1.0)
    silence.spells.clear()

    process, start = psutil.Process(node.process.pid), time.monotonic()
    memory, modes, unhealed = [], Counter(), 0
    while node.running and time.monotonic() - start < 60 * args.minutes:
        memory.append(((time.monotonic() - start) / 60, process.memory_info().rss / 1e6))
        for camera in dice.sample(cameras, dice.choice([1, 1, 1, 2])):
            camera.fault = dice.choice(DEAD + ALIVE)
        silence.faults = tuple(camera.fault for camera in cameras)
        rig.run(dice.uniform(0.1, 2.5))
        for camera in cameras:
            camera.fault = None
        rig.run(dice.uniform(0.3, 1.0))
        unhealed += not rig.client.wait(3.0, lambda: statuses[-1]["mode"] == "fused")
        modes.update(status["mode"] for status in statuses[:-1])
        del statuses[:-1], diagnostics[:-1]
    silence.on_output()

    crashed = not node.running or node.stop() != 0
    bugs = int(diagnostics[-1]["dropped_internal_error"])
    late = [spell for spell in silence.spells if spell[0] > bound]
    longest, faults = max(silence.spells, key=lambda spell: spell[0], default=(0.1, ()))
    minutes, resident = np.transpose(memory)
    half = len(memory) // 2
    print(f"{len(memory)} faults in {minutes[-1]:.1f} minutes; statuses: {dict(modes)}")
    print(f"crashes: {int(crashed)}; frames lost to bugs: {bugs}; failures to resume: {unhealed}")
    print(f"longest silence while a camera was alive: {longest * 1e3:.0f} ms, at {faults}")
    print(f"silences over the bound of {bound * 1e3:.0f} ms: {len(late)}", *late[:10])
    print(f"resident memory: {resident[0]:.0f} MB at first, {resident.max():.0f} at most,", end=" ")
    print(f"{np.polyfit(minutes[half:], resident[half:], 1)[0]:+.2f} MB/min in the second half")
    print(f"log: {len(node.log.splitlines())} lines")
    if crashed or bugs:
        print(node.log[max(node.log.find("Traceback"), 0) :][:3000])
    return int(bool(crashed or bugs or late or unhealed))


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--minutes", type=float, default=1.5)
    parser.add_argument("--size", default="640x512")
    parser.add_argument("--rate", type=float, default=30.0)
    parser.add_argument("--infrared-rate", type=float, default=30.0)
    parser.add_argument("--seed", type=int, default=0)
    with Rig() as rig:
        return soak(rig, parser.parse_args())


if __name__ == "__main__":
    sys.exit(main())
