"""The mesh and the maps of fields.hdf, and the mesh's boundary."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from .results import Array, Arrays

# By dimension and number of corners. In VTK's order of corners these face outwards.
FACETS = {(2, 3): [[0, 1], [1, 2], [2, 0]],
          (2, 4): [[0, 1], [1, 2], [2, 3], [3, 0]],
          (3, 4): [[0, 2, 1], [0, 1, 3], [1, 2, 3], [0, 3, 2]],
          (3, 8): [[0, 3, 2, 1], [4, 5, 6, 7], [0, 1, 5, 4], [1, 2, 6, 5], [2, 3, 7, 6],
                   [3, 0, 4, 7]]}
CONDITIONS = {"dirichlet": "Dirichlet", "neumann": "Neumann", "robin": "Robin"}


@dataclass
class Map:
    values: Array
    on_cells: bool  # as for a field that jumps; otherwise at the points


@dataclass
class Boundary:
    """Segments in 2D, and triangles in 3D."""

    facets: Array  # a row of the mesh's points for each
    cells: Array  # the cell behind each
    parts: Array  # an index of `labels` for each
    labels: list[str]

    @property
    def has_parts(self) -> bool:
        return len(self.labels) > 1


def unique_rows(keys: Array) -> Array:
    """The indices of the keys that occur once."""
    order = np.argsort(keys)
    differs = np.concatenate([[True], keys[order][1:] != keys[order][:-1], [True]])
    return np.asarray(np.sort(order[differs[1:] & differs[:-1]]))


def labelled_parts(stored: Arrays, indices: Array) -> tuple[Array, list[str]]:
    """Numbers the parts anew: those in use, and one for all that share a name and a condition."""
    all_labels = [f"{name}: {CONDITIONS.get(kind, kind)}"
                  for name, kind in zip(stored.labels("names"), stored.labels("kinds"))]
    used, positions = np.unique(indices, return_inverse=True)
    labels = list(dict.fromkeys(all_labels[k] for k in used))
    return np.array([labels.index(all_labels[k]) for k in used])[positions], labels


class Mesh:
    def __init__(self, folder: Path, arrays: Arrays, dimension: int) -> None:
        self._grid = Arrays(folder / "fields.hdf").group("VTKHDF")
        self._stored = arrays.group("boundary") if "boundary" in arrays else None
        self.dimension = dimension
        self.names = self._grid.group("PointData").names() if "PointData" in self._grid else []
        self.points = self._grid["Points"][:, :dimension]
        self.cells = self._grid["Connectivity"].reshape(self._grid.shape("Types")[0], -1)
        self.low, self.high = self.points.min(axis=0), self.points.max(axis=0)
        self.size = float(np.linalg.norm(self.high - self.low))

    def __getitem__(self, name: str) -> Map:
        on_cells = f"CellData/{name}" in self._grid
        return Map(self._grid[f"{'Cell' if on_cells else 'Point'}Data/{name}"], on_cells)

    def has_zero(self, name: str) -> bool:
        """For a map of ones and zeros, such as sd_reliable. False if there is no such map."""
        return name in self.names and any(
            (self._grid[f"{part}/{name}"] < 1).any() for part in ("PointData", "CellData")
            if f"{part}/{name}" in self._grid)

    def place_of_largest(self, name: str | None) -> Array:
        """Of several equal values, or without a map, the place nearest to their middle."""
        field = self[name] if name else Map(np.zeros(len(self.points)), False)
        values = np.nan_to_num(field.values)
        top = np.flatnonzero(values >= values.max() - 1e-9 * np.abs(values).max())
        places = self.points[self.cells[top]].mean(axis=1) if field.on_cells else self.points[top]
        return np.asarray(places[np.argmin(((places - places.mean(axis=0))**2).sum(axis=1))])

    @cached_property
    def cell_bounds(self) -> tuple[Array, Array]:
        """The lower and the upper corner of each cell's box."""
        corners = self.points[self.cells]
        return corners.min(axis=1), corners.max(axis=1)

    @cached_property
    def boundary(self) -> Boundary:
        """The facets that only one cell has. Stored ones tell neither their cell nor their side."""
        stored = self._stored
        # A sum of random 64-bit numbers identifies a facet whatever the order of its corners.
        codes = np.random.default_rng(0).integers(2**64, size=len(self.points), dtype=np.uint64)
        near = np.arange(len(self.cells))
        is_outer = np.full(len(self.points), stored is None)
        if stored is not None:
            named = stored["facets"].astype(int)
            is_outer[named] = True
            near = np.flatnonzero(is_outer[self.cells].sum(axis=1) >= self.dimension)
        pattern = FACETS[self.dimension, self.cells.shape[1]]
        facets = self.cells[near][:, pattern].reshape(len(near) * len(pattern), -1)
        keys = codes[facets].sum(axis=1)
        outer = unique_rows(keys)
        outer = outer[is_outer[facets[outer]].all(axis=1)]
        facets, cells = facets[outer], near[outer // len(pattern)]
        parts: Array = np.zeros(len(outer), dtype=int)
        labels: list[str] = []
        if stored is not None:
            named_keys = codes[named].sum(axis=1)
            order = np.argsort(named_keys)
            match = order[np.searchsorted(named_keys, keys[outer], sorter=order) % len(order)]
            parts, labels = labelled_parts(stored, stored["part"].astype(int)[match])
        if facets.shape[1] == 4:
            facets = facets[:, [[0, 1, 2], [0, 2, 3]]].reshape(-1, 3)
            cells, parts = np.repeat(cells, 2), np.repeat(parts, 2)
        return Boundary(facets, cells, parts, labels)
