"""How time and memory grow with the number of observations in a table."""
from harness import Bench, Case, print_growth

COUNTS = (10_000, 100_000, 1_000_000)


def growth(bench: Bench) -> None:
    runs = []
    for count in COUNTS:
        bench.execute(bench.product_command("simulate", "ellipse.toml", {"truth.points": count}))
        table = bench.folder / "simulate/observations.csv"
        run = bench.time_product("ellipse.toml", {"data.file": str(table)})
        runs.append(((run.report["observations"], run.report["unknowns"]), run))
    print_growth(["observations", "unknowns"], runs)


CASES: dict[str, Case] = {"observations": growth}
