"""The real cv_bridge (Debian's python3-cv-bridge, or that of a sourced ROS) as the oracle."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from image_messages import pack, random_samples

from vif_saa.cameras.decoding import LAYOUTS, decode, samples

SYSTEM_PYTHON = "/usr/bin/python3"
NEWER_THAN_ROS_1 = {"uyvy", "yuyv", "yuv422_yuy2"}
ENCODINGS = [name.upper() if name[0].isdigit() else name for name in LAYOUTS if name[:2] != "nv"]
FIELDS = ("height", "width", "encoding", "is_bigendian", "step", "format")


def ask(questions):
    """Return cv_bridge's array for each (message, wanted encoding), or None where it refuses."""
    if not os.path.exists(SYSTEM_PYTHON):
        pytest.skip("no system Python for cv_bridge")
    asked = [
        (
            {name: getattr(m, name) for name in FIELDS if hasattr(m, name)}
            | {"data": bytes(m.data).hex()},
            wanted,
        )
        for m, wanted in questions
    ]
    result = subprocess.run(
        [SYSTEM_PYTHON, str(Path(__file__).with_name("cv_bridge_oracle.py"))],
        input=json.dumps(asked),
        capture_output=True,
        text=True,
    )
    if "No module named 'cv_bridge'" in result.stderr:
        pytest.skip("no cv_bridge: apt install python3-cv-bridge")
    assert result.returncode == 0, result.stderr
    return [answer and np.array(answer[1], answer[0]) for answer in json.loads(result.stdout)]


def test_samples_agree_in_every_encoding_and_byte_order():
    # Not with padded rows: Debian's cv_bridge ignores `step`.
    messages = [
        pack(random_samples(encoding), encoding, big=big)
        for encoding in ENCODINGS
        for big in (False, True)
    ]
    answers = ask([(message, "passthrough") for message in messages])
    for message, theirs in zip(messages, answers, strict=True):
        if theirs is None:
            assert message.encoding in NEWER_THAN_ROS_1
        else:
            assert samples(message).dtype == theirs.dtype, message.encoding
            np.testing.assert_array_equal(samples(message), theirs, message.encoding)


def test_colour_conversions_agree():
    colour = [name for name in ENCODINGS if name[:3] in ("rgb", "bgr", "bay", "yuv", "uyv", "yuy")]
    messages = [pack(random_samples(encoding), encoding) for encoding in colour]
    answers = ask([(m, "bgr16" if m.encoding.endswith("16") else "bgr8") for m in messages])
    for message, theirs in zip(messages, answers, strict=True):
        if theirs is None:
            assert message.encoding in NEWER_THAN_ROS_1
        else:
            difference = np.abs(decode(message).astype(int) - theirs)
            assert difference.max() <= 1, message.encoding  # OpenCV versions round differently


def test_cv_bridge_reads_what_the_node_publishes():
    pytest.importorskip("sensor_msgs.msg")
    from vif_saa.nodes.messages import image_message, jpeg_message, make_header

    pictures = [random_samples("bgr8", shape=(17, 31)), random_samples("mono8")]
    raw = [image_message(picture, make_header(1)) for picture in pictures]
    preview = jpeg_message(pictures[0], make_header(1))
    *read, read_preview = ask([(raw[0], "bgr8"), (raw[1], "mono8"), (preview, "bgr8")])
    for theirs, picture in zip(read, pictures, strict=True):
        np.testing.assert_array_equal(theirs, picture)
    assert np.abs(read_preview.astype(int) - decode(preview)).mean() < 1
