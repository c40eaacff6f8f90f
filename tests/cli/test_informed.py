"""Laplace's approximation and the samplers that build on it, against known posteriors."""

import numpy as np
import pytest

from linear_rod import PRIORS, heat_rod, matern, regression
from sampling import (STANDARD_ERRORS, assert_moments, assert_same_draws, average, draws,
                      plate_case, rod_case, settings)
from support import assert_posterior, changed, read_csv, reference, third_party

METHODS = ["hmc", "nuts", "pcn", "mala"]
# The blocks whose published means are good to 0.02%.
PRECISE = [*range(2, 7), 9, 10, 15, 16, 17, 23, 24, 31, 32, 39, 40, 47, 48, 55, *range(57, 64)]


@pytest.mark.parametrize("vector", range(7))
def test_aristoff_bangerth_forward_solve(work, vector):
    folder = third_party("aristoff_bangerth")
    theta, expected = (np.array((folder / "testing" / name).read_text().split(), dtype=float)
                       for name in (f"input.{vector}.txt", f"output.{vector}.z.txt"))
    result = work.run(folder / "case.toml", *settings("truth", field=theta.tolist()),
                      *settings("data", sigma=0), command="simulate")
    np.testing.assert_allclose(read_csv(result.folder / "observations.csv")["value"], expected,
                               rtol=1e-8)


def test_a_conductivitys_default_mesh_agrees_with_a_much_finer_one(work):
    case = {"mesh": {"shape": "box", "upper": [1, 1]}, "model": {"kind": "poisson"},
            "prior": {"alpha": 2, "sd": 1}, "data": {"sigma": 0.001},
            "truth": {"field": "1 + 0.5*cos(2*x - 4*y)", "points": 64},
            "inference": {"method": "laplace"}}
    default, fine = (work.run(changed(case, mesh))
                     for mesh in ({}, {"mesh.cells": 12, "mesh.degree": 6}))
    assert fine.summary["unknowns"] > 3 * default.summary["unknowns"]
    for section in "sections/1", "sections/2":
        gap = default.array(f"{section}/latent_mean") - fine.array(f"{section}/latent_mean")
        assert np.all(abs(gap) <= 0.05 * fine.array(f"{section}/latent_sd") + 1e-9)


def test_aristoff_bangerth_posterior_means(work):
    expected = read_csv(third_party("aristoff_bangerth/posterior_means.csv"))[PRECISE]
    result = work.run(third_party("aristoff_bangerth/case.toml"))
    assert result.summary["method"] == "hmc" and result.summary["sampler"]["converged"]
    found, error = average(np.exp(draws(result, "posterior/probes")[..., PRECISE]))
    np.testing.assert_allclose(result.probes["mean"][PRECISE], found, rtol=1e-9)
    np.testing.assert_array_less(error, 0.02 * expected["mean"])
    np.testing.assert_array_less(np.abs(found - expected["mean"]),
                                 STANDARD_ERRORS * np.hypot(error, expected["two_sigma"] / 2))


@pytest.mark.parametrize("chosen", [{}, {"method": "nuts"},
                                    {"method": "pcn", "reference": "laplace"},
                                    {"method": "mala", "reference": "laplace"}],
                         ids=lambda chosen: chosen.get("method", "default"))
def test_rod_of_400_nodes_matches_the_reference(work, chosen):
    expected = read_csv(reference("poisson_1d/expected_probes.csv"))
    result = work.run(reference("poisson_1d/case.toml"), *settings("mesh", cells=399),
                      *settings("inference", ess=4000, **chosen))
    sampler = result.summary["sampler"]
    assert (sampler["method"], sampler["reference"]) == (chosen.get("method", "hmc"), "laplace")
    assert sampler["converged"]
    assert_moments(draws(result, "posterior/probes"), expected["latent_mean"],
                   expected["latent_sd"], ess=2500, reference_error=expected["mcse"])


@pytest.mark.parametrize("gaussian", ["prior", "laplace"])
@pytest.mark.parametrize("method", METHODS)
def test_flat_likelihood_returns_the_prior(work, method, gaussian):
    x = np.array([0, 0.125, 0.33, 0.52, 1])
    result = work.run(rod_case({
        "prior.nu": 2.5, "prior.mean": "1 + x", "data.sigma": 1e9, "truth.sigma": 0,
        "inference": {"method": method, "reference": gaussian, "ess": 4000}, "functional": [],
        "output.probes": work.table("points.csv", x)}))
    latent = draws(result, "posterior/probes")
    assert_moments(latent, 1 + x, 1, ess=2500)
    centred = latent - (1 + x)
    found, error = average(centred[..., 1:] * centred[..., :-1])
    np.testing.assert_array_less(np.abs(found - np.diag(matern(x), 1)), STANDARD_ERRORS * error)


@pytest.mark.parametrize("method", ["conjugate", "laplace"])
@pytest.mark.parametrize("prior", PRIORS)
def test_linear_heat_is_gaussian_process_regression(work, prior, method):
    keys, joint = PRIORS[prior]
    mean, variance, log_evidence = regression(joint, 0.05)
    chosen = {} if method == "conjugate" else {"inference.method": method}
    result = work.run(heat_rod(work, keys, chosen))
    assert result.summary["method"] == method
    assert "approximation" not in result.warnings
    assert_posterior(result.probes, {"mean": mean, "sd": np.sqrt(variance)})
    assert result.summary["log_evidence"] == pytest.approx(log_evidence, abs=0.02)


def test_laplace_equals_the_conjugate_posterior(work):
    exact, laplace = (work.run(heat_rod(work, PRIORS["series"][0], {"inference.method": method}))
                      for method in ("conjugate", "laplace"))
    assert_posterior(laplace.probes, exact.probes, mean=1e-3, sd=1e-3)
    assert_posterior(*(result.summary["functionals"]["average"] for result in (laplace, exact)),
                     mean=1e-3, sd=1e-3)
    assert laplace.summary["laplace"]["log_weight_sd"] < 1e-3
    assert laplace.summary["laplace"]["effective_fraction"] == pytest.approx(1)


def test_laplace_says_how_good_an_approximation_it_is(work):
    wide, narrow = (work.run(rod_case({"inference": {"method": "laplace"}, "prior.sd": sd}))
                    for sd in (1, 0.05))
    for result in (wide, narrow):
        assert "approximation" in result.warnings
        assert not (result.folder / "chains.nc").exists()
    assert "a good fit" in narrow.warnings and "a good fit" not in wide.warnings
    assert (0 < narrow.summary["laplace"]["log_weight_sd"] < 0.5
            < wide.summary["laplace"]["log_weight_sd"])


@pytest.mark.parametrize("link", ["softplus", "exp"])
def test_linked_heat_is_positive_and_samplers_agree(work, link):
    results = [work.run(heat_rod(work, PRIORS["matern"][0], {
        "prior.link": link, "data.sigma": 0.2, "output.draws": 200,
        "inference": {"method": method, "ess": 1500}})) for method in ("hmc", "pcn")]
    for result in results:
        assert result.probes["lower"].min() > 0
        assert result.array("sections/1/draws").min() > 0
    for name in ("posterior/probes", "posterior/average"):
        values = [draws(result, name) for result in results]
        centre = values[0].mean(axis=(0, 1))
        for power in (1, 2):
            (first, first_error), (second, second_error) = (
                average((chains - centre)**power) for chains in values)
            np.testing.assert_array_less(np.abs(first - second),
                                         STANDARD_ERRORS * np.hypot(first_error, second_error))


@pytest.mark.parametrize("changes", [{}, {"data.sigma": "infer", "truth.sigma": 0.03,
                                          "prior.scale": "infer"}], ids=["known", "inferred"])
def test_hmc_draws_do_not_depend_on_the_ranks(work, changes):
    case = rod_case({"inference": {"method": "hmc", "steps": 100}, **changes})
    alone = work.run(case)
    for ranks in (2, 3):
        assert_same_draws(alone, work.run(case, ranks=ranks))


def test_two_ranks_a_solve(work):
    case = plate_case({"mesh.cells": [4, 4], "prior.sd": 0.5, "inference": {"method": "laplace"},
                       "output.probes": work.table("points.csv", [[0.3, 0.4], [0.9, 0.8]])})

    def alone_and_shared(case):
        shared = work.run(changed(case, {"parallel.ranks_per_solve": 2}), ranks=2)
        assert shared.summary["ranks_per_solve"] == 2
        return work.run(case), shared

    alone, shared = alone_and_shared(case)
    assert_posterior(shared.probes, alone.probes, mean=1e-3, sd=1e-3)
    # At a fixed step the chains follow each other, which is a sharper test than their moments.
    alone, shared = alone_and_shared(changed(case, {
        "inference": {"method": "hmc", "step": 0.3, "warmup": 0, "steps": 30}}))
    assert alone.summary["sampler"]["acceptance"] > 0.5
    np.testing.assert_allclose(*(draws(result, "posterior/probes") for result in (alone, shared)),
                               rtol=0, atol=1e-6)
