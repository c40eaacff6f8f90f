"""The everyday cases' default answers, beside those of much finer runs."""
import json
import math
import statistics

from everyday import case_file
from harness import Bench, Case, baseline_command, print_table

Settings = dict[str, object]
LONG_CHAINS: Settings = {"inference.ess": 3000}
# Chains on most finer meshes would take hours. Laplace's approximation gets the same meshes.
LAPLACE: Settings = {"inference.method": "laplace"}
# What both runs share, and what makes one finer.
PAIRS: dict[str, tuple[Settings, Settings]] = {
    "block": ({}, {"mesh.tolerance": 1e-4}),
    "cube": ({}, {"mesh.tolerance": 3e-5}),
    "square_conductivity": (LAPLACE, {"mesh.cells": 16, "mesh.degree": 6}),
    "aquifer": (LONG_CHAINS, {"mesh.cells": 36, "mesh.degree": 2}),
    "cube_matern": (LAPLACE, {"mesh.cells": 14, "mesh.degree": 2}),
    "cube_conductivity": (LAPLACE, {"mesh.cells": 6, "mesh.degree": 5}),
}


def agreement(bench: Bench) -> None:
    rows = [["case", "the finer run's unknowns", "means: rms gap", "largest", "sds: largest gap"]]
    for name, (shared, finer) in PAIRS.items():
        sections = []
        for settings in shared, shared | finer:
            unknowns = bench.time_product(case_file(name), settings).report["unknowns"]
            *_, text = bench.execute(baseline_command("stored_sections.py", "run/result.h5"))
            sections.append(json.loads(text))
        # A fixed boundary has no spread, and a point outside the body no value.
        least = 1e-6 * max(sd for _, sd in sections[1] if not math.isnan(sd))
        gaps, errors = zip(*((abs(mean - fine_mean) / fine_sd, abs(sd / fine_sd - 1))
                             for (mean, sd), (fine_mean, fine_sd) in zip(*sections)
                             if fine_sd > least))
        rows.append([name, f"{unknowns:,}", f"{statistics.fmean(g * g for g in gaps) ** 0.5:.3f}",
                     f"{max(gaps):.3f}", f"{max(errors):.1%}"])
    print_table(rows)


CASES: dict[str, Case] = {"agreement": agreement}
