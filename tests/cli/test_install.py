"""An installed copy and the Debian package work outside the checkout."""

import json
import shutil
import sys

import pytest

from support import PROGRAM, execute

BUILD = PROGRAM.parents[1]


def succeed(folder, *command):
    done = execute(command, folder)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(folder):
    succeed(folder, "cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved prefix")


def unpack(folder):
    for tool in ("dpkg-deb", "dpkg-shlibdeps", "file"):
        if shutil.which(tool) is None:
            pytest.skip(f"making a Debian package needs {tool}")
    if "SLEPC_slepc:FILEPATH=/usr/lib/" not in (BUILD / "CMakeCache.txt").read_text().replace(
            "slepc_real", "slepc"):
        pytest.skip("this build does not use Debian's libraries")
    succeed(folder, "cpack", "--config", BUILD / "CPackConfig.cmake", "-B", folder)
    package, = folder.glob("eigenbayes_*.deb")
    depends = succeed(folder, "dpkg-deb", "--field", package, "Depends")
    for name in ("libpetsc", "gmsh", "python3-matplotlib", "python3-h5py"):
        assert name in depends
    succeed(folder, "dpkg-deb", "-x", package, "root")
    return folder / "root/usr"


@pytest.fixture(scope="module", params=[install, unpack])
def prefix(request, tmp_path_factory):
    if not (BUILD / "cmake_install.cmake").exists():
        pytest.skip(f"{PROGRAM} is not in a build tree")
    return request.param(tmp_path_factory.mktemp("prefix"))


def test_init_run_and_report(prefix, tmp_path):
    program = prefix / "bin/eigenbayes"
    assert not any(path.is_symlink() for path in [*(prefix / "share").rglob("*"),
                                                  *(prefix / "lib/python3").rglob("*")])
    succeed(tmp_path, program, "init", "heat", "mine")
    succeed(tmp_path, program, "run", "mine/case.toml", "-o", "out")
    succeed(tmp_path, program, "report", "out")
    assert "<img" in (tmp_path / "out/report.html").read_text()


@pytest.mark.parametrize("example, shown", [("paper", "paper.html"), ("conductivity", "log a(1")])
def test_python_examples(prefix, tmp_path, example, shown):
    assert shown in succeed(tmp_path, "env", f"PYTHONPATH={prefix}/lib/python3/dist-packages",
                            sys.executable,
                            prefix / f"share/eigenbayes/examples/python/{example}.py")


def test_user_model(prefix, tmp_path):
    succeed(tmp_path, "cmake", "-G", "Ninja", "-S", prefix / "share/eigenbayes/examples/user_model",
            "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    assert f"eigenbayes_DIR:PATH={prefix}" in (tmp_path / "build/CMakeCache.txt").read_text()
    succeed(tmp_path, "cmake", "--build", "build")
    succeed(tmp_path, tmp_path / "build/cooling", "out")
    summary = json.loads((tmp_path / "out/summary.json").read_text())
    assert summary["sampler"]["converged"]
    # The last reading is exp(-mean_rate) = 0.31, with an sd of 0.01.
    assert summary["functionals"]["mean_rate"]["mean"] == pytest.approx(1.171, abs=0.06)
