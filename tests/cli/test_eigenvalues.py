"""The automatic discretisation meets its tolerance, and misses no eigenvalue."""

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import jn_zeros, spherical_jn

from closed_forms import BoxModes
from support import assert_eigenvalues, read_csv, require_gmsh, third_party

L_SHAPE = [[0, 0], [0, 1], [-1, 1], [-1, -1], [1, -1], [1, 0]]


def test_disk(work):
    zeros = [np.repeat(jn_zeros(order, 12), 2 if order else 1) for order in range(30)]
    result = work.basis({"shape": "ellipse", "semi_axes": [1, 1]}, 150)
    assert result.summary["modes"] in (150, 151)
    assert_eigenvalues(result, np.sort(np.concatenate(zeros))**2)


def test_ball(work):
    scan, zeros = np.linspace(1, 12, 100), []
    for order in range(8):
        for i in np.flatnonzero(np.diff(np.sign(spherical_jn(order, scan)))):
            zeros += [brentq(lambda r: spherical_jn(order, r), *scan[i:i + 2])] * (2 * order + 1)
    result = work.basis({"shape": "ellipsoid", "semi_axes": [1, 1, 1]}, 25)
    assert result.summary["modes"] == 29
    assert_eigenvalues(result, np.sort(zeros)**2)


@pytest.mark.parametrize("unit", [1, 1e-6])
def test_l_shape(work, unit):
    exact = read_csv(third_party("eigenvalues/l_shape.csv"))["eigenvalue"]
    require_gmsh()
    result = work.basis({"shape": "polygon", "vertices": unit * np.array(L_SHAPE)}, 25)
    assert result.summary["modes"] == 25
    assert_eigenvalues(result, exact / unit**2)


@pytest.mark.parametrize("row", [0, 1], ids=["pentagon", "hexagon"])
def test_regular_polygon(work, row):
    polygon = read_csv(third_party("eigenvalues/regular_polygons.csv"))[row]
    require_gmsh()
    angles = 2 * np.pi * np.arange(polygon["sides"]) / polygon["sides"]
    vertices = np.column_stack([np.cos(angles), np.sin(angles)])
    assert_eigenvalues(work.basis({"shape": "polygon", "vertices": vertices}, 1),
                       [polygon["eigenvalue_circumradius_1"]])


def test_thick_l_shape(work):
    exact = read_csv(third_party("eigenvalues/thick_l_shape.csv"))["eigenvalue"]
    require_gmsh()
    part = work.write("part.geo", """SetFactory("OpenCASCADE");
        Box(1) = {-1, -1, 0, 2, 2, 1}; Box(2) = {0, 0, 0, 1, 1, 1};
        BooleanDifference(3) = { Volume{1}; Delete; }{ Volume{2}; Delete; };
        """)
    result = work.basis({"file": part}, 20)
    assert result.summary["modes"] >= 20
    assert_eigenvalues(result, exact)


def test_fixed_nodes_give_no_false_eigenvalue(work):
    result = work.basis({"shape": "box", "upper": [10, 10]}, 7)
    assert result.summary["modes"] == 8
    assert_eigenvalues(result, BoxModes([10, 10], 8).eigenvalues)


@pytest.mark.parametrize("modes", range(1, 18))
def test_clusters_of_the_cube_stay_whole(work, modes):
    exact = np.repeat([3, 6, 9, 11, 12, 14], [1, 3, 3, 3, 1, 6]) * np.pi**2
    result = work.basis({"shape": "box", "upper": [1, 1, 1]}, modes)
    assert result.summary["modes"] == np.sum(exact <= exact[modes - 1])
    assert_eigenvalues(result, exact)


def test_tighter_tolerance(work):
    result = work.basis({"shape": "box", "upper": [1, 0.7], "tolerance": 1e-8}, 10)
    assert_eigenvalues(result, BoxModes([1, 0.7], 10).eigenvalues, 1e-8)


def test_a_mesh_fixed_too_coarse_is_reported(work):
    result = work.basis({"shape": "box", "upper": [1, 0.7], "cells": [6, 6], "degree": 2}, 10)
    error = np.max(result.eigenvalues / BoxModes([1, 0.7], 10).eigenvalues - 1)
    assert "too coarse" in result.warnings
    assert error / 3 <= result.summary["eigenvalue_error"] <= 3 * error


def test_estimate_sees_a_mode_that_is_even_in_every_cell(work):
    """The next degree, being odd, does nothing for such a mode."""
    result = work.basis({"shape": "interval", "cells": 2, "degree": 4}, 2)
    error = np.max(result.eigenvalues / BoxModes([1], 2).eigenvalues - 1)
    assert error <= 3 * result.summary["eigenvalue_error"]
