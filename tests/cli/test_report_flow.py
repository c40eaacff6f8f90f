"""The report of flows, point sources and several experiments."""

import html
import importlib
import importlib.util
import json
import re
import shutil
import sys

import h5py
import numpy as np
import pytest

from support import ROOT, Workspace

WELLS = {"west": (0.3, 0.4), "east": (1.4, 0.7)}
PIEZOMETERS = np.array([(0.5, 0.8), (0.9, 0.3), (1.7, 0.2)])
CORES = np.array([(0.25, 0.75), (1.5, 0.25)])
HEADS = {"west": [-0.11, -0.14, -0.02], "east": [-0.05, -0.12, -0.09]}
CORE_VALUES = [5.2, 4.7]


def checkout(module=""):
    """A module of this checkout's package, whichever build the program comes from."""
    if "checkout" not in sys.modules:
        sys.dont_write_bytecode = True
        spec = importlib.util.spec_from_file_location("checkout",
                                                      ROOT / "python/eigenbayes/__init__.py")
        sys.modules["checkout"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["checkout"])
    return importlib.import_module(f"checkout.{module}".rstrip("."))


def plots_of(folder):
    """The figures of the answer and the fit by name, without the cost of rendering them."""
    publish = checkout("report.publish")
    with publish.own_style():
        contents = publish.contents_of(folder, publish.read_summary(folder))
        return {plot.name: plot for plot in [*contents.answer_plots, *contents.method_plots]}


def marked(axes, kind):
    return [tuple(point) for line in axes.lines if line.get_gid() == kind
            for point in line.get_xydata()]


def titled(plot):
    return {axes.get_title(): axes for axes in plot.figure.axes if axes.get_title()}


def key(plot):
    return [text.get_text().strip() for legend in plot.figure.legends for text in legend.texts]


def pumping_case(work, dimension=2):
    def extended(points):
        return np.pad(points, [(0, 0), (0, 1)], constant_values=0.5)[:, :dimension]

    tests = [{"name": name, "point_source": [{"at": extended([well])[0], "strength": -150}],
              "data": {"file": work.table(f"{name}.csv", extended(PIEZOMETERS), value=HEADS[name])}}
             for name, well in WELLS.items()]
    cores = {"file": work.table("cores.csv", extended(CORES), value=CORE_VALUES), "of": "latent",
             "sigma": 0.3}
    shape = {"shape": "box", "upper": [2, 1, 1][:dimension]} if dimension > 1 else {
        "shape": "interval", "upper": 2}
    return {"mesh": {**shape, "cells": 4, "degree": 1},
            "model": {"kind": "poisson",
                      "boundary": {"left": {"dirichlet": 0}, "rest": {"robin": 500}}},
            "prior": {"kind": "regions", "blocks": 2, "mean": 5, "sd": 1},
            "data": {"sigma": 0.05}, "experiment": [*tests, {"name": "cores", "data": cores}],
            "inference": {"method": "laplace"}, "output": {"draws": 0}}


@pytest.fixture(scope="module")
def aquifer(tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("aquifer"))
    case = pumping_case(work)
    case["output"]["probes"] = work.table("probes.csv", CORES)
    result = work.run(case)
    return result, plots_of(result.folder)


def test_wells_and_cores_are_marked_and_a_shared_sensor_only_once(aquifer):
    plots = aquifer[1]
    for plot in (plots["posterior"], plots["boundary"]):
        axes = plot.figure.axes[0]
        assert marked(axes, "source") == list(WELLS.values())
        assert marked(axes, "direct") == list(map(tuple, CORES))
        assert marked(axes, "sensor") == list(map(tuple, PIEZOMETERS))
        assert {text.get_text(): tuple(text.xy) for text in axes.texts} == WELLS
        assert {"point source", "direct reading", "sensor"} <= set(key(plot))
    assert {"left: Dirichlet", "rest: Robin"} <= set(key(plots["boundary"]))


def test_each_experiment_has_its_own_map_and_no_core_is_on_their_scale(aquifer):
    result, plots = aquifer
    residuals = result.array("data/residual")
    assert list(titled(plots["data"])) == list(WELLS)
    for k, (name, axes) in enumerate(titled(plots["data"]).items()):
        dots = axes.collections[0]
        assert list(dots.get_array()) == HEADS[name]
        assert dots.get_clim() == (-0.14, -0.02)
        assert marked(axes, "source") == [WELLS[name]]
        dots = titled(plots["residual_maps"])[name].collections[0]
        assert list(dots.get_array()) == list(residuals[3 * k:3 * k + 3])
    against_prediction, _ = plots["residuals"].figure.axes
    assert list(against_prediction.collections[0].get_offsets()[:, 1]) == list(residuals[:6])


def test_cores_stand_beside_the_posterior_of_probes_at_their_places(aquifer):
    result, plots = aquifer
    posterior, readings = (np.array(bars.get_segments())[..., 0]
                           for bars in plots["direct"].figure.axes[0].collections)
    mean, sd = (result.probes[name][:, None] for name in ("latent_mean", "latent_sd"))
    assert posterior == pytest.approx(mean + sd * [-2, 2], abs=1e-4)
    assert readings == pytest.approx(np.add.outer(CORE_VALUES, [-0.6, 0.6]))


def test_a_loaded_result_keeps_every_label(aquifer):
    arrays = checkout().load(aquifer[0].folder).arrays
    assert list(arrays["sources/experiment"]) == list(WELLS)
    assert list(arrays["data/experiment_reads"]) == ["state", "state", "latent"]
    assert set(arrays["boundary/kinds"]) == {"dirichlet", "robin"}


def edited(result, folder, datasets):
    shutil.copytree(result.folder, folder)
    with h5py.File(folder / "result.h5", "r+") as file:
        for name, values in datasets.items():
            del file[name]
            file[name] = values
    return folder


def test_of_500_experiments_the_first_and_the_worst_are_shown(aquifer, tmp_path):
    result, count, worst = aquifer[0], 500, [17, 99, 250, 333, 498, 499]
    rows = np.tile(np.arange(3), count)
    names = np.array([f"test-{k}" for k in range(count)], "S")
    datasets = {f"data/{name}": result.array(f"data/{name}")[rows]
                for name in ("x", "y", "value", "sigma", "prediction")}
    plots = plots_of(edited(result, tmp_path / "many", {
        **datasets, "data/residual": np.repeat(1.0 + np.isin(np.arange(count), worst), 3),
        "data/sensor": np.arange(3 * count), "data/experiment": np.repeat(np.arange(count), 3),
        "data/experiment_names": names, "data/experiment_reads": [b"state"] * count,
        "sources/experiment": names, "sources/points": [(1.0, 0.5)] * count,
        "sources/is_unknown": [1] * count}))
    assert list(titled(plots["data"])) == [f"test-{k}" for k in [0, 1, 2, *worst]]
    assert "Of the 500 experiments, these are the first 3 and the 6" in plots["data"].caption
    assert len(plots["experiments"].figure.axes[1].lines[0].get_xdata()) == count
    axes = plots["boundary"].figure.axes[0]
    assert marked(axes, "inferred") == [(1.0, 0.5)] and not axes.texts


def test_a_rod_has_its_wells_on_top_and_a_panel_for_each_test(work):
    plots = plots_of(work.run(pumping_case(work, 1)).folder)
    axes = plots["posterior"].figure.axes[0]
    assert [x for x, _ in marked(axes, "source")] == [0.3, 1.4]
    assert [x for x, _ in marked(axes, "direct")] == [0.25, 1.5]
    assert key(plots["posterior"]) == ["point source", "direct reading", "sensor"]
    assert {name: list(axes.collections[0].get_offsets()[:, 1])
            for name, axes in titled(plots["data"]).items()} == HEADS


def test_a_solid_has_its_wells_in_the_view_and_names_stay_text(work, tmp_path):
    name = "<b>$\\x{$</script>"
    labels = np.array([name, "east", "cores"], "S")
    folder = edited(work.run(pumping_case(work, 3)), tmp_path / "named",
                    {"data/experiment_names": labels, "sources/experiment": labels[:2]})
    page = checkout("report.publish").single_page(folder, "solid")
    assert f"<td>{html.escape(name)}</td>" in page and name not in page
    scene = json.loads(re.search('id="scene">(.*?)</script>', page)[1])
    assert [(mark["name"], mark["place"]) for mark in scene["marks"]
            if mark["kind"] == "source"] == [(name, [0.3, 0.4, 0.5]), ("east", [1.4, 0.7, 0.5])]
    assert [mark["kind"] for mark in scene["marks"]].count("direct") == 2


def test_loggers_of_one_name_stay_apart_in_a_wind(work):
    tests = [{"name": name, "point_source": [{"at": well, "strength": 1}],
              "data": {"file": work.write(f"{name}.csv", "t,P\n" + "".join(
                  f"{0.1 * (k + 1)},{-head}\n" for k, head in enumerate(HEADS[name]))),
                  "sensors": {"P": place}}}
             for (name, well), place in zip(WELLS.items(), PIEZOMETERS)]
    plots = plots_of(work.run({
        "mesh": {"shape": "box", "upper": [2, 1], "cells": 4, "degree": 1},
        "model": {"kind": "heat", "conductivity": "k", "initial": 0, "velocity": [0.8, -0.6]},
        "unknown": {"k": {"kind": "number", "median": 1, "factor": 2}},
        "data": {"sigma": 0.1}, "experiment": tests, "inference": {"method": "laplace"},
        "output": {"experiment": "west", "times": [0.2],
                   "probes": work.table("probes.csv", PIEZOMETERS[:2])}}).folder)
    assert "posterior" not in plots  # The velocity is no unknown.
    assert {title: list(-axes.lines[0].get_ydata())
            for title, axes in titled(plots["sensors"]).items()} == {
                f"{name}: P": heads for name, heads in HEADS.items()}
    assert [row[0] for row in plots["states"].table.rows] == ["west: P", "east: P"]
    assert "whose speed is 1." in plots["boundary"].caption
    for name in ("boundary", "state_1"):
        (flow,) = (each for each in plots[name].figure.axes[0].collections
                   if each.get_gid() == "flow")
        chords = np.array([line[-1] - line[0] for line in flow.get_segments()])
        assert np.arctan2(chords[:, 1], chords[:, 0]) == pytest.approx(np.arctan2(-0.6, 0.8))


def test_direct_readings_are_shown_against_the_field_that_they_read(work):
    field = {"kind": "matern", "nu": 1.5, "length": 0.3, "sd": 1}
    result = work.run({
        "mesh": {"shape": "interval"},
        "model": {"kind": "poisson", "conductivity": 1, "source": "f + g"},
        "unknown": {"f": field, "g": {**field, "mean": 10, "sd": 3}},
        "data": {"file": work.table("heads.csv", [0.5], value=[1.2]), "sigma": 0.1},
        "experiment": [{"name": "cores", "data": {
            "file": work.table("cores.csv", [0.3], value=[11]), "of": "unknown", "field": "g",
            "sigma": 1}}],
        "output": {"probes": work.table("probes.csv", [0.3]), "draws": 0}})
    plot = plots_of(result.folder)["direct"]
    assert plot.title == "Direct readings of the field g"
    assert float(plot.table.rows[0][4]) == pytest.approx(result.probes["gsd"][0], rel=0.05)


def traced(velocity, solid=lambda z: np.zeros(z.shape, bool)):
    """The streamlines in a box of 8 by 4 around the origin, as complex numbers."""
    centres = (np.arange(480) + 0.5) / 480 - 0.5
    z = 8 * centres + 4j * centres[:, None]
    w, spans = np.where(solid(z), np.nan, velocity(z)), np.array([8.0, 4.0])
    return [line @ [1, 1j] - (4 + 2j)
            for line in checkout("report.streamlines").streamlines(w.real, w.imag, spans, spans)]


def test_streamlines_round_a_cylinder_keep_its_stream_function():
    lines = traced(lambda z: np.conj(1 - z**-2), lambda z: np.abs(z) < 1)
    assert len(lines) >= 7
    for line in lines:
        assert np.ptp((line + 1 / line).imag) < 0.02  # about a pixel
        assert line[-1].real > line[0].real


def test_streamlines_stop_at_a_hole_and_close_in_a_vortex():
    lines = traced(np.ones_like, lambda z: (np.abs(z.real) < 0.05) & (np.abs(z.imag) < 1))
    crossing = [line for line in lines if line[0].real < 0 < line[-1].real]
    assert 0 < len(crossing) < len(lines) and all(abs(line[0].imag) > 0.99 for line in crossing)
    rings = [line for line in traced(lambda z: 1j * z) if np.abs(line).max() < 1.9]
    assert any(line[0] == line[-1] for line in rings)
    for line in rings:
        assert np.ptp(np.unwrap(np.angle(line))) <= 2 * np.pi + 1e-6
