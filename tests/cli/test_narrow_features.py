"""Features far narrower than a cell, in every kind of field, against closed forms."""

import numpy as np
import pytest

from support import ROOT, assert_posterior, changed, read_csv, small_case
from whole_series import WholeSeries

FAULTS = ROOT / "tests/faults"
POINTS = np.array([[0.2, 0.3, 0.45], [0.45, 0.6, 0.7], [0.8, 0.4, 0.3]])
SPOT = [0.371, 0.523, 0.45]
WAVES = np.pi * np.arange(1, 201)
STEADY = 1e3  # a time by which heat has settled

every_dimension = pytest.mark.parametrize("dim", [1, 2, 3])
both_models = pytest.mark.parametrize("kind", ["heat", "poisson"])


def readings(result):
    return read_csv(result.folder / "observations.csv")["value"]


def estimate(result, name):
    return {key: np.array(result.summary["functionals"][name][key]) for key in ("mean", "sd")}


def on_unit_box(work, dim, kind, conductivity=1, changes=()):
    """A case that simulates the steady state at POINTS, without noise."""
    case = {"mesh": {"shape": "box" if dim > 1 else "interval", "upper": [1] * dim},
            "model": {"kind": kind, "source": 0},
            "data": {"file": work.table("points.csv", POINTS[:, :dim]), "sigma": 0},
            "truth": {"field": conductivity}}
    if kind == "heat":
        case = changed(case, {"model.conductivity": conductivity, "model.time": STEADY,
                              "truth.field": 0})
    return changed(case, dict(changes))


def simulate(work, case, **options):
    result = work.run(case, command="simulate", **options)
    assert "warning" not in result.stdout + result.stderr
    return readings(result)


def unit_ball(dim, radius):
    """A field of integral 1, in a ball about SPOT."""
    square = " + ".join(f"({axis} - {centre})^2" for axis, centre in zip("xyz"[:dim], SPOT))
    volume = [2, np.pi, 4 * np.pi / 3][dim - 1] * radius**dim
    return f"{square} < {radius}^2 ? {1 / volume} : 0"


def heated_square(points, width):
    """The state of `heater_patch` for a conductivity of 1, with a flux of 0.1 through the patch."""
    x, y = points[:, :1], points[:, 1:]
    fluxes = 0.2 * np.cos(0.37 * WAVES) * np.sinc(WAVES * width / (2 * np.pi))
    series = fluxes / WAVES * np.cos(WAVES * x) * np.sinh(WAVES * (1 - y)) / np.cosh(WAVES)
    return ((1 - y**2) / 2 + 0.1 * (1 - y))[:, 0] + series.sum(axis=1)


@pytest.mark.parametrize("width, ranks", [(0.1, 1), (0.01, 1), (0.01, 3)])
def test_heater_patch_gives_its_heat(work, width, ranks):
    table = read_csv(FAULTS / "heater_patch/d.csv")
    state = heated_square(np.column_stack([table["x"], table["y"]]), width)
    logs = np.linspace(-0.1, 0.1, 2001)
    misfits = ((table["value"] - np.outer(np.exp(-logs), state))**2).sum(axis=1) / 0.02**2
    weights = np.exp(-(misfits - misfits.min() + logs**2) / 2)
    mean = np.average(np.exp(logs), weights=weights)
    sd = np.sqrt(np.average((np.exp(logs) - mean)**2, weights=weights))

    flux = f"abs(x - 0.37) < {width / 2} ? {0.1 / width} : 0"
    result = work.run(FAULTS / "heater_patch/case.toml", "--set", "inference.method=laplace",
                      "--set", f"model.boundary.bottom.neumann={flux}", ranks=ranks)
    assert_posterior(estimate(result, "a"), {"mean": mean, "sd": sd}, mean=0.15, sd=0.08)


@pytest.mark.parametrize("ranks", [1, 2])
def test_narrow_weights_give_the_value_at_their_point(work, ranks):
    case = FAULTS / "narrow_weight/case.toml"
    table = read_csv(work.run(case, command="simulate").folder / "observations.csv")
    prior = WholeSeries([1, 1], 3, sd=1)
    exact = prior.given(prior.at(np.column_stack([table["x"], table["y"]]), 0.05),
                        table["value"] - 20, 0.05).of(prior.at([SPOT[:2]]))
    result = work.run(case, ranks=ranks)
    for name, found in result.summary["functionals"].items():
        assert_posterior(estimate(result, name),
                         {"mean": 20 + exact["mean"][0], "sd": exact["sd"][0]})
        assert found["truth"] == pytest.approx(20, rel=1e-6)


@pytest.mark.parametrize("dim, kind, subject", [
    (1, "heat", "unknown"), (2, "heat", "unknown"), (1, "poisson", "latent"),
    (2, "poisson", "state"), (3, "poisson", "unknown")])
def test_narrow_weight_under_one_unknown_number(work, dim, kind, subject):
    result = work.run(on_unit_box(work, dim, kind, changes={
        "prior.kind": "regions", "inference.method": "laplace", "truth.field": 2,
        "truth.points": 20, "data": {"sigma": 1e-3}, "model.source": 1,
        "model.boundary": {"left": {"dirichlet": 0}, "rest": {"neumann": 0}},
        **({"model.time": 0.5} if kind == "heat" else {"mesh.cells": 2, "mesh.degree": 2}),
        "functional": [{"name": "spot", "weight": unit_ball(dim, 1e-4), "of": subject}]}))
    exact = {"unknown": 2, "latent": np.log(2), "state": SPOT[0] * (2 - SPOT[0]) / 4}[subject]
    found = result.summary["functionals"]["spot"]
    assert found["truth"] == pytest.approx(exact, rel=1e-4)
    assert abs(found["mean"] - exact) < 4 * found["sd"] < 0.02 * exact


@pytest.mark.parametrize("ranks", [1, 3])
def test_thin_gap_resists(work, ranks):
    flux = 80 / (0.0999 / 400 + 1e-4 / 0.03)
    assert simulate(work, FAULTS / "thin_layer/case.toml", ranks=ranks) == pytest.approx(
        [100 - flux * 0.02 / 400, 20 + flux * 0.02 / 400], abs=1e-4)


ACROSS = {"left": {"dirichlet": 0}, "right": {"dirichlet": 1}}


def across_layer(work, dim, kind, layer, changes=()):
    walls = {"rest": {"neumann": 0}} if dim > 1 else {}
    return on_unit_box(work, dim, kind, layer, {"model.boundary": ACROSS | walls, **dict(changes)})


def beyond_layer():
    """The state at POINTS, if a layer at x = 0.43 resists as much as all the rest."""
    return (POINTS[:, 0] + (POINTS[:, 0] > 0.43)) / 2


@every_dimension
@both_models
def test_thin_layer_resists(work, dim, kind):
    case = across_layer(work, dim, kind, "abs(x - 0.43) < 5e-6 ? 1/(1 + 1e5) : 1")
    assert simulate(work, case) == pytest.approx(beyond_layer(), abs=1e-5)


@pytest.mark.parametrize("dim, kind", [(1, "heat"), (2, "poisson")])
@pytest.mark.parametrize("layer", [
    "(x - 0.43)*(x - 0.43001) < 0 ? 1e-5 : 1",
    "(x - 0.43)^4 < 5e-6^4 ? 1e-5 : 1",
    "floor(x * 1e5) == 43000 ? 1e-5 : 1",
    "1/(1 + exp(-((x - 0.43)/1e-5)^2)/(1e-5*sqrt(pi)))",
    "1/(1 + 5e4*(tanh((x - 0.43)/1e-6) - tanh((x - 0.43001)/1e-6)))"])
def test_thin_layer_resists_however_it_is_written(work, dim, kind, layer):
    assert simulate(work, across_layer(work, dim, kind, layer)) == pytest.approx(
        beyond_layer(), abs=1e-5)


def test_thin_ring_resists(work):
    case = on_unit_box(work, 2, "heat", "abs(sqrt(x^2 + y^2) - 0.6) < 5e-3 ? 1e-2 : 1", {
        "mesh": {"shape": "ellipse", "semi_axes": [1, 1], "tolerance": 2e-3}, "model.source": 4})
    squares = (POINTS[:, :2]**2).sum(axis=1)
    exact = 1 - squares + (squares < 0.36) * 99 * (0.605**2 - 0.595**2)
    assert simulate(work, case) == pytest.approx(exact, abs=2e-3)


@both_models
def test_thin_strip_conducts_along_itself(work, kind):
    strip = "abs(y - 0.43) < 5e-6 ? 1e5 : 1"
    case = across_layer(work, 2, kind, strip, {"model.source": f"2*({strip})"})
    assert simulate(work, case) == pytest.approx(POINTS[:, 0] * (2 - POINTS[:, 0]), abs=1e-4)


@every_dimension
@both_models
def test_thin_layer_in_a_fixed_mesh_is_refused(work, dim, kind):
    case = across_layer(work, dim, kind, "abs(x - 0.43) < 5e-6 ? 1e-5 : 1",
                        {"mesh.cells": 4, "mesh.degree": 2})
    work.attempt(case, command="simulate").assert_refused(
        "model.conductivity" if kind == "heat" else "truth.field", "too thin", "region")


@every_dimension
def test_small_mass_holds_its_heat(work, dim):
    case = on_unit_box(work, dim, "heat", changes={
        "model.capacity": f"1 + ({unit_ball(dim, 1e-2)})", "truth.field": "x", "model.time": 1e5,
        "model.boundary": {"rest": {"neumann": 0}}})
    assert simulate(work, case) == pytest.approx((0.5 + SPOT[0]) / 2, abs=1e-4)


@every_dimension
def test_narrow_truth_spreads_like_a_point(work, dim):
    case = on_unit_box(work, dim, "heat",
                       changes={"truth.field": unit_ball(dim, 1e-4), "model.time": 0.1})
    terms = np.sin(POINTS[:, :dim, None] * WAVES) * np.sin(np.outer(SPOT[:dim], WAVES))
    exact = (2 * terms @ np.exp(-0.1 * WAVES**2)).prod(axis=1)
    assert simulate(work, case) == pytest.approx(exact, abs=2e-4 * exact.max())


@pytest.mark.parametrize("dim", [1, 2])
@both_models
def test_thin_source_gives_its_heat(work, dim, kind):
    case = across_layer(work, dim, kind, 1,
                        {"model.source": "exp(-((x - 0.371)/1e-5)^2)/(1e-5*sqrt(pi))"})
    x = POINTS[:, 0]
    assert simulate(work, case) == pytest.approx(
        x + np.minimum(x, 0.371) * (1 - np.maximum(x, 0.371)), abs=3e-4)


def test_small_source_in_a_solid_gives_its_heat(work):
    case = on_unit_box(work, 3, "heat", changes={
        "model.source": unit_ball(3, 1e-4), "model.conductivity": 1e6, "model.time": 2,
        "model.boundary": {"rest": {"neumann": 0}}})
    assert simulate(work, case) == pytest.approx(2, abs=2e-4)


@pytest.mark.parametrize("kind, ranks", [("heat", 1), ("poisson", 2)])
def test_narrow_fixed_value_counts(work, kind, ranks):
    case = on_unit_box(work, 2, kind, changes={"model.boundary": {
        "bottom": {"dirichlet": "abs(x - 0.371) < 5e-5 ? 1e4 : 0"}, "rest": {"dirichlet": 0}}})
    x, y = POINTS[:, :1], POINTS[:, 1:2]
    terms = np.sin(0.371 * WAVES) * np.sin(WAVES * x) * np.sinh(WAVES * (1 - y)) / np.sinh(WAVES)
    assert simulate(work, case, ranks=ranks) == pytest.approx(2 * terms.sum(axis=1), abs=5e-4)


@both_models
@pytest.mark.parametrize("dim", [2, 3])
def test_narrow_cooled_strip_takes_all_the_heat(work, dim, kind):
    """The body conducts so well that it has one temperature."""
    case = on_unit_box(work, dim, kind, 1e6, {"model.source": 3, "model.boundary": {
        "bottom": {"robin": "abs(x - 0.371) < 5e-5 ? 1e4 : 0", "ambient": 20},
        "rest": {"neumann": 0}}})
    assert simulate(work, case) == pytest.approx(23, abs=1e-4)


@pytest.mark.parametrize("time, ranks", [(1e9, 1), (1e12, 1), (1e12, 2)])
def test_insulated_plate_keeps_its_heat(work, time, ranks):
    result = work.run(FAULTS / "late_time/case.toml", "--set", f"model.time={time}",
                      command="simulate", ranks=ranks)
    assert readings(result) == pytest.approx(5, abs=1e-9)


@every_dimension
@pytest.mark.parametrize("changes, exact", [
    ({"model.source": 2e-12}, 7),
    ({"model.source": "cos(pi*x)"}, 5 + np.cos(np.pi * POINTS[:, 0]) / np.pi**2),
    ({"model.boundary.left": {"robin": 1e-12}}, 5 / np.e)], ids=["warmed", "balanced", "leaking"])
def test_late_state_of_an_insulated_body(work, dim, changes, exact):
    case = on_unit_box(work, dim, "heat", changes={
        "truth.field": "5 + cos(pi*x)", "model.time": 1e12,
        "model.boundary": {"rest": {"neumann": 0}}, **changes})
    assert simulate(work, case) == pytest.approx(exact, abs=1e-4)


@pytest.mark.parametrize("dim, kind, key, field", [
    (1, "heat", "model.source", "1/abs(x - 0.3137)"),
    (2, "poisson", "model.source", "1/((x - 0.31)^2 + (y - 0.57)^2)"),
    (2, "heat", "truth.field", "1/abs(x - y - 0.11)"),
    (2, "heat", "model.boundary.bottom.neumann", "1/abs(x - 0.3137)")])
def test_a_field_without_an_integral_is_refused(work, dim, kind, key, field):
    case = across_layer(work, dim, kind, 1, {key: field})
    work.attempt(case, command="simulate").assert_refused(key, "not integrable")


def test_a_pole_with_an_integral_counts(work):
    case = across_layer(work, 1, "heat", 1, {"model.source": "1/sqrt(x)"})
    x = POINTS[:, 0]
    assert simulate(work, case) == pytest.approx(x + 4 / 3 * (x - x**1.5), abs=1e-3)


@pytest.mark.parametrize("dim, kind", [(1, "heat"), (2, "heat"), (1, "poisson")])
def test_a_conductivity_that_parts_the_body_is_refused(work, dim, kind):
    case = across_layer(work, dim, kind, "abs(x - 0.3137)")
    work.attempt(case, command="simulate").assert_refused("falls to zero at (0.3137")


def test_a_conductivity_may_vanish_on_an_axis(work):
    case = on_unit_box(work, 1, "heat", "x", {
        "model.source": "4 * x", "model.capacity": "x",
        "model.boundary": {"left": {"neumann": 0}, "right": {"dirichlet": 0}}})
    assert simulate(work, case) == pytest.approx(1 - POINTS[:, 0]**2, abs=1e-4)


def test_a_weight_outside_the_body_is_named(work):
    case = small_case({"functional": [{"name": "spot", "weight": "abs(x - 37) < 1"}]})
    assert '"spot" is 0 whatever the data are' in work.run(case).warnings
