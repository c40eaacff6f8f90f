"""How time and memory grow with the length of a record from which a history is inferred."""
from harness import ROOT, Bench, Case, print_growth, print_table

SAMPLES = (1_000, 10_000, 100_000)
STEP = 0.5


def write_times(bench: Bench, samples: int) -> str:
    file = bench.folder / "times.csv"
    file.write_text("t,TC1,TC2,TC3\n" + "".join(f"{k * STEP},0,0,0\n" for k in range(samples)))
    return str(file)


def growth(bench: Bench) -> None:
    runs = []
    for samples in SAMPLES:
        bench.execute(bench.product_command("simulate", "flux.toml",
                                            {"data.file": write_times(bench, samples)}))
        table = bench.folder / "simulate/observations.csv"
        run = bench.time_product("flux.toml", {"data.file": str(table)})
        runs.append(((samples, run.report["knots"]), run))
    print_growth(["time samples", "knots"], runs)


def torch_block(bench: Bench) -> None:
    run = bench.time_product(str(ROOT / "examples/torch_block/case.toml"), {})
    print_table([["unknowns", "knots", "values of k", "seconds", "peak MB"],
                 [f"{run.report['unknowns']:,}", f"{run.report['knots']:,}",
                  str(run.report["quadrature"]["evaluations"]), f"{run.seconds:.1f}",
                  f"{run.peak_mb:.0f}"]])


CASES: dict[str, Case] = {"history": growth, "torch_block": torch_block}
