"""Export a CLIPSeg model as a text-prompted segmenter: ONNX file, tokenizer and card.

python training/export_clipseg.py out/clipseg
"""

import argparse
from pathlib import Path

import torch
import yaml
from transformers import AutoTokenizer, CLIPSegForImageSegmentation

from vif_saa.quality.model_store import CARD_NAME

SIDE = 352


class OneImageManyPrompts(torch.nn.Module):
    """Encodes the image once, where the stock model wants a copy for each prompt."""

    def __init__(self, model: CLIPSegForImageSegmentation) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixels: torch.Tensor, ids: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        clip = self.model.clip
        prompts = clip.text_projection(clip.text_model(ids, mask).pooler_output)
        layers = clip.vision_model(
            pixels, output_hidden_states=True, interpolate_pos_encoding=True
        ).hidden_states
        taps = [layers[i + 1].expand(ids.shape[0], -1, -1) for i in self.model.extract_layers]
        return self.model.decoder(taps, prompts).logits


def export(model: CLIPSegForImageSegmentation, folder: Path, source: str, side: int = SIDE) -> None:
    """Write model.onnx and the card into `folder`, which has the tokenizer.json."""
    ids = torch.ones(2, 5, dtype=torch.int64)
    text_axes = {0: "prompts", 1: "tokens"}
    torch.onnx.export(
        OneImageManyPrompts(model).eval(),
        (torch.zeros(1, 3, side, side), ids, ids.clone()),
        folder / "model.onnx",
        input_names=["pixel_values", "input_ids", "attention_mask"],
        output_names=["logits"],
        dynamic_axes={"input_ids": text_axes, "attention_mask": text_axes},
        opset_version=17,
        dynamo=False,
    )
    card = {
        "format_version": 1,
        "model": "model.onnx",
        "tokenizer": "tokenizer.json",
        "prompt": "a photo of a {}",
        "mean": [0.485, 0.456, 0.406],
        "std": [0.229, 0.224, 0.225],
        "licence": f"that of {source}",
    }
    (folder / CARD_NAME).write_text(yaml.safe_dump(card, sort_keys=False), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="a new folder")
    parser.add_argument("--source", default="CIDAS/clipseg-rd64-refined", help="hub name or folder")
    args = parser.parse_args()
    if args.output.exists():
        parser.error(f"{args.output} exists; choose another folder")
    model = CLIPSegForImageSegmentation.from_pretrained(args.source, attn_implementation="eager")
    tokenizer = AutoTokenizer.from_pretrained(args.source).backend_tokenizer
    args.output.mkdir(parents=True)
    tokenizer.save(str(args.output / "tokenizer.json"))
    export(model, args.output, args.source)


if __name__ == "__main__":
    main()
