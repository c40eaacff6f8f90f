"""The body as a whole: a 3D part's shaded surface, and the named parts of a boundary."""

# mypy: disable-error-code="import"

from dataclasses import replace
from functools import cached_property
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.colors import to_rgba_array

from .drawing import (SPREAD_MAP, VALUE_MAP, WIDTH, Axes, Plot, legend_below, panels, segments,
                      shortened)
from .fields import Fields, keep_shape
from .marks import Mark, add_key, draw_marks, key_of, list_key, marks_note
from .mesh import Map
from .scales import Group, Scale
from .shading import View, eye_towards
from .surface import Surface
from .units import labelled, with_unit
from .viewer import Layer, scene
from .words import number

PLAIN = "#c8ccd0"
PART_COLOURS = ("#e69f00", "#0072b2", "#009e73", "#cc79a7", "#56b4e9", "#f0e442", "#d55e00",
                "#6a51a3", "#8c510a", "#555555")
BOUNDARY_TITLE = "Boundary conditions"
FLOW_COLOUR = "#33475b"
# Shading cannot be seen on the dark ends of the flat maps' colours.
LIGHTER = {VALUE_MAP: "RdYlBu_r", SPREAD_MAP: "GnBu"}


def lightened(group: Group) -> Group:
    if group.colours not in LIGHTER:
        return group
    return replace(group, colours=LIGHTER[group.colours], colour_range=(0.13, 0.96))


def part_colours(labels: list[str]) -> list[str]:
    colours = cycle(PART_COLOURS)
    return [PLAIN if label.startswith("rest: ") else next(colours) for label in labels] or [PLAIN]


def name_parts(figure: Any, axes: Axes, labels: list[str], marks: list[Mark]) -> None:
    for label, colour in zip(labels, part_colours(labels)):
        axes.fill([], [], color=colour, label=" " + shortened(label))
    list_key(axes, marks)
    if labels or key_of(marks):
        legend_below(figure, axes)


class Part:
    """A 3D body, seen from the side of the slices' origin and from the opposite one."""

    def __init__(self, fields: Fields, marks: list[Mark]) -> None:
        self._mesh, self._units, self._marks = fields.mesh, fields.units, marks
        self._surface = Surface.of(fields.mesh)
        self._eye = eye_towards(self._surface, fields.origin)
        self._note = marks_note(marks)

    @cached_property
    def _views(self) -> list[View]:
        return [View(self._surface, eye) for eye in (self._eye, -self._eye)]

    def _panels(self) -> tuple[Any, list[Axes], float]:
        """Also the width of a picture, in inches."""
        width, height = self._views[0].spans
        inches = min(WIDTH / 2 - 0.2, 4 * width / height)
        figure, all_axes = panels(2, height=inches * height / width + 1.1)
        return figure, all_axes, inches

    def _hollow(self) -> str:
        return " Hollow marks lie inside or behind." * bool(self._marks)

    def paint(self, axes: Axes, group: Group, inches: float | None, side: int = 0) -> Scale:
        """With the group's first map."""
        field = self._surface.sample(self._mesh[next(iter(group.titles))])
        scale, view = Scale(lightened(group), [field.values]), self._views[side]
        colours = scale.colours.with_extremes(bad=PLAIN)(scale.shares(view.image(field)))
        view.draw(axes, colours, self._marks, inches)
        return scale

    def _parts_figure(self) -> Any:
        figure, all_axes, inches = self._panels()
        labels = self._mesh.boundary.labels
        palette = to_rgba_array(part_colours(labels))
        for axes, view in zip(all_axes, self._views):
            parts = np.nan_to_num(view.image(Map(self._surface.parts, True))).astype(int)
            view.draw(axes, palette[parts], self._marks, inches if axes is all_axes[0] else None)
        name_parts(figure, all_axes[0], labels, self._marks)
        return figure

    def boundary_plot(self) -> Plot:
        return Plot("boundary", BOUNDARY_TITLE, "The named parts of the surface, "
                    f"from two opposite sides.{self._note}{self._hollow()}", self._parts_figure())

    def plot(self, groups: list[Group], title: str = "The part") -> Plot:
        """Each group has one map. The figure has the first, and the view on a screen has all."""
        layers = [Layer(text, self._mesh[name], lightened(group))
                  for group in groups for name, text in group.titles.items()]
        labels = self._mesh.boundary.labels
        if groups:
            figure, all_axes, inches = self._panels()
            scale = self.paint(all_axes[0], groups[0], inches)
            self.paint(all_axes[1], groups[0], None, 1)
            scale.add_bar(figure, all_axes, 7, shrink=0.5, aspect=30, pad=0.02)
            figure.suptitle(layers[0].title, fontsize=10)
            add_key(figure, all_axes[0], self._marks)
        else:
            figure = self._parts_figure()
        parts = dict(zip(labels, part_colours(labels)))
        return Plot("part", title, f"The surface from two opposite sides.{self._note}"
                    f"{self._hollow()}", figure,
                    scene=lambda: scene(self._surface, layers, (BOUNDARY_TITLE, parts), PLAIN,
                                        self._marks, self._eye, self._units))


def draw_flow(figure: Any, axes: Axes, fields: Fields) -> str:
    """Returns what a caption must say of it."""
    flow, units = fields.flow, fields.units
    if flow is None:
        return ""
    unit = f"{units.length}/{units.time}" * bool(units.length and units.time)
    flow.draw(axes, FLOW_COLOUR, 0.8, 0.7)
    if flow.is_even:
        speed = with_unit(number(flow.fastest), unit)
        return f" Thin lines follow the flow, whose speed is {speed}."
    scale = Scale(Group({}, labelled("speed", unit), "BuPu", colour_range=(0, 0.45)), [flow.speed])
    image = axes.imshow(flow.speed, scale.colours, scale.norm, origin="lower", extent=flow.extent,
                        interpolation="none")
    axes.use_sticky_edges = False
    figure.colorbar(image, ax=axes, label=scale.label, shrink=0.7)
    return " Thin lines follow the flow, and the shade is its speed."


def outline_plot(fields: Fields, marks: list[Mark], name: str = "boundary",
                 title: str = BOUNDARY_TITLE) -> Plot:
    """A 2D body's boundary, coloured by its parts."""
    mesh, boundary = fields.mesh, fields.mesh.boundary
    width, height = mesh.high - mesh.low
    tall = float(np.clip(5 * height / width, 1.2, 3.6))
    figure, (axes,) = panels(1, height=tall + 1.0)
    flow_note = draw_flow(figure, axes, fields)
    if flow_note or key_of(marks):
        figure.set_size_inches(7.5, 1.15 * tall + 1.1)
    colours = to_rgba_array(part_colours(boundary.labels))
    segments(axes, mesh.points[boundary.facets], colors=colours[boundary.parts], linewidths=3)
    axes.autoscale_view()
    axes.set(xlabel=fields.units.space_axis("x"), ylabel=fields.units.space_axis("y"))
    axes.locator_params(nbins=6)
    scale = 65 * np.array([5 / width, tall / height])
    draw_marks(axes, marks, np.array([mark.place for mark in marks]),
               scale.min() if keep_shape(axes, width, height) else scale)
    name_parts(figure, axes, boundary.labels, marks)
    return Plot(name, title, "The body's outline"
                + ", in its named parts" * boundary.has_parts
                + f".{marks_note(marks)}{flow_note}", figure)
