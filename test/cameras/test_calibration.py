import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vif_saa.cameras.calibration import Calibration, read_calibration
from vif_saa.cameras.lens import Lens, border
from vif_saa.errors import InputError

PLAIN = """version: 1
visible:
  width: 1280
  height: 720
infrared:
  width: 640
  height: 512
homography:
  - [1.0, 0.001, -300.0]
  - [0.0, 1.0, -100.0]
  - [0.0, 0.0, 1.0]
bend: -0.1
"""
ROTATION = """version: 1
visible: {width: 1280, height: 720, camera_matrix: [900, 0, 640, 0, 900, 360, 0, 0, 1]}
infrared:
  image_width: 640
  image_height: 512
  camera_name: boson
  camera_matrix: {rows: 3, cols: 3, data: [700, 0, 320, 0, 700, 256, 0, 0, 1]}
  distortion_model: plumb_bob
  distortion_coefficients: {rows: 1, cols: 5, data: [-0.3, 0.1, 0, 0, 0]}
rotation: {yaw: 45e-1}
"""


def read(tmp_path, text):
    (tmp_path / "c.yaml").write_bytes(text.encode())
    return read_calibration(tmp_path / "c.yaml")


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace(".0,", ",").replace(".0]", "]").replace("0.001", "1e-3"),
        PLAIN.replace("1280", "1280.0")
        .replace("version: 1", "version: 1.0")
        .replace("-0.1", "-.1"),
    ],
)
def test_a_file_as_people_save_it_loads_the_same(tmp_path, text):
    assert read(tmp_path, text).to_yaml() == read(tmp_path, PLAIN).to_yaml()


def test_a_rotation_file_survives_being_written_and_read(tmp_path):
    first = read(tmp_path, ROTATION)
    second = read(tmp_path, first.to_yaml())
    centre = second.to_visible(np.array([[320.0, 256]]))[0]
    assert centre == pytest.approx([640 + 900 * np.tan(np.radians(4.5)), 360])
    assert first.infrared == second.infrared


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 1", "version: 2", "line 1: version is 2"),
        ("version: 1", "", "version is missing"),
        ("  height: 720", "\theight: 720", "line 4.*indent with spaces"),
        ("height: 512", "hieght: 512", "line 7.*did you mean height"),
        ("0.001", "0,001", "line 8: homography has 10 numbers"),
        ("0.001", ".nan", "line 8: homography holds nan"),
        ("[0.0, 1.0, -100.0]", "[0, 0, 0]", "line 8: homography cannot be inverted"),
        ("-300.0", "-3000", "line 8.*do not overlap"),
        ("-0.1", "-0,1", "line 12: bend holds '-0,1'"),
        ("width: 640", "width: 64000", "line 6.*64000x512"),
    ],
)
def test_a_bad_file_names_the_line(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, PLAIN.replace(old, new))


@given(st.floats(-0.4, 0.4), st.floats(-0.2, 0.2))
def test_the_two_directions_are_inverses(bend, k1):
    visible = Lens.calibrated((1280, 720), [900, 0, 640, 0, 900, 360, 0, 0, 1], [k1, 0.05, 0, 0, 0])
    homography = np.array([[1.5, 0.01, -640], [0, 1.5, -284], [1e-5, 0, 1]])
    calibration, pixels = (
        Calibration(visible, Lens(640, 512), homography, bend),
        border((640, 512), 4),
    )
    np.testing.assert_allclose(
        calibration.to_infrared(calibration.to_visible(pixels)), pixels, atol=0.01
    )
