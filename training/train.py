"""Train the judge's head, or distil `default` from it. Both need a GPU for a few minutes.

python training/train.py judge   $VIF_SAA_DATA out/models
python training/train.py default $VIF_SAA_DATA out/models --head models/judge_head.onnx
"""

import argparse
from collections.abc import Callable
from pathlib import Path

import onnx
import torch
import torch.nn.functional as F
from batches import Batches
from looks import class_planes, restyle
from networks import Backbone, JudgeHead, Student, export, normalised
from onnx import numpy_helper
from pictures import AIRCRAFT, PERSON
from torch.nn.utils import fuse_conv_bn_eval

from vif_saa.quality import judge
from vif_saa.quality.model_card import ModelCard
from vif_saa.resources import MODELS

JUDGE_SHARES = {"camvid": 30, "cocostuff": 33, "msrc": 17, "clips": 14, "simulator": 6}
STUDENT_SHARES = {
    "camvid": 27,
    "cocostuff": 19,
    "msrc": 11,
    "clips": 19,
    "simulator": 15,
    "pairs": 9,
}
SURE = 0.8  # probability at which the teacher's word on a pair becomes a label


def label_loss(logits: torch.Tensor, allowed: torch.Tensor) -> torch.Tensor:
    """Cross-entropy of the allowed set, with small targets weighted up, plus soft IoU."""
    logits = F.interpolate(logits.float(), allowed.shape[2:], mode="bilinear")
    planes, chances = class_planes(allowed), logits.softmax(1)
    weight = torch.ones_like(allowed, dtype=torch.float32)
    for bit, most in (AIRCRAFT, 25), (PERSON, 2):
        mask = (allowed == bit).float()
        density = F.interpolate(F.avg_pool2d(F.avg_pool2d(mask, 8), 5, 1, 2), mask.shape[2:])
        weight = weight + mask * most / (1 + most * density)
    entropy = -(weight * ((chances * planes).sum(1, True) + 1e-6).log()).mean()
    certain = planes & (planes.sum(1, True) == 1)
    hits = (chances * certain).sum((0, 2, 3))
    union = (certain + chances * ~planes).sum((0, 2, 3))
    return entropy + 0.7 * (1 - (hits + 1) / (union + 1)).mean()


def fit(network: torch.nn.Module, loss_of_batch: Callable, steps: int, rate: float) -> None:
    optimiser = torch.optim.AdamW(network.parameters(), rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, rate, steps + 1, pct_start=0.05)
    network.train().to(memory_format=torch.channels_last)
    for step in range(steps):
        loss = loss_of_batch()
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        schedule.step()
        if step % 500 == 0:
            print(f"step {step} of {steps}: loss {loss.item():.3f}", flush=True)


def half_precision() -> torch.autocast:
    return torch.autocast("cuda", torch.bfloat16, enabled=torch.cuda.is_available())


def train_judge(args: argparse.Namespace, backbone: Backbone, output: Path) -> None:
    batches, head = Batches(args.data, JUDGE_SHARES, args.encounters or 18), JudgeHead()

    def loss_of_batch() -> torch.Tensor:
        images, allowed = batches.draw(args.batch, judge.INPUT_SIZE)
        pixels = normalised(restyle(images, allowed))
        with half_precision():
            logits = head(backbone(pixels), pixels)
        return label_loss(logits, allowed)

    fit(head, loss_of_batch, args.steps or 2400, 3e-3)
    pixels = torch.zeros(1, 3, *judge.INPUT_SIZE[::-1])
    export(folded(head), {"features": backbone(pixels), "pixels": pixels}, output)


def folded(head: JudgeHead) -> JudgeHead:
    """Fold each batch normalisation away, so that the ONNX file has the head's own weights."""
    for module in list(head.eval().modules()):
        if isinstance(module, torch.nn.Sequential) and isinstance(module[1], torch.nn.BatchNorm2d):
            module[0], module[1] = fuse_conv_bn_eval(module[0], module[1]), torch.nn.Identity()
    return head


def read_head(path: Path) -> JudgeHead:
    head = folded(JudgeHead())
    stored = {w.name.removesuffix(".half"): w for w in onnx.load(path).graph.initializer}
    head.load_state_dict({k: torch.tensor(numpy_helper.to_array(w)) for k, w in stored.items()})
    return head.requires_grad_(False).to(memory_format=torch.channels_last)


def label_pairs(batches: Batches, teacher: Callable) -> None:
    """Label the unlabelled pairs where the teacher, seeing both cameras, is sure."""
    for index, twin in enumerate(batches.twins.tolist()):
        if index != twin:
            both = batches.images[[index, twin]] / 255
            logits = teacher(both)[0] + teacher(both.flip(3))[0].flip(3)
            chances = F.interpolate(logits / 2, both.shape[2:], mode="bilinear").softmax(1)
            # A camera that sees little is unsure, so squaring gives the other one the say.
            votes = (chances**2).sum(0)
            chance, best = (votes / votes.sum(0)).max(0)
            label = (1 << best).to(torch.uint8) & batches.allowed[index]
            sure = (chance > SURE) & (label > 0)
            batches.allowed[index] = torch.where(sure, label, batches.allowed[index])


def train_student(args: argparse.Namespace, backbone: Backbone, output: Path) -> None:
    batches = Batches(args.data, STUDENT_SHARES, args.encounters or 48)
    head, student = read_head(args.head), Student(args.start)
    size = ModelCard.read(MODELS / "default.yaml").input_size

    def teacher(images: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        pixels = normalised(F.interpolate(images, judge.INPUT_SIZE[::-1], mode="bilinear"))
        with half_precision():
            features = backbone(pixels)
            return head(features, pixels).float(), features[:, -judge.WIDTH :].float()

    def loss_of_batch() -> torch.Tensor:
        images, allowed = batches.draw(args.batch, size)
        pixels = normalised(restyle(images, allowed))
        with half_precision():
            logits, features = student(pixels)
        # The teacher sees the clean picture, and may only choose among the allowed classes.
        taught = slice(0, args.batch // 2)
        its_logits, its_features = teacher(images[taught])
        its_logits = F.interpolate(its_logits, logits.shape[2:], mode="bilinear")
        excluded = ~class_planes(allowed[taught, :, 2::4, 2::4])
        targets = its_logits.masked_fill(excluded, -1e4).softmax(1)
        its_features = F.interpolate(its_features, features.shape[2:], mode="bilinear")
        likeness = F.cosine_similarity(features[taught].float(), its_features).mean()
        soft = F.cross_entropy(logits[taught].float(), targets)
        return label_loss(logits, allowed) + 0.5 * soft + 1 - likeness

    label_pairs(batches, teacher)
    fit(student, loss_of_batch, args.steps or 9000, 2e-3)
    export(student, {"pixels": torch.zeros(1, 3, *size[::-1])}, output)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", choices=["judge", "default"])
    parser.add_argument("data", type=Path, help="the folder of public data")
    parser.add_argument("output", type=Path, help="the folder to write the ONNX file to")
    parser.add_argument("--steps", type=int)
    parser.add_argument("--batch", type=int, default=48)
    parser.add_argument("--encounters", type=int, help="simulated flights")
    parser.add_argument("--head", type=Path, default=MODELS / "judge_head.onnx")
    parser.add_argument("--backbone", default=judge.REPOSITORY, help="a hub name or a folder")
    parser.add_argument("--start", type=Path, help="MobileNetV4's weights, if not from the hub")
    args = parser.parse_args()
    output = args.output / ("judge_head.onnx" if args.model == "judge" else "default.onnx")
    if output.exists():
        parser.error(f"{output} exists; choose another folder")
    args.output.mkdir(parents=True, exist_ok=True)

    torch.manual_seed(0)
    torch.backends.cudnn.benchmark = True
    backbone = Backbone(args.backbone)
    torch.set_default_device("cuda" if torch.cuda.is_available() else "cpu")
    train = train_judge if args.model == "judge" else train_student
    train(args, backbone.to(torch.get_default_device()), output)


if __name__ == "__main__":
    main()
