"""Runs the program as a user does, and reads what it leaves behind.

EIGENBAYES names the program and MPIEXEC the launcher.
"""

import copy
import importlib.util
import itertools
import json
import os
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("EIGENBAYES", ROOT / "build/bin/eigenbayes")).resolve()
MPIEXEC = shlex.split(os.environ.get("MPIEXEC", "mpirun"))
TIMEOUT = 120
NO_THIRD_PARTY_DATA = "no third-party data"

ENVIRONMENT = {
    **os.environ,
    "OPENBLAS_NUM_THREADS": "1",
    # Containers run as root, on fewer cores than the tests have ranks.
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    # These shorten start-up, and the launcher's wait after a non-zero exit.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_ess_singleton_isolated": "1",
    "OMPI_MCA_odls_base_sigkill_timeout": "0",
}


def reference(name):
    """The path of one of the project's own reference files."""
    return ROOT / "tests/reference" / name


def third_party(name):
    """The path of other people's data. The test is skipped where it is absent, even under CI."""
    path = ROOT.parent / "shared/reference" / name
    if not path.exists():
        pytest.skip(f"{NO_THIRD_PARTY_DATA} at {path}")
    return path


def require_gmsh():
    if shutil.which("gmsh") is None:
        pytest.skip("the gmsh program is not installed")


def python_with_arviz():
    if named := os.environ.get("EIGENBAYES_ARVIZ_PYTHON"):
        return named
    if importlib.util.find_spec("arviz"):
        return sys.executable
    installed = ROOT / "build-arviz/bin/python3"
    if not installed.exists():
        pytest.skip("ArviZ is not installed; run scripts/install-arviz")
    return installed


def execute(command, folder, timeout=TIMEOUT):
    with subprocess.Popen(
            [str(word) for word in command], cwd=folder, env=ENVIRONMENT, text=True,
            errors="replace", stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
            stderr=subprocess.PIPE) as process:
        try:
            stdout, stderr = process.communicate(timeout=timeout)
        except subprocess.TimeoutExpired:
            # A launcher passes SIGTERM on to its ranks, whereas SIGKILL would orphan them.
            process.terminate()
            try:
                process.wait(10)
            finally:
                process.kill()
            pytest.fail(f"no exit within {timeout} s: {process.args}", pytrace=False)
    return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)


def toml_value(value):
    if isinstance(value, dict):
        pairs = (f"{json.dumps(str(key))} = {toml_value(item)}" for key, item in value.items())
        return "{ " + ", ".join(pairs) + " }"
    if isinstance(value, (list, tuple, np.ndarray)):
        return "[" + ", ".join(map(toml_value, value)) + "]"
    if isinstance(value, np.generic):
        value = value.item()
    return json.dumps(str(value) if isinstance(value, Path) else value)


def toml_text(case):
    def lines(table):
        return [f"{key} = {toml_value(value)}" for key, value in table.items()]

    text = lines({key: item for key, item in case.items() if not isinstance(item, (dict, list))})
    for name, item in case.items():
        if isinstance(item, dict):
            text += [f"[{name}]", *lines(item)]
        elif isinstance(item, list):
            for entry in item:
                text += [f"[[{name}]]", *lines(entry)]
    return "\n".join(text) + "\n"


def changed(case, changes):
    """A copy of a case with dotted keys set, or removed where the value is None."""
    case = copy.deepcopy(case)
    for path, value in changes.items():
        *parents, key = path.split(".")
        table = case
        for parent in parents:
            table = table.setdefault(parent, {})
        if value is None:
            del table[key]
        else:
            table[key] = value
    return case


def read_csv(path):
    return np.atleast_1d(np.genfromtxt(path, delimiter=",", names=True))


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@dataclass
class Result:
    status: int
    stdout: str
    stderr: str
    folder: Path

    @property
    def summary(self):
        return json.loads((self.folder / "summary.json").read_text())

    @property
    def probes(self):
        return read_csv(self.folder / "probes.csv")

    @property
    def eigenvalues(self):
        return np.array(self.summary["eigenvalues"])

    @property
    def warnings(self):
        return "\n".join(self.summary["warnings"])

    def array(self, name):
        with h5py.File(self.folder / "result.h5", "r") as file:
            return file[name][...]

    def assert_refused(self, *words):
        """Exit 2, with one message that holds all the words, and no library's trace."""
        assert self.status == 2, self.stdout + self.stderr
        assert "PETSC ERROR" not in self.stderr
        # The launcher appends its own notice, below a rule.
        message = self.stderr.split("-" * 20)[0].strip().splitlines()
        assert len(message) == 1, self.stderr
        assert self.stderr.count(message[0]) == 1
        for word in words:
            assert word in message[0]


class Workspace:
    def __init__(self, folder):
        self.folder = folder
        self._runs = itertools.count(1)

    def write(self, name, content):
        path = self.folder / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def table(self, name, points, **columns):
        """Writes points, one to a row, and further columns. Returns the name."""
        points = np.asarray(points, dtype=float).reshape(len(points), -1)
        header = ",".join([*"xyz"[:points.shape[1]], *columns])
        np.savetxt(self.folder / name, np.column_stack([points, *columns.values()]),
                   fmt="%.17g", delimiter=",", header=header, comments="")
        return name

    def call(self, *arguments, ranks=1, timeout=TIMEOUT):
        launcher = [*MPIEXEC, "-n", ranks] if ranks > 1 else []
        return execute([*launcher, PROGRAM, *arguments], self.folder, timeout)

    def attempt(self, case, *flags, command="run", output=None, **options):
        """Runs a command on a case, which is a dict or a file, whatever comes of it."""
        if isinstance(case, dict):
            case = self.write("case.toml", toml_text(case))
        folder = self.folder / (output or f"results{next(self._runs)}")
        destination = [] if command == "check" else ["-o", folder]
        done = self.call(command, case, *destination, *flags, **options)
        return Result(done.returncode, done.stdout, done.stderr, folder)

    def run(self, case, *flags, **options):
        """As `attempt`, but the command must succeed."""
        result = self.attempt(case, *flags, **options)
        assert result.status == 0, result.stderr
        return result

    def basis(self, mesh, modes, *flags, **options):
        case = {"mesh": mesh, "prior": {"kind": "series", "alpha": 2, "modes": modes}}
        return self.run(case, *flags, command="basis", **options)

    def gmsh(self, geometry, *flags):
        """Meshes the text of a .geo file, and returns the mesh's path."""
        require_gmsh()
        done = execute(["gmsh", self.write("part.geo", geometry), *flags, "-o", "part.msh"],
                       self.folder)
        assert done.returncode == 0, done.stdout + done.stderr
        return self.folder / "part.msh"


def assert_posterior(found, expected, mean=0.02, sd=0.01):
    """Compares means in units of the posterior's sd, and sds relatively."""
    assert np.shape(found["mean"]) == np.shape(expected["mean"])
    mean_error = np.max(np.abs(found["mean"] - expected["mean"]) / expected["sd"])
    sd_error = np.max(np.abs(found["sd"] / expected["sd"] - 1))
    print(f"errors: mean {mean_error:.1e} sd, sd {sd_error:.1e}")
    assert mean_error <= mean
    assert sd_error <= sd


def assert_eigenvalues(result, exact, tolerance=1e-4):
    """The eigenvalues are right, and the program's estimate of their error is honest."""
    count = min(len(exact), result.summary["modes"])
    error = np.max(np.abs(result.eigenvalues[:count] / exact[:count] - 1))
    estimate = result.summary["eigenvalue_error"]
    print(f"errors: eigenvalues {error:.1e}, estimated {estimate:.1e}")
    assert error <= tolerance
    assert error <= 3 * estimate


def small_case(changes=()):
    """A heat case on the unit square, with simulated readings."""
    return changed({
        "mesh": {"shape": "box", "upper": [1, 1]},
        "model": {"kind": "heat", "conductivity": 1, "time": 0.01},
        "prior": {"kind": "series", "alpha": 2, "sd": 1, "modes": 8},
        "data": {"sigma": 0.05},
        "truth": {"field": "sin(pi*x)*sin(pi*y)", "points": 60},
    }, dict(changes))


def measured_case(file, changes=()):
    """`small_case` with readings from a file."""
    return changed(small_case({"truth": None, "data.file": file}), dict(changes))
