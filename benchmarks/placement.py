"""The time to choose 20 of 10,000 candidates, against that of one run with the chosen sensors."""
import json
import random
import resource
from collections.abc import Mapping

from harness import Bench, Case, Command, print_table

SENSORS = 20
CANDIDATES = 10_000

BOXES: dict[str, tuple[list[float], dict[str, object]]] = {
    "2D": ([1.5, 1], {}),
    "2D, fixed mesh": ([1.5, 1], {"mesh.cells": [120, 80], "mesh.degree": 2}),
    "3D": ([1.5, 1, 0.75], {}),
    "3D, fixed mesh": ([1.5, 1, 0.75], {"mesh.cells": [18, 12, 9], "mesh.degree": 2}),
}


def write_candidates(bench: Bench, sides: list[float]) -> str:
    generator = random.Random(1)
    rows = [",".join(str(side * generator.random()) for side in sides) for _ in range(CANDIDATES)]
    file = bench.folder / "candidates.csv"
    file.write_text("\n".join([",".join("xyz"[:len(sides)]), *rows]) + "\n")
    return str(file)


def cost(bench: Bench, command: Command) -> tuple[float, float, float]:
    """The wall time, the processor's time and the peak megabytes of the fastest repeat."""
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    runs = []
    for _ in range(bench.repeats):
        before = used()
        seconds, peak_mb, _ = bench.execute(command)
        runs.append((seconds, used() - before, peak_mb))
    return min(runs)


def compare(bench: Bench, name: str, sides: list[float], mesh: Mapping[str, object]) -> list[str]:
    settings: dict[str, object] = {"mesh.upper": sides, **mesh}
    placing = cost(bench, [*bench.product_command(
        "place", "placement.toml",
        {**settings, "placement.candidates": write_candidates(bench, sides)}),
        "--sensors", str(SENSORS)])
    # A linear problem's work does not depend on the values.
    lines = (bench.folder / "place/sensors.csv").read_text().splitlines()
    readings = bench.folder / "readings.csv"
    readings.write_text("\n".join([lines[0].replace("sd", "value"), *lines[1:]]) + "\n")
    running = cost(bench, bench.product_command("run", "placement.toml",
                                                {**settings, "data.file": str(readings)}))
    unknowns = json.loads((bench.folder / "run/summary.json").read_text())["unknowns"]
    return [name, f"{unknowns:,}", f"{running[0]:.2f}", f"{placing[0]:.2f}",
            f"{placing[0] / running[0]:.1f}", f"{placing[1] / running[1]:.1f}",
            f"{running[2]:.0f}", f"{placing[2]:.0f}"]


def against_a_run(bench: Bench) -> None:
    print_table([["box", "unknowns", "run, s", "place, s", "ratio", "in processor time", "run, MB",
                  "place, MB"], *(compare(bench, name, *box) for name, box in BOXES.items())])


CASES: dict[str, Case] = {"placement": against_a_run}
