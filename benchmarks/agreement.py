"""The everyday cases' default answers, beside those of much finer runs."""
import h5py  # type: ignore
import numpy as np
from numpy.typing import NDArray

from everyday import case_file
from harness import Bench, Case, print_table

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


def along_sections(bench: Bench, quantity: str) -> NDArray[np.float64]:
    """Before the link, where the chains' estimates have no heavy tails."""
    with h5py.File(bench.folder / "run/result.h5") as result:
        return np.concatenate([section.get(f"latent_{quantity}", section[quantity])[:]
                               for section in result["sections"].values()])


def agreement(bench: Bench) -> None:
    rows = [["case", "unknowns", "finer", "means apart, in sds: rms", "largest", "by chance",
             "sds apart: largest"]]
    for name, (shared, finer) in PAIRS.items():
        reports, means, sds = [], [], []
        for settings in shared, shared | finer:
            reports.append(bench.time_product(case_file(name), settings).report)
            means.append(along_sections(bench, "mean"))
            sds.append(along_sections(bench, "sd"))
        # A fixed boundary has no spread, and a point outside the body no value.
        free = sds[1] > 1e-6 * np.nanmax(sds[1])
        gaps = abs(means[0] - means[1])[free] / sds[1][free]
        chance = np.sqrt(sum(1 / one["sampler"]["ess_min"] for one in reports if "sampler" in one))
        rows.append([name, *(f"{report['unknowns']:,}" for report in reports),
                     f"{np.sqrt(np.mean(gaps ** 2)):.3f}", f"{gaps.max():.3f}", f"{chance:.3f}",
                     f"{abs(sds[0][free] / sds[1][free] - 1).max():.1%}"])
    print_table(rows)


CASES: dict[str, Case] = {"agreement": agreement}
