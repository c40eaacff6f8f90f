"""Point sources, at default settings, against closed forms."""

import numpy as np
import pytest
from scipy.special import erfc, exp1, k0e

from exact_readings import grid, simulate
from support import assert_posterior, changed

DISK = {"shape": "ellipse", "semi_axes": [1, 1]}


def around(centre, radii):
    angles = 2.4 * np.arange(len(radii))
    return np.add(centre, np.multiply(radii, [np.cos(angles), np.sin(angles)]).T)


def green(points, well):
    """Of the unit disk, by the well's mirror image."""
    z, w = points @ [1, 1j], np.asarray(well)[..., None, :] @ [1, 1j]
    return np.log(np.abs((1 - z * np.conj(w)) / (z - w))) / (2 * np.pi)


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_theis_drawdown_and_recovery(work, ranks):
    transmissivity, storativity, rate, stop = 5e-3, 2e-4, 0.01, 3000
    well, radii = (130.0, -70.0), np.array([0.2, 5, 30, 120])
    points, t = grid(around(well, radii), np.geomspace(10, 7200, 12))
    model = {"kind": "heat", "conductivity": transmissivity, "capacity": storativity, "initial": 0,
             "point_source": [{"at": well, "strength": f"-{rate} * (t < {stop})"}]}
    u = np.tile(radii, 12)**2 * storativity / (4 * transmissivity)
    since_stop = np.maximum(t - stop, 1e-9)
    exact = -rate / (4 * np.pi * transmissivity) * (exp1(u / t) - exp1(u / since_stop))
    mesh = {"shape": "box", "lower": [-3000, -3000], "upper": [3000, 3000]}
    simulate(work, mesh, model, points, t, ranks).assert_matches(exact)


def test_a_small_heater_in_a_solid(work):
    points, t = grid([(0.62, 0.5, 0.45), (0.5, 0.3, 0.45), (0.4, 0.6, 0.55)], [0.002, 0.004])
    model = {"kind": "heat", "conductivity": 1, "initial": 0,
             "point_source": [{"at": [0.5, 0.5, 0.45], "strength": 2}]}
    r = np.linalg.norm(points - [0.5, 0.5, 0.45], axis=1)
    mesh = {"shape": "box", "upper": [1, 1, 1], "tolerance": 1e-2}
    simulate(work, mesh, model, points, t).assert_matches(
        2 * erfc(r / np.sqrt(4 * t)) / (4 * np.pi * r), 1e-2)


def test_a_steady_plume_from_a_leak(work):
    k, leak = 2e-3, (0.3, 0.02)
    points = np.array([(x, y) for x in (0.4, 0.7, 1.5) for y in (-0.05, 0.02, 0.06)])
    model = {"kind": "poisson", "conductivity": k, "velocity": [1, 0],
             "point_source": [{"at": leak, "strength": 1}]}
    r = np.linalg.norm(points - leak, axis=1)
    exact = k0e(r / (2 * k)) * np.exp((points[:, 0] - leak[0] - r) / (2 * k)) / (2 * np.pi * k)
    simulate(work, {"shape": "box", "lower": [0, -0.5], "upper": [2, 0.5]}, model,
             points).assert_matches(exact)


def test_a_rod_may_be_read_at_its_source(work):
    model = {"kind": "poisson", "conductivity": 2, "point_source": [{"at": 0.3, "strength": 1}]}
    simulate(work, {"shape": "interval"}, model, [0.1, 0.3, 0.8]).assert_matches(
        np.array([0.07, 0.21, 0.06]) / 2)


def leak_case(work, sigma=0.005):
    points = around((0, 0), np.linspace(0.55, 0.9, 12))
    values = 3 * green(points, (0.1, -0.15)) + sigma * np.random.default_rng(5).normal(size=12)
    return points, values, {
        "mesh": DISK,
        "model": {"kind": "poisson", "conductivity": 1,
                  "point_source": [{"at": ["a", "b"], "strength": "q"}]},
        "unknown": {"a": {"kind": "number", "lower": -0.4, "upper": 0.4},
                    "b": {"kind": "number", "lower": -0.4, "upper": 0.4},
                    "q": {"kind": "number", "mean": 0, "sd": 10}},
        "data": {"file": work.table("heads.csv", points, value=values), "sigma": sigma}}


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_leak_is_found(work, ranks):
    points, values, case = leak_case(work)
    numbers = work.run(case, ranks=ranks).summary["numbers"]
    a, b = np.meshgrid(np.linspace(0.02, 0.18, 101), np.linspace(-0.23, -0.07, 101))
    unit = green(points, np.stack([a, b], axis=-1)) / 0.005
    precision = np.sum(unit**2, axis=-1) + 1e-2
    q = unit @ values / 0.005 / precision
    exponent = q**2 * precision / 2
    weights = np.exp(exponent - exponent.max()) / np.sqrt(precision)
    for name, (number, variance) in {"a": (a, 0), "b": (b, 0), "q": (q, 1 / precision)}.items():
        mean = np.average(number, weights=weights)
        sd = np.sqrt(np.average((number - mean)**2 + variance, weights=weights))
        assert_posterior(numbers[name], {"mean": mean, "sd": sd}, mean=0.1, sd=0.05)


@pytest.mark.parametrize("source, words", [
    ({"at": [2, 0], "strength": "q + a + b"}, ["model.point_source.at is (2, 0)", "outside"]),
    ({"at": ["a"], "strength": "q + b"}, ["model.point_source.at has 1 entry"]),
    ({"at": ["a + x", "b"], "strength": "q"}, ["model.point_source.at", "x, y or z"]),
    ({"at": ["a + t", "b"], "strength": "q"}, ["model.point_source.at uses t"]),
    ({"at": ["a", "b"]}, ["model.point_source.strength is missing"]),
    ({"at": [0.55, 0], "strength": "q + a + b"}, ["heads.csv:2", "infinite", "radius"])])
def test_refusals(work, source, words):
    case = changed(leak_case(work)[2], {"model.point_source": [source]})
    for command in ["check", "run"]:
        result = work.attempt(case, command=command, ranks=2)
        result.assert_refused(*words)
        assert not result.folder.exists()
