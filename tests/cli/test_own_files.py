"""The program replaces and removes only what it wrote itself."""

import shutil

import h5py
import pytest

from support import (PROGRAM, ROOT, Workspace, changed, execute, measured_case, small_case,
                     snapshot)
from test_formats import version  # noqa: F401

ROD = small_case({"mesh": {"shape": "interval"}, "truth.field": "sin(pi*x)", "prior.modes": 3,
                  "truth.points": 10, "output.draws": 5})
PROBED = changed(ROD, {"output.probes": "points.csv"})
CHAINS = changed(ROD, {"inference": {"method": "pcn", "steps": 20, "warmup": 20}})
READINGS = "x,value\n0.25,0.5\n0.5,1\n"
FLAGS = [[], ["--overwrite"], ["--resume"]]


@pytest.fixture
def work(work):
    work.write("points.csv", "x\n0.3\n")
    return work


def plant(folder, *names):
    """Writes files of the user's, and returns them as `snapshot` does."""
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(f"my {name}\n")
    return {folder / name: (folder / name).read_bytes() for name in names}


def visible(folder):
    names = (str(path.relative_to(folder)) for path in snapshot(folder))
    return {name for name in names if not name.startswith(".")}


def assert_kept(files):
    assert {path: path.read_bytes() for path in files} == files


def report(work, folder="out"):
    done = work.call("report", folder)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("flags", FLAGS)
def test_readings_named_like_a_result_survive(work, flags):
    shutil.copytree(ROOT / "tests/faults/input_deleted", work.folder, dirs_exist_ok=True)
    mine = snapshot(work.folder)
    for again in (flags, ["--overwrite"], ["--resume"]):
        work.run("plate.toml", "--set", "prior.modes=3", *again, output=".")
        assert_kept(mine)


@pytest.mark.parametrize("flags", FLAGS)
def test_users_files_that_are_not_in_the_way_stay(work, flags):
    mine = plant(work.folder / "out", "probes.csv", "report.html", "study.csv", "chains.nc",
                 "run.log", "observations.csv", "figures/data.png", "checkpoint/model.pt",
                 "checkpoint/basis-notes.h5", "checkpoint/mesh.old.h5", "summary.json.unfinished",
                 "checkpoint/mesh.h5.unfinished")
    for again in (flags, ["--overwrite"], ["--resume"]):
        work.run(ROD, *again, output="out")
        assert_kept(mine)


@pytest.mark.parametrize("flags", FLAGS)
@pytest.mark.parametrize("name, case, command", [
    ("summary.json", ROD, "run"), ("result.h5", ROD, "basis"), ("fields.hdf", ROD, "run"),
    ("case.toml", ROD, "run"), ("probes.csv", PROBED, "run"), ("chains.nc", CHAINS, "run"),
    ("study.csv", ROD, "study"), ("observations.csv", ROD, "simulate"), ("checkpoint", ROD, "run"),
    ("checkpoint/mesh.h5", ROD, "run"), ("checkpoint/identity.h5", ROD, "run")])
def test_a_users_file_in_the_way_is_refused_at_once(work, name, case, command, flags):
    mine = plant(work.folder / "out", name)
    result = work.attempt(case, *flags, command=command, output="out")
    result.assert_refused(name, "-o")
    assert result.stdout == "" and snapshot(result.folder) == mine


def test_a_users_own_hdf5_file_is_no_checkpoint(work):
    work.run(ROD, output="out")
    with h5py.File(work.folder / "out/checkpoint/mesh.h5", "w") as file:
        file.attrs["format_version"] = 1
    work.attempt(ROD, "--overwrite", output="out").assert_refused("mesh.h5")


def test_the_api_guards_files_too(work):
    mine = plant(work.folder / "out", "chains.nc")
    done = execute([PROGRAM.with_name("api_run"), "out", 10], work.folder)
    assert done.returncode == 2 and "chains.nc" in done.stderr
    assert_kept(mine)


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_an_earlier_result_that_is_an_input_stays(work, link):
    probes = work.run(PROBED, output="out").folder / "probes.csv"
    before = probes.read_bytes()
    getattr(work.folder / "linked.csv", link)(probes)
    case = changed(ROD, {"output.probes": "linked.csv"})
    work.attempt(case, "--overwrite", output="out").assert_refused("probes.csv", "input")
    work.run(case, "--overwrite", command="basis", output="out")
    assert probes.read_bytes() == before


@pytest.mark.parametrize("target", ["points.csv", "nothing.csv"])
def test_a_link_is_the_users_wherever_it_leads(work, target):
    link = work.run(ROD, output="out").folder / "probes.csv"
    link.symlink_to(work.folder / target)
    work.attempt(PROBED, "--overwrite", output="out").assert_refused("probes.csv")
    work.run(ROD, "--overwrite", output="out")
    assert link.is_symlink()


def test_an_edited_result_is_the_users(work):
    probes = work.run(PROBED, output="out").folder / "probes.csv"
    edited = probes.read_text().replace("0.3,", "0.4,", 1)
    probes.write_text(edited)
    work.attempt(PROBED, "--overwrite", output="out").assert_refused("probes.csv", "has changed")
    work.run(ROD, "--overwrite", output="out")
    assert probes.read_text() == edited


def test_a_folder_runs_from_its_own_case(work):
    case = work.run(ROD, output="out").folder / "case.toml"
    work.run(case, "--resume", output="out")
    work.run(case, "--overwrite", "--set", "seed=7", output="out")
    edited = case.read_text().replace("seed = 7", "seed = 8  # mine")
    assert "mine" in edited
    case.write_text(edited)
    work.run(case, "--overwrite", output="out")
    work.attempt(case, "--overwrite", "--set", "seed=9", output="out").assert_refused("case.toml")
    assert case.read_text() == edited


def test_simulate_replaces_its_own_table_and_runs_keep_it(work):
    table = work.run(ROD, command="simulate", output="out").folder / "observations.csv"
    first = table.read_text()
    work.attempt(ROD, command="simulate", output="out").assert_refused("--overwrite")
    work.run(ROD, "--overwrite", "--set", "seed=1", command="simulate", output="out")
    second = table.read_text()
    work.run(measured_case(table, {"mesh": ROD["mesh"]}), output="out")
    work.run(ROD, "--overwrite", output="out")
    assert first != second == table.read_text()
    table.write_text(READINGS)
    work.attempt(ROD, "--overwrite", command="simulate", output="out").assert_refused("changed")


def test_init_replaces_only_an_untouched_starter_case(work):
    for words in (["heat"], ["poisson", "--overwrite"]):
        assert work.call("init", *words).returncode == 0
    case = work.folder / "case.toml"
    edited = case.read_text().replace("sd = 1", "sd = 2")
    case.write_text(edited)
    assert work.call("init", "heat", "--overwrite").returncode == 2
    assert case.read_text() == edited


def test_a_record_does_not_reach_outside_its_folder(work):
    first = work.run(PROBED, output="out").folder
    outside = shutil.copy(first / "probes.csv", work.folder)
    record = first / ".eigenbayes/results"
    record.write_text(record.read_text().replace(" probes.csv", " ../probes.csv"))
    work.run(ROD, "--overwrite", output="out")
    assert outside in map(str, snapshot(work.folder))


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("reported"))
    work.run(ROD, command="basis", output="out")
    report(work)
    return work.folder / "out"


@pytest.fixture(params=["recorded", "unrecorded"])
def with_report(request, work, reported):
    """Release 0.1.0 wrote the same files, but no record."""
    folder = shutil.copytree(reported, work.folder / "out")
    if request.param == "unrecorded":
        shutil.rmtree(folder / ".eigenbayes")
    return folder


def test_the_report_goes_with_its_results(work, with_report):
    work.run(ROD, "--overwrite", output="out")
    assert visible(with_report) == visible(work.run(ROD).folder)
    assert not (with_report / "figures").exists()


def test_users_figures_outlast_the_report(work, with_report):
    mine = plant(with_report, "figures/time.png", "figures/mine.png", "report.html")
    work.run(ROD, "--overwrite", output="out")
    assert_kept(mine)
    assert {path.name for path in (with_report / "figures").iterdir()} == {"time.png", "mine.png"}


def test_a_report_replaces_its_own_files_and_no_others(work, with_report):
    figure = with_report / "figures/time.png"
    own = figure.read_bytes()
    shutil.copy(with_report / "figures/eigenvalues.png", figure)
    before = snapshot(with_report)
    done = work.call("report", "out")
    assert done.returncode == 2 and "time.png" in done.stderr
    assert_kept(before)
    figure.write_bytes(own)
    report(work)


@pytest.mark.parametrize("name", ["heat", "linked_heat", "study.continued", "api"])
def test_a_stored_folder_is_overwritten(work, version, name):  # noqa: F811
    folder = work.folder / name
    mine = plant(folder, "report.html", "checkpoint/notes.h5", "figures/data.pdf",
                 "probes.csv" if name.startswith("study") else "study.csv")
    (folder / "checkpoint/draws-000009.h5.unfinished").write_bytes(bytes(4000))
    work.attempt(ROD, output=name).assert_refused("--overwrite")
    work.run(ROD, "--overwrite", output=name)
    assert_kept(mine)
    assert visible(folder) - visible(work.run(ROD).folder) == {
        str(path.relative_to(folder)) for path in mine}


def test_a_stored_folder_keeps_a_users_table_of_a_results_name(work, version):  # noqa: F811
    mine = plant(work.folder / "linked_heat", "probes.csv")
    work.attempt("linked_heat.toml", "--resume", output="linked_heat").assert_refused("probes.csv")
    assert_kept(mine)
