"""Find a model by name: shipped, built on first use, on disk, or in a hub repository."""

import re
from pathlib import Path

from vif_saa.errors import InputError
from vif_saa.quality.model_card import ModelCard
from vif_saa.resources import MODELS

CARD_NAME = "model_card.yaml"  # in a folder or a hub repository
HUB_PREFIX = "hf:"


def find_card(name: str | Path) -> ModelCard:
    """Return the card of `default`, `judge`, an ONNX file, a card, a folder or `hf:owner/name`."""
    if name == "default":
        return ModelCard.read(MODELS / "default.yaml")
    if name == "judge":
        from vif_saa.quality.judge import judge_card

        return judge_card()
    if isinstance(name, str) and name.startswith(HUB_PREFIX):
        return _hub_card(name.removeprefix(HUB_PREFIX))
    path = Path(name).expanduser()
    if path.is_dir() and (path / CARD_NAME).is_file():
        return ModelCard.read(path / CARD_NAME)
    if not path.is_file():
        raise InputError(
            f"there is no model {str(name)!r}; use default, judge, an ONNX file, its card, "
            f"a folder with {CARD_NAME}, or {HUB_PREFIX}owner/name"
        )
    return ModelCard.beside(path)


def hub_file(repository: str, filename: str, revision: str | None = None) -> Path:
    """Return a file of a Hugging Face repository, downloaded into the hub's own cache."""
    try:
        from huggingface_hub import hf_hub_download
    except ImportError as error:
        raise InputError(
            f"{repository} comes from the model hub; pip install 'vif_saa[hub]'"
        ) from error
    try:
        return Path(hf_hub_download(repository, filename, revision=revision))
    except Exception as error:  # the hub's errors and those of its HTTP client share no base
        raise InputError(
            f"cannot download {filename} of {repository} ({type(error).__name__}); "
            "check the name, your access and the network"
        ) from error


def _hub_card(name: str) -> ModelCard:
    match = re.fullmatch(r"([\w.-]+/[\w.-]+)(?:@(.+))?", name)
    if not match:
        raise InputError(f"{name!r} is no hub repository; write {HUB_PREFIX}owner/name[@revision]")
    repository, revision = match.groups()
    path = hub_file(repository, CARD_NAME, revision)
    card = ModelCard.read(path)
    for file in map(Path, filter(None, (card.model, card.tokenizer))):
        if ".." in file.parts or not file.is_relative_to(path.parent):
            raise InputError(f"the card of {repository} names {file}, outside the repository")
        hub_file(repository, file.relative_to(path.parent).as_posix(), revision)
    return card
