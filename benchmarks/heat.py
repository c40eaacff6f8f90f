"""The heat pipeline beside FEniCSx and SLEPc, on the same mesh and degree."""
import sys
from dataclasses import dataclass

from harness import Bench, Case, baseline_command, print_table

DEGREE = 2
NESTED_DISSECTION = "-st_pc_factor_mat_solver_type petsc -st_pc_factor_mat_ordering_type nd"
CHOLMOD = "-st_pc_factor_mat_solver_type cholmod"


@dataclass(frozen=True)
class Comparison:
    shape: str
    size: float
    modes: int
    points: int
    baseline_options: str  # the fastest that are known
    automatic: str = ""  # a case of the same domain, in which the product chooses its own mesh

    def sizes(self) -> dict[str, object]:
        return {"prior.modes": self.modes, "truth.points": self.points}

    def prepare(self, bench: Bench) -> dict[str, object]:
        """Writes the mesh for both programs, and returns the settings of heat.toml."""
        bench.execute(baseline_command("make_mesh.py", self.shape, self.size, "mesh"))
        return {"mesh.file": str(bench.folder / "mesh.msh"), "mesh.degree": DEGREE, **self.sizes()}

    def __call__(self, bench: Bench) -> None:
        self.warm_form_cache(bench)
        ours = bench.time_product("heat.toml", self.prepare(bench))
        theirs = bench.time_baseline(baseline_command(
            "heat_fenicsx.py", "mesh.npz", DEGREE, self.modes, self.points,
            *self.baseline_options.split()))

        if ours.report["unknowns"] != theirs.report["unknowns"]:
            sys.exit("The two programs have different unknowns, so their times do not compare.")
        last = min(ours.report["modes"], theirs.report["modes"])
        print(f"{ours.report['unknowns']} unknowns, {self.points} observations, "
              f"{ours.report['modes']} modes (baseline: {theirs.report['modes']})")
        print(f"eigenvalue {last}: {ours.report['eigenvalues'][last - 1]:.10g} "
              f"(baseline: {theirs.report['eigenvalues'][last - 1]:.10g})")
        rows = [("whole process, s", ours.seconds, theirs.seconds),
                ("eigenbasis, s", ours.report["seconds"]["eigenbasis"],
                 theirs.report["eigenbasis"]),
                ("peak memory, MB", ours.peak_mb, theirs.peak_mb)]
        if self.automatic:
            own = bench.time_product(self.automatic, self.sizes())
            print(f"own mesh: {own.report['unknowns']} unknowns of degree {own.report['degree']}")
            rows.append(("whole process on its own mesh, s", own.seconds, theirs.seconds))
        print_table([["", "eigenbayes", "baseline", "baseline / eigenbayes"],
                     *([name, f"{a:.4g}", f"{b:.4g}", f"{b / a:.2f}"] for name, a, b in rows)])

    def warm_form_cache(self, bench: Bench) -> None:
        """FEniCSx compiles its forms on first use, which must not count against it."""
        bench.execute(baseline_command("make_mesh.py", self.shape, 0.3, "tiny"))
        bench.execute(baseline_command("heat_fenicsx.py", "tiny.npz", DEGREE, 4, 10, "-modal", 4))


def kernels(bench: Bench) -> None:
    print(bench.execute([bench.program.with_name("kernel_benchmark")])[2], end="")


PLANE = Comparison("ellipse", 0.01, 500, 10000, f"-upper 2790 -modal 99 {NESTED_DISSECTION}",
                   automatic="ellipse.toml")
L_PLATE = Comparison("l_plate", 0.02, 200, 5000, f"-upper 925 -modal 99 {NESTED_DISSECTION}")
CASES: dict[str, Case] = {
    "small": Comparison("ellipse", 0.05, 84, 1000, f"-modal 99 {NESTED_DISSECTION}"),
    "2d": PLANE,
    "3d": Comparison("ellipsoid", 0.06, 200, 10000, f"-modal 300 {CHOLMOD}"),
    "l_plate": L_PLATE,
    "cylinder": Comparison("cylinder", 0.08, 100, 5000, f"-modal 150 {CHOLMOD}"),
    "kernels": kernels,
}
