"""Each kind of problem, small and large, through the command line, Python and the C++ API."""
import json
import sys
from collections.abc import Mapping
from pathlib import Path

from flow import write_tests
from harness import ROOT, Bench, Case, Command, overrides, print_table
from histories import write_times
from placement import write_candidates
from proportion import PLATE, extended

IN_PYTHON = """
import json, sys
import eigenbayes as eb
case, sensors, settings = sys.argv[1], int(sys.argv[2]), json.loads(sys.argv[3])
options = dict(set=settings, output="from-python", overwrite=True, quiet=True)
eb.place(case, sensors=sensors, **options) if sensors else eb.run(case, **options)
"""
PEAK = '[[functional]]\nname = "peak"\ntake = "max"\nabove = 1\n'


def seconds(bench: Bench, case: str | Path, settings: Mapping[str, object],
            sensors: int) -> list[float]:
    """Those of the three ways in, and of the report."""
    verb, flags = ("place", ["--sensors", str(sensors)]) if sensors else ("run", [])
    case = ROOT / "benchmarks/cases" / case
    commands: list[Command] = [
        [*bench.product_command(verb, str(case), settings), *flags],
        ["env", f"PYTHONPATH={bench.program.parents[1] / 'python'}", sys.executable, "-B", "-c",
         IN_PYTHON, str(case), str(sensors), json.dumps(settings)],
        [str(bench.program.with_name("case_runner")), str(case), "from-cpp", str(sensors),
         *overrides(settings)[1::2]],
        [str(bench.program), "report", verb]]
    return [bench.execute(command)[0] for command in commands]


def interfaces(bench: Bench) -> None:
    rows = [["problem", "size", "command line, s", "Python", "C++", "its report"]]

    def add(name: str, size: str, case: str | Path, settings: Mapping[str, object],
            sensors: int = 0) -> None:
        rows.append([name, size, *(f"{s:.2f}" for s in seconds(bench, case, settings, sensors))])

    for samples in 300, 30_000:
        bench.execute(bench.product_command("simulate", "flux.toml",
                                            {"data.file": write_times(bench, samples)}))
        add("a history, with offsets", f"{samples:,} times", "flux.toml",
            {"data.file": str(bench.folder / "simulate/observations.csv")})
    meshes: dict[str, dict[str, object]] = {
        "automatic mesh": {}, "60 by 40 cells": {"mesh.cells": [60, 40], "mesh.degree": 3}}
    for size, mesh in meshes.items():
        add("two numbers", size, ROOT / "tests/reference/cooling_plate/case.toml", mesh)
    for size, mesh in meshes.items():
        add("a flow", size, ROOT / "tests/reference/plume/case.toml", mesh)
    for readings in 100, 10_000:
        add("a peak", f"{readings:,} readings", extended(bench, PLATE, "peak", PEAK),
            {"truth.points": readings})
    for tests in 2, 12:
        add("pumping tests, by `laplace`", f"{tests} tests", write_tests(bench, tests),
            {"inference.method": "laplace"})
    sides = [1.5, 1]
    for sensors in 5, 100:
        add("placement", f"{sensors} sensors", "placement.toml",
            {"mesh.upper": sides, "placement.candidates": write_candidates(bench, sides)}, sensors)
    print_table(rows)


CASES: dict[str, Case] = {"interfaces": interfaces}
