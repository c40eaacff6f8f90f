"""Reads a result folder."""

# mypy: disable-error-code="import"

import csv
import itertools
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

FORMAT_VERSION = 1

Array = NDArray[Any]
Columns = dict[str, Array]
Summary = dict[str, Any]


class BadFolder(Exception):
    """The folder holds no finished result that can be read."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Blames `path` for whatever absent or malformed contents raise."""
    try:
        yield
    except FileNotFoundError:
        raise BadFolder(f"{path} is missing. Repeat the run with --overwrite.") from None
    except PermissionError:
        raise BadFolder(f"{path} cannot be read: permission denied.") from None
    except (OSError, LookupError, ValueError, TypeError, AttributeError, ArithmeticError,
            RuntimeError, csv.Error) as cause:
        raise BadFolder(f"{path} is damaged ({cause}). Move it away, and repeat the run with "
                        "--overwrite.") from cause


def read_summary(folder: Path) -> Summary:
    path = folder / "summary.json"
    with reading(path):
        if not folder.is_dir():
            raise BadFolder(f"{folder} is not a folder. Name one that a command wrote.")
        if not path.exists():
            raise BadFolder(f"{folder} holds no finished result: it has no summary.json.")
        summary: Summary = json.loads(path.read_bytes())
        if summary["format_version"] > FORMAT_VERSION:
            raise BadFolder(f"{folder} was written by a newer eigenbayes, in format "
                            f"{summary['format_version']}. Use that version for its report.")
        if summary["command"] not in ("run", "basis", "study", "place"):
            raise ValueError("its command is unknown")
    return summary


class Arrays:
    """A group of an HDF5 file, whose datasets are read on demand."""

    def __init__(self, path: Path, group: Any = None) -> None:
        self._path = path
        with reading(path):
            if group is None:
                path.open("rb").close()  # This tells the cause, if there is one.
            # Finished files never change, and NFS and DVS may have no locks. With the usual driver
            # that would clash with a user who has the file open.
            self._group = h5py.File(path, "r", "stdio", locking=False) if group is None else group

    def __contains__(self, name: str) -> bool:
        with reading(self._path):
            return name in self._group

    def __getitem__(self, name: str) -> Array:
        return self.part(name, ...)

    def part(self, name: str, selection: Any) -> Array:
        with reading(self._path):
            return np.asarray(self._group[name][selection])

    def shape(self, name: str) -> tuple[int, ...]:
        with reading(self._path):
            return tuple(self._group[name].shape)

    def text(self, name: str) -> str:
        return self[name].tobytes().decode(errors="replace")

    def labels(self, name: str) -> list[str]:
        return [label.decode(errors="replace") for label in self[name]]

    def names(self) -> list[str]:
        with reading(self._path):
            return list(self._group)

    def datasets(self) -> list[str]:
        """The paths of all that lie within it."""
        with reading(self._path):
            paths: list[str] = []
            self._group.visit(paths.append)
            return [path for path in paths if isinstance(self._group[path], h5py.Dataset)]

    def group(self, name: str) -> "Arrays":
        with reading(self._path):
            return Arrays(self._path, self._group[name])

    def named(self, name: str) -> dict[str, "Arrays"]:
        """The groups within NAME, if there are any."""
        members = self.group(name).names() if name in self else []
        return {member: self.group(f"{name}/{member}") for member in members}

    def numbered(self, name: str) -> list["Arrays"]:
        """The groups NAME/1, NAME/2 and so on, if there are any."""
        count = len(self.group(name).names()) if name in self else 0
        return [self.group(f"{name}/{k + 1}") for k in range(count)]


@dataclass
class Unknowns:
    """What a run on a mesh inferred, besides numbers."""

    field: str | None  # the first, in words
    field_name: str  # as a functional's `of` has it
    further_fields: list[str]
    histories: list[str]


def read_unknowns(folder: Path, summary: Summary) -> Unknowns:
    if "dimension" not in summary:
        return Unknowns(None, "", [], [])
    arrays = Arrays(folder / "result.h5")
    grid = Arrays(folder / "fields.hdf").group("VTKHDF")
    chances = {f"probability_{name}" for name in summary.get("functionals", {})}
    maps = [name for name in (grid.group("PointData").names() if "PointData" in grid else [])
            if name not in chances]
    name = arrays.text("field_name") if "field_name" in arrays else "field"
    of_prior = {"heat": "initial state", "poisson": "conductivity"}
    field = of_prior.get(summary.get("model", ""), name) if name == "field" else f"field {name}"
    return Unknowns(field if {"mean", "sd"} & set(maps) or summary["command"] == "basis" else None,
                    name,
                    [each.removesuffix(".mean") for each in maps if each.endswith(".mean")],
                    list(arrays.named("histories")))


def spread(count: int, most: int) -> list[int]:
    """At most `most` of range(count), evenly from the first to the last."""
    return [int(k) for k in np.linspace(0, count - 1, min(count, most)).round()]


def stride_for(count: int, most: int) -> int:
    """The least step that takes at most `most` of range(count)."""
    return (count - 1) // most + 1


def centre_of(tables: Iterable[Arrays | Columns]) -> str:
    """The column to draw: the median wherever heavy tails spoil a moment."""
    is_heavy = any("sd_reliable" in each and (each["sd_reliable"] == 0).any() for each in tables)
    return "median" if is_heavy else "mean"


def read_states(path: Path, most: int) -> tuple[list[dict[str, Array]], int]:
    """The columns of states.csv at up to `most` of its places, and the number of places."""
    with reading(path):
        header, *lines = path.read_text(encoding="utf-8").splitlines()
        first_time = lines[0].partition(",")[0] + ","
        places = sum(1 for _ in itertools.takewhile(lambda x: x.startswith(first_time), lines))
        tables = [np.array([[float(cell or "nan") for cell in line.split(",")]
                            for line in lines[k::places]]) for k in spread(places, most)]
        return [dict(zip(header.split(","), table.T, strict=True)) for table in tables], places


@dataclass
class Study:
    """The table of a study. Empty cells are NaN."""

    key: str
    values: list[str]
    columns: dict[str, Array]

    @property
    def functionals(self) -> list[str]:
        """Those with an interval, among them the unknown numbers."""
        return [name.removesuffix("_radius") for name in self.columns if name.endswith("_radius")]

    @property
    def covered(self) -> list[str]:
        """All that has a column NAME_coverage."""
        is_scored = self.has("pointwise_coverage") and "pointwise" not in self.functionals
        return ["pointwise"] * is_scored + self.functionals

    def has(self, column: str) -> bool:
        return column in self.columns and bool(np.isfinite(self.columns[column]).any())


def read_study(path: Path) -> Study:
    with reading(path), path.open(newline="", encoding="utf-8", errors="replace") as file:
        header, *rows = csv.reader(file)
        if not rows or any(len(row) != len(header) for row in rows):
            raise ValueError("its rows are incomplete")
        columns = {name: np.array([float(row[k] or "nan") for row in rows])
                   for k, name in enumerate(header) if k > 0}
    return Study(header[0], [row[0] for row in rows], columns)
