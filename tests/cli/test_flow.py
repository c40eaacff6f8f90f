"""Velocities and tensors, at default settings, against closed forms."""

import numpy as np
import pytest
from scipy.special import erfc, erfcx

from exact_readings import grid, simulate
from support import assert_posterior, changed, small_case

LINE = {"shape": "interval"}
SQUARE = {"shape": "box", "lower": [-1, -1], "upper": [1, 1]}


def gaussian(points, centres, start, spread):
    """What began as exp(-x' start^-1 x / 2), once its covariance has grown by `spread`."""
    covariance = start + spread
    gaps = points - centres
    squares = np.einsum("ni,nij,nj->n", gaps, np.linalg.inv(covariance), gaps)
    return np.sqrt(np.linalg.det(start) / np.linalg.det(covariance)) * np.exp(-squares / 2)


def turned(angle, *values):
    axes = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    return axes @ np.diag(values) @ axes.T


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_rotating_gaussian_at_peclet_1000(work, ranks):
    # The speed at the unit radius, times that radius, over the diffusivity.
    k, sd = 1e-3, 0.06
    angles = np.arange(16) * np.pi / 8
    ring = [(r * np.cos(a), r * np.sin(a)) for r in (0.25, 0.35, 0.45) for a in angles]
    points, t = grid(ring, np.arange(1, 9) * np.pi / (4 if ranks == 1 else 16))
    model = {"kind": "heat", "conductivity": k, "velocity": ["-y", "x"],
             "initial": f"exp(-((x - 0.35)^2 + y^2) / {2 * sd**2})"}
    centres = 0.35 * np.column_stack([np.cos(t), np.sin(t)])
    exact = gaussian(points, centres, sd**2 * np.eye(2), 2 * k * t[:, None, None] * np.eye(2))
    simulate(work, SQUARE, model, points, t, ranks).assert_matches(exact)


@pytest.mark.parametrize("ranks, velocity", [(1, [0, 0]), (2, [1.5, -1])])
def test_a_rotated_tensor(work, ranks, velocity):
    tensor, capacity, decay, sd = turned(0.5, 0.08, 0.008), 2.0, 0.6, 0.08
    places = np.random.default_rng(1).uniform(-0.25, 0.35, (30, 2))
    points, t = grid(places, [0.02, 0.05, 0.1])
    tensor[1, 0] = tensor[0, 1]
    model = {"kind": "heat", "conductivity": tensor, "capacity": capacity, "reaction": decay,
             "velocity": velocity, "initial": f"exp(-(x^2 + y^2) / {2 * sd**2})"}
    exact = np.exp(-decay / capacity * t) * gaussian(
        points, np.outer(t, velocity), sd**2 * np.eye(2), 2 * t[:, None, None] * tensor / capacity)
    simulate(work, SQUARE, model, points, t, ranks).assert_matches(exact)


def test_a_tensor_in_three_dimensions(work):
    # With u = x y + y z + sin(z), the flux's divergence is 2 (c_xy + c_yz) - c_zz sin(z).
    model = {"kind": "poisson", "conductivity": [[2, 0.5, 0.1], [0.5, 1, -0.3], [0.1, -0.3, 3]],
             "velocity": [1, 0, "x"], "source": "-0.4 + 3 * sin(z) + y + x * (y + cos(z))",
             "boundary": {"rest": {"dirichlet": "x * y + y * z + sin(z)"}}}
    x, y, z = np.random.default_rng(2).uniform(0, 1, (3, 20))
    found = simulate(work, {"shape": "box", "upper": [1, 1, 1]}, model, np.column_stack([x, y, z]))
    found.assert_matches(x * y + y * z + np.sin(z))


@pytest.mark.parametrize("conductivity", [
    {"upper": [0.01, 2], "lower": 3},
    [{"upper": 0.01, "lower": 3}, {"upper": 2, "lower": 3}],
    {"upper": [[0.01, 0], [0, 2]], "rest": [3, 3]}], ids=["table", "list", "rows"])
def test_tensors_by_region(work, conductivity):
    mesh = work.gmsh("""
        Point(1) = {0, 0, 0}; Point(2) = {1, 0, 0}; Line(1) = {1, 2};
        a[] = Extrude {0, 1, 0} {Curve{1};};
        b[] = Extrude {0, 1, 0} {Curve{a[0]};};
        Physical Surface("lower") = {a[1]}; Physical Surface("upper") = {b[1]};
        Physical Curve("bottom") = {1}; Physical Curve("top") = {b[0]};
        """, "-2")
    model = {"kind": "poisson", "conductivity": conductivity, "source": 0,
             "boundary": {"bottom": {"dirichlet": 0}, "top": {"neumann": 6},
                          "rest": {"neumann": 0}}}
    found = simulate(work, {"file": mesh}, model, [(0.3, 0.5), (0.6, 1.5), (0.1, 2)])
    assert found.values == pytest.approx([1, 3.5, 5], rel=1e-9)


@pytest.mark.parametrize("peclet", [1, 30, 1000])
def test_an_outflow_layer(work, peclet):
    x = np.concatenate([np.linspace(0.05, 0.9, 10), 1 - np.array([0.5, 1, 3]) / max(peclet, 10)])
    model = {"kind": "poisson", "conductivity": 1 / peclet, "velocity": [1], "source": 1}
    exact = x - (np.exp(peclet * (x - 1)) - np.exp(-peclet)) / -np.expm1(-peclet)
    simulate(work, LINE, model, x).assert_matches(exact)


@pytest.mark.parametrize("degree", [1, 2, 3, 6])
def test_a_layer_that_the_mesh_misses_sends_no_wiggles_upstream(work, degree):
    x = np.linspace(0, 0.875, 36)
    case = {"mesh": {"shape": "box", "upper": [1, 1], "cells": [8, 2], "degree": degree},
            "model": {"kind": "poisson", "conductivity": 1e-3, "velocity": [1, 0], "source": 0,
                      "boundary": {"left": {"dirichlet": 0}, "right": {"dirichlet": 1},
                                   "rest": {"neumann": 0}}},
            "data": {"file": work.table("places.csv", np.column_stack([x, 0 * x + 0.3])),
                     "sigma": 0}}
    folder = work.run(case, command="simulate").folder
    values = np.loadtxt(folder / "observations.csv", delimiter=",", skiprows=1)[:, 2]
    assert np.max(np.abs(values)) < 0.005


def front(x, t, speed, k):
    """Ogata and Banks's answer to a unit step at the inflow of a long column."""
    t = np.maximum(t, 1e-300)
    behind, ahead = [(x + sign * speed * t) / np.sqrt(4 * k * t) for sign in (-1, 1)]
    return (erfc(behind) + np.exp(-np.minimum(behind, 30)**2) * erfcx(ahead)) / 2


@pytest.mark.parametrize("peclet", [40, 1000])
def test_a_pulse_through_a_column(work, peclet):
    points, t = grid([0.1, 0.3, 0.5], np.linspace(0.02, 1.5, 75))
    model = {"kind": "heat", "conductivity": 1 / peclet, "velocity": 1, "initial": 5,
             "boundary": {"left": {"dirichlet": "5 + (t < 0.31)"}, "right": {"neumann": 0}}}
    found = simulate(work, LINE, model, points, t)
    found.values -= 5
    x = points[:, 0]
    found.assert_matches(front(x, t, 1, 1 / peclet) - front(x, t - 0.31, 1, 1 / peclet))


def test_a_flow_that_enters_through_an_insulated_side(work):
    points, t = grid([(0.3, 0.1), (0.55, 0.5), (0.8, 0.9)], [0.1, 0.25, 0.5, 3])
    model = {"kind": "heat", "conductivity": 1e-3, "velocity": [1, 0],
             "initial": "cos(pi * y) * (1 + exp(-(x - 0.3)^2 / 0.005))",
             "boundary": {"rest": {"neumann": 0}}}
    x, y = points.T
    width = 0.005 + 4e-3 * t
    exact = (np.cos(np.pi * y) * np.exp(-1e-3 * np.pi**2 * t)
             * (1 + np.sqrt(0.005 / width) * np.exp(-(x - 0.3 - t)**2 / width)))
    simulate(work, {"shape": "box", "upper": [1, 1]}, model, points, t).assert_matches(exact)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_velocity_and_a_dispersion_are_inferred(work, ranks):
    points, t = grid([0.2, 0.45], np.linspace(0.05, 0.8, 16))
    x, sigma = points[:, 0], 0.02
    values = front(x, t, 0.9, 0.006) + sigma * np.random.default_rng(3).normal(size=len(t))
    case = {"mesh": LINE,
            "model": {"kind": "heat", "conductivity": "d", "velocity": ["v"], "initial": 0,
                      "boundary": {"left": {"dirichlet": 1}, "right": {"neumann": 0}}},
            "unknown": {"d": {"kind": "number", "median": 0.01, "factor": 2},
                        "v": {"kind": "number", "mean": 1, "sd": 0.2}},
            "data": {"file": work.table("column.csv", points, t=t, value=values), "sigma": sigma}}
    result = work.run(case, ranks=ranks)
    v, d = np.meshgrid(np.linspace(0.85, 0.95, 81), np.geomspace(0.003, 0.012, 81))
    misfit = np.sum((front(x, t, v[..., None], d[..., None]) - values)**2, axis=-1) / sigma**2
    weights = np.exp(-(misfit + ((v - 1) / 0.2)**2 + np.log2(d / 0.01)**2) / 2)
    for name, number in {"v": v, "d": d}.items():
        mean = np.average(number, weights=weights)
        expected = {"mean": mean, "sd": np.sqrt(np.average((number - mean)**2, weights=weights))}
        assert_posterior(result.summary["numbers"][name], expected, mean=0.1, sd=0.05)


def test_a_release_history_is_inferred_downstream(work):
    times, sigma, length = np.linspace(0.05, 2, 40), 0.02, 0.4
    points, t = grid([0.3, 0.5], times)
    fine = np.linspace(0, 2, 1601)
    steps = front(points[:, :1], t[:, None] - np.r_[0, (fine[1:] + fine[:-1]) / 2, 2], 1, 0.01)
    response = -np.diff(steps, axis=1)
    values = response @ np.sin(4 * fine) + sigma * np.random.default_rng(4).normal(size=len(t))
    case = {"mesh": LINE,
            "model": {"kind": "heat", "conductivity": 0.01, "velocity": [1], "initial": 0,
                      "boundary": {"left": {"dirichlet": "q"}, "right": {"neumann": 0}}},
            "unknown": {"q": {"kind": "history", "nu": 1.5, "length": length, "sd": 1}},
            "data": {"file": work.table("river.csv", points, t=t, value=values), "sigma": sigma}}
    found = np.genfromtxt(work.run(case).folder / "histories.csv", delimiter=",", names=True)
    r = np.sqrt(3) * np.abs(fine[:, None] - fine) / length
    prior = (1 + r) * np.exp(-r)
    cross = (prior @ response.T)[np.searchsorted(fine, found["t"] - 1e-9)]
    gain = cross @ np.linalg.inv(response @ prior @ response.T + sigma**2 * np.eye(len(t)))
    assert_posterior(found, {"mean": gain @ values,
                             "sd": np.sqrt(1 - np.sum(gain * cross, axis=1))}, mean=0.04, sd=0.02)


@pytest.mark.parametrize("changes, words", [
    ({"model.velocity": [1]}, ["case.toml:", "model.velocity has 1 entry", "2 axes"]),
    ({"model.velocity": [1, "t"]}, ["model.velocity uses t", "constant in time"]),
    ({"model.velocity": [1, "sqrt(x - 0.5)"]}, ["model.velocity", "finite"]),
    ({"model.velocity": [1e5, 0]}, ["model.velocity is too fast", "limit", "units"]),
    ({"model.velocity": [1, 0], "parallel.solver": "multigrid"}, ["parallel.solver", "velocity"]),
    ({"model.conductivity": [1, 2, 3]}, ["model.conductivity has 3 entries"]),
    ({"model.conductivity": [1, -2]}, ["model.conductivity", "positive"]),
    ({"model.conductivity": [[1, 2], [2, 1]]}, ["model.conductivity", "positive definite"]),
    ({"model.conductivity": [[1, 0.1], [0.2, 1]]}, ["model.conductivity", "not symmetric"]),
    ({"model.conductivity": [[1, 0], 1]}, ["model.conductivity", "square"]),
    ({"model.conductivity": []}, ["model.conductivity", "one entry for each"])])
def test_refusals(work, changes, words):
    work.attempt(changed(small_case(), changes), ranks=2).assert_refused(*words)
