"""The cases in examples/ run as they are, and recover their truth."""

import pytest

from support import ROOT, require_gmsh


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
