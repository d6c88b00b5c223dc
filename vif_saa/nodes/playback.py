"""The demo's camera process. Its one argument is a `Footage` as JSON; it prints the frames sent."""

import itertools
import json
import sys
import time

from sensor_msgs.msg import Image

from vif_saa.cameras.timing import SECOND
from vif_saa.errors import InputError
from vif_saa.evaluation.footage import Footage, frame_id
from vif_saa.nodes.client import Client
from vif_saa.nodes.messages import image_message, make_header
from vif_saa.pipeline import topics

DISCOVERY_SECONDS = 60.0


def play(footage: Footage) -> int:
    """Publish the footage in real time, or as fast as this machine makes it, and count it."""
    shots = footage.shots()
    first = next(shots)
    with Client("cameras") as client:
        publishers = {topic: client.node.create_publisher(Image, topic, 10) for topic in first[1]}
        cameras = [publishers[topic] for topic in (topics.VISIBLE_IMAGE, topics.INFRARED_IMAGE)]
        client.wait(DISCOVERY_SECONDS, lambda: all(c.get_subscription_count() for c in cameras))
        client.wait(0.5)  # the subscribers' side of the match
        start, origin, sent = time.monotonic(), time.time_ns(), 0
        for offset, images in itertools.chain([first], shots):
            start = max(start, time.monotonic() - offset / SECOND)  # never rush to catch up
            time.sleep(max(0.0, start + offset / SECOND - time.monotonic()))
            for topic, image in images.items():
                header = make_header(origin + offset, frame_id(topic))
                publishers[topic].publish(image_message(image, header))
            sent += 1
        client.wait(0.5)
    return sent


if __name__ == "__main__":
    try:
        print(play(Footage(**json.loads(sys.argv[1]))))
    except InputError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        pass
