"""Runs across throw-away hosts, which share files but no memory, and talk over TCP."""

import os
import re
import shlex
import shutil
from pathlib import Path

import pytest

from sampling import assert_same_draws, plate_case
from support import (MPIEXEC, PROGRAM, Result, assert_posterior, changed, execute, small_case,
                     toml_text)

HOSTS = Path(__file__).with_name("local-hosts.sh")
CHAINS = plate_case({"inference": {"method": "pcn", "chains": 4, "warmup": 200, "steps": 6000,
                                   "checkpoint_seconds": 0.05}})


@pytest.fixture(autouse=True)
def hosts(tmp_path):
    if os.geteuid() != 0 or not shutil.which("ip", path=os.environ["PATH"] + ":/usr/sbin:/sbin"):
        pytest.skip("throw-away hosts need root and iproute2")
    # Called as mpiexec, Open MPI 4 gives the name of its runtime.
    version = execute([*MPIEXEC, "--version"], tmp_path).stdout
    if not re.search(r"\((Open MPI|OpenRTE)\) 4", version):
        pytest.skip("throw-away hosts need Open MPI 4")
    if execute([HOSTS, 1, "true"], tmp_path).returncode != 0:
        pytest.skip("this system allows no network namespaces")


def across(work, case, ranks, *flags, folder="results", before=""):
    """`before` is shell code that each rank runs first."""
    path = work.write("case.toml", toml_text(case))
    run = shlex.join(map(str, [PROGRAM, "run", path, *flags]))
    done = execute([HOSTS, 2, *MPIEXEC, "-n", ranks, "--map-by", "node", "sh", "-c",
                    f"{before}\nexec {run} -o {folder}"], work.folder)
    return Result(done.returncode, done.stdout, done.stderr, work.folder / folder)


@pytest.mark.parametrize("ranks, per_solve", [(2, 2), (4, 2)])
def test_heat_gives_one_rank_s_answer(work, ranks, per_solve):
    case = small_case({"prior.modes": 150, "output.probes": work.table("p.csv", [[0.3, 0.4]])})
    found = across(work, changed(case, {"parallel.ranks_per_solve": per_solve}), ranks,
                   before="hostname")
    assert found.status == 0, found.stderr
    assert {"node1", "node2"} <= set(found.stdout.split())
    assert_posterior(found.probes, work.run(case).probes, mean=1e-6, sd=1e-6)


def test_chains_resume_after_a_host_dies(work):
    # The shell becomes the program, and its watcher kills it once there is a checkpoint.
    dies = """if [ "$(hostname)" = node2 ]; then
        (until [ -e results/checkpoint/chains.h5 ]; do sleep 0.01; done; kill -KILL $$) &
    fi"""
    killed = across(work, CHAINS, 4, before=dies)
    assert killed.status != 0 and not (killed.folder / "summary.json").exists()
    resumed = across(work, CHAINS, 2, "--resume")
    assert resumed.status == 0, resumed.stderr
    assert "resum" in resumed.stdout.lower()
    assert_same_draws(resumed, work.run(CHAINS))


def test_a_folder_that_the_hosts_do_not_share_is_refused_before_computing(work):
    found = across(work, small_case(), 2, folder="/dev/shm/results")
    found.assert_refused("node2", "/dev/shm/results", "share")
    assert "eigenbasis" not in found.stdout
