import cv2
import numpy as np
import pytest

from vif_saa.simulation.encounter import Encounter


@pytest.fixture(scope="session")
def scene():
    """A simulated (BGR, thermal) pair with sky, terrain and a near aircraft."""
    frame = Encounter(0, "day", (192, 144)).frame(9.0)
    return frame.visible, frame.infrared


@pytest.fixture(params=["simulated", "real"])
def grey_pair(request, scene):
    """A small grey uint8 pair: from the simulator, and from VIFB where the real data is."""
    if request.param == "simulated":
        return cv2.cvtColor(scene[0], cv2.COLOR_BGR2GRAY), scene[1]
    folder = request.getfixturevalue("data") / "vifb"
    images = (cv2.imread(str(folder / band / "manWalking.jpg"), 0) for band in ("vi", "ir"))
    return tuple(np.ascontiguousarray(image[40:200, 60:260]) for image in images)


@pytest.fixture(scope="session")
def psnr():
    """PSNR in dB of two arrays on the scale 0..1."""
    return lambda a, b: -10 * np.log10(np.mean((np.float64(a) - b) ** 2) + 1e-20)
