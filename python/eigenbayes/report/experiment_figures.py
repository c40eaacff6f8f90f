"""The state's readings and residuals in several experiments, each kept apart from the others."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .data_figures import RESIDUAL, Readings
from .drawing import (BLUE, GREY, RED, SIGNED_MAP, VALUE_MAP, Plot, even_panels, finite_range,
                      legend_below, panels, shortened)
from .experiments import Experiment, chosen, fit_of, joined, places_of, root_mean_square
from .fields import Fields, drawn_shape
from .marks import Mark, add_key, draw_marks, marks_note
from .results import Array
from .sites import Sources
from .units import Units
from .words import Table, number

MOST_PANELS = 9
MOST_NAMED = 20
MOST_TABLE_ROWS = 30
THINNED = " Of very many readings, the dots are a random share and those that fit worst."


def maps_of(shown: list[Experiment], fields: Fields, sources: Sources, column: str, label: str,
            **colours: Any) -> tuple[Any, str]:
    """A map of one column for each experiment, and what a caption must say of its marks."""
    width, height = fields.mesh.high - fields.mesh.low
    inches = 3.8 if len(shown) in (1, 2, 4) else 2.5
    figure, all_axes = even_panels(len(shown), inches * drawn_shape(width, height) + 0.8)
    marks: list[Mark] = []
    is_thinned = False
    for axes, experiment in zip(all_axes, shown):
        readings, own = Readings(experiment.columns, fields.units), sources.of(experiment)
        style: dict[str, Any] = {**readings.style, "s": 1.8 * readings.style["s"]}
        if len(readings.rows) <= 200:
            style.update(edgecolors=GREY, linewidths=0.4)
        dots = axes.scatter(readings["x"], readings["y"], c=readings[column], clip_on=False,
                            zorder=3, **style, **colours)
        fields.draw_outline(axes)
        draw_marks(axes, own, np.array([mark.place for mark in own]), None)
        axes.set_title(shortened(experiment.title))
        marks += own
        is_thinned = is_thinned or bool(readings.note)
    figure.colorbar(dots, ax=all_axes, label=label, shrink=0.8, aspect=15 + 2 * len(shown))
    add_key(figure, all_axes[0], marks)
    return figure, marks_note(marks) + THINNED * is_thinned


def map_plots(experiments: list[Experiment], fields: Fields, sources: Sources) -> Iterator[Plot]:
    shown, choice = chosen(experiments, MOST_PANELS)
    columns = joined(shown)
    low, high = finite_range(columns["value"])
    figure, note = maps_of(shown, fields, sources, "value", fields.units.value_axis("reading"),
                           cmap=VALUE_MAP, vmin=low, vmax=high)
    yield Plot("data", "Data", "Each experiment's readings at their places, on one scale."
               + note + choice, figure)
    reach = Readings(columns, fields.units).reach
    figure, note = maps_of(shown, fields, sources, "residual", RESIDUAL, cmap=SIGNED_MAP,
                           vmin=-reach, vmax=reach)
    yield Plot("residual_maps", "Residuals by place", "Reading less prediction in each experiment, "
               "in units of the noise σ. A place that has one colour in all of them points to "
               f"its sensor, or to the model near it.{note}{choice}", figure)


def abscissa(experiment: Experiment, own: list[Mark], units: Units) -> tuple[Array, str]:
    """What the readings are best drawn against, and its label."""
    places = places_of(experiment.columns)
    if places.shape[1] == 1:
        return places[:, 0], units.space_axis("x")
    if len(own) == 1:
        return (np.linalg.norm(places - own[0].place, axis=1),
                units.space_axis("distance from the source"))
    if experiment.has_several_times:
        return experiment.columns["t"], units.time_axis
    return np.arange(len(places)), "index of the reading"


def profile_plot(experiments: list[Experiment], units: Units, sources: Sources) -> Plot:
    """For readings that one map cannot show: those in 1D, in 3D or at a few times."""
    shown, choice = chosen(experiments, MOST_PANELS)
    figure, all_axes = even_panels(len(shown), 2.6)
    marks: list[Mark] = []
    is_thinned = False
    for axes, experiment in zip(all_axes, shown):
        readings, own = Readings(experiment.columns, units), sources.of(experiment)
        along, label = abscissa(experiment, own, units)
        along = along[readings.rows]
        axes.scatter(along, readings["value"], color=BLUE, label="readings", **readings.style)
        axes.scatter(along, fit_of(experiment.columns)[readings.rows], color=RED, marker="+",
                     label="fit", **{**readings.style, "linewidths": 0.8})
        if len(readings.coordinates) == 1:
            for mark in own:
                axes.axvline(mark.place[0], color=GREY, linestyle="--", linewidth=0.8)
            marks += own
        axes.set(title=shortened(experiment.title), xlabel=label,
                 ylabel=units.value_axis("reading"))
        axes.locator_params(nbins=5)
        is_thinned = is_thinned or bool(readings.note)
    legend_below(figure, all_axes[0])
    return Plot("data", "Data", "Each experiment's readings and the fit."
                + " A dashed line is a point source." * bool(marks)
                + " A panel has all of its experiment's times."
                * any(each.has_several_times for each in shown)
                + THINNED * is_thinned + choice, figure)


def data_plots(experiments: list[Experiment], fields: Fields, sources: Sources) -> Iterator[Plot]:
    if fields.mesh.dimension == 2 and not any(each.has_several_times for each in experiments):
        yield from map_plots(experiments, fields, sources)
    else:
        yield profile_plot(experiments, fields.units, sources)


def experiment_table(experiments: list[Experiment], units: Units) -> Table:
    shown, _ = chosen(experiments, MOST_TABLE_ROWS)
    title = ("experiment" if len(shown) == len(experiments)
             else f"{len(shown)} of {len(experiments):,} experiments: the first and the worst")
    return Table([title, "readings", units.value_axis("rms residual"), "rms residual / σ"],
                 [[each.title, number(len(each.columns["value"])),
                   number(root_mean_square(each.columns["value"] - fit_of(each.columns)), 2),
                   f"{each.misfit:.2f}"] for each in shown])


def experiments_plot(experiments: list[Experiment], units: Units) -> Plot:
    counts = [len(each.columns["value"]) for each in experiments]
    positions = np.arange(1, len(experiments) + 1)
    # Each experiment's readings are spread in their order, so that they do not hide each other.
    along = np.concatenate([k + 0.6 * ((np.arange(count) + 0.5) / count - 0.5)
                            for k, count in zip(positions, counts)])
    readings = Readings(joined(experiments), units)
    figure, (each_one, misfits) = panels(2, height=3.0)
    each_one.scatter(along[readings.rows], readings["residual"], **readings.style)
    each_one.axhline(0, color=GREY, linewidth=0.8)
    each_one.set_ylabel(RESIDUAL)
    misfits.plot(positions, [each.misfit for each in experiments], "o", color=RED,
                 markersize=5 if len(experiments) <= MOST_NAMED else 2.5)
    misfits.axhline(1, color=GREY, linewidth=0.8)
    misfits.set(ylabel=f"rms {RESIDUAL}", ylim=(0, 1.1 * misfits.get_ylim()[1]))
    for axes in (each_one, misfits):
        if len(experiments) <= MOST_NAMED:
            names = [shortened(each.title, 14) for each in experiments]
            is_tight = len(names) * (max(map(len, names)) + 1) > 48
            axes.set_xticks(positions, names, rotation=90 * is_tight)
            axes.set(xlabel="experiment", xlim=(0.5, len(names) + 0.5))
        else:
            axes.set_xlabel("experiment, in the case's order")
            axes.locator_params(axis="x", integer=True)
    return Plot("experiments", "Fit of each experiment", "Each experiment's residuals in units of "
                "the noise σ, and their root mean square. One far above 1 disagrees with the model "
                f"or with the other experiments.{readings.note}", figure,
                experiment_table(experiments, units))
