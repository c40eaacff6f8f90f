"""A drawing runs no command, changes no file, and depends on nothing but its own text."""

import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest

from drawings import OCC, SQUARE, basis_case, check, fault, mesh_hash
from support import ENVIRONMENT, PROGRAM, require_gmsh, snapshot

SIDE_EFFECTS = [
    'SystemCall "touch ran";',
    'System /* a comment */ "touch ran";',
    "NonBlockingSystemCall StrCat('touch', ' ran');",
    'StringToName[StrCat("System", "Call")] "touch ran";',
    'Printf("w = 1;") > "notes.txt"; Include "notes.txt";',
    'Save StrCat("part", ".brep"); v() = ShapeFromFile("part.brep");',
    "Plugin(Bubbles).Run;",
    'OnelabRun("client", "touch ran");',
    'Merge "client.py";',
    'Field[1] = ExternalProcess; Field[1].CommandLine = "touch ran";',
    'General.LogFileName = "notes.txt";',
    'General.TmpFileName = "notes.txt";',
    'Solver.Executable0 = "touch";',
]
WAYS_IN = [
    'Include "parts/inner.geo";',
    'Merge "parts/inner.geo";',
    'Include "parts/middle.txt";',
    'name = "inner"; Include StrCat("parts/../parts/", name, ".geo");',
    'Merge StrCat(CurrentDirectory, "parts/middle", ".txt");',
]


@pytest.fixture(autouse=True)
def gmsh_is_there():
    require_gmsh()


def assert_refused_harmlessly(work, *words, **options):
    work.write("notes.txt", "mine")
    work.write("client.py", "pass")
    before = snapshot(work.folder)
    check(work, "body.geo", **options).assert_refused(*words, "--trust-drawing")
    (work.folder / "case.toml").unlink()
    assert snapshot(work.folder) == before


def test_output_is_skipped(work):
    work.write("notes.txt", "mine")
    work.write("more.geo", 'Printf("%g", (1 > 0)) >> "notes.txt";\n')
    work.write("body.geo", SQUARE + """If (1) Printf("x") > "notes.txt"; EndIf
        Include "more.geo";
        Mesh 2; Plugin(AnalyseMeshQuality).Run;
        CreateDir "folder"; Print "picture.png"; Save View[0] "notes.txt";
        Save StrCat(StrPrefix(General.FileName), ".msh");
        Exit;""")
    before = snapshot(work.folder)
    result = check(work, "body.geo")
    assert result.status == 0 and "body.geo:3: skipped Printf and 5 more" in result.stdout
    (work.folder / "case.toml").unlink()
    assert snapshot(work.folder) == before
    assert not (work.folder / "folder").exists()


@pytest.mark.parametrize("line", SIDE_EFFECTS)
def test_side_effect_is_refused_with_its_line(work, line):
    work.write("body.geo", SQUARE + line + "\n")
    assert_refused_harmlessly(work, "body.geo:3:")


@pytest.mark.parametrize("line", WAYS_IN)
def test_side_effect_in_another_file(work, line):
    (work.folder / "parts").mkdir()
    work.write("parts/inner.geo", 'a = 1;\nSystemCall "touch ran";\n')
    work.write("parts/middle.txt", 'Include "inner.geo";\n')
    work.write("body.geo", SQUARE + line + "\n")
    assert_refused_harmlessly(work, "parts/inner.geo:2:", "SystemCall")


def test_refusal_reaches_every_rank(work):
    work.write("body.geo", SQUARE + SIDE_EFFECTS[0])
    assert_refused_harmlessly(work, "body.geo:3:", ranks=2)


@pytest.mark.parametrize("name", ["body.msh", "body.step", "body.BREP", "body.cgns", "body.obj"])
def test_script_under_another_extension_is_not_run(work, name):
    work.write(name, SQUARE + 'Printf("x") > "notes.txt";\n')
    check(work, name).assert_refused(name)
    assert not (work.folder / "notes.txt").exists()


def test_only_the_command_line_can_trust_a_drawing(work):
    work.write("body.geo", 'SystemCall "touch ran";\nPrintf("w = 1;") > "made.geo";\n'
               'Include "made.geo";\n' + OCC + "Rectangle(1) = {0, 0, 0, w, 1};\n"
               'Mesh 2;\nSave "body.msh";\nExit;\n')
    check(work, "body.geo", trust_drawing=True).assert_refused("trust_drawing")
    assert check(work, "body.geo", "--trust-drawing").status == 0
    assert (work.folder / "ran").exists() and (work.folder / "body.msh").exists()


def test_harmless_uses_of_the_same_words(work):
    work.write("body.geo", SQUARE + """
        // SystemCall "touch ran";
        /* Save "notes.txt"; */
        System = 1; Save[] = {1, 2}; Print.Width = 100; S2N["a"] = 2;
        Printf("System %g > 0", System);
        If (a > 1)
          Physical Surface("Save") = {1};
        EndIf
        General.ErrorFileName = ".gmsh-errors"; Solver.Executable0 = "";
    """)
    assert check(work, "body.geo").status == 0


def test_computed_names_and_macros_work_from_an_awkward_folder(work):
    folder = work.folder / "it's a \"case\""
    (folder / "parts").mkdir(parents=True)
    (folder / "width.txt").write_text("2\n")
    (folder / "parts/size1.geo").write_text('w[] = ListFromFile("../width.txt");\n')
    (folder / "parts/size2.geo").write_text(
        "Macro Plate\n  Rectangle(1) = {0, 0, 0, w[0], 1};\nReturn\n")
    (folder / "body.geo").write_text(
        OCC + 'For i In {1:2}\n  Include Sprintf("parts/size%g.geo", i);\nEndFor\n'
        'If (FileExists("width.txt"))\n  Call Plate;\nEndIf\n')
    found = work.basis({"file": folder / "body.geo"}, 1).eigenvalues[0]
    assert found == pytest.approx(1.25 * np.pi**2, rel=1e-4)


def test_errors_name_the_original_file_and_line(work):
    work.write("inner.geo", "/* two\nlines */\nPoint(9) = {0, 0;\n")
    work.write("body.geo", 'General.Verbosity = 0;\nInclude "inner.geo";\n')
    check(work, "body.geo").assert_refused(f"'{work.folder}/inner.geo', line 3")
    work.write("body.geo", SQUARE + 'Include "absent.geo";\n')
    check(work, "body.geo").assert_refused(f"'{work.folder}/absent.geo'")


def test_option_files_do_not_count(work, monkeypatch):
    work.write("part.geo", SQUARE)
    work.write("body.geo", 'Merge "part.geo";\n')
    plain = mesh_hash(work.basis({"file": "body.geo"}, 1))
    monkeypatch.setitem(ENVIRONMENT, "HOME", str(work.folder))
    monkeypatch.setitem(ENVIRONMENT, "GMSH_HOME", str(work.folder))
    for name in (".gmsh-options", ".gmshrc", "body.geo.opt", "part.geo.opt"):
        work.write(name, 'Mesh.ScalingFactor = 2;\nSystemCall "touch ran";\n')
    assert mesh_hash(work.basis({"file": "body.geo"}, 1)) == plain
    assert not (work.folder / "ran").exists()


def test_gmsh_behind_a_launcher_script(work, monkeypatch):
    (work.folder / "bin").mkdir()
    launcher = f'#!/bin/sh\nprogram=$(echo {shutil.which("gmsh")})\nexec "$program" "$@"\n'
    work.write("bin/gmsh", launcher).chmod(0o755)
    monkeypatch.setitem(ENVIRONMENT, "PATH", f"{work.folder}/bin:{os.environ['PATH']}")
    work.run(basis_case(work.write("body.geo", SQUARE)), command="check")


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return value


@pytest.mark.parametrize("command, number", [
    ("run", signal.SIGTERM), ("check", signal.SIGTERM), ("simulate", signal.SIGINT),
    ("check", signal.SIGKILL)])
def test_endless_drawing_stops_with_no_child_left(work, command, number):
    scratch = work.folder / "scratch"
    scratch.mkdir()

    def gmsh_pids():
        found = []
        for path in Path("/proc").glob("[0-9]*/cmdline"):
            try:
                if f"{scratch}/eigenbayes-".encode() in path.read_bytes():
                    found.append(path.parent.name)
            except OSError:
                continue
        return found

    with subprocess.Popen([PROGRAM, command, fault(work, "endless_drawing")], cwd=work.folder,
                          env={**ENVIRONMENT, "TMPDIR": str(scratch)}) as process:
        try:
            [child] = wait_until(gmsh_pids)
            process.send_signal(number)
            status = process.wait(10)
        finally:
            process.kill()
    wait_until(lambda: not is_running(child), 5)
    if number != signal.SIGKILL:
        assert status == 75
        assert not list(scratch.glob("eigenbayes-*"))
