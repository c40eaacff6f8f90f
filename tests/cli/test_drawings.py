"""Drawings whose parts, groups, curves or options could give a wrong answer."""

import numpy as np
import pytest

from drawings import (DISK_EIGENVALUE, HOT_AND_COLD, OCC, SQUARE, check, fault, mesh_hash,
                      simulated, steady_case)
from support import ROOT, assert_eigenvalues, changed, execute, require_gmsh

# Two unit parts in a row along x, drawn apart, with the groups of HOT_AND_COLD at the far ends.
GROUPS = ('Physical {0}("slow") = {{1}}; Physical {0}("fast") = {{2}};\n'
          'Physical {1}("hot") = {{{2}}}; Physical {1}("cold") = {{{3}}};\n')
RODS = """Point(1) = {0, 0, 0}; Point(2) = {1, 0, 0}; Point(3) = {1, 0, 0}; Point(4) = {2, 0, 0};
Line(1) = {1, 2}; Line(2) = {3, 4};
""" + GROUPS.format("Curve", "Point", 1, 4)
PLATES = SQUARE + "Rectangle(2) = {1, 0, 0, 1, 1};\n" + GROUPS.format("Surface", "Curve", 4, 6)
BUILT_IN_PLATES = """For k In {0:1}
  Point(4*k+1) = {k, 0, 0}; Point(4*k+2) = {k+1, 0, 0};
  Point(4*k+3) = {k+1, 1, 0}; Point(4*k+4) = {k, 1, 0};
  For i In {1:4}
    Line(4*k+i) = {4*k+i, 4*k+i%4+1};
  EndFor
  Curve Loop(k+1) = {4*k+1:4*k+4}; Plane Surface(k+1) = {k+1};
EndFor
""" + GROUPS.format("Surface", "Curve", 4, 6)
BLOCKS = (OCC + "Box(1) = {0, 0, 0, 1, 1, 1}; Box(2) = {1, 0, 0, 1, 1, 1};\n"
          + GROUPS.format("Volume", "Surface", 1, 8))
ROWS = {
    "rods": (1, OCC + RODS), "built-in rods": (1, RODS), "plates": (2, PLATES),
    "built-in plates": (2, BUILT_IN_PLATES), "blocks": (3, BLOCKS),
    "plates that mesh themselves": (2, PLATES + "Mesh 2;\n"),
    "plates a rounding error apart": (2, PLATES.replace("(2) = {1,", "(2) = {1.0000005,")),
}
MATERIALS = {"slow": 1, "fast": 4}


@pytest.fixture(autouse=True)
def gmsh_is_there():
    require_gmsh()


def row_case(work, text, dim, boundary=HOT_AND_COLD, **mesh):
    points = [[x, 0.4, 0.3][:dim] for x in (0.5, 0.75, 1.5)]
    return steady_case(work, work.write("body.geo", text), points, boundary, MATERIALS, **mesh)


@pytest.mark.parametrize("name", ROWS)
def test_touching_parts_conduct_in_series(work, name):
    dim, text = ROWS[name]
    np.testing.assert_allclose(simulated(work, row_case(work, text, dim, degree=2)), [6, 4, 1],
                               rtol=1e-5)


def test_parts_that_touch_along_a_piece_of_a_side(work):
    case = fault(work, "touching")
    found = simulated(work, case, ranks=2)
    work.write("body.geo", SQUARE + """Rectangle(2) = {1, 0.13, 0, 1, 0.61};
        BooleanFragments{ Surface{:}; Delete; }{}
        Physical Surface("slow") = {1}; Physical Surface("fast") = {2};
        Physical Curve("hot") = Curve In BoundingBox{-1, -1, -1, 0.01, 2, 1};
        Physical Curve("cold") = Curve In BoundingBox{1.99, -1, -1, 3, 2, 1};""")
    np.testing.assert_allclose(found, simulated(work, case), rtol=1e-3)


def test_insert_owns_its_place_in_a_plate(work):
    """The insulated body settles at its mean temperature."""
    np.testing.assert_allclose(simulated(work, fault(work, "overlap")),
                               20 + 60 * np.pi * 0.3**2 / 2, rtol=1e-6)


def test_overlap_that_neither_part_owns(work):
    text = SQUARE + "Rectangle(2) = {0.5, 0, 0, 1.5, 1};\n"
    found = work.basis({"file": work.write("body.geo", text)}, 1).eigenvalues[0]
    assert found == pytest.approx(1.25 * np.pi**2, rel=1e-4)
    work.write("body.geo", text + GROUPS.format("Surface", "Curve", 4, 6))
    check(work, "body.geo").assert_refused("body.geo", "Surface 1 and Surface 2", "BooleanDiff")


def test_overlap_in_the_built_in_kernel_is_refused_with_the_line_to_add(work):
    text = BUILT_IN_PLATES.replace("{k, ", "{0.7*k, ")
    check(work, work.write("body.geo", text)).assert_refused(
        "overlap at (", "BooleanFragments{ Surface{:}; Delete; }{}")


def test_crack_that_is_meant(work):
    found = simulated(work, row_case(work, PLATES, 2, cracks=True))
    np.testing.assert_allclose(found, [10, 10, 0], atol=1e-9)


def test_crack_that_a_plugin_opens_is_not_joined(work):
    text = BUILT_IN_PLATES + """Coherence; Physical Curve(9) = {2}; Mesh 2;
        Plugin(Crack).Dimension = 1; Plugin(Crack).PhysicalGroup = 9; Plugin(Crack).Run;"""
    check(work, work.write("body.geo", text)).assert_refused("touch at (1, ", "mesh.cracks = true")


def test_group_that_joining_partly_hides(work):
    text = PLATES + 'Physical Curve("skin") = {1, 2, 3, 5, 7, 8};\n'

    def case(condition):
        return row_case(work, text, 2, {**HOT_AND_COLD, "skin": condition})

    np.testing.assert_allclose(simulated(work, case({"neumann": 0})), [6, 4, 1])
    work.attempt(case({"dirichlet": 0}), command="simulate").assert_refused("skin", "parts meet")


@pytest.mark.parametrize("ranks", [1, 2])
def test_dirichlet_group_with_an_interior_line(work, ranks):
    found = simulated(work, fault(work, "interior_line"), "--set",
                      f"parallel.ranks_per_solve={ranks}", ranks=ranks)
    np.testing.assert_allclose(found, [10, 10, 5])


@pytest.mark.parametrize("dim, text, wall", [
    (1, RODS.replace("{3, 4}", "{2, 4}"), 'Physical Point("wall") = {2};'),
    (2, PLATES, 'Physical Curve("wall") = {2};'),
    (3, BLOCKS, 'Physical Surface("wall") = {2};')], ids=["1D", "2D", "3D"])
def test_conditions_on_an_inner_wall(work, dim, text, wall):
    def case(**condition):
        boundary = {**HOT_AND_COLD, "wall": condition} if condition else HOT_AND_COLD
        return row_case(work, text + wall, dim, boundary, degree=1)

    np.testing.assert_allclose(simulated(work, case(dirichlet=20)), [15, 17.5, 10])
    if dim != 2:
        return
    heat = changed(case(dirichlet=20), {
        "model.kind": "heat", "model.conductivity": 1, "model.time": 50, "truth.field": 0})
    np.testing.assert_allclose(simulated(work, heat), [15, 17.5, 10], rtol=1e-5)
    np.testing.assert_allclose(simulated(work, case()), [6, 4, 1])
    for condition in ({"neumann": 1}, {"robin": 1}):
        work.attempt(case(**condition), command="simulate").assert_refused(
            "body.geo", '"wall"', "inside the domain")


def test_rest_leaves_an_inner_group_free(work):
    text = PLATES + 'Physical Curve("wall") = {2};'
    found = work.basis({"file": work.write("body.geo", text)}, 1).eigenvalues[0]
    assert found == pytest.approx(1.25 * np.pi**2, rel=1e-4)


def test_line_that_is_drawn_across_a_surface(work):
    text = OCC + """Rectangle(1) = {0, 0, 0, 2, 1};
        Point(5) = {1, 0, 0}; Point(6) = {1, 1, 0}; Line(5) = {5, 6};
        Physical Curve("hot") = {4, 5}; Physical Curve("cold") = {2};"""
    case = changed(row_case(work, text, 2), {"truth.field": 1})
    np.testing.assert_allclose(simulated(work, case), [10, 10, 5])


@pytest.mark.parametrize("more", ["", "Mesh.SecondOrderLinear = 1; Mesh 2;"])
def test_coarse_arcs(work, more):
    case = fault(work, "coarse_arcs")
    work.write("body.geo", (work.folder / "body.geo").read_text() + more)
    assert_eigenvalues(work.run(case, command="basis"), [DISK_EIGENVALUE], 1e-6)


def test_coarse_arcs_at_a_tolerance_that_needs_smaller_cells(work):
    result = work.run(fault(work, "coarse_arcs"), "--set", "mesh.tolerance=1e-9", command="basis")
    assert_eigenvalues(result, [DISK_EIGENVALUE], 1e-9)


def test_error_of_a_geometry_that_the_case_fixes_is_reported(work):
    result = work.run(fault(work, "coarse_arcs"), "--set", "mesh.degree=8", command="basis")
    error = abs(result.eigenvalues[0] / DISK_EIGENVALUE - 1)
    assert error <= result.summary["eigenvalue_error"] <= 5 * error
    assert "too coarse" in result.warnings


def test_coarse_arcs_of_a_cylinder(work):
    fault(work, "coarse_arcs")
    work.write("body.geo", (work.folder / "body.geo").read_text()
               + "Extrude {0, 0, 2} { Surface{1}; Layers{2}; }\n")
    result = work.basis({"file": "body.geo", "tolerance": 2e-5}, 1)
    assert_eigenvalues(result, [DISK_EIGENVALUE + np.pi**2 / 4], 2e-5)


def test_scaling_factor_counts_in_the_size(work):
    def summary(text):
        return work.basis({"file": work.write("body.geo", text), "size": 0.0625, "degree": 2},
                          1).summary

    scaled = summary(OCC + "Rectangle(1) = {0, 0, 0, 1000, 1000}; Mesh.ScalingFactor = 0.001;")
    plain = summary(SQUARE)
    assert scaled["unknowns"] == pytest.approx(plain["unknowns"], rel=0.05)
    assert scaled["eigenvalues"][0] == pytest.approx(2 * np.pi**2, rel=1e-4)


def test_netgen_option(work):
    result = work.run(fault(work, "netgen_option"), "--set", "prior.modes=1", command="basis")
    assert result.eigenvalues[0] == pytest.approx(3 * np.pi**2, rel=1e-4)


def test_commands_about_output_change_nothing(work):
    work.write("end.geo", "Exit;\n")
    commands = ["", "Exit; Rectangle(2) = {1, 0, 0, 1, 1};",
                'Include "end.geo";\nDisk(2) = {1, 0, 0, 1};',
                "Mesh.Format = 16; Mesh.NbPartitions = 2;",
                "Mesh.MshFileVersion = 1; Mesh.SaveParametric = 1;"]
    hashes = {mesh_hash(work.basis({"file": work.write("body.geo", SQUARE + more)}, 1))
              for more in commands}
    assert len(hashes) == 1


def test_surface_in_no_group_is_remarked_on(work):
    text = SQUARE + 'Rectangle(7) = {1, 0, 0, 1, 1}; Physical Surface("plate") = {1};\n'
    result = work.basis({"file": work.write("body.geo", text)}, 1)
    assert "leaves out Surface 7" in result.warnings
    assert result.eigenvalues[0] == pytest.approx(2 * np.pi**2, rel=1e-4)


def test_prisms(work):
    text = SQUARE + "Extrude {0, 0, 1} { Surface{1}; Layers{2}; Recombine; }\n"
    check(work, work.write("body.geo", text)).assert_refused("body.geo: ", "prisms", "Recombine")
    check(work, work.gmsh(text, "-3")).assert_refused("part.msh:", "prisms", "Recombine")


@pytest.mark.parametrize("drawing", ["examples/tutorial/plate.geo",
                                     "tests/faults/interior_line/body.geo",
                                     "tests/faults/reuse_ambient/m.geo"])
def test_ordinary_drawing_gives_the_mesh_of_the_first_release(work, drawing):
    """These are the settings of 0.1.0, whose checkpoints hold a hash of the mesh."""
    work.write("settings.geo", "Mesh.ElementOrder = 4; Mesh.SaveAll = 1; Mesh.Binary = 1;\n"
               "General.NumThreads = 1; Mesh.LcIntegrationPrecision = 1e-4;\n")
    execute(["gmsh", ROOT / drawing, "settings.geo", "-3", "-o", "old.msh", "-clcurv", 14],
            work.folder)
    old, new = (work.basis({"file": file}, 1) for file in ("old.msh", ROOT / drawing))
    assert mesh_hash(new) == mesh_hash(old)
    assert not new.warnings
