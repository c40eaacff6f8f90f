"""Lengths along turned axes, and inferred lengths and smoothness, against dense algebra."""

import functools

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.spatial.transform import Rotation
from scipy.special import gamma, kv, softmax, zeta
from scipy.stats import norm

import linear_rod as rod
from sampling import STANDARD_ERRORS, assert_moments, draws, rod_case
from support import assert_posterior, changed, read_csv, small_case


def matern(points, nu, lengths, angles=0):
    """The correlations, from SciPy's Bessel function and its rotations."""
    points = np.reshape(points, (len(points), -1))
    dim = points.shape[1]
    turn = Rotation.from_euler("ZYX", np.pad(np.ravel(angles), (0, 2))[:3])
    along = points @ turn.as_matrix()[:dim, :dim] / lengths
    s = np.sqrt(2 * nu) * cdist(along, along).clip(1e-12)
    if nu == 1.5:
        return (1 + s) * np.exp(-s)
    return 2**(1 - nu) / gamma(nu) * s**nu * kv(nu, s)


def regression(joint, values, sigma=0.05):
    """From the covariance of (readings, probes): the probes' means, variances and log evidence."""
    n = len(values)
    total = joint[:n, :n] + sigma**2 * np.eye(n)
    gain = np.linalg.solve(total, joint[:n, n:]).T
    squares = values @ np.linalg.solve(total, values)
    return (gain @ values, np.diag(joint)[n:] - np.sum(gain * joint[n:, :n], axis=1),
            -(squares + np.linalg.slogdet(2 * np.pi * total)[1]) / 2)


def mixture(parts, masses, **numbers):
    """The posterior from regressions at some values of the numbers, with these prior masses."""
    means, variances, evidences = map(np.array, zip(*parts))
    weights = softmax(evidences + np.log(masses))

    def moments(values, within=0):
        mean = weights @ values
        return {"mean": mean, "sd": np.sqrt(weights @ (within + (values - mean)**2))}

    return {"probes": moments(means, variances),
            "below": lambda x: weights @ norm.cdf(x, means, np.sqrt(variances.clip(1e-30))),
            "log_evidence": np.logaddexp.reduce(evidences + np.log(masses)),
            "numbers": {name: moments(values) for name, values in numbers.items()},
            "logs": {name: moments(np.log(values)) for name, values in numbers.items()}}


def log_normal(median, factor, count=41, reach=4.5):
    z = np.linspace(-reach, reach, count)
    return median * factor**z, norm.pdf(z) * (z[1] - z[0])


def assert_mixture(result, expected, prefix=""):
    assert_posterior(result.probes, expected["probes"], mean=0.03, sd=0.02)
    assert result.summary["log_evidence"] == pytest.approx(expected["log_evidence"], abs=0.05)
    for name, moments in expected["numbers"].items():
        found = result.summary.get(name) or result.summary["numbers"][prefix + name]
        assert_posterior(found, moments, mean=0.06, sd=0.04)


def direct_case(work, points, values, prior):
    """Readings of the field itself at the first points, and probes at the others."""
    dim = points.shape[1]
    return {"mesh": {"shape": "box", "upper": [1] * dim, "cells": 32 // 2**dim, "degree": 2},
            "model": {"kind": "heat", "conductivity": 1, "time": 0,
                      "boundary": {"rest": {"neumann": 0}}},
            "prior": {"kind": "matern", **prior},
            "data": {"file": work.table("readings.csv", points[:len(values)], value=values),
                     "sigma": 0.05},
            "output": {"probes": work.table("probes.csv", points[len(values):]), "draws": 0}}


def drawn_readings(random, joint, count, sigma=0.05):
    root = np.linalg.cholesky(joint[:count, :count] + sigma**2 * np.eye(count))
    return root @ random.normal(size=count)


@pytest.mark.parametrize("seed", range(6))
def test_any_lengths_and_angles_give_the_regression_of_their_kernel(work, seed):
    random = np.random.default_rng(seed)
    dim = 2 if seed < 4 else 3
    prior = {"nu": random.choice([0.5, 1, 2.5]),
             "length": 2 * (0.08 if dim == 2 else 0.2)**random.random(dim),
             "angle": random.uniform(-3, 3, 3) if seed == 5 else random.uniform(-3, 3)}
    points = random.random((40, dim))
    joint = matern(points, prior["nu"], prior["length"], prior["angle"])
    values = drawn_readings(random, joint, 30)
    mean, variance, log_evidence = regression(joint, values)
    result = work.run(direct_case(work, points, values, prior))
    # Vecchia's neighbours screen the rest less well in three dimensions.
    assert_posterior(result.probes, {"mean": mean, "sd": np.sqrt(variance)},
                     mean=0.05 * (dim - 1), sd=0.02 * (dim - 1))
    assert result.summary["log_evidence"] == pytest.approx(log_evidence, abs=0.1)


def test_a_layered_initial_state_diffuses_as_its_sine_series(work):
    prior = {"kind": "matern", "nu": 1.5, "length": [0.8, 0.2], "angle": 0.5}
    random = np.random.default_rng(1)
    sensors, probes = random.random((25, 2)), random.random((8, 2))
    x = (np.arange(36) + 0.5) / 36
    decay = np.exp(-0.004 * (np.pi * np.arange(1, 25))**2)
    along = [rod.sines(sensors[:, k], 24) * decay @ rod.sines(x, 24).T / len(x) for k in (0, 1)]
    operator = np.block([[np.einsum("si,sj->sij", *along).reshape(25, -1), np.zeros((25, 8))],
                         [np.zeros((8, len(x)**2)), np.eye(8)]])
    points = np.vstack([np.stack(np.meshgrid(x, x, indexing="ij"), -1).reshape(-1, 2), probes])
    joint = operator @ matern(points, 1.5, prior["length"], 0.5) @ operator.T
    values = drawn_readings(random, joint, 25)
    mean, variance, _ = regression(joint, values)
    result = work.run(small_case({
        "prior": prior, "truth": None, "model.time": 0.004, "output.draws": 0,
        "data.file": work.table("readings.csv", sensors, value=values),
        "output.probes": work.table("probes.csv", probes)}))
    assert_posterior(result.probes, {"mean": mean, "sd": np.sqrt(variance)}, mean=0.05, sd=0.02)


INFERRED = {"kind": "matern", "nu": 1.5, "length": "infer"}


@functools.cache
def rod_moments(length):
    return rod.moments(lambda x: matern(x, 1.5, length))


@functools.cache
def over_the_length():
    lengths, masses = log_normal(0.2, 3)  # the documented default
    return mixture([regression(rod_moments(length), rod.READINGS) for length in lengths], masses,
                   length=lengths)


@pytest.mark.parametrize("ranks, ranks_per_solve", [(1, 1), (2, 1), (3, 3)])
def test_an_inferred_length_matches_quadrature(work, ranks, ranks_per_solve):
    case = rod.heat_rod(work, INFERRED, {"parallel.ranks_per_solve": ranks_per_solve})
    result = work.run(case, ranks=ranks)
    assert result.summary["method"] == "conjugate"
    assert_mixture(result, over_the_length())


def test_a_named_field_has_a_named_length(work):
    case = rod.heat_rod(work, {}, {"prior": None, "unknown.start": INFERRED,
                                   "model.initial": "start"})
    assert_mixture(work.run(case), over_the_length(), "start.")


@functools.cache
def over_length_scale_and_sigma():
    axes = [log_normal(0.4, 1.7, 21), log_normal(1, 10, 51, 2),
            log_normal(0.1 * rod.READINGS.std(), 10, 61, 3)]
    parts = []
    for length in axes[0][0]:
        scale, sigma = (grid.ravel() for grid in np.meshgrid(axes[1][0], axes[2][0], indexing="ij"))
        parts += zip(*rod.regression(rod_moments(length), sigma, scale))
    values, masses = (np.reshape(np.meshgrid(*each, indexing="ij"), (3, -1)) for each in zip(*axes))
    return mixture(parts, masses.prod(axis=0), **dict(zip(["length", "scale", "sigma"], values)))


ALL_INFERRED = {"prior.length": {"median": 0.4, "factor": 1.7}, "prior.sd": 1,
                "prior.scale": "infer", "data.sigma": "infer"}


def test_a_length_is_inferred_beside_the_scale_and_sigma(work):
    result = work.run(rod.heat_rod(work, INFERRED, ALL_INFERRED))
    expected = over_length_scale_and_sigma()
    # The scale's long tail makes the sds rougher than the intervals.
    assert_posterior(result.probes, expected["probes"], mean=0.03, sd=0.05)
    for end, probability in (("lower", 0.025), ("upper", 0.975)):
        np.testing.assert_allclose(expected["below"](result.probes[end]), probability, atol=0.006)
    assert result.summary["log_evidence"] == pytest.approx(expected["log_evidence"], abs=0.05)
    for name, moments in expected["logs"].items():
        logs = np.log(result.array(f"numbers/{name}/draws"))
        assert logs.mean() == pytest.approx(
            moments["mean"], abs=STANDARD_ERRORS * moments["sd"] / np.sqrt(len(logs)))


def test_chains_match_the_quadrature_over_all_three(work):
    result = work.run(rod.heat_rod(work, INFERRED, {**ALL_INFERRED, "inference.method": "hmc"}))
    expected = over_length_scale_and_sigma()
    assert_moments(draws(result, "posterior/probes"), **expected["probes"], ess=200)
    for name, moments in expected["logs"].items():
        assert_moments(np.log(draws(result, f"posterior/{name}")), **moments, ess=200)


@pytest.mark.parametrize("length", [["infer", 0.15], {"median": [0.5, 0.2], "factor": 2}],
                         ids=["one", "both"])
def test_lengths_along_turned_axes_match_quadrature(work, length):
    random = np.random.default_rng(2)
    points = random.random((48, 2))
    values = drawn_readings(random, matern(points, 1.5, [0.7, 0.15], -0.35), 40)
    first, second = ((log_normal(0.2, 3), ([0.15], [1])) if isinstance(length, list)
                     else (log_normal(0.5, 2, 25), log_normal(0.2, 2, 25)))
    pairs = np.array([(a, b) for a in first[0] for b in second[0]])
    numbers = {"length_1": pairs[:, 0], **({"length_2": pairs[:, 1]} if len(second[0]) > 1 else {})}
    expected = mixture([regression(matern(points, 1.5, pair, -0.35), values) for pair in pairs],
                       np.outer(first[1], second[1]).ravel(), **numbers)
    prior = {"nu": 1.5, "length": length, "angle": -0.35}
    result = work.run(direct_case(work, points, values, prior))
    assert result.summary["numbers"].keys() == numbers.keys()
    assert_mixture(result, expected)


@pytest.mark.parametrize("keys, lower, upper, ranks", [
    ({"alpha": "infer", "sd": 1}, 0.75, 3.5, 1),
    ({"alpha": {"lower": 0.7, "upper": 1.6}, "scale": 2}, 0.7, 1.6, 2),
    ({"alpha": {"lower": 0, "upper": 4}, "sd": 1, "modes": 8}, 0, 4, 1)],
    ids=["whole", "scale", "cut"])
def test_an_inferred_alpha_matches_quadrature(work, keys, lower, upper, ranks):
    modes = keys.get("modes", 2000)
    index = np.arange(1, modes + 1)
    functions = np.vstack([rod.decayed_sines(modes), rod.sines(rod.PROBES, modes)])
    alphas = lower + (upper - lower) * (np.arange(60) + 0.5) / 60
    parts = []
    for alpha in alphas:
        variances = (np.pi * index)**(-2 * alpha)
        # The modes beyond add their mean square, which is 1, to the probes' variances.
        beyond = 0 if "modes" in keys else np.pi**(-2 * alpha) * zeta(2 * alpha, modes + 1)
        joint = functions * variances @ functions.T
        joint[-len(rod.PROBES):, -len(rod.PROBES):] += beyond * np.eye(len(rod.PROBES))
        factor = keys["scale"]**2 if "scale" in keys else 1 / (variances.sum() + beyond)
        parts.append(regression(factor * joint, rod.READINGS))
    result = work.run(rod.heat_rod(work, {"kind": "series", **keys}), ranks=ranks)
    assert_mixture(result, mixture(parts, np.full(60, 1 / 60), alpha=alphas))


def test_alpha_is_inferred_from_readings_that_see_far_beyond_the_modes(work):
    """-Laplacian u = f on the square, whose readings fade only as the eigenvalue."""
    random = np.random.default_rng(5)
    points = random.uniform(0.05, 0.95, (26, 2))
    index = np.arange(1, 151)
    eigenvalues = np.pi**2 * np.add.outer(index**2, index**2).ravel()
    functions = np.einsum("si,sj->sij", *(rod.sines(x, 150) for x in points.T)).reshape(26, -1)
    functions[:20] /= eigenvalues

    def joint(alpha):
        variances = eigenvalues**-alpha
        return functions * variances @ functions.T / variances.sum()

    sigma = 1e-5
    values = drawn_readings(random, joint(1.9), 20, sigma)
    alphas = 1.6 + 1.4 * (np.arange(30) + 0.5) / 30
    result = work.run({
        "mesh": {"shape": "box", "upper": [1, 1]},
        "model": {"kind": "poisson", "conductivity": 1, "source": "f"},
        "unknown": {"f": {"kind": "series", "alpha": {"lower": 1.6, "upper": 3}, "sd": 1}},
        "data": {"file": work.table("readings.csv", points[:20], value=values), "sigma": sigma},
        "output": {"probes": work.table("probes.csv", points[20:]), "draws": 0}})
    assert_mixture(result, mixture([regression(joint(alpha), values, sigma) for alpha in alphas],
                                   np.full(30, 1 / 30), alpha=alphas), "f.")


@functools.cache
def conductivity_by_importance_sampling(sigma, sd):
    """-(k u')' = 1 with both ends at zero has k u' = c - x. Returns readings and the posterior."""
    cells = 60
    x = (np.arange(cells) + 0.5) / cells
    ends = np.array([8, 17, 26, 34, 43, 52])

    def heads(latent):
        resistance = np.exp(-latent)
        slopes = ((resistance @ x / resistance.sum(axis=-1))[..., None] - x) * resistance
        return np.cumsum(slopes, axis=-1)[..., ends - 1] / cells

    random = np.random.default_rng(3)
    values = heads(1.2 * sd * np.sin(7 * x)) + sigma * random.normal(size=len(ends))
    found, log_weights = [], []
    for z in norm.ppf((np.arange(50) + 0.5) / 50):
        root = np.linalg.cholesky(matern(x, 1.5, 0.2 * 3**z) + 1e-9 * np.eye(cells))
        latent = sd * random.normal(size=(4000, cells)) @ root.T
        log_weights.append(-np.sum((heads(latent) - values)**2, axis=1) / (2 * sigma**2))
        found.append(np.column_stack([latent[:, [12, 40]], np.full(4000, np.log(0.2 * 3**z))]))
    weights, found = softmax(np.concatenate(log_weights)), np.vstack(found)
    mean = weights @ found
    spread = np.sqrt(weights @ (found - mean)**2)
    return ends / cells, values, x[[12, 40]], mean, spread, spread * np.linalg.norm(weights)


def conductivity_case(work, method, sensors, values, probes, sigma, sd):
    return rod_case({
        "mesh": {"shape": "interval", "cells": 30, "degree": 2}, "truth": None, "functional": None,
        "prior": {**INFERRED, "sd": sd}, "inference": {"method": method},
        "data": {"file": work.table("heads.csv", sensors, value=values), "sigma": sigma},
        "output": {"probes": work.table("probes.csv", probes), "draws": 0}})


@pytest.mark.parametrize("ranks", [1, 2])
def test_chains_on_a_conductivity_match_importance_sampling(work, ranks):
    *data, mean, sd, error = conductivity_by_importance_sampling(0.01, 0.7)
    case = conductivity_case(work, "hmc", *data, 0.01, 0.7)
    result = work.run(changed(case, {"inference.ess": 1500 if ranks == 1 else 400}), ranks=ranks)
    values = np.dstack([draws(result, "posterior/probes"),
                        np.log(draws(result, "posterior/length"))])
    assert_moments(values, mean, sd, ess=200, reference_error=error)


def test_chains_are_resumed_in_the_same_coordinates(work):
    case = rod_case({"prior": INFERRED, "inference": {"method": "hmc", "warmup": 30, "steps": 60}})
    whole = work.run(case)
    work.run(changed(case, {"inference.steps": 30}), output="parts")
    parts = work.run(case, "--resume", output="parts")
    np.testing.assert_array_equal(*(draws(one, "posterior/length") for one in (whole, parts)))


def test_laplace_on_a_nearly_linear_conductivity_matches_importance_sampling(work):
    *data, mean, sd, error = conductivity_by_importance_sampling(0.001, 0.07)
    result = work.run(conductivity_case(work, "laplace", *data, 0.001, 0.07))
    assert result.summary["method"] == "laplace"
    logs = np.log(result.array("numbers/length/draws"))
    # The nonlinearity is of the order of the prior's sd.
    allowed = 0.07 + STANDARD_ERRORS * np.max(error / sd)
    assert_posterior({"mean": np.append(result.probes["latent_mean"], logs.mean()),
                      "sd": np.append(result.probes["latent_sd"], logs.std())},
                     {"mean": mean, "sd": sd}, mean=allowed, sd=allowed)


@pytest.mark.parametrize("prior, name", [
    ({**INFERRED, "length": {"median": 0.2, "factor": 2}}, "length"),
    ({"kind": "series", "alpha": "infer", "sd": 1}, "alpha")], ids=["length", "alpha"])
def test_a_study_draws_the_shape_afresh_and_covers_it(work, prior, name):
    replicates = 40
    case = small_case({"mesh": {"shape": "interval"}, "prior": prior, "model.time": 0.001,
                       "data.sigma": 0.02, "truth": {"field": "prior", "points": 30},
                       "output.level": 0.5})
    study = work.run(case, "--replicates", replicates, command="study")
    found = read_csv(study.folder / "study.csv")
    # Half the intervals miss, which they would not if every truth had the prior's median.
    assert found[f"{name}_coverage"] == pytest.approx(0.5, abs=3 * 0.5 / np.sqrt(replicates))
    assert found["pointwise_coverage"] == pytest.approx(
        0.5, abs=STANDARD_ERRORS * found["pointwise_coverage_mcse"][0])
    truths = {work.run(case, "--set", f"seed={seed}").summary["numbers"][name]["truth"]
              for seed in (1, 2)}
    assert len(truths) == 2
    given = work.run(changed(case, {"truth.field": "x"}), "--replicates", 2, command="study")
    assert f"{name}_coverage" not in read_csv(given.folder / "study.csv").dtype.names


def test_the_mesh_follows_a_length_far_below_the_median(work):
    x = np.linspace(0.3, 0.5, 120)
    values = drawn_readings(np.random.default_rng(4), matern(x, 1.5, 0.01), len(x))
    case = small_case({"mesh": {"shape": "interval"}, "prior": INFERRED, "truth": None,
                       "model.time": 0, "data.file": work.table("readings.csv", x, value=values)})
    summary = work.run(case).summary
    assert summary["numbers"]["length"]["lower"] < 0.01 < summary["numbers"]["length"]["upper"]
    assert summary["unknowns"] > 10 / 0.01


def test_sensors_are_placed_across_the_layers(work):
    case = small_case({"prior": {"kind": "matern", "nu": 1.5, "length": [0.3, 5], "angle": "pi/2"},
                       "mesh.cells": 6, "mesh.degree": 2, "model.time": 0, "truth": None})
    found = read_csv(work.run(case, "--sensors", 4, command="place").folder / "sensors.csv")
    assert np.diff(np.sort(found["y"])).min() > 0.12
    assert np.ptp(found["x"]) < 0.4


MATERN = {"kind": "matern", "nu": 1.5}


@pytest.mark.parametrize("changes, words", [
    ({"prior": {**MATERN, "length": [1, 2, 3]}}, ["prior.length", "3 lengths", "2 axes"]),
    ({"prior": {**MATERN, "length": [1, -2]}}, ["prior.length", "above 0"]),
    ({"prior": {**MATERN, "length": ["infer", 0]}}, ["prior.length", "positive"]),
    ({"prior": {**MATERN, "length": 1, "angle": 0.5}}, ["prior.angle", "one length"]),
    ({"prior": {**MATERN, "length": [1, 2], "angle": [1, 2, 3]}}, ["prior.angle", "Give one"]),
    ({"prior": {**MATERN, "length": [1, 2], "angle": "infer"}}, ["prior.angle", "radians"]),
    ({"prior": {**MATERN, "length": [1, 2], "angle": 30}}, ["prior.angle", "30 * pi / 180"]),
    ({"prior": {**MATERN, "length": {"median": 1}}}, ["prior.length.factor", "missing"]),
    ({"prior": {**MATERN, "length": {"lower": 2, "upper": 1}}}, ["prior.length.upper", "above"]),
    ({"prior.length": [1, 2]}, ["prior.length", "series", "matern"]),
    ({"prior": {"alpha": {"lower": 1, "upper": 3}}}, ["prior.alpha", "d/2 = 1"]),
    ({"prior": {"alpha": "infer"}, "model.time": 0}, ["prior.alpha", "t = 0", "prior.modes"]),
    ({"prior": INFERRED, "functional": [{"name": "length", "weight": 1}]}, ["length", "Rename"]),
    ({"prior": INFERRED, "truth": None, "placement": {}}, ["prior.length", "before there are"]),
    ({"model.source": "q", "unknown.q": {"kind": "history", "nu": 1.5, "length": "infer", "sd": 1}},
     ["unknown.q.length", "history"])])
def test_bad_shapes_are_refused(work, changes, words):
    work.attempt(small_case(changes), command="check").assert_refused(*words)
