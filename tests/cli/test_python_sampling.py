"""Chains on models that are written in Python."""

import os
import signal

import numpy as np
import pytest

from package import eb, run_script
from support import read_csv, reference

from conductivity import NODES, READINGS, SIGMA, pressures, prior  # isort: skip

RANDOM = np.random.default_rng(5)
MATRIX = RANDOM.normal(size=(30, 4))
DATA = MATRIX @ [0.5, -1, 2, 0] + 0.3 * RANDOM.normal(size=30)
MEAN, SD = np.array([0, 0, 1, 0]), np.array([1, 2, 1, 0.1])


def exact(sigma):
    """The posterior's mean and covariance, and the log evidence."""
    spread = (MATRIX * SD ** 2) @ MATRIX.T + np.diag(np.resize(sigma, 30) ** 2)
    gain = (MATRIX * SD ** 2).T @ np.linalg.inv(spread)
    gap = DATA - MATRIX @ MEAN
    return (MEAN + gain @ gap, np.diag(SD ** 2) - gain @ MATRIX * SD ** 2,
            -(gap @ np.linalg.solve(spread, gap) + np.linalg.slogdet(spread)[1]) / 2)


def forward(u):
    return np.einsum("ij,...j", MATRIX, u)


def potential(u):
    return np.square((forward(u) - DATA) / 0.3).sum(axis=-1) / 2


def gradient(u):
    return adjoint(u, (forward(u) - DATA) / 0.3 ** 2)


def adjoint(u, weights):
    return np.einsum("ij,...i", MATRIX, weights)


READ = {"forward": forward, "data": DATA, "sigma": 0.3}
MODELS = {"forward": READ, "adjoint": {**READ, "gradient": adjoint},
          "nuts": {**READ, "gradient": adjoint, "method": "nuts"},
          "potential": {"potential": potential},
          "gradient": {"potential": potential, "gradient": gradient},
          "both": {"potential": lambda u: (potential(u), gradient(u)), "gradient": True}}


def sample(**options):
    return eb.sample(eb.GaussianPrior.independent(MEAN, SD), **options)


def assert_moments(posterior, mean, sd):
    error = 4 / np.sqrt(posterior.summary["sampler"]["ess_min"])
    assert posterior.converged
    assert np.abs((posterior.mean - mean) / sd).max() < error
    assert posterior.sd == pytest.approx(sd, rel=error)


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_each_form_of_a_linear_model_gives_the_closed_form(model):
    mean, covariance, _ = exact(0.3)
    posterior = sample(**model, vectorized=True, quantities={"sum": np.sum})
    assert_moments(posterior, mean, np.sqrt(np.diag(covariance)))
    np.testing.assert_allclose(posterior.draws.sum(axis=2), posterior.chains["sum"])
    one_by_one = sample(**model, quantities={"sum": np.sum})
    np.testing.assert_allclose(one_by_one.draws, posterior.draws, atol=1e-6)


def test_a_vectorized_model_gets_all_chains_at_once():
    sizes = []
    sample(**{**READ, "forward": lambda u: sizes.append(len(u)) or forward(u)}, vectorized=True,
           chains=7, steps=1000)
    assert sizes.count(7) >= 1400 and len(sizes) < 1.3 * sizes.count(7)


@pytest.mark.parametrize("more", [{}, {"vectorized": True, "gradient": adjoint}])
def test_an_inferred_sigma_matches_quadrature(more):
    sigmas = np.geomspace(0.1, 1, 200)
    means, covariances, evidence = map(np.array, zip(*map(exact, sigmas)))
    weights = np.exp(evidence - np.log10(sigmas / (0.1 * DATA.std())) ** 2 / 2)
    weights /= weights.sum()
    mean = weights @ means
    variance = weights @ (np.diagonal(covariances, axis1=1, axis2=2) + (means - mean) ** 2)
    posterior = sample(**{**READ, "sigma": "infer"}, **more, ess=2000)
    assert_moments(posterior, mean, np.sqrt(variance))
    found = posterior.estimates["sigma"]
    assert found["mean"] == pytest.approx(weights @ sigmas, abs=4 * found["mcse"])


def test_the_fit_is_checked():
    assert sample(**READ).warnings == []
    assert "cannot explain the data" in sample(**{**READ, "sigma": 0.1}).warnings[0]
    spoilt = DATA + 1.6 * (np.arange(30) == 11)
    assert "point 12" in sample(**{**READ, "data": spoilt}).warnings[0]
    assert "inform nothing" in sample(**{**READ, "forward": lambda u: DATA}).warnings[0]


@pytest.mark.parametrize("seed", range(3))
def test_the_tutorials_posterior_takes_few_calls(seed):
    calls = []
    posterior = eb.sample(prior(), forward=lambda u: calls.append(0) or pressures(u),
                          data=READINGS, sigma=SIGMA, ess=1000, seed=seed)
    ess = posterior.summary["sampler"]["ess_min"]
    assert posterior.converged and len(calls) <= 25 * ess
    expected = read_csv(reference("poisson_1d/expected_probes.csv"))
    mean, sd = (np.interp(expected["x"], NODES, part) for part in (posterior.mean, posterior.sd))
    assert np.abs((mean - expected["latent_mean"]) / expected["latent_sd"]).max() < 4 / np.sqrt(ess)
    assert sd == pytest.approx(expected["latent_sd"], rel=4 / np.sqrt(ess))


@pytest.mark.parametrize("vectorized", [False, True])
def test_two_modes_get_their_weights_without_a_gradient(vectorized):
    posterior = eb.sample(eb.GaussianPrior.independent([0.4] + [0] * 11, 1), data=[1], sigma=0.05,
                          forward=lambda u: u[..., :1] ** 2, vectorized=vectorized)
    grid = np.linspace(-2, 2, 4001)
    density = np.exp(-(grid - 0.4) ** 2 / 2 - ((grid ** 2 - 1) / 0.05) ** 2 / 2)
    assert (posterior.draws[..., 0] > 0).mean() == pytest.approx(
        density[grid > 0].sum() / density.sum(), abs=4 * 0.5 / np.sqrt(400))


def test_a_failed_solve_is_a_rejection():
    posterior = eb.sample(eb.GaussianPrior.independent(0.5, 1), data=[0.0], sigma=1,
                          forward=lambda u: np.where(u > 0, u - 0.5, np.nan), ess=2000)
    assert posterior.draws.min() > 0 and posterior.summary["sampler"]["failed_solves"] > 0


@pytest.mark.parametrize("number, raised", [(signal.SIGINT, KeyboardInterrupt),
                                            (signal.SIGUSR1, eb.Interrupted)])
def test_a_signal_saves_the_chains_and_they_resume(work, number, raised):
    calls = []

    def signalling(u):
        calls.append(0)
        if len(calls) == 9000:
            os.kill(os.getpid(), number)
        return forward(u)

    options = {**READ, "forward": signalling, "steps": 8000, "output": work.folder / "out"}
    with pytest.raises(raised):
        sample(**options)
    resumed = sample(**options, resume=True)
    assert len(calls) < 1.2 * resumed.summary["sampler"]["solves"]
    np.testing.assert_array_equal(resumed.draws, sample(**READ, steps=8000).draws)
    np.testing.assert_array_equal(eb.load(work.folder / "out").draws, resumed.draws)
    assert "traces" in resumed.figures()
    with pytest.raises(eb.InputError, match="cannot resume"):
        sample(**{**options, "data": DATA + 1}, resume=True)


@pytest.mark.parametrize("options, message", [
    ({"forward": lambda u: u}, r"forward returned the shape \(4,\). It must return 30 real"),
    ({"forward": lambda u: None}, "forward returned None"),
    ({"forward": lambda u: DATA * 1j}, "30 real numbers"),
    ({"forward": lambda u: forward(u).T, "vectorized": True}, "for each of its"),
    ({"sigma": None}, "sigma is missing"), ({"sigma": [1, 2]}, "one for each of the 30"),
    ({"data": DATA * np.nan}, "all finite"), ({"potential": potential}, "either forward"),
    ({"method": "hmc"}, "needs the potential's gradient"), ({"steps": 1.5}, "whole number")])
def test_a_bad_model_is_named(options, message):
    with pytest.raises(eb.InputError, match=message):
        sample(**{**READ, **options})


def test_draws_do_not_depend_on_the_ranks(work):
    for ranks in (1, 2, 3):
        run_script(work, f"""
            from conductivity import *
            np.save("{ranks}.npy", eb.sample(prior(), forward=pressures, data=READINGS, sigma=SIGMA,
                                             vectorized=True, steps=200).draws)""", ranks)
    for ranks in (2, 3):
        np.testing.assert_array_equal(np.load(work.folder / f"{ranks}.npy"),
                                      np.load(work.folder / "1.npy"))


@pytest.mark.parametrize("factor", [1, -1, 2])
def test_a_wrong_gradient_is_named(factor):
    posterior = eb.sample(eb.GaussianPrior.independent(MEAN, SD), forward=lambda u: MATRIX @ u,
                          gradient=lambda u, weights: factor * weights @ MATRIX, data=DATA,
                          sigma=0.3, steps=20, warmup=20, quiet=True)
    named = [text for text in posterior.warnings if "gradient looks wrong" in text]
    assert len(named) == (factor != 1)
    assert all(f"give {1 / factor:g} times" in text for text in named)


def test_one_nan_stands_for_a_failed_call():
    posterior = eb.sample(eb.GaussianPrior.independent(0, 1), data=[0, 0], sigma=10, quiet=True,
                          forward=lambda u: np.nan if u[0] > 1 else np.repeat(u, 2))
    assert 0.5 < posterior.draws.max() <= 1


def test_ctrl_c_does_not_wait_for_the_search_for_modes(work):
    run_script(work, """
        import os, signal
        signal.signal(signal.SIGINT, signal.default_int_handler)  # A background job ignores it.
        calls = []

        def forward(u):
            calls.append(1)
            if len(calls) == 5:
                os.kill(os.getpid(), signal.SIGINT)
            return u

        try:
            eb.sample(eb.GaussianPrior.independent([0] * 50, 1), forward=forward, data=[1] * 50,
                      sigma=1, output="out")
        except KeyboardInterrupt:
            pass
        assert len(calls) == 5, len(calls)""")
