"""The product beside its first release, on the benchmarks' own cases."""
import os
import subprocess
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import heat
import samplers
from harness import ROOT, Bench, Case, Measurement, print_table

RELEASE = "7ddd9f4"


def release_program() -> Path:
    """EIGENBAYES_RELEASE names it. Otherwise it is built once, from this repository's history."""
    if given := os.environ.get("EIGENBAYES_RELEASE"):
        return Path(given).resolve()
    source = ROOT / "build-release"
    program = source / "build/bin/eigenbayes"
    if not program.exists():
        source.mkdir(exist_ok=True)
        archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], check=True,
                                 capture_output=True).stdout
        subprocess.run(["tar", "-x", "-C", source], input=archive, check=True)
        for words in (["scripts/install-packages", "build"], ["cmake", "--preset", "default"],
                      ["cmake", "--build", "--preset", "default", "--target", "eigenbayes"]):
            subprocess.run(words, cwd=source, check=True, stdout=subprocess.DEVNULL)
    return program


def time_release(bench: Bench, case: str) -> Measurement:
    return replace(bench, program=release_program()).time_product(case, {})


def side_by_side(bench: Bench, case: str,
                 settings: Mapping[str, object]) -> tuple[Measurement, Measurement]:
    """The fastest runs of the product and the release. They take turns, so that drift is shared."""
    benches = [replace(bench, program=program, repeats=1)
               for program in (bench.program, release_program())]
    turns = [[one.time_product(case, settings) for one in benches] for _ in range(bench.repeats)]
    ours, theirs = (min((turn[k] for turn in turns), key=lambda run: run.seconds) for k in (0, 1))
    return ours, theirs


def same_cases(bench: Bench) -> None:
    rows = [["case", "seconds", "release", "release / eigenbayes", "peak MB", "release"]]

    def compare(name: str, case: str, settings: Mapping[str, object], per: str = "") -> None:
        """With `per`, the times are for as many of that count as the product made."""
        ours, theirs = side_by_side(bench, case, settings)
        seconds = theirs.seconds
        if per:
            seconds *= ours.report["sampler"][per] / theirs.report["sampler"][per]
        rows.append([name, f"{ours.seconds:.3g}", f"{seconds:.3g}", f"{seconds / ours.seconds:.2f}",
                     f"{ours.peak_mb:.0f}", f"{theirs.peak_mb:.0f}"])

    for name, comparison in heat.CASES.items():
        if isinstance(comparison, heat.Comparison):
            compare(name, "heat.toml", comparison.prepare(bench))
            if comparison.automatic:
                compare(f"{name}, on its own mesh", comparison.automatic, comparison.sizes())
    rod = str(samplers.ROD / "case.toml")
    for nodes in 100, 400:
        compare(f"pcn, {nodes} nodes", rod, {"mesh.cells": nodes - 1, **samplers.TUTORIAL})
    compare("ess_1d", rod, {"mesh.cells": 399, "inference.ess": 10_000}, per="ess_min")
    if samplers.BLOCKS.is_dir():
        # Rounding decides how soon these chains converge, so the work is compared instead.
        compare("blocks, for each solve", str(samplers.BLOCKS / "case.toml"),
                {"inference.steps": 500}, per="solves")
    print_table(rows)


CASES: dict[str, Case] = {"release": same_cases}
