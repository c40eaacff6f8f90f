"""What `check` predicts, beside what the run then takes."""
import re
from collections.abc import Mapping
from pathlib import Path

from everyday import FOLDER, LAPLACE
from harness import ROOT, Bench, Case, overrides, print_table

SECONDS_IN = {"s": 1, "min": 60, "h": 3600}
EXAMPLES = ["paper", "heat_sink", "aquifer", "plume", "torch_block"]
RUNS: dict[str, tuple[Path, Mapping[str, object]]] = {
    **{case.stem: (case, {}) for case in sorted(FOLDER.glob("*.toml"))},
    "laplace": (FOLDER / "aquifer.toml", LAPLACE),
    "cooling_plate": (ROOT / "tests/reference/cooling_plate/case.toml", {}),
    **{f"examples/{name}": (ROOT / "examples" / name / "case.toml", {}) for name in EXAMPLES},
}


def predicted(bench: Bench, case: Path, settings: Mapping[str, object]) -> tuple[float, float]:
    """Seconds and megabytes."""
    *_, output = bench.execute([bench.program, "check", case, *overrides(settings)])
    (number, unit), = re.findall(r"time: about (\S+) (\w+)", output)
    megabytes, = re.findall(r"memory: about (\d+) MB", output)
    return float(number) * SECONDS_IN[unit], float(megabytes)


def forecast(bench: Bench) -> None:
    rows = [["case", "seconds", "predicted / taken", "peak MB", "predicted / taken"]]
    for name, (case, settings) in RUNS.items():
        seconds, megabytes = predicted(bench, case, settings)
        run = bench.time_product(str(case), settings)
        rows.append([name, f"{run.seconds:.3g}", f"{seconds / run.seconds:.2f}",
                     f"{run.peak_mb:.0f}", f"{megabytes / run.peak_mb:.2f}"])
    print_table(rows)


CASES: dict[str, Case] = {"forecast": forecast}
