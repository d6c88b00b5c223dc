import array
import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from image_messages import pack, random_samples

from vif_saa.cameras.decoding import LAYOUTS, decode, samples
from vif_saa.cameras.registration import Registration
from vif_saa.errors import InputError

ORANGE = (30, 120, 220)
Y, U, V = 136, 73, 178  # the same colour in BT.601
INTERLEAVED = sorted(name for name in LAYOUTS if not name.startswith("nv"))


def compressed(image, suffix, form=None, header=b""):
    data = header + cv2.imencode(suffix, image)[1].tobytes()
    return SimpleNamespace(format=suffix[1:] if form is None else form, data=data)


def tiled(*pattern, rows=24):
    return np.resize(np.array(pattern, np.uint8), (rows, 32))


@settings(max_examples=200)
@given(st.sampled_from(INTERLEAVED), st.integers(0, 9), st.integers(0, 99), st.booleans())
def test_padding_trailing_bytes_and_byte_order_change_nothing(encoding, padding, trailing, big):
    sent = random_samples(encoding)
    got = samples(pack(sent, encoding, padding, trailing, big))
    assert got.dtype == sent.dtype
    assert got.flags.c_contiguous
    np.testing.assert_array_equal(got, sent)


@pytest.mark.parametrize("padding", [0, 7])
@pytest.mark.parametrize(
    ("encoding", "sent"),
    [
        ("bgr8", np.full((24, 32, 3), ORANGE, np.uint8)),
        ("rgb8", np.full((24, 32, 3), ORANGE[::-1], np.uint8)),
        ("rgba8", np.full((24, 32, 4), (*ORANGE[::-1], 9), np.uint8)),
        ("bgra16", np.full((24, 32, 4), (*ORANGE, 9), np.uint16)),
        *[(name, tiled(U, Y, V, Y, rows=48).reshape(24, 32, 2)) for name in ("yuv422", "uyvy")],
        *[
            (name, tiled(Y, U, Y, V, rows=48).reshape(24, 32, 2))
            for name in ("yuv422_yuy2", "yuyv")
        ],
        ("nv12", np.vstack([tiled(Y), tiled(U, V, rows=12)])),
        ("nv21", np.vstack([tiled(Y), tiled(V, U, rows=12)])),
        *[
            (
                f"bayer_{order}8",
                np.tile(np.uint8([ORANGE["bgr".index(c)] for c in order]).reshape(2, 2), (12, 16)),
            )
            for order in ("rggb", "bggr", "gbrg", "grbg")
        ],
    ],
)
def test_colours_come_out_as_bgr(encoding, sent, padding):
    picture = decode(pack(sent, encoding, padding, trailing=5))
    assert picture.shape == (24, 32, 3)
    assert np.abs(picture.astype(int) - ORANGE).max() <= 2


def test_nv24_has_chroma_rows_of_twice_the_step():
    message = pack(tiled(Y), "nv24", padding=4)
    message.data += pack(tiled(U, V, rows=48).reshape(24, 64), "mono8", padding=8).data
    assert np.abs(decode(message).astype(int) - ORANGE).max() <= 2


@pytest.mark.parametrize(
    "container", [bytes, lambda d: array.array("B", d), lambda d: np.frombuffer(d, "u1")]
)
def test_data_as_rclpy_and_rosbags_give_it(container):
    sent = random_samples("mono16")
    for message in (pack(sent, "16UC1"), compressed(sent, ".png")):
        message.data = container(message.data)
        np.testing.assert_array_equal(decode(message), sent)


@pytest.mark.parametrize(
    ("form", "order"),
    [("jpeg", 1), ("", 1), ("rgb8; jpeg compressed bgr8", 1), ("rgb8; jpeg compressed rgb8", -1)],
)
def test_compressed_colour_order(form, order):
    message = compressed(np.full((24, 32, 3), ORANGE[::order], np.uint8), ".jpg", form)
    assert np.abs(decode(message).astype(int) - ORANGE).max() <= 2


def test_compressed_bayer_tiff_and_depth_transport():
    mosaic, deep = random_samples("bayer_rggb8"), random_samples("mono16") | 1
    np.testing.assert_array_equal(
        decode(compressed(mosaic, ".png", "bayer_rggb8; png compressed ")),
        decode(pack(mosaic, "bayer_rggb8")),
    )
    np.testing.assert_array_equal(decode(compressed(deep, ".tiff")), deep)
    header = struct.pack("<iff", 0, 1000, -5)
    np.testing.assert_array_equal(
        decode(compressed(deep, ".png", "16UC1; compressedDepth png", header)), deep
    )
    floats = decode(compressed(deep, ".png", "32FC1; compressedDepth png", header))
    np.testing.assert_allclose(floats, 1000 / (deep + 5.0), rtol=1e-5)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"encoding": "h264"}, "unknown encoding 'h264'"),
        ({"data": b"\0" * 100}, "100 bytes where 768 are needed"),
        ({"step": 31}, "step of 31"),
        ({"width": 2**32 - 1}, "4096 pixels"),
        ({"height": 0}, "32x0"),
        ({"encoding": "8UC2", "width": 16}, "two channels"),
    ],
)
def test_a_malformed_message_names_its_fault(change, cause):
    with pytest.raises(InputError, match=cause):
        decode(SimpleNamespace(**vars(pack(random_samples("mono8"), "mono8")) | change))


@pytest.mark.parametrize("suffix", [".jpg", ".png", ".tiff"])
def test_oversized_and_cut_pictures_are_refused_before_decoding(suffix, monkeypatch):
    monkeypatch.delattr(cv2, "imdecode")
    with pytest.raises(InputError, match="5000x16"):
        decode(compressed(np.zeros((16, 5000), np.uint8), suffix))
    cut = compressed(random_samples("bgr8"), suffix)
    cut.data = cut.data[: len(cut.data) * 3 // 4]
    with pytest.raises(InputError, match="cut short"):
        decode(cut)


def mutant(random):
    encoding = str(random.choice(sorted(LAYOUTS)))
    if random.random() < 0.3:
        sent = random_samples(str(random.choice(["mono8", "bgr8", "bgra8"])))
        form = f"{encoding}; {random.choice(['png compressed rgb8', 'jpeg', 'compressedDepth'])}"
        header = random.bytes(12) if "Depth" in form else b""
        message = compressed(sent, str(random.choice([".jpg", ".png", ".tiff"])), form, header)
    else:
        message = pack(random_samples(encoding), encoding, int(random.integers(4)), 2000)
        for field in random.choice(["width", "height", "step", "is_bigendian"], random.integers(3)):
            setattr(message, field, int(random.choice([0, 1, 17, 18, 33, 64, 4096, 2**32 - 1])))
        if random.random() < 0.3:
            message.encoding = str(random.choice([*LAYOUTS, "", "\0", "é" * 999]))
    data = np.frombuffer(message.data, np.uint8).copy()
    hits = random.integers(len(data), size=random.choice([0, 1, 3, 300]))
    data[hits] = random.integers(256, size=len(hits))
    message.data = data[: random.integers(len(data))] if random.random() < 0.15 else data
    return message


@pytest.mark.filterwarnings("error")
def test_fuzzed_messages_give_a_picture_or_one_line():
    random, registration = np.random.default_rng(0), Registration()
    shown = refused = 0
    for _ in range(3000):
        try:
            picture = decode(mutant(random))
            visible, infrared = registration.condition(picture, picture)
        except InputError as error:
            refused += 1
            assert "\n" not in str(error)
            assert len(str(error)) < 300
        else:
            shown += 1
            assert visible.dtype == infrared.dtype == np.uint8
            assert visible.shape[:2] == infrared.shape
    assert min(shown, refused) > 500
