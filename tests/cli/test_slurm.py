"""The scripts of jobs/, submitted to a real one-node SLURM on loopback."""

import csv
import os
import shlex
import shutil
import socket
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

from sampling import assert_same_draws, plate_case
from support import ENVIRONMENT, PROGRAM, ROOT, Result, small_case, toml_text

STARTER = ROOT / "tests/cli/local-slurm.sh"
TASKS = min(2, len(os.sched_getaffinity(0)))
# The starter wants a host name that resolves to 127.0.0.1, and its ports free.
PRIVATE = ["unshare", "--uts", "--net", "sh", "-ec",
           "hostname localhost; ip link set lo up; ip addr add 127.0.0.2/8 dev lo; exec \"$@\"",
           "sh"]


class Cluster:
    def __init__(self, folder, prefix):
        self.folder, self.prefix = folder, prefix
        self.environment = {key: value for key, value in ENVIRONMENT.items()
                            if not key.startswith(("SLURM_", "SBATCH_"))
                            and key != "OMPI_MCA_ess_singleton_isolated"}
        self.environment["EIGENBAYES"] = str(PROGRAM)

    def call(self, *command):
        # A file, as the daemons would keep a pipe open.
        with tempfile.TemporaryFile("w+") as output:
            done = subprocess.run([*self.prefix, *map(str, command)], env=self.environment,
                                  cwd=ROOT, stdin=subprocess.DEVNULL, stdout=output,
                                  stderr=output, timeout=90)
            output.seek(0)
            text = output.read()
        assert done.returncode == 0, text
        return text

    def start(self):
        self.call(STARTER, "start", self.folder)
        words = shlex.split((self.folder / "env").read_text())
        self.environment.update(word.split("=", 1) for word in words if "=" in word)

    def submit(self, script, *arguments):
        return self.call("sbatch", "--parsable", "--account=test", "--partition=local",
                         f"--ntasks={TASKS}", f"--output={self.folder}/%j.out",
                         ROOT / "jobs" / script, *arguments).strip()

    def state(self, job):
        words = self.call("scontrol", "show", "job", job).split()
        return dict(word.split("=", 1) for word in words if "=" in word)

    def log(self, job):
        path = self.folder / f"{job}.out"
        return path.read_text() if path.exists() else ""

    def wait_until(self, job, condition):
        deadline = time.monotonic() + 120
        while not condition(state := self.state(job)):
            assert state["JobState"] not in ("COMPLETED", "FAILED"), self.log(job)
            assert time.monotonic() < deadline, (state, self.log(job))
            time.sleep(0.05)

    def finish(self, job, folder):
        self.wait_until(job, lambda state: state["JobState"] == "COMPLETED")
        return Result(0, self.log(job), "", folder)


@pytest.fixture(scope="module")
def namespace():
    """The words that put a command where the cluster may run."""
    if os.geteuid() != 0:
        pytest.skip("a local SLURM needs root")
    if shutil.which("sbatch") is None:
        pytest.skip("sbatch is not installed; run scripts/install-packages slurm")
    if subprocess.run([*PRIVATE, "true"], capture_output=True).returncode != 0:
        if socket.gethostbyname(socket.gethostname()) != "127.0.0.1":
            pytest.skip("the host name is not 127.0.0.1, and unshare is not allowed")
        yield []
        return
    with subprocess.Popen([*PRIVATE, "sh", "-c", "echo ready; exec cat"],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"ready\n"
        yield ["nsenter", "--target", str(holder.pid), "--uts", "--net"]


@pytest.fixture(scope="module")
def cluster(namespace):
    # munge wants a short path that everyone may enter.
    with tempfile.TemporaryDirectory(prefix="slurm-", dir="/tmp") as folder:
        cluster = Cluster(Path(folder), namespace)
        try:
            cluster.start()
            yield cluster
        finally:
            cluster.call(STARTER, "stop", folder)


def test_signalled_chains_requeue_and_finish(work, cluster):
    case = plate_case({"inference.steps": 200000, "inference.chains": 4, "inference.thin": 100})
    out = work.folder / "out"
    job = cluster.submit("chains.sh", work.write("job.toml", toml_text(case)), out)
    cluster.wait_until(job, lambda _: (out / "run.log").exists())
    time.sleep(0.2)
    cluster.call("scancel", "--signal=USR1", job)
    cluster.wait_until(job, lambda state: state["JobState"] == "PENDING")
    assert cluster.state(job)["Restarts"] == "1"
    assert not (out / "summary.json").exists()
    unbroken = work.run(case)
    # The scheduler looks at a requeued job only once a minute, unless the job is updated.
    cluster.wait_until(job, lambda state: state["EligibleTime"] < time.strftime("%FT%T"))
    subprocess.run([*cluster.prefix, "scontrol", "update", f"JobId={job}", "Nice=0"],
                   env=cluster.environment, capture_output=True)
    result = cluster.finish(job, out)
    assert "Stopped on request" in result.stdout
    assert "resuming 4 chains" in result.stdout
    assert result.summary["ranks"] == TASKS
    assert_same_draws(result, unbroken)


def test_a_heat_job(work, cluster):
    out = work.folder / "out"
    job = cluster.submit("heat.sh", work.write("job.toml", toml_text(small_case())), out)
    result, alone = cluster.finish(job, out), work.run(small_case())
    assert result.summary["ranks"] == TASKS
    np.testing.assert_allclose(result.eigenvalues, alone.eigenvalues, rtol=1e-9)
    assert result.summary["log_evidence"] == pytest.approx(alone.summary["log_evidence"], rel=1e-8)


def test_a_scaling_job(work, cluster):
    job = cluster.submit("scaling.sh", work.folder, "--problem", "heat", "--size", 0.1,
                         "--modes", 16)
    cluster.finish(job, work.folder)
    with open(work.folder / "scaling.csv") as file:
        rows = {(row["scaling"], int(row["ranks"])) for row in csv.DictReader(file)}
    assert rows == {(kind, ranks) for kind in ("strong", "weak") for ranks in {1, TASKS}}
