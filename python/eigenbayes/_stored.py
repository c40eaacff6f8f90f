"""A result folder, behind the same methods as a result in memory."""

import csv
import functools
import json
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import NoReturn, ParamSpec, TypeVar

import numpy as np

from ._inputs import Array, Columns, PathLike
from .errors import InputError
from .report.results import Arrays, BadFolder, read_summary, reading

P = ParamSpec("P")
T = TypeVar("T")


def refusing(function: Callable[P, T]) -> Callable[P, T]:
    """A folder that cannot be read is bad input."""
    @functools.wraps(function)
    def wrapped(*arguments: P.args, **keywords: P.kwargs) -> T:
        try:
            return function(*arguments, **keywords)
        except BadFolder as problem:
            raise InputError(str(problem)) from None
    return wrapped


class Stored:
    """Everything is read at once, so that a later run in the folder cannot mix with it."""

    @refusing
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        summary = read_summary(folder)
        self._summary = json.dumps(summary)
        self._tables = {name: self._read_table(folder / f"{name}.csv", name)
                        for name in self._table_names(summary)}
        self._arrays: dict[str, Array] = {}
        self._texts: dict[str, list[str]] = {}
        self._chains: dict[str, Array] = {}
        self._maps: tuple[Array, Array, Columns, Columns] | None = None
        if summary["command"] != "study":
            self._read_arrays(Arrays(folder / "result.h5"))
        if "dimension" in summary:
            self._read_maps(Arrays(folder / "fields.hdf").group("VTKHDF"), summary["dimension"])
        if "sampler" in summary:
            draws = Arrays(folder / "chains.nc").group("posterior")
            self._chains = {name: draws[name] for name in draws.names()
                            if len(draws.shape(name)) > 1}

    def _table_names(self, summary: dict[str, object]) -> list[str]:
        """A user's own file may have one of the names, but only if the record lacks it."""
        if summary["command"] != "run":
            return {"study": ["study"], "place": ["sensors"]}.get(str(summary["command"]), [])
        record = self._folder / ".eigenbayes/results"
        listed = record.read_text(errors="replace") if record.exists() else " probes.csv\n"
        return [name for name in ("probes", "states", "histories")
                if f" {name}.csv\n" in listed and (self._folder / f"{name}.csv").exists()]

    @staticmethod
    def _read_table(path: Path, name: str) -> Columns:
        with reading(path), path.open(newline="", encoding="utf-8", errors="replace") as file:
            header, *rows = csv.reader(file)
            return [(heading, list(cells) if k == 0 and name in ("study", "histories", "sensors")
                     else np.array([float(cell or "nan") for cell in cells]))
                    for k, (heading, cells) in enumerate(zip(header, zip(*rows), strict=True))]

    def _read_arrays(self, arrays: Arrays) -> None:
        for name in arrays.datasets():
            values = arrays[name]
            if values.dtype.kind in "SO":
                self._texts[name] = arrays.labels(name)
            elif values.dtype.itemsize == 1:
                self._texts[name] = [arrays.text(name)]
            else:
                self._arrays[name] = values

    def _read_maps(self, grid: Arrays, dimension: int) -> None:
        cells = grid["Connectivity"].reshape(grid.shape("Types")[0], -1)
        if cells.shape[1] > dimension + 1:  # VTK goes round each square.
            cells = cells[:, [0, 1, 3, 2, 4, 5, 7, 6][:cells.shape[1]]]

        def maps(part: str) -> Columns:
            names = grid.group(part).names() if part in grid else []
            return [(name, grid[f"{part}/{name}"]) for name in names]

        self._maps = (grid["Points"][:, :dimension], np.ascontiguousarray(cells),
                      maps("PointData"), maps("CellData"))

    def summary(self) -> str:
        return self._summary

    def table(self, name: str) -> Columns:
        return self._tables.get(name, [])

    def arrays(self) -> dict[str, Array]:
        return dict(self._arrays)

    def texts(self) -> dict[str, list[str]]:
        return self._texts

    def maps(self) -> tuple[Array, Array, Columns, Columns] | None:
        return self._maps

    def chains(self) -> dict[str, Array]:
        return self._chains

    @refusing
    def folder(self) -> Path:
        if json.dumps(read_summary(self._folder)) != self._summary:
            raise InputError(f"another run has replaced the results in {self._folder}. Load them.")
        return self._folder

    def at(self, points: Array, field: str) -> Columns:
        from . import _core
        is_first = field in ("", *self._texts.get("field_name", ["field"]))
        parts = {("" if is_first else f"{field}.") + part: part
                 for part in ("mean", "sd", "latent_mean", "latent_sd")}
        nodes, cells, on_points, on_cells = self._maps or (points, points, [], [])
        wanted = [(name, values) for name, values in on_points if name in parts]
        if not wanted:
            raise InputError(f"{self._folder} has no unknown field {field}".rstrip() + ".")
        degree = json.loads(self._summary)["degree"]
        return [(parts[name], values) for name, values in _core.interpolate(
            nodes, cells, wanted, on_cells, degree, points)]

    def save_draws(self, file: PathLike, count: int) -> None:
        if not self._chains:
            self._needs_problem()
        shutil.copyfile(self.folder() / "chains.nc", file)

    def save(self, folder: PathLike, overwrite: bool) -> NoReturn:
        raise InputError(f"this result is saved already, in {self._folder}. Copy that folder.")

    def _needs_problem(self, *arguments: object) -> NoReturn:
        raise InputError(
            "a folder does not hold the problem that this needs. Run its case again, as in "
            f"run({str(self._folder / 'case.toml')!r}), and ask that result.")

    draws = basis_at = forward_matrix = update = _needs_problem
