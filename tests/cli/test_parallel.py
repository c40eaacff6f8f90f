"""The routes that only large runs take by default: multigrid, ScaLAPACK, and a full grid."""

import numpy as np
import pytest

from closed_forms import BoxModes, Posterior, series_variances
from sampling import draws, moves, plate_case
from support import assert_eigenvalues, assert_posterior, changed

SIGMA = 0.05


def box_problem(work, sides, count, alpha, time, readings):
    """A heat case in a box, its modes, its posterior, and that at the probes."""
    rng = np.random.default_rng(0)
    modes = BoxModes(sides, count)
    points, probes = (rng.uniform(0.05, 0.95, (n, len(sides))) * sides for n in (readings, 10))
    variances = series_variances(modes.eigenvalues, alpha, 1, np.prod(sides))
    forward = modes.at(points) * np.exp(-time * modes.eigenvalues)
    values = forward @ rng.normal(0, np.sqrt(variances)) + rng.normal(0, SIGMA, readings)
    posterior = Posterior(forward, variances, values, np.full(readings, SIGMA))
    case = {"mesh": {"shape": "box", "upper": sides},
            "model": {"kind": "heat", "conductivity": 1, "time": time},
            "prior": {"kind": "series", "alpha": alpha, "sd": 1, "modes": count},
            "data": {"file": work.table("readings.csv", points, value=values), "sigma": SIGMA},
            "output": {"probes": work.table("points.csv", probes), "draws": 0,
                       "keep_basis": False}}
    return case, modes, posterior, posterior.of(modes.at(probes))


@pytest.mark.parametrize("sides, ranks, per_solve", [
    ([1, 0.7], 1, 1), ([1, 0.7], 2, 1), ([1, 0.7], 2, 2), ([1, 0.8, 0.7], 1, 1)], ids=str)
def test_multigrid_gives_the_closed_form(work, sides, ranks, per_solve):
    case, modes, posterior, at_probes = box_problem(work, sides, 6, 2, 0.004, 60)
    case["parallel"] = {"solver": "multigrid", "ranks_per_solve": per_solve}
    result = work.run(case, ranks=ranks)
    assert "multigrid" in result.stdout
    assert_eigenvalues(result, modes.eigenvalues)
    assert_posterior(result.probes, at_probes)
    assert result.summary["log_evidence"] == pytest.approx(posterior.log_evidence, abs=0.1)


@pytest.mark.parametrize("ranks", [1, 2])
def test_multigrid_gives_the_direct_solver_s_conductivity(work, ranks):
    case = plate_case({"inference": {"method": "laplace"},
                       "prior": {"kind": "regions", "blocks": [2, 2]},
                       "output.probes": work.table("points.csv", [[0.2, 0.3], [0.8, 0.6]])})
    found = work.run(changed(case, {"parallel": {"solver": "multigrid", "ranks_per_solve": ranks}}),
                     ranks=ranks)
    assert_posterior(found.probes, work.run(case).probes, mean=1e-3, sd=1e-3)


@pytest.mark.parametrize("ranks", [2, 3])
def test_scalapack_gives_the_closed_form(work, ranks):
    # ScaLAPACK factors the precision from 1500 modes on. A rough prior and an early time let the
    # data reach all of them, so that no block of the matrix is trivial.
    case, _, posterior, at_probes = box_problem(work, [1.0], 1500, 0.6, 1e-8, 400)
    result = work.run(changed(case, {"mesh.cells": 700, "mesh.degree": 8}), ranks=ranks)
    assert (result.summary["modes"], result.summary["ranks"]) == (1500, ranks)
    assert_posterior(result.probes, at_probes, mean=1e-3, sd=1e-3)
    assert result.summary["log_evidence"] == pytest.approx(posterior.log_evidence, abs=0.01)
    np.testing.assert_allclose(np.diag(result.array("coefficient_covariance")),
                               np.diag(posterior.covariance), rtol=1e-3)


LINKED_HEAT = {"model": {"kind": "heat", "conductivity": 1, "time": 0.01}, "data.sigma": 0.2,
               "prior": {"kind": "series", "alpha": 2, "sd": 1, "modes": 6, "link": "softplus"},
               "mesh.degree": 2, "truth.field": "1 + x*y"}


@pytest.mark.parametrize("method, model", [("pcn", {}), ("hmc", {}), ("mala", LINKED_HEAT)],
                         ids=["poisson-pcn", "poisson-hmc", "heat-mala"])
def test_chains_on_a_two_by_two_grid(work, method, model):
    # Shared solves round differently, so the chains are short and the match is not exact. Three
    # chains divide unevenly between the two groups.
    case = plate_case({
        **model, "output.probes": work.table("points.csv", [[0.1, 0.2], [0.5, 0.5], [0.9, 0.7]]),
        "inference": {"method": method, "chains": 3, "warmup": 10, "steps": 20},
        "functional": [{"name": "total", "weight": 1},
                       {"name": "heat", "weight": "x", "of": "state"}]})
    alone = work.run(case)
    grid = work.run(changed(case, {"parallel.ranks_per_solve": 2}), ranks=4)
    assert (grid.summary["ranks"], grid.summary["ranks_per_solve"]) == (4, 2)
    assert moves(alone).any(axis=1).all()
    for name in ("coefficients", "probes", "total", "heat"):
        np.testing.assert_allclose(*(draws(run, f"posterior/{name}") for run in (grid, alone)),
                                   rtol=1e-6, atol=1e-7, err_msg=name)
    for name in ("sections/1/mean", "sections/1/sd", "data/prediction"):
        np.testing.assert_allclose(grid.array(name), alone.array(name), rtol=1e-6, err_msg=name)
    assert grid.summary["error"] == pytest.approx(alone.summary["error"], rel=1e-6)
