"""The commands, their warnings, and the result folder."""

import re

import numpy as np
import pytest

from support import assert_posterior, measured_case, read_csv, small_case, snapshot

TOTAL = {"functional": [{"name": "total", "weight": 1}]}


def total(result):
    return result.summary["functionals"]["total"]


def first_mode(x, y):
    return np.sin(np.pi * x) * np.sin(np.pi * y)


def test_init_writes_a_case_that_runs_and_keeps_an_existing_one(work):
    assert work.call("init", "heat", "plate").returncode == 0
    case = work.folder / "plate/case.toml"
    assert work.run(case).warnings == ""
    case.write_text("# mine\n")
    assert work.call("init", "heat", "plate").returncode == 2
    assert case.read_text() == "# mine\n"


@pytest.mark.parametrize("kind, unknown, method", [
    ("flux", "the history q", "conjugate, exact"),
    ("properties", "the number k, the number loss, each sensor's offset",
     "conjugate, without chains, by quadrature over k, loss"),
    ("heat", "the initial state", "conjugate, exact"),
    ("poisson", "the conductivity", "hmc")])
def test_check_names_the_unknowns_and_the_method(work, kind, unknown, method):
    assert work.call("init", kind).returncode == 0
    assert f"unknown: {unknown}\nmethod: {method}" in work.call("check", "case.toml").stdout


@pytest.mark.parametrize("kind", ["flux", "properties"])
def test_a_starter_runs_as_it_is_and_with_a_loggers_file(work, kind):
    assert work.call("init", kind).returncode == 0
    case = work.folder / "case.toml"
    result = work.run(case)
    assert (result.warnings, result.summary["observations"]) == ("", 480)
    for number in result.summary.get("numbers", {}).values():
        assert abs(number["mean"] - number["truth"]) < 4 * number["sd"]

    # As its comments say: the truth goes, and the file and the sensors come in.
    text = re.sub(r"^\[truth\].*?\n\n", "", case.read_text(), flags=re.M | re.S)
    case.write_text(re.sub(r"^# (file|sensors) =", r"\1 =", text, flags=re.M))
    work.write("logger.csv", "Time,TC1 (°C),TC2 (°C)\n"
               + "".join(f"12:00:{second:02},20.0,20.0\n" for second in range(10)))
    assert work.run(case).summary["observations"] == 20


def test_check_prints_sizes_and_writes_nothing(work):
    result = work.run(small_case(), command="check")
    for word in ("unknowns", "modes", "observations", "ranks_per_solve", "memory"):
        assert word in result.stdout
    assert [path.name for path in work.folder.iterdir()] == ["case.toml"]


@pytest.mark.parametrize("design", ["grid", "random"])
def test_simulate_uses_the_field_and_not_its_projection(work, design):
    case = small_case({"data.sigma": 0, "prior.modes": 1, "truth.design": design,
                       "truth.field": "sin(3*pi*x)*sin(2*pi*y)"})
    data = read_csv(work.run(case, command="simulate").folder / "observations.csv")
    exact = first_mode(3 * data["x"], 2 * data["y"]) * np.exp(-0.13 * np.pi**2)
    assert len(data) == pytest.approx(60, rel=0.15)
    np.testing.assert_allclose(data["value"], exact, rtol=0, atol=1e-4)


def test_simulated_file_gives_the_posterior_of_a_direct_run(work):
    file = work.run(small_case(), command="simulate").folder / "observations.csv"
    assert_posterior(total(work.run(measured_case(file, TOTAL))),
                     total(work.run(small_case(TOTAL))))


def test_seed_decides_the_noise(work):
    first, again, other = (total(work.run(small_case({**TOTAL, "seed": seed})))["mean"]
                           for seed in (1, 1, 2))
    assert first == again != other


def test_resolved_case_repeats_the_run_from_its_own_folder(work):
    work.table("points.csv", [[0.3, 0.4], [0.8, 0.1]])
    case = small_case({"prior.modes": None, "output.probes": "points.csv"})
    first = work.run(case, "--set", "model.conductivity=1 + x", "--set", "seed=5")
    again = work.run(first.folder / "case.toml")
    assert again.summary["modes"] == first.summary["modes"]
    assert_posterior(again.probes, first.probes, mean=1e-9, sd=1e-9)


def test_overwrite_is_needed_and_keeps_the_users_files(work):
    first = work.run(small_case(), output="out")
    notes = work.write("out/notes.txt", "mine")
    before = snapshot(first.folder)
    work.attempt(small_case(), output="out").assert_refused("--overwrite")
    assert snapshot(first.folder) == before
    assert work.run(small_case({"prior.modes": 3}), "--overwrite",
                    output="out").summary["modes"] == 3
    assert notes.read_text() == "mine"


def test_results_never_replace_the_case(work):
    work.attempt(small_case(), "--overwrite", output=".").assert_refused("case.toml")


def test_progress_is_plain_and_quiet_is_silent(work):
    plain, quiet = work.run(small_case()), work.run(small_case(), "--quiet")
    assert "misfit" in plain.stdout
    assert "\x1b" not in plain.stdout + plain.stderr
    assert quiet.stdout + quiet.stderr == ""


def test_poor_fit_is_reported(work):
    file = work.run(small_case(), command="simulate").folder / "observations.csv"
    assert work.run(measured_case(file)).warnings == ""
    result = work.run(measured_case(file, {"data.sigma": 0.005}))
    assert result.summary["misfit"] > 30
    assert "cannot explain the data" in result.warnings


def test_outlier_is_named(work):
    points = np.random.default_rng(0).uniform(0, 1, (200, 2))
    values = first_mode(*points.T)
    values[40] += 0.5
    result = work.run(measured_case(work.table("data.csv", points, value=values)))
    assert "line 42" in result.warnings


def test_mesh_fixed_too_coarse_for_the_flow_is_reported(work):
    result = work.run(small_case({
        "mesh.cells": [4, 4], "mesh.degree": 4, "prior.modes": 1, "data.sigma": 0.001,
        "model.conductivity": "x < 0.37 ? 1 : 50"}))
    assert "too coarse for these readings" in result.warnings


@pytest.mark.parametrize("dim, ranks", [(1, 1), (2, 1), (2, 3), (3, 1)])
def test_vtk_reads_the_fields(work, dim, ranks):
    vtk = pytest.importorskip("vtk")
    from vtk.util.numpy_support import vtk_to_numpy

    result = work.run(small_case({
        "mesh.upper": [1] * dim, "prior.modes": 1, "parallel.ranks_per_solve": ranks,
        "truth.field": "*".join(f"sin(pi*{axis})" for axis in "xyz"[:dim])}), ranks=ranks)
    reader = vtk.vtkHDFReader()
    reader.SetFileName(str(result.folder / "fields.hdf"))
    reader.Update()
    data = reader.GetOutputDataObject(0)
    parts = ([data.GetPartition(i) for i in range(data.GetNumberOfPartitions())]
             if data.IsA("vtkPartitionedDataSet") else [data])
    measure = 0
    for part in parts:
        exact = np.sin(np.pi * vtk_to_numpy(part.GetPoints().GetData())[:, :dim]).prod(axis=1)
        peak_sd = 2**(dim / 2) * np.sqrt(result.array("coefficient_covariance").item())
        for name, field, tolerance in [("truth", exact, 1e-6), ("mean", exact, 5 * peak_sd),
                                       ("sd", peak_sd * exact, 0.01 * peak_sd)]:
            np.testing.assert_allclose(vtk_to_numpy(part.GetPointData().GetArray(name)), field,
                                       rtol=0, atol=tolerance)
        sizes = vtk.vtkCellSizeFilter()
        sizes.SetInputData(part)
        sizes.Update()
        name = ["Length", "Area", "Volume"][dim - 1]
        measure += vtk_to_numpy(sizes.GetOutput().GetCellData().GetArray(name)).sum()
    assert measure == pytest.approx(1)
