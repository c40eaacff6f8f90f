"""The Python package's own costs. They are measured in a child, which imports it."""
import json
import os
import sys
import time
from collections.abc import Callable
from typing import Any

from harness import ROOT, Bench, Case, print_table

SEEDS = 5


def fastest(work: Callable[[], object], repeats: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        work()
        return time.perf_counter() - start
    return min(once() for _ in range(repeats))


def measure() -> dict[str, Any]:
    import numpy as np

    import eigenbayes as eb
    from conductivity import READINGS, SIGMA, pressures, prior

    paper = ROOT / "examples/paper/case.toml"
    result = eb.run(paper, quiet=True)
    values = result.arrays["data/value"]
    found: dict[str, Any] = {
        "run": fastest(lambda: eb.run(paper, quiet=True), 5),
        "update": fastest(lambda: result.update(values + 0.01, quiet=True).summary, 50)}

    def sample(ess: int, seed: int, vectorized: bool) -> tuple[float, float, float]:
        """The calls for an effective sample, the microseconds between two, and the seconds."""
        inside = []

        def forward(u: Any) -> Any:
            start = time.perf_counter()
            readings = pressures(u)
            inside.append(time.perf_counter() - start)
            return readings

        start = time.perf_counter()
        posterior = eb.sample(prior(), forward=forward, data=READINGS, sigma=SIGMA, ess=ess,
                              seed=seed, vectorized=vectorized, quiet=True)
        seconds = time.perf_counter() - start
        return (len(inside) / posterior.summary["sampler"]["ess_min"],
                1e6 * (seconds - sum(inside)) / len(inside), seconds)

    for ess in (400, 1000, 10000):
        rows = [[*sample(ess, seed, False), sample(ess, seed, True)[2]] for seed in range(SEEDS)]
        found[str(ess)] = [np.median(rows, axis=0).tolist(), np.max(rows, axis=0).tolist()]
    return found


def python_package(bench: Bench) -> None:
    path = f"{bench.program.parents[1] / 'python'}{os.pathsep}{ROOT / 'examples/python'}"
    command = ["env", f"PYTHONPATH={path}", sys.executable, "-B", __file__]
    found = json.loads(bench.execute(command)[2])
    run, update = found.pop("run"), found.pop("update")
    print(f"the paper's example: run {1e3 * run:.0f} ms, update {1e3 * update:.2f} ms, "
          f"ratio {run / update:.0f}")
    print_table([["ess", "calls for an effective sample", "the sampler's µs a call", "seconds",
                  "vectorized"],
                 *([ess, *(f"{middle:.3g} ({most:.3g})" for middle, most in zip(*figures))]
                   for ess, figures in found.items())])


CASES: dict[str, Case] = {"python": python_package}

if __name__ == "__main__":
    print(json.dumps(measure()))
