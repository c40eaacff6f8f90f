"""What further ranks gain in time and memory, and the iterative route beside PETSc's own."""
import re
from collections.abc import Mapping

import heat
from harness import Bench, Case, Measurement, baseline_command, print_growth, print_table

SOLID = heat.Comparison("ellipsoid", 0.06, 40, 10000, "")
MULTIGRID = {"parallel.solver": "multigrid"}
PLAIN_OPTIONS = ("-eps_type lobpcg -eps_smallest_real -eps_tol 1e-4 -st_type precond "
                 "-st_ksp_type preonly -st_pc_type gamg -ksp_type cg -pc_type jacobi "
                 "-ksp_rtol 1e-7 -ksp_initial_guess_nonzero")


def two_ranks(bench: Bench) -> None:
    rows = [["case", "ranks a solve", "one rank, s", "two ranks, s", "speed-up"]]
    chosen: dict[str, int] = {}
    for name, comparison, layouts in [
            ("3D, 40 modes", SOLID, [chosen, {"parallel.ranks_per_solve": 2}]),
            ("2d", heat.PLANE, [chosen])]:
        settings = comparison.prepare(bench)
        alone = bench.time_product("heat.toml", settings, ranks=1)
        for layout in layouts:
            both = bench.time_product("heat.toml", settings | layout, ranks=2)
            why = "given" if layout else "chosen"
            rows.append([name, f"{both.report['ranks_per_solve']}, {why}",
                         f"{alone.seconds:.2f}", f"{both.seconds:.2f}",
                         f"{alone.seconds / both.seconds:.2f}"])
    print_table(rows)


def slepc(bench: Bench) -> None:
    rows = [["case", "linear solver", "block, s", "slepc, s"]]
    for name, comparison, solver in [("3D, 40 modes", SOLID, "direct"),
                                     ("3D, 40 modes", SOLID, "multigrid"),
                                     ("l_plate", heat.L_PLATE, "direct")]:
        settings = comparison.prepare(bench) | {"parallel.solver": solver}
        runs = [bench.time_product("heat.toml", settings | {"parallel.eigensolver": eigensolver})
                for eigensolver in ("block", "slepc")]
        rows.append([name, solver, *(f"{run.report['seconds']['eigenbasis']:.2f}" for run in runs)])
    print_table(rows)


def iterative(bench: Bench) -> None:
    SOLID.warm_form_cache(bench)
    settings = SOLID.prepare(bench) | MULTIGRID
    ours = bench.time_product("heat.toml", settings)
    plain = bench.time_baseline(baseline_command(
        "heat_fenicsx.py", "mesh.npz", heat.DEGREE, SOLID.modes, SOLID.points,
        *PLAIN_OPTIONS.split()))
    print(f"eigenbayes {ours.seconds:.2f} s, baseline {plain.seconds:.2f} s, "
          f"ratio {plain.seconds / ours.seconds:.2f}")
    finer = bench.time_product("heat.toml", settings | {"mesh.subdivide": 2})
    print_growth(["unknowns"], [([run.report["unknowns"]], run) for run in (ours, finer)])


def iterations(bench: Bench) -> None:
    """Those of the first solve, which gains ten digits."""
    rows = [["dimension", "degree", "unknowns", "iterations"]]
    for axes, sizes_and_degrees in [
            ([1, 0.75], [(0.04, 2), (0.01, 2), (0.0025, 2), (0.1, 4), (0.1, 7), (0.1, 10)]),
            ([1, 0.75, 0.5], [(0.1, 2), (0.05, 2), (0.025, 2), (0.2, 3), (0.2, 5), (0.2, 7)])]:
        for size, degree in sizes_and_degrees:
            shape = {"mesh.shape": "ellipse" if len(axes) == 2 else "ellipsoid",
                     "mesh.semi_axes": axes, "mesh.size": size, "mesh.degree": degree}
            command = bench.product_command("simulate", "heat.toml", {
                **shape, **MULTIGRID, "truth.points": 10, "model.time": 1})
            output = bench.execute([*command[:-1], "--", "-ksp_converged_reason"])[2]
            rows.append([str(len(axes)), str(degree), *(
                re.findall(pattern, output)[0]
                for pattern in (r"(\d+) unknowns", r"iterations (\d+)"))])
    print_table(rows)


def two_million(bench: Bench) -> None:
    settings = heat.Comparison("ellipsoid", 0.067, 20, 10000, "").prepare(bench)
    run = bench.time_product("heat.toml", settings | {"mesh.subdivide": 4})
    print(f"{run.report['unknowns']} unknowns: {run.seconds:.0f} s, {run.peak_mb:.0f} MB")


def rank_memory(bench: Bench) -> None:
    def peak(settings: Mapping[str, object], ranks: int) -> Measurement:
        return bench.time_product("heat.toml", settings, ranks=ranks)

    square: dict[str, object] = {
        "mesh.shape": "box", "mesh.upper": [1, 0.75], "truth.points": 10000}
    idle = square | {"mesh.cells": 3, "mesh.degree": 2, "prior.modes": 2, "truth.points": 8}
    rows = [["case", "ranks a solve", "1 rank, MB", "8 ranks, MB", "factor"]]
    idle_mb = {ranks: peak(idle, ranks).report["peak_memory_mb"] for ranks in (1, 8)}
    for name, settings in [
            ("4,000 modes", {**square, "mesh.cells": [40, 30], "mesh.degree": 4,
                             "prior.modes": 4000}),
            ("two million cells", {**square, "mesh.cells": [1640, 1230], "mesh.degree": 1,
                                   "prior.modes": 8})]:
        one = peak(settings, 1).report["peak_memory_mb"] - idle_mb[1]
        report = peak(settings, 8).report
        eight = report["peak_memory_mb"] - idle_mb[8]
        rows.append([name, str(report["ranks_per_solve"]), f"{one:.0f}", f"{eight:.0f}",
                     f"{one / eight:.1f}"])
    print_table(rows)


CASES: dict[str, Case] = {
    "two_ranks": two_ranks, "slepc": slepc, "iterative": iterative, "iterations": iterations,
    "two_million": two_million, "rank_memory": rank_memory}
