"""Answer a list of [message fields, wanted encoding] with the real cv_bridge, as JSON.

This runs under the system Python, whose NumPy is the one that cv_bridge was built for.
"""

import json
import sys

from cv_bridge import CvBridge, CvBridgeError
from sensor_msgs.msg import CompressedImage, Image


def answer(fields, wanted):
    fields["data"] = bytes.fromhex(fields["data"])
    try:
        if "format" in fields:
            pixels = CvBridge().compressed_imgmsg_to_cv2(CompressedImage(**fields), wanted)
        else:
            pixels = CvBridge().imgmsg_to_cv2(Image(**fields), wanted)
    except CvBridgeError:
        return None
    return pixels.dtype.name, pixels.tolist()


if __name__ == "__main__":
    json.dump([answer(*question) for question in json.load(sys.stdin)], sys.stdout)
