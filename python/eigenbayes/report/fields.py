"""Draws fields: as curves in 1D, as maps in 2D, and on slices in 3D."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .drawing import (GREY, RED, RISK_MAP, Axes, legend_below, logarithmic, panels, segments,
                      shortened)
from .flow import Flow
from .marks import SOURCES, STYLES, Mark, add_key, draw_marks, key_of, marks_note
from .mesh import Map, Mesh
from .raster import Raster
from .results import Array
from .scales import Group, Scale
from .slices import Slice, slices_through
from .units import Units, with_unit
from .words import coordinate, rounded

IN_PLANE = 0.01  # of the body's size: how near to a slice a mark must be to show on it
MOST_ON_A_LINE = 30
LINE_STYLES: dict[str, dict[str, Any]] = {
    "sensor": {"marker": "^", "color": "black"}, "existing": {"marker": "^", "color": GREY},
    **{kind: {**STYLES[kind], "markersize": 6, "markeredgecolor": "black", "markeredgewidth": 0.6}
       for kind in (*SOURCES, "direct")}}


@dataclass
class Plane:
    raster: Raster
    sample: Callable[[Map], Array]
    outline: Array  # segments
    axes: list[int]
    holds: Callable[[Array], bool]
    title: str = ""

    def image(self, field: Map) -> Array:
        values = self.sample(field)
        return self.raster.of_cells(values) if field.on_cells else self.raster.of_nodes(values)


def drawn_shape(width: float, height: float) -> float:
    """A panel's height over its width: the body's, within what a page has room for."""
    return float(np.clip(height / width, 0.3, 1.2))


def is_sliver(width: float, height: float) -> bool:
    return not (width < 6 * height and height < 6 * width)


def keep_shape(axes: Axes, width: float, height: float) -> bool:
    """Equal units on both axes, unless that would leave a sliver."""
    is_kept = not is_sliver(width, height)
    axes.set_aspect("equal" if is_kept else "auto")
    return is_kept


class Fields:
    """The fields of one result. In 3D the slices meet at `origin`, which `origin_name` explains."""

    def __init__(self, mesh: Mesh, units: Units, sites: list[Mark], origin: Array,
                 origin_name: str) -> None:
        self.mesh, self.units, self.sites, self.origin = mesh, units, sites, origin
        self._origin_name = origin_name

    def note(self, marks: list[Mark] | None = None) -> str:
        """What a caption must say of a figure that `draw` made with these marks."""
        if self.mesh.dimension == 1:
            kinds = {mark.kind for mark in self._on_a_line(marks or [])}
            return (" Triangles are sensors." * bool(kinds & {"sensor", "existing"})
                    + " Squares are direct readings of the field." * ("direct" in kinds)
                    + " Point sources are marked along the top." * bool(kinds & set(SOURCES))
                    + " A cross is one whose place is inferred." * ("inferred" in kinds)
                    + " A dotted line is the likeliest place of an extreme." * ("peak" in kinds))
        return (f" The slices go through {self._origin_name}." * (self.mesh.dimension == 3)
                + marks_note(self._seen(marks or []))
                + " Thin lines follow the flow." * (marks is not None and self.flow is not None))

    def draw(self, groups: list[Group], marks: list[Mark] | None = None) -> Any:
        """Without a list of marks, the fields are drawn bare of the flow too."""
        if self.mesh.dimension == 1:
            return self._curves(groups, marks or [])
        return self._maps(groups, marks or [], None if marks is None else self.flow)

    def draw_outline(self, axes: Axes) -> None:
        """Makes the axes an empty map of a 2D body."""
        self._frame(axes, self._planes[0], [], np.full(2, np.inf), False)

    @cached_property
    def flow(self) -> Flow | None:
        """Of a 2D model, unless it is at rest."""
        if self.mesh.dimension != 2 or "velocity_x" not in self.mesh.names:
            return None
        plane, spans = self._planes[0], self.mesh.high - self.mesh.low
        frame = np.array([1, drawn_shape(*spans)])
        u, v = (plane.image(self.mesh[f"velocity_{axis}"]) for axis in "xy")
        flow = Flow(u, v, plane.raster.extent, frame if is_sliver(*spans) else spans)
        return flow if flow.lines else None

    def _seen(self, marks: list[Mark]) -> list[Mark]:
        return [mark for mark in marks if any(plane.holds(mark.place) for plane in self._planes)]

    @cached_property
    def _planes(self) -> list[Plane]:
        mesh = self.mesh
        if mesh.dimension == 3:
            return [self._plane_of(each) for each in slices_through(mesh, self.origin)]
        return [Plane(Raster(mesh.points, mesh.cells), lambda field: field.values,
                      mesh.points[mesh.boundary.facets], [0, 1], lambda place: True)]

    def _plane_of(self, cut: Slice) -> Plane:
        corners, size = cut.corners.reshape(-1, 2), self.mesh.size
        level = with_unit(coordinate(rounded(cut.level, size), size), self.units.length)
        return Plane(Raster(corners, np.arange(len(corners)).reshape(-1, 3)), cut.sample,
                     cut.outline, cut.axes,
                     lambda place: bool(abs(place[cut.normal] - cut.level) < IN_PLANE * size),
                     f"{'xyz'[cut.normal]} = {level}")

    def _curve(self, name: str) -> tuple[Array, Array]:
        x, field = self.mesh.points[:, 0], self.mesh[name]
        if field.on_cells:
            ends = np.sort(x[self.mesh.cells], axis=1)
            order = np.argsort(ends[:, 0])
            return ends[order].ravel(), np.repeat(field.values[order], 2)
        order = np.argsort(x)
        return x[order], field.values[order]

    @staticmethod
    def _on_a_line(marks: list[Mark]) -> list[Mark]:
        """Sources and direct readings are counted apart, so that many sensors hide neither."""
        rows = [mark.kind if mark.kind in (*SOURCES, "direct") else "" for mark in marks]
        counts = Counter(rows)
        return [mark for mark, row in zip(marks, rows)
                if mark.kind in ("peak", *SOURCES) or counts[row] <= MOST_ON_A_LINE]

    def _curves(self, groups: list[Group], marks: list[Mark]) -> Any:
        figure, all_axes = panels(len(groups))
        for axes, group in zip(all_axes, groups):
            curves = {name: self._curve(name) for name in group.titles}
            for name, title in group.titles.items():
                style = {"color": "black", "linestyle": "--"} if name.endswith("truth") else {}
                # A legend leaves out labels that begin with an underscore.
                axes.plot(*curves[name], label=f" {title}", **style)
            scale = Scale(group, [values for _, values in curves.values()])
            axes.set(xlabel=self.units.space_axis("x"), ylabel=scale.label)
            axes.locator_params(axis="x", nbins=6)
            if any(mark.name and mark.kind != "peak" for mark in marks):
                axes.margins(y=0.3 if any(mark.kind in SOURCES for mark in marks) else 0.14)
            if scale.logarithmic:
                logarithmic(axes, "y")
            if group.limits:
                axes.set_ylim(scale.low - 0.03 * scale.high, 1.03 * scale.high)
            if len(group.titles) > 1:
                axes.legend()
            else:
                axes.set_title(*group.titles.values())
            self._mark_line(axes, self._on_a_line(marks), axes is all_axes[0])
        if key := key_of([mark for mark in self._on_a_line(marks) if mark.kind != "peak"]):
            # On axes of their own, which the curves' legends do not see.
            hidden = all_axes[0].inset_axes([0, 0, 1, 1], visible=False, in_layout=False)
            for kind, words in key.items():
                hidden.plot([], [], linestyle="", label=words, **LINE_STYLES[kind])
            legend_below(figure, hidden)
        return figure

    @staticmethod
    def _mark_line(axes: Axes, marks: list[Mark], with_names: bool) -> None:
        along = axes.get_xaxis_transform()
        are_few = sum(mark.kind in SOURCES for mark in marks) <= MOST_ON_A_LINE
        for mark in marks:
            if mark.kind == "peak":
                axes.axvline(mark.place[0], color=RED, linestyle=":", linewidth=1.2)
                continue
            is_source = mark.kind in SOURCES
            axes.plot(mark.place, [0.985 if is_source else 0.015], transform=along, clip_on=False,
                      linestyle="", gid=mark.kind, **LINE_STYLES[mark.kind])
            if with_names and (are_few or not is_source):
                axes.text(mark.place[0], 0.94 if is_source else 0.05, shortened(mark.name, 12),
                          transform=along, fontsize=7, rotation=90, ha="center",
                          va="top" if is_source else "bottom")

    def _layout(self, maps: int) -> tuple[Any, list[list[Axes]], list[Array]]:
        """The axes by map and plane, and about how large each plane's are, in points."""
        # Slices span the whole body, so that a small cut is seen as one.
        sizes = np.array([(self.mesh.high - self.mesh.low)[plane.axes] for plane in self._planes])
        shapes, planes = np.array([drawn_shape(*size) for size in sizes]), len(sizes)
        columns, rows = (planes, 1) if maps == 1 else (maps, planes)
        inches = {1: 4.0, 2: 4.0 if rows == 1 else 3.0}.get(columns, 2.3)
        height = inches * (shapes.max() if rows == 1 else shapes.mean()) + 0.7 + 0.8 / rows
        figure, all_axes = panels(columns * rows, columns, height)
        if rows > 1:
            all_axes[0].get_gridspec().set_height_ratios(shapes)
        return (figure, [all_axes[k::maps] for k in range(maps)],
                [72 * inches * np.array([1, shape]) for shape in shapes])

    def _maps(self, groups: list[Group], marks: list[Mark], flow: Flow | None) -> Any:
        planes, count = self._planes, sum(len(group.titles) for group in groups)
        figure, columns, rooms = self._layout(count)
        named, free = columns[len(groups[0].titles) - 1], iter(columns)
        for group in groups:
            fields = {name: self.mesh[name] for name in group.titles}
            images = {name: [plane.image(field) for plane in planes]
                      for name, field in fields.items()}
            scale = Scale(group, [image for each in images.values() for image in each])
            sharing = []
            for (name, title), column in zip(group.titles.items(), free):
                for axes, plane, image, room in zip(column, planes, images[name], rooms):
                    axes.imshow(image.clip(scale.low, scale.high), scale.colours, scale.norm,
                                origin="lower", extent=plane.raster.extent, interpolation="none")
                    axes.set_title(plane.title, fontsize=9)
                    if flow:
                        flow.draw(axes, GREY if group.colours == RISK_MAP else "white", 0.45, 0.45)
                    self._frame(axes, plane, marks, room, column is named)
                if count == 1 < len(planes):
                    figure.suptitle(title, fontsize=10)
                else:
                    column[0].set_title(f"{title}\n{planes[0].title}".rstrip())
                sharing += column
            scale.add_bar(figure, sharing, 4 * len(group.titles), shrink=0.85 if count > 1 else 0.5,
                          aspect=18 * len(group.titles) + 8 * (count == 1),
                          pad=0.05 / (len(planes) if count > 1 else 1) + 0.01)
        add_key(figure, columns[0][0], self._seen(marks))
        return figure

    def _frame(self, axes: Axes, plane: Plane, marks: list[Mark], room: Array,
               with_names: bool) -> None:
        low, high = self.mesh.low[plane.axes], self.mesh.high[plane.axes]
        segments(axes, plane.outline, colors="black", linewidths=0.8, clip_on=False)
        u, v = (self.units.space_axis("xyz"[axis]) for axis in plane.axes)
        axes.set(xlabel=u, ylabel=v, xlim=(low[0], high[0]), ylim=(low[1], high[1]))
        for axis, points in zip("xy", room):
            axes.locator_params(axis=axis, nbins=4 if points > 70 else 2, steps=[1, 2, 5, 10])
        for side in ("left", "bottom"):
            axes.spines[side].set_position(("outward", 4))
        is_true = keep_shape(axes, *(high - low))
        scale = room / (high - low)
        seen = [mark for mark in marks if plane.holds(mark.place)]
        draw_marks(axes, seen, np.array([mark.place[plane.axes] for mark in seen]),
                   (scale.min() if is_true else scale) if with_names else None)
