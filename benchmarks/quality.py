"""Intruders kept, Q_ABF and noise gain, on pairs and shapes that the gate was not trained on.

python benchmarks/quality.py $VIF_SAA_DATA [--ablation | --rounds N]
"""

import argparse
import functools
import itertools
from pathlib import Path

import numpy as np

from vif_saa.colour import luma
from vif_saa.evaluation.methods import new_stream
from vif_saa.evaluation.public_data import clip_frames, cut_outs, stills
from vif_saa.metrics import score
from vif_saa.quality import intruders
from vif_saa.simulation.encounter import LIGHTINGS, Encounter

METHODS = {name: (name, {}) for name in ("visible", "infrared", "maximum", "laplacian", "paper")}
ABLATION = {
    "no RTV (mu 0)": ("default", {"mu": 0}),
    "no threshold (lam 0.0001)": ("default", {"lam": 0.0001}),
    "no codes (lam 0.99)": ("default", {"lam": 0.99}),
}


def aircraft_kept(stream, aircraft, skies):
    """Set each aircraft into each sky: alone in its own band, and warm ones also as dark shapes."""
    rng, values = np.random.default_rng(3), []
    for (thermal, opacity, peak), pair in itertools.product(aircraft, skies):
        y, x = rng.integers((20, 250), (60, 500))
        window = np.s_[y : y + opacity.shape[0], x : x + opacity.shape[1]]
        for contrasts in [(0, peak), (-40, peak)] if thermal else [(peak, 0)]:
            target = intruders.Target("real", 0, window, opacity, contrasts)
            values += intruders.retentions(stream, pair, [target], hold=1)
    kept = [value >= intruders.KEPT for value in values if value is not None]
    return f"{100 * np.mean(kept):.1f}% of {len(kept)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--ablation", action="store_true")
    parser.add_argument("--rounds", type=int, help="only default, with this many times the targets")
    args = parser.parse_args()
    vifb, m3fd, mfnet = (stills(args.data / name) for name in ("vifb", "m3fd", "mfnet"))
    clips = clip_frames(args.data / "m3svd", range(45, 136, 45))
    groups = {
        "MFNet": mfnet[2::4] + mfnet[3::4],
        "VIFB": vifb[1::2] * 2,
        "M3FD and M3SVD": m3fd[1::2] * 4 + clips,
        "simulator": [
            (frame.visible, frame.infrared)
            for seed, lighting in itertools.product(range(4), LIGHTINGS)
            for frame in [Encounter(seed, lighting, intruder=False).frame(3.0)]
        ],
    }
    aircraft, skies = list(cut_outs(args.data / "aircraft"))[1::2], [clips[3], m3fd[-1]]
    others, rounds = {} if args.rounds else ABLATION if args.ablation else METHODS, args.rounds or 1
    for label, (name, values) in ({"default": ("default", {})} | others).items():
        stream = functools.partial(new_stream, name, threads=2, **values)
        hold = 30 if name == "default" else 0
        found = {
            group: intruders.intruders_kept(stream, pairs * rounds, seed, per_pair=12, hold=hold)
            for seed, (group, pairs) in enumerate(groups.items(), 7000)
        }
        real = intruders.Retention(sum((found[g].targets for g in list(groups)[:3]), ()))
        fused = [(luma(v), t, luma(stream()(v, t))) for v, t in vifb]
        q_abf = np.array([score(*triple, names=["Q_ABF"])["Q_ABF"] for triple in fused])
        gains = [
            intruders.noise_gain(stream, *p) for pairs in groups.values() for p in pairs[:15:5]
        ]
        print(f"{label}: kept {100 * real.kept():.1f}% of {len(real.targets)} in real pairs")
        print("  " + ", ".join(f"{k} {100 * real.kept(k):.1f}" for k in intruders.KINDS))
        print("  " + ", ".join(f"{g} {100 * r.kept():.1f}" for g, r in found.items()))
        print(f"  real aircraft kept {aircraft_kept(stream, aircraft, skies)}")
        print(f"  Q_ABF {q_abf.mean():.3f}, and {q_abf[1::2].mean():.3f} on the unseen half")
        print(f"  noise gain {np.mean(gains):.2f}, at worst {max(gains):.2f}")


if __name__ == "__main__":
    main()
