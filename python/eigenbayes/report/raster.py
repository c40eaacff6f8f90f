"""Samples fields of a plane mesh at pixels, so drawing costs the same on any mesh."""

import numpy as np

from .results import Array

PIXELS = 480
CELLS_AT_ONCE = 100_000
SLACK = 1e-6  # of a pixel, which closes the seams between cells


def integers_between(low: Array, high: Array) -> tuple[Array, Array]:
    """Each pair of an index k and a pixel from low[k] to high[k]."""
    first = np.ceil(np.clip(low - SLACK, 0, PIXELS)).astype(int)
    last = np.floor(np.clip(high + SLACK, -1, PIXELS - 1)).astype(int)
    counts = np.maximum(last - first + 1, 0)
    owner = np.repeat(np.arange(len(counts)), counts)
    return owner, np.arange(len(owner)) + (first - np.cumsum(counts) + counts)[owner]


class Raster:
    """For each pixel of the bounding box, its cell and the weights of three of that cell's nodes.

    The cells are triangles, or quadrilaterals whose corners go round.
    """

    def __init__(self, points: Array, cells: Array) -> None:
        low, high = points.min(axis=0), points.max(axis=0)
        self.extent = (float(low[0]), float(high[0]), float(low[1]), float(high[1]))
        self._cell = np.full((PIXELS, PIXELS), -1)
        self._nodes = np.zeros((PIXELS, PIXELS, 3), dtype=int)
        self._weights = np.full((PIXELS, PIXELS, 3), np.nan)
        in_pixels = (points - low) / (high - low) * PIXELS - 0.5
        for first in range(0, len(cells), CELLS_AT_ONCE):
            for corner in range(2, cells.shape[1]):
                triangles = cells[first:first + CELLS_AT_ONCE, [0, corner - 1, corner]]
                self._scan(in_pixels, triangles, first)

    def _scan(self, points: Array, triangles: Array, first_cell: int) -> None:
        heights = points[triangles, 1]
        cell, row = integers_between(heights.min(axis=1), heights.max(axis=1))
        x, y = points[triangles[cell], 0], heights[cell] - row[:, None]
        # Along a row, each barycentric coordinate is offset + slope * column.
        after, before = [1, 2, 0], [2, 0, 1]
        offset = x[:, after] * y[:, before] - x[:, before] * y[:, after]
        slope = y[:, after] - y[:, before]
        area = offset.sum(axis=1, keepdims=True)
        offset, slope = offset / area, slope / area
        zero = -(offset + SLACK) / slope
        span, column = integers_between(np.where(slope > 0, zero, 0).max(axis=1),
                                        np.where(slope < 0, zero, PIXELS).min(axis=1))
        pixels = row[span], column
        self._cell[pixels] = first_cell + cell[span]
        self._nodes[pixels] = triangles[cell[span]]
        self._weights[pixels] = offset[span] + slope[span] * column[:, None]

    def of_nodes(self, values: Array) -> Array:
        return np.asarray(np.einsum("ijk,ijk->ij", self._weights, values[self._nodes]))

    def of_cells(self, values: Array) -> Array:
        return np.where(self._cell >= 0, values[self._cell], np.nan)
