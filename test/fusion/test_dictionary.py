import cv2
import numpy as np
import pytest

import vif_saa
from vif_saa.cli.main import main
from vif_saa.fusion.dictionary import frame_filters, load_dictionary
from vif_saa.fusion.learning import l1_norm, texture_patches

DCT = frame_filters()


def test_shipped_dictionary_is_sparser_than_the_dct_on_unseen_images(data):
    files = sorted((data / "vifb").glob("[vi][ir]/*.jpg"))[::3]
    totals = [
        sum(np.abs(vif_saa.sparse_code(t, dictionary=filters)).sum(dtype=float) for t in textures)
        for textures in [[vif_saa.decompose(cv2.imread(str(f), 0)[:200])[1] for f in files]]
        for filters in (None, DCT)
    ]
    assert totals[0] < totals[1]


def test_learned_filters_are_sparser_than_the_dct_on_a_like_image(tmp_path, capsys):
    rng = np.random.default_rng(0)
    atom = 25 * frame_filters(0.75, 0.75)[5]
    dots = (rng.random((6, 96, 96)) < 0.01).astype(float)
    images = [np.rint(120 + cv2.filter2D(each, -1, atom)).astype(np.uint8) for each in dots]
    for index, image in enumerate(images[:5]):
        cv2.imwrite(str(tmp_path / f"{index}.png"), image)
    command = ["learn-dictionary", str(tmp_path), "-o", str(tmp_path / "mine.npz")]
    assert main(command) == 0
    learned = load_dictionary(tmp_path / "mine.npz")
    unseen = texture_patches(images[5:], 1, rng)
    assert learned.frame is not None
    assert l1_norm(learned.filters, unseen, 0.001) < l1_norm(DCT, unseen, 0.001)
    assert main(command) == 2
    assert "--overwrite" in capsys.readouterr().err


def test_order_sign_and_scale_of_the_filters_do_not_matter(scene):
    shuffled = DCT[np.random.default_rng(0).permutation(16)] * np.tile([2, -1], 8)[:, None, None]
    first, second = (vif_saa.fuse(*scene, "paper", dictionary=d) for d in (DCT, shuffled))
    assert np.mean(first != second) < 0.001


def test_bad_dictionaries_name_the_cause(tmp_path):
    (tmp_path / "text.npz").write_text("filters")
    np.savez(tmp_path / "new.npz", version=2, filters=DCT)
    for source, cause in [
        (tmp_path / "absent.npz", "cannot read"),
        (tmp_path / "text.npz", "not a dictionary"),
        (tmp_path / "new.npz", "version 2"),
        (np.ones((8, 8, 32)), r"\(filters, k, k\)"),
        (DCT * np.nan, "not finite"),
    ]:
        with pytest.raises(vif_saa.InputError, match=cause):
            vif_saa.Fuser("paper", dictionary=source)
