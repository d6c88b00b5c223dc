"""Train the gate of the default fusion rule. It needs a C++ compiler, and no GPU.

python training/train_gate.py $VIF_SAA_DATA models/gate.npz
"""

import argparse
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import torch
from gate_losses import losses
from gate_network import Gate
from gate_samples import Sample, Sampler
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

BATCH = 6
REPORT = 500


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("output", type=Path)
    parser.add_argument("--steps", type=int, default=60_000)
    parser.add_argument("--rate", type=float, default=0.006)
    parser.add_argument("--start", type=Path, help="weights to go on from")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    cv2.setNumThreads(1)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(args.seed)

    sampler, gate = Sampler(args.data, args.seed), Gate()
    if args.start:
        gate.load_state_dict({name: torch.tensor(w) for name, w in np.load(args.start).items()})
    gate = gate.to(memory_format=torch.channels_last)
    optimiser = torch.optim.AdamW(gate.parameters(), args.rate, (0.9, 0.98), fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 100, 1, 1.3 * (1 - step / args.steps))
    )
    average = AveragedModel(gate, multi_avg_fn=get_ema_multi_avg_fn(1 - 4 / max(args.steps, 4)))
    means: Counter = Counter()
    for step in range(1, args.steps + 1):
        samples = [sampler.sample() for _ in range(BATCH)]
        batch = Sample._make(torch.from_numpy(np.array(x)) for x in zip(*samples, strict=True))
        loss, terms = losses(gate(batch.features.flatten(0, 1)), batch)
        optimiser.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(gate.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        average.update_parameters(gate)
        means.update({name: float(term) / REPORT for name, term in terms.items()})
        if step % REPORT == 0 or step == args.steps:
            print(step, ", ".join(f"{name} {x:.3f}" for name, x in means.items()), flush=True)
            means.clear()
            weights = average.module.state_dict()
            np.savez(args.output, **{name: w.contiguous().numpy() for name, w in weights.items()})


if __name__ == "__main__":
    main()
