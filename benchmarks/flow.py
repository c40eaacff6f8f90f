"""What a wind costs beside still air, and further pumping tests beside the first."""

import json

from harness import ROOT, Bench, Case, print_table

WELLS = [(230, 170), (480, 420), (760, 210), (270, 470), (540, 140), (820, 450), (110, 320),
         (640, 310), (390, 290), (910, 320), (700, 520), (380, 70)]


def wind(bench: Bench) -> None:
    case = str(ROOT / "tests/reference/plume/case.toml")
    rows = [["mesh", "still, s", "wind, s", "ratio", "solves a column"]]
    meshes: dict[str, dict[str, object]] = {
        "automatic": {}, "degree 4, 80 by 40": {"mesh.cells": [80, 40], "mesh.degree": 4}}
    for name, mesh in meshes.items():
        still = bench.time_product(case, {**mesh, "model.velocity": [0, 0]})
        windy = bench.time_product(case, mesh)
        rows.append([name, f"{still.seconds:.2f}", f"{windy.seconds:.2f}",
                     f"{windy.seconds / still.seconds:.2f}",
                     f"{still.report['solves_per_mode']}, {windy.report['solves_per_mode']}"])
    print_table(rows)


def write_tests(bench: Bench, count: int) -> str:
    """The aquifer's case with so many wells pumped in turn, each read in all the others."""
    text = (ROOT / "benchmarks/cases/pumping.toml").read_text()
    for k, well in enumerate(WELLS[:count]):
        rows = "".join(f"{x},{y},-0.3\n" for x, y in WELLS if (x, y) != well)
        (bench.folder / f"{k}.csv").write_text("x,y,value\n" + rows)
        text += (f'[[experiment]]\nname = "{k}"\ndata.file = "{k}.csv"\n'
                 f"point_source = [{{ at = {json.dumps(well)}, strength = -500 }}]\n")
    case = bench.folder / "pumping.toml"
    case.write_text(text)
    return str(case)


def pumping_tests(bench: Bench) -> None:
    rows = [["cells", "unknowns", "one test, ms a gradient", "eight tests", "ratio"]]
    for cells, steps in [([20, 12], 1000), ([80, 48], 60)]:
        reports = [bench.time_product(write_tests(bench, count),
                                      {"mesh.cells": cells, "inference.steps": steps}).report
                   for count in (1, 8)]
        one, eight = (1e3 * report["seconds"]["sampling"] / report["sampler"]["solves"]
                      for report in reports)
        rows.append([f"{cells[0]} by {cells[1]}", f"{reports[0]['unknowns']:,}", f"{one:.3f}",
                     f"{eight:.3f}", f"{eight / one:.2f}"])
    print_table(rows)


CASES: dict[str, Case] = {"wind": wind, "pumping_tests": pumping_tests}
