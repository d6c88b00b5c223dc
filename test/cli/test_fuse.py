import numpy as np
import pytest

import vif_saa
from vif_saa.cameras.calibration import Calibration
from vif_saa.cameras.lens import Lens
from vif_saa.cli.main import main
from vif_saa.evaluation.media import read_image, write_image
from vif_saa.evaluation.video import VideoReader, VideoWriter


@pytest.fixture(autouse=True)
def pairs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    for name in "abc":
        write_image(f"vi/{name}.png", random.integers(40, 60, (48, 64, 3), dtype=np.uint8))
        thermal = random.normal(7000, 5, (48, 64)).astype(np.uint16)
        thermal[20:23, 30:33] += 2000
        write_image(f"ir/{name}.tif", thermal)


def fuse(words):
    return main(["fuse", *words.split()])


def test_files_folders_and_the_library_give_the_same_picture():
    assert fuse("vi/b.png ir/b.tif -o one.png") == fuse("vi ir -o out") == 0
    expected = vif_saa.fuse(read_image("vi/b.png"), read_image("ir/b.tif"))
    np.testing.assert_array_equal([read_image("one.png"), read_image("out/b.png")], [expected] * 2)


def test_videos_are_fused_frame_by_frame(capsys):
    for name, count in (("v.mkv", 5), ("i.mkv", 9)):
        with VideoWriter(name, 25) as video:
            for index in range(count):
                frame = np.full((48, 64), 40, np.uint8)
                frame[20:24, 10 * index : 10 * index + 4] = 220 if name == "i.mkv" else 40
                video.write(frame)
    assert fuse("v.mkv i.mkv -o f.mp4") == 0
    fused = VideoReader("f.mp4")
    assert [frame[22, :, 0].argmax() // 10 for frame in fused] == list(range(5))
    assert fused.fps == 25
    assert "left out" in capsys.readouterr().err


def test_folders_make_a_video_with_the_sources_beside():
    assert fuse("vi ir -o f.mkv --side-by-side --fps 9") == 0
    assert [frame.shape[1] for frame in VideoReader("f.mkv")] == [192] * 3


def test_nothing_is_overwritten_unasked_and_an_input_never(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/c.png").write_text("mine")
    assert fuse("vi ir -o out") == 2
    assert [path.read_text() for path in (tmp_path / "out").iterdir()] == ["mine"]
    assert fuse("vi ir -o out --overwrite") == 0
    before = (tmp_path / "vi/a.png").read_bytes()
    assert fuse("vi ir -o vi --overwrite") == 2
    assert (tmp_path / "vi/a.png").read_bytes() == before


def test_a_bad_file_is_named_and_the_rest_are_fused(tmp_path, capsys):
    (tmp_path / "ir/b.tif").write_text("words")
    assert fuse("vi ir -o out") == 2
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["a.png", "c.png"]
    assert "b.tif is damaged" in capsys.readouterr().err


def test_different_shapes_need_a_calibration(tmp_path, capsys):
    write_image("wide.png", np.full((72, 128), 30, np.uint8))
    assert fuse("wide.png ir/a.tif -o f.png") == 2
    assert "vif-saa calibrate" in capsys.readouterr().err
    shift = np.array([[1.0, 0, -50], [0, 1, -10], [0, 0, 1]])
    (tmp_path / "c.yaml").write_text(Calibration(Lens(128, 72), Lens(64, 48), shift).to_yaml())
    assert fuse("wide.png ir/a.tif -o f.png --calibration c.yaml") == 0
    y, x = divmod(read_image("f.png").argmax(), 128)
    assert max(abs(y - 31), abs(x - 81)) <= 1


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("vi/z.png ir/a.tif -o f.png", "does not exist"),
        ("vi ir/a.tif -o f.png", "differ in kind"),
        ("vi ir -o f.png", "give a folder"),
        ("vi/a.png ir/a.tif -o f.gif", "not an image name"),
        ("vi/a.png ir/a.tif -o f.png --mu 3", "from 0 to 0.05"),
        ("vi/a.png ir/a.tif -o f.png --calibration none.yaml", "cannot read"),
    ],
)
def test_bad_input_gets_one_line(words, cause, capsys):
    assert fuse(words) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line


def test_the_real_helicopter(data):
    assert main(["fuse", str(data / "tno/vi"), str(data / "tno/ir"), "-o", "tno"]) == 0
    visible = read_image(data / "tno/vi/helicopter.bmp")
    engine = np.s_[108:120, 150:180]
    assert abs(read_image("tno/helicopter.png")[engine].mean() - visible[engine].mean()) > 20
