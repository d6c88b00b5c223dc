"""Print the table of docs/performance.md: each stage's work, and how near it runs to the peaks.

The kernels are compiled a second time, with a counter beside every vector instruction that their
source asks for. A multiply-add counts as two operations.
"""

import multiprocessing
import os
import tempfile
import time
from collections import defaultdict

import numpy as np
from llvmlite import ir
from peaks import peaks

import vif_saa
from vif_saa.evaluation.bench import panning_clip
from vif_saa.fusion import contrast, gate, rtv, survey
from vif_saa.simulation.encounter import Encounter

WIDTH, HEIGHT = 640, 512
STAGES = {
    "Luma of both cameras": (rtv, "read_luma"),
    "RTV: five sweeps": (rtv, "sweep"),
    "Cells and their codes": (survey, "_look"),
    "The thermal texture's code": (survey, "add_coded_texture"),
    "Features, and the gate's way down": (gate, "_descend"),
    "The gate's way up": (gate, "_ascend"),
    "Mix, points and colour": (contrast, "fuse_strip"),
}
KINDS = ("operations", "divisions", "read", "written")
COUNTS = np.zeros(len(KINDS), np.int64)
FREE = ("extractvalue", "insertelement", "bitcast", "phi")


def work_of(instruction):
    """Return the kind and amount of an instruction's work."""
    name, operands = instruction.opname, instruction.operands
    kind = operands[0].type if name == "store" else instruction.type
    if not isinstance(kind, ir.VectorType) or name in FREE:
        return None, 0
    if name in ("load", "store"):
        size = kind.count * getattr(kind.element, "width", 32) // 8
        return "read" if name == "load" else "written", size
    if name == "shufflevector" and not any(lane.constant for lane in operands[2].constant):
        return None, 0  # a broadcast is hoisted, or part of a load
    slow = name == "fdiv" or (name == "call" and "sqrt" in instruction.callee.name)
    return "divisions" if slow else "operations", kind.count


def insert_counted(builder, instruction, insert=ir.IRBuilder._insert):
    insert(builder, instruction)
    kind, amount = work_of(instruction)
    if kind:
        number = ir.IntType(64)
        place = number(COUNTS[KINDS.index(kind) :].ctypes.data).inttoptr(number.as_pointer())
        builder.store(builder.add(builder.load(place), number(amount)), place)


def by_stage(meter, rounds):
    """Fuse a panning clip, and return each stage's median advance of `meter`, for a pixel."""
    frames = []

    def metered(stage, kernel):
        def call(*arguments):
            start = meter()
            kernel(*arguments)
            frames[-1][stage] += meter() - start

        return call

    for stage, (module, name) in STAGES.items():
        setattr(module, name, metered(stage, getattr(module, name)))
    frame, fuser = Encounter(0, "day").frame(5), vif_saa.Fuser(threads=1)
    for pair in panning_clip([(frame.visible, frame.infrared)], WIDTH, HEIGHT) * rounds:
        frames.append(defaultdict(int))
        fuser.fuse(*pair)
    return {s: np.median([each[s] for each in frames], 0) / (WIDTH * HEIGHT) for s in STAGES}


def count():
    ir.IRBuilder._insert = insert_counted
    return by_stage(COUNTS.copy, 1)


def main():
    seconds, rates = by_stage(time.perf_counter, 30), peaks()
    with tempfile.TemporaryDirectory() as folder:
        os.environ["VIF_SAA_CACHE"] = folder  # counting kernels must not reach the user's cache
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            counts = pool.apply(count)
    print("| Stage | ms | Operations | Divisions and roots | Bytes read | Bytes written |")
    print("|---|---|---|---|---|---|")
    for stage, taken in seconds.items():
        amounts = zip(counts[stage], KINDS, strict=True)
        cells = [f"{n:.1f} ({n / taken / rates[kind]:.0%})" for n, kind in amounts]
        print(f"| {stage} | {1e3 * taken * WIDTH * HEIGHT:.2f} | {' | '.join(cells)} |")
    print(f"| Peak, G a second | | {' | '.join(f'{rates[kind] / 1e9:.0f}' for kind in KINDS)} |")


if __name__ == "__main__":
    main()
