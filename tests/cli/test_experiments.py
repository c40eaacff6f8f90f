"""Whole experiments, at default settings, against answers that were found by other methods."""

import json

import numpy as np
import pytest

from support import assert_posterior, read_csv, reference, third_party

# Ranks, and how many of them share a mesh. Sharing so small a mesh is slow, so the costlier cases
# leave that to the others.
LAYOUTS = [(1, 1), (2, 1), (3, 1), (2, 2), (3, 3)]
EXACT = {"mean": 0.02, "sd": 0.01}
OVER_NUMBERS = {"mean": 0.1, "sd": 0.05}


def run(work, folder, layout):
    ranks, sharing = layout
    flags = ["--set", f"parallel.ranks_per_solve={sharing}"] if sharing > 1 else []
    result = work.run(folder / "case.toml", *flags, ranks=ranks)
    assert result.summary["ranks_per_solve"] == sharing
    return result, json.loads((folder / "expected.json").read_text())


def assert_tables(result, expected, names, tolerances):
    for name in names:
        columns = {key: np.array(values) for key, values in expected[name].items()}
        assert_posterior(read_csv(result.folder / f"{name}.csv"), columns, **tolerances)


def assert_numbers(result, expected):
    for name, number in expected["numbers"].items():
        assert_posterior(result.summary["numbers"][name], number, **OVER_NUMBERS)


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_surface_flux(work, layout):
    result, expected = run(work, reference("surface_flux"), layout)
    assert_tables(result, expected, ["histories"], EXACT)
    assert list(read_csv(result.folder / "histories.csv")["t"]) == expected["histories"]["t"]
    assert result.summary["log_evidence"] == pytest.approx(expected["log_evidence"], abs=0.1)
    assert result.warnings == ""


@pytest.mark.parametrize("layout", LAYOUTS[:4], ids=str)
def test_heated_rod(work, layout):
    result, expected = run(work, reference("heated_rod"), layout)
    assert_numbers(result, expected)
    assert result.warnings == ""


@pytest.mark.parametrize("layout", LAYOUTS[:3], ids=str)
def test_cooling_plate(work, layout):
    result, expected = run(work, reference("cooling_plate"), layout)
    assert_numbers(result, expected)
    assert_tables(result, expected, ["probes", "states"], OVER_NUMBERS)


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_plume(work, layout):
    result, expected = run(work, reference("plume"), layout)
    assert_tables(result, expected, ["probes"], EXACT)
    assert result.summary["log_evidence"] == pytest.approx(expected["log_evidence"], abs=0.1)
    assert result.warnings == ""


@pytest.mark.parametrize("layout", LAYOUTS, ids=str)
def test_fin(work, layout):
    assert_numbers(*run(work, third_party("experiments/fin"), layout))


@pytest.mark.parametrize("layout", LAYOUTS[:3], ids=str)
def test_firn(work, layout):
    result, expected = run(work, third_party("experiments/firn"), layout)
    found = {**result.summary, **result.summary["numbers"]}
    # The expected values have other vague priors for the noise, which may move a mean by 0.3 sd.
    for name, number in expected["numbers"].items():
        assert_posterior(found[name], number, mean=0.3, sd=OVER_NUMBERS["sd"])
