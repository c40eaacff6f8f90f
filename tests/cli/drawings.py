"""What the tests of drawings and mesh files share."""

import re
import shutil

import numpy as np

from support import ROOT, read_csv

OCC = 'SetFactory("OpenCASCADE");\n'
SQUARE = OCC + "Rectangle(1) = {0, 0, 0, 1, 1};\n"
DISK_EIGENVALUE = 2.404825557695773**2
HOT_AND_COLD = {"hot": {"dirichlet": 10}, "cold": {"dirichlet": 0}, "rest": {"neumann": 0}}


def fault(work, name):
    """Copies a case of tests/faults, and returns its case file."""
    shutil.copytree(ROOT / "tests/faults" / name, work.folder, dirs_exist_ok=True)
    return "case.toml"


def basis_case(file, **mesh):
    return {"mesh": {"file": file, **mesh}, "prior": {"alpha": 2, "modes": 1}}


def check(work, file, *flags, ranks=1, **mesh):
    return work.attempt(basis_case(file, **mesh), *flags, command="check", ranks=ranks)


def steady_case(work, file, points, boundary=HOT_AND_COLD, field=1, **mesh):
    """Conduction without a source, read at the points."""
    table = work.table("points.csv", points, value=np.zeros(len(points)))
    return {"mesh": {"file": file, **mesh},
            "model": {"kind": "poisson", "source": 0, "boundary": boundary},
            "data": {"file": table, "sigma": 0}, "truth": {"field": field}}


def simulated(work, case, *flags, **options):
    result = work.run(case, *flags, command="simulate", **options)
    return read_csv(result.folder / "observations.csv")["value"]


def mesh_hash(result):
    """The hash of mesh.file that a run must have to resume this one."""
    stored = (result.folder / "checkpoint/identity.h5").read_bytes()
    return re.search(rb"mesh\.file\0#([0-9a-f]{16})", stored)[1].decode()
