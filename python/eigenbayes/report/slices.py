"""Cuts a 3D mesh with planes across the axes."""

from dataclasses import dataclass

import numpy as np

from .mesh import Map, Mesh
from .results import Array

# A plane is moved by this share of the body's size, so that it meets no node and lies in no face.
NUDGE = 1e-7
LEAST_SPAN = 0.2  # of the body's, below which a plane only grazes it
TETRAHEDRA = {4: [[0, 1, 2, 3]],
              8: [[0, 6, a, b] for a, b in ((1, 2), (2, 3), (3, 7), (7, 4), (4, 5), (5, 1))]}
# With a simplex's corners sorted so that the first k lie below the plane: the edges that carry the
# corners of each piece of the cut, by k.
CUT_TETRAHEDRON = {1: [[(0, 1), (0, 2), (0, 3)]],
                   2: [[(0, 2), (0, 3), (1, 3)], [(0, 2), (1, 3), (1, 2)]],
                   3: [[(0, 3), (1, 3), (2, 3)]]}
CUT_TRIANGLE = {1: [[(0, 1), (0, 2)]], 2: [[(0, 2), (1, 2)]]}


@dataclass
class Cut:
    """Triangles or segments, whose corners lie on edges of the mesh."""

    edges: Array  # piece, corner, and the two points of its edge
    shares: Array  # how far along its edge each corner lies
    sources: Array  # the simplex that each piece comes from

    def at_corners(self, values: Array) -> Array:
        below, above = values[self.edges[..., 0]], values[self.edges[..., 1]]
        return np.asarray(below + self.shares * (above - below))


def cut_simplices(simplices: Array, heights: Array) -> Cut:
    """Where the heights, which are given at the points, pass zero."""
    is_above = heights[simplices] > 0
    below = simplices.shape[1] - is_above.sum(axis=1)
    pieces, sources = [], []
    for count, pattern in (CUT_TETRAHEDRON if simplices.shape[1] == 4 else CUT_TRIANGLE).items():
        rows = np.flatnonzero(below == count)
        ordered = np.take_along_axis(simplices[rows], np.argsort(is_above[rows], axis=1), axis=1)
        pieces.append(ordered[:, np.array(pattern)].reshape(-1, simplices.shape[1] - 1, 2))
        sources.append(np.repeat(rows, len(pattern)))
    edges = np.concatenate(pieces)
    first, last = heights[edges[..., 0]], heights[edges[..., 1]]
    return Cut(edges, first / (first - last), np.concatenate(sources))


class Slice:
    """The triangles in which the plane `coordinate[normal] = level` meets the mesh."""

    def __init__(self, mesh: Mesh, normal: int, level: float) -> None:
        self.normal, self.level = normal, level
        self.axes = [axis for axis in range(3) if axis != normal]
        heights = mesh.points[:, normal] - level
        is_above = (heights > 0)[mesh.cells]
        crossed = np.flatnonzero(is_above.any(axis=1) & ~is_above.all(axis=1))
        pattern = TETRAHEDRA[mesh.cells.shape[1]]
        self._cut = cut_simplices(mesh.cells[crossed][:, pattern].reshape(-1, 4), heights)
        self._cells = crossed[self._cut.sources // len(pattern)]
        self.corners, self.outline = (
            np.stack([cut.at_corners(mesh.points[:, axis]) for axis in self.axes], axis=-1)
            for cut in (self._cut, cut_simplices(mesh.boundary.facets, heights)))
        u, v = self.corners[:, 1] - self.corners[:, 0], self.corners[:, 2] - self.corners[:, 0]
        self.area = float(np.abs(u[:, 0] * v[:, 1] - u[:, 1] * v[:, 0]).sum() / 2)
        spans = np.ptp(self.corners, axis=(0, 1)) if self.area > 0 else np.zeros(2)
        self.grazes = bool((spans < LEAST_SPAN * (mesh.high - mesh.low)[self.axes]).all()
                           or spans.min() < 1e3 * NUDGE * mesh.size)

    def sample(self, field: Map) -> Array:
        """On each triangle, or else at their corners, one after another."""
        return np.asarray(field.values[self._cells] if field.on_cells
                          else self._cut.at_corners(field.values).ravel())


def slices_through(mesh: Mesh, place: Array) -> list[Slice]:
    """Across z, y and x. A place on a face gets the side of it that has more of the body."""
    nudge = NUDGE * mesh.size
    found = [max((Slice(mesh, axis, float(place[axis] + step)) for step in (-nudge, nudge)),
                 key=lambda each: each.area) for axis in (2, 1, 0)]
    if telling := [each for each in found if not each.grazes]:
        return telling
    nearest = np.argmin(((mesh.points[mesh.cells[:, 0]] - place)**2).sum(axis=1))
    inside = mesh.points[mesh.cells[nearest]].mean(axis=0)
    return [Slice(mesh, axis, float(inside[axis])) for axis in (2, 1, 0)]
