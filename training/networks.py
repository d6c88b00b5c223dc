"""The judge (frozen DINOv2-small and our head) and the student (MobileNetV4 and a decoder)."""

import io
from pathlib import Path

import onnx
import timm
import torch
import torch.nn.functional as F
from onnx import helper, numpy_helper
from torch import nn
from transformers import Dinov2Model

from vif_saa.quality.judge import PATCH, TAPS, WIDTH

CLASS_COUNT = 8
STUDENT_BACKBONE = "mobilenetv4_conv_small.e2400_r224_in1k"


def normalised(images: torch.Tensor) -> torch.Tensor:
    mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]]).view(2, 1, 3, 1, 1)
    return ((images - mean) / std).contiguous(memory_format=torch.channels_last)


def block(inputs: int, outputs: int, size: int = 3, stride: int = 1, gap: int = 1) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2 * gap, gap, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU())


def enlarged(planes: torch.Tensor, factor: float = 2) -> torch.Tensor:
    return F.interpolate(planes, scale_factor=factor, mode="bilinear")


class Backbone(nn.Module):
    """The features that `vif_saa.quality.judge` computes in ONNX."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.dino = Dinov2Model.from_pretrained(name).eval().requires_grad_(False)

    def forward(self, pixels: torch.Tensor) -> torch.Tensor:
        tokens, taps = self.dino.embeddings(pixels), []
        for index, layer in enumerate(self.dino.encoder.layer):
            tokens = layer(tokens)
            if index in TAPS:
                taps.append(F.layer_norm(tokens[:, 1:], (WIDTH,), eps=1e-6))
        grid = [side // PATCH for side in pixels.shape[2:]]
        return torch.cat(taps, 2).unflatten(1, grid).permute(0, 3, 1, 2)


class JudgeHead(nn.Module):
    """Meaning comes from the features; a shallow look at the pixels sharpens the edges."""

    def __init__(self) -> None:
        super().__init__()
        self.meaning = nn.Sequential(nn.Dropout2d(0.2), block(WIDTH * len(TAPS), 128, 1))
        self.context = block(128, 128)
        self.finer = block(128, 48)
        self.detail = nn.Sequential(block(3, 16, stride=2), block(16, 16, stride=2))
        self.classify = nn.Sequential(block(64, 32), nn.Conv2d(32, CLASS_COUNT, 1))

    def forward(self, features: torch.Tensor, pixels: torch.Tensor) -> torch.Tensor:
        meaning = self.meaning(features)
        meaning = self.finer(enlarged(meaning + self.context(meaning)))
        return self.classify(torch.cat([enlarged(meaning, PATCH / 8), self.detail(pixels)], 1))


class Student(nn.Module):
    """Logits at a quarter of the input's resolution."""

    def __init__(self, weights: Path | None) -> None:
        super().__init__()
        source = {"file": str(weights)} if weights else None
        net = timm.create_model(STUDENT_BACKBONE, True, pretrained_cfg_overlay=source)
        self.stages = nn.ModuleList([nn.Sequential(net.conv_stem, net.bn1, net.blocks[0])])
        self.stages.extend(net.blocks[1:4])
        self.scene = nn.Sequential(nn.AdaptiveAvgPool2d(1), block(128, 96, 1))
        self.at32 = block(128, 96, gap=2)
        self.skip16, self.at16 = block(96, 96, 1), block(96, 64)
        self.skip8, self.at8 = block(64, 64, 1), block(64, 32)
        self.skip4, self.at4 = block(32, 32, 1), block(32, 16)
        self.classify = nn.Conv2d(16, CLASS_COUNT, 1)
        self.coarse = nn.Conv2d(32, CLASS_COUNT, 1)
        self.imitate = nn.Conv2d(96, WIDTH, 1)  # for training only

    def forward(self, pixels: torch.Tensor) -> torch.Tensor | tuple[torch.Tensor, torch.Tensor]:
        levels = [pixels]
        for stage in self.stages:
            levels.append(stage(levels[-1]))
        _, by4, by8, by16, by32 = levels
        features = enlarged(self.at32(by32) + self.scene(by32)) + self.skip16(by16)
        planes = self.at8(enlarged(self.at16(features)) + self.skip8(by8))
        logits = self.classify(self.at4(enlarged(planes) + self.skip4(by4)))
        logits = logits + enlarged(self.coarse(planes))
        return (logits, self.imitate(features)) if self.training else logits


def export(network: nn.Module, inputs: dict[str, torch.Tensor], path: Path) -> None:
    """Write ONNX that stores its weights as float16 and computes in float32."""
    stream = io.BytesIO()
    torch.onnx.export(
        network.eval(),
        tuple(inputs.values()),
        stream,
        input_names=list(inputs),
        output_names=["logits"],
        opset_version=17,
        dynamo=False,
    )
    model = onnx.load_from_string(stream.getvalue())
    for weight in model.graph.initializer:
        if len(weight.dims) == 4:
            name, half = weight.name, numpy_helper.to_array(weight).astype("float16")
            weight.CopyFrom(numpy_helper.from_array(half, f"{name}.half"))
            cast = helper.make_node("Cast", [weight.name], [name], to=onnx.TensorProto.FLOAT)
            model.graph.node.insert(0, cast)
    onnx.save(model, path)
