"""The check of the fit: what it must name, and that it is silent on a right model."""

import numpy as np
import pytest

from support import ROOT, assert_posterior, changed, read_csv
from whole_series import WholeSeries

FAULTS = ROOT / "tests/faults"
SIGMA = 0.05


def plate(work, points, times, errors, changes=()):
    """Readings of a field from the prior, with noise and these further errors in units of sigma."""
    rng = np.random.default_rng(len(times))
    prior = WholeSeries([1, 1], 2, sd=1)
    values = prior.draw(prior.at(points, times), rng) + SIGMA * errors(rng)
    return work.run(changed({
        "mesh": {"shape": "box", "upper": [1, 1]},
        "model": {"kind": "heat", "conductivity": 1},
        "prior": {"alpha": 2, "sd": 1},
        "data": {"file": work.table("readings.csv", points, t=times, value=values),
                 "sigma": "infer"}}, dict(changes)))


def logger(sensors=8, count=50):
    places = np.random.default_rng(0).uniform(0.1, 0.9, (sensors, 2))
    return np.tile(places, (count, 1)), np.repeat(np.linspace(0.01, 0.2, count), sensors)


def snapshot_points(count=400):
    return np.random.default_rng(0).uniform(0.02, 0.98, (count, 2))


@pytest.mark.parametrize("design", ["logger", "snapshot", "moving"])
def test_independent_noise_has_no_pattern(work, design):
    points, times = {"logger": logger(), "snapshot": (snapshot_points(), np.full(400, 0.02)),
                     "moving": (snapshot_points(), np.linspace(0.01, 0.1, 400))}[design]
    result = plate(work, points, times, lambda rng: rng.standard_normal(400))
    assert result.warnings == ""
    assert result.summary["residual_pattern"] is False


def test_two_sensors_at_one_place_do_not_hide_each_others_offsets(work):
    rng = np.random.default_rng(1)
    times = np.linspace(0.01, 0.2, 50)
    high, low = (SIGMA * (rng.standard_normal(50) + offset) for offset in (1, -1))
    result = work.run({
        "mesh": {"shape": "interval", "lower": 0, "upper": 1},
        "model": {"kind": "heat", "conductivity": 1},
        "prior": {"alpha": 2, "sd": 1},
        "data": {"file": work.table("logger.csv", np.empty((50, 0)), t=times, A=high, B=low),
                 "sensors": {"A": [0.4], "B": [0.4]}, "sigma": SIGMA}})
    assert "always high" in result.warnings and "always low" in result.warnings


def test_a_sensor_that_is_always_high_is_named(work):
    points, times = logger()
    result = plate(work, points, times,
                   lambda rng: rng.standard_normal(400) + 1.5 * (np.arange(400) % 8 == 2))
    assert "the sensor at ({:g}, {:g}), first on line 4, is always high".format(*points[2]) in (
        result.warnings)
    assert "in time" not in result.warnings


@pytest.mark.parametrize("sigma", ["infer", SIGMA])
def test_a_much_noisier_sensor_is_named(work, sigma):
    points, times = logger()
    result = plate(work, points, times,
                   lambda rng: rng.standard_normal(400) * (1 + 3 * (np.arange(400) % 8 == 2)),
                   {"data.sigma": sigma})
    assert "not equally good: the sensor at ({:g}, {:g}), first on line 4".format(*points[2]) in (
        result.warnings)
    assert result.warnings.count("as noisy as") == 1


@pytest.mark.parametrize("times", [np.full(400, 0.02), np.linspace(0.02, 0.021, 400)])
def test_a_ripple_that_no_flow_leaves_is_correlated_in_space(work, times):
    points = snapshot_points()
    ripple = 2 * np.sin(24 * points[:, 0])
    result = plate(work, points, times, lambda rng: rng.standard_normal(400) + ripple)
    assert "correlated in space" in result.warnings


def test_smooth_residuals_far_below_sigma_are_no_pattern(work):
    points, times = logger()
    result = plate(work, points, times, lambda rng: 0.05 * np.sin(100 * times),
                   {"data.sigma": SIGMA})
    assert result.warnings == ""


def test_an_inferred_sigma_does_not_vouch_for_a_wrong_model(work):
    result = work.run(FAULTS / "wrong_model/case.toml")
    assert "correlated in time" in result.warnings
    assert "is good" not in result.stdout


def test_clock_times_inform_nothing(work):
    warnings = work.run(FAULTS / "clock_times/case.toml").warnings
    assert "inform nothing" in warnings
    assert "not by the clock" in warnings


ROD = {"mesh": {"shape": "interval"}, "model": {"kind": "heat", "conductivity": 1, "time": 0.01},
       "prior": {"alpha": 2, "sd": 1}, "data": {"sigma": 0.1}, "truth": {"field": 1, "points": 10}}


@pytest.mark.parametrize("changes, cause", [
    ({"model": {"kind": "poisson", "source": 0}, "inference.method": "laplace"}, "model.source"),
    ({"data.sigma": 1000}, "units of data.sigma")])
def test_other_readings_that_inform_nothing(work, changes, cause):
    warnings = work.run(changed(ROD, changes)).warnings
    assert "inform nothing" in warnings
    assert cause in warnings


def test_a_prior_that_is_far_too_narrow_is_named(work):
    case = changed(ROD, {"truth.field": "300 * sin(pi * x)", "data.sigma": 0.01})
    assert "Correct prior.mean or prior.sd" in work.run(case).warnings
    assert work.run(changed(case, {"prior.scale": "infer"})).warnings == ""


INDEPENDENT = ["--set", "data.correlation_time=0"]


@pytest.mark.parametrize("ranks, flags", [
    (1, []), (2, ["--set", "prior.modes=300", *INDEPENDENT]),
    (1, ["--set", "prior.modes=100", "--set", "inference.method=laplace", *INDEPENDENT])])
def test_sigma_does_not_collapse(work, ranks, flags):
    result = work.run(FAULTS / "sigma_collapse/case.toml", *flags, ranks=ranks)
    assert result.summary["sigma"]["mean"] == pytest.approx(0.55, abs=0.1)
    assert result.probes["mean"][0] == pytest.approx(600, abs=4 * result.probes["sd"][0])
    assert "is always" in result.warnings


@pytest.mark.parametrize("sigma", [1e-3, 1e-6, 1e-8])
def test_sigma_is_inferred_from_the_sharpest_data(work, sigma):
    count = 400
    case = changed(ROD, {"prior.modes": 12, "data.sigma": sigma, "truth.points": count,
                         "truth.field": "sin(pi * x) + sin(3 * pi * x)",
                         "mesh.cells": 20, "mesh.degree": 8,
                         "output.probes": work.table("probes.csv", [0.1, 0.4, 0.75])})
    readings = work.run(case, command="simulate").folder / "observations.csv"
    assert len(read_csv(readings)) == count
    case = changed(case, {"truth": None, "data.file": readings})
    known, inferred = work.run(case), work.run(changed(case, {"data.sigma": "infer"}))
    assert inferred.summary["sigma"]["mean"] == pytest.approx(sigma, rel=4 / np.sqrt(2 * count))
    assert_posterior(inferred.probes, known.probes, mean=0.1, sd=0.05)
