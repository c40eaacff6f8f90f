"""Gmsh files of every kind, and sensors in awkward places."""

import numpy as np
import pytest

from closed_forms import BoxModes
from support import assert_eigenvalues, measured_case, require_gmsh, small_case, third_party

# Of degree 2 on each mesh as it is, by scikit-fem. On curved cells they depend on the quadrature.
LISTED = {
    "annulus": (174, [59.045545, 73.360214, 73.376266], 1e-6),
    "square_bin": (69, [19.761668, 49.662906, 49.683763], 1e-6),
    "cylinder_stokes": (540, [0.58087295, 0.80483223, 1.3350313], 1e-6),
    "square_quad": (679, [997.33551, 1026.9443, 1076.2925], 1e-6),
    "quadratic_tri": (216, [23.1346, 58.7595, 58.7627], 1e-5),
    "quadratic_sphere_tet": (664, [39.539, 81.285, 81.353], 1e-4),
    "cubed-cube": (1331, [0.296119, 0.59282, 0.59282], 1e-5),
    "broken_rogue_point": (5, [93.72583, 240, 240], 1e-6),
}
RECTANGLE = """
Point(1) = {0, 0, 0};
Extrude {1, 0, 0} { Point{1}; Layers{3}; }
Extrude {0, 0.7, 0} { Curve{1}; Layers{3}; RECOMBINE }
"""
BLOCK = RECTANGLE + "Extrude {0, 0, 0.8} { Surface{5}; Layers{3}; RECOMBINE }\n"
CELLS = {
    "segments": ("\n".join(RECTANGLE.splitlines()[:3]) + "\n", [1]),
    "triangles": (RECTANGLE.replace("RECOMBINE", ""), [1, 0.7]),
    "quadrilaterals": (RECTANGLE.replace("RECOMBINE", "Recombine;"), [1, 0.7]),
    "tetrahedra": (BLOCK.replace("RECOMBINE", ""), [1, 0.7, 0.8]),
    "hexahedra": (BLOCK.replace("RECOMBINE", "Recombine;"), [1, 0.7, 0.8]),
}
FORMATS = [["-format", version, *binary]
           for version in ("msh22", "msh41") for binary in ([], ["-bin"])]
DISK = """
Point(1) = {0, 0, 0}; Point(2) = {1, 0, 0}; Point(3) = {0, 1, 0};
Point(4) = {-1, 0, 0}; Point(5) = {0, -1, 0};
Circle(1) = {2, 1, 3}; Circle(2) = {3, 1, 4}; Circle(3) = {4, 1, 5}; Circle(4) = {5, 1, 2};
Curve Loop(1) = {1:4}; Plane Surface(1) = {1};
"""
DISK_EIGENVALUE = 2.404825557695773**2


def shared_mesh(name, **keys):
    return {"file": third_party(f"meshes/{name}.msh"), **keys}


@pytest.mark.parametrize("ranks", [1, 5])
@pytest.mark.parametrize("name", LISTED)
def test_meshes_of_other_programs(work, name, ranks):
    """Five ranks are more than broken_rogue_point has cells."""
    unknowns, eigenvalues, tolerance = LISTED[name]
    result = work.basis(shared_mesh(name, degree=2), 3,
                        "--set", f"parallel.ranks_per_solve={ranks}", ranks=ranks)
    print(f"errors: listed {np.max(np.abs(result.eigenvalues[:3] / eigenvalues - 1)):.1e}")
    np.testing.assert_allclose(result.eigenvalues[:3], eigenvalues, rtol=tolerance)
    assert result.summary["unknowns"] == unknowns


@pytest.mark.parametrize("cells", CELLS)
def test_every_format_and_order_gives_the_same_answer(work, cells):
    geometry, sides = CELLS[cells]
    found = []
    for order, flags in enumerate(FORMATS, start=1):
        mesh = work.gmsh(geometry, f"-{len(sides)}", "-order", order, *flags)
        found.append(work.basis({"file": mesh, "degree": 4}, 1).eigenvalues[0])
    np.testing.assert_allclose(found, found[0], rtol=1e-8)
    assert found[0] == pytest.approx(BoxModes(sides, 1).eigenvalues[0], rel=1e-4)


@pytest.mark.parametrize("flags", FORMATS, ids=" ".join)
def test_named_groups_in_every_format(work, flags):
    groups = 'Physical Curve("cold end") = {1}; Physical Surface("plate") = {5};\n'
    mesh = work.gmsh(CELLS["triangles"][0] + groups, "-2", *flags)
    result = work.run(small_case({
        "mesh": {"file": mesh}, "prior.modes": 1, "model.conductivity": {"plate": 2},
        "model.boundary": {"cold end": {"dirichlet": 0}, "rest": {"neumann": 0}}}), command="basis")
    assert result.eigenvalues[0] == pytest.approx((np.pi / 1.4)**2, rel=1e-4)


@pytest.mark.parametrize("order, recombine", [(3, 0), (5, 0), (3, 1)])
def test_curved_disk_whose_centre_is_in_no_cell(work, order, recombine):
    mesh = work.gmsh(DISK + f"Mesh.RecombineAll = {recombine};\n", "-2", "-order", order)
    result = work.basis({"file": mesh}, 1)
    assert result.eigenvalues[0] == pytest.approx(DISK_EIGENVALUE, rel=1e-4)


def test_geo_file_with_a_scale(work):
    require_gmsh()
    result = work.basis({"file": work.write("disk.geo", DISK), "scale": 1e-3}, 1)
    assert_eigenvalues(result, [1e6 * DISK_EIGENVALUE])


@pytest.mark.parametrize("name", ["annulus", "square_bin", "cylinder_stokes"])
def test_truncated_mesh(work, name):
    content = third_party(f"meshes/{name}.msh").read_bytes()
    for length in [0, *np.random.default_rng(0).integers(1, content.index(b"$EndElements"), 5)]:
        case = small_case({"mesh": {"file": work.write("cut.msh", content[:length])}})
        work.attempt(case).assert_refused("cut.msh")


def test_arcs_of_the_built_in_kernel_mesh_at_once(work):
    require_gmsh()
    drawing = """
        Point(1) = {0, 0, 0}; Point(2) = {0.03, 0, 0}; Point(3) = {0, 0.03, 0};
        Point(4) = {-0.03, 0, 0}; Point(5) = {0, -0.03, 0};
        Circle(1) = {2, 1, 3}; Circle(2) = {3, 1, 4}; Circle(3) = {4, 1, 5}; Circle(4) = {5, 1, 2};
        Curve Loop(1) = {1:4}; Plane Surface(1) = {1};
    """
    result = work.basis({"file": work.write("arcs.geo", drawing)}, 1, timeout=20)
    assert result.eigenvalues[0] == pytest.approx((2.404825557695773 / 0.03) ** 2, rel=1e-4)


def test_broken_geo_file(work):
    require_gmsh()
    case = small_case({"mesh": {"file": work.write("bad.geo", "Point(1) = {0, 0;\n")}})
    work.attempt(case).assert_refused("bad.geo")


def test_numbered_boundaries(work):
    def case(tag):
        return small_case({"mesh": shared_mesh("square_bin"), "model.boundary": {
            9: {"dirichlet": 0}, tag: {"dirichlet": 0}, "rest": {"neumann": 0}}})

    assert work.run(case(10), command="basis").eigenvalues[0] == pytest.approx(np.pi**2, rel=1e-4)
    work.attempt(case(99)).assert_refused("99", "8", "9", "10", "11")


def test_mesh_without_groups_has_its_boundary_fixed(work):
    result = work.run(small_case({"mesh": shared_mesh("cylinder_stokes", degree=2)}))
    assert result.eigenvalues[0] == pytest.approx(LISTED["cylinder_stokes"][1][0], rel=1e-6)


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_sensors_on_edges_and_corners(work, ranks):
    points = np.array([(x, y) for x in range(17) for y in range(17)]) / 16
    values = 7 + np.sin(np.pi * points).prod(axis=1)
    result = work.run(measured_case(work.table("data.csv", points, value=values), {
        "mesh.cells": [10, 10], "model.boundary": {"rest": {"dirichlet": 7}},
        "parallel.ranks_per_solve": ranks}), ranks=ranks)
    predictions = result.array("data/prediction")
    on_boundary = (points % 1 == 0).any(axis=1)
    assert (result.summary["observations"], on_boundary.sum()) == (289, 64)
    np.testing.assert_allclose(predictions[on_boundary], 7, rtol=1e-10)
    np.testing.assert_allclose(predictions, values, rtol=0, atol=1e-3)


@pytest.mark.parametrize("ranks", [1, 2])
def test_sensors_in_a_hole_and_outside(work, ranks):
    file = work.table("data.csv", [[0.3, 0], [0, 0], [0.6, 0]], value=[0, 0, 0])
    case = measured_case(file, {"mesh": shared_mesh("annulus"), "parallel.ranks_per_solve": ranks})
    work.attempt(case, ranks=ranks).assert_refused("data.csv", "line 3", "line 4")


def test_sensors_on_a_curved_boundary(work):
    def case(points):
        file = work.table("data.csv", points, value=np.zeros(len(points)))
        return measured_case(file, {"mesh": shared_mesh("quadratic_tri")})

    angles = np.linspace(0, 2 * np.pi, 100, endpoint=False)
    circle = 0.5 * np.column_stack([np.cos(angles), np.sin(angles)])
    assert work.run(case(circle)).summary["observations"] == 100
    work.attempt(case([*circle, [0.55, 0]])).assert_refused("line 102", "by 0.05")
