"""Inputs that change in time: `simulate` against closed forms and a spectral solver."""

import re

import numpy as np
import pytest

from spectral_rod import FIXED, Rod, write_readings
from support import changed, read_csv

PLACES = [0.0, 0.13, 0.5, 0.82]
TIMES = [0.02, 0.1, 0.25, 0.4, 1.0]
K, RHO, H = 0.7, 2.0, 3.0
ROD = {
    # On this mesh, what error there is comes from the time-stepping.
    "mesh": {"shape": "interval", "cells": 12, "degree": 8},
    "model": {"kind": "heat", "conductivity": K, "capacity": RHO, "initial": 0,
              "boundary": {"left": {"neumann": 0}, "right": {"robin": H}}},
    "data": {"sigma": 0},
    "truth": {},
}
FREE_MESH = {"mesh.cells": None, "mesh.degree": None}
MESH_TOLERANCE = 1e-4
# The spectral solver's own error, relative to the largest reading.
REFERENCE_ERROR = 1e-8
ENTRIES = ["source", "dirichlet", "neumann", "ambient"]


def simulate(work, changes, places=PLACES, times=TIMES, **options):
    case = changed(ROD, {"data.file": write_readings(work, places, times), **changes})
    result = work.run(case, command="simulate", **options)
    reported = re.search(r"time-stepping: error at most (\S+)", result.stdout)
    assert bool(reported) == (case["model"]["kind"] == "heat")
    values = read_csv(result.folder / "observations.csv")["value"]
    return values, float(reported[1]) if reported else 0


def assert_close(simulated, exact, tolerance=REFERENCE_ERROR, datum=0):
    """Right within the reported error of the stepping, and a tolerance for the rest."""
    values, stepping = simulated
    error = np.max(np.abs(values - exact)) / np.max(np.abs(exact - datum))
    print(f"errors: readings {error:.1e}, reported for the stepping {stepping:.1e}")
    assert stepping <= MESH_TOLERANCE / 10
    assert error <= stepping + tolerance


def entering(entry, value, times=TIMES):
    """The keys that put a value into the rod, the spectral rod, and that input of it."""
    ends = {"dirichlet": (FIXED, H), "ambient": (H, H)}.get(entry, (0, H))
    rod = Rod(PLACES, times, K, RHO, ends=ends, degree=40)
    if entry == "source":
        return {"model.source": f"(1 + x^2) * ({value})"}, rod, rod.source(1 + rod.x**2)
    condition = {entry: value, **({"robin": H} if entry == "ambient" else {})}
    return {"model.boundary.left": condition}, rod, rod.end(0)


@pytest.mark.parametrize("entry", ENTRIES)
def test_an_expression_in_time(work, entry):
    keys, rod, source = entering(entry, "1 + sin(7 * t) * exp(-t)")
    assert_close(simulate(work, keys),
                 rod.from_function(source, lambda t: 1 + np.sin(7 * t) * np.exp(-t)))


@pytest.mark.parametrize("between", ["linear", "hold"])
@pytest.mark.parametrize("entry", ENTRIES)
def test_a_history(work, entry, between):
    knots, values = np.array([0, 0.07, 0.2, 0.33, 0.9, 1.2]), np.array([1, 3, -2, 0.5, 4, 0])
    keys, rod, source = entering(entry, "2 * g")
    keys["history.g"] = {"times": knots, "values": values, "between": between}
    if between == "hold":
        knots, values = np.repeat(knots, 2)[1:], np.repeat(values, 2)[:-1]
    assert_close(simulate(work, keys), rod.from_history(source, knots) @ (2 * values))


def test_a_function_of_two_histories_and_of_time(work):
    keys, rod, source = entering("neumann", "volts^2 / ohms * cos(t)")
    work.write("supply.csv", "t,U\n-1,0\n0.5,3\n2,0\n")
    keys["history"] = {"volts": {"file": "supply.csv", "column": "U"},
                       "ohms": {"times": [0, 1], "values": [2, 3]}}
    assert_close(simulate(work, keys), rod.from_function(
        source, lambda t: (3 - 2 * np.abs(t - 0.5))**2 / (2 + t) * np.cos(t)))


@pytest.mark.parametrize("entry", ["source", "dirichlet", "neumann"])
@pytest.mark.parametrize("before", [0, 1e-3, 1e-6])
def test_a_jump_at_or_just_before_a_reading(work, entry, before):
    at = 0.25 - before
    keys, _, _ = entering(entry, f"t > {at!r}")
    # The layer that the jump leaves is thin, and the program must find a mesh for it.
    edges = [0, 0.002, 0.01, 0.1, 1]
    rod = Rod(PLACES, TIMES, K, RHO, ends=(FIXED if entry == "dirichlet" else 0, H), edges=edges,
              degree=14)
    source = rod.source(1 + rod.x**2) if entry == "source" else rod.end(0)
    assert_close(simulate(work, {**keys, **FREE_MESH}),
                 rod.from_history(source, [0, at, at, 1]) @ [0, 0, 1, 1], MESH_TOLERANCE)


@pytest.mark.parametrize("pulse", ["1e5 * (0.3 < t && t < 0.30001)", "pulse",
                                   "exp(-((t - 0.300005) / 1e-6)^2) / 1e-6 / sqrt(pi)"])
def test_a_short_pulse_between_readings(work, pulse):
    keys, rod, source = entering("neumann", pulse)
    grid, values = [0, 0.3, 0.3, 0.30001, 0.30001, 1], [0, 0, 1e5, 1e5, 0, 0]
    keys["history.pulse"] = {"times": grid, "values": values}
    assert_close(simulate(work, keys), rod.from_history(source, grid) @ values)


def test_a_fast_sine(work):
    keys, rod, (load, _) = entering("neumann", "sin(900 * t)")
    t, rates = rod.times[:, None], rod.rates
    amplitudes = ((np.exp(900j * t) - np.exp(-rates * t)) / (rates + 900j)).imag * load
    exact = (amplitudes @ (rod.reader @ rod.modes).T).ravel()
    assert_close(simulate(work, {**keys, **FREE_MESH}), exact, MESH_TOLERANCE)


def test_a_flux_that_is_infinite_at_the_start(work):
    keys, rod, source = entering("neumann", "1 / sqrt(t)")
    exact = rod.from_inverse_root(source)
    # In a half space it holds the surface at a constant value.
    assert exact[0] == pytest.approx(np.sqrt(np.pi / (K * RHO)))
    assert_close(simulate(work, keys), exact)


def test_a_moving_source(work):
    _, rod, _ = entering("source", 0)
    # Its shape is cos(3x) cos(5t) + sin(3x) sin(5t), and the absolute value hides that.
    simulated = simulate(work, {"model.source": "abs(2 + cos(3 * x - 5 * t))", **FREE_MESH})
    exact = 2 * rod.from_constant(rod.source()) + sum(
        rod.from_function(rod.source(wave(3 * rod.x)), lambda t: wave(5 * t))
        for wave in (np.cos, np.sin))
    assert_close(simulated, exact, MESH_TOLERANCE)


def test_a_moving_spot_keeps_its_heat(work):
    places, weights = np.polynomial.legendre.leggauss(40)
    values, _ = simulate(work, {
        "model.source": "(abs(x - 0.2 - 0.6 * t) < 0.05) * (t < 0.7)", **FREE_MESH,
        "model.boundary.right": {"neumann": 0}}, (places + 1) / 2, [1.0])
    assert RHO * weights @ values / 2 == pytest.approx(0.1 * 0.7, rel=MESH_TOLERANCE)


@pytest.mark.parametrize("entry", ENTRIES)
def test_a_steady_start(work, entry):
    times = [0, *TIMES]
    keys, rod, source = entering(entry, "2 + sin(7 * t)", times)
    assert_close(simulate(work, {**keys, "model.initial": "steady"}, times=times),
                 rod.from_function(source, lambda t: 2 + np.sin(7 * t), steady=True))


@pytest.mark.parametrize("times", [[0], [0, 0.1]])
def test_readings_at_the_start_are_the_initial_state(work, times):
    keys, rod, source = entering("neumann", "1 + t", times)
    exact = rod.from_initial(np.exp(rod.x)) + rod.from_history(source, [0, 1]) @ [1, 2]
    assert_close(simulate(work, {**keys, "model.initial": "exp(x)"}, times=times), exact)


@pytest.mark.parametrize("datum", [0, 293.15, 1e4])
def test_reaction_and_a_datum_far_from_zero(work, datum):
    rod = Rod(PLACES, TIMES, K, RHO, r=4, ends=(FIXED, H), degree=40)
    simulated = simulate(work, {
        **FREE_MESH,
        "model.reaction": 4, "model.source": f"4 * {datum}", "model.initial": f"{datum} + x",
        "model.boundary": {"left": {"dirichlet": f"{datum} + sin(3 * t)"},
                           "right": {"robin": H, "ambient": f"{datum} - t"}}})
    exact = (rod.from_initial(rod.x) + rod.from_function(rod.end(0), lambda t: np.sin(3 * t))
             - rod.from_function(rod.end(1), lambda t: t))
    assert_close(simulated, datum + exact, MESH_TOLERANCE, datum)


def test_an_insulated_rod_keeps_all_its_heat_for_ever(work):
    simulated = simulate(work, {"model.boundary": {"left": {"neumann": "t < 2"},
                                                   "right": {"neumann": 0}}}, times=[1e3, 1e7])
    assert_close(simulated, np.full(8, 2 / RHO))


@pytest.mark.parametrize("ranks", [1, 3])
def test_regions(work, ranks):
    mesh = work.gmsh("""
        Point(1) = {0, 0, 0}; Point(2) = {0.4, 0, 0}; Point(3) = {1, 0, 0};
        Line(1) = {1, 2}; Line(2) = {2, 3};
        Physical Curve("core") = {1}; Physical Curve("skin") = {2};
        Physical Point("left") = {1}; Physical Point("right") = {3};
        """, "-1")
    simulated = simulate(work, {
        "mesh": {"file": mesh}, "parallel.ranks_per_solve": ranks,
        "model.conductivity": {"core": 5, "skin": 0.3}, "model.capacity": {"core": 1, "rest": 2},
        "model.reaction": {"core": 0, "skin": 1.5}, "model.initial": {"core": 1, "skin": 0},
        "model.source": {"core": "10 * t", "skin": "cos(4 * t)"}}, ranks=ranks)
    rod = Rod(PLACES, TIMES, [5, 0.3], [1, 2], [0, 1.5], (0, H), [0, 0.4, 1])
    # The node between the regions has a share of each one's weight.
    core, massive = (np.where(np.isclose(rod.x, 0.4), share, rod.x < 0.4)
                     for share in (0.4, 0.4 / (0.4 + 2 * 0.6)))
    exact = (rod.from_initial(massive) + rod.from_function(rod.source(core), lambda t: 10 * t)
             + rod.from_function(rod.source(1 - core), lambda t: np.cos(4 * t)))
    assert_close(simulated, exact, MESH_TOLERANCE)


def test_a_steady_fin_with_a_known_conductivity(work):
    x = np.array(PLACES)
    simulated = simulate(work, {
        **FREE_MESH, "data.file": work.table("points.csv", x),
        "model": {"kind": "poisson", "conductivity": 2, "reaction": 18, "source": "18 * 20",
                  "boundary": {"left": {"neumann": 50}, "right": {"neumann": 0}}}})
    assert_close(simulated, 20 + 50 / 6 * np.cosh(3 * (1 - x)) / np.sinh(3), MESH_TOLERANCE, 20)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_plate_with_every_kind_of_input(work, ranks):
    # The inputs are made from this solution.
    u = "cos(x + 2 * y - 3 * t)"
    slope = "sin(x + 2 * y - 3 * t)"
    points = np.array([[0.1, 0.2], [0.7, 0.5], [1, 0.3], [0, 0.25]])
    simulated = simulate(work, {
        "mesh": {"shape": "box", "upper": [1, 0.5]}, "parallel.ranks_per_solve": ranks,
        "model.reaction": 1.5, "model.initial": "cos(x + 2 * y)",
        "model.source": f"{3 * RHO} * {slope} + {5 * K + 1.5} * {u}",
        "model.boundary": {"left": {"dirichlet": u}, "bottom": {"dirichlet": u},
                           "right": {"neumann": f"-{K} * {slope}"},
                           "top": {"robin": H, "ambient": f"{u} - {2 * K / H} * {slope}"}}},
        points, ranks=ranks)
    assert_close(simulated, np.cos(points @ [1, 2] - 3 * np.c_[TIMES]).ravel(), MESH_TOLERANCE)


NUMBER = {"kind": "number", "median": 1, "factor": 2}
HISTORY = {"kind": "history", "nu": 1.5, "length": 1, "sd": 1}
FIELD = {"kind": "matern", "nu": 1.5, "length": 1}
STEADY = {"model": {"kind": "poisson", "conductivity": 1, "source": 0}}
MISUSES = [
    ({"model.conductivity": "1 + t"}, "model.conductivity", "constant in time"),
    ({"model.boundary.right.robin": "g", "history.g": {"times": [0, 1], "values": [1, 2]}},
     "robin", "constant in time"),
    ({"model.initial": "t"}, "model.initial", "t = 0"),
    ({**STEADY, "model.source": "t"}, "model.source", "steady"),
    ({"model.reaction": -1}, "model.reaction", "negative"),
    ({"model.source": "sqrt(0.5 - t)"}, "model.source", "finite"),
    ({"model.source": "1 / t"}, "model.source", "without bound at t = 0,"),
    ({"model.source": "1 / (t - 0.3)"}, "model.source", "without bound at t = 0.3,"),
    ({"model.source": "sin(1e9 * t)"}, "model.source", "too often"),
    ({"model.initial": "steady", "model.boundary.right": {"neumann": 1}}, "model.boundary",
     "steady problem has no unique"),
    ({"model.source": "g", "history.g": {"times": [0, 0.9], "values": [1, 2]}}, "history.g", "0.9"),
    ({"model.source": "g", "history.g": {"times": [0.01, 1], "values": [1, 2]}},
     "history.g", "0.01"),
    ({"model.source": "g", "history.g": {"times": [0, 1], "values": [1, 2]}, "output.times": [2]},
     "history.g", "2"),
    ({"model.source": "q^2", "unknown.q": HISTORY}, "not linear in q", "link"),
    ({"model.source": "q * f", "unknown.q": HISTORY, "unknown.f": FIELD}, "multiplies", "only one"),
    ({"model.initial": "q", "unknown.q": HISTORY}, "model.initial", "only where t may"),
    ({"model.capacity": "f", "unknown.f": FIELD}, "model.capacity", "only a number"),
    ({"model.conductivity": "q", "unknown.q": HISTORY}, "model.conductivity", "unknown q"),
    ({"model.conductivity": "f^2", "unknown.f": FIELD}, "model.conductivity", "not linear"),
    ({"model.conductivity": "f", "unknown.f": {**FIELD, "link": "identity", "mean": 1}},
     "unknown.f.link", "negative"),
    ({"model.conductivity": "f", "model.source": "f", "unknown.f": FIELD}, "model.source",
     "nowhere else"),
    ({"unknown.k": NUMBER}, "unknown.k", "not used"),
    ({"unknown.t": NUMBER}, "unknown.t", "in use"),
    ({"model.source": "g", "unknown.g": NUMBER, "history.g": {"times": [0, 1], "values": [1, 2]}},
     "unknown.g", "in use"),
    ({"model.source": "k", "unknown.k": {**NUMBER, "factor": 0.1}}, "factor", "above 1"),
    ({"model.source": "k", "unknown.k": {**NUMBER, "sd": 1}}, "unknown.k.sd", "apply"),
    ({"model.source": "k", "unknown.k": {"kind": "number", "lower": 1, "upper": 1}}, "upper",
     "above"),
    ({"model.source": "q", "unknown.q": {**HISTORY, "mean": "x"}}, "mean", "expression in t"),
    ({"model.source": "q", "unknown.q": {**HISTORY, "link": "exp"},
      "inference.method": "conjugate"}, "conjugate", "identity link"),
    ({"model.source": "k", "unknown.k": NUMBER, "truth.k": "x"}, "truth.k", "one number"),
    ({"model.source": "k", "unknown.k": NUMBER, "truth.points": 3}, "truth.k", "true value"),
    ({}, "nothing to infer", "simulate"),
]


@pytest.mark.parametrize("changes, place, reason", MISUSES, ids=[row[2] for row in MISUSES])
def test_a_misuse_is_refused_with_its_reason(work, changes, place, reason):
    times = [0] if changes.get("model", {}).get("kind") == "poisson" else TIMES
    readings = write_readings(work, PLACES, times, np.ones(len(PLACES) * len(times)))
    case = changed(ROD, {"truth": None, "data": {"file": readings, "sigma": 1}, **changes})
    if changes and "unknown" not in case:
        case = changed(case, {"model.boundary.left": {"neumann": "a"}, "unknown.a": NUMBER})
    work.attempt(case).assert_refused(place, reason)
