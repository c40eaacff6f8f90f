"""Noise-free readings from `simulate`, held against closed forms to the error that it reports."""

import re
from dataclasses import dataclass

import numpy as np

from support import read_csv


@dataclass
class Simulated:
    values: np.ndarray
    mesh_error: float
    stepping_error: float

    def assert_matches(self, exact, tolerance=1e-4):
        """The estimate is the change at the next degree, so it may be low by what that misses."""
        error = np.sqrt(np.mean((self.values - exact)**2) / np.mean(np.square(exact)))
        print(f"errors: {error:.1e}, reported {self.mesh_error:.1e} and {self.stepping_error:.1e}")
        assert error <= tolerance
        assert error <= 3 * self.mesh_error + self.stepping_error + 1e-11


def grid(places, times):
    """Each place at each time."""
    places = np.asarray(places, dtype=float).reshape(len(places), -1)
    return np.tile(places, (len(times), 1)), np.repeat(times, len(places))


def simulate(work, mesh, model, points, times=None, ranks=1, **tables):
    file = work.table("places.csv", points, **({} if times is None else {"t": times}))
    case = {"mesh": mesh, "model": model, "data": {"file": file, "sigma": 0}, "truth": {},
            "parallel": {"ranks_per_solve": ranks}, **tables}
    result = work.run(case, command="simulate", ranks=ranks)
    print(result.stdout)
    assert "warning" not in result.stdout
    stepping = re.search(r"time-stepping: error at most (\S+)", result.stdout)
    return Simulated(read_csv(result.folder / "observations.csv")["value"],
                     float(re.search(r"mesh: error about (\S+)", result.stdout)[1]),
                     float(stepping[1]) if stepping else 0)
