"""What one further demand costs, beside the same case without it."""
import random
from pathlib import Path

from harness import ROOT, Bench, Case, baseline_command, print_table

PLATE = ROOT / "benchmarks/cases/plate.toml"
SQUARE = ROOT / "benchmarks/cases/everyday/square_conductivity.toml"
BUMP = "exp(-50*((x - {:.3f})^2 + (y - {:.3f})^2))"


def extended(bench: Bench, case: Path, name: str, text: str) -> str:
    path = bench.folder / f"{name}.toml"
    path.write_text(case.read_text() + text)
    return str(path)


def functionals(count: int, of: str) -> str:
    draw = random.Random(0).random
    return "".join(f'[[functional]]\nname = "f{k}"\nof = "{of}"\n'
                   f'weight = "{BUMP.format(draw(), draw())}"\n' for k in range(count))


def sections(count: int) -> str:
    heights = [(k + 0.5) / count for k in range(count)]
    return "".join(f"[[output.section]]\nfrom = [0, {y}]\nto = [1, {y}]\n" for y in heights)


def over_decades(bench: Bench, decades: int) -> str:
    """The plate, read at scattered places and at times up to 1."""
    draw = random.Random(0).random
    rows = "".join(f"{draw()},{draw()},{10 ** (-decades * draw())}\n" for _ in range(300))
    (bench.folder / f"{decades}.csv").write_text("x,y,t\n" + rows)
    path = bench.folder / f"{decades}.toml"
    text = PLATE.read_text().replace("time = 0.01\n", "").replace("points = 300\n", "")
    path.write_text(text.replace("[data]\n", f'[data]\nfile = "{decades}.csv"\n'))
    bench.execute(bench.product_command("simulate", str(path), {}))
    (bench.folder / "simulate/observations.csv").replace(bench.folder / f"{decades}.csv")
    return str(path)


def proportion(bench: Bench) -> None:
    rows = [["demand", "seconds", "without", "peak MB", "without"]]

    def compare(name: str, verb: str, *runs: tuple[str, dict[str, object]]) -> None:
        (seconds, peak, _), (plain, plain_peak, _) = (
            bench.execute(bench.product_command(verb, *run)) for run in runs)
        rows.append([name, f"{seconds:.2f}", f"{plain:.2f}", f"{peak:.0f}", f"{plain_peak:.0f}"])

    plate: tuple[str, dict[str, object]] = (str(PLATE), {})
    compare("1,000 functionals", "run",
            (extended(bench, PLATE, "many", functionals(1000, "unknown")), {}), plate)
    compare("100 functionals of a Poisson state", "run",
            (extended(bench, SQUARE, "states", functionals(100, "state")), {}), (str(SQUARE), {}))
    for decades in 4, 6:
        compare(f"times over {decades} decades, against 2", "run",
                (over_decades(bench, decades), {}), (over_decades(bench, 2), {}))
    compare("100 sections", "run", (extended(bench, PLATE, "cuts", sections(100)), {}), plate)
    exact: dict[str, object] = {"data.sigma": 0}
    for key in "truth.field", "model.conductivity":
        compare(f"noise-free `simulate`, with a jump in `{key}`", "simulate",
                (str(PLATE), {**exact, key: "(x - 0.4)^2 + (y - 0.5)^2 < 0.05 ? 5 : 1"}),
                (str(PLATE), exact))
    bench.execute(baseline_command("make_mesh.py", "cylinder", 0.05, "solid"))
    basis = bench.folder / "basis.toml"
    basis.write_text('[mesh]\nfile = "solid.msh"\n[prior]\nalpha = 2\nmodes = 6\n')
    compare("`basis` of a faceted solid, against degree 2", "basis",
            (str(basis), {}), (str(basis), {"mesh.degree": 2, "mesh.tolerance": 0.1}))
    print_table(rows)


CASES: dict[str, Case] = {"proportion": proportion}
