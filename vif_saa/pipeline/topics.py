"""The topic names of the fusion node, relative to its namespace."""

VISIBLE_IMAGE = "visible/image_raw"
INFRARED_IMAGE = "infrared/image_raw"

FUSED_IMAGE = "fused/image"
FUSED_INFO = "fused/camera_info"
FUSED_STATUS = "fused/status"
FUSED_PREVIEW = "fused/preview/compressed"
DIAGNOSTICS = "/diagnostics"

# The two pictures behind a fused frame, on its grid and with its header: bgr8 or mono8, and mono8
# after the thermal gain. Sent for `monitor_rate` frames a second, while someone listens, and only
# in mode `fused`. SOURCE_FUSED repeats that frame of FUSED_IMAGE, for a listener that would
# otherwise take every frame to use a few.
SOURCE_VISIBLE = "fused/sources/visible"
SOURCE_INFRARED = "fused/sources/infrared"
SOURCE_FUSED = "fused/sources/fused"

SOURCES = (SOURCE_VISIBLE, SOURCE_INFRARED, SOURCE_FUSED)
OUTPUTS = (FUSED_IMAGE, FUSED_INFO, FUSED_STATUS, FUSED_PREVIEW, *SOURCES)


def camera_info_topic(image_topic: str) -> str:
    """Return the `camera_info` topic beside an image topic, as image_transport names it."""
    parent, slash, _ = image_topic.removesuffix("/compressed").rpartition("/")
    return f"{parent}{slash}camera_info"
