"""New results replace old ones only when they are complete."""

import itertools
import os
import resource
import shutil
import signal
import subprocess
import tempfile
import time

import h5py
import numpy as np
import pytest

from faulty_system import faulty_system
from sampling import assert_same_draws, datasets
from support import ENVIRONMENT, PROGRAM, ROOT, TIMEOUT, changed, small_case, snapshot, toml_text

ROD = small_case({"mesh": {"shape": "interval"}, "truth.field": "sin(pi*x)", "prior.modes": 3,
                  "truth.points": 10, "output.draws": 5})
CHAINS = changed(ROD, {"inference": {"method": "pcn", "steps": 200, "warmup": 100, "thin": 100,
                                     "checkpoint_seconds": 0}})
ENDLESS = {"inference.steps": 10**11}


def results(folder):
    """All that a user sees, but for the log."""
    files = {str(path.relative_to(folder)): content for path, content in snapshot(folder).items()}
    return {name: files[name] for name in files if not name.startswith((".", "run.log"))}


def has_drafts(folder):
    return any(path.is_dir() for path in (folder / ".eigenbayes").iterdir())


def interrupt(work, case, flag, number):
    """Signals a run in `out` once it has saved chains of its own."""
    state = work.folder / f"out/.eigenbayes/{flag[2:]}/checkpoint/chains.h5"
    command = [PROGRAM, "run", work.write("long.toml", toml_text(case)), "-o", "out", flag]
    with subprocess.Popen(command, cwd=work.folder, env=ENVIRONMENT, text=True,
                          stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        try:
            deadline = time.monotonic() + TIMEOUT
            while not (state.exists() and state.stat().st_nlink == 1):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.001)
            process.send_signal(number)
            return process.communicate(timeout=TIMEOUT)[1]
        finally:
            process.kill()


def steps_saved(work, flag):
    with h5py.File(work.folder / f"out/.eigenbayes/{flag[2:]}/checkpoint/chains.h5") as file:
        return int(file["shared/step"][0, 0])


@pytest.mark.parametrize("ranks", [1, 2])
def test_an_overwrite_that_is_refused_late(work, ranks):
    case = ROOT / "tests/faults/failed_overwrite/case.toml"
    brief = ["--set", "inference.steps=20", "--set", "inference.warmup=20"]
    before = results(work.run(case, *brief, output="out").folder)
    refused = work.attempt(case, "--overwrite", "--set", "prior.mean=300", output="out",
                           ranks=ranks)
    assert refused.status == 2 and results(refused.folder) == before
    assert "resuming" in work.run(case, *brief, "--resume", output="out").stdout


@pytest.mark.parametrize("flag", ["--overwrite", "--resume"])
def test_a_full_disk_at_any_file(work, flag):
    folder = work.run(CHAINS, output="out").folder
    before = results(folder)
    longer = work.write("longer.toml", toml_text(changed(CHAINS, {"inference.steps": 400})))
    for limit in sorted({len(content) - 1 for content in before.values()})[::2]:
        done = subprocess.run(
            [PROGRAM, "run", longer, "-o", folder, flag], env=ENVIRONMENT, text=True,
            capture_output=True, timeout=TIMEOUT,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
        assert done.returncode == 1 and "cannot write" in done.stderr
        assert results(folder) == before
    assert work.run(longer, flag, output="out").summary["sampler"]["steps"] == 400
    assert not has_drafts(folder)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
@pytest.mark.parametrize("flag, seed", [("--overwrite", 1), ("--resume", 0)])
def test_an_interrupted_run_leaves_the_old_results_and_is_resumed(work, flag, seed, number):
    before = results(work.run(CHAINS, output="out").folder)
    case = changed(CHAINS, {"seed": seed})
    message = interrupt(work, changed(case, ENDLESS), flag, number)
    assert ("--resume" in message) == (number == signal.SIGTERM)
    assert results(work.folder / "out") == before
    step = steps_saved(work, flag)
    case = changed(case, {"inference.steps": step + 200})
    resumed = work.run(case, "--resume", output="out")
    assert f"chains at step {step}" in resumed.stdout
    assert_same_draws(resumed, work.run(case))
    assert not has_drafts(resumed.folder)


def test_the_old_run_is_resumed_after_an_interrupted_overwrite(work):
    work.run(CHAINS, output="out")
    interrupt(work, changed(CHAINS, ENDLESS), "--resume", signal.SIGTERM)
    step = steps_saved(work, "--resume")
    interrupt(work, changed(CHAINS, {**ENDLESS, "seed": 1}), "--overwrite", signal.SIGTERM)
    work.attempt(changed(CHAINS, {"seed": 2}), "--resume", output="out").assert_refused("seed")
    resumed = work.run(changed(CHAINS, {"inference.steps": step + 200}), "--resume", output="out")
    assert f"chains at step {step}" in resumed.stdout


def test_a_folder_emptied_by_hand_starts_afresh(work):
    folder = work.run(CHAINS, output="out").folder
    interrupt(work, changed(CHAINS, ENDLESS), "--resume", signal.SIGTERM)
    for path in folder.glob("[!.]*"):
        shutil.rmtree(path) if path.is_dir() else path.unlink()
    assert "resuming" not in work.run(CHAINS, "--resume", output="out").stdout


@pytest.mark.parametrize("recorded", [True, False])
def test_a_kill_at_every_step_of_the_swap(work, recorded):
    work.write("points.csv", "x\n0.3\n")
    first = work.run(changed(CHAINS, {"output.probes": "points.csv"})).folder
    if not recorded:
        shutil.rmtree(first / ".eigenbayes")
    fresh = work.run(ROD).folder
    old, new = results(first), results(fresh)
    outcomes = set()
    for count in itertools.count(1):
        folder = shutil.copytree(first, work.folder / f"killed{count}")
        with faulty_system(KILL_AT_PATH=folder.name, KILL_AT_COUNT=count):
            if work.attempt(ROD, "--overwrite", output=folder.name).status == 0:
                break
        seen = results(folder)
        work.attempt(ROD, output=folder.name).assert_refused("already holds results")
        found = results(folder)
        assert "summary.json" not in seen or seen in (old, found)
        if found != old:
            assert found.keys() == new.keys()
            assert found["case.toml"] == new["case.toml"]
            np.testing.assert_equal(datasets(folder / "result.h5"), datasets(fresh / "result.h5"))
            assert not has_drafts(folder)
        outcomes.add(("summary.json" in seen, found == old))
    assert outcomes == {(True, True), (False, False), (True, False)}


@pytest.mark.parametrize("words", [["report", "out"], ["run", "case.toml", "--reuse", "out"],
                                   ["run", "case.toml", "-o", "out", "--resume"]])
def test_any_next_command_completes_a_swap(work, words):
    folder = work.run(CHAINS, output="out").folder
    with faulty_system(KILL_AT_PATH="ready/result.h5"):
        assert work.attempt(ROD, "--overwrite", output="out").status == -signal.SIGKILL
    assert not (folder / "summary.json").exists()
    done = work.call(*words)
    assert done.returncode == 0, done.stderr
    assert "conjugate" in (folder / "summary.json").read_text()


def test_a_checkpoint_that_is_a_link_to_another_disk(work):
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        (work.folder / "out").mkdir()
        (work.folder / "out/checkpoint").symlink_to(scratch)
        work.run(ROD, output="out")
        work.run(CHAINS, "--overwrite", output="out")
        longer = changed(CHAINS, {"inference.steps": 400})
        assert_same_draws(work.run(longer, "--resume", output="out"), work.run(longer))
        assert "chains.h5" in os.listdir(scratch)
