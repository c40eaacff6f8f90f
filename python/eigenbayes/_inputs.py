"""Turns dicts, arrays and DataFrames into the text and the tables that the library reads."""

import datetime
import json
import os
import re
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .errors import InputError

Array = NDArray[Any]
Columns = list[tuple[str, Array | list[str]]]
Table = dict[str, Array]
PathLike = str | os.PathLike[str]

# The keys that take a table's file. For those of points, an array has a row for each.
_POINTS = ("output.probes", "placement.candidates")
_TABLES = ("data.file", "data.sensors", *_POINTS)


def numbers(values: ArrayLike, name: str) -> Array:
    try:
        if np.iscomplexobj(values):
            raise ValueError("they are complex")
        if isinstance(values, np.ma.MaskedArray):
            return np.where(values.mask, np.nan, np.asarray(values.data, dtype=float))
        return np.asarray(values, dtype=float)
    except (TypeError, ValueError) as cause:
        raise InputError(f"{name} must be an array of real numbers: {cause}") from None


def named_columns(table: Any) -> dict[str, Any] | None:
    """Those of a dict, a DataFrame or a structured array. None for anything else."""
    if hasattr(table, "reset_index") and hasattr(table, "columns"):
        has_times = table.index.dtype.kind in "mM"
        if has_times or table.index.name not in (None, *table.columns):
            table = table.rename_axis(table.index.name or "t").reset_index()
    if isinstance(table, np.ndarray):
        names = table.dtype.names
    else:
        names = table.keys() if isinstance(table, Mapping) else getattr(table, "columns", None)
    return None if names is None else {str(name): table[name] for name in names}


def points(given: Any, dimension: int | None, name: str = "points") -> Array:
    """With a row for each point. A flat list is one point, unless the dimension may be 1."""
    if (columns := named_columns(given)) is not None:
        axes = {key.lower(): column for key, column in columns.items()}
        given = [axes[axis] for axis in "xyz"[:dimension] if axis in axes]
        array = numbers(given, name).T
    else:
        array = numbers(given, name)
    if array.ndim < 2:
        array = array.reshape((-1, 1) if dimension in (1, None) else (1, -1))
    if array.ndim > 2 or array.shape[1] not in ([dimension] if dimension else [1, 2, 3]):
        raise InputError(f"{name} has the shape {array.shape}. Give a row for each point, with "
                         f"{dimension or 'up to 3'} coordinates.")
    return array


def _cells(column: Any, name: str) -> Array | list[str]:
    array = column if isinstance(column, np.ma.MaskedArray) else np.asarray(column)
    if array.ndim != 1:
        raise InputError(f"{name} has the shape {array.shape}. Give one value for each row.")
    if array.dtype.kind == "m":
        return np.asarray(array / np.timedelta64(1, "s"))
    if array.dtype.kind == "M":
        return [text.replace("NaT", "") for text in np.datetime_as_string(array, "us")]
    if array.dtype.kind in "fiubc":
        return numbers(array, name)
    return ["" if str(cell) in ("None", "nan", "<NA>", "NaT") else str(cell) for cell in array]


def _in_any_experiment(key: str) -> str:
    """An experiment's `data` has the keys of the case's own."""
    return re.sub(r"^experiment\..+?\.(?=data(\.|$))", "", key)


def _is_table(key: str, value: Any) -> bool:
    if isinstance(value, (str, os.PathLike)):
        return False
    if key == "data.sensors" and isinstance(value, Mapping):  # It may list them by name instead.
        return any(str(name).lower() in ("name", "sensor") and np.ndim(column) == 1
                   and "x" in map(str.lower, map(str, value)) for name, column in value.items())
    return key in _TABLES or (key.startswith("history.") and key.endswith(".file"))


class CaseText:
    """Writes values as TOML, and sets the tables among them aside under their keys."""

    def __init__(self) -> None:
        self.tables: dict[str, Columns] = {}

    def entry(self, key: str, value: Any) -> tuple[str, str]:
        """The key as a case file has it, and the value."""
        section, _, last = key.rpartition(".")
        given = key
        if last == "table" and (_in_any_experiment(section) == "data"
                                or section.startswith("history.")):
            key = f"{section}.file"
        if not _is_table(_in_any_experiment(key), value):
            return key, self.value(key, value)
        columns = named_columns(value)
        if columns is not None:
            pairs = list(columns.items())
        elif key in _POINTS:
            pairs = list(zip("xyz", points(value, None, given).T))
        else:
            pairs = [("", column) for column in np.atleast_2d(numbers(value, given).T)]
        # A single number, such as a time, stands for every row.
        rows = max((len(column) for _, column in pairs if np.ndim(column) > 0), default=1)
        self.tables[given] = [(name, _cells(column if np.ndim(column) else [column] * rows,
                                            f"{given}: {name}")) for name, column in pairs]
        return key, json.dumps(given, ensure_ascii=False)

    def pairs(self, prefix: str, table: Mapping[Any, Any]) -> list[str]:
        lines = []
        for name, item in table.items():
            if item is not None:
                key, text = self.entry(f"{prefix}{name}", item)
                lines.append(f"{json.dumps(key[len(prefix):], ensure_ascii=False)} = {text}")
        return lines

    def value(self, key: str, value: Any) -> str:
        if isinstance(value, np.datetime64):
            value = str(value)
        elif hasattr(value, "tolist"):
            value = value.tolist()
        if isinstance(value, Mapping):
            return "{" + ", ".join(self.pairs(f"{key}.", value)) + "}"
        if isinstance(value, (list, tuple)) and key == "experiment":
            return "[" + ", ".join(self.value(f"{key}.{number}", item)
                                   for number, item in enumerate(value, 1)) + "]"
        if isinstance(value, (list, tuple, range)):
            return "[" + ", ".join(self.value(key, item) for item in value) + "]"
        if isinstance(value, float):
            return repr(value)
        if isinstance(value, (datetime.date, datetime.time, os.PathLike)):
            value = str(value)
        if isinstance(value, (str, int)):
            return json.dumps(value, ensure_ascii=False)
        raise InputError(f"{key} is a {type(value).__name__}. Give a number, or an expression as "
                         "text, such as \"1 + x^2\".")


def as_table(columns: Columns) -> Table:
    """A column without a heading goes by its number, from 1."""
    return {name or str(k + 1): np.asarray(cells) for k, (name, cells) in enumerate(columns)}


def to_stderr(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


def shared_options(output: PathLike | None, overwrite: bool, resume: bool, quiet: bool,
                   comm: Any) -> dict[str, Any]:
    if output is not None and not os.fspath(output):
        raise InputError("output is empty. Give a folder's name, or leave it out.")
    if overwrite and resume:
        raise InputError("overwrite and resume exclude each other. Keep one.")
    if resume and output is None:
        raise InputError("resume needs the folder to continue in. Give it as output.")
    if comm is not None and not (hasattr(comm, "py2f") and comm):
        raise InputError("comm must be a communicator of mpi4py's that this rank is in.")
    return {"folder": os.fspath(output or ""), "overwrite": bool(overwrite), "resume": bool(resume),
            "progress": None if quiet else to_stderr, "comm": None if comm is None else comm.py2f()}
