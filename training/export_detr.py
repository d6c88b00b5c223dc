"""Export DETR from the hub to ONNX, for any image size, with the card that `Detector` reads.

python training/export_detr.py out/detr.onnx
"""

import argparse
from pathlib import Path

import torch
import yaml
from transformers import DetrForObjectDetection

REPOSITORY = "facebook/detr-resnet-50"


class LogitsAndBoxes(torch.nn.Module):
    def __init__(self, detr: DetrForObjectDetection) -> None:
        super().__init__()
        self.detr = detr

    def forward(self, pixels: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        found = self.detr(pixel_values=pixels)
        return found.logits, found.pred_boxes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the .onnx file; its card is written beside it")
    output = parser.parse_args().output
    if output.exists() or output.with_suffix(".yaml").exists():
        parser.error(f"{output} or its card exists; choose another name")
    output.parent.mkdir(parents=True, exist_ok=True)

    detr = DetrForObjectDetection.from_pretrained(REPOSITORY, attn_implementation="eager")
    torch.onnx.export(
        LogitsAndBoxes(detr).eval(),
        (torch.zeros(1, 3, 160, 224),),
        output,
        input_names=["pixel_values"],
        output_names=["logits", "pred_boxes"],
        dynamic_axes={"pixel_values": {2: "height", 3: "width"}},
        opset_version=17,
        dynamo=False,
    )
    names = detr.config.id2label
    card = {
        "format_version": 1,
        "classes": [f"unused {i}" if names[i] == "N/A" else names[i] for i in range(len(names))],
        "mean": [0.485, 0.456, 0.406],
        "std": [0.229, 0.224, 0.225],
        "training_data": "COCO 2017",
        "licence": f"Apache-2.0 ({REPOSITORY})",
    }
    output.with_suffix(".yaml").write_text(yaml.safe_dump(card, sort_keys=False))


if __name__ == "__main__":
    main()
