"""The cases in examples/ run as they are, and recover their truth."""

import sys

import numpy as np
import pytest

from support import ROOT, execute, read_csv, require_gmsh


def test_paper(work):
    summary = work.run(ROOT / "examples/paper/case.toml").summary
    # The mean over repeated noise is 0.231, and one replicate's sd is at most 0.03.
    assert summary["error"]["l2"] == pytest.approx(0.231, abs=0.09)
    assert summary["observations"] == pytest.approx(1000, rel=0.05)


def test_heat_sink(work):
    require_gmsh()
    result = work.run(ROOT / "examples/heat_sink/case.toml", timeout=60)
    assert result.warnings == ""
    assert result.summary["prediction_error"] <= 0.05
    assert len(result.summary["functionals"]) == 2
    for functional in result.summary["functionals"].values():
        assert abs(functional["mean"] - functional["truth"]) < 4 * functional["sd"]


def test_torch_block(work):
    require_gmsh()
    # The coarsest mesh that the drawing gives is enough to find the truth, and takes seconds.
    result = work.run(ROOT / "examples/torch_block/case.toml", "--set", "mesh.degree=3",
                      "--set", "output.times=[18, 30, 43]", timeout=120)
    k = result.summary["numbers"]["k"]
    assert abs(k["mean"] - k["truth"]) < 4 * k["sd"] < 0.02 * k["truth"]
    flux = np.genfromtxt(result.folder / "histories.csv", delimiter=",", names=True)
    assert len(flux) == 3
    assert all(abs(flux["mean"] - flux["truth"]) < 4 * flux["sd"])
    assert all(flux["sd"] < 5e3)


def test_tutorial_recovers_what_its_own_solver_was_given(work):
    folder = ROOT / "examples/tutorial"
    made = execute([sys.executable, "-X", "utf8", folder / "make_logger.py"], work.folder)
    assert made.stdout == (folder / "logger.csv").read_text()
    result = work.run(folder / "wall.toml")
    assert result.warnings == ""
    k, q = result.summary["numbers"]["k"], read_csv(result.folder / "histories.csv")
    assert abs(k["mean"] - 14.2) < 3 * k["sd"]
    flux = 8e4 * np.exp(-((q["t"] - 25) / 7)**2) + 4e4 * np.exp(-((q["t"] - 55) / 5)**2)
    assert (abs(q["mean"] - flux) < 4 * q["sd"]).all()


def assert_truths_are_covered(result):
    assert result.summary["misfit"] < 1.5
    for functional in result.summary["functionals"].values():
        assert abs(functional["mean"] - functional["truth"]) < 4 * functional["sd"]


@pytest.mark.parametrize("kind", ["aquifer", "plume"])
def test_the_starters_of_flow(work, kind):
    assert work.call("init", kind).returncode == 0
    flags = ["--set", "inference.method=laplace"] if kind == "aquifer" else []
    assert_truths_are_covered(work.run(work.folder / "case.toml", *flags))


def test_aquifer(work):
    assert_truths_are_covered(work.run(ROOT / "examples/aquifer/case.toml",
                                       "--set", "inference.method=laplace"))


def test_plume(work):
    require_gmsh()
    assert_truths_are_covered(work.run(ROOT / "examples/plume/case.toml", "--set", "mesh.degree=2",
                                       "--set", "output.times=[20]"))
