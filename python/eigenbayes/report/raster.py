"""Samples fields on triangles at pixels, so drawing costs the same on any mesh."""

import numpy as np

from .results import Array

PIXELS = 480
CELLS_AT_ONCE = 100_000
SLACK = 1e-6  # of a pixel, which closes the seams between cells
LEAST_AREA = 1e-9  # in pixels; below it a triangle is seen edge on


def integers_between(low: Array, high: Array, size: int) -> tuple[Array, Array]:
    """Each pair of an index k and one of `size` pixels from low[k] to high[k]."""
    first = np.ceil(np.clip(low - SLACK, 0, size)).astype(int)
    last = np.floor(np.clip(high + SLACK, -1, size - 1)).astype(int)
    counts = np.maximum(last - first + 1, 0)
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (first - np.cumsum(counts) + counts)[owner]


class Raster:
    """For each pixel of the bounding box, its cell and the weights of three of that cell's nodes.

    The cells are triangles, or quadrilaterals whose corners go round. If they overlap, `heights`
    has each point's height towards the viewer, and the highest cell hides the others.
    """

    def __init__(self, points: Array, cells: Array, size: tuple[int, int] = (PIXELS, PIXELS),
                 heights: Array | None = None) -> None:
        low, high = points.min(axis=0), points.max(axis=0)
        self.extent = (float(low[0]), float(high[0]), float(low[1]), float(high[1]))
        self._columns, self._rows = size
        self.cell = np.full((self._rows, self._columns), -1)
        self.height = np.full(self.cell.shape, -np.inf)
        self._heights = heights
        self._nodes = np.zeros((*self.cell.shape, 3), dtype=int)
        self._weights = np.full(self._nodes.shape, np.nan)
        in_pixels = (points - low) / (high - low) * size - 0.5
        for first in range(0, len(cells), CELLS_AT_ONCE):
            for corner in range(2, cells.shape[1]):
                triangles = cells[first:first + CELLS_AT_ONCE, [0, corner - 1, corner]]
                self._scan(in_pixels, triangles, first)

    def _scan(self, points: Array, triangles: Array, first_cell: int) -> None:
        xs, ys = points[triangles, 0], points[triangles, 1]
        after, before = [1, 2, 0], [2, 0, 1]
        areas = (xs * (ys[:, after] - ys[:, before])).sum(axis=1)
        seen = np.flatnonzero(np.abs(areas) > LEAST_AREA)
        cell, row = integers_between(ys[seen].min(axis=1), ys[seen].max(axis=1), self._rows)
        cell = seen[cell]
        x, y, area = xs[cell], ys[cell] - row[:, None], areas[cell, None]
        # Along a row, each barycentric coordinate is offset + slope * column.
        offset = (x[:, after] * y[:, before] - x[:, before] * y[:, after]) / area
        slope = (y[:, after] - y[:, before]) / area
        with np.errstate(divide="ignore", invalid="ignore"):
            zero = -(offset + SLACK) / slope
        span, column = integers_between(np.where(slope > 0, zero, 0).max(axis=1),
                                        np.where(slope < 0, zero, self._columns).min(axis=1),
                                        self._columns)
        cell, row = cell[span], row[span]
        weights = offset[span] + slope[span] * column[:, None]
        if self._heights is not None:
            height = np.einsum("ij,ij->i", weights, self._heights[triangles[cell]])
            np.maximum.at(self.height, (row, column), height)
            on_top = height == self.height[row, column]
            cell, row, column, weights = (each[on_top] for each in (cell, row, column, weights))
        self.cell[row, column] = first_cell + cell
        self._nodes[row, column] = triangles[cell]
        self._weights[row, column] = weights

    def of_nodes(self, values: Array) -> Array:
        return np.asarray(np.einsum("ijk,ijk->ij", self._weights, values[self._nodes]))

    def of_cells(self, values: Array) -> Array:
        return np.where(self.cell >= 0, values[self.cell], np.nan)
