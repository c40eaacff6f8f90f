"""Mesh files that are broken, incomplete or saved with unusual options."""

import numpy as np
import pytest

from drawings import OCC, SQUARE, basis_case, check, fault, mesh_hash, simulated, steady_case
from support import ROOT, changed

PLATES = ROOT / "tests/faults/interior_line/body.geo"


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("name, words", [
    ("hanging_nodes", ["touch at (0.5, ", "mesh.cracks = true"]),
    ("folded_cell", ["folded", "at (0.58"])])
def test_broken_mesh_is_refused_with_the_place(work, name, words, ranks):
    result = work.attempt(fault(work, name), command="simulate", ranks=ranks)
    result.assert_refused("m.msh", *words)


def test_key_lets_a_crack_through_and_nothing_else(work):
    work.run(fault(work, "hanging_nodes"), "--set", "mesh.cracks=true", command="simulate")
    work.attempt(fault(work, "folded_cell"), "--set", "mesh.cracks=true",
                 command="simulate").assert_refused("folded")
    overlap = work.gmsh(SQUARE + "Disk(2) = {0.5, 0.5, 0, 0.2};\n", "-2")
    check(work, overlap, cracks=True).assert_refused("part.msh", "overlap at (")


@pytest.mark.parametrize("order", [1, 2, 4])
def test_insert_that_is_meshed_apart_from_its_hole(work, order):
    mesh = work.gmsh(SQUARE + """Disk(2) = {0.5, 0.5, 0, 0.3};
        BooleanDifference{ Surface{1}; Delete; }{ Surface{2}; Delete; }
        Disk(3) = {0.5, 0.5, 0, 0.3}; Transfinite Curve{Boundary{ Surface{3}; }} = 20;
        """, "-2", "-order", order)
    check(work, mesh).assert_refused("touch at (")
    assert check(work, mesh, cracks=True).status == 0


def test_thin_bars_that_touch_where_they_cross(work):
    mesh = work.gmsh(OCC + "Box(1) = {0, 0.43, 0, 1, 0.01, 0.01};\n"
                     "Box(2) = {0.57, 0, 0.01, 0.01, 1, 0.01};\n", "-3")
    check(work, mesh).assert_refused("touch at (0.5")


@pytest.mark.parametrize("second", ["1, 1, 0, 1, 1", "1.0001, 0, 0, 1, 1"], ids=["corner", "gap"])
def test_parts_that_are_not_in_contact(work, second):
    mesh = work.gmsh(SQUARE + f"Rectangle(2) = {{{second}}};\n", "-2")
    assert not work.basis({"file": mesh}, 1).warnings


def test_parametric_nodes(work):
    case = fault(work, "parametric_nodes")
    np.testing.assert_allclose(simulated(work, case), [6, 2, 1])
    for flags in (["-format", "msh22", "-bin"], ["-format", "msh41"]):
        mesh = work.gmsh(PLATES.read_text(), "-2", "-save_parametric", *flags)
        np.testing.assert_allclose(simulated(work, case, "--set", f"mesh.file={mesh}"), [10, 10, 5])


def test_groups_lost_to_save_all(work):
    work.attempt(fault(work, "save_all"), command="simulate").assert_refused("Mesh.SaveAll")
    assert "Mesh.SaveAll" in work.basis({"file": "body.msh"}, 1).warnings


def test_one_name_on_two_tags(work):
    fault(work, "parametric_nodes")
    text = (work.folder / "body.msh").read_text()
    work.write("body.msh", text.replace('"cold"', '"hot"').replace('"fast"', '"slow"'))
    case = steady_case(work, "body.msh", [[0.5, 0.4], [1.5, 0.7]],
                       {"hot": {"dirichlet": 0}, "rest": {"neumann": 0}}, {"slow": 2, "rest": 9})
    # u = x (2 - x) / 4
    np.testing.assert_allclose(simulated(work, changed(case, {"model.source": 1})), 0.1875)


@pytest.mark.parametrize("flags", [["-format", version, *binary] for version in ("msh22", "msh41")
                                   for binary in ([], ["-bin"])], ids=" ".join)
def test_periodic_sides_are_remarked_on(work, flags):
    mesh = work.gmsh(SQUARE + "Periodic Curve{2} = {4} Translate{1, 0, 0};\n", "-2", *flags)
    assert "$Periodic" in work.basis({"file": mesh}, 1).warnings


@pytest.mark.parametrize("version, words", [("msh41", "Surface 2"), ("msh22", "no side of a cell")])
def test_surface_in_no_group_is_remarked_on(work, version, words):
    mesh = work.gmsh(PLATES.read_text().replace('Physical Surface("fast")={2};', ""), "-2",
                     "-format", version)
    assert words in work.basis({"file": mesh}, 1).warnings


def test_piece_of_a_split_mesh_is_remarked_on(work):
    flags = ["-2", "-format", "msh22", "-part", 2]
    assert not work.basis({"file": work.gmsh(SQUARE, *flags)}, 1).warnings
    work.gmsh(SQUARE, *flags, "-part_split")
    assert "only partition 2" in work.basis({"file": "part_2.msh"}, 1).warnings


def test_file_keeps_the_hash_that_the_first_release_stored(work):
    fault(work, "save_all")
    assert mesh_hash(work.basis({"file": "body.msh"}, 1)) == "e14ce0410da07dc9"


def test_run_resumes_once_its_crack_is_declared(work):
    fault(work, "save_all")
    work.run(basis_case("body.msh"), command="basis", output="out")
    work.run(basis_case("body.msh", cracks=True), "--resume", command="basis", output="out")
