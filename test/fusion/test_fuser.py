import gc
import os
import subprocess
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba.core import event

import vif_saa

both_methods = pytest.mark.parametrize("method", ["default", "paper"])


def noise_pair(height, width, seed=0):
    rng = np.random.default_rng(seed)
    return tuple(rng.integers(0, 256, (height, width, *c), np.uint8) for c in ((3,), ()))


@both_methods
def test_a_picture_fused_with_itself_comes_back(grey_pair, psnr, method):
    for image in grey_pair:
        assert psnr(vif_saa.fuse(image, image, method) / 255, image / 255) >= 42


@both_methods
def test_colour_comes_back_too(scene, psnr, method):
    fused = vif_saa.fuse(scene[0], cv2.cvtColor(scene[0], cv2.COLOR_BGR2GRAY), method)
    assert psnr(fused / 255, scene[0] / 255) >= 42


@both_methods
@given(height=st.integers(16, 140), width=st.integers(16, 140), threads=st.integers(2, 20))
def test_result_does_not_depend_on_threads_or_earlier_frames(method, height, width, threads):
    pair = noise_pair(height, width)
    fuser = vif_saa.Fuser(method, threads=threads)
    earlier = fuser.fuse(*noise_pair(height, width, seed=1))
    kept = earlier.copy()
    np.testing.assert_array_equal(fuser.fuse(*pair), vif_saa.fuse(*pair, method, threads=1))
    np.testing.assert_array_equal(earlier, kept)


@both_methods
def test_strided_and_read_only_arrays_give_the_same_and_compile_nothing(scene, method):
    fuser = vif_saa.Fuser(method)
    fuser.warm_up()
    views = [image[::-1, 1::2] for image in scene]
    copies = [np.frombuffer(view.tobytes(), np.uint8).reshape(view.shape) for view in views]
    with event.install_recorder("numba:compile") as compiled:
        np.testing.assert_array_equal(fuser.fuse(*views), fuser.fuse(*copies))
        fuser.tune(mu=0.02, sigma=6, lam=0.1)
        for pair in (noise_pair(16, 16), noise_pair(17, 4096), (scene[1], scene[0])):
            assert fuser.fuse(*pair).shape == pair[0].shape
    assert not compiled.buffer
    assert scene[0].flags.writeable


@both_methods
def test_a_border_does_not_wrap(method):
    sky = np.full((200, 300), 90, np.uint8)
    thermal = sky.copy()
    thermal[:4, :4] = 200
    fused = vif_saa.fuse(sky, thermal, method)
    assert abs(int(fused[1, 1]) - 90) > 55
    assert (fused[100:] == 90).all()
    assert (fused[:, 150:] == 90).all()


@both_methods
def test_steady_state_allocates_only_the_result(method):
    pair, fuser = noise_pair(480, 640), vif_saa.Fuser(method)
    fuser.warm_up()
    fuser.fuse(*pair)
    tracemalloc.start()
    fused = fuser.fuse(*pair)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < fused.nbytes + 20_000


def test_threads_may_share_a_fuser_and_its_own_end_with_it():
    before, pairs = threading.active_count(), [noise_pair(40 + i % 2, 50, i) for i in range(20)]
    fuser = vif_saa.Fuser(threads=3)
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(fuser.fuse, *zip(*pairs, strict=True)))
    for pair, result in zip(pairs, results, strict=True):
        np.testing.assert_array_equal(result, vif_saa.fuse(*pair))
    del fuser
    gc.collect()
    deadline = time.monotonic() + 30
    while threading.active_count() > before and time.monotonic() < deadline:
        time.sleep(0.01)
    assert threading.active_count() <= before


def test_raw_thermal_gets_a_gain(scene):
    counts = 7000 + 4 * scene[1].astype(np.uint16)
    black = np.zeros_like(scene[1])
    for raw in (counts, counts / 25):
        assert np.corrcoef(vif_saa.fuse(black, raw, "paper").ravel(), counts.ravel())[0, 1] > 0.8


GOOD = np.zeros((32, 32), np.uint8)


@pytest.mark.parametrize(
    ("visible", "infrared", "values", "cause"),
    [
        (None, GOOD, {}, "NoneType"),
        (GOOD[:0], GOOD, {}, "32x0"),
        (np.broadcast_to(GOOD[0, 0], (9000, 9000)), GOOD, {}, "4096"),
        (GOOD.astype(float), GOOD, {}, "uint8"),
        (np.zeros((32, 32, 2), np.uint8), GOOD, {}, "shape"),
        (GOOD, GOOD[:20], {}, "register"),
        (GOOD, GOOD.astype(complex), {}, "complex"),
        (GOOD, GOOD * np.nan, {}, "NaN|finite"),
        (GOOD, GOOD, {"mu": 0.06}, "mu is 0.06"),
        (GOOD, GOOD, {"lam": float("nan")}, "lam is nan"),
        (GOOD, GOOD, {"sigmaa": 1}, "did you mean sigma"),
        (GOOD, GOOD, {"method": "best"}, "default, paper"),
    ],
)
def test_bad_input_names_the_cause(visible, infrared, values, cause):
    with pytest.raises(vif_saa.InputError, match=cause):
        vif_saa.fuse(visible, infrared, **values)


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="narrows x86-64 vectors")
def test_128_bit_vectors_agree_even_with_no_writable_cache(scene, tmp_path):
    np.savez(tmp_path / "in.npz", *scene)
    script = (
        "import numpy as np, vif_saa; from vif_saa.fusion.simd import LANES; assert LANES == 4;"
        "np.save('out.npy', vif_saa.fuse(*np.load('in.npz').values()))"
    )
    narrow = {"NUMBA_CPU_NAME": "nehalem", "NUMBA_CPU_FEATURES": "+sse4.2"}
    environment = os.environ | narrow | {"VIF_SAA_CACHE": str(tmp_path / "in.npz" / "cache")}
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, env=environment, check=True)
    assert np.abs(np.load(tmp_path / "out.npy").astype(int) - vif_saa.fuse(*scene)).max() <= 1
