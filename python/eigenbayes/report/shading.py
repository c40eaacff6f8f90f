"""A shaded picture of a surface."""

from itertools import compress

import numpy as np

from .drawing import Axes
from .marks import Mark, draw_marks
from .mesh import Map
from .raster import Raster
from .results import Array
from .surface import CREASE, Surface

PIXELS = 760  # along the picture's longer side
EYE = np.array([0.5, -0.68, 0.54])
LIGHT = np.array([-0.3, 0.55, 0.78])  # to the right, upwards and towards the viewer
STEP = 0.03  # of the body's size: a jump in depth from which an edge is drawn
SKIN = 0.005  # of the body's size: how deep a mark may lie and count as on the surface


def eye_towards(surface: Surface, focus: Array) -> Array:
    """A direction from which a place is likely to be seen: the usual one, mirrored as needed."""
    low, high = surface.points.min(axis=0), surface.points.max(axis=0)
    off_centre = (focus - (low + high) / 2) / (high - low)
    return np.asarray(np.where(off_centre * np.sign(EYE) < -0.3, -EYE, EYE))


def screen_axes(eye: Array) -> Array:
    """Rows that point to the right, upwards and towards the viewer, with z upright."""
    towards = eye / np.linalg.norm(eye)
    right = np.array([-towards[1], towards[0], 0]) / np.hypot(towards[0], towards[1])
    return np.array([right, np.cross(towards, right), towards])


class View:
    """A surface as it is seen from far away in the direction `eye`."""

    def __init__(self, surface: Surface, eye: Array) -> None:
        self._axes = screen_axes(eye)
        seen = surface.points @ self._axes.T
        self.spans = np.ptp(seen[:, :2], axis=0)
        self._size = float(np.linalg.norm(np.ptp(surface.points, axis=0)))
        columns, rows = np.maximum(PIXELS * self.spans / self.spans.max(), 2).astype(int)
        normals = surface.normals() @ self._axes.T
        self._front = np.flatnonzero(normals[:, 2] > 0)
        self._raster = Raster(seen[:, :2], surface.triangles[self._front], (columns, rows),
                              seen[:, 2])
        normals = normals[self._front] / np.linalg.norm(normals[self._front], axis=1)[:, None]
        self._is_solid = self._raster.cell >= 0
        self._brightness = (0.66 + 0.36 * np.clip(normals @ LIGHT, 0, 0.95))[self._raster.cell]
        self._brightness[self._edges(normals.astype(np.float32)[self._raster.cell])] *= 0.35

    def _edges(self, normals: Array) -> Array:
        depth = np.where(self._is_solid, self._raster.height, np.inf)
        found = np.zeros(depth.shape, dtype=bool)
        with np.errstate(invalid="ignore"):
            for here, there in ((np.s_[1:, :], np.s_[:-1, :]), (np.s_[:, 1:], np.s_[:, :-1])):
                found[here] |= np.einsum("ijk,ijk->ij", normals[here], normals[there]) < CREASE
                jump = depth[there] - depth[here]
                found[here] |= jump > STEP * self._size
                found[there] |= jump < -STEP * self._size
        return found

    def image(self, field: Map) -> Array:
        """Of a map on the surface."""
        return (self._raster.of_cells(field.values[self._front]) if field.on_cells
                else self._raster.of_nodes(field.values))

    def hides(self, places: Array) -> Array:
        seen = places @ self._axes.T
        left, right, bottom, top = self._raster.extent
        rows, columns = self._is_solid.shape
        column = ((seen[:, 0] - left) / (right - left) * columns).astype(int).clip(0, columns - 1)
        row = ((seen[:, 1] - bottom) / (top - bottom) * rows).astype(int).clip(0, rows - 1)
        return np.asarray(self._raster.height[row, column] > seen[:, 2] + SKIN * self._size)

    def draw(self, axes: Axes, colours: Array, marks: list[Mark], inches: float | None) -> None:
        """`colours` is an RGBA image. Without the axes' width, only marks in sight are drawn, and
        none is named."""
        shaded = np.where(self._is_solid[..., None],
                          colours[..., :3] * self._brightness[..., None], 1)
        axes.imshow((255 * shaded).astype(np.uint8), origin="lower", extent=self._raster.extent)
        left, right, bottom, top = self._raster.extent
        margin = 0.06 * self.spans.max()
        axes.set(xlim=(left - 1.5 * margin, right + margin / 2),
                 ylim=(bottom - margin, top + margin / 2))
        axes.set_axis_off()
        corner = np.array([left - margin / 2, bottom])
        for name, arm in zip("xyz", margin * self._axes[:2].T):
            axes.plot(*np.column_stack([corner, corner + arm]), color="black", linewidth=0.7,
                      clip_on=False)
            axes.text(*(corner + 1.35 * arm), name, fontsize=7, ha="center", va="center")
        places = np.array([mark.place for mark in marks]).reshape(-1, 3)
        spots, hidden = places @ self._axes[:2].T, self.hides(places)
        if inches is None:
            draw_marks(axes, list(compress(marks, ~hidden)), spots[~hidden], None)
        else:
            draw_marks(axes, marks, spots, 72 * inches / (right - left + 2 * margin), hidden)
