"""The routes that only large runs take by default: multigrid, ScaLAPACK, and a full grid."""

import os
import re

import numpy as np
import pytest

from closed_forms import BoxModes, Posterior, series_variances
from sampling import draws, moves, plate_case
from support import assert_eigenvalues, assert_posterior, changed, small_case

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
    assert "found 0 missed eigenvalues" in result.stdout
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


@pytest.mark.parametrize("ranks, readings", [(2, 400), (3, 400), (2, 100)])
def test_scalapack_and_the_space_of_the_data_give_the_closed_form(work, ranks, readings):
    # The posterior is spread from 1000 modes on. A rough prior and an early time let the data reach
    # all of them, so that no block of the matrix is trivial.
    case, _, posterior, at_probes = box_problem(work, [1.0], 1000, 0.6, 1e-8, readings)
    result = work.run(changed(case, {"mesh.cells": 500, "mesh.degree": 8}), ranks=ranks)
    assert (result.summary["modes"], result.summary["ranks"]) == (1000, ranks)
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


def test_a_failed_solve_in_a_chain_is_a_rejection(work):
    """Plain CG takes the more iterations, the wilder the conductivity is."""
    case = plate_case({"parallel.solver": "multigrid",
                       "prior": {"kind": "regions", "blocks": 4, "sd": 3},
                       "mesh.cells": 8, "data.sigma": 100, "inference": {
                           "method": "pcn", "chains": 1, "warmup": 0, "steps": 40, "step": 1,
                           "start": "mean"}})
    plain = ["--", "-pc_type", "none", "-ksp_converged_reason"]
    free = work.run(case, *plain)
    counts = [int(count) for count in re.findall(r"iterations (\d+)", free.stdout)]
    limited = work.run(case, *plain, "-ksp_max_it", int(np.median(counts)))
    assert "DIVERGED_ITS" in limited.stdout
    assert 0 < moves(limited).sum() < moves(free).sum()


@pytest.mark.parametrize("ranks, flags, said", [
    (1, ["--set", "parallel.eigensolver=slepc", "--", "-eps_view"], "krylovschur"),
    (2, ["--set", "parallel.ranks_per_solve=2", "--", "-eps_view"], "spectrum slicing"),
    (3, ["--set", "parallel.ranks_per_solve=1", "--", "-eps_view"], "spectrum slicing"),
    (1, ["--set", "parallel.solver=multigrid", "--", "-eps_view"], "lobpcg"),
    (1, ["--", "-eps_type", "gd", "-eps_view"], "type: gd"),
    (1, ["--", "-eps_type", "arnoldi", "-eps_view"], "type: arnoldi"),
    (2, ["--set", "parallel.ranks_per_solve=2", "--", "-eps_type", "lobpcg", "-st_pc_type", "gamg",
         "-eps_view"], "type: gamg")])
def test_slepc_gives_the_closed_form(work, ranks, flags, said):
    """A square has repeated eigenvalues, of which a single Krylov sequence sees one copy."""
    case, modes, _, at_probes = box_problem(work, [1, 1], 13, 2, 0.004, 60)
    result = work.run(changed(case, {"mesh.cells": 6, "mesh.degree": 5}), *flags, ranks=ranks)
    assert said in result.stdout and result.warnings == ""
    assert_eigenvalues(result, modes.eigenvalues)
    assert_posterior(result.probes, at_probes)


def test_slepc_s_slices_match_the_block_solver_s(work):
    mesh = {"shape": "ellipse", "semi_axes": [1, 0.7], "size": 0.2, "degree": 4}
    block = work.basis(mesh, 150).eigenvalues
    slepc = work.basis(mesh, 150, "--set", "parallel.eigensolver=slepc",
                       "--set", "parallel.ranks_per_solve=1", ranks=2).eigenvalues
    assert slepc == pytest.approx(block, rel=1e-9)


def test_multigrid_finds_more_copies_than_a_block_has_columns(work):
    squares = "".join(f"Rectangle({k + 1}) = {{{2 * k}, 0, 0, 1, 1}};\n" for k in range(11))
    mesh = work.gmsh(f'SetFactory("OpenCASCADE");\n{squares}Transfinite Curve{{:}} = 4;\n'
                     "Transfinite Surface{:};\nRecombine Surface{:};\n", "-2")
    result = work.basis({"file": mesh, "degree": 4}, 12, "--set", "parallel.solver=multigrid")
    assert result.eigenvalues[:12] / np.pi**2 == pytest.approx([2] * 11 + [5], rel=1e-4)


@pytest.mark.parametrize("solver, said", [("direct", "sparse LDL' factor"),
                                          ("multigrid", "type: cg")])
def test_petsc_shows_its_solver_and_the_stages(work, solver, said):
    case = changed(box_problem(work, [1, 0.7], 6, 2, 0.004, 60)[0], {"parallel.solver": solver})
    result = work.run(case, "--", "-ksp_view", "-log_view", ranks=2)
    assert said in result.stdout and result.warnings == ""
    for stage in ("mesh", "eigenbasis", "forward", "posterior", "output"):
        assert re.search(f"Event Stage \\d+: {stage}", result.stdout)


def test_options_that_nothing_used_are_named(work):
    result = work.run(small_case(), "--", "-ksp_rtoll", "1e-3", "-pc_type", "gamg", ranks=2)
    assert "Nothing used the PETSc options -ksp_rtoll, -pc_type" in result.warnings


SUBDIVIDED = """SetFactory("OpenCASCADE");
Rectangle(1) = {0, 0, 0, 1, 0.7};
Mesh.MeshSizeMax = 0.3;"""


@pytest.mark.parametrize("ranks, per_solve", [(1, 1), (3, 3), (4, 2), (5, 5)])
def test_a_mesh_is_subdivided_and_stored_in_parts(work, ranks, per_solve):
    case, modes, _, at_probes = box_problem(work, [1, 0.7], 6, 2, 0.004, 60)
    mesh = {"file": work.gmsh(SUBDIVIDED, "-2"), "subdivide": 4, "degree": 3}
    case = changed(case, {"mesh": mesh, "output.keep_basis": True})
    first = work.run(case, "--set", f"parallel.ranks_per_solve={per_solve}", ranks=ranks)
    assert first.summary["cells"] % 16 == 0
    assert_eigenvalues(first, modes.eigenvalues)
    assert_posterior(first.probes, at_probes)
    again = work.run(case, "--reuse", first.folder, "--set", "parallel.ranks_per_solve=2", ranks=2)
    assert "basis:" in again.stdout and "columns read from the checkpoint" in again.stdout
    assert_posterior(again.probes, first.probes, mean=1e-6, sd=1e-6)


@pytest.mark.parametrize("mesh", [{"shape": "box", "upper": [1, 1], "cells": 560},
                                  {"shape": "ellipse", "semi_axes": [1, 1], "size": 0.0048}])
def test_a_large_shape_has_the_same_mesh_on_any_ranks(work, mesh):
    case = small_case({"mesh": {**mesh, "degree": 1}})
    lines = [work.run(case, "--set", f"parallel.ranks_per_solve={ranks}", command="check",
                      ranks=ranks).stdout.splitlines()[0] for ranks in (1, 2)]
    assert lines[0] == lines[1] and int(lines[0].split()[1]) > 300000


def test_ranks_share_a_solve_where_that_is_faster(work):
    def layout(changes):
        said = work.run(small_case(changes), command="check", ranks=2).stdout
        assert re.search(r"time: about [\d.]+ (s|min|h)", said)
        return int(re.search(r"ranks_per_solve = (\d)", said)[1])

    block = {"mesh": {"shape": "box", "upper": [1, 1, 1], "cells": 12, "degree": 3}}
    assert layout(block) == min(os.cpu_count(), 2)
    assert layout({**block, "model": {"kind": "poisson"}, "truth.field": 1}) == 1
    assert layout({}) == 1
