"""`place` against searches and variances that are computed here, and against real runs."""

import csv

import numpy as np
import pytest

from linear_rod import matern, sines
from package import eb
from support import changed, read_csv, require_gmsh
from whole_series import WholeSeries

SIDES = [1.5, 1]
SIGMA = 0.05
BOX = {"mesh": {"shape": "box", "upper": SIDES},
       "model": {"kind": "heat", "conductivity": 1, "time": 0.002},
       "prior": {"kind": "series", "alpha": 2, "sd": 1},
       "data": {"sigma": SIGMA}}
MODES = 12
ROD = {"mesh": {"shape": "interval", "upper": 1, "cells": 24, "degree": 4},
       "model": {"kind": "heat", "conductivity": 1, "time": 0.004},
       "prior": {"kind": "series", "alpha": 1, "scale": 1, "modes": MODES},
       "data": {"sigma": 0.01}}
ALONG_ROD = np.linspace(0.02, 0.97, 39)


def place(work, case, sensors, **options):
    return work.run(case, "--sensors", sensors, command="place", **options)


def noise(times, sigma, offset=0, correlation_time=1e-300):
    times = np.asarray(times, dtype=float)
    return sigma**2 * np.exp(-np.abs(times[:, None] - times) / correlation_time) + offset**2


def rod_information(x, times, covariance):
    """Of one sensor, on the standard normal coefficients of ROD's prior."""
    waves = np.pi * np.arange(1, MODES + 1)
    rows = sines([x], MODES) * np.exp(-np.outer(times, waves**2)) / waves
    return rows.T @ np.linalg.solve(covariance, rows)


def sds_after(goal, informations):
    """Of goal @ z, before and after each further matrix of information."""
    totals = np.eye(goal.shape[1]) + np.cumsum([0 * informations[0], *informations], axis=0)
    return np.sqrt([np.trace(goal @ np.linalg.solve(total, goal.T)) for total in totals])


ROD_FIELD = np.diag(1 / (np.pi * np.arange(1, MODES + 1)))


class BoxVariance:
    """The average variance of BOX's field. The integral of the product of two covariances over the
    box is the covariance of the series with twice the exponent."""

    def __init__(self, alpha, time):
        self.series = WholeSeries(SIDES, alpha, sd=1)
        self.squared = WholeSeries(SIDES, 2 * alpha, scale=self.series.scale**2)
        self.time = time

    def among(self, points):
        values = self.series.at(points, self.time)
        return (self.series.covariance(values, values) + SIGMA**2 * np.eye(len(points)),
                self.squared.covariance(values, values) / np.prod(SIDES))

    @staticmethod
    def sd(matrices, chosen):
        readings, products = (matrix[np.ix_(chosen, chosen)] for matrix in matrices)
        return np.sqrt(1 - np.trace(np.linalg.solve(readings, products)))


@pytest.mark.parametrize("alpha, time", [(2, 0.002), (2, 0), (3, 0.01)])
def test_ten_sensors_on_a_box_match_greedy_search_in_closed_form(work, alpha, time):
    grid = np.array([[x, y] for x in np.linspace(0.05, 1.45, 21)
                     for y in np.linspace(0.05, 0.95, 14)])
    result = place(work, changed(BOX, {"prior.alpha": alpha, "model.time": time,
                                       "placement.candidates": work.table("grid.csv", grid)}), 10)
    exact = BoxVariance(alpha, time)
    matrices = exact.among(grid)
    greedy = []
    for _ in range(10):
        greedy.append(min(set(range(len(grid))) - set(greedy),
                          key=lambda k: exact.sd(matrices, [*greedy, k])))
    chosen = [np.flatnonzero((grid == x).all(axis=1))[0] for x in result.array("placement/points")]
    expected = [exact.sd(matrices, chosen[:k]) for k in range(11)]
    print(f"claimed {result.summary['placement']['sd']:.5f}, exact {expected[-1]:.5f}, "
          f"greedy {exact.sd(matrices, greedy):.5f}")
    assert expected[-1] <= exact.sd(matrices, greedy)
    assert result.array("placement/sd") == pytest.approx(expected, rel=0.01)

    # The random layouts are others than these, so their mean has a Monte Carlo error.
    rng = np.random.default_rng(1)
    others = [exact.sd(matrices, rng.choice(len(grid), 10, replace=False)) for _ in range(400)]
    assert result.array("placement/random_sd")[:, -1].mean() == pytest.approx(
        np.mean(others), abs=4 * np.std(others) * np.sqrt(1 / 100 + 1 / 400))


def test_many_sensors_leave_the_variance_of_the_tail(work):
    result = place(work, changed(BOX, {"model.time": 0.0005}), 60)
    exact = BoxVariance(2, 0.0005)
    expected = exact.sd(exact.among(result.array("placement/points")), range(60))
    print(f"claimed {result.summary['placement']['sd']:.5f}, exact {expected:.5f}")
    assert result.summary["placement"]["sd"] == pytest.approx(expected, rel=0.005)


def test_sensors_in_a_part_beat_the_best_random_layout(work):
    """The layouts are judged by a dense posterior on the part's own eigenfunctions."""
    require_gmsh()
    work.write("part.geo", """SetFactory("OpenCASCADE");
        Box(1) = {0, 0, 0, 1, 0.6, 0.3}; Box(2) = {0, 0, 0.3, 0.3, 0.6, 0.4};
        BooleanUnion{ Volume{1}; Delete; }{ Volume{2}; Delete; }""")
    case = {"mesh": {"file": str(work.folder / "part.geo"), "size": 0.17, "degree": 2},
            "model": {"kind": "heat", "conductivity": 1, "time": 0.003,
                      "boundary": {"rest": {"dirichlet": 0}}},
            "prior": {"kind": "series", "alpha": 2, "scale": 100, "modes": 30},
            "data": {"sigma": 0.02}}
    result = place(work, case, 10)
    basis = eb.basis(case, quiet=True)
    weights = 100 / basis.eigenvalues
    volume = 0.6 * (0.3 + 0.3 * 0.4)

    def sd(points):
        rows = basis.at(points) * weights * np.exp(-0.003 * basis.eigenvalues) / 0.02
        return sds_after(np.diag(weights) / np.sqrt(volume), [rows.T @ rows])[-1]

    inside = np.random.default_rng(1).uniform(0, [1, 0.6, 0.7], (3000, 3))
    inside = inside[(inside[:, 0] < 0.3) | (inside[:, 2] < 0.3)][:1000]
    found = sd(result.array("placement/points"))
    best = min(map(sd, inside.reshape(100, 10, 3)))
    print(f"placed {found:.4f}, best random {best:.4f}")
    assert found < best
    assert result.summary["placement"]["sd"] == pytest.approx(found, rel=1e-3)
    assert found < result.array("placement/random_sd")[:, -1].min()


def test_many_readings_with_offsets_and_memory_match_dense_algebra(work):
    times = np.concatenate([[0], np.geomspace(1e-3, 0.2, 70)])
    result = place(work, changed(ROD, {
        "data.offset": 0.03, "data.correlation_time": 0.004,
        "placement": {"times": times, "candidates": work.table("rod.csv", ALONG_ROD)}}), 3)
    covariance = noise(times, 0.01, 0.03, 0.004)
    information = {x: rod_information(x, times, covariance) for x in ALONG_ROD}
    chosen = [information[x] for x in result.array("placement/points")[:, 0]]
    expected = sds_after(ROD_FIELD, chosen)
    assert result.array("placement/sd") == pytest.approx(expected, rel=1e-3)
    for k in range(3):  # No exchange helps.
        others = sum(chosen[:k] + chosen[k + 1:])
        assert expected[-1] <= 1.001 * min(sds_after(ROD_FIELD, [others + one])[-1]
                                           for one in information.values())


def test_existing_sensors_stay_with_their_own_times_and_noise(work):
    work.write("old.csv", "name,x,sigma\nS1,30,0.002\nB,42,\n")
    work.write("log.csv", "t,S1,B\n0.001,0.1,0.2\n0.01,0.1,0.2\n")
    case = changed(ROD, {"data.sensors": "old.csv", "data.scale": 0.01,
                         "placement.candidates": work.table("rod.csv", ALONG_ROD)})
    for changes, times in [({}, [0.004]), ({"data.file": "log.csv"}, [0.001, 0.01])]:
        result = place(work, changed(case, changes), 1)
        old = sum(rod_information(x, times, noise(times, sigma))
                  for x, sigma in [(0.3, 0.002), (0.42, 0.01)])
        sds = np.array([sds_after(ROD_FIELD, [old, rod_information(x, [0.004], noise([0], 0.01))])
                        for x in ALONG_ROD])
        best = sds[:, 2].argmin()
        assert result.summary["placement"] == pytest.approx({
            "goal": "field", "sensors": 1, "existing": 2, "candidates": len(ALONG_ROD),
            "sd_before": sds[best, 1], "sd": sds[best, 2]}, rel=1e-3)
        assert result.array("placement/existing")[:, 0] == pytest.approx([0.3, 0.42])
        with (result.folder / "sensors.csv").open() as file:
            (row,) = csv.DictReader(file)
        assert list(row) == ["name", "x", "sd"] and row["name"] == "S2"
        assert float(row["x"]) == pytest.approx(100 * ALONG_ROD[best])


def test_a_number_is_read_where_it_matters_most(work):
    """u = exp(-k pi^2 t) sin(pi x), whose slope in k is greatest in the middle."""
    times = np.array([0.05, 0.1, 0.15])
    result = place(work, {
        "mesh": {"shape": "interval", "upper": 1},
        "model": {"kind": "heat", "conductivity": "k", "initial": "sin(pi*x)"},
        "unknown": {"k": {"kind": "number", "median": 1, "factor": 1.05}},
        "data": {"sigma": 0.01}, "placement": {"goal": "k", "times": times}}, 1)
    assert result.array("placement/points")[0, 0] == pytest.approx(0.5, abs=0.01)
    slopes = np.pi**2 * times * np.exp(-np.pi**2 * times) / 0.01
    prior = np.log(1.05)
    assert result.summary["placement"]["goal"] == "k"
    assert result.array("placement/sd") == pytest.approx(
        [prior, (prior**-2 + slopes @ slopes)**-0.5], rel=0.01)


def test_a_surface_gives_sensors_with_which_a_run_has_the_claimed_sd(work):
    times = [0.02, 0.05, 0.1]
    case = changed(BOX, {
        "model.boundary": {"top": {"neumann": 0}, "rest": {"dirichlet": 0}}, "data.offset": 0.02,
        "functional": [{"name": "other", "weight": 1},
                       {"name": "corner", "weight": "exp(-20*((x - 0.4)^2 + (y - 0.8)^2))"}],
        "placement": {"candidates": "top", "goal": "corner", "times": times}})
    placed = place(work, case, 4)
    assert placed.array("placement/points")[:, 1] == pytest.approx(1, abs=1e-12)
    assert placed.array("placement/points")[0, 0] == pytest.approx(0.4, abs=0.1)
    work.write("log.csv", "t,S1,S2,S3,S4\n" + "".join(f"{t},0.1,0.1,0.1,0.1\n" for t in times))
    run = work.run(changed(case, {"data.file": "log.csv",
                                  "data.sensors": placed.folder / "sensors.csv"}))
    assert placed.summary["placement"]["sd"] == pytest.approx(
        run.summary["functionals"]["corner"]["sd"], rel=2e-3)
    assert eb.load(placed.folder).fields["sd"] == pytest.approx(eb.load(run.folder).fields["sd"],
                                                                rel=0.01, abs=1e-3)


def test_a_history_is_known_as_well_as_in_a_run(work):
    times = np.arange(1, 101) / 100
    case = {"mesh": {"shape": "interval", "upper": 1},
            "model": {"kind": "heat", "conductivity": 1, "initial": 0, "source": "b",
                      "boundary": {"left": {"neumann": "q"}, "right": {"dirichlet": 0}}},
            "unknown": {"q": {"kind": "history", "nu": 1.5, "length": 0.1, "sd": 1},
                        "b": {"kind": "number", "mean": 0, "sd": 1}},
            "data": {"sigma": 0.01, "correlation_time": 0.02},
            "functional": [{"name": "midway", "of": "q", "time": 0.5}],
            "placement": {"goal": "midway", "times": times}}
    placed = place(work, case, 2)
    assert placed.array("placement/points")[0, 0] == 0  # where the flux enters
    work.write("log.csv", "t,S1,S2\n" + "".join(f"{t},{t},{t / 2}\n" for t in times))
    run = work.run(changed(case, {"data.file": "log.csv",
                                  "data.sensors": placed.folder / "sensors.csv"}))
    assert placed.summary["placement"]["sd"] == pytest.approx(
        run.summary["functionals"]["midway"]["sd"], rel=0.01)


def test_a_matern_field_with_more_coordinates_than_are_kept(work):
    """Kriging from readings at t = 0."""
    result = place(work, changed(ROD, {
        "mesh.cells": 150, "model.time": 0, "model.boundary": {"rest": {"neumann": 0}},
        "prior": {"kind": "matern", "nu": 2.5, "length": 0.3, "sd": 1}}), 4)
    x = (np.arange(500) + 0.5) / 500

    def sd(points):
        joint = matern(np.concatenate([points, x]))
        gains = np.linalg.solve(joint[:4, :4] + 1e-4 * np.eye(4), joint[:4, 4:])
        return np.sqrt(1 - np.mean(np.sum(gains * joint[:4, 4:], axis=0)))

    found = sd(result.array("placement/points")[:, 0])
    assert result.summary["placement"]["sd"] == pytest.approx(found, rel=0.01)
    assert found <= 1.005 * min(sd(np.linspace(a, 1 - a, 4)) for a in np.linspace(0.05, 0.2, 16))


CONDUCTIVITY = {
    "mesh": {"shape": "interval", "upper": 1, "cells": 20, "degree": 2},
    "model": {"kind": "poisson", "source": 0,
              "boundary": {"left": {"dirichlet": 0}, "right": {"neumann": 1}}},
    "prior": {"kind": "regions", "blocks": [4], "link": "exp", "sd": 0.05},
    "data": {"sigma": 0.002},
    "functional": [{"name": "second", "weight": "4 * (x > 0.25 && x < 0.5)"}]}


@pytest.mark.parametrize("goal, row", [("field", np.eye(4) / 2), ("second", np.eye(4)[[1]])])
def test_a_conductivity_is_linearised(work, goal, row):
    """u(x) is the integral of 1 / k, so a quarter's k shows between sensors at its ends. The prior
    is so narrow that the draws' slopes differ by a few percent from those at its mean."""
    result = place(work, changed(CONDUCTIVITY, {"placement": {
        "goal": goal, "candidates": work.table("rod.csv", np.arange(1, 21) / 20)}}), 2)
    points = result.array("placement/points")[:, 0]
    slopes = 0.05 * np.clip(points[:, None] - np.arange(4) / 4, 0, 0.25) / 0.002
    expected = sds_after(0.05 * row, [np.outer(one, one) for one in slopes])
    assert result.array("placement/sd") == pytest.approx(expected, rel=0.02)
    if goal == "second":
        assert sorted(points) == pytest.approx([0.25, 0.5])


def test_the_ranks_and_python_do_not_change_the_choice(work):
    case = changed(BOX, {"mesh.upper": [1, 1], "mesh.cells": [6, 6], "mesh.degree": 3,
                         "data.sensors": {"A": [0.5, 0.5]}, "placement.times": [0.005, 0.02]})
    alone = place(work, case, 5)
    for ranks, together in [(2, 2), (3, 1)]:
        shared = place(work, changed(case, {"parallel.ranks_per_solve": together}), 5, ranks=ranks)
        for name, tolerance in [("points", 1e-12), ("sd", 1e-5), ("random_sd", 1e-5)]:
            assert shared.array(f"placement/{name}") == pytest.approx(
                alone.array(f"placement/{name}"), rel=tolerance)
    table = read_csv(alone.folder / "sensors.csv")
    for placement in (eb.place(case, sensors=5, quiet=True), eb.load(alone.folder)):
        assert isinstance(placement, eb.Placement)
        assert list(placement.sensors["name"]) == ["S1", "S2", "S3", "S4", "S5"]
        for column in ("x", "y", "sd"):
            assert placement[column] == pytest.approx(table[column], rel=1e-9)
        assert placement.arrays["placement/random_sd"].shape == (100, 6)
        assert placement.fields["sd"].shape == (len(placement.points),)


def test_the_ranks_do_not_change_a_nonlinear_choice(work):
    case = {"mesh": {"shape": "box", "upper": [1, 1], "cells": [12, 12], "degree": 2},
            "model": {"kind": "poisson"},
            "prior": {"kind": "matern", "nu": 1.5, "length": 0.3, "sd": 0.3},
            "data": {"sigma": 1e-3}, "functional": [{"name": "left", "weight": "x < 0.5"}],
            "placement": {"goal": "left"}}
    alone = place(work, case, 3)
    shared = place(work, changed(case, {"parallel.ranks_per_solve": 2}), 3, ranks=2)
    assert shared.array("placement/points") == pytest.approx(alone.array("placement/points"))
    assert shared.array("placement/sd") == pytest.approx(alone.array("placement/sd"), rel=1e-4)
    assert alone.array("placement/sd")[-1] < alone.array("placement/random_sd")[:, -1].min()


def test_python_takes_candidates_and_placed_sensors_from_memory():
    first = eb.place(ROD, sensors=2, set={"placement.candidates": ALONG_ROD}, quiet=True)
    assert set(first["x"]) <= set(ALONG_ROD)
    more = eb.place(ROD, sensors=1, set={"data.sensors": first.sensors}, quiet=True)
    assert more.summary["placement"]["sd_before"] == pytest.approx(first["sd"][-1])
    with pytest.raises(eb.InputError, match="whole number"):
        eb.place(ROD, sensors=2.5)


def test_check_takes_a_case_without_readings(work):
    assert work.attempt(changed(ROD, {"placement.candidates": "left"}), command="check").status == 0
    work.attempt(changed(ROD, {"placement.candidates": "lid"}), command="check").assert_refused(
        "placement.candidates", "lid", "left")


def test_blind_sensors_are_warned_of(work):
    result = place(work, changed(ROD, {"placement.candidates": "rest"}), 2)
    assert "less than 1%" in result.warnings


@pytest.mark.parametrize("changes, sensors, words", [
    ({"data.sigma": None}, 2, ["data.sigma is missing"]),
    ({"data.sigma": "infer"}, 2, ["data.sigma", "positive number"]),
    ({"data.correlation_time": "infer"}, 2, ["data.correlation_time", "Give a number"]),
    ({"prior.scale": "infer"}, 2, ["prior.scale", "prior.sd"]),
    ({"model.time": None}, 2, ["placement.times is missing"]),
    ({"placement.goal": "peak"}, 2, ["placement.goal", "one of: field"]),
    ({"placement.goal": "peak", "functional": [{"name": "peak", "take": "max"}]}, 2,
     ["placement.goal", "average = true"]),
    ({"placement.candidates": "left"}, 2, ["candidates", "1 distinct point", "--sensors"]),
    ({"placement.candidates": "absent.csv"}, 2, ["placement.candidates", "no file"]),
    ({"data.sensors": {"A": [2]}}, 2, ["case.toml", "A on line", "outside"]),
    ({"placement.times": {"to": 1, "step": 1e-5}}, 20, ["placement.times", "limit"]),
    ({}, 0, ["--sensors", "1 to 1000"]),
])
def test_refusals(work, changes, sensors, words):
    result = work.attempt(changed(ROD, changes), "--sensors", sensors, command="place")
    result.assert_refused(*words)
    assert not (result.folder / "summary.json").exists()


@pytest.mark.parametrize("factor, warnings", [(1.02, 0), (2, 1)])
def test_only_a_wide_prior_gets_a_warning_when_sensors_gather_at_the_origin(work, factor, warnings):
    result = place(work, {
        "mesh": {"shape": "interval"}, "units": {"length": "m"},
        "model": {"kind": "heat", "conductivity": "k", "initial": 0,
                  "boundary": {"left": {"neumann": 1}, "right": {"dirichlet": 0}}},
        "unknown": {"k": {"kind": "number", "median": 1, "factor": factor}},
        "data": {"sigma": 0.005, "offset": 0.01, "correlation_time": 0.1},
        "placement": {"goal": "k", "times": {"from": 0.02, "to": 1, "step": 0.02}}}, 2)
    assert result.array("placement/points").min() < 0.01
    assert len(result.summary["warnings"]) == result.warnings.count("on the truth") == warnings
    assert result.summary["units"] == {"length": "m"}
