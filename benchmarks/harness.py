"""What every benchmark shares: timing a pinned process, and printing a table.

A child's peak memory starts from its parent's, so benchmarks keep large data out of this process.
"""
import json
import os
import shlex
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
BASELINES = ROOT / "benchmarks/baselines"

# Every program gets the same settings.
ENVIRONMENT = {
    "OPENBLAS_NUM_THREADS": "1",
    "OMP_NUM_THREADS": "1",
    # Without this, FEniCSx compiles a form again on each run.
    "PYTHONHASHSEED": "0",
    # These two shorten Open MPI's start-up on one rank.
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_ess_singleton_isolated": "1",
}

Command = Sequence[str | Path]


def overrides(settings: Mapping[str, object]) -> list[str]:
    return [word for key, value in settings.items()
            for word in ("--set", f"{key}={json.dumps(value, ensure_ascii=False)}")]


@dataclass(frozen=True)
class Measurement:
    """One whole process, with the JSON in which it describes its own run."""

    seconds: float
    peak_mb: float
    report: dict[str, Any]


@dataclass(frozen=True)
class Bench:
    """The program under test and an empty folder, in which every command runs."""

    program: Path
    folder: Path
    repeats: int

    def execute(self, command: Command, ranks: int | None = None) -> tuple[float, float, str]:
        """Runs a command on one core, or under mpirun. Returns its seconds, its peak megabytes and
        its output."""
        cores = os.sched_getaffinity(0)
        words = ["taskset", "--cpu-list", str(max(cores))]
        if ranks:
            crowded = ["--mca", "mpi_yield_when_idle", "1"] if ranks > len(cores) else []
            words = ["mpirun", "--allow-run-as-root", "--oversubscribe", *crowded, "-n", str(ranks)]
        words += map(str, command)
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
            start = time.perf_counter()
            process = subprocess.Popen(words, cwd=self.folder, env=os.environ | ENVIRONMENT,
                                       stdin=subprocess.DEVNULL, stdout=output, stderr=errors)
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
            process.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            errors.seek(0)
            if process.returncode != 0:
                sys.exit(f"{errors.read()}{shlex.join(words)} ended with {process.returncode}")
            return seconds, usage.ru_maxrss * 1024 / 1e6, output.read()

    def product_command(self, verb: str, case: str, settings: Mapping[str, object]) -> Command:
        """The command for a case in benchmarks/cases. It writes to the folder `verb`."""
        return [self.program, verb, ROOT / "benchmarks/cases" / case, *overrides(settings),
                "--output", verb, "--overwrite", "--quiet"]

    def time_product(self, case: str, settings: Mapping[str, object],
                     ranks: int | None = None) -> Measurement:
        """Times `eigenbayes run`. The report is its summary.json."""
        return self._fastest(self.product_command("run", case, settings),
                             lambda _: (self.folder / "run/summary.json").read_text(), ranks)

    def time_baseline(self, command: Command) -> Measurement:
        """Times a baseline. The report is the last line that it prints."""
        return self._fastest(command, lambda output: output.splitlines()[-1])

    def _fastest(self, command: Command, report_of: Callable[[str], str],
                 ranks: int | None = None) -> Measurement:
        runs = []
        for _ in range(self.repeats):
            seconds, peak_mb, output = self.execute(command, ranks)
            runs.append(Measurement(seconds, peak_mb, json.loads(report_of(output))))
        return min(runs, key=lambda run: run.seconds)


Case = Callable[[Bench], None]


def baseline_command(script: str, *arguments: object) -> Command:
    return [sys.executable, BASELINES / script, *map(str, arguments)]


def describe_machine() -> str:
    names = [line.partition(":")[2].strip()
             for line in Path("/proc/cpuinfo").read_text().splitlines()
             if line.startswith("model name")]
    return (f"{names[0] if names else os.uname().machine}, {len(os.sched_getaffinity(0))} cores, "
            f"load {os.getloadavg()[0]:.1f}")


def print_table(rows: Sequence[Sequence[str]]) -> None:
    """Prints Markdown, ready for the docs. The first row is the header."""
    widths = [max(map(len, column)) for column in zip(*rows)]
    for row in (rows[0], ["-" * width for width in widths], *rows[1:]):
        cells = " | ".join(cell.ljust(width) for cell, width in zip(row, widths))
        print(f"| {cells} |", flush=True)


def print_growth(headings: Sequence[str],
                 runs: Sequence[tuple[Sequence[int], Measurement]]) -> None:
    """Prints each run's sizes, its time and memory, and their factors over the run before."""
    rows = [[*headings, "seconds", "growth", "peak MB", "growth"]]
    before: Measurement | None = None
    for sizes, run in runs:
        rows.append([
            *(f"{size:,}" for size in sizes),
            f"{run.seconds:.2f}", f"x{run.seconds / before.seconds:.1f}" if before else "",
            f"{run.peak_mb:.0f}", f"x{run.peak_mb / before.peak_mb:.1f}" if before else ""])
        before = run
    print_table(rows)
