#!/usr/bin/python3
"""Prints logger.csv, from a finite-volume model that shares no code with eigenbayes."""

from datetime import datetime, timedelta

import numpy as np

THICKNESS, CELLS = 0.02, 200
CONDUCTIVITY, CAPACITY, COOLING = 14.2, 3.9e6, 300.0
DEPTHS, OFFSETS, NOISE = (0.002, 0.006, 0.012), (0.3, -0.4, 0.1), 0.05
SECONDS = 90
STEPS_A_SECOND = 1000  # The explicit steps are stable from 730.


def flux(t: float) -> float:
    """Two passes of the torch."""
    return float(8e4 * np.exp(-((t - 25) / 7)**2) + 4e4 * np.exp(-((t - 55) / 5)**2))


def air(t: float) -> float:
    return 20 + 3 * t / SECONDS


def main() -> None:
    width = THICKNESS / CELLS
    centres = (np.arange(CELLS) + 0.5) * width
    temperature = np.full(CELLS, 20.0)
    flow = np.zeros(CELLS + 1)
    random = np.random.default_rng(1)
    print("Wall test 7 (simulated)\nTimestamp,TC1 (°C),TC2 (°C),TC3 (°C),Air (°C)")
    for second in range(SECONDS + 1):
        readings = np.interp(DEPTHS, centres, temperature) + random.normal(OFFSETS, NOISE)
        stamp = datetime(2026, 5, 12, 14, 30) + timedelta(seconds=second)
        print(stamp, *(f"{value:.2f}" for value in (*readings, air(second))), sep=",")
        for step in range(STEPS_A_SECOND):
            t = second + (step + 0.5) / STEPS_A_SECOND
            flow[0] = flux(t)
            flow[1:-1] = CONDUCTIVITY / width * (temperature[:-1] - temperature[1:])
            flow[-1] = (temperature[-1] - air(t)) / (1 / COOLING + width / 2 / CONDUCTIVITY)
            temperature += (flow[:-1] - flow[1:]) / (CAPACITY * width * STEPS_A_SECOND)


if __name__ == "__main__":
    main()
