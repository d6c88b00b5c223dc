import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import vif_saa
from vif_saa.evaluation.reference import direct_structure


@pytest.mark.parametrize(("mu", "sigma"), [(0.0015, 3), (0.05, 6), (0.0002, 0.5)])
def test_decompose_is_within_50_db_of_a_direct_solve(grey_pair, psnr, mu, sigma):
    for image in grey_pair:
        image = image / 255
        structure, _ = vif_saa.decompose(image, mu, sigma)
        assert psnr(structure, direct_structure(image, mu, sigma)) > 50


@pytest.mark.parametrize("method", ["default", "paper"])
def test_a_streams_layers_are_10_db_closer_than_the_image(grey_pair, psnr, method):
    fuser = vif_saa.Fuser(method)
    fuser.fuse(*(image[::-1] for image in grey_pair))
    fuser.fuse(*grey_pair)
    for image, (structure, texture) in zip(grey_pair, fuser.layers, strict=True):
        direct = direct_structure(image / 255)
        assert psnr(structure, direct) > psnr(image / 255, direct) + 10
        np.testing.assert_allclose(structure + texture, image / 255, atol=1e-6)


@given(st.integers(16, 70), st.integers(16, 70), st.integers(0, 9))
def test_any_size_matches_the_direct_solve(psnr, height, width, seed):
    image = (
        np.random.default_rng(seed).random((height, width)) * 0.1 + np.arange(width) // 9 % 2 / 2
    )
    structure, texture = vif_saa.decompose(image)
    assert psnr(structure, direct_structure(image)) > 50
    np.testing.assert_allclose(structure + texture, image, atol=1e-6)


def test_mu_zero_leaves_no_texture(scene):
    assert np.abs(vif_saa.decompose(scene[1], mu=0)[1]).max() < 1e-4


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (np.full((20, 20), np.nan), "NaN"),
        (np.full((20, 20), 200.0), "scale it"),
        (np.zeros((20, 20, 3)), "colour"),
        (np.zeros((20, 20), np.int32), "int32"),
    ],
)
def test_bad_images_are_refused(image, cause):
    with pytest.raises(vif_saa.InputError, match=cause):
        vif_saa.decompose(image)
