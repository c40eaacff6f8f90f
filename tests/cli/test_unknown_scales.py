"""An inferred noise level and prior scale, against brute-force quadrature and their coverage."""

import numpy as np
import pytest
from scipy.stats import binom, norm

from linear_rod import (PRIORS, PROBES, READINGS, SENSORS, decayed_sines, heat_rod, regression,
                        sines)
from sampling import assert_moments, draws
from support import assert_posterior

BOTH = {"data.sigma": "infer", "prior.scale": "infer"}
UNKNOWNS = {"sigma": {"data.sigma": "infer"}, "scale": {"prior.scale": "infer"}, "both": BOTH}
EIGENVALUES = (np.pi * np.arange(1, 6))**2
# The series' standard deviation over the rod at scale = 1.
SERIES_SD = np.linalg.norm(1 / EIGENVALUES)


def axis(median):
    """Values of a factor, and the masses that its log-normal prior gives them."""
    decades = np.linspace(-2, 3, 501)
    return median * 10**decades, norm.pdf(decades) * (decades[1] - decades[0])


def brute_force(prior, changes):
    """The posterior under the documented weak priors."""
    field_sd = SERIES_SD if prior == "series" else 1
    sigma, sigma_mass = axis(0.1 * READINGS.std()) if "data.sigma" in changes else ([0.05], [1])
    scale, scale_mass = (axis(np.sqrt(np.mean(READINGS**2)) / field_sd)
                         if "prior.scale" in changes else ([1.0], [1]))
    mean, variance, log_evidence = regression(PRIORS[prior][1],
                                              *np.meshgrid(sigma, scale, indexing="ij"))
    weights = np.exp(log_evidence) * np.outer(sigma_mass, scale_mass)
    found = {"log_evidence": np.log(weights.sum())}
    weights /= weights.sum()
    centre = np.tensordot(weights, mean)
    found["probes"] = {"mean": centre,
                       "sd": np.sqrt(np.tensordot(weights, variance + (mean - centre)**2))}
    sd = np.sqrt(variance.clip(1e-30))
    found["below"] = lambda x: np.tensordot(weights, norm.cdf(x, mean, sd))
    for name, values, mass in (("sigma", sigma, weights.sum(1)), ("scale", scale, weights.sum(0))):
        lower, median, upper = np.interp([0.025, 0.5, 0.975], np.cumsum(mass) - mass / 2, values)
        found[name] = {"mean": mass @ values, "sd": np.sqrt(mass @ (values - mass @ values)**2),
                       "lower": lower, "median": median, "upper": upper}
        logs = np.log(values)
        found[f"log_{name}"] = mass @ logs, np.sqrt(mass @ (logs - mass @ logs)**2)
    return found


def inferred(changes):
    return [key.split(".")[1] for key in changes]


@pytest.mark.parametrize("unknown", UNKNOWNS)
@pytest.mark.parametrize("prior", PRIORS)
def test_quadrature_matches_brute_force(work, prior, unknown):
    changes = UNKNOWNS[unknown]
    expected = brute_force(prior, changes)
    result = work.run(heat_rod(work, PRIORS[prior][0], changes))
    assert result.summary["method"] == "conjugate"
    assert_posterior(result.probes, expected["probes"])
    assert result.summary["log_evidence"] == pytest.approx(expected["log_evidence"], abs=0.02)
    for end, probability in (("lower", 0.025), ("upper", 0.975)):
        np.testing.assert_allclose(expected["below"](result.probes[end]), probability, atol=0.002)
    for name in inferred(changes):
        assert result.summary[name] == pytest.approx(expected[name], rel=0.02)


@pytest.mark.parametrize("prior, unknown, method", [
    ("series", "both", "hmc"), ("matern", "both", "hmc"), ("regions", "both", "nuts"),
    ("matern", "sigma", "hmc"), ("matern", "scale", "hmc")])
def test_chains_match_the_quadrature(work, prior, unknown, method):
    changes = UNKNOWNS[unknown]
    expected = brute_force(prior, changes)
    result = work.run(heat_rod(work, PRIORS[prior][0],
                               {**changes, "inference": {"method": method, "ess": 3000}}))
    assert_moments(draws(result, "posterior/probes"), **expected["probes"], ess=2000)
    for name in inferred(changes):
        values = draws(result, f"posterior/{name}")
        assert_moments(np.log(values), *expected[f"log_{name}"], ess=2000)
        assert result.summary[name]["mean"] == pytest.approx(values.mean())


@pytest.mark.parametrize("length, degree", [(1e3, 1e-6), (1e-3, 1e5)])
@pytest.mark.parametrize("prior", PRIORS)
def test_units_do_not_matter(work, prior, length, degree):
    keys = PRIORS[prior][0]
    plain = work.run(heat_rod(work, keys, BOTH))
    stretched = {"prior.length": keys["length"] * length} if prior == "matern" else {}
    other = work.run(heat_rod(work, keys, {**BOTH, **stretched}, degree * READINGS, length))
    assert_posterior({key: other.probes[key] / degree for key in ("mean", "sd")}, plain.probes,
                     mean=1e-3, sd=1e-3)
    # The series' scale multiplies an eigenvalue^-1 and a normalised eigenfunction.
    units = {"sigma": degree, "scale": degree * (length**-1.5 if prior == "series" else 1)}
    for name, unit in units.items():
        converted = {key: value / unit for key, value in other.summary[name].items()}
        assert converted == pytest.approx(plain.summary[name], rel=1e-3)


def test_intervals_cover_truths_drawn_from_the_prior(work):
    # A sigma column and prior.sd fix the weak priors' medians, which otherwise follow the data.
    random, replicates, level, nominal = np.random.default_rng(2), 100, 0.8, 0.05
    hits = []
    for _ in range(replicates):
        noise, scale = 10**random.standard_normal(2) * [1, 1 / SERIES_SD]
        coefficients = scale / EIGENVALUES * random.standard_normal(5)
        readings = (decayed_sines(5) @ coefficients
                    + nominal * noise * random.standard_normal(len(SENSORS)))
        result = work.run(heat_rod(work, {**PRIORS["series"][0], "sd": 1},
                                   {**BOTH, "output.level": level}, readings,
                                   sigma=np.full(len(SENSORS), nominal)))
        estimates = [result.summary["sigma"], result.summary["scale"], *result.probes]
        truths = [noise, scale, *sines(PROBES, 5) @ coefficients]
        hits.append([estimate["lower"] < truth < estimate["upper"]
                     for estimate, truth in zip(estimates, truths)])
    counts = np.sum(hits, axis=0)
    print("covered:", counts)
    fewest, most = binom.interval(0.999, replicates, level)
    assert np.all((fewest <= counts) & (counts <= most))
