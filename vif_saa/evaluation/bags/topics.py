"""Find the visible and the thermal camera among a bag's topics."""

import contextlib
import re
from dataclasses import dataclass

from vif_saa.errors import InputError
from vif_saa.evaluation.bags.messages import CAMERA_INFO, COMPRESSED_IMAGE, IMAGE
from vif_saa.evaluation.bags.reader import Bag

_THERMAL = re.compile(
    r"therm|infrared|boson|lepton|optris|(?<![a-z])(ir|lwir|mwir|tir|tau|seek)(?![a-z])"
)
_VISIBLE = re.compile(r"visible|colou?r|rgb|(?<![a-z])(eo|vis?)(?![a-z])")
_NOT_A_CAMERA = re.compile(r"depth|disparity|label|segment|mask|(^|/)(fused|quality)/")
_RADIOMETRIC = re.compile(r"mono16|16[us]c1|32fc1")
_GREY = re.compile(r"mono|[usf]c1")


@dataclass(frozen=True)
class CameraTopics:
    """The image topics of the two cameras, and their CameraInfo topics where recorded."""

    visible: str
    infrared: str
    visible_info: str | None
    infrared_info: str | None


def find_cameras(bag: Bag, visible: str | None = None, infrared: str | None = None) -> CameraTopics:
    """Return the camera topics: those named, the others by their names and encodings.

    Raises InputError with the candidates where the choice is not clear.
    """
    images = [
        t.name for t in bag.topics.values() if t.count and t.kind in (IMAGE, COMPRESSED_IMAGE)
    ]
    visible = visible and _named(bag, visible, images)
    infrared = infrared and _named(bag, infrared, images)
    if visible and visible == infrared:
        raise InputError(f"{visible} is named for both cameras; name two topics")
    if not (visible and infrared):
        taken = {_base(name) for name in (visible, infrared) if name}
        free = [name for name in _cameras(bag, images) if _base(name) not in taken]
        if not infrared:
            thermal = free if visible and len(free) == 1 else _thermal(bag, free)
            infrared = _only(bag, thermal, "thermal", "--infrared", images)
            free.remove(infrared)
        if not visible:
            others = [name for name in free if not _THERMAL.search(name.lower())]
            visible = _only(bag, others, "visible", "--visible", images)
    return CameraTopics(visible, infrared, _info(bag, visible), _info(bag, infrared))


def _base(name: str) -> str:
    return name.removesuffix("/compressed")


def _cameras(bag: Bag, images: list[str]) -> list[str]:
    """Keep one topic a stream: the raw one, unless the compressed one has far more frames."""
    streams: dict[str, str] = {}
    for name in sorted(images):
        if not _NOT_A_CAMERA.search(name.lower()):
            raw = streams.setdefault(_base(name), name)
            if bag.topics[name].count > 2 * bag.topics[raw].count:
                streams[_base(name)] = name
    return list(streams.values())


def _thermal(bag: Bag, names: list[str]) -> list[str]:
    """Return the topics that the strongest available sign marks as thermal."""
    if named := [name for name in names if _THERMAL.search(name.lower())]:
        return named
    unnamed = [name for name in names if not _VISIBLE.search(name.lower())]
    encodings = {name: _encoding(bag, name).lower() for name in unnamed}
    if deep := [name for name in unnamed if _RADIOMETRIC.search(encodings[name])]:
        return deep
    if len(names) != 2:
        return []
    return unnamed if len(unnamed) == 1 else [n for n in unnamed if _GREY.search(encodings[n])]


def _encoding(bag: Bag, name: str) -> str:
    with contextlib.closing(bag.read([name])) as records:
        for record in records:
            return str(getattr(record.message, "encoding", None) or record.message.format)
    return ""


def _listing(bag: Bag, names: list[str]) -> str:
    listed = ", ".join(f"{name} ({bag.topics[name].count} frames)" for name in sorted(names))
    return "; ".join([listed or "none", *bag.problems])


def _only(bag: Bag, found: list[str], camera: str, flag: str, images: list[str]) -> str:
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(
            f"{bag.path} has several topics that could be the {camera} camera;"
            f" choose with {flag} among: {_listing(bag, found)}"
        )
    raise InputError(
        f"{bag.path} has no topic that looks like a {camera} camera; record one, or name it with"
        f" {flag}. Image topics: {_listing(bag, images)}"
    )


def _named(bag: Bag, name: str, images: list[str]) -> str:
    """Accept a name without its leading slash, or the base name of a compressed topic."""
    for wanted in (name.strip("/"), name.strip("/") + "/compressed"):
        for image in images:
            if image.strip("/") == wanted:
                return image
    raise InputError(f"{bag.path} has no images on {name}; use one of: {_listing(bag, images)}")


def _info(bag: Bag, image: str) -> str | None:
    namespace, slash, _ = _base(image).rpartition("/")
    sibling = bag.topics.get(namespace + slash + "camera_info")
    return sibling.name if sibling and sibling.kind == CAMERA_INFO else None
