"""The samplers beside tuned SciPy programs.

The product is timed as a whole process. A baseline is timed by its own clock, without its start-up.
"""
import statistics
from pathlib import Path

from harness import ROOT, Bench, Case, Measurement, baseline_command, print_table

ROD = ROOT / "tests/reference/poisson_1d"
BLOCKS = ROOT.parent / "shared/reference/aristoff_bangerth"

# The settings of LS-MCMC's tutorial, with longer chains.
TUTORIAL = {"inference.method": "pcn", "inference.step": 0.001, "inference.warmup": 0,
            "inference.start": "mean", "inference.chains": 4, "inference.steps": 250_000}
BASELINE_STEPS = 50_000


def needing(folder: Path, case: Case) -> Case:
    def run(bench: Bench) -> None:
        if folder.is_dir():
            case(bench)
        else:
            print(f"skipped: no third-party data at {folder}")
    return run


def baseline_pcn(bench: Bench, nodes: int) -> Measurement:
    return bench.time_baseline(
        baseline_command("poisson_pcn.py", ROD / "observations.csv", nodes, BASELINE_STEPS))


def pcn(bench: Bench) -> None:
    rows = [["nodes", "steps a second", "baseline", "eigenbayes / baseline", "acceptance",
             "baseline"]]
    for nodes in 100, 400:
        ours = bench.time_product(str(ROD / "case.toml"), {"mesh.cells": nodes - 1, **TUTORIAL})
        sampler, theirs = ours.report["sampler"], baseline_pcn(bench, nodes).report
        rate = sampler["chains"] * sampler["steps"] / ours.seconds
        rows.append([str(nodes), f"{rate:,.0f}", f"{theirs['steps_per_second']:,.0f}",
                     f"{rate / theirs['steps_per_second']:.2f}",
                     f"{sampler['acceptance']:.3f}", f"{theirs['acceptance']:.3f}"])
    print_table(rows)


def ess_1d(bench: Bench) -> None:
    nodes = 400
    ours = bench.time_product(str(ROD / "case.toml"),
                              {"mesh.cells": nodes - 1, "inference.ess": 10_000})
    sampler, rate = ours.report["sampler"], baseline_pcn(bench, nodes).report["steps_per_second"]
    print_table([["sampler", "seconds", "smallest ESS", "baseline's steps a second",
                  "baseline's steps in the time of one effective sample"],
                 [sampler["method"], f"{ours.seconds:.2f}", f"{sampler['ess_min']:,.0f}",
                  f"{rate:,.0f}", f"{rate * ours.seconds / sampler['ess_min']:.1f}"]])


def blocks(bench: Bench) -> None:
    """Rounding and the seed decide how soon these chains converge, hence the median."""
    theirs = bench.time_baseline(
        baseline_command("blocks_hmc.py", BLOCKS / "measurements.csv", 8000)).report
    rows = [["seed", "seconds", "smallest ESS", "ESS a second", "eigenbayes / baseline"]]
    ratios = []
    for seed in range(1, 6):
        ours = bench.time_product(str(BLOCKS / "case.toml"),
                                  {"inference.ess": 2000, "seed": seed})
        ess = float(bench.execute(baseline_command("stored_ess.py", "run/chains.nc"))[2])
        ratios.append(ess / ours.seconds / theirs["ess_per_second"])
        rows.append([str(seed), f"{ours.seconds:.1f}", f"{ess:.0f}", f"{ess / ours.seconds:.1f}",
                     f"{ratios[-1]:.2f}"])
    print_table([*rows, ["median", "", "", "", f"{statistics.median(ratios):.2f}"],
                 ["baseline", f"{theirs['seconds']:.1f}", f"{theirs['ess_min']:.0f}",
                  f"{theirs['ess_per_second']:.1f}", ""]])


CASES: dict[str, Case] = {"pcn": pcn, "ess_1d": ess_1d, "blocks": needing(BLOCKS, blocks)}
