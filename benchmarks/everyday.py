"""Ordinary problems at default settings, beside the first release or beside a simpler case."""
from collections.abc import Mapping

from harness import ROOT, Bench, Case, print_table
from release import side_by_side, time_release

FOLDER = ROOT / "benchmarks/cases/everyday"
LAPLACE = {"inference.method": "laplace", "mesh.cells": 64, "mesh.degree": 2}
HEADER = ["case", "unknowns", "seconds", "release", "release / eigenbayes", "peak MB", "release"]


def case_file(name: str) -> str:
    return str(FOLDER / f"{name}.toml")


def beside_release(name: str, settings: Mapping[str, object] = {}) -> Case:
    def run(bench: Bench) -> None:
        ours, theirs = side_by_side(bench, case_file(name), settings)
        print_table([HEADER, [
            name, f"{ours.report['unknowns']:,}", f"{ours.seconds:.3g}", f"{theirs.seconds:.3g}",
            f"{theirs.seconds / ours.seconds:.2f}", f"{ours.peak_mb:.0f}",
            f"{theirs.peak_mb:.0f}"]])
    return run


def cube_conductivity(bench: Bench) -> None:
    """The release runs out of memory on it, so its aquifer is the measure."""
    ours = bench.time_product(case_file("cube_conductivity"), {})
    aquifer = time_release(bench, case_file("aquifer"))
    print_table([["unknowns", "seconds", "the release's aquifer", "ratio", "peak MB"],
                 [f"{ours.report['unknowns']:,}", f"{ours.seconds:.3g}", f"{aquifer.seconds:.3g}",
                  f"{ours.seconds / aquifer.seconds:.2f}", f"{ours.peak_mb:.0f}"]])


def uncertain_properties(bench: Bench) -> None:
    rows = [["case", "known, s", "uncertain, s", "ratio", "peak MB"]]
    plate = str(ROOT / "tests/reference/cooling_plate/case.toml")
    known_plate: dict[str, object] = {
        "model.conductivity": 40, "model.boundary.rest.robin": 560, "unknown": {}}
    uncertain_block: dict[str, object] = {
        "model.conductivity": "k", "unknown.k.kind": "number", "unknown.k.median": 45,
        "unknown.k.factor": 1.1, "model.boundary.rest.robin": "h", "unknown.h.kind": "number",
        "unknown.h.median": 300, "unknown.h.factor": 1.3}
    pairs: list[tuple[str, str, dict[str, object], dict[str, object]]] = [
        ("cooling_plate", plate, known_plate, {}),
        ("block", case_file("block"), {}, uncertain_block)]
    for name, case, fixed, free in pairs:
        known, uncertain = (bench.time_product(case, one) for one in (fixed, free))
        rows.append([name, f"{known.seconds:.3g}", f"{uncertain.seconds:.3g}",
                     f"{uncertain.seconds / known.seconds:.2f}", f"{uncertain.peak_mb:.0f}"])
    print_table(rows)


CASES: dict[str, Case] = {
    **{name: beside_release(name)
       for name in ("block", "cube", "square_conductivity", "aquifer", "cube_matern")},
    "laplace": beside_release("aquifer", LAPLACE),
    "cube_conductivity": cube_conductivity,
    "uncertain_properties": uncertain_properties,
}
