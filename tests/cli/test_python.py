"""The Python package's commands give the command line's numbers, and answer further questions."""

import re
import sys

import h5py
import numpy as np
import pandas as pd
import pytest

from package import PATH, eb, run_script
from support import (ROOT, changed, execute, python_with_arviz, read_csv, small_case, snapshot,
                     toml_text)

POINTS = np.array([[0.3, 0.4], [0.5, 0.5], [0.9, 0.15]])
TOTAL = {"functional": [{"name": "total", "weight": 1}]}
CASES = {
    "conjugate": small_case(TOTAL),
    "whole series": small_case({**TOTAL, "prior.modes": None, "data.sigma": "infer",
                                "truth.sigma": 0.05}),
    "laplace": small_case({**TOTAL, "prior.link": "softplus", "inference.method": "laplace"}),
    "chains": small_case({**TOTAL, "prior.link": "softplus"}),
    "numbers": small_case({**TOTAL, "model.conductivity": "k", "truth.k": 1.1, "truth.points": 20,
                           "unknown.k": {"kind": "number", "median": 1, "factor": 1.2}}),
}
EACH_CASE = pytest.mark.parametrize("case", CASES.values(), ids=CASES)


def numbers_of(summary):
    return {key: value for key, value in summary.items()
            if not key.startswith(("seconds", "peak_memory"))}


def assert_same_tables(found, expected, names):
    assert list(found) == list(names)
    for name in names:
        np.testing.assert_array_equal(found[name], expected[name])


@EACH_CASE
def test_run_is_the_command_lines(work, case):
    command = work.run(changed(case, {"output.probes": work.table("probes.csv", POINTS)}))
    before = snapshot(work.folder)
    result = eb.run(changed(case, {"output.probes": POINTS}))
    assert snapshot(work.folder) == before
    result.save(work.folder / "saved")
    with h5py.File(command.folder / "fields.hdf") as maps:
        for each in (result, eb.load(command.folder), eb.load(work.folder / "saved")):
            assert numbers_of(each.summary) == numbers_of(command.summary)
            assert_same_tables(each.probes, command.probes, command.probes.dtype.names)
            assert_same_tables(dict(sorted(each.fields.items())), maps["VTKHDF/PointData"],
                               sorted(maps["VTKHDF/PointData"]))
            np.testing.assert_array_equal(each.cells, result.cells)
            assert_same_tables(dict(sorted(each.arrays.items())), result.arrays,
                               sorted(result.arrays))
            assert_same_tables(dict(sorted(each.chains.items())), result.chains,
                               sorted(result.chains))


@EACH_CASE
def test_values_at_points_are_those_of_probes(work, case):
    result = eb.run(changed(case, {"output.probes": POINTS}), output=work.folder / "out")
    probes = result.probes
    # Chains average their maps over other states than they store, each to an ESS of 400.
    slack = 4 * np.sqrt(2 / 400) if result.chains else 1e-6
    for each, tolerance in [(result, slack), (eb.load(work.folder / "out"), slack + 0.02)]:
        mean, sd = each.at(POINTS)
        assert np.abs((mean - probes["mean"]) / probes["sd"]).max() < tolerance
        assert sd == pytest.approx(probes["sd"], rel=tolerance)
        with pytest.raises(eb.InputError, match="outside the domain"):
            each.at([2, 0.5])
    if not result.chains:
        draws = result.draws(POINTS, 4000)
        assert np.abs((draws.mean(0) - probes["mean"]) / probes["sd"]).max() < 4 / np.sqrt(4000)
        assert draws.std(0) == pytest.approx(probes["sd"], rel=4 / np.sqrt(4000))


@pytest.mark.parametrize("mesh", [
    {"shape": "interval"}, {"shape": "ellipse", "semi_axes": [1, 0.7]},
    {"shape": "ellipsoid", "semi_axes": [1, 0.7, 0.8], "size": 0.6, "degree": 3},
    {"shape": "box", "upper": [1, 1, 1], "cells": 2, "degree": 3},
    {"shape": "box", "upper": [1, 1], "cells": 9, "degree": 1}], ids=str)
def test_a_folder_gives_the_mean_on_the_elements_of_its_run(work, mesh):
    result = eb.run(small_case({"mesh": mesh, "truth.field": "1 + x"}), output=work.folder / "out")
    points = np.random.default_rng(0).uniform(0, 0.4, (200, result.summary["dimension"]))
    np.testing.assert_allclose(eb.load(work.folder / "out").at(points)[0], result.at(points)[0],
                               atol=1e-3)


def test_the_other_commands_are_the_command_lines(work):
    case = small_case(TOTAL)
    file = work.write("given.toml", toml_text(case))
    table = read_csv(work.run(file, command="simulate").folder / "observations.csv")
    assert_same_tables(eb.simulate(file), table, table.dtype.names)

    command = work.run(file, "--set", "prior.modes=5", command="basis")
    assert numbers_of(eb.basis(file, set={"prior.modes": 5}).summary) == numbers_of(command.summary)

    command = work.run(file, "--vary", "truth.design=grid,random", "--replicates", 7,
                       command="study")
    study = eb.study(case, vary={"truth.design": ["grid", "random"]}, replicates=7)
    stored = eb.load(command.folder)
    assert_same_tables(study.table, stored.table, stored.table)
    assert list(study["truth.design"]) == ["grid", "random"] and study.converged

    plan, said = eb.check(file), work.run(file, command="check").stdout
    for line in ["modes: {modes}", "observations: {observations}", "mesh: {cells} cells",
                 "memory: about {memory_mb:.0f} MB", "method: {method}"]:
        assert line.format(**plan) in said


@pytest.mark.parametrize("changes", [{}, {"data.offset": 1e-9}])
def test_the_basis_and_g_are_the_closed_forms(changes):
    case = small_case({"mesh.upper": [1, 0.7], "mesh.tolerance": 1e-7, **changes})
    result = eb.run(case)
    waves = sorted(((i * np.pi, j * np.pi / 0.7) for i in range(1, 9) for j in range(1, 9)),
                   key=lambda k: np.hypot(*k))[:8]
    exact = np.sum(np.square(waves), axis=1)
    sensors = np.column_stack([result.arrays["data/x"], result.arrays["data/y"]])
    modes = np.column_stack([np.sin(sensors * k).prod(axis=1) for k in waves]) * 2 / np.sqrt(0.7)
    assert result.basis.eigenvalues == pytest.approx(exact, rel=1e-6)
    for basis in (result.basis, eb.basis(case)):
        signs = np.sign((basis.at(sensors) * modes).sum(axis=0))
        np.testing.assert_allclose(basis.at(sensors), signs * modes, atol=2e-3)
    np.testing.assert_allclose(result.forward_matrix(),
                               result.basis.at(sensors) * np.exp(-0.01 * exact), atol=2e-3)


@EACH_CASE
def test_an_update_is_a_run_on_the_new_readings(case):
    fixed = changed(case, {"mesh.cells": 4, "mesh.degree": 5, "output.probes": POINTS})
    first, second = (eb.simulate(fixed, set={"seed": seed}) for seed in (1, 2))
    measured = changed(fixed, {"truth": None})
    result = eb.run(measured, set={"data.table": first})
    before = result.at(POINTS)
    later, fresh = result.update(second), eb.run(measured, set={"data.table": second})
    assert not {"forward", "eigenbasis"} & set(later.summary["seconds"])
    slack = 4 * np.sqrt(2 / 400) if fresh.chains else 0.02
    assert np.abs((later.probes["mean"] - fresh.probes["mean"]) / fresh.probes["sd"]).max() < slack
    assert np.abs((later.probes["mean"] - before[0]) / before[1]).max() > 2 * slack
    assert later.summary["misfit"] == pytest.approx(fresh.summary["misfit"], rel=slack)
    # Each keeps its own posterior, in whatever order they are asked.
    np.testing.assert_allclose(result.at(POINTS), before, rtol=1e-3)
    apart = np.abs(later.fields["mean"] - fresh.fields["mean"]).max()
    assert apart < slack * fresh.fields["sd"].max()


def test_an_update_checks_its_values_and_forgets_the_truth():
    result = eb.run(small_case(TOTAL))
    values = result.arrays["data/value"]
    later = result.update(values)
    assert "truth" not in later.estimates["total"] and "truth" not in later.fields
    assert "cannot explain" in "".join(result.update(np.roll(values, 17)).warnings)
    assert result.update(values).warnings == result.warnings
    for bad, words in [(values[1:], "values for"), (values * np.nan, "value 1 is")]:
        with pytest.raises(eb.InputError, match=words):
            result.update(bad)


def test_an_update_takes_a_table_only_of_the_same_readings():
    table = {"x": [0.2, 0.5, 0.6, 0.7], "t": [0.01, 0.01, 0.02, 0.02], "sigma": [0.1] * 4,
             "value": [0.3, np.nan, 1, 0.6]}
    result = eb.run(changed(small_case({"truth": None}), {
        "mesh": {"shape": "interval"}, "model.time": None, "data": {"table": table}}))
    assert result.update(pd.DataFrame(table)).summary["misfit"] == result.summary["misfit"]
    for name, column in {"x": table["x"][::-1], "t": [0.02, 0.02, 0.04, 0.04], "sigma": 0.5,
                         "value": [np.nan, 0.3, 1, 0.6]}.items():
        with pytest.raises(eb.InputError, match="differs from that of the result's readings"):
            result.update({**table, name: column})


def test_a_loggers_dataframe_is_read_as_its_file(work):
    times = pd.date_range("2026-03-01 23:59:58", periods=6, freq="500ms")
    frame = pd.DataFrame(np.random.default_rng(0).normal(1, 0.05, (6, 2)), times, ["B (°C)", "A"])
    frame.iloc[2, 0] = np.nan
    sensors = pd.DataFrame({"x": [0.3, 0.6]}, pd.Index(["A", "B"], name="name"))
    frame.to_csv(work.folder / "log.csv", index_label="time")
    sensors.to_csv(work.folder / "sensors.csv")
    case = small_case({"mesh": {"shape": "interval"}, "model.time": None, "truth": None,
                       "model.conductivity": 0.01, "data.file": "log.csv",
                       "data.sensors": "sensors.csv"})
    expected = work.run(case).summary
    for given in (sensors, {"A": np.array([0.3]), "B": [0.6]}, {"name": ["A", "B"], "x": [.3, .6]}):
        result = eb.run(changed(case, {"data.file": None, "data.table": frame,
                                       "data.sensors": given}),
                        output=work.folder / "out", overwrite=True)
        assert result.summary["log_evidence"] == expected["log_evidence"]
    # The folder has the tables, so its case repeats the run, also in place.
    again = work.run(work.folder / "out/case.toml", "--overwrite", output="out")
    assert again.summary["log_evidence"] == expected["log_evidence"]
    assert work.run(work.folder / "out/case.toml").summary["missing_observations"] == 1


@pytest.mark.parametrize("changes, message", [
    ({"prior.alpa": 1}, "<case>: prior.alpa is not a known key. Did you mean prior.alpha"),
    ({"model.conductivity": len}, "model.conductivity is a builtin_function_or_method"),
    ({"data.table": {"x": [0.5, 0.6], "y": [0.5], "value": [1, 2]}}, "columns of one length"),
    ({"data.table": {"x": [0.5, np.nan], "y": 0.5, "value": [1, 2]}}, "data.table:2: the row has"),
    ({"data.table": {"x": [0.5], "value": [1]}}, "no column y"),
    ({"output.probes": np.zeros((2, 5))}, r"output.probes has the shape \(2, 5\)"),
    ({"output.probes": [[0.5, 7]]}, "output.probes:1: 1 point lies outside")])
def test_bad_input_is_named(changes, message):
    with pytest.raises(eb.InputError, match=message):
        eb.run(small_case(changes))


def test_a_folder_is_guarded_in_pythons_words(work):
    eb.run(small_case(), output=work.folder / "out")
    with pytest.raises(eb.InputError, match="output=, continue them with resume=True"):
        eb.run(small_case(), output=work.folder / "out")
    with pytest.raises(eb.InputError, match="no finished result"):
        eb.load(work.folder)
    with pytest.raises(eb.InputError, match="Run its case again"):
        eb.load(work.folder / "out").update([1])


def test_a_result_shows_itself_and_leaves_matplotlib_alone(work):
    import matplotlib
    settings = dict(matplotlib.rcParams)
    result = eb.run(small_case({"functional": [{"name": "<b>", "weight": 1}]}))
    assert re.search(r"<b> = 0\.\d+ ± ", repr(result))
    for page in (result._repr_html_(), result.report(work.folder / "page.html").read_text()):
        assert "&lt;b&gt;" in page and "<b>" not in page and 'id="posterior"' in page
    assert {"posterior", "sections", "residuals"} <= set(result.figures())
    assert [path.name for path in work.folder.iterdir()] == ["page.html"]
    assert dict(matplotlib.rcParams) == settings


def test_arviz_reads_chains_and_independent_draws(work):
    chains = eb.run(CASES["chains"], output=work.folder / "out")
    exact = eb.run(CASES["conjugate"])
    exact._source.save_draws(work.folder / "exact.nc", 4000)
    # ArviZ may have a Python of its own, which can load a folder but not the solver.
    done = execute([python_with_arviz(), "-B", "-c", """if True:
        import arviz, eigenbayes
        for data in (eigenbayes.load("out").to_arviz(), arviz.from_netcdf("exact.nc")):
            print(float(data.posterior["total"].mean()))"""], work.folder)
    assert done.returncode == 0, done.stderr
    of_chains, independent = map(float, done.stdout.split())
    assert of_chains == pytest.approx(chains.estimates["total"]["mean"])
    total = exact.estimates["total"]
    assert independent == pytest.approx(total["mean"], abs=4 * total["sd"] / np.sqrt(4000))


def test_every_rank_gets_the_whole_result(work):
    script = """
        import os
        points, found = [[0.3, 0.4], [0.9, 0.15]], []
        for changes in ({"parallel.ranks_per_solve": 1}, {"parallel.ranks_per_solve": RANKS},
                        {"prior.link": "softplus", "inference.steps": 20, "inference.chains": 3}):
            case = small_case(changes)
            result = eb.run(case)
            later = result.update(eb.simulate(case, set={"seed": 1}))
            for each in (result, later):
                found += [*each.at(points), each.fields["sd"], each.cells, each.summary["misfit"],
                          each.arrays["data/residual"], each.arrays["sections/1/mean"]]
            found += [result.basis.at(points), *result.chains.values()]
            if not result.chains:
                found += [result.forward_matrix(), result.draws(points, 3)]
        rank = os.environ.get("PMIX_RANK", os.environ.get("PMI_RANK", "0"))
        np.save(f"{RANKS}-{rank}.npy", np.concatenate([np.ravel(each) for each in found]))
        if rank == "1":
            result.save("saved", overwrite=RANKS == 3)"""
    for ranks in (1, 2, 3):
        run_script(work, script.replace("RANKS", str(ranks)), ranks)
    files = sorted(work.folder.glob("*.npy"))
    assert len(files) == 6
    for file in files:
        np.testing.assert_allclose(np.load(file), np.load(files[0]), atol=1e-5)
    assert eb.load(work.folder / "saved").summary["ranks"] == 3


def test_the_stub_names_what_the_module_has():
    from eigenbayes import _core
    stub = (ROOT / "python/eigenbayes/_core.pyi").read_text()
    names = {name for owner in (_core, _core.Result, _core.Prior) for name in dir(owner)
             if not name.startswith("_")}
    assert names == set(re.findall(r"(?:def|class) ([a-zA-Z]\w*)", stub))
    assert eb.__version__ == eb.basis(small_case()).summary["version"]
    assert all(getattr(eb, name).__doc__ for name in eb.__all__)


@pytest.mark.parametrize("name, shown", [("paper", "paper.html"), ("um_bridge", "rate = 0.5")])
def test_examples(work, name, shown):
    done = execute([sys.executable, "-B", f"{PATH[1]}/{name}.py"], work.folder)
    assert done.returncode == 0 and shown in done.stdout, done.stdout + done.stderr
