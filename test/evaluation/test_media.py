import shutil
import subprocess

import av
import numpy as np
import pytest

from vif_saa.errors import InputError
from vif_saa.evaluation.media import new_file, pair_folders, read_image, write_image
from vif_saa.evaluation.recordings import ahead
from vif_saa.evaluation.video import VideoReader, VideoWriter, paired_frames


def film(path, fps, count, shape=(33, 49, 3)):
    with VideoWriter(path, fps) as video:
        for index in range(count):
            video.write(np.full(shape, 20 + 4 * index, np.uint8))
    return VideoReader(path)


def folders(root, visible, infrared):
    for folder, names in (("vi", visible), ("ir", infrared)):
        (root / folder).mkdir()
        for name in names:
            (root / folder / name).touch()
    return pair_folders(root / "vi", root / "ir")


@pytest.mark.parametrize(("name", "dtype"), [("é 1.png", "u2"), ("a.TIF", "f4"), ("a.pgm", "u2")])
def test_images_keep_their_depth(tmp_path, name, dtype):
    image = np.random.default_rng(0).uniform(0, 9000, (20, 30)).astype(dtype)
    write_image(tmp_path / name, image)
    np.testing.assert_array_equal(read_image(tmp_path / name), image)


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "a.txt").write_text("old")
    with pytest.raises(KeyboardInterrupt), new_file(tmp_path / "a.txt", overwrite=True) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_folders_pair_by_name_in_natural_order(tmp_path):
    found = folders(
        tmp_path, ["10.jpg", "2.JPG", "3.jpg", "._2.jpg", "Thumbs.db"], ["2.png", "10.png"]
    )
    assert list(found.pairs) == ["2", "10"]
    assert [path.name for path in found.unmatched] == ["3.jpg"]


def test_folders_pair_by_number_and_never_by_position(tmp_path):
    found = folders(tmp_path, ["vi_01.png", "vi_02.png"], ["ir_2.png", "ir_3.png"])
    assert {name: pair[1].name for name, pair in found.pairs.items()} == {"vi_02": "ir_2.png"}


@pytest.mark.parametrize("suffix", [".mp4", ".webm", ".mkv", ".avi", ".mov"])
def test_video_round_trip(tmp_path, suffix):
    video = film(tmp_path / f"a{suffix}", 30000 / 1001, 6)
    frames = list(video)
    assert (video.frames, video.fps) == (6, pytest.approx(29.97, abs=0.01))
    assert frames[0].shape == ((33, 49, 3) if suffix == ".mkv" else (34, 50, 3))
    assert [frame.mean() for frame in frames] == pytest.approx(range(20, 44, 4), abs=2)


@pytest.mark.skipif(not shutil.which("chromium"), reason="no chromium")
def test_a_browser_decodes_the_video(tmp_path):
    for suffix in ("mp4", "webm"):
        film(tmp_path / f"a.{suffix}", 30, 6)
    (tmp_path / "a.html").write_text(
        "".join(
            f'<video src="a.{suffix}" onloadeddata="this.title=this.videoWidth"></video>'
            for suffix in ("mp4", "webm")
        )
    )
    offline = ["--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND"]
    command = ["chromium", "--headless", "--no-sandbox", f"--user-data-dir={tmp_path}/profile"]
    page = subprocess.run(
        [*command, *offline, "--dump-dom", (tmp_path / "a.html").as_uri()],
        capture_output=True,
        text=True,
        timeout=200,
    )
    assert page.stdout.count('title="50"') == 2


def test_16_bit_video_keeps_its_counts(tmp_path):
    counts = np.random.default_rng(0).integers(7000, 9000, (32, 48), dtype=np.uint16)
    with av.open(str(tmp_path / "raw.mkv"), "w") as container:
        stream = container.add_stream("ffv1", 9, width=48, height=32, pix_fmt="gray16le")
        container.mux(stream.encode(av.VideoFrame.from_ndarray(counts, format="gray16le")))
        container.mux(stream.encode())
    np.testing.assert_array_equal(list(VideoReader(tmp_path / "raw.mkv")), [counts])


def test_unequal_rates_pair_by_time_until_one_ends(tmp_path):
    fast, slow = film(tmp_path / "v.mkv", 30, 21), film(tmp_path / "i.mkv", 9, 20)
    for pairs, which in ((paired_frames(fast, slow), 0), (paired_frames(slow, fast), 1)):
        assert [(pair[which].flat[0] - 20) // 4 for pair in pairs] == [0, 3, 7, 10, 13, 17, 20]


def test_what_is_not_a_video_is_named(tmp_path):
    (tmp_path / "a.mp4").write_text("words")
    with pytest.raises(InputError, match="damaged or not a video"):
        VideoReader(tmp_path / "a.mp4")


def test_ahead_keeps_order_and_passes_errors_on():
    assert list(ahead(range(9))) == list(range(9))
    with pytest.raises(ZeroDivisionError):
        list(ahead(1 / n for n in (2, 1, 0)))
