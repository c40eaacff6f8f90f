"""Each sensor's fit and residuals over time."""

from collections.abc import Iterator

import numpy as np

from .drawing import (BLUE, GREY, RED, SIGNED_MAP, WIDTH, Plot, legend_below, outline, panels,
                      panels_with_strips, shortened)
from .experiments import (FIRST_FEW, Experiment, choice_note, first_and_worst, fit_of, joined,
                          places_of)
from .results import Array, spread
from .units import Units, labelled, with_unit
from .words import Table, number, point_label

MOST_PANELS = 12
MOST_TABLE_ROWS = 100
MOST_MAP_ROWS = 400
MOST_MAP_LABELS = 50
MOST_MAP_COLUMNS = 200
MAP_REACH = 4
NAME_LENGTH = 32


class Sensors:
    """The readings, by sensor. If `are_several`, a sensor's name begins with its experiment's."""

    def __init__(self, experiments: list[Experiment], names: list[str], units: Units,
                 are_several: bool) -> None:
        data = joined(experiments)
        self.units = units
        self.of_row = data["sensor"]
        self.counts = np.bincount(self.of_row)
        self.present = np.flatnonzero(self.counts)
        self.t = data["t"] if "t" in data else np.zeros(len(self.of_row))
        self.values, self.residuals = data["value"], data["residual"]
        self._offsets = data["offset"] if "offset" in data else None
        self.fit, self._points = fit_of(data), places_of(data)
        self._length = float(np.abs(self._points).max())
        self.are_named = bool(names) and any(names[k] for k in self.present)
        self._names = names if self.are_named else []
        self._titles = {int(k): each.title for each in experiments if are_several
                        for k in np.unique(each.columns["sensor"])}
        self._first = FIRST_FEW * are_several
        self._order = np.lexsort((self.t, self.of_row))
        self._ends = np.cumsum(self.counts)
        self._misfits = self._root_mean_squares(self.residuals)

    def _root_mean_squares(self, values: Array) -> Array:
        return np.asarray(np.sqrt(np.bincount(self.of_row, values**2) / np.maximum(self.counts, 1)))

    def rows(self, sensor: int) -> Array:
        """In the order of time."""
        end = int(self._ends[sensor])
        return np.asarray(self._order[end - self.counts[sensor]:end])

    def place(self, sensor: int) -> str:
        return point_label(self._points[self.rows(sensor)[0]], self._length)

    def name(self, sensor: int, length: int | None = None) -> str:
        """To fit a length, the experiment's name gives way first."""
        own = (self._names and self._names[sensor]
               or with_unit(f"at {self.place(sensor)}", self.units.length))
        title = self._titles.get(sensor, "")
        if length is None:
            return f"{title}: {own}" if title else own
        title = shortened(title, max(length - len(own) - 2, length // 3))
        return shortened(f"{title}: {own}" if title else own, length)

    def name_at(self, point: Array) -> str:
        """That of a named sensor at this place, if there is one. A name that experiments give to
        different places comes with the experiment's."""
        named = [int(k) for k in self.present if self._names and self._names[k]]
        firsts = self._order[(self._ends - self.counts)[named]]
        gaps = dict(zip(named, np.abs(self._points[firsts] - point).max(axis=1)))
        there = [k for k in named if gaps[k] <= 1e-6 * self._length]
        if not there:
            return ""
        nearest = min(there, key=gaps.__getitem__)
        elsewhere = {self._names[k] for k in gaps.keys() - there}
        return self.name(nearest) if self._names[nearest] in elsewhere else self._names[nearest]

    def worst(self, most: int) -> Array:
        """Those that fit worst, in their own order. Of several experiments, the first few too."""
        return np.asarray(
            self.present[first_and_worst(self._misfits[self.present], most, self._first)])

    def note(self, shown: int) -> str:
        """What a caption must say of the choice of `worst`."""
        count = len(self.present)
        if self._first:
            return choice_note(shown, count, "sensors of the experiments")
        return f" These are the {shown} of {count:,} that fit worst." * (shown < count)

    def table(self) -> Table:
        shown, count = self.worst(MOST_TABLE_ROWS), len(self.present)
        title = ("sensor" if len(shown) == count
                 else f"{len(shown)} of {count:,} sensors: the first and the worst" if self._first
                 else f"the {len(shown)} of {count:,} sensors that fit worst")
        gaps = self._root_mean_squares(self.values - self.fit)
        columns = {title: [self.name(k) for k in shown]}
        if self._names:
            columns[self.units.space_axis("place")] = [self.place(k) for k in shown]
        columns["readings"] = [number(int(self.counts[k])) for k in shown]
        if self._offsets is not None:
            columns[labelled("offset", self.units.value)] = [
                number(self._offsets[self.rows(k)[0]], 2) for k in shown]
        columns[self.units.value_axis("rms residual")] = [number(gaps[k], 2) for k in shown]
        columns["rms residual / σ"] = [f"{self._misfits[k]:.2f}" for k in shown]
        return Table(list(columns), [list(row) for row in zip(*columns.values())])


def fit_plot(sensors: Sensors) -> Plot:
    shown = sensors.worst(MOST_PANELS)
    figure, pairs = panels_with_strips(len(shown), sensors.units.time_axis)
    is_thinned = False
    for (main, strip), sensor in zip(pairs, shown):
        rows = sensors.rows(sensor)
        t, values, fit = sensors.t[rows], sensors.values[rows], sensors.fit[rows]
        kept, line = outline(values - fit), outline(fit)
        is_thinned = is_thinned or len(kept) < len(rows)
        dots = {"color": BLUE, "markersize": 4 if len(kept) < 40 else 2.5, "markeredgewidth": 0,
                "rasterized": len(kept) > 200}
        main.plot(t[kept], values[kept], "o", label="readings", **dots)
        main.plot(t[line], fit[line], color=RED, linewidth=0.8, label="fit")
        main.set_title(sensors.name(sensor, NAME_LENGTH))
        strip.axhline(0, color=GREY, linewidth=0.8)
        strip.plot(t[kept], (values - fit)[kept], "o", **dots)
    pairs[0][0].set_ylabel(sensors.units.value_axis("reading"))
    pairs[0][1].set_ylabel("residual")
    legend_below(figure, pairs[0][0])
    caption = ("Each sensor's readings and the fit, which includes its offset if it has one. The "
               "strip under each panel has reading less fit, in the readings' unit.")
    caption += sensors.note(len(shown))
    if is_thinned:
        caption += " Of a long record, the dots are the extreme residuals of each short stretch."
    return Plot("sensors", "Sensors", caption, figure)


def residual_map(sensors: Sensors) -> Plot:
    shown = sensors.worst(MOST_MAP_ROWS)
    first, last = sensors.t.min(), sensors.t.max()
    columns = min(MOST_MAP_COLUMNS, int(sensors.counts.max()))
    column = np.rint((sensors.t - first) / (last - first) * (columns - 1)).astype(int)
    # The sum of n standard normal residuals over the root of n is standard normal again.
    image = np.array([np.bincount(column[rows], sensors.residuals[rows], columns)
                      / np.sqrt(np.bincount(column[rows], minlength=columns))
                      for rows in map(sensors.rows, shown)])
    named = spread(len(shown), MOST_MAP_LABELS)
    figure, (axes,) = panels(1, height=1.2 + 0.14 * len(named))
    figure.set_figwidth(WIDTH)
    half = (last - first) / (columns - 1) / 2
    cells = axes.imshow(image, SIGNED_MAP, vmin=-MAP_REACH, vmax=MAP_REACH, aspect="auto",
                        extent=(first - half, last + half, len(shown) - 0.5, -0.5),
                        interpolation="none")
    axes.set_yticks(named, [sensors.name(shown[k], NAME_LENGTH) for k in named], fontsize=7)
    axes.set_xlabel(sensors.units.time_axis)
    figure.colorbar(cells, ax=axes, label="residual / σ", extend="both")
    caption = ("One row a sensor. Readings that share a cell are pooled so that pure noise still "
               "has an sd of 1. A streak along a row points to that sensor, and one across the "
               "rows to an input of the model.")
    caption += sensors.note(len(shown))
    return Plot("sensor_residuals", "Residuals of all sensors", caption, figure)


def sensor_plots(sensors: Sensors) -> Iterator[Plot]:
    yield fit_plot(sensors)
    if len(sensors.present) > MOST_PANELS:
        yield residual_map(sensors)
