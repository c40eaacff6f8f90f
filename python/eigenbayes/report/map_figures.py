"""The figures of a posterior's fields: unknowns, states, probabilities and sections."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from .drawing import (BLUE, RED, SPREAD_MAP, Plot, faint_curves, legend_below, logarithmic, panels,
                      shortened)
from .fields import Fields
from .maps import Mapped
from .marks import Mark
from .results import Arrays, centre_of, spread
from .scales import Group
from .units import Units, labelled
from .words import percent, point_label

MOST_SECTIONS = 6
MOST_STATE_CURVES = 6
MOST_DRAWS = 1000
MAPS_IN_A_ROW = 3


def posterior_plot(name: str, title: str, fields: Fields, shown: Mapped, peaks: list[Mark]) -> Plot:
    mesh, prefix, unknown = fields.mesh, shown.prefix, shown.words
    marks = [*filter(shown.has, peaks), *fields.sites]
    note = fields.note(marks)
    if shown.has_heavy_tails(mesh):
        figure = fields.draw([
            Group({f"{prefix}latent_mean": "Latent mean"}, f"{shortened(unknown)} before the link"),
            Group({f"{prefix}latent_sd": "Latent sd"}, "standard deviation", SPREAD_MAP),
            Group({f"{prefix}mean_reliable": "Reliable mean"}, "1 if so", SPREAD_MAP)], marks)
        return Plot(name, title, f"Heavy tails make the mean and the sd of the {unknown} "
                    "unreliable where the last panel is 0. The field before the link is shown "
                    f"instead, whose mean is close to its median.{note}", figure)
    titles = {"truth": "Truth"} if f"{prefix}truth" in mesh.names else {}
    caption = (f"The true {unknown} and the posterior mean, on one scale" if titles
               else f"The posterior mean of the {unknown}")
    figure = fields.draw([shown.values({**titles, "mean": "Posterior mean"}),
                          shown.spread("Posterior sd")], marks)
    if mesh.has_zero(f"{prefix}sd_reliable"):
        note += (f" Heavy tails make the sd unreliable in places, which {prefix}sd_reliable in "
                 "fields.hdf marks.")
    return Plot(name, title, f"{caption}, and the posterior standard deviation, which says how "
                f"uncertain each point is.{note}", figure)


def state_plot(fields: Fields, state: Mapped, peaks: list[Mark]) -> Plot:
    when = "" if state.time is None else f" at {fields.units.moment(state.time)}"
    return posterior_plot(state.prefix.rstrip("_"), f"The state{when}", fields, state, peaks)


def state_profiles(fields: Fields, states: list[Mapped], peaks: list[Mark]) -> Plot:
    """In 1D, several times share a figure."""
    shown, units = [states[k] for k in spread(len(states), MOST_STATE_CURVES)], fields.units
    marks = [*(peak for peak in peaks if any(state.has(peak) for state in shown)), *fields.sites]
    figure = fields.draw([
        Group({state.prefix + part: units.moment(state.time or 0) for state in shown},
              units.value_axis(f"posterior {part}")) for part in ("mean", "sd")], marks)
    return Plot("state_profiles", "The state along the body", "The state's posterior mean and "
                f"standard deviation, at {len(shown)} of the output times.{fields.note(marks)}",
                figure)


def exceedance_plots(fields: Fields, chances: Group, peaks: list[Mark]) -> Iterator[Plot]:
    titles = list(chances.titles.items())
    for first in range(0, len(titles), MAPS_IN_A_ROW):
        row = dict(titles[first:first + MAPS_IN_A_ROW])
        marks = [peak for peak in peaks if list(row) == [f"probability_{peak.name}"]]
        marks += fields.sites
        yield Plot("exceedance" + f"_{first // MAPS_IN_A_ROW + 1}" * (first > 0),
                   "Where the limit may be passed", "The probability that each point by itself "
                   f"passes the limit.{fields.note(marks)}",
                   fields.draw([replace(chances, titles=row)], marks))


def sections_plot(sections: list[Arrays], field: Mapped, level: float, units: Units) -> Plot:
    shown = sections[:MOST_SECTIONS]
    figure, all_axes = panels(len(shown), 3 if len(shown) == 3 else 2, 3.2)
    centre = centre_of(shown)
    for axes, section in zip(all_axes, shown):
        distance, points = section["distance"], section["points"]
        draws = section.part("draws", np.s_[:MOST_DRAWS])
        if len(draws) > 0:
            faint_curves(axes, distance, draws, f"{len(draws):,} draws")
        axes.fill_between(distance, section["lower"], section["upper"], color=BLUE, alpha=0.2,
                          linewidth=0, zorder=2, label=f"{percent(level)} band")
        axes.plot(distance, section["lower"], distance, section["upper"], color=BLUE, linewidth=0.6)
        axes.plot(distance, section[centre], color=RED, label=f"posterior {centre}")
        if "truth" in section:
            axes.plot(distance, section["truth"], "k--", label="truth")
        ends = [point_label(points[k], distance[-1]) for k in (0, -1)]
        axes.set_title((" to\n" if points.shape[1] == 3 else " to ").join(ends), fontsize=9)
        axes.set(xlabel=units.space_axis("distance along the section"),
                 ylabel=labelled(shortened(field.words), field.unit))
        axes.locator_params(axis="x", nbins=5)
        if field.is_positive and (section["lower"] > 0).any() and not (section["lower"] <= 0).any():
            logarithmic(axes, "y")
    legend_below(figure, all_axes[0])
    caption = ("The posterior along straight lines, by default the domain's principal axes. At "
               f"each point the band holds the {field.words} with probability {percent(level)}.")
    if centre == "median":
        caption += " Heavy tails make the mean or the sd unreliable, so the line is the median."
    if len(shown) < len(sections):
        caption += f" These are the first {len(shown)} of the {len(sections)} in result.h5."
    return Plot("sections", "Sections", caption, figure)
