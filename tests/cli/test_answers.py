"""Extremes, probabilities, averages and times, against direct draws of exact posteriors."""

import h5py
import numpy as np
import pytest
from scipy import integrate, special, stats

from spectral_rod import Gaussian, Rod, matern, noise_covariance, write_readings
from support import assert_posterior, changed, read_csv, small_case
from whole_series import WholeSeries

DIRECT = 10_000
PLACES, TIMES, SIGMA, H = [0.1, 0.45, 0.8], np.arange(1, 21) / 20, 0.02, 3.0
ROD = {"mesh": {"shape": "interval"},
       "model": {"kind": "heat", "conductivity": 1, "initial": 0,
                 "boundary": {"left": {"neumann": "q"}, "right": {"robin": H}}},
       "data": {"file": "readings.csv", "sigma": SIGMA}}


def draws_of(exact, count=DIRECT):
    variances, vectors = np.linalg.eigh(exact["covariance"])
    kept = variances > 1e-12 * variances[-1]
    noise = np.random.default_rng(1).standard_normal((count, kept.sum()))
    return exact["mean"] + noise @ (vectors[:, kept] * np.sqrt(variances[kept])).T


def assert_like(found, direct):
    """Within four Monte Carlo errors, which the program states. They must not be large."""
    sd = direct.std()
    error = np.hypot(found["mcse"] / found["sd"], len(direct)**-0.5)
    assert error < 0.1
    assert found["mean"] == pytest.approx(direct.mean(), abs=4 * error * sd)
    assert found["sd"] == pytest.approx(sd, rel=4 * error)
    # A quantile of 2.5% has 2.7 times the error of a mean.
    assert [found["lower"], found["upper"]] == pytest.approx(
        np.quantile(direct, [0.025, 0.975]), abs=4 * 2.7 * error * sd)
    if "probability" in found:
        share = np.mean(direct > found["above"] if "above" in found else direct < found["below"])
        assert 0.02 < share < 0.98
        assert found["probability"] == pytest.approx(
            share, abs=4 * np.hypot(found["probability_mcse"], 0.5 / np.sqrt(len(direct))))


def map_of(result, name):
    with h5py.File(result.folder / "fields.hdf") as file:
        return file["VTKHDF/Points"][...].astype(float), file[f"VTKHDF/PointData/{name}"][...]


class Box:
    """A warm spot in a box, read once by scattered sensors, under the uncut series."""

    def __init__(self, sides, alpha, sensors, age, across):
        self.sides = sides = np.array(sides, dtype=float)
        rng = np.random.default_rng(sensors)
        self.prior = WholeSeries(sides, alpha, sd=1)
        places = rng.uniform(0.03, 0.97, (sensors, len(sides))) * sides
        values = (2 * np.exp(-(((places - 0.6 * sides) / (0.25 * sides))**2).sum(axis=1))
                  * np.sin(np.pi * places / sides).prod(axis=1) + 0.05 * rng.normal(size=sensors))
        self.exact = self.prior.given(self.prior.at(places, age), values, 0.05)
        axes = [np.linspace(0, side, across + 1)[1:-1] for side in sides]
        self.grid = np.stack(np.meshgrid(*axes), axis=-1).reshape(-1, len(sides))
        self.places, self.values = places, values
        self._case = {
            "mesh": {"shape": "box" if len(sides) > 1 else "interval",
                     "upper": sides.squeeze()[()]},
            "model": {"kind": "heat", "conductivity": 1, "time": age},
            "prior": {"alpha": alpha, "sd": 1},
            "data": {"file": "readings.csv", "sigma": 0.05}}

    def case(self, work, changes):
        work.table("readings.csv", self.places, value=self.values)
        return changed(self._case, changes)

    def at(self, points, age=0):
        return self.exact.of(self.prior.at(points, age))


@pytest.fixture(scope="module")
def rod_draws():
    box = Box([1.3], 2, 12, 0.01, 520)
    x = box.grid[:, 0]
    first, later = draws_of(box.at(x)), draws_of(box.at(x, 0.03))
    return box, x[first.argmax(axis=1)], {
        "peak": first.max(axis=1), "edge": first[:, x <= 0.5001].max(axis=1),
        "dip": first[:, (x >= 0.5999) & (x <= 1.0001)].min(axis=1), "later": later.max(axis=1)}


@pytest.mark.parametrize("method, ranks, layout", [
    ("conjugate", 1, 1), ("conjugate", 2, 1), ("conjugate", 3, 3), ("laplace", 1, 1),
    ("hmc", 1, 1), ("nuts", 2, 2)])
def test_extremes_on_a_rod_with_every_method(work, rod_draws, method, ranks, layout):
    box, places, direct = rod_draws
    limit = {name: round(float(np.quantile(draws, 0.7)), 4) for name, draws in direct.items()}
    result = work.run(box.case(work, {
        "inference.method": method, "parallel.ranks_per_solve": layout, "functional": [
            {"name": "peak", "take": "max", "above": limit["peak"]},
            {"name": "edge", "take": "max", "weight": "x < 0.5"},
            {"name": "dip", "take": "min", "weight": "(x - 0.6) * (1 - x)", "below": limit["dip"]},
            {"name": "later", "take": "max", "time": 0.03, "above": limit["later"]},
            {"name": "mean", "average": True, "weight": "3 * (x < 0.5)", "above": 0.1}]}),
        ranks=ranks)
    found = result.summary["functionals"]
    assert "rough" not in result.warnings
    for name, draws in direct.items():
        assert_like(found[name], draws)
    assert found["peak"]["place"] == pytest.approx([np.median(places)], abs=places.std())
    assert found["edge"]["place"] == pytest.approx([0.5], abs=1e-3)
    assert result.array("functionals/peak/draws").mean() == pytest.approx(
        found["peak"]["mean"], abs=4 * found["peak"]["mcse"])

    sampled = "sampler" in result.summary
    for name, age in (("peak", 0), ("later", 0.03)):
        nodes, probability = map_of(result, f"probability_{name}")
        inside = np.abs(nodes[:, 0] - 0.65) < 0.64
        exact = box.at(nodes[inside, 0], age)
        assert probability[inside] == pytest.approx(
            stats.norm.sf(limit[name], exact["mean"], exact["sd"]), abs=0.1 if sampled else 0.01)
    total = box.exact.of(box.prior.integral([0], [0.5]))
    assert found["mean"]["probability"] == pytest.approx(
        stats.norm.sf(0.1, 2 * total["mean"][0], 2 * total["sd"][0]),
        abs=4 * found["mean"].get("probability_mcse", 0.002))
    assert ("probability_mcse" in found["mean"]) == sampled


@pytest.mark.parametrize("sides, alpha, sensors, age, across, ranks", [
    ([1, 0.7], 3, 40, 0.005, 28, 2), ([1.3], 2, 14, 0, 400, 1)], ids=["plate", "read-directly"])
def test_peak_in_a_box(work, sides, alpha, sensors, age, across, ranks):
    box = Box(sides, alpha, sensors, age, across)
    direct = draws_of(box.at(0.3 * box.sides + 0.55 * box.grid)).max(axis=1)  # round the spot
    peak = {"name": "peak", "take": "max", "above": round(float(np.median(direct)), 4)}
    result = work.run(box.case(work, {"functional": [peak], "parallel.ranks_per_solve": ranks}),
                      ranks=ranks)
    assert_like(result.summary["functionals"]["peak"], direct)


def test_peak_of_a_positive_matern_field(work):
    # With readings that say nothing, the posterior is the prior.
    x = np.linspace(0, 1, 501)
    latent = draws_of({"mean": 0.5 * x, "covariance": matern(x, x, 2.5, 0.3, 0.4)}).max(axis=1)
    result = work.run({
        "mesh": {"shape": "interval"}, "model": {"kind": "poisson", "source": 1},
        "prior": {"kind": "matern", "nu": 2.5, "length": 0.3, "sd": 0.4, "mean": "x / 2"},
        "data": {"file": work.table("readings.csv", [0.5], value=[0.1]), "sigma": 1000},
        "functional": [{"name": "k", "take": "max", "above": 2},
                       {"name": "log_k", "take": "max", "of": "latent", "below": 0.5}]})
    assert_like(result.summary["functionals"]["k"], np.exp(latent))
    assert_like(result.summary["functionals"]["log_k"], latent)


@pytest.mark.parametrize("shape, upper, ranks", [
    ("interval", 1, 1), ("box", [1, 1], 3), ("box", [1, 1, 1], 2)])
def test_a_known_peak_is_found_between_the_nodes(work, shape, upper, ranks):
    axes = "xyz"[:np.size(upper)]
    centre = [0.3137, 0.577, 0.4213][:len(axes)]
    bump = "1 - " + " - ".join(f"({axis} - {at})^2" for axis, at in zip(axes, centre))
    result = work.run({
        "mesh": {"shape": shape, "upper": upper, "cells": 3, "degree": 2},
        "model": {"kind": "heat", "conductivity": 1, "time": 0.01,
                  "boundary": {"rest": {"neumann": 0}}},
        "prior": {"kind": "matern", "nu": 2.5, "length": 1, "sd": 1e-7, "mean": bump},
        "data": {"sigma": 1}, "truth": {"field": bump, "points": 8},
        "parallel": {"ranks_per_solve": ranks},
        "functional": [{"name": "top", "take": "max"}, {"name": "corner", "take": "min"},
                       {"name": "sliver", "take": "max", "weight": "x > 0.71 && x < 0.72"}]},
        ranks=ranks)
    found = result.summary["functionals"]
    exact = {"top": 1, "corner": 1 - sum(max(at, 1 - at)**2 for at in centre),
             "sliver": 1 - (0.71 - centre[0])**2}
    for name, value in exact.items():
        # The nodes alone would be up to 0.02 low.
        assert [found[name]["mean"], found[name]["truth"]] == pytest.approx([value] * 2, abs=2e-4)
    assert found["top"]["place"] == pytest.approx(centre, abs=0.01)


@pytest.mark.parametrize("edge", [0, 20.1])
def test_a_fixed_boundary_value_does_not_pass_a_limit_that_equals_it(work, edge):
    for sign, take, side in ((1, "min", "below"), (-1, "max", "above")):
        result = work.run(small_case({
            "model.boundary": {"rest": {"dirichlet": edge}}, "prior.mean": edge,
            "truth.field": f"{edge} + {sign} * 5 * sin(pi * x) * sin(pi * y)",
            "functional": [{"name": "f", "take": take, "time": 0.05, side: edge}]}))
        found = result.summary["functionals"]["f"]
        assert found["probability"] == 0
        assert found["lower"] == found["upper"] == pytest.approx(edge, rel=1e-14, abs=0)
        assert map_of(result, "probability_f")[1].max() < 1e-6


@pytest.mark.parametrize("keys", [{}, {"take": "max"}])
def test_a_weight_past_the_end_of_a_history_is_refused(work, keys):
    measure(work, np.zeros(len(PLACES) * len(TIMES)))
    work.attempt(changed(ROD, {
        "unknown.q": {"kind": "history", "nu": 2.5, "length": 0.3, "sd": 2},
        "functional": [{"name": "late", "of": "q", "weight": "t > 1.05", **keys}]})
    ).assert_refused("functional.weight", "from t = 0 to 1,", "model.time")


def test_a_rough_prior_is_said_to_make_the_peak_depend_on_the_resolution(work):
    case = small_case({"prior.alpha": 1.25, "prior.modes": None,
                       "functional": [{"name": "peak", "take": "max"}]})
    assert '"peak" depends on the resolution' in work.run(case).warnings


def heated(k=1, places=PLACES, times=TIMES):
    rod = Rod(places, times, k, ends=(0, H), degree=14)
    return rod, rod.end(0)


def measure(work, exact):
    values = exact + SIGMA * np.random.default_rng(5).normal(size=len(exact))
    write_readings(work, PLACES, TIMES, values)
    return values


@pytest.mark.parametrize("ranks", [1, 2])
def test_answers_about_a_history_and_the_state_that_it_drives(work, ranks):
    grid = np.linspace(0, 1.2, 481)
    rod, face = heated()
    forward = rod.from_history(face, grid)
    values = measure(work, forward @ (3 * np.sin(3 * grid)))
    prior = matern(grid, grid, 2.5, 0.3, 2)
    posterior = Gaussian(forward, prior, noise_covariance(PLACES, TIMES, SIGMA), values)
    flux = draws_of({"mean": posterior.gain.T @ posterior.white,
                     "covariance": prior - posterior.gain.T @ posterior.gain})
    x = np.linspace(0, 1, 201)
    rod, face = heated(places=x, times=[1.2])
    forecast = flux @ rod.from_history(face, grid).T
    result = work.run(changed(ROD, {
        "unknown.q": {"kind": "history", "nu": 2.5, "length": 0.3, "sd": 2},
        "parallel.ranks_per_solve": ranks, "functional": [
            {"name": "strongest", "of": "q", "take": "max", "above": 3},
            {"name": "energy", "of": "q", "weight": 1, "below": 2},
            {"name": "early", "of": "q", "weight": "t < 0.25", "average": True},
            {"name": "then", "of": "q", "time": 0.33},
            {"name": "hottest", "take": "max", "time": 1.2},
            {"name": "left", "average": True, "time": 1.2}]}), ranks=ranks)
    found = result.summary["functionals"]
    assert_like(found["strongest"], flux[:, grid <= 1].max(axis=1))
    assert found["strongest"]["place"] == pytest.approx([np.pi / 6], abs=0.06)
    assert_like(found["hottest"], forecast.max(axis=1))
    for name, draws in {"energy": integrate.trapezoid(flux[:, :401], grid[:401]),
                        "then": flux[:, 132],
                        "early": 4 * integrate.trapezoid(flux[:, :101], grid[:101]),
                        "left": integrate.trapezoid(forecast, x)}.items():
        assert_posterior(found[name], {"mean": draws.mean(), "sd": draws.std()}, 0.1, 0.05)
    energy = found["energy"]
    assert energy["probability"] == pytest.approx(stats.norm.cdf(2, energy["mean"], energy["sd"]))


@pytest.mark.parametrize("method, ranks", [("conjugate", 1), ("conjugate", 2), ("hmc", 1)])
def test_answers_where_a_number_decides_all(work, method, ranks):
    def state(k, places=PLACES, times=TIMES):
        rod, face = heated(k, places, times)
        return rod.from_constant(face)

    values = measure(work, state(0.8))
    ks = 0.8 * np.exp(np.linspace(-0.1, 0.1, 801))
    weights = special.softmax([-np.sum((values - state(k))**2) / (2 * SIGMA**2) - np.log(k)**2 / 2
                               for k in ks])
    drawn = np.random.default_rng(2).choice(len(ks), DIRECT, p=weights)
    faces = np.array([state(k, [0], [1])[0] for k in ks])[drawn]
    limit, hot = (round(float(np.quantile(draws, 0.8)), 5) for draws in (ks[drawn], faces))
    result = work.run(changed(ROD, {
        "model.conductivity": "k", "model.boundary.left.neumann": 1, "inference.method": method,
        "unknown.k": {"kind": "number", "median": 1, "factor": np.e},
        "functional": [{"name": "good", "of": "k", "above": limit},
                       {"name": "peak", "take": "max", "above": hot}]}), ranks=ranks)
    found = result.summary["functionals"]
    assert found["good"]["probability"] == pytest.approx(
        0.2, abs=4 * found["good"].get("probability_mcse", 0.005))
    assert_like(found["peak"], faces)
    assert found["peak"]["place"] == [0]
    assert len(np.unique(result.array("functionals/peak/draws"))) > 200
    nodes, probability = map_of(result, "probability_peak")
    assert probability[nodes[:, 0].argmin()] == pytest.approx(0.2, abs=0.08)


def test_a_probability_follows_the_tails_of_an_inferred_scale(work):
    places = [0.2, 0.5, 0.7]
    case = {"mesh": {"shape": "interval"},
            "model": {"kind": "heat", "conductivity": 1, "time": 0.01},
            "prior": {"alpha": 2, "scale": "infer"},
            "data": {"file": work.table("readings.csv", places, value=[0.3, 1, 0.6]),
                     "sigma": 0.01},
            "functional": [{"name": "end", "weight": "x > 0.8"}], "output": {"level": 0.998}}
    end = work.run(case).summary["functionals"]["end"]
    case["functional"][0]["above"] = end["upper"]
    probability = work.run(case).summary["functionals"]["end"]["probability"]
    assert probability == pytest.approx(1e-3, rel=1e-3)
    assert stats.norm.sf(end["upper"], end["mean"], end["sd"]) < 1e-4


STUDIES = {
    "series": ({"shape": "interval"}, {"alpha": 2, "sd": 1}, 10),
    "matern": ({"shape": "box", "upper": [1, 1]},
               {"kind": "matern", "nu": 2.5, "length": 0.5, "sd": 1}, 25),
}


@pytest.mark.parametrize("name", STUDIES)
def test_a_peaks_interval_covers_truths_from_the_prior(work, name):
    mesh, prior, points = STUDIES[name]
    replicates = 400
    result = work.run({
        "mesh": mesh, "model": {"kind": "heat", "conductivity": 1, "time": 0.005}, "prior": prior,
        "data": {"sigma": 0.05}, "truth": {"field": "prior", "points": points},
        "output": {"draws": 0},
        "functional": [{"name": "peak", "take": "max", "weight": "x > 0.2 && x < 0.8"},
                       {"name": "mean", "average": True, "time": 0.02}]},
        "--replicates", replicates, command="study")
    row = read_csv(result.folder / "study.csv")[0]
    for column in ("peak_coverage", "mean_coverage"):
        assert row[column] == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / replicates))


def test_units_label_the_answer_and_change_no_number(work):
    case = small_case({"functional": [{"name": "peak", "take": "max", "above": 1},
                                      {"name": "total", "weight": 1}]})
    plain = work.run(case)
    units = {"length": "mm", "value": "<°C>"}
    labelled = work.run({**case, "units": units})
    assert labelled.summary["units"] == units
    assert labelled.summary["functionals"] == plain.summary["functionals"]
    assert labelled.stdout.count("<°C>") == 2 and ") mm; above 1 <°C>" in labelled.stdout


@pytest.mark.parametrize("functional, words", [
    ({"take": "peak"}, ["take", "max, min"]),
    ({"take": "max", "average": True}, ["take", "average"]),
    ({"take": "max", "above": 1, "below": 2}, ["above", "below"]),
    ({"take": "max", "of": "k"}, ["of", "unknown, latent, state, field"]),
    ({"take": "max", "of": "unknown", "time": 1}, ["time", 'of = "state"']),
    ({"take": "max", "weight": "x > 5"}, ["weight", "nowhere positive"]),
    ({"average": True, "weight": "x - 0.5"}, ["weight", "integrates to zero"]),
    ({"above": 1}, ["weight", "average = true"]),
    ({"take": "max", "above": "hot"}, ["above", "number"])])
def test_a_bad_question_is_refused_before_anything_is_computed(work, functional, words):
    result = work.attempt(small_case({"functional": [{"name": "f", **functional}]}), ranks=2)
    result.assert_refused("case.toml:", *words)
    assert not (result.folder / "checkpoint").exists()
