import numpy as np
import pytest
import scenes
from PIL import Image

from vif_saa import InputError
from vif_saa.evaluation.datasets import discover, read_labels
from vif_saa.evaluation.datasets_classes import load_classes
from vif_saa.evaluation.study.plan import labelled_only


def names(dataset):
    return [sample.name for sample in dataset.samples]


@pytest.mark.parametrize(
    ("layout", "folders", "count"),
    [
        ("FMB", ("Visible", "INFRARED", "Label"), 13),
        ("MSRS", ("vi", "ir", "Segmentation_labels"), 8),
    ],
)
def test_the_test_split_is_taken_unless_another_is_named(tmp_path, layout, folders, count):
    scenes.write(tmp_path / "train", ["1"], folders)
    scenes.write(tmp_path / "Test", ["10", "2"], folders, (".JPG", ".bmp", ".png"))
    for root in tmp_path, tmp_path / "Test":
        found = discover(root)
        assert (found.layout, names(found), found.notes) == (layout, ["2", "10"], [])
        assert len(found.classes.names) == count
    assert names(discover(tmp_path, "train")) == ["1"]
    assert names(discover(tmp_path, "all")) == ["Test/2", "Test/10", "train/1"]
    with pytest.raises(InputError, match="no folder val"):
        discover(tmp_path, "val")


def test_mvseg_keeps_the_labelled_frames_of_the_listed_videos(tmp_path):
    for video in "INO_a", "OSU_b":
        folders, endings = ("visible", "infrared", "label"), ("v.jpg", "i.jpg", "l.png")
        scenes.write(tmp_path / "data" / video, ["00001", "00002"], folders, endings)
    (tmp_path / "data/OSU_b/label/00001l.png").unlink()
    (tmp_path / "test.txt").write_bytes(b"\xef\xbb\xbfOSU_b \r\n\r\ngone\r\n")
    found = labelled_only(discover(tmp_path))
    assert (found.layout, names(found)) == ("MVSeg", ["OSU_b/00002v"])
    assert found.notes == ["test.txt lists gone, which is not there"]
    assert len(found.classes.names) == 25
    result = scenes.save(tmp_path / "theirs/OSU_b/00002.png", scenes.scene(0)[0])
    assert found.matching(tmp_path / "theirs") == {"OSU_b/00002v": result}


def test_mfnet_has_the_thermal_image_in_its_fourth_channel(data):
    native = discover(data / "mfnet_native")
    split = {sample.name: sample for sample in discover(data / "mfnet").samples}
    assert native.layout == "MFNet" and native.classes.sparse
    assert [sample.lighting for sample in native.samples] == ["day", "night"]
    for sample in native.samples:
        (visible, infrared), (as_jpeg, expected) = sample.read(), split[sample.name].read()
        assert (infrared == expected).all()
        assert np.abs(visible - as_jpeg.astype(float)).mean() < 3


def test_stray_files_are_ignored_and_unmatched_ones_named(tmp_path):
    scenes.write(tmp_path, ["a", "b"], ("vi", "ir"))
    for stray in "vi/Thumbs.db", "vi/._a.png", "ir/notes.txt", "README":
        (tmp_path / stray).write_text("x")
    (tmp_path / "ir/b.png").rename(tmp_path / "ir/c.png")
    found = discover(tmp_path)
    assert names(found) == ["a"]
    assert found.notes == ["vi/b.png has no partner", "ir/c.png has no partner"]


def test_own_labels_are_not_taken_for_a_published_set(tmp_path):
    scenes.write(tmp_path, ["1"], ("visible", "infrared", "label"))
    assert discover(tmp_path).classes is None
    assert "--classes" in discover(tmp_path).notes[0]
    assert discover(tmp_path, classes="mfnet").classes.names[2] == "person"
    (tmp_path / "Classes.txt").write_text("# ids\n0 Background\n1: car\n2,\ttraffic sign\n")
    classes = discover(tmp_path).classes
    assert (classes.names, classes.sparse) == ({1: "car", 2: "traffic sign"}, True)


@pytest.mark.parametrize("text", [b"car\n", b"1 a\n1 b", b"", b"300 a", "1 a".encode("utf-16")])
def test_an_unclear_class_file_is_refused(tmp_path, text):
    (tmp_path / "c.txt").write_bytes(text)
    with pytest.raises(InputError, match=r"c\.txt"):
        load_classes(str(tmp_path / "c.txt"))


def test_labels_are_ids_whatever_their_palette(tmp_path):
    colour, _, ids = scenes.scene(0)
    image = Image.fromarray(ids)
    image.putpalette([0, 0, 0, 64, 0, 128, 64, 64, 0])
    image.save(tmp_path / "paletted.png")
    assert (read_labels(tmp_path / "paletted.png") == ids).all()
    assert (read_labels(scenes.save(tmp_path / "rgb.png", np.dstack([ids] * 3))) == ids).all()
    for file, content, message in ("c.png", colour, "colours"), ("j.jpg", ids, "JPEG"):
        with pytest.raises(InputError, match=message):
            read_labels(scenes.save(tmp_path / file, content))
    with pytest.raises(InputError, match="id 2"):
        read_labels(tmp_path / "paletted.png", last_id=1)


def test_a_folder_without_pairs_is_refused(tmp_path):
    with pytest.raises(InputError, match="holds no pairs"):
        discover(tmp_path)
