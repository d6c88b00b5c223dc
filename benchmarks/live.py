"""Completeness, latency, memory and CPU of the live nodes, with cameras in another process.

    python benchmarks/live.py --rate 60 --monitor
    python benchmarks/live.py --size 1920x1080 --visible yuyv --infrared mono16 -p output_width=960
    python benchmarks/live.py --clips VISIBLE.mp4 INFRARED.mp4 --monitor

Latency runs from just before the camera publishes until a subscriber has the fused message.
"""

import argparse
import contextlib
import itertools
import multiprocessing
import os
import time

import cv2
import numpy as np
import psutil
import yaml
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image

from vif_saa.evaluation.video import VideoReader, paired_frames
from vif_saa.nodes.client import Client
from vif_saa.nodes.messages import diagnostic_values, image_message, make_header
from vif_saa.nodes.processes import NodeProcess
from vif_saa.nodes.transport import isolate
from vif_saa.pipeline import topics
from vif_saa.pipeline.frames import stamp_of
from vif_saa.simulation.encounter import Encounter

SETTLE_SECONDS = 2.0


def size(text):
    width, height = text.split("x")
    return int(width), int(height)


def encode(image, encoding):
    if encoding == "yuyv":
        yuv = cv2.cvtColor(image, cv2.COLOR_BGR2YUV)
        image = yuv[..., :2].copy()
        image[:, 1::2, 1] = yuv[:, 1::2, 2]
    elif encoding != "bgr8" and image.ndim == 3:
        image = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    if encoding == "mono16":
        image = 7400 + 8 * image.astype(np.uint16)
    return image_message(image, make_header(0, "camera"), encoding)


def footage(args):
    """Return message pairs that loop without a jump, made ahead so that the cameras cost little."""
    if args.clips:
        pairs = itertools.islice(paired_frames(*map(VideoReader, args.clips)), 150)
    else:
        frames = itertools.islice(Encounter(size=args.size).frames(args.rate), 24)
        pairs = ((f.visible, cv2.resize(f.infrared, args.infrared_size)) for f in frames)
    messages = [(encode(v, args.visible), encode(i, args.infrared)) for v, i in pairs]
    return messages + messages[-2:0:-1]


def cameras(args, started, stop, results):
    pairs, sent = footage(args), []
    with Client("cameras") as client:
        qos = qos_profile_sensor_data if args.best_effort else 10
        names = (topics.VISIBLE_IMAGE, topics.INFRARED_IMAGE)
        publishers = [client.node.create_publisher(Image, name, qos) for name in names]
        started.set()
        due = time.monotonic()
        for pair in itertools.cycle(pairs):
            due = max(due + 1 / args.rate, time.monotonic())
            if stop.wait(due - time.monotonic()):
                break
            sent.append(time.time_ns())
            for publisher, message in zip(publishers, pair, strict=True):
                message.header = make_header(sent[-1], "camera")
                publisher.publish(message)
    results.put(sent)


def measure(args, stack):
    spawn = multiprocessing.get_context("spawn")
    started, stop, results = spawn.Event(), spawn.Event(), spawn.Queue()
    camera = spawn.Process(target=cameras, args=(args, started, stop, results), daemon=True)
    camera.start()
    client = stack.enter_context(Client("recorder"))
    arrivals, fused = {}, set()

    def on_image(message):
        arrivals[stamp_of(message)] = time.time_ns()

    def on_status(message):
        if diagnostic_values(message)["mode"] == "fused":
            fused.add(stamp_of(message))

    client.node.create_subscription(Image, topics.FUSED_IMAGE, on_image, 10)
    client.node.create_subscription(DiagnosticArray, topics.FUSED_STATUS, on_status, 100)
    reports = client.record(DiagnosticArray, "quality/report")
    if not started.wait(300):
        raise SystemExit("the cameras did not start")

    begun = time.time_ns()
    parameters = {k: yaml.safe_load(v) for k, v in (each.split("=", 1) for each in args.parameter)}
    nodes = {"fusion": stack.enter_context(NodeProcess("vif_saa.nodes.fusion", parameters))}
    if args.monitor:
        nodes["monitor"] = stack.enter_context(NodeProcess("vif_saa.nodes.monitor"))

    def running():
        if not all(node.running for node in nodes.values()):
            raise SystemExit("".join(node.log for node in nodes.values()))
        return fused & arrivals.keys() and (reports or not args.monitor)

    if not client.wait(600, running):
        raise SystemExit("no fused frame came\n" + nodes["fusion"].log)
    first = min(arrivals[stamp] for stamp in fused & arrivals.keys())
    print(f"first fused frame: {(first - begun) / 1e9:.2f} s after the start")

    client.wait(SETTLE_SECONDS)
    pids = {name: node.process.pid for name, node in nodes.items()}
    pids |= {"cameras": camera.pid, "recorder": os.getpid()}
    processes = {name: psutil.Process(pid) for name, pid in pids.items()}
    for process in processes.values():
        process.cpu_percent()
    reports.clear()
    start = time.time_ns()
    client.wait(args.seconds)
    end = time.time_ns()
    usage = {name: (p.cpu_percent(), p.memory_info().rss / 1e6) for name, p in processes.items()}
    client.wait(0.5)
    stop.set()

    sent = [stamp for stamp in results.get() if start <= stamp < end]
    back = [stamp for stamp in sent if stamp in arrivals and stamp in fused]
    print(f"sent {len(sent)} at {len(sent) / args.seconds:.1f} Hz", end=", ")
    print(f"fused {len(back)} ({len(back) / len(sent):.2%}), {len(reports)} quality reports")
    latencies = np.percentile(
        [(arrivals[s] - s) / 1e6 for s in back] or [np.nan], [50, 90, 99, 100]
    )
    print("latency, ms: p50 {:.1f}, p90 {:.1f}, p99 {:.1f}, max {:.1f}".format(*latencies))
    for name, (cpu, memory) in usage.items():
        print(f"{name:9} {cpu:5.1f}% of a core, {memory:4.0f} MB resident")


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--size", type=size, default=(640, 512), help="of the visible camera")
    add("--infrared-size", type=size, default=(640, 512))
    add("--rate", type=float, default=30.0)
    add("--visible", choices=("bgr8", "yuyv", "mono8"), default="bgr8")
    add("--infrared", choices=("mono8", "mono16"), default="mono8")
    add("--clips", nargs=2, metavar="VIDEO", help="real footage instead of the simulator's")
    add("--best-effort", action="store_true", help="publish the cameras best effort")
    add("--monitor", action="store_true")
    add("--seconds", type=float, default=20.0)
    add("-p", "--parameter", action="append", default=[], metavar="NAME=VALUE")
    args = parser.parse_args()
    isolate()
    with contextlib.ExitStack() as stack:
        measure(args, stack)


if __name__ == "__main__":
    main()
