"""The surface of a 3D part, as triangles on points of its own."""

from dataclasses import dataclass

import numpy as np

from .mesh import Map, Mesh
from .results import Array

CREASE = 0.85  # the cosine of the angle between two triangles from which their edge is drawn


@dataclass
class Surface:
    points: Array
    triangles: Array
    nodes: Array  # each point's index in the mesh
    cells: Array  # the mesh's cell behind each triangle
    parts: Array  # each triangle's part of the boundary

    @classmethod
    def of(cls, mesh: Mesh) -> "Surface":
        boundary = mesh.boundary
        nodes, corners = np.unique(boundary.facets.ravel(), return_inverse=True)
        return cls(mesh.points[nodes], corners.reshape(-1, 3), nodes, boundary.cells,
                   boundary.parts)

    def sample(self, field: Map) -> Map:
        return Map(field.values[self.cells if field.on_cells else self.nodes], field.on_cells)

    def normals(self) -> Array:
        """Each as long as twice its triangle's area."""
        a, b, c = (self.points[self.triangles[:, k]] for k in range(3))
        return np.asarray(np.cross(b - a, c - a))

    def creases(self) -> Array:
        """The sharp edges, each a pair of points."""
        edges = np.sort(self.triangles[:, [[0, 1], [1, 2], [2, 0]]].reshape(-1, 2), axis=1)
        order = np.lexsort(edges.T)
        pairs = np.flatnonzero((edges[order[1:]] == edges[order[:-1]]).all(axis=1))
        normals = self.normals()
        one, other = normals[order[pairs] // 3], normals[order[pairs + 1] // 3]
        is_sharp = (one * other).sum(axis=1) < CREASE * np.sqrt(
            (one**2).sum(axis=1) * (other**2).sum(axis=1))
        return np.asarray(edges[order[pairs[is_sharp]]])

    def coarsened(self, most: int) -> "Surface":
        """With at most that many triangles, by merging the points in each cube of a grid.

        Points merge only if their triangles face the same ways and lie in the same parts. That
        keeps edges and borders sharp, and the two sides of a thin wall apart.
        """
        if len(self.triangles) <= most:
            return self
        normals = self.normals()
        axis = np.abs(normals).argmax(axis=1)
        side = 2 * axis + (normals[np.arange(len(axis)), axis] > 0)
        # A point's kind has 22 bits: 6 for the ways its triangles face, and 16 for their parts.
        kinds = np.zeros(len(self.points), dtype=int)
        np.bitwise_or.at(kinds, self.triangles, (1 << side | 64 << self.parts % 16)[:, None])
        width = np.sqrt(np.linalg.norm(normals, axis=1).sum() / most)
        span = np.ptp(self.points, axis=0).max()
        while True:
            cubes = ((self.points - self.points.min(axis=0)) / width).astype(int)
            keys = np.ravel_multi_index(tuple(cubes.T), cubes.max(axis=0) + 1) << 22 | kinds
            _, kept, merged = np.unique(keys, return_index=True, return_inverse=True)
            triangles = merged[self.triangles]
            whole = (triangles != np.roll(triangles, 1, axis=1)).all(axis=1)
            if whole.sum() <= most or width > span:
                return Surface(self.points[kept], triangles[whole], self.nodes[kept],
                               self.cells[whole], self.parts[whole])
            width *= 1.2
