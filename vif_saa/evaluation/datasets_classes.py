"""What the label ids of a data set mean."""

from dataclasses import dataclass
from pathlib import Path

from vif_saa.errors import InputError
from vif_saa.quality.sea import VOID

CLASSES_FILE = "classes.txt"


@dataclass(frozen=True)
class Classes:
    """The scored classes by id. With `sparse` labels, all else is background and not ignored."""

    names: dict[int, str]
    sparse: bool
    last_id: int


def _published(names: str, sparse: bool, unscored: str = "") -> Classes:
    listed = dict(enumerate(names.split(", "), 1))
    return Classes({i: name for i, name in listed.items() if name != unscored}, sparse, len(listed))


_MFNET = _published("car, person, bike, curve, car stop, guardrail, colour cone, bump", True)
PUBLISHED = {
    "FMB": _published(
        "road, sidewalk, building, lamp, sign, vegetation, sky, person, car, truck, bus, "
        "motorcycle, bicycle, pole",
        False,
        unscored="bicycle",  # as in the SEA paper
    ),
    "MVSeg": _published(
        "car, bus, motorcycle, bicycle, pedestrian, motorcyclist, bicyclist, cart, bench, "
        "umbrella, box, pole, street lamp, traffic light, traffic sign, car stop, colour cone, "
        "sky, road, sidewalk, curb, vegetation, terrain, building, ground",
        False,
    ),
    "MFNet": _MFNET,
    "MSRS": _MFNET,
}


def read_lines(path: Path) -> list[str]:
    """Return the lines of a text file that hold anything, stripped."""
    try:
        text = path.read_text(encoding="utf-8-sig")
    except UnicodeError as error:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from error
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8")
    return [line.strip() for line in text.splitlines() if line.strip()]


def load_classes(name: str) -> Classes:
    """Return the classes of a published data set, or those in a file of `ID NAME` lines.

    Ids that a file does not list are ignored, unless one of its classes is `background`.
    """
    for known, classes in PUBLISHED.items():
        if known.lower() == name.lower():
            return classes
    if not Path(name).is_file():
        raise InputError(f"there are no classes {name!r}; use {', '.join(PUBLISHED)} or a file")
    names: dict[int, str] = {}
    for line in read_lines(Path(name)):
        if line.startswith("#"):
            continue
        number, *words = line.replace(",", " ").replace(":", " ").split() or [""]
        if not (number.isdecimal() and len(number) < 4 and int(number) < VOID and words):
            raise InputError(
                f"{name} has the line {line[:40]!r}; write an id below {VOID} and a name, "
                "as in '2 person'"
            )
        if int(number) in names:
            raise InputError(f"{name} lists id {number} twice; keep one")
        names[int(number)] = " ".join(words)
    plain = {i: name.casefold() for i, name in names.items()}
    unscored = ("background", "unlabelled", "unlabeled", "void")
    scored = {i: name for i, name in names.items() if plain[i] not in unscored}
    if not scored:
        raise InputError(f"{name} lists no class; write lines such as '2 person'")
    return Classes(scored, "background" in plain.values(), VOID)
