"""New values from a table, for readings that a result already has."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ._inputs import Array, numbers
from .errors import InputError

_TIMES = ("t", "time", "timestamp", "datetime")
_WAY_OUT = ("Run the case with this table, or, if it does hold the same readings, give update() "
            'their values as an array in the order of arrays["data/value"].')


def _elapsed(column: Any) -> Array:
    """Since its first row. Timestamps and durations are in seconds."""
    array = np.asarray(column)
    if array.dtype.kind in "OUS":
        array = array.astype("datetime64[us]")
    since = array - array[0]
    return np.asarray(since / np.timedelta64(1, "s") if since.dtype.kind == "m" else since, float)


def _agrees(key: str, column: Any, stored: Mapping[str, Any], sensors: Sequence[str]) -> bool:
    """Whether a column, with one entry for each reading, describes the stored ones."""
    if key == "sensor" and sensors:
        return [str(name) for name in column] == [sensors[int(k)] for k in stored["data/sensor"]]
    name = "data/t" if key in _TIMES else f"data/{key}"
    if key not in (*_TIMES, "x", "y", "z", "sigma") or name not in stored:
        return True
    try:
        given, known = (_elapsed(each) if key in _TIMES else np.asarray(each, float)
                        for each in (column, stored[name]))
    except (TypeError, ValueError):
        return False
    return bool(np.abs(given - known).max() <= 1e-6 * np.abs(known).max())


def new_values(columns: Mapping[str, Any], stored: Mapping[str, Any],
               sensors: Sequence[str]) -> Array:
    """Refuses a table whose gaps, places, times or sigmas are not the stored ones."""
    names = ["value"] if "value" in columns or not sensors else sensors
    if missing := [name for name in names if name not in columns]:
        raise InputError(f"the table has no column {missing[0]}. {_WAY_OUT}")
    values = np.column_stack([numbers(columns[name], name) for name in names])
    rows, places = np.nonzero(~np.isnan(values))
    if len(rows) != len(stored["data/value"]) or (
            len(names) > 1 and not np.array_equal(places, stored["data/sensor"])):
        raise InputError(f"the table's {len(rows)} readings and their gaps are not those of the "
                         f"result's {len(stored['data/value'])}. {_WAY_OUT}")
    for heading, column in columns.items():
        key = heading.split("(")[0].strip().lower()
        if heading not in names and not _agrees(
                key, np.broadcast_to(column, len(values))[rows], stored, sensors):
            raise InputError(f"the table's column {heading} differs from that of the result's "
                             f"readings. {_WAY_OUT}")
    return np.asarray(values[rows, places])
