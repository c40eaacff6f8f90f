"""File systems, launchers and settings as clusters have them."""

import errno
import os
import socket

import numpy as np
import pytest

from faulty_system import environment, faulty_system
from support import MPIEXEC, PROGRAM, changed, execute, small_case

ROD = small_case({"mesh": {"shape": "interval"}, "truth.field": "sin(pi*x)", "prior.modes": 3,
                  "truth.points": 10, "output.draws": 5})
# Linux's own code for an operation that is not supported, which Cray's DVS lets out.
ENOTSUPP = 524


@pytest.mark.parametrize("code, ranks", [(errno.ENOLCK, 1), (ENOTSUPP, 2)])
def test_a_file_system_without_locks(work, code, ranks):
    with faulty_system(FLOCK_ERRNO=code):
        assert "no locks" in work.run(ROD, output="out", ranks=ranks).warnings
        assert "columns read" in work.run(ROD, "--resume", output="out", ranks=ranks).stdout
        if ranks == 1:
            assert work.call("report", "out").returncode == 0


# Open MPI has two kinds of MPI-IO, and each version of it names ROMIO otherwise.
@pytest.mark.parametrize("io", ["ompio", "^ompio"])
@pytest.mark.parametrize("name", ["run-12:30", "nfs:a b%s/é", "/".join(["long" * 50] * 4)],
                         ids=["colon", "odd", "long"])
def test_any_path_serves_parallel_output(work, io, name):
    with environment(OMPI_MCA_io=io):
        result = work.run(changed(ROD, {"parallel.ranks_per_solve": 2}), output=name, ranks=2)
    assert (result.folder / "fields.hdf").exists()


@pytest.mark.parametrize("name", ["", "long" * 100])
def test_a_folder_that_cannot_be_is_refused(work, name):
    work.run(ROD, command="check")
    done = work.call("run", "case.toml", "-o", name)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)


@pytest.mark.parametrize("function, rank, call, folder", [
    ("potential", 1, 1, []), ("potential", 0, 3000, ["out"]), ("gradient", 1, 2, ["out"]),
    ("gradient", 2, 2000, []), ("quantity", 1, 50, ["out"]), ("root", 2, 1, ["out"]),
    ("root_transposed", 0, 5, [])])
def test_a_users_function_that_throws_on_one_rank(work, function, rank, call, folder):
    done = execute([*MPIEXEC, "-n", 3, PROGRAM.with_name("throwing_model"), function, rank, call,
                    *folder], work.folder, timeout=60)
    assert done.returncode == 0, done.stderr
    for other in range(3):
        kind = "ModelError" if other == rank else "ComputeError"
        assert (work.folder / f"caught.{other}").read_text() == f"{kind}: the solver broke"


@pytest.mark.parametrize("command", ["check", "run"])
@pytest.mark.parametrize("mesh, blocks", [
    ({"shape": "ellipse", "semi_axes": [1, 0.5]}, 65536), ({"shape": "box", "upper": [1, 1]}, 1001),
    ({"shape": "box", "upper": [1, 1, 1]}, 2048), ({"shape": "box", "upper": [1, 1]}, [65536] * 2)])
def test_too_many_blocks(work, mesh, blocks, command):
    case = small_case({"mesh": mesh, "prior": {"kind": "regions", "blocks": blocks}})
    work.attempt(case, command=command, timeout=20).assert_refused("case.toml:", "prior.blocks")


def test_a_lone_run_needs_no_shared_folder_and_leaves_none(work):
    scratch = work.folder / "tmp"
    scratch.mkdir()
    # A file in the place of the folder that Open MPI's runs share.
    shared = scratch / f"ompi.{socket.gethostname().split('.')[0]}.{os.getuid()}"
    shared.touch()
    with environment(TMPDIR=scratch):
        work.run(ROD)
        assert execute([PROGRAM.with_name("api_run"), "api", 10], work.folder).returncode == 0
        with faulty_system(KILL_AT_PATH="summary.json"):
            assert work.attempt(ROD).status < 0
    assert list(scratch.iterdir()) == [shared]


@pytest.mark.parametrize("source", ["home/.petscrc", ".petscrc", "petscrc", "PETSC_OPTIONS",
                                    "PETSC_OPTIONS_YAML"])
def test_petsc_reads_only_the_command_line(work, source):
    case = small_case({"mesh.cells": 20, "mesh.degree": 2, "prior.modes": 2,
                       "parallel.solver": "multigrid"})
    plain = work.run(case, command="basis")
    (work.folder / "home").mkdir()
    variables = {"HOME": work.folder / "home"}
    if source.startswith("PETSC"):
        variables[source] = "ksp_type: preonly" if source.endswith("YAML") else "-ksp_type preonly"
    else:
        work.write(source, "-ksp_type preonly\n")
    with environment(**variables):
        found = work.run(case, "--", "-ksp_converged_reason", command="basis")
    np.testing.assert_array_equal(found.eigenvalues, plain.eigenvalues)
    assert "CONVERGED" in found.stdout
