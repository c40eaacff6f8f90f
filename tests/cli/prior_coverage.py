"""Measures how often pointwise 95% bands cover truths that owe nothing to the program.

    python3 tests/cli/prior_coverage.py {heat,aquifer} REPLICATES [--set KEY=VALUE]...

Each truth has two lengths of its own, drawn from the case's prior. It is too slow for the tests.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import scipy.sparse as sparse
from scipy.interpolate import RegularGridInterpolator
from scipy.sparse.linalg import spsolve

from linear_rod import sines
from support import Workspace

NU, ANGLE = 1.5, 0.35
MEDIANS, FACTOR = np.array([0.6, 0.15]), 1.6
SENSORS, PROBES = 60, 200
CELLS = 200
CENTRES = (np.arange(CELLS) + 0.5) / CELLS
TIME = 0.002


def draw_field(random, lengths, points, waves=5000):
    """A sum of random waves with Matérn's spectrum, at the cells' centres and at some points."""
    cos, sin = np.cos(ANGLE), np.sin(ANGLE)
    student = random.normal(size=(waves, 2)) / np.sqrt(random.gamma(NU, 1 / NU, (waves, 1)))
    vectors = student / lengths @ np.array([[cos, sin], [-sin, cos]])
    amplitudes = random.normal(size=(waves, 2)) @ [1, 1j] / np.sqrt(waves)
    x, y = (np.exp(1j * np.outer(CENTRES, along)) for along in vectors.T)
    return (x * amplitudes @ y.T).real, (np.exp(1j * points @ vectors.T) @ amplitudes).real


def temperatures(initial, points):
    """By the sine series, with the sides at zero."""
    decay = np.exp(-TIME * (np.pi * np.arange(1, 41))**2)
    x, y = (sines(along, 40) * decay @ sines(CENTRES, 40).T / CELLS for along in points.T)
    return np.sum(x @ initial * y, axis=1)


def heads(latent, points):
    """By finite volumes, with 0 at the bottom and 1 at the top."""
    resistance = np.exp(-latent).ravel()
    step = sparse.diags([-1, 1], [0, 1], (CELLS - 1, CELLS))
    faces = sparse.vstack([sparse.kron(step, sparse.eye(CELLS)),
                           sparse.kron(sparse.eye(CELLS), step)])
    bottom, top = (2 / resistance * (np.arange(CELLS**2) % CELLS == row) for row in (0, CELLS - 1))
    matrix = faces.T @ sparse.diags(2 / (abs(faces) @ resistance)) @ faces
    state = spsolve((matrix + sparse.diags(bottom + top)).tocsc(), top).reshape(CELLS, CELLS)
    return RegularGridInterpolator((CENTRES, CENTRES), state)(points)


# The model, its readings, their noise, and the link.
PROBLEMS = {
    "heat": ({"kind": "heat", "conductivity": 1, "time": TIME}, temperatures, 0.02, lambda g: g),
    "aquifer": ({"kind": "poisson", "source": 0, "boundary": {
        "top": {"dirichlet": 1}, "bottom": {"dirichlet": 0}, "rest": {"neumann": 0}}},
        heads, 0.01, np.exp),
}


def replicate(work, problem, seed, flags):
    model, read, sigma, link = PROBLEMS[problem]
    random = np.random.default_rng(seed)
    lengths = MEDIANS * FACTOR**random.normal(size=2)
    sensors, probes = random.uniform(0.02, 0.98, (SENSORS, 2)), random.random((PROBES, 2))
    field, truth = draw_field(random, lengths, probes)
    values = read(field, sensors) + sigma * random.normal(size=SENSORS)
    start = time.monotonic()
    result = work.attempt({
        "mesh": {"shape": "box", "upper": [1, 1]}, "model": model,
        "prior": {"kind": "matern", "nu": NU, "angle": ANGLE,
                  "length": {"median": MEDIANS, "factor": FACTOR}},
        "data": {"file": work.table("readings.csv", sensors, value=values), "sigma": sigma},
        "output": {"probes": work.table("probes.csv", probes), "draws": 0}}, *flags, timeout=3600)
    assert result.status in (0, 3), result.stderr
    bands, numbers = result.probes, result.summary.get("numbers", {}).values()
    covered = [found["lower"] <= true <= found["upper"] for found, true in zip(numbers, lengths)]
    return {"pointwise": np.mean((bands["lower"] <= link(truth)) & (link(truth) <= bands["upper"])),
            "lengths": np.mean(covered or np.nan), "converged": float(result.status == 0),
            "seconds": time.monotonic() - start}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("problem", choices=PROBLEMS)
    parser.add_argument("replicates", type=int)
    options, flags = parser.parse_known_args()
    rows = []
    for seed in range(options.replicates):
        with tempfile.TemporaryDirectory() as folder:
            rows.append(replicate(Workspace(Path(folder)), options.problem, seed, flags))
        columns = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        print(f"{len(rows)} replicates:", ", ".join(
            f"{name} {values.mean():.3f} ± {values.std() / np.sqrt(max(len(rows) - 1, 1)):.3f}"
            for name, values in columns.items()), flush=True)


if __name__ == "__main__":
    main()
