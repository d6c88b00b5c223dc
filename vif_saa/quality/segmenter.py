"""Semantic segmentation on ONNX Runtime, one interface for every model."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from vif_saa.errors import InputError
from vif_saa.quality.model_card import MAX_CLASSES, ModelCard, checked_image, resized
from vif_saa.quality.model_store import find_card
from vif_saa.quality.onnx_session import OnnxSession


class Segmenter:
    """Labels the pixels of BGR or grey uint8 images of any size. Make one with `load`."""

    def __init__(self, card: ModelCard, session: OnnxSession) -> None:
        self.card = card
        self.classes = card.classes
        self.synonyms = card.synonyms
        self._session = session
        images = [name for name, shape in session.inputs.items() if len(shape) == 4]
        if not images or (len(session.inputs) > 1 and not card.tokenizer):
            raise InputError(f"{card.model} takes {session.inputs}; give a model of one image")
        self._input = images[0]
        self._size = card.size_for(session.inputs[self._input])
        self._output = card.output_name or next(iter(session.outputs))
        if self._output not in session.outputs:
            raise InputError(
                f"{card.model} has no output {self._output}; "
                f"set output_name to one of {', '.join(session.outputs)}"
            )

    @staticmethod
    def load(
        name: str | Path = "default",
        *,
        threads: int = 1,
        provider: str = "auto",
        prompts: Sequence[str] = (),
    ) -> "Segmenter":
        """Load `default`, `judge`, an ONNX file or its card, a folder, or `hf:owner/name`.

        `prompts` become the classes of a text-prompted model, after a class `background` for
        what matches none. Models with fixed classes take no notice of them.
        """
        card = find_card(name)
        session = OnnxSession(card.model, threads=threads, provider=provider)
        if card.tokenizer:
            return PromptedSegmenter(card, session, prompts or card.classes)
        return Segmenter(card, session)

    @property
    def provider(self) -> str:
        """The provider really in use: `cpu`, `cuda` or `tensorrt`."""
        return self._session.provider

    def predict(self, image: np.ndarray) -> np.ndarray:
        """Return uint8 ids into `classes`, of the image's size."""
        image = checked_image(image)
        return best_class(self._scores(image), image.shape[1::-1])

    def probabilities(self, image: np.ndarray, *, native: bool = False) -> np.ndarray:
        """Return float32 (classes, rows, columns) that sum to 1 at each pixel.

        They have the image's size or, with `native`, that of the model's own coarser grid over
        the whole image, which costs less. `best_class` turns either into labels.
        """
        image = checked_image(image)
        scores = self._scores(image)
        if self.card.output == "logits":
            scores = np.exp(scores - scores.max(axis=0))
        scores /= np.maximum(scores.sum(axis=0), np.float32(1e-30))
        if native:
            return scores
        return np.stack([cv2.resize(plane, image.shape[1::-1]) for plane in scores])

    def _scores(self, image: np.ndarray) -> np.ndarray:
        """Return one float32 plane for each class, on the model's grid."""
        output = self._run(self.card.tensor(resized(image, self._size)))
        count = len(self.classes)
        if self.card.output == "labels":
            labels = np.squeeze(output)
            if labels.ndim != 2 or labels.min() < 0 or labels.max() >= count:
                raise InputError(
                    f"{self.card.model} does not give ids of its {count} classes; "
                    "correct classes or output in its card"
                )
            return np.equal.outer(np.arange(count), labels).astype(np.float32)
        if output.ndim != 4 or output.shape[:2] != (1, count):
            raise InputError(
                f"{self.card.model} gives {output.shape}, not (1, {count}, rows, columns); "
                "correct classes or output in its card"
            )
        return output[0].astype(np.float32, copy=False)

    def _run(self, pixels: np.ndarray) -> np.ndarray:
        return self._session.run({self._input: pixels})[self._output]


class PromptedSegmenter(Segmenter):
    """A model of CLIPSeg's form: an image and a text in, that text's logit at each pixel out."""

    def __init__(self, card: ModelCard, session: OnnxSession, prompts: Sequence[str]) -> None:
        super().__init__(card, session)
        if isinstance(prompts, str) or not 0 < len(prompts) < MAX_CLASSES:
            raise InputError(
                f"{card.model} is text-prompted; give a list of 1 to {MAX_CLASSES - 1} class "
                "names as prompts, or as classes in its card"
            )
        if session.inputs.keys() - {self._input, "attention_mask"} != {"input_ids"}:
            raise InputError(
                f"{card.model} takes {', '.join(session.inputs)}; "
                "export it with pixel_values, input_ids and attention_mask"
            )
        self.classes = ("background", *prompts)
        ids = _token_ids(card.tokenizer, [card.prompt.replace("{}", name) for name in prompts])
        text = {"input_ids": ids.clip(0), "attention_mask": ids >= 0}
        self._text = {name: text[name] for name in text if name in session.inputs}
        # Stock exports want the image once for each prompt; ours encodes it only once.
        self._copies = 1 if session.inputs[self._input][0] == 1 else len(prompts)

    def _run(self, pixels: np.ndarray) -> np.ndarray:
        feeds = {self._input: pixels.repeat(self._copies, axis=0), **self._text}
        logits = self._session.run(feeds)[self._output]
        logits = logits.reshape(-1, *logits.shape[-2:])
        # Each logit answers yes or no for its prompt, so the background stands at 0.
        return np.concatenate([np.zeros_like(logits[:1]), logits])[None]


def best_class(scores: np.ndarray, size: Sequence[int]) -> np.ndarray:
    """Interpolate (classes, rows, columns) scores to (width, height); return the uint8 argmax.

    One class at a time, so that memory does not grow with their number.
    """
    best = cv2.resize(scores[0], tuple(size))
    plane = np.empty_like(best)
    labels = np.zeros(best.shape, np.uint8)
    for index in range(1, len(scores)):
        cv2.resize(scores[index], tuple(size), dst=plane)
        np.maximum(labels, (plane > best) * np.uint8(index), out=labels)  # ids only rise
        np.maximum(best, plane, out=best)
    return labels


def _token_ids(tokenizer_file: str, texts: list[str]) -> np.ndarray:
    """Return one row of ids for each text, padded with -1."""
    try:
        from tokenizers import Tokenizer
    except ImportError as error:
        raise InputError("text prompts need a tokenizer; pip install 'vif_saa[hub]'") from error
    try:
        tokenizer = Tokenizer.from_file(tokenizer_file)
    except Exception as error:  # tokenizers raises plain Exception
        raise InputError(f"cannot read {tokenizer_file}; give a tokenizer.json") from error
    tokenizer.no_padding()
    rows = [tokenizer.encode(text).ids for text in texts]
    longest = max(map(len, rows))
    return np.array([row + [-1] * (longest - len(row)) for row in rows], np.int64)
