"""A map's value at a point, as the linear cells of fields.hdf give it."""

import numpy as np

from .mesh import Map, Mesh
from .results import Array
from .slices import TETRAHEDRA

# By dimension and number of corners.
SIMPLICES = {(1, 2): [[0, 1]], (2, 3): [[0, 1, 2]], (2, 4): [[0, 1, 2], [0, 2, 3]],
             (3, 4): TETRAHEDRA[4], (3, 8): TETRAHEDRA[8]}


def value_at(mesh: Mesh, field: Map, place: Array) -> float:
    """A place just outside, as on a curved boundary, gets the value of a nearby cell."""
    low, high = mesh.cell_bounds
    gaps = np.maximum(low - place, place - high).max(axis=1)
    near = np.flatnonzero(gaps <= max(gaps.min(), 0))
    pattern = SIMPLICES[mesh.dimension, mesh.cells.shape[1]]
    simplices = mesh.cells[near][:, pattern].reshape(-1, mesh.dimension + 1)
    corners = mesh.points[simplices]
    shares = np.einsum("ki,kij->kj", place - corners[:, 0],
                       np.linalg.pinv(corners[:, 1:] - corners[:, :1]))
    weights = np.column_stack([1 - shares.sum(axis=1), shares])
    best = int(np.argmax(weights.min(axis=1)))
    if field.on_cells:
        return float(field.values[near[best // len(pattern)]])
    return float(np.average(field.values[simplices[best]], weights=weights[best].clip(0)))
