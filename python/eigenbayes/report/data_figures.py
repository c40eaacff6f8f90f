"""The readings and their residuals."""

import math
from itertools import combinations
from typing import Any

import numpy as np

from .drawing import (BLUE, GREY, RED, SIGNED_MAP, VALUE_MAP, Axes, Plot, even_panels, finite_range,
                      panels)
from .fields import keep_shape
from .results import Array, Arrays, Columns
from .units import Units

MOST_POINTS = 10_000
WORST_KEPT = 100
LEAST_REACH = 3.5  # of a scale of residuals, in σ
RESIDUAL = "residual / σ"


class Readings:
    """The readings to plot. Of very many, a random share and those that fit worst."""

    def __init__(self, data: Arrays | Columns, units: Units) -> None:
        self._data, self.units = data, units
        self.all_residuals = data["residual"]
        count = len(self.all_residuals)
        self.rows: Array = np.arange(count)
        self.note = ""
        if count > MOST_POINTS:
            worst = np.argpartition(np.abs(self.all_residuals), -WORST_KEPT)[-WORST_KEPT:]
            share = np.random.default_rng(0).choice(count, MOST_POINTS, replace=False)
            self.rows = np.union1d(share, worst)
            self.note = (f" The dots are {MOST_POINTS:,} of the {count:,} readings, picked at "
                         f"random, and the {WORST_KEPT} that fit worst.")
        self.coordinates = [name for name in "xyz" if name in data]
        self.several_times = "t" in data and bool(np.ptp(data["t"]) > 0)
        self.style = {"s": float(np.clip(14_000 / len(self.rows), 2, 24)), "linewidths": 0,
                      "rasterized": len(self.rows) > 200}

    def __getitem__(self, name: str) -> Array:
        return np.asarray(self._data[name][self.rows])

    @property
    def reach(self) -> float:
        """Of a scale that holds all the residuals."""
        return max(finite_range(np.abs(self.all_residuals))[1], LEAST_REACH)

    def draw_map(self, axes: Axes, pair: str, name: str, **colours: Any) -> Any:
        u, v = self[pair[0]], self[pair[1]]
        axes.set(xlabel=self.units.space_axis(pair[0]), ylabel=self.units.space_axis(pair[1]))
        axes.locator_params(nbins=4)
        keep_shape(axes, float(np.ptp(u)), float(np.ptp(v)))
        return axes.scatter(u, v, c=self[name], **self.style, **colours)


def data_plot(readings: Readings) -> Plot:
    units = readings.units
    reading = units.value_axis("reading")
    pairs = [u + v for u, v in combinations(readings.coordinates, 2)]
    count = max(len(pairs), 1) + readings.several_times
    figure, axes = even_panels(count, 2.8 if len(pairs) == 3 else 3.4)
    if pairs:
        dots = [readings.draw_map(each, pair, "value", cmap=VALUE_MAP)
                for each, pair in zip(axes, pairs)]
        figure.colorbar(dots[0], ax=axes[len(pairs) - 1], label=reading)
        caption = "Each reading at its place" + (
            ", seen along z, y and x." if len(pairs) == 3 else ".")
    else:
        colours = {"c": readings["t"], "cmap": VALUE_MAP} if readings.several_times else {}
        line = axes[0].scatter(readings["x"], readings["value"], **readings.style, **colours)
        axes[0].set(xlabel=units.space_axis("x"), ylabel=reading)
        if colours:
            figure.colorbar(line, ax=axes[0], label=units.time_axis)
        caption = "Each reading against its place."
    if readings.several_times:
        axes[-1].scatter(readings["t"], readings["value"], **readings.style)
        axes[-1].set(xlabel=units.time_axis, ylabel=reading)
        caption += " The last panel has the readings against their times."
    return Plot("data", "Data", caption + readings.note, figure)


def fit_by_index(readings: Readings) -> Plot:
    """For a user's own model, whose readings have no places."""
    figure, (along, against) = panels(2)
    values, fit = readings["value"], readings["prediction"]
    along.scatter(readings.rows, values, **readings.style, label="readings")
    along.plot(readings.rows, fit, color=RED, linewidth=1, label="fit")
    along.set(xlabel="index of the reading", ylabel="reading")
    along.locator_params(axis="x", integer=True)
    along.legend()
    against.scatter(fit, values, **readings.style)
    against.plot(finite_range(fit), finite_range(fit), color=RED, linewidth=1)
    against.set(xlabel="predicted reading", ylabel="reading")
    return Plot("fit", "Fit", "The readings and the model's prediction of them: in their own "
                "order, and against each other." + readings.note, figure)


def residuals_by_place(figure: Any, axes: Axes, readings: Readings, reach: float) -> None:
    if len(readings.coordinates) <= 1:
        along, name = ((readings["x"], readings.units.space_axis("x")) if readings.coordinates
                       else (readings.rows, "index of the reading"))
        axes.scatter(along, readings["residual"], **readings.style)
        axes.axhline(0, color=GREY, linewidth=0.8)
        axes.set(xlabel=name, ylabel=RESIDUAL)
    else:
        dots = readings.draw_map(axes, "xy", "residual", cmap=SIGNED_MAP, vmin=-reach, vmax=reach)
        figure.colorbar(dots, ax=axes, label=RESIDUAL, shrink=0.8)


def residual_plot(readings: Readings, is_whitened: bool, by_place: bool = True) -> Plot:
    figure, all_axes = panels(2 + by_place, height=2.7)
    fit, spread = all_axes[-2:]
    reach = readings.reach
    if by_place:
        residuals_by_place(figure, all_axes[0], readings, reach)
    else:
        fit.locator_params(axis="x", nbins=6)
    fit.scatter(readings["prediction"], readings["residual"], **readings.style)
    fit.axhline(0, color=GREY, linewidth=0.8)
    fit.set(xlabel=readings.units.value_axis("predicted reading"), ylabel=RESIDUAL)

    bins = int(np.clip(math.sqrt(len(readings.all_residuals)), 12, 60))
    spread.hist(readings.all_residuals, bins, (-reach, reach), density=True, color=BLUE, alpha=0.5,
                histtype="stepfilled")
    z = np.linspace(-4, 4, 161)
    spread.plot(z, np.exp(-z * z / 2) / math.sqrt(2 * math.pi), color=RED)
    spread.set(xlabel=RESIDUAL, ylabel="density")
    return Plot("residuals", "Residuals",
                "Reading less prediction, in units of the noise σ. If the model and σ are right, "
                "they show no pattern, and their histogram follows the standard normal curve."
                + " Any offsets and correlation in time are taken out first." * is_whitened
                + readings.note, figure)
