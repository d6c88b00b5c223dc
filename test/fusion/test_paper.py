import numpy as np
import pytest
from scipy.fft import dct

import vif_saa
from vif_saa.evaluation.reference import reference_fuse
from vif_saa.fusion.dictionary import load_dictionary
from vif_saa.settings.fusion import FusionSettings

cbpdn = pytest.importorskip("sporco.admm.cbpdn")
BASIS = dct(np.eye(4), norm="ortho", axis=0)
DCT = np.kron(BASIS, BASIS).reshape(16, 4, 4)


@pytest.mark.parametrize("lam", [0.0001, 0.001, 0.05, 0.9])
def test_sparse_code_matches_sporco(scene, lam):
    layer = scene[1][40:88, 60:124] / 255
    layer = layer if lam > 0.01 else vif_saa.decompose(layer)[1].astype(float)
    options = cbpdn.ConvElasticNet.Options({"MaxMainIter": 3000, "RelStopTol": 1e-7})
    filters = np.moveaxis(load_dictionary().filters, 0, -1)
    solver = cbpdn.ConvElasticNet(filters, layer, lam, 2 * (1 - lam), options, dimK=0)
    expected = np.moveaxis(solver.solve().squeeze(), -1, 0)
    error = vif_saa.sparse_code(layer, lam) - expected
    assert np.linalg.norm(error) < 1e-3 * np.linalg.norm(expected)


@pytest.mark.parametrize("values", [{}, {"lam": 0.05}, {"mu": 0.03, "sigma": 1.0}])
def test_fast_route_is_within_41_db_of_the_reference(grey_pair, psnr, values):
    visible, infrared = grey_pair
    assert load_dictionary(DCT).frame is not None
    expected = reference_fuse(visible / 255, infrared / 255, DCT, FusionSettings(**values))
    fused = vif_saa.fuse(visible, infrared, "paper", dictionary=DCT, **values)
    assert psnr(fused[4:-4, 4:-4] / 255, expected[4:-4, 4:-4].clip(0, 1)) > 41


def test_an_unconstrained_dictionary_keeps_brightness_and_is_refused_on_board(scene, psnr):
    filters = np.random.default_rng(0).normal(size=(6, 5, 5))
    filters -= filters.mean(axis=(1, 2), keepdims=True)
    image = scene[1][:48, :64]
    assert psnr(vif_saa.fuse(image, image, "paper", dictionary=filters) / 255, image / 255) > 42
    brighter = vif_saa.fuse(image // 4, image, "paper", dictionary=filters)
    assert psnr(brighter / 255, image / 255) > 35
    assert vif_saa.sparse_code(image, dictionary=filters).shape == (6, 48, 64)
    with pytest.raises(vif_saa.InputError, match="method paper"):
        vif_saa.Fuser(dictionary=filters)
