import pytest


@pytest.fixture
def rig():
    """A `nodes.harness.Rig`; the test skips where there is no ROS."""
    from nodes.harness import Rig

    with Rig() as rig:
        yield rig
