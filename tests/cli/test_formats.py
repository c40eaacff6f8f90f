"""Result folders of every format version are still reported, reused and resumed."""

import json
import lzma
import shutil
import tarfile

import h5py
import numpy as np
import pytest

from sampling import datasets, draws, settings
from support import (MPIEXEC, PROGRAM, ROOT, Result, assert_posterior, execute, read_csv,
                     require_gmsh, snapshot)

VERSIONS = {int(path.name[1:]): path for path in (ROOT / "tests/formats").glob("v*")}
STUDY = ["--vary", "data.sigma=0.03,0.06,0.1", "--replicates", 8]
# Another processor rounds differently from the one that wrote the files.
ROUNDING = {"rtol": 1e-7, "atol": 1e-8}
# A rejected step repeats a draw. Rounding can break that tie, which moves these by much more.
RANK_STATISTICS = ("rank_counts", "rhat", "rhat_max", "ess", "ess_min", "ess_tail", "ess_tail_min")


@pytest.fixture(params=sorted(VERSIONS))
def version(request, work):
    """Copies the folders of one version into the workspace."""
    shutil.copytree(VERSIONS[request.param], work.folder, dirs_exist_ok=True)
    for packed in work.folder.rglob("*.xz"):
        if packed.name.endswith(".tar.xz"):
            with tarfile.open(packed) as archive:
                archive.extraction_filter = getattr(tarfile, "data_filter", None)
                archive.extractall(packed.parent)
        else:
            packed.with_suffix("").write_bytes(lzma.decompress(packed.read_bytes()))
        packed.unlink()
    return request.param


def stored(version, name):
    return Result(0, "", "", VERSIONS[version] / name)


def versions_in(folder):
    found = {"summary.json": json.loads((folder / "summary.json").read_text())["format_version"]}
    for path in folder.rglob("*"):
        if path.suffix in (".h5", ".hdf", ".nc"):
            with h5py.File(path, "r") as file:
                found[path.name] = file.attrs["format_version"]
    return found


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_stored_heat_run_resumes(work, version, ranks):
    resumed = work.run("heat.toml", "--resume", output="heat", ranks=ranks)
    assert "basis: 5 of 5 columns read" in resumed.stdout
    assert "forward: 4 of 4 columns read" in resumed.stdout
    for expected in (stored(version, "heat"), work.run("heat.toml")):
        np.testing.assert_allclose(resumed.eigenvalues, expected.eigenvalues, rtol=1e-9)
        for key, value in expected.summary["functionals"]["total"].items():
            assert resumed.summary["functionals"]["total"][key] == pytest.approx(value, rel=1e-8)


@pytest.mark.parametrize("ranks", [1, 2])
def test_stored_chains_are_lengthened(work, version, ranks):
    longer = settings("inference", steps=50)
    resumed = work.run("chains.toml", "--resume", *longer, output="chains", ranks=ranks)
    assert "resuming 2 chains at step 110" in resumed.stdout
    np.testing.assert_array_equal(draws(resumed)[:, :10], draws(stored(version, "chains")))
    # Another processor rounds differently from the one that wrote the files.
    np.testing.assert_allclose(draws(resumed), draws(work.run("chains.toml", *longer)),
                               rtol=0, atol=1e-8)


@pytest.mark.parametrize("name, files", [
    ("heat", {"mesh.h5", "basis-000000.h5", "forward-000000.h5"}),
    ("chains", {"chains.nc", "chains.h5", "draws-000000.h5"})])
def test_every_file_states_a_version_that_is_kept_here(work, version, name, files):
    fresh = work.run(f"{name}.toml").folder
    for folder, expected in ((work.folder / name, version), (fresh, max(VERSIONS))):
        found = versions_in(folder)
        assert found.keys() >= files | {"identity.h5", "result.h5", "fields.hdf"}
        assert set(found.values()) == {expected}


def test_a_newer_format_is_refused(work, version):
    with h5py.File(work.folder / "chains/checkpoint/chains.h5", "r+") as file:
        file.attrs.modify("format_version", 999)
    work.attempt("chains.toml", "--resume", output="chains").assert_refused("chains.h5", "999")


def assert_continued_alike(folder):
    """A resumed folder holds all that the program which stored it gave on resuming."""
    expected = folder.with_suffix(".continued")
    for file in ("chains.nc", "result.h5", "fields.hdf"):
        if (expected / file).exists():
            found = datasets(folder / file)
            for name, values in datasets(expected / file).items():
                if not name.endswith(RANK_STATISTICS):
                    np.testing.assert_allclose(found[name], values, **ROUNDING, err_msg=name)
    for table in expected.glob("*.csv"):
        ours, theirs = read_csv(folder / table.name), read_csv(table)
        for name in theirs.dtype.names:
            np.testing.assert_allclose(ours[name], theirs[name], **ROUNDING, err_msg=name)
    ours, theirs = (Result(0, "", "", path).summary for path in (folder, expected))
    tables = [(ours[key], theirs[key]) for key in theirs.keys() & {"sampler", "sigma", "error"}]
    tables += [(ours["functionals"][name], estimate)
               for name, estimate in theirs.get("functionals", {}).items()]
    for found, wanted in tables:
        for key in wanted.keys() - RANK_STATISTICS:
            assert found[key] == pytest.approx(wanted[key], rel=1e-6), key


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("name, step", [("linked_heat", 210), ("regions", 260)])
def test_stored_chains_continue_with_the_same_draws(work, version, name, step, ranks):
    resumed = work.run(f"{name}.toml", "--resume", *settings("inference", steps=20), output=name,
                       ranks=ranks)
    assert f"resuming 2 chains at step {step}" in resumed.stdout
    assert_continued_alike(resumed.folder)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_stored_run_of_the_api_continues_with_the_same_draws(work, version, ranks):
    done = execute([*MPIEXEC, "-n", ranks, PROGRAM.with_name("api_run"), "api", 20], work.folder)
    assert done.returncode == 0, done.stderr
    assert "resuming 2 chains at step 260" in done.stdout
    assert_continued_alike(work.folder / "api")


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_half_finished_study_is_completed(work, version, ranks):
    resumed = work.run("study.toml", *STUDY, "--resume", command="study", output="study",
                       ranks=ranks)
    # A value is announced only if it has replicates left.
    announced = [line for line in resumed.stdout.splitlines() if line.startswith("data.sigma")]
    assert announced == ["data.sigma = 0.06", "data.sigma = 0.1"]
    assert_continued_alike(resumed.folder)


@pytest.mark.parametrize("name, figures", [
    ("heat", {"posterior", "sections", "eigenfunctions"}),
    ("chains", {"posterior", "sections", "traces"}),
    ("linked_heat", {"posterior", "eigenfunctions", "traces"}),
    ("regions", {"posterior", "residuals", "traces"}),
    ("api", {"posterior", "traces"}),
    ("study.continued", {"study_error", "study_coverage", "study_acceptance"})])
def test_a_stored_folder_is_reported(work, version, name, figures):
    folder = work.folder / name
    before = snapshot(folder)
    done = work.call("report", name)
    assert (done.returncode, done.stderr) == (0, "")
    page = (folder / "report.html").read_text(encoding="utf-8")
    for figure in figures:
        assert f'<figure id="{figure}"' in page
    assert before.items() <= snapshot(folder).items()


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("change, keeps_g", [
    ("data.sigma=0.2", True), ("prior.alpha=3", True), ("model.conductivity=2", False)])
def test_a_stored_heat_run_is_reused(work, version, change, keeps_g, ranks):
    before = snapshot(work.folder / "heat")
    reused = work.run("heat.toml", "--set", change, "--reuse", "heat", ranks=ranks)
    assert "basis: 5 of 5 columns read" in reused.stdout
    assert ("forward: 4 of 4 columns read" in reused.stdout) == keeps_g
    assert snapshot(work.folder / "heat") == before
    fresh = work.run("heat.toml", "--set", change)
    assert_posterior(*(result.summary["functionals"]["total"] for result in (reused, fresh)),
                     mean=1e-4, sd=1e-4)


@pytest.mark.parametrize("name", ["chains", "linked_heat"])
def test_stored_chains_lend_their_mesh_and_basis_but_not_their_state(work, version, name):
    reused = work.run(f"{name}.toml", "--set", "seed=1", "--reuse", name)
    assert ("basis: 5 of 5 columns read" in reused.stdout) == (name == "linked_heat")
    assert "resuming" not in reused.stdout
    np.testing.assert_allclose(draws(reused), draws(work.run(f"{name}.toml", "--set", "seed=1")),
                               **ROUNDING)


def assert_reuse_sees_the_ambient_region(work, case, earlier):
    change = ["--set", "model.conductivity.ambient=2"]
    reused, fresh = work.run(case, *change, "--reuse", earlier), work.run(case, *change)
    assert "basis: " in reused.stdout and "forward: " not in reused.stdout
    assert_posterior(reused.probes, fresh.probes, mean=1e-6, sd=1e-6)
    # The earlier G would have shown.
    shift = read_csv(earlier / "probes.csv")["mean"] - fresh.probes["mean"]
    assert np.max(np.abs(shift) / fresh.probes["sd"]) > 1


def test_a_region_named_like_a_boundary_key_in_a_stored_folder(work, version):
    assert_reuse_sees_the_ambient_region(work, "ambient.toml", work.folder / "ambient")


def test_a_region_named_like_a_boundary_key_in_a_new_folder(work):
    require_gmsh()
    case = ROOT / "tests/faults/reuse_ambient/case.toml"
    assert_reuse_sees_the_ambient_region(work, case, work.run(case).folder)
