"""Stopped, killed and damaged runs resume to the answer of an unbroken run, or say why not."""

import contextlib
import os
import random
import re
import resource
import shutil
import signal
import subprocess
import time

import h5py
import numpy as np
import pytest

from faulty_system import faulty_system
from sampling import assert_same_draws, datasets, draws, plate_case, skewed_case
from support import (ENVIRONMENT, MPIEXEC, PROGRAM, TIMEOUT, Result, Workspace, assert_posterior,
                     changed, measured_case, small_case, snapshot, toml_text)

CONSTANTLY = {"inference.checkpoint_seconds": 0}
CHAINS = plate_case({"inference.warmup": 4000, "inference.steps": 60000, "inference.chains": 4,
                     "inference.thin": 100})
BRIEF = changed(CHAINS, {"inference.warmup": 200, "inference.steps": 400,
                         "inference.thin": 4})
HEAT = small_case({
    "mesh": {"shape": "ellipse", "semi_axes": [1, 0.75], "size": 0.04, "degree": 2},
    "model.conductivity": "1 + 0.5*x", "prior.modes": 150, "truth.points": 200,
    "truth.field": "1 - x^2 - (y/0.75)^2"})


class Running:
    """A run in the background, into the folder `out`."""

    def __init__(self, work, case, ranks=1):
        self.folder = work.folder / "out"
        launcher = [*MPIEXEC, "-n", str(ranks)] if ranks > 1 else []
        file = work.write("background.toml", toml_text(case))
        # SIGXFSZ stays ignored, as Python has it: a full disk sends no signal either.
        self.process = subprocess.Popen(
            [*launcher, PROGRAM, "run", file, "-o", self.folder, "--resume"], cwd=work.folder,
            env=ENVIRONMENT, text=True, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
            stderr=subprocess.PIPE, restore_signals=False)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with self.process:
            self.process.terminate()
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(10)
            self.process.kill()

    def wait_until(self, condition):
        deadline = time.monotonic() + TIMEOUT
        while not condition():
            assert self.process.poll() is None, f"ended too soon: {self.process.communicate()}"
            assert time.monotonic() < deadline
            time.sleep(0.0005)

    def wait_for(self, pattern):
        self.wait_until(lambda: any(self.folder.glob(pattern)))

    def finish(self):
        stdout, stderr = self.process.communicate(timeout=TIMEOUT)
        return Result(self.process.returncode, stdout, stderr, self.folder)

    def send(self, number):
        self.process.send_signal(number)
        return self.finish()

    def kill(self):
        assert self.send(signal.SIGKILL).status == -signal.SIGKILL


def stop(work, case, pattern="checkpoint/chains.h5", number=signal.SIGTERM, ranks=1):
    with Running(work, changed(case, CONSTANTLY), ranks) as run:
        run.wait_for(pattern)
        result = run.send(number)
    assert result.status == 75, result.stderr
    assert "--resume" in result.stdout + result.stderr
    assert not (result.folder / "summary.json").exists()
    return result


def resume(work, case, **options):
    return work.run(case, "--resume", output="out", **options)


def resumed_step(result):
    return int(re.search(r"resuming \d+ chains at step (\d+)", result.stdout)[1])


def columns_read(result, stage):
    """How many columns of the basis or of G came from the checkpoint, and of how many."""
    found = re.search(rf"{stage}: (\d+) of (\d+) columns read", result.stdout)
    return (int(found[1]), int(found[2])) if found else (0, None)


def saved(work, folder="out"):
    return snapshot(work.folder / folder / "checkpoint")


def with_probes(work, case):
    points = [[0.1, 0.2], [0.5, 0.3], [0.3, 0.55]]
    return changed(case, {"output.probes": work.table("points.csv", points)})


def assert_same_arrays(first, second):
    for file in ("result.h5", "fields.hdf"):
        ours, theirs = (datasets(result.folder / file) for result in (first, second))
        assert ours and ours.keys() == theirs.keys()
        for name in ours:
            np.testing.assert_array_equal(ours[name], theirs[name], err_msg=name)


def assert_same_posterior(found, expected):
    assert_posterior(found.probes, expected.probes, mean=1e-6, sd=1e-6)
    np.testing.assert_allclose(found.eigenvalues, expected.eigenvalues, rtol=1e-9)


@pytest.fixture(scope="module")
def unbroken_chains(tmp_path_factory):
    return Workspace(tmp_path_factory.mktemp("chains")).run(CHAINS)


@pytest.fixture(scope="module")
def unbroken_heat(tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("heat"))
    return work.run(with_probes(work, HEAT))


@pytest.mark.parametrize("case, warmup", [
    *((changed(BRIEF, {"inference.method": method, "inference.warmup": warmup}), warmup)
      for method, warmup in [("pcn", 8000), ("hmc", 1000)]),
    (skewed_case(), 450)])
def test_a_stop_inside_warm_up_keeps_the_adaptation(work, case, warmup):
    case = changed(case, {"inference.steps": 100, "inference.thin": 1})
    with Running(work, changed(case, CONSTANTLY)) as run:
        states = set()

        def has_adapted_a_while():
            with contextlib.suppress(FileNotFoundError):
                states.add((run.folder / "checkpoint/chains.h5").stat().st_mtime_ns)
            return len(states) > 6

        run.wait_until(has_adapted_a_while)
        assert run.send(signal.SIGTERM).status == 75
    resumed, unbroken = resume(work, case), work.run(case)
    assert 0 < resumed_step(resumed) < warmup
    assert_same_draws(resumed, unbroken)
    assert resumed.summary["sampler"] == unbroken.summary["sampler"]


def test_twenty_kills_at_random_moments(work):
    case = changed(CHAINS, {"inference.warmup": 2000, "inference.steps": 200000})
    state = work.folder / "out/checkpoint/chains.h5"

    def stamp():
        return state.stat().st_mtime_ns if state.exists() else None

    moments = random.Random(1)
    for kill in range(20):
        before = stamp()
        with Running(work, changed(case, CONSTANTLY)) as run:
            # Every fifth kill falls in start-up, or in reading the checkpoint.
            if kill % 5:
                run.wait_until(lambda: stamp() != before)
            time.sleep(moments.uniform(0, 0.08))
            run.kill()
    resumed = resume(work, case)
    assert resumed_step(resumed) > 0
    assert_same_draws(resumed, work.run(case))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1],
                         ids=lambda number: number.name)
def test_a_signal_saves_the_chains(work, unbroken_chains, number):
    # No periodic save is due, so whatever is saved is the signal's doing.
    with Running(work, CHAINS) as run:
        run.wait_for("run.log")
        time.sleep(0.1)
        assert run.send(number).status == 75
    resumed = resume(work, CHAINS)
    assert 0 < resumed_step(resumed) < 64000
    assert_same_draws(resumed, unbroken_chains)


@pytest.mark.parametrize("before, after", [(2, 2), (2, 1), (1, 3)])
def test_chains_resume_on_any_ranks(work, unbroken_chains, before, after):
    stop(work, CHAINS, number=signal.SIGUSR1, ranks=before)
    resumed = resume(work, CHAINS, ranks=after)
    assert resumed_step(resumed) < 64000
    assert_same_draws(resumed, unbroken_chains)


def test_chains_resume_with_shared_solves(work):
    # Shared solves round differently, so the stretch is short and the match is not exact.
    case = changed(BRIEF, {"inference.thin": 1, "inference.steps": 60})
    work.run(changed(case, {"inference.steps": 40}), output="out")
    resumed = resume(work, changed(case, {"parallel.ranks_per_solve": 2}), ranks=2)
    assert resumed_step(resumed) == 240
    np.testing.assert_allclose(draws(resumed), draws(work.run(case)), rtol=0, atol=1e-9)


def test_the_default_number_of_chains_survives_other_ranks(work):
    case = changed(BRIEF, {"inference.chains": None})
    work.run(changed(case, {"inference.steps": 200}), output="out", ranks=5)
    assert_same_draws(resume(work, case), work.run(changed(case, {"inference.chains": 5})))


@pytest.mark.parametrize("thin", [1, None])
def test_a_finished_run_is_lengthened(work, thin):
    case = changed(BRIEF, {"inference.thin": thin, "inference.steps": 3000})
    work.run(changed(case, {"inference.steps": 300}), output="out")
    longer, unbroken = resume(work, case), work.run(case)
    assert resumed_step(longer) == 500
    assert_same_draws(longer, unbroken)
    assert longer.summary["functionals"] == unbroken.summary["functionals"]


def test_resuming_nothing_starts_afresh(work):
    resumed = resume(work, BRIEF)
    assert "chains at step" not in resumed.stdout
    assert_same_draws(resumed, work.run(BRIEF))


def test_a_kill_while_the_mesh_is_refined(work):
    corner = [[-1, -1], [1, -1], [1, 0], [0, 0], [0, 1], [-1, 1]]
    case = small_case({"mesh": {"shape": "polygon", "vertices": corner}, "prior.modes": 20})
    mesh = work.folder / "out/checkpoint/mesh.h5"

    def progress():
        with h5py.File(mesh, "r", locking=False) as file:
            return file["degree_cycle_finished"][1:]

    with Running(work, changed(case, CONSTANTLY)) as run:
        run.wait_until(lambda: mesh.exists() and progress()[0] > 0)
        run.kill()
    assert not progress()[1]
    resumed, unbroken = resume(work, case), work.run(case)
    assert_same_arrays(resumed, unbroken)


@pytest.mark.parametrize("stage", ["basis", "forward"])
def test_a_kill_in_the_eigenbasis_or_the_time_stepping(work, unbroken_heat, stage):
    case = with_probes(work, HEAT)
    with Running(work, changed(case, CONSTANTLY)) as run:
        run.wait_for(f"checkpoint/{stage}-*.h5")
        run.kill()
    resumed = resume(work, case)
    read, total = columns_read(resumed, stage)
    assert 0 < read < total
    assert_same_arrays(resumed, unbroken_heat)


def test_a_kill_in_the_output(work, unbroken_heat):
    case = with_probes(work, HEAT)
    with faulty_system(KILL_AT_PATH="summary.json"):
        assert work.attempt(changed(case, CONSTANTLY), output="out").status == -signal.SIGKILL
    resumed = resume(work, case)
    assert columns_read(resumed, "forward") == (150, 150)
    assert_same_arrays(resumed, unbroken_heat)


@pytest.mark.parametrize("stage, before, after", [
    ("basis", (1, 1), (3, 1)), ("basis", (1, 1), (2, 2)),
    ("forward", (2, 2), (1, 1)), ("forward", (2, 1), (3, 1))])
def test_heat_resumes_on_any_layout(work, unbroken_heat, stage, before, after):
    case = with_probes(work, HEAT)
    first, second = (changed(case, {"parallel.ranks_per_solve": layout[1]})
                     for layout in (before, after))
    stop(work, first, f"checkpoint/{stage}-*.h5", signal.SIGUSR1, ranks=before[0])
    resumed = resume(work, second, ranks=after[0])
    assert columns_read(resumed, stage)[0] > 0
    assert_same_posterior(resumed, unbroken_heat)


@pytest.mark.parametrize("key, value", [
    ("seed", 7), ("data.sigma", 0.04), ("prior.length", 0.4), ("inference.method", "mala"),
    ("inference.chains", 6), ("inference.warmup", 300), ("mesh.cells", [9, 9])])
def test_a_changed_case_is_refused(work, key, value):
    work.run(BRIEF, output="out")
    before = saved(work)
    work.attempt(changed(BRIEF, {key: value}), "--resume", output="out").assert_refused(key)
    assert saved(work) == before


def write_readings(work, seed):
    points = np.random.default_rng(0).uniform(0.1, 0.9, (30, 2))
    return work.table("readings.csv", points, value=np.random.default_rng(seed).normal(size=30))


def test_a_changed_data_file_is_refused(work):
    case = measured_case(write_readings(work, 1), CONSTANTLY)
    first = work.run(case, output="out").summary["log_evidence"]
    before = saved(work)
    write_readings(work, 2)
    work.attempt(case, "--resume", output="out").assert_refused("data.file", "changed")
    assert saved(work) == before
    write_readings(work, 1)
    assert resume(work, case).summary["log_evidence"] == first


def test_a_changed_mesh_file_is_refused(work):
    geometry = 'SetFactory("OpenCASCADE"); Rectangle(1) = {0, 0, 0, 1, 1};'
    case = changed(BRIEF, {"mesh": {"file": work.gmsh(geometry, "-2").name, "degree": 1}})
    work.run(case, output="out")
    before = saved(work)
    work.gmsh(geometry, "-2", "-clmax", "0.1")
    work.attempt(case, "--resume", output="out").assert_refused("mesh.file", "changed")
    assert saved(work) == before


def truncate(path):
    os.truncate(path, path.stat().st_size // 2)


def flip_a_bit(path):
    """Changes the middle of the largest array, where only a checksum can notice."""
    arrays = datasets(path)
    content = bytearray(path.read_bytes())
    if arrays:
        with h5py.File(path, "r") as file:
            array = file[max(arrays, key=lambda name: arrays[name].size)].id
            place = array.get_offset() or array.get_chunk_info(0).byte_offset
            place += array.get_storage_size() // 16 * 8
    else:
        place = content.index(b"data.sigma")
    content[place] ^= 1
    path.write_bytes(content)


@pytest.mark.parametrize("damage", [truncate, flip_a_bit])
@pytest.mark.parametrize("name", ["identity.h5", "chains.h5", "draws-000000.h5", "mesh.h5",
                                  "basis-000000.h5", "forward-000000.h5"])
def test_a_damaged_checkpoint_is_named_and_left_alone(work, name, damage):
    case = BRIEF if name.startswith(("chains", "draws")) else small_case(CONSTANTLY)
    damage(work.run(case, output="out").folder / "checkpoint" / name)
    before = saved(work)
    result = work.attempt(case, "--resume", output="out")
    assert result.status in (1, 2), result.stdout + result.stderr
    [message] = result.stderr.strip().splitlines()
    assert name in message
    assert saved(work) == before


def fill_disk(work, case, pattern):
    with Running(work, changed(case, CONSTANTLY)) as run:
        run.wait_for(pattern)
        resource.prlimit(run.process.pid, resource.RLIMIT_FSIZE, (2000, 2000))
        result = run.finish()
    assert result.status == 1, result.stderr
    [message] = result.stderr.strip().splitlines()
    assert "cannot write" in message and "checkpoint" in message


def test_a_full_disk_keeps_the_last_state_of_the_chains(work, unbroken_chains):
    fill_disk(work, CHAINS, "checkpoint/draws-000002.h5")
    resumed = resume(work, CHAINS)
    assert resumed_step(resumed) > 4000
    assert_same_draws(resumed, unbroken_chains)


def test_a_full_disk_keeps_the_finished_slices(work, unbroken_heat):
    case = with_probes(work, HEAT)
    fill_disk(work, case, "checkpoint/basis-*.h5")
    resumed = resume(work, case)
    assert columns_read(resumed, "basis")[0] > 0
    assert_same_arrays(resumed, unbroken_heat)


def test_two_runs_cannot_share_a_folder(work, unbroken_chains):
    with Running(work, changed(CHAINS, CONSTANTLY)) as run:
        run.wait_for("checkpoint/chains.h5")
        run.process.send_signal(signal.SIGSTOP)
        for flag in ("--resume", "--overwrite"):
            work.attempt(CHAINS, flag, output="out").assert_refused("another run")
        first = run.send(signal.SIGCONT)
    assert first.status == 0, first.stderr
    assert_same_draws(first, unbroken_chains)


def test_another_program_may_hold_the_output_open(work):
    earlier = work.run(changed(BRIEF, {"inference.steps": 200}), output="out").folder
    with contextlib.ExitStack() as held:
        for name in ("chains.nc", "result.h5", "fields.hdf", "checkpoint/chains.h5"):
            held.enter_context(h5py.File(earlier / name, "r"))
        resumed = resume(work, BRIEF)
    assert_same_draws(resumed, work.run(BRIEF))


@pytest.fixture
def stored(work):
    """A case whose basis and G are in the folder `stored`."""
    case = with_probes(work, measured_case(write_readings(work, 1), {
        "mesh.cells": [16, 16], "mesh.degree": 3, "prior.modes": 30}))
    work.run(changed(case, {"output.keep_basis": True}), output="stored")
    return case


@pytest.mark.parametrize("changes, ranks", [
    ({}, 1), ({"data.sigma": 0.2}, 1), ({"parallel.ranks_per_solve": 2}, 2),
    ({"prior.alpha": 1.5, "prior.sd": 2, "prior.mean": "x"}, 2)])
def test_reuse_serves_new_data_noise_and_priors(work, stored, changes, ranks):
    write_readings(work, 2)
    case = changed(stored, changes)
    before = saved(work, "stored")
    reused = work.run(case, "--reuse", "stored", ranks=ranks)
    for stage in ("basis", "forward"):
        read, total = columns_read(reused, stage)
        assert read == total
    assert saved(work, "stored") == before
    assert_same_posterior(reused, work.run(case, ranks=ranks))


def test_reuse_computes_g_again_for_another_model(work, stored):
    case = changed(stored, {"model.conductivity": 2})
    before = saved(work, "stored")
    reused = work.run(changed(case, CONSTANTLY), "--reuse", "stored")
    assert columns_read(reused, "basis")[0] > 0
    assert columns_read(reused, "forward")[0] == 0
    assert saved(work, "stored") == before
    assert_same_posterior(reused, work.run(case))


def test_reuse_refuses_what_cannot_apply(work, stored):
    work.attempt(changed(stored, {"mesh.degree": 2}), "--reuse", "stored").assert_refused("[mesh]")
    shutil.rmtree(work.folder / "stored/checkpoint")
    work.attempt(stored, "--reuse", "stored").assert_refused("--reuse", "stored")
