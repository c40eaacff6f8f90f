"""Without `modes`, the series is not cut: against exact posteriors on boxes, and by coverage."""

import json

import h5py
import numpy as np
import pytest
from scipy import special
from scipy.spatial import distance

from support import ROOT, assert_posterior, changed, read_csv, reference
from whole_series import Kriging, WholeSeries

FAULTS = ROOT / "tests/faults"
PLATE, BLOCK = [1, 0.7], [1, 0.8, 0.6]


class Experiment:
    """A field drawn from the uncut prior on a box, read by sensors at each of the times."""

    def __init__(self, work, sides, alpha, sensors, times, sigma=0.05, shift=0):
        self.rng = np.random.default_rng(sensors)
        self.sides = sides = np.array(sides, dtype=float)
        self.prior = WholeSeries(sides, alpha, sd=1, shift=shift)
        places = self.rng.uniform(0.03, 0.97, (sensors, len(sides))) * sides
        points, ages = np.tile(places, (len(times), 1)), np.repeat(times, sensors)
        readings = self.prior.at(points, ages)
        values = self.prior.draw(readings, self.rng) + sigma * self.rng.standard_normal(len(ages))
        self.exact = self.prior.given(readings, values, sigma)
        # Anywhere, at sensors, and just beside them.
        self.probes = np.vstack([self.rng.uniform(0.01, 0.99, (20, len(sides))) * sides,
                                 places[:3], places[:3] + 0.01 * sides])
        corner = " && ".join(f"{axis} < {0.375 * side}" for axis, side in zip("xyz", sides))
        self.case = {
            "mesh": {"shape": "box" if len(sides) > 1 else "interval",
                     "upper": sides.squeeze()[()]},
            "model": {"kind": "heat", "conductivity": 1},
            "prior": {"alpha": alpha, "sd": 1, "shift": shift},
            "data": {"file": work.table("readings.csv", points, t=ages, value=values),
                     "sigma": sigma},
            "output": {"probes": work.table("probes.csv", self.probes)},
            "functional": [{"name": "total", "weight": 1}, {"name": "corner", "weight": corner},
                           {"name": "heat", "weight": 1, "of": "state"}]}
        origin = 0 * sides
        self.functionals = (self.prior.integral(origin, sides)
                            + self.prior.integral(origin, 0.375 * sides)
                            + self.prior.integral(origin, sides, max(times)))

    def at(self, points):
        return self.exact.of(self.prior.at(points))

    def check(self, result):
        def compare(found, expected):
            assert_posterior(found, expected, mean=0.05, sd=0.03)

        assert result.warnings == ""
        assert result.summary["log_evidence"] == pytest.approx(self.exact.log_evidence, abs=0.1)
        compare(result.probes, self.at(self.probes))
        found = [result.summary["functionals"][name] for name in ("total", "corner", "heat")]
        compare({key: np.array([one[key] for one in found]) for key in ("mean", "sd")},
                self.exact.of(self.functionals))
        some = slice(2, -2, 6)
        compare({key: result.array(f"sections/1/{key}")[some] for key in ("mean", "sd")},
                self.at(result.array("sections/1/points")[some]))
        with h5py.File(result.folder / "fields.hdf") as file:
            nodes = file["VTKHDF/Points"][:, :len(self.sides)].astype(float)
            inside = np.flatnonzero((abs(nodes / self.sides - 0.5) < 0.495).all(axis=1))
            some = self.rng.choice(inside, 60, replace=False)
            compare({key: file[f"VTKHDF/PointData/{key}"][...][some] for key in ("mean", "sd")},
                    self.at(nodes[some]))


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_reference_experiment(work, ranks):
    expected = json.loads(reference("whole_series/expected.json").read_text())
    result = work.run(reference("whole_series/case.toml"), ranks=ranks)
    assert_posterior(result.probes, {key: np.array(v) for key, v in expected["probes"].items()})
    assert result.summary["log_evidence"] == pytest.approx(expected["log_evidence"], abs=0.1)


EARLY = [1e-4, 3e-4, 1e-3, 1e-2]
BOXES = {
    **{f"rod-{alpha}": ([1.3], alpha, 40, [0.002]) for alpha in (0.75, 1, 2, 3)},
    **{f"plate-{alpha}": (PLATE, alpha, 150, [0.005]) for alpha in (1.25, 2, 3)},
    **{f"block-{alpha}": (BLOCK, alpha, 25, [0.01]) for alpha in (1.75, 3)},
    "rod-early": ([1.3], 1, 5, [1e-5, *EARLY], 0.02),
    "rod-at-start": ([1.3], 0.75, 30, [0]),
    "plate-early": (PLATE, 1.5, 8, EARLY, 0.02),
    "plate-at-start": (PLATE, 1.5, 60, [0]),
    "plate-shifted": (PLATE, 2, 60, [0.002], 0.05, 300),
    "strip": ([1, 0.1], 2, 60, [3e-4]),
    "block-ten-sensors": (BLOCK, 2, 10, np.linspace(0.001, 0.05, 20), 0.02)}


@pytest.mark.parametrize("name", BOXES)
def test_boxes_match_the_uncut_posterior(work, name):
    experiment = Experiment(work, *BOXES[name])
    experiment.check(work.run(experiment.case))


@pytest.mark.parametrize("ranks, per_solve, method", [
    (2, 1, "conjugate"), (3, 3, "conjugate"), (3, 1, "laplace"), (2, 2, "laplace")])
def test_every_layout_matches_it(work, ranks, per_solve, method):
    experiment = Experiment(work, PLATE, 1.25, 20, [0, 0.001, 0.01])
    case = changed(experiment.case,
                   {"parallel.ranks_per_solve": per_solve, "inference.method": method})
    experiment.check(work.run(case, ranks=ranks))


def test_draws_have_the_posterior_covariance(work):
    count = 4000
    experiment = Experiment(work, PLATE, 1.5, 40, [0.01])
    result = work.run(changed(experiment.case, {"output.draws": count}))
    some = slice(4, -4, 8)
    draws = result.array("sections/1/draws")[:, some]
    exact = experiment.at(result.array("sections/1/points")[some])
    # A sample correlation's standard error is at most sqrt(2 / count), and there are 325 of them.
    scaled = (np.cov(draws.T) - exact["covariance"]) / np.outer(exact["sd"], exact["sd"])
    assert np.abs(scaled).max() < 4.5 * np.sqrt(2 / count) + 0.03
    assert np.abs((draws.mean(axis=0) - exact["mean"]) / exact["sd"]).max() < 4.5 / np.sqrt(count)


def test_a_link_gets_the_whole_variance(work):
    # The readings are too noisy to say anything, so the unknown is lognormal.
    probes = np.array([[0.5, 0.35], [0.2, 0.1], [0.9, 0.6]])
    result = work.run({
        "mesh": {"shape": "box", "upper": PLATE},
        "model": {"kind": "heat", "conductivity": 1, "time": 0.05},
        "prior": {"alpha": 1.25, "sd": 0.5, "mean": 0, "link": "exp"},
        "data": {"file": work.table("readings.csv", probes, value=[0, 0, 0]), "sigma": 1e3},
        "inference": {"method": "laplace"},
        "output": {"probes": work.table("probes.csv", probes)},
        "functional": [{"name": "total", "weight": 1}]})
    prior = WholeSeries(PLATE, 1.25, sd=0.5)
    variances = np.diag(prior.covariance(prior.at(probes), prior.at(probes)))
    np.testing.assert_allclose(result.probes["latent_sd"], np.sqrt(variances), rtol=0.01)
    np.testing.assert_allclose(result.probes["mean"], np.exp(variances / 2), rtol=0.005)
    points = np.random.default_rng(0).uniform(size=(400, 2)) * PLATE
    means = np.exp(np.diag(prior.covariance(prior.at(points), prior.at(points))) / 2)
    total = result.summary["functionals"]["total"]
    error = np.hypot(0.7 * means.std() / 20, total["sd"] / np.sqrt(1000))
    assert total["mean"] == pytest.approx(0.7 * means.mean(), abs=4 * error)


def test_late_readings_leave_the_whole_prior(work):
    np.testing.assert_allclose(work.run(FAULTS / "few_modes/case.toml").probes["sd"],
                               [1.90, 1.78, 1.67], rtol=0.01)


HEAT = {"kind": "heat", "conductivity": 1, "time": 0.005}
L_SHAPE = [[0, 0], [1, 0], [1, 0.5], [0.5, 0.5], [0.5, 1], [0, 1]]
STUDIES = {
    "l-shape": ({"shape": "polygon", "vertices": L_SHAPE}, HEAT, {"alpha": 1.5}, 100, 100),
    "disk": ({"shape": "ellipse", "semi_axes": [0.6, 0.6]}, HEAT, {"alpha": 2}, 100, 100),
    "cube": ({"shape": "box", "upper": [1, 1, 1], "size": 0.25, "degree": 3},
             {**HEAT, "time": 0.02}, {"alpha": 2}, 27, 40),
    "matern": ({"shape": "box", "upper": PLATE}, {**HEAT, "time": 0},
               {"kind": "matern", "nu": 0.5, "length": 0.5}, 50, 100),
    "poisson": ({"shape": "interval"}, {"kind": "poisson", "source": 10},
                {"alpha": 1, "sd": 0.5}, 10, 24)}


@pytest.mark.parametrize("name", STUDIES)
def test_bands_cover_truths_from_the_prior(work, name):
    mesh, model, prior, points, replicates = STUDIES[name]
    result = work.run({"mesh": mesh, "model": model, "prior": {"sd": 1, **prior},
                       "data": {"sigma": 0.05}, "truth": {"field": "prior", "points": points}},
                      "--replicates", replicates, command="study")
    row = read_csv(result.folder / "study.csv")[0]
    assert row["pointwise_coverage_mcse"] < 0.015
    assert row["pointwise_coverage"] == pytest.approx(0.95, abs=4 * row["pointwise_coverage_mcse"])


def test_matern_field_read_directly_is_kriged(work):
    result = work.run(FAULTS / "matern_at_start/case.toml")
    assert_posterior(result.probes, read_csv(FAULTS / "matern_at_start/exact.csv"), 0.05, 0.03)


def test_reuse_with_a_shorter_length_equals_a_fresh_run(work):
    case = FAULTS / "reuse_prior_mesh/case.toml"
    first = work.run(case)
    shorter = ("--set", "prior.length=0.05")
    assert_posterior(work.run(case, *shorter, "--reuse", first.folder).probes,
                     work.run(case, *shorter).probes, 1e-6, 1e-6)


@pytest.mark.parametrize("sides, alpha, time", [([1.3], 0.75, 0), (PLATE, 1.5, 0),
                                                ([1.3], 1, 1e-6), (PLATE, 2, 1e-5)])
def test_a_narrow_weight_on_a_sensor_is_known_as_well_as_its_reading(work, sides, alpha, time):
    experiment = Experiment(work, sides, alpha, 12, [time], 0.01)
    sensor, half = experiment.probes[20], 0.002
    box = " && ".join(f"abs({axis} - {centre}) < {half}" for axis, centre in zip("xyz", sensor))
    result = work.run(changed(experiment.case, {"functional": [{"name": "spot", "weight": box}]}))
    exact = experiment.exact.of(experiment.prior.integral(sensor - half, sensor + half))
    assert_posterior(result.summary["functionals"]["spot"],
                     {key: exact[key][0] for key in ("mean", "sd")}, mean=0.1, sd=0.05)


@pytest.mark.parametrize("dim, nu, length, count, sigma", [
    (1, 2.5, 5, 200, 1e-3), (1, 20, 0.3, 100, 1e-4), (1, 2.5, 0.5, 1000, 1e-4),
    (2, 5, 1, 300, 1e-3)])
def test_a_smooth_matern_field_under_sharp_readings(work, dim, nu, length, count, sigma):
    def covariance(a, b):
        s = np.maximum(np.sqrt(2 * nu) / length * distance.cdist(a, b), 1e-9)
        return 2**(1 - nu) / special.gamma(nu) * s**nu * special.kv(nu, s)

    rng = np.random.default_rng(count)
    points, probes = rng.uniform(size=(count, dim)), rng.uniform(size=(30, dim))
    values = np.linalg.cholesky(covariance(points, points) + sigma**2 * np.eye(count)) @ (
        rng.standard_normal(count))
    result = work.run({
        "mesh": {"shape": "box" if dim > 1 else "interval", "upper": [1] * dim},
        "model": {"kind": "heat", "conductivity": 1, "time": 0,
                  "boundary": {"rest": {"neumann": 0}}},
        "prior": {"kind": "matern", "nu": nu, "length": length, "mean": 0},
        "data": {"file": work.table("readings.csv", points, value=values), "sigma": sigma},
        "output": {"probes": work.table("probes.csv", probes)}})
    exact = Kriging(covariance, points, values, sigma).of(probes)
    assert_posterior(result.probes, exact, mean=0.1, sd=0.05)


@pytest.mark.parametrize("changes", [
    {"model.boundary.left.robin": 30}, {"model.boundary.left.ambient": 3}, {"prior.alpha": 3},
    {"prior.sd": 5}, {"data.sigma": 0.005}, {"model.conductivity": 0.2}, {"prior.shift": 40},
    {"prior.boundary": "dirichlet"}, {"model.boundary.left": {"dirichlet": 0}}], ids=str)
def test_reuse_after_a_change_equals_a_fresh_run(work, changes):
    case = changed(Experiment(work, PLATE, 1.5, 30, [0.002, 0.02]).case, {
        "prior.shift": None, "functional": None,
        "model.boundary": {"left": {"robin": 3}, "rest": {"neumann": 0}}})
    first = work.run(case)
    other = changed(case, changes)
    reused, fresh = work.run(other, "--reuse", first.folder), work.run(other)
    assert_posterior(reused.probes, fresh.probes, mean=0.05, sd=0.03)
    assert reused.summary["log_evidence"] == pytest.approx(fresh.summary["log_evidence"], abs=0.2)
