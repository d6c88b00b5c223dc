import shutil
import sqlite3
import tracemalloc

import numpy as np
import pytest
from bag_files import INFRARED, START, VISIBLE, cut, noise_pairs, record, records
from hypothesis import given
from hypothesis import strategies as st
from rosbags.highlevel import AnyReader

from vif_saa.errors import InputError
from vif_saa.evaluation.bags.messages import image_message
from vif_saa.evaluation.bags.reader import Bag
from vif_saa.evaluation.bags.topics import find_cameras
from vif_saa.evaluation.bags.writer import BagWriter

FORMATS = [
    ("mcap", None),
    ("mcap", "STORAGE"),
    ("mcap", "FILE"),
    ("mcap", "MESSAGE"),
    ("sqlite3", None),
    ("sqlite3", "FILE"),
    ("sqlite3", "MESSAGE"),
    ("ros1", None),
    ("ros1", "LZ4"),
    ("ros1", "BZ2"),
]
COLOUR, GREY = np.zeros((16, 16, 3), np.uint8), np.zeros((16, 16), np.uint8)
RAW = GREY.astype(np.uint16)


def content(messages):
    return [(topic, time, bytes(message.data)) for topic, time, message in messages]


def read(path):
    with Bag(path) as bag:
        return content(bag.read([VISIBLE, INFRARED])), bag.problems


@pytest.mark.parametrize(("storage", "compression"), FORMATS)
def test_every_format_reads_whole_and_cut_short(tmp_path, storage, compression):
    written = list(records(noise_pairs(40, 160, 120)))
    file = record(
        tmp_path / "flight #1?" if storage == "mcap" else tmp_path / "f",
        written,
        storage,
        compression,
    )
    assert read(file) == (content(written), [])
    if storage != "ros1":
        assert read(file.parent) == (content(written), [])

    cut(file, 0.6)
    before = file.read_bytes()
    found, problems = read(file)
    assert len(found) >= 0.3 * len(written)
    assert found == content(written)[: len(found)]
    assert f"({len(found)} messages" in problems[0]
    assert file.read_bytes() == before


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_a_cut_anywhere_gives_a_prefix_or_a_message(tmp_path, storage):
    written = list(records(noise_pairs(6)))
    whole = record(tmp_path / "flight", written, storage).read_bytes()

    @given(st.integers(0, len(whole)))
    def check(size):
        (tmp_path / "cut").write_bytes(whole[:size])
        try:
            found, problems = read(tmp_path / "cut")
        except InputError:
            assert size < len(whole) / 2
        else:
            assert found == content(written)[: len(found)]
            assert problems or len(found) == len(written)

    check()


@pytest.mark.parametrize("storage", ["mcap", "sqlite3", "ros1"])
def test_topics_written_one_after_the_other_come_back_by_time(tmp_path, storage):
    written = list(records(noise_pairs(5)))
    file = record(tmp_path / "flight", sorted(written, key=lambda each: each[0]), storage)
    assert read(file)[0] == content(written)


def test_split_parts_are_joined_in_numeric_order(tmp_path):
    written = list(records(noise_pairs(12)))
    (tmp_path / "flight").mkdir()
    for part in range(12):
        file = record(tmp_path / f"flight_{part}", written[2 * part : 2 * part + 2])
        file.rename(tmp_path / "flight" / file.name)
    (tmp_path / "flight" / "flight_12.mcap").touch()
    (tmp_path / "flight" / "metadata.yaml").write_text(
        "rosbag2_bagfile_information: {relative_file_paths: [flight_0.mcap, flight_13.mcap]}"
    )
    found, problems = read(tmp_path / "flight")
    assert found == content(written)
    assert sorted(problem.split()[0] for problem in problems) == [
        "flight_12.mcap",
        "flight_13.mcap",
    ]


def test_a_folder_of_separate_flights_is_not_merged(tmp_path):
    for name in ("monday.bag", "tuesday.bag"):
        record(tmp_path / name, records(noise_pairs(1)), "ros1")
    with pytest.raises(InputError, match="several recordings"):
        Bag(tmp_path)


def test_messages_left_in_the_write_ahead_log_are_read(tmp_path):
    file = record(tmp_path / "flight", records(noise_pairs(2)), "sqlite3")
    recorder = sqlite3.connect(file, isolation_level=None)
    recorder.execute("PRAGMA journal_mode = WAL")
    recorder.execute(
        "INSERT INTO messages (topic_id, timestamp, data)"
        " SELECT topic_id, timestamp + 1000000000, data FROM messages"
    )
    shutil.copytree(file.parent, tmp_path / "power lost #2?")
    recorder.close()
    assert len(read(tmp_path / "power lost #2?")[0]) == 8


def test_a_garbled_message_is_skipped_and_counted(tmp_path):
    with BagWriter(tmp_path / "flight") as writer:
        writer.write_serialized(VISIBLE, "sensor_msgs/msg/Image", b"\0\1\0\0junk", START)
        writer.write_image(VISIBLE, COLOUR, START + 1)
    found, problems = read(tmp_path / "flight")
    assert (len(found), problems) == (1, ["1 garbled messages were skipped"])


@pytest.mark.parametrize(("storage", "compression"), [("mcap", "STORAGE"), ("ros1", "LZ4")])
def test_an_oversized_message_is_refused_without_being_loaded(tmp_path, storage, compression):
    huge = image_message(np.zeros((12000, 12000), np.uint8), START)
    file = record(tmp_path / "flight", [(VISIBLE, START, huge)], storage, compression)
    tracemalloc.start()
    with pytest.raises(InputError, match="larger than 129 MiB"):
        read(file)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


@pytest.mark.parametrize("storage", ["mcap", "sqlite3"])
def test_a_written_bag_is_read_by_rosbags_and_never_overwritten(tmp_path, storage):
    with BagWriter(tmp_path / "out", storage) as writer:
        writer.write_image(INFRARED, RAW + 8000, START)
    with AnyReader([tmp_path / "out"]) as reader:
        ((connection, time, data),) = reader.messages()
        message = reader.deserialize(data, connection.msgtype)
    assert (time, message.encoding, message.data.view("<u2")[0]) == (START, "mono16", 8000)
    with pytest.raises(InputError, match="exists"):
        BagWriter(tmp_path / "out")


def test_an_interrupted_writer_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), BagWriter(tmp_path / "out") as writer:
        writer.write_image(VISIBLE, COLOUR, START)
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def cameras(tmp_path, images, **named):
    with BagWriter(tmp_path / "flight") as writer:
        for topic, image in images.items():
            writer.write_image(topic, image, START)
    with Bag(tmp_path / "flight") as bag:
        found = find_cameras(bag, **named)
    return found.visible, found.infrared


@pytest.mark.parametrize(
    "images",
    [
        {"/camera/image_raw": GREY, "/flir_boson/image_raw": COLOUR},
        {"/cam1/image": COLOUR, "/cam0/image": RAW},
        {"/cam1/image": COLOUR, "/cam0/image": GREY},
        {"/aircraft/image": COLOUR, "/uav/ir/image": GREY, "/camera/depth/image": RAW},
        {"/eo/image": COLOUR, "/lwir/image/compressed": RAW, "/eo/image/compressed": COLOUR},
        {VISIBLE: COLOUR, INFRARED: RAW, "/fused/image": COLOUR, "/quality/overlay": COLOUR},
    ],
)
def test_cameras_are_found_when_unambiguous(tmp_path, images):
    assert cameras(tmp_path, images) == tuple(images)[:2]


def test_candidates_are_listed_and_one_name_settles_the_choice(tmp_path):
    images = {"/left/image": COLOUR, "/right/image": COLOUR, "/thermal/image": RAW}
    with pytest.raises(InputError, match=r"--visible among: /left/image .*, /right/image"):
        cameras(tmp_path / "a", images)
    assert cameras(tmp_path / "b", images, visible="right/image") == tuple(images)[1:]


@pytest.mark.parametrize(
    "name", ["ros1/raw.bag", "ros1/compressed.bag", "ros1/compressedDepth.bag", "ros2/images_bag"]
)
def test_real_bags_open_and_say_that_the_thermal_camera_is_missing(data, name):
    with Bag(data / "bags" / name) as bag:
        assert len(list(bag.read(bag.topics))) == sum(t.count for t in bag.topics.values()) > 0
        with pytest.raises(InputError, match="no topic that looks like a thermal camera"):
            find_cameras(bag)
