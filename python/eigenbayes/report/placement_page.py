"""The page of a placement: the chosen places, and what each sensor gains."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from .answers import Answer, Finding, problem_of
from .contents import Contents
from .cost_figures import cost_plots
from .drawing import BLUE, Plot, faint_curves, legend_below, logarithmic, panels, shortened
from .fields import Fields
from .maps import unknown_fields
from .marks import Mark, draw_marks, marks_note, sensor_marks
from .mesh import Mesh
from .part_figures import Part, outline_plot
from .results import Arrays, Summary, read_unknowns
from .sites import Sources
from .units import Units, labelled, with_unit
from .words import Table, coordinate, counted, number

TITLE = "The chosen places"
WIDE = 5  # the ratio of a range's ends from which it is drawn in logarithms


def gain_plot(stored: Arrays, label: str) -> Plot:
    figure, (axes,) = panels(1, height=3.6)
    sd, random = stored["sd"], stored["random_sd"]
    counts = np.arange(len(sd))
    if len(random) > 0:
        faint_curves(axes, counts, random, f"{len(random):,} random layouts")
    axes.plot(counts, sd, "o-" if len(sd) <= 40 else "-", color=BLUE, linewidth=2,
              label="the chosen sensors")
    axes.set(xlabel="sensors added", ylabel=label)
    axes.locator_params(axis="x", integer=True)
    if 0 < WIDE * sd.min() < sd.max():
        logarithmic(axes, "y")
    legend_below(figure, axes)
    return Plot("gain", "What each sensor gains", "The standard deviation that the goal is "
                "expected to have, as the sensors are added in the order of the table. They are "
                "chosen as a set, so the first few need not be the best few. Where the "
                "curve levels off, further sensors bring little.", figure)


def line_plot(fields: Fields, marks: list[Mark]) -> Plot:
    figure, (axes,) = panels(1, height=1.6)
    mesh = fields.mesh
    axes.plot([mesh.low[0], mesh.high[0]], [0, 0], color=BLUE, linewidth=8, alpha=0.4,
              solid_capstyle="butt")
    axes.set(xlabel=fields.units.space_axis("x"), yticks=[], ylim=(-1, 1))
    axes.spines["left"].set_visible(False)
    axes.locator_params(axis="x", nbins=6)
    draw_marks(axes, marks, np.array([[mark.place[0], 0] for mark in marks]),
               72 * np.array([5 / mesh.size, 0.5]))
    return Plot("placement", TITLE, f"The body as a line.{marks_note(marks)}", figure)


def placement_contents(folder: Path, summary: Summary) -> Contents:
    arrays, units, placement = Arrays(folder / "result.h5"), Units.of(summary), summary["placement"]
    stored, mesh = arrays.group("placement"), Mesh(folder, arrays, summary["dimension"])
    points, names = stored["points"].reshape(-1, mesh.dimension), stored.labels("names")
    marks = sensor_marks(points, names)
    if "existing" in stored:
        marks += sensor_marks(stored["existing"].reshape(-1, mesh.dimension), [], "existing")
    marks += Sources(arrays).marks()
    fields = Fields(mesh, units, marks, points[0], f"the first sensor, {names[0]}")
    field = next(iter(unknown_fields(mesh, summary, read_unknowns(folder, summary))), None)
    if field is not None and placement["goal"] in ("field", field.of):
        goal, unit = f"the {field.words}", field.unit
        meaning = "Root mean square over the body"
    else:
        goal, unit, meaning = f"“{placement['goal']}”", units.of_functional(placement), ""

    answer = Answer(f"Where to put {counted(len(points), 'sensor')} in {problem_of(summary)}")
    existing = placement["existing"]
    before = f"the {counted(existing, 'existing sensor')} alone" if existing else "no sensors"
    answer.findings.append(Finding(
        f"Expected sd of {goal}", meaning, with_unit(number(placement["sd"]), unit),
        [f"With {before}: {with_unit(number(placement['sd_before']), unit)}"]))
    answer.method.append(f"The places were chosen from {number(placement['candidates'])} "
                         "candidates. No readings were used.")
    table = Table(["sensor", *map(units.space_axis, "xyz"[:mesh.dimension]),
                   labelled("sd once added", unit)],
                  [[name, *(coordinate(x, mesh.size) for x in point), number(sd)]
                   for name, point, sd in zip(names, points, stored["sd"][1:], strict=True)])

    def places_plot() -> Plot:
        groups = [] if field is None else [
            replace(field.spread(f"Expected sd of the {field.words}"), logarithmic=False)]
        if mesh.dimension == 3:
            return Part(fields, marks).plot(groups, TITLE)
        if groups:
            return Plot("placement", TITLE, "How uncertain each point is expected to be once all "
                        f"sensors are read.{fields.note(marks)}", fields.draw(groups, marks))
        return (line_plot(fields, marks) if mesh.dimension == 1
                else outline_plot(fields, marks, "placement", TITLE))

    def plots() -> Iterator[Plot]:
        yield replace(places_plot(), table=table)
        yield gain_plot(stored, labelled(f"sd of {shortened(goal)}", unit))

    return Contents(answer, plots(), (), cost_plots(folder, summary, arrays))
