"""Recordings for tests, in every format."""

import numpy as np
from rosbags import rosbag1, rosbag2

from vif_saa.evaluation.bags.messages import compressed_message, image_message, typestore

START = 1_700_000_000 * 10**9
PERIOD = 33_333_333
VISIBLE, INFRARED = "/visible/image_raw", "/infrared/image_raw"


def noise_pairs(count, width=64, height=48):
    random = np.random.default_rng(0)
    ramp = np.linspace(0, 900, width).astype(np.uint16)
    for _ in range(count):
        yield (
            random.integers(0, 256, (height, width, 3), np.uint8),
            random.integers(7000, 7100, (height, width), np.uint16) + ramp,
        )


def records(pairs, visible=VISIBLE, infrared=INFRARED):
    """Yield (topic, time, message) for two cameras at 30 Hz; an image of None is a lost frame."""
    for index, pair in enumerate(pairs):
        stamp = START + index * PERIOD
        for delay, (topic, image) in enumerate(zip((visible, infrared), pair, strict=True), 1):
            if image is not None:
                make = compressed_message if topic.endswith("/compressed") else image_message
                yield topic, stamp + delay * 10**6, make(image, stamp)


def record(path, messages, storage="mcap", compression=None):
    """Write a bag with `rosbags` alone, and return its storage file."""
    store = typestore()
    if storage == "ros1":
        writer = rosbag1.Writer(path)
        if compression:
            writer.set_compression(rosbag1.Writer.CompressionFormat[compression])
    else:
        writer = rosbag2.Writer(
            path, version=9, storage_plugin=rosbag2.StoragePlugin[storage.upper()]
        )
        if compression:
            writer.set_compression(
                rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD
            )
    connections = {}
    with writer:
        for topic, time, message in messages:
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            data = store.serialize_cdr(message, kind)
            data = store.cdr_to_ros1(data, kind) if storage == "ros1" else data
            writer.write(connections[topic], time, data)
    return path if storage == "ros1" else next(path.glob(path.name + "*"))


def cut(file, share):
    """Leave what a power loss would: the first part of the file, and no metadata."""
    file.write_bytes(file.read_bytes()[: int(file.stat().st_size * share)])
    (file.parent / "metadata.yaml").unlink(missing_ok=True)
