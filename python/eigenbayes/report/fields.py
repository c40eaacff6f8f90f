"""Draws fields: as curves in 1D, as maps in 2D, and on slices in 3D."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .drawing import VALUE_MAP, Axes, finite_range, panels
from .raster import Raster
from .results import Array, Arrays


@dataclass
class Group:
    """Fields that share a scale."""

    titles: dict[str, str]  # by the field's name
    label: str
    colours: str = VALUE_MAP
    signed: bool = False

    def limits(self, arrays: list[Array]) -> tuple[float, float]:
        low, high = finite_range(*arrays)
        if self.signed:
            return -max(-low, high), max(-low, high)
        # Rounding errors in a constant field are not to fill the colour scale.
        margin = 0.05 * abs(high) if high - low <= 1e-9 * abs(high) else 0
        return low - margin, high + margin


@dataclass
class Plane:
    image: Callable[[str], Array]
    extent: tuple[float, float, float, float]
    labels: tuple[str, str]


def keep_shape(axes: Axes, width: float, height: float) -> None:
    """Equal units on both axes, unless that would leave a sliver."""
    axes.set_aspect("equal" if width < 6 * height and height < 6 * width else "auto")


def direction_label(axis: Array) -> str:
    return "along ({:.2g}, {:.2g}, {:.2g})".format(*(np.round(axis, 2) + 0.0))


def slice_plane(stored: Arrays) -> Plane:
    limits, labels = [], []
    for name in "uv":
        along, axis = stored[name], stored[f"{name}_axis"]
        nearest = int(np.argmax(axis))
        aligned = axis[nearest] > 1 - 1e-6
        along = along + (stored["origin"][nearest] if aligned else 0)
        half = (along[1] - along[0]) / 2
        limits += [along[0] - half, along[-1] + half]
        labels.append("xyz"[nearest] if aligned else direction_label(axis))
    return Plane(stored.__getitem__, (limits[0], limits[1], limits[2], limits[3]),
                 (labels[0], labels[1]))


class Fields:
    """The fields of one result."""

    def __init__(self, folder: Path, arrays: Arrays, dimension: int) -> None:
        self._grid = Arrays(folder / "fields.hdf").group("VTKHDF")
        self.dimension = dimension
        self.names = self._grid.group("PointData").names()
        self.note = ""
        self._planes: list[Plane] = []
        if dimension == 3:
            self._planes = [slice_plane(stored) for stored in arrays.numbered("slices")]
            self.names = self.names if self._planes else []
            self.note = (" Each row is a slice through the domain's centroid, along two of its "
                         "principal axes.")
            return
        self._points = self._grid["Points"][:, :dimension]
        self._cells = self._grid["Connectivity"].reshape(self._grid.shape("Types")[0], -1)
        if dimension == 2:
            self._raster = Raster(self._points, self._cells)
            self._planes = [Plane(self._image, self._raster.extent, ("x", "y"))]

    def marks_any(self, name: str) -> bool:
        """Whether a field of ones and zeros has a zero."""
        return name in self.names and any(
            (self._grid[f"{part}/{name}"] < 1).any() for part in ("PointData", "CellData")
            if f"{part}/{name}" in self._grid)

    def draw(self, groups: list[Group]) -> Any:
        return self._curves(groups) if self.dimension == 1 else self._maps(groups)

    def _image(self, name: str) -> Array:
        if f"CellData/{name}" in self._grid:
            return self._raster.of_cells(self._grid[f"CellData/{name}"])
        return self._raster.of_nodes(self._grid[f"PointData/{name}"])

    def _curve(self, name: str) -> tuple[Array, Array]:
        x = self._points[:, 0]
        if f"CellData/{name}" in self._grid:
            ends = np.sort(x[self._cells], axis=1)
            order = np.argsort(ends[:, 0])
            return ends[order].ravel(), np.repeat(self._grid[f"CellData/{name}"][order], 2)
        order = np.argsort(x)
        return x[order], self._grid[f"PointData/{name}"][order]

    def _curves(self, groups: list[Group]) -> Any:
        figure, all_axes = panels(len(groups))
        for axes, group in zip(all_axes, groups):
            for name, title in group.titles.items():
                style = {"color": "black", "linestyle": "--"} if name.endswith("truth") else {}
                axes.plot(*self._curve(name), label=title, **style)
            axes.set(xlabel="x", ylabel=group.label)
            if len(group.titles) > 1:
                axes.legend()
            else:
                axes.set_title(*group.titles.values())
        return figure

    def _maps(self, groups: list[Group]) -> Any:
        columns, rows = sum(len(group.titles) for group in groups), len(self._planes)
        sizes = [(p.extent[1] - p.extent[0], p.extent[3] - p.extent[2]) for p in self._planes]
        shapes = np.clip([height / width for width, height in sizes], 0.3, 1.2)
        figure, all_axes = panels(columns * rows, columns,
                                  (2.3 if columns == 3 else 3.0) * shapes.mean() + 0.6 + 0.8 / rows)
        all_axes[0].get_gridspec().set_height_ratios(shapes)
        column = 0
        for group in groups:
            images = {name: [plane.image(name) for plane in self._planes] for name in group.titles}
            low, high = group.limits([image for each in images.values() for image in each])
            sharing = []
            for name, title in group.titles.items():
                all_axes[column].set_title(title)
                for row, plane in enumerate(self._planes):
                    axes = all_axes[row * columns + column]
                    shown = axes.imshow(images[name][row], group.colours, vmin=low, vmax=high,
                                        origin="lower", extent=plane.extent, interpolation="none")
                    axes.set(xlabel=plane.labels[0], ylabel=plane.labels[1])
                    axes.locator_params(nbins=4)
                    keep_shape(axes, *sizes[row])
                    sharing.append(axes)
                column += 1
            figure.colorbar(shown, ax=sharing, label=group.label, location="bottom", shrink=0.85,
                            aspect=18 * len(group.titles), pad=0.04 / rows).ax.locator_params(
                                nbins=4 * len(group.titles))
        return figure
