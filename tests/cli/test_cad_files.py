"""CAD files and other programs' meshes, which Gmsh opens for us."""

import re

import numpy as np
import pytest

from drawings import DISK_EIGENVALUE, OCC, SQUARE, check, simulated, steady_case
from support import execute, require_gmsh

CUBE = OCC + "Box(1) = {0, 0, 0, 1, 1, 1};\n"
COARSE = "MeshSize{:} = 0.5;\n"
PAIR = CUBE + "Box(2) = {1, 0, 0, 1, 1, 1};\n"


def export(work, drawing, name, *flags):
    require_gmsh()
    done = execute(["gmsh", work.write("source.geo", drawing), *(flags or ["-0"]), "-o", name],
                   work.folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return work.folder / name


def first_eigenvalue(work, file, **mesh):
    return work.basis({"file": file, "tolerance": 1e-3, **mesh}, 1).eigenvalues[0]


@pytest.mark.parametrize("name", ["cube.step", "cube.brep"])
def test_solid(work, name):
    file = export(work, CUBE, name).rename(work.folder / name.upper())
    assert first_eigenvalue(work, file, scale=0.1) == pytest.approx(300 * np.pi**2, rel=1e-3)


def test_plane_face_keeps_its_curves(work):
    file = export(work, OCC + "Disk(1) = {0, 0, 0, 1};\n", "disk.step")
    assert first_eigenvalue(work, file, tolerance=1e-6) == pytest.approx(DISK_EIGENVALUE, rel=1e-6)


@pytest.mark.parametrize("name", ["metres", "inches"])
def test_step_lengths_are_in_the_unit_of_the_file(work, name):
    file = export(work, SQUARE, "plate.step")
    unit = "SI_UNIT($,.METRE.)" if name == "metres" else "CONVERSION_BASED_UNIT('INCH',#9001)"
    text = file.read_text()
    assert "SI_UNIT(.MILLI.,.METRE.)" in text
    text = text.replace("LENGTH_UNIT() NAMED_UNIT(*) SI_UNIT(.MILLI.,.METRE.)",
                        f"LENGTH_UNIT() NAMED_UNIT(*) {unit}" if name == "metres"
                        else f"{unit} LENGTH_UNIT() NAMED_UNIT(#9003)")
    file.write_text(text.replace("DATA;", """DATA;
#9002 = ( LENGTH_UNIT() NAMED_UNIT(*) SI_UNIT(.MILLI.,.METRE.) );
#9001 = LENGTH_MEASURE_WITH_UNIT(LENGTH_MEASURE(25.4),#9002);
#9003 = DIMENSIONAL_EXPONENTS(1.,0.,0.,0.,0.,0.,0.);"""))
    assert f"lengths are in {name}" in check(work, file).stdout
    assert first_eigenvalue(work, file) == pytest.approx(2 * np.pi**2, rel=1e-3)


def iges_cube(unit_flag, unit_name):
    """The six faces of the unit cube, as loose bilinear B-spline surfaces."""
    def section(letter, lines):
        return "".join(f"{line:72}{letter}{n:7}\n" for n, line in enumerate(lines, start=1))

    entries, parameters = [], []
    for face in range(6):
        corners = [np.roll([face % 2, u, v], face // 2) for v in (0, 1) for u in (0, 1)]
        lines = ["128,1,1,1,1,0,0,1,0,0,0.,0.,1.,1.,0.,0.,1.,1.,1.,1.,1.,1.,",
                 "".join(f"{x}.," for x in np.ravel(corners)) + "0.,1.,0.,1.;"]
        entries += [("{:8}" * 8 + "00000000").format(128, len(parameters) + 1, *[0] * 6),
                    ("{:8}" * 5).format(128, 0, 0, len(lines), 0)]
        parameters += [f"{line:64}{2 * face + 1:8}" for line in lines]
    header = [",,4Hcube,8Hcube.igs,4Ha, b,4Htest,32,308,15,308,15,4Hcube,",
              f"1.,{unit_flag},{len(unit_name)}H{unit_name},1,0.01,15H20200101.000000,1.E-07,1.,,,"
              "11,0;"]
    return (section("S", [""]) + section("G", header) + section("D", entries)
            + section("P", parameters) + section("T", [f"S{1:7}G{2:7}D{12:7}P{12:7}"]))


def test_loose_iges_faces_become_a_solid(work):
    require_gmsh()
    result = work.basis({"file": work.write("cube.igs", iges_cube(1, "INCH")), "tolerance": 1e-3},
                        1)
    assert "lengths are in inches" in result.stdout
    assert result.eigenvalues[0] == pytest.approx(3 * np.pi**2, rel=1e-3)


def test_assembly_is_joined_and_named_by_the_numbers_that_check_lists(work):
    file = export(work, PAIR, "pair.step")
    listing = check(work, file).stdout

    def number(noun, lower, upper):
        return re.search(rf"{noun} (\d+): from \({lower}\) to \({upper}\)", listing)[1]

    boundary = {number("boundary", "0, 0, 0", "0, 1, 1"): {"dirichlet": 10},
                number("boundary", "2, 0, 0", "2, 1, 1"): {"dirichlet": 0}, "rest": {"neumann": 0}}
    field = {number("region", "0, 0, 0", "1, 1, 1"): 1, "rest": 4}
    case = steady_case(work, file, [[0.5, 0.4, 0.3], [1.5, 0.4, 0.3]], boundary, field, degree=1)
    np.testing.assert_allclose(simulated(work, case), [6, 1])
    assert listing.count("  boundary ") == 10
    case["truth"]["field"] = {"steel": 1}
    work.attempt(case, command="simulate").assert_refused("steel", "eigenbayes check")


@pytest.mark.parametrize("name, flags", [
    ("cube.unv", ["-3"]), ("cube.vtk", ["-3"]), ("cube.mesh", ["-3"]), ("cube.bdf", ["-3"]),
    ("cube.stl", ["-2"]), ("cube.msh", ["-3", "-format", "msh1"]),
    ("cube.msh", ["-3", "-format", "msh40"])])
def test_other_mesh_formats(work, name, flags):
    file = export(work, CUBE + COARSE, name, *flags)
    assert first_eigenvalue(work, file) == pytest.approx(3 * np.pi**2, rel=1e-3)


def test_surfaces_that_bound_no_single_solid(work):
    drawing = CUBE + "Box(2) = {0.5, 0.3, 0.2, 1, 1, 1};\n" + COARSE
    check(work, export(work, drawing, "two.stl", "-2")).assert_refused("two.stl")


@pytest.mark.parametrize("name", ["cube.step", "cube.brep"])
def test_damaged_file(work, name):
    file = export(work, CUBE, name)
    file.write_bytes(file.read_bytes()[:40])
    check(work, file).assert_refused(name)
