"""Posteriors with several modes, divergent trajectories and heavy tails, at default settings."""

import h5py
import numpy as np
import pytest

from sampling import (STANDARD_ERRORS, assert_moments, assert_same_draws, draws, rod_case,
                      settings)
from support import MPIEXEC, PROGRAM, ROOT, Result, changed, execute, read_csv, third_party

SECOND_MODE = ROOT / "tests/faults/second_mode/case.toml"
# One reading of a rod with a unit source and ends at zero, just left of where its two parts meet.
# It fixes the larger conductivity, but hardly says which that is.
SENSOR, READING, SIGMA = 0.4995, 0.0006247, 3.1e-5


def rod_reading(logs, x):
    """The exact solution at x, for equally long parts with these log conductivities."""
    edges = np.linspace(0, 1, len(logs) + 1)

    def integral(power, end):
        return sum(np.exp(-log) * (min(b, end)**power - min(a, end)**power) / power
                   for log, a, b in zip(logs, edges, edges[1:]))

    return integral(2, 1) / integral(1, 1) * integral(1, x) - integral(2, x)


def left_moments(log_likelihood):
    """The mean and sd of the left part's log conductivity, and the chance that it is the larger."""
    grid = np.arange(-5, 8, 0.01)
    left, right = np.meshgrid(grid, grid, indexing="ij")
    logs = log_likelihood([left, right]) - (left**2 + right**2) / 2
    weights = np.exp(logs - logs.max())
    mean = np.average(left, weights=weights)
    return (mean, np.sqrt(np.average((left - mean)**2, weights=weights)),
            np.average(left > right, weights=weights))


def one_reading(x):
    return left_moments(lambda logs: -((rod_reading(logs, x) - READING) / SIGMA)**2 / 2)


def assert_left(result, mean, sd, left_weight):
    assert result.summary["sampler"]["converged"]
    assert_moments(draws(result, "posterior/log_left"), mean, sd, ess=200)
    assert max(result.summary["mode_weights"]) == pytest.approx(
        max(left_weight, 1 - left_weight),
        abs=STANDARD_ERRORS * np.sqrt(left_weight * (1 - left_weight) / 400))


@pytest.mark.parametrize("flags", [
    *(["--set", f"seed={seed}"] for seed in range(3)),
    *(settings("inference", method=method) for method in ("nuts", "mala", "pcn"))], ids=str)
def test_both_modes_get_their_weights(work, flags):
    exact = one_reading(SENSOR)
    assert exact == pytest.approx((4.61, 2.32, 0.74), abs=0.01)
    result = work.run(SECOND_MODE, *flags)
    assert_left(result, *exact)
    assert result.warnings == ""


@pytest.mark.parametrize("x", [0.4995, 0.5, 0.502])
def test_the_weights_follow_the_sensor(work, x):
    table = work.folder / work.table("reading.csv", [x], value=[READING])
    assert_left(work.run(SECOND_MODE, "--set", f"data.file={table}"), *one_reading(x))


def test_both_modes_with_an_unknown_noise(work):
    values = READING + SIGMA * np.tile([-1.5, -0.5, 0.5, 1.5], 3)
    table = work.table("readings.csv", np.full(12, SENSOR), value=values, sigma=np.full(12, SIGMA))

    def log_likelihood(logs):
        squares = (12 * (rod_reading(logs, SENSOR) - READING)**2) / SIGMA**2 + 15
        return np.log(1e-300 + sum(np.exp(-t * t / 2 - squares / 100**t / 2) / 10**(12 * t)
                                   for t in np.arange(-0.5, 1, 0.05)))

    result = work.run(SECOND_MODE, *settings("data", file=work.folder / table, sigma="infer"))
    assert_left(result, *left_moments(log_likelihood))


def test_laplace_mixes_the_modes(work):
    mean, sd, weight = one_reading(SENSOR)
    result = work.run(SECOND_MODE, *settings("inference", method="laplace"))
    assert result.summary["laplace"]["converged"]
    assert "each of 2 modes" in result.warnings
    # Neither mode is quite Gaussian.
    assert result.summary["mode_weights"] == pytest.approx([weight, 1 - weight], abs=0.07)
    found = result.summary["functionals"]["log_left"]
    assert (found["mean"], found["sd"]) == pytest.approx((mean, sd), abs=0.15 * sd)
    assert found["lower"] < 1 and 5.9 < found["median"] < 6


@pytest.mark.parametrize("scale", [[], ["--set", "prior.scale=infer"]], ids=["known", "inferred"])
def test_draws_between_modes_depend_neither_on_the_ranks_nor_on_a_resume(work, scale):
    def flags(steps):
        return [*scale, *settings("inference", chains=4, warmup=60, steps=steps)]

    alone = work.run(SECOND_MODE, *flags(60))
    assert len(alone.summary["mode_weights"]) == 2
    work.run(SECOND_MODE, *flags(10), output="broken", ranks=2)
    resumed = work.run(SECOND_MODE, *flags(60), "--resume", output="broken", ranks=3)
    assert "search for modes" not in resumed.stdout
    assert_same_draws(alone, resumed)


def test_the_search_with_two_ranks_a_solve(work):
    result = work.run(SECOND_MODE, *settings("parallel", ranks_per_solve=2),
                      *settings("inference", method="laplace"), ranks=2)
    alone = work.run(SECOND_MODE, *settings("inference", method="laplace"))
    assert result.summary["mode_weights"] == pytest.approx(alone.summary["mode_weights"], abs=1e-4)


@pytest.mark.parametrize("ranks_per_solve", [1, 2])
def test_ranks_that_round_differently_take_the_same_branches(work, ranks_per_solve):
    case = rod_case({"mesh.cells": 150, "inference": {"method": "laplace"}, "data.sigma": "infer",
                     "truth.sigma": 1e-3, "prior.scale": "infer"})
    alone = work.run(case)
    run = [PROGRAM, "run", "case.toml", "-o", "mixed",
           *settings("parallel", ranks_per_solve=ranks_per_solve)]
    done = execute([*MPIEXEC, "-n", 1, *run, ":", "-n", 1, "env", "EIGENBAYES_SIMD=baseline",
                    "OPENBLAS_CORETYPE=Nehalem", *run], work.folder)
    assert done.returncode == 0, done.stderr
    mixed = Result(0, "", "", work.folder / "mixed")
    for key in ("sigma", "scale", "log_evidence"):
        assert mixed.summary[key] == pytest.approx(alone.summary[key], rel=1e-2)


def test_divergences_shorten_the_step(work):
    case = third_party("everyday/aquifer.toml")
    result = work.run(case, *settings("mesh", cells=8, degree=1), *settings("prior", sd=4))
    sampler = result.summary["sampler"]
    assert sampler["converged"] and sampler["retunings"] > 0
    assert sampler["divergences"] <= 0.005 * sampler["steps"] * sampler["chains"]
    assert "diverged" not in result.warnings
    diverging = draws(result, "sample_stats/diverging")
    assert (diverging.shape[1], diverging.sum()) == (sampler["steps"], sampler["divergences"])


def test_a_heavy_tail_is_marked_in_every_output(work):
    # The readings say nothing, so the left part is log-normal with the median 1 and the mean 90.
    result = work.run(rod_case({
        "prior": {"kind": "regions", "blocks": [2], "sd": 3}, "data.sigma": 1e9, "inference": {},
        "output.probes": work.table("points.csv", [0.25]),
        "functional": [{"name": "left", "weight": "2*(x<0.5)"},
                       {"name": "log_left", "weight": "2*(x<0.5)", "of": "latent"}]}))
    left, log_left = result.summary["functionals"].values()
    assert (left["mean_reliable"], left["sd_reliable"]) == (False, False) and left["pareto_k"] > 0.6
    assert (log_left["mean_reliable"], log_left["sd_reliable"]) == (True, True)
    error = 3 * np.sqrt(np.pi / 2 / left["ess"])
    assert np.log(left["median"]) == pytest.approx(0, abs=STANDARD_ERRORS * error)
    assert result.probes["median"] == pytest.approx(left["median"])
    assert result.probes["mean_reliable"] == 0
    assert not result.array("sections/1/sd_reliable").any()
    with h5py.File(result.folder / "fields.hdf", "r") as file:
        assert not file["VTKHDF/CellData/mean_reliable"][...].any()
    line = next(line for line in result.stdout.splitlines() if line.startswith("  left"))
    assert line.split()[1] == "median" and "(unreliable)" in line
    assert 'unreliable for "left", 1 of the probes' in result.warnings

    assert work.call("report", result.folder).returncode == 0
    page = (result.folder / "report.html").read_text(encoding="utf-8")
    for words in ("has a heavy tail and the median", "(unreliable)", "the line is the median"):
        assert words in page


def test_a_tail_that_no_draw_shows(work):
    published = read_csv(third_party("aristoff_bangerth/posterior_means.csv"))
    result = work.run(third_party("aristoff_bangerth/case.toml"), "--set", "seed=1")
    probes = result.probes
    assert probes["mean_reliable"][18] == 0
    # The blocks whose published means are good to 0.02% have light tails.
    assert probes["mean_reliable"][published["two_sigma"] < 2e-4 * published["mean"]].all()
    unmarked = probes["mean_reliable"] == 1
    assert np.all(np.abs(np.log(probes["mean"] / published["mean"]))[unmarked] < np.log(1.6))


@pytest.mark.parametrize("method", ["conjugate", "laplace"])
def test_a_gaussian_posterior_has_exact_medians(work, method):
    case = rod_case({"inference": {"method": method}, "output.probes": work.table("p.csv", [0.3])})
    if method == "conjugate":
        case = changed(case, {"model": {"kind": "heat", "conductivity": 1, "time": 0.01}})
    probes = work.run(case).probes
    link = np.exp if method == "laplace" else np.asarray
    assert probes["median"] == pytest.approx(link(probes["latent_mean"]))


def test_a_study_counts_its_replicates_warnings_through_a_resume(work):
    case = rod_case({"inference": {"method": "laplace"}, "prior.sd": 0.05})

    def study(replicates, *flags, **options):
        return work.run(case, "--replicates", replicates, *flags, command="study", **options)

    whole = study(5)
    (warning,) = whole.summary["warnings"]
    assert "5 of 5 replicates warned" in warning and "a good fit" in warning
    study(2, output="broken", ranks=2)
    assert study(5, "--resume", output="broken", ranks=3).warnings == whole.warnings
    assert "3 of 3 replicates" in study(3, "--resume", output="broken").warnings


def test_laplace_says_when_it_has_not_converged(work):
    # With the identity link, a wide prior has its mode where a conductivity is all but zero.
    case = rod_case({"inference": {"method": "laplace"}, "prior.link": "identity", "prior.mean": 1,
                     "prior.sd": 30, "truth.field": "1 + 200*(x > 0.5)", "data.sigma": 1e-6})
    result = work.attempt(case)
    assert result.status == 3, result.stdout + result.stderr
    assert not result.summary["laplace"]["converged"]
    assert "NOT CONVERGED" in result.stdout
    study = work.attempt(case, "--replicates", 2, command="study")
    assert study.status == 3
    assert read_csv(study.folder / "study.csv")["converged"] < 1
    assert "of 2 replicates have not converged" in study.warnings
