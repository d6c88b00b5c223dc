"""Write a bag that `ros2 bag play`, Foxglove and `replay` read."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from rosbags import rosbag2

from vif_saa.errors import InputError
from vif_saa.evaluation.bags.messages import compressed_message, image_message, typestore

STORAGES = {"mcap": rosbag2.StoragePlugin.MCAP, "sqlite3": rosbag2.StoragePlugin.SQLITE3}


class BagWriter:
    """A new ROS 2 bag folder, which appears at `path` when its `with` block ends without error.

    Times and stamps are in nanoseconds.
    """

    def __init__(self, path: str | Path, storage: str = "mcap") -> None:
        self.path = Path(path)
        if self.path.exists():
            raise InputError(f"{self.path} exists; give a new name for the bag")
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._staging = tempfile.TemporaryDirectory(prefix=".unfinished-", dir=self.path.parent)
        # Version 8 keeps the QoS notation that Humble reads.
        self._writer = rosbag2.Writer(
            Path(self._staging.name, self.path.name), version=8, storage_plugin=STORAGES[storage]
        )
        self._writer.open()
        self._connections: dict[str, Any] = {}

    def __enter__(self) -> "BagWriter":
        return self

    def __exit__(self, *error: Any) -> None:
        with self._staging:
            self._writer.__exit__(*error)
            if error[0] is None:
                self._writer.path.rename(self.path)

    def write_serialized(self, topic: str, kind: str, data: bytes | memoryview, time: int) -> None:
        """Add CDR bytes, such as `rclpy.serialization.serialize_message` returns."""
        if topic not in self._connections:
            added = self._writer.add_connection(topic, kind, typestore=typestore())
            self._connections[topic] = added
        self._writer.write(self._connections[topic], time, data)

    def write(self, topic: str, message: Any, time: int) -> None:
        """Add a message from `Bag.read` or `vif_saa.evaluation.bags.messages`."""
        kind = message.__msgtype__
        self.write_serialized(topic, kind, typestore().serialize_cdr(message, kind), time)

    def write_image(
        self, topic: str, image: np.ndarray, stamp: int, frame_id: str = "camera"
    ) -> None:
        """Add an array, received at its stamp; compressed if `topic` ends in `/compressed`."""
        make = compressed_message if topic.endswith("/compressed") else image_message
        self.write(topic, make(image, stamp, frame_id), stamp)
