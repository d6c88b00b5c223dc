"""The offset that pairing leaves between two cameras in a turn, in time and in pixels.

    python benchmarks/turn.py

The cameras run free, so every phase between them is tried. The offset is how far the simulated
intruder moves across the image between the two exposures that are fused.
"""

import numpy as np

from vif_saa.cameras.pairing import Pairer
from vif_saa.cameras.timing import INFRARED, MILLISECOND, SECOND, VISIBLE, Frame
from vif_saa.simulation.encounter import Encounter

TURN_RATE = 60.0  # degrees a second
IN_VIEW = (4.7, 5.3)  # seconds of the encounter
PHASES = np.arange(7) / 7


def pairs(rates, phase):
    frames = [
        Frame(camera, time, time)
        for camera, rate, shift in zip((VISIBLE, INFRARED), rates, (0, phase), strict=True)
        for time in (round((index + shift) / rate * SECOND) for index in range(6 * rate))
    ]
    pairer = Pairer()
    for frame in sorted(frames, key=lambda frame: frame.arrival):
        yield from (each for each in pairer.add(frame) if each.skew is not None)


def main():
    encounter = Encounter(turn_rate=TURN_RATE)
    times = np.linspace(IN_VIEW[0] - 0.03, IN_VIEW[1] + 0.03, 23)
    boxes = np.array([encounter.frame(time).box for time in times], float)
    path = np.polyfit(times, boxes[:, :2] + boxes[:, 2:] / 2, 5)  # boxes are whole pixels

    def place(frame):
        return np.polyval(path, frame.stamp / SECOND)

    print("| Visible / thermal, Hz | Mean skew, ms | Largest | Mean offset, pixels | Largest |")
    for rates in ((30, 9), (60, 9), (30, 30), (30, 60)):
        chosen = [
            pair
            for phase in PHASES
            for pair in pairs(rates, phase)
            if IN_VIEW[0] <= pair.visible.stamp / SECOND <= IN_VIEW[1]
        ]
        skews = [abs(pair.skew) / MILLISECOND for pair in chosen]
        offsets = [np.linalg.norm(place(pair.visible) - place(pair.infrared)) for pair in chosen]
        figures = (f"{f(values):.1f}" for values in (skews, offsets) for f in (np.mean, np.max))
        print(f"| {rates[0]} / {rates[1]} | {' | '.join(figures)} |")


if __name__ == "__main__":
    main()
