"""Unknown histories, and the state at the probes."""

from pathlib import Path

import numpy as np

from .drawing import (BLUE, RED, WIDTH, Axes, Plot, legend_below, outline, panels,
                      panels_with_strips, shortened)
from .results import Array, Arrays, read_states
from .words import estimate_table, percent, point_label

MOST_HISTORIES = 8
MOST_PLACES = 9
MEDIAN_NOTE = " Heavy tails make the mean or the sd unreliable, so the median is drawn."

Columns = dict[str, Array]


def centre_of(tables: list[Columns]) -> str:
    is_heavy = any("sd_reliable" in each and (each["sd_reliable"] == 0).any() for each in tables)
    return "median" if is_heavy else "mean"


def draw_band(axes: Axes, columns: Columns, centre: str, level: float,
              zero: Array | float = 0.0) -> None:
    curves = {name: columns[name] - zero for name in ("lower", "upper", centre, "truth")
              if name in columns}
    kept = outline(*curves.values())
    t = columns["t"][kept]
    axes.fill_between(t, curves["lower"][kept], curves["upper"][kept], color=BLUE, alpha=0.3,
                      linewidth=0, label=f"{percent(level)} band")
    axes.plot(t, curves[centre][kept], ".-" if len(t) <= 15 else "-", color=RED, linewidth=1,
              label=f"posterior {centre}")
    if "truth" in curves:
        axes.plot(t, curves["truth"][kept], "k--", linewidth=1, label="truth")


def histories_plot(histories: dict[str, Arrays], level: float) -> Plot:
    shown = {name: {column: stored[column] for column in stored.names()}
             for name, stored in list(histories.items())[:MOST_HISTORIES]}
    centre = centre_of(list(shown.values()))
    figure, all_axes = panels(len(shown), 2, 3.2)
    figure.set_figwidth(WIDTH)
    for axes, (name, columns) in zip(all_axes, shown.items()):
        draw_band(axes, columns, centre, level)
        axes.set(xlabel="time t", ylabel=shortened(name))
    legend_below(figure, all_axes[0])
    caption = (f"At each time the band holds the history with probability {percent(level)}. It "
               "widens where the sensors cannot feel the history, as just before the last reading.")
    caption += MEDIAN_NOTE * (centre == "median")
    if len(shown) < len(histories):
        caption += f" These are {len(shown)} of the {len(histories)} in histories.csv."
    return Plot("histories", "Histories", caption, figure)


def states_over_time(places: dict[str, Columns], centre: str, level: float) -> Plot:
    figure, pairs = panels_with_strips(len(places))
    for (main, strip), (label, place) in zip(pairs, places.items()):
        draw_band(main, place, centre, level)
        draw_band(strip, place, centre, level, place[centre])
        main.set_title(f"at {label}")
    pairs[0][0].set_ylabel("state")
    pairs[0][1].set_ylabel(f"less the {centre}")
    legend_below(figure, pairs[0][0])
    return Plot("states", "The state over time", "The state at the output times, with its "
                f"{percent(level)} band. The strip under each panel has the same less the "
                f"{centre}, which shows a narrow band.", figure)


def states_at_one_time(places: dict[str, Columns], centre: str, level: float, when: str) -> Plot:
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
    axes.set(xlabel="state", yticks=rows, yticklabels=list(places))
    axes.invert_yaxis()
    legend_below(figure, axes)
    return Plot("states", f"The state at points{when}", "The state at each place, with its "
                f"{percent(level)} interval.", figure, estimate_table(estimates, level, "place"))


def states_plot(path: Path, level: float, has_time: bool) -> Plot:
    tables, count = read_states(path, MOST_PLACES)
    points = np.array([[table[axis][0] for axis in "xyz" if axis in table] for table in tables])
    places = {point_label(point, np.abs(points).max()): table
              for point, table in zip(points, tables)}
    centre, times = centre_of(tables), tables[0]["t"]
    plot = (states_over_time(places, centre, level) if len(times) > 1 else
            states_at_one_time(places, centre, level, f", at t = {times[0]:g}" * has_time))
    plot.caption += MEDIAN_NOTE * (centre == "median")
    if len(places) < count:
        plot.caption += f" These are {len(places)} of the {count:,} places in states.csv."
    return plot
