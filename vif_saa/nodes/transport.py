"""The environment that DDS reads when a process first joins the network."""

import os
import random
import shutil
import socket

from vif_saa.resources import CONFIG

# Kilted renamed the first to the second.
PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
_LOCAL_PROFILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
SEGMENT_BYTES = 32 << 20  # as in config/fastdds.xml


def free_shared_memory() -> int:
    """Return the bytes that are free for Fast DDS's segments."""
    return shutil.disk_usage("/dev/shm").free if os.path.isdir("/dev/shm") else 0


def _profile_variable() -> str:
    import rclpy

    renamed = hasattr(rclpy, "InitContextManager")  # new in Kilted; the wheels set no ROS_DISTRO
    return PROFILE_VARIABLES[renamed]


def _profile_file() -> str:
    loopback = os.environ.get("ROS_LOCALHOST_ONLY") == "1"
    return str((CONFIG / ("fastdds_localhost.xml" if loopback else "fastdds.xml")).resolve())


def use_image_profile() -> None:
    """Load the shipped Fast DDS profile in this process, unless the user has one of their own."""
    own = any(name in os.environ for name in PROFILE_VARIABLES)
    own = own or any(map(os.path.exists, _LOCAL_PROFILES))
    if not own and free_shared_memory() > SEGMENT_BYTES * 5 // 4:  # Docker gives only 64 MB
        os.environ[_profile_variable()] = _profile_file()


def loss_advice() -> str:
    """Say what to set for a best-effort camera whose frames get lost."""
    return (
        f"start the camera driver with {_profile_variable()}={_profile_file()}"
        " in its environment, or make it publish reliably"
    )


def _unused(domain: int) -> bool:
    """Whether the discovery port of the domain's first participant is free."""
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        try:
            probe.bind(("127.0.0.1", 7410 + 250 * domain))
        except OSError:
            return False
    return True


def isolate() -> None:
    """Keep this process and its children on this machine, in a ROS domain that nobody uses."""
    domains = random.SystemRandom().sample(range(1, 101), 100)
    os.environ["ROS_DOMAIN_ID"] = str(next(filter(_unused, domains), domains[0]))
    for name in ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER"):
        os.environ.pop(name, None)
    if os.environ.get("ROS_DISTRO") == "humble":
        os.environ["ROS_LOCALHOST_ONLY"] = "1"
    else:
        os.environ["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
