"""Unknown histories, and the state at the probes."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .drawing import (BLUE, GREY, RED, WIDTH, Axes, Plot, legend_below, outline, panels,
                      panels_with_strips, shortened)
from .results import Array, Arrays, Columns, centre_of, read_states
from .units import Units, with_unit
from .words import estimate_table, percent, point_label

MOST_HISTORIES = 8
MOST_PLACES = 12
MEDIAN_NOTE = " Heavy tails make the mean or the sd unreliable, so the median is drawn."


@dataclass
class Timeline:
    level: float
    units: Units
    last_reading: float | None  # none in a steady model

    def forecasts(self, times: Array) -> bool:
        return self.last_reading is not None and bool(
            times.max() > self.last_reading + 1e-6 * abs(self.last_reading))

    def mark(self, axes: Axes, times: Array) -> None:
        """Shades what lies past the last reading."""
        if self.forecasts(times):
            axes.axvspan(self.last_reading, times.max(), color="#f0f0f0", linewidth=0, zorder=0)
            axes.axvline(self.last_reading, color=GREY, linestyle=":", linewidth=1.2,
                         label="last reading")


def draw_band(axes: Axes, columns: Columns, centre: str, timeline: Timeline,
              zero: Array | float = 0.0) -> None:
    curves = {name: columns[name] - zero for name in ("lower", "upper", centre, "truth")
              if name in columns}
    kept = outline(*curves.values())
    t = columns["t"][kept]
    axes.fill_between(t, curves["lower"][kept], curves["upper"][kept], color=BLUE, alpha=0.3,
                      linewidth=0, label=f"{percent(timeline.level)} band")
    axes.plot(t, curves[centre][kept], ".-" if len(t) <= 15 else "-", color=RED, linewidth=1,
              label=f"posterior {centre}")
    if "truth" in curves:
        axes.plot(t, curves["truth"][kept], "k--", linewidth=1, label="truth")
    timeline.mark(axes, t)


def histories_plot(histories: dict[str, Arrays], timeline: Timeline) -> Plot:
    shown = {name: {column: stored[column] for column in stored.names()}
             for name, stored in list(histories.items())[:MOST_HISTORIES]}
    centre = centre_of(shown.values())
    figure, all_axes = panels(len(shown), 2, 3.2)
    figure.set_figwidth(WIDTH)
    for axes, (name, columns) in zip(all_axes, shown.items()):
        draw_band(axes, columns, centre, timeline)
        axes.set(xlabel=timeline.units.time_axis, ylabel=shortened(name))
    legend_below(figure, all_axes[0])
    caption = (f"At each time the band holds the history with probability "
               f"{percent(timeline.level)}. It widens where the sensors cannot feel the history, "
               "as just before the last reading.")
    caption += MEDIAN_NOTE * (centre == "median")
    if len(shown) < len(histories):
        caption += f" These are {len(shown)} of the {len(histories)} in histories.csv."
    return Plot("histories", "Histories", caption, figure)


def states_over_time(places: dict[str, Columns], centre: str, timeline: Timeline) -> Plot:
    figure, pairs = panels_with_strips(len(places), timeline.units.time_axis)
    for (main, strip), (label, place) in zip(pairs, places.items()):
        draw_band(main, place, centre, timeline)
        draw_band(strip, place, centre, timeline, place[centre])
        main.set_title(shortened(label))
    pairs[0][0].set_ylabel(timeline.units.value_axis("state"))
    pairs[0][1].set_ylabel(f"less the {centre}")
    legend_below(figure, pairs[0][0])
    forecasts = timeline.forecasts(next(iter(places.values()))["t"])
    return Plot("states", "Forecast" if forecasts else "The state over time",
                f"The state at the output times, with its {percent(timeline.level)} band."
                + " The shaded times lie past the last reading." * forecasts
                + f" The strip under each panel has the same less the {centre}, which shows a "
                "narrow band.", figure)


def states_at_one_time(places: dict[str, Columns], centre: str, timeline: Timeline) -> Plot:
    level, units, times = timeline.level, timeline.units, next(iter(places.values()))["t"]
    when = f", at {units.moment(times[0])}" * (timeline.last_reading is not None)
    title = ("Forecast" if timeline.forecasts(times) else "The state at points") + when
    figure, (axes,) = panels(1, height=1.2 + 0.25 * len(places))
    estimates = [(label, {name: float(values[0]) for name, values in place.items()})
                 for label, place in places.items()]
    at = {name: [each[name] for _, each in estimates] for name in estimates[0][1]}
    rows = np.arange(len(places))
    axes.hlines(rows, at["lower"], at["upper"], color=BLUE, linewidth=4, alpha=0.5,
                label=f"{percent(level)} interval")
    axes.plot(at[centre], rows, ".", color=RED, label=f"posterior {centre}")
    if "truth" in at:
        axes.plot(at["truth"], rows, "k|", markersize=8, label="truth")
    axes.set(xlabel=units.value_axis("state"), yticks=rows,
             yticklabels=[shortened(label) for label in places])
    axes.invert_yaxis()
    legend_below(figure, axes)
    return Plot("states", title, f"The state at each place, with its {percent(level)} interval.",
                figure, estimate_table([(label, each, units.value) for label, each in estimates],
                                       level, "place"))


def states_plot(path: Path, timeline: Timeline, name_at: Callable[[Array], str]) -> Plot:
    """`name_at` gives the name of a sensor at a place, or nothing."""
    tables, count = read_states(path, MOST_PLACES)
    points = np.array([[table[axis][0] for axis in "xyz" if axis in table] for table in tables])
    places = {name_at(point) or with_unit(point_label(point, np.abs(points).max()),
                                          timeline.units.length): table
              for point, table in zip(points, tables)}
    centre = centre_of(tables)
    plot = (states_over_time if len(tables[0]["t"]) > 1 else states_at_one_time)(
        places, centre, timeline)
    plot.caption += MEDIAN_NOTE * (centre == "median")
    if len(places) < count:
        plot.caption += f" These are {len(places)} of the {count:,} places in states.csv."
    return plot
