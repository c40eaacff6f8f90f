"""The readings and their residuals."""

import math
from itertools import combinations
from typing import Any

import numpy as np

from .drawing import BLUE, GREY, RED, SIGNED_MAP, VALUE_MAP, Axes, Plot, finite_range, panels
from .fields import keep_shape
from .results import Array, Arrays

MOST_POINTS = 10_000
WORST_KEPT = 100


class Readings:
    """The readings to plot. Of very many, a random share and those that fit worst."""

    def __init__(self, data: Arrays) -> None:
        self._data = data
        self.all_residuals = data["residual"]
        count = len(self.all_residuals)
        self._rows: Array = np.arange(count)
        self.note = ""
        if count > MOST_POINTS:
            worst = np.argpartition(np.abs(self.all_residuals), -WORST_KEPT)[-WORST_KEPT:]
            share = np.random.default_rng(0).choice(count, MOST_POINTS, replace=False)
            self._rows = np.union1d(share, worst)
            self.note = (f" The dots are {MOST_POINTS:,} of the {count:,} readings, picked at "
                         f"random, and the {WORST_KEPT} that fit worst.")
        self.coordinates = [name for name in "xyz" if name in data]
        self.several_times = "t" in data and bool(np.ptp(data["t"]) > 0)
        self.style = {"s": float(np.clip(14_000 / len(self._rows), 2, 24)), "linewidths": 0,
                      "rasterized": len(self._rows) > 200}

    def __getitem__(self, name: str) -> Array:
        return np.asarray(self._data[name][self._rows])

    def draw_map(self, axes: Axes, pair: str, name: str, **colours: Any) -> Any:
        u, v = self[pair[0]], self[pair[1]]
        axes.set(xlabel=pair[0], ylabel=pair[1])
        keep_shape(axes, float(np.ptp(u)), float(np.ptp(v)))
        return axes.scatter(u, v, c=self[name], **self.style, **colours)


def data_plot(readings: Readings) -> Plot:
    pairs = [u + v for u, v in combinations(readings.coordinates, 2)]
    count = max(len(pairs), 1) + readings.several_times
    figure, axes = panels(count, 2 if count == 4 else 3, 2.8 if len(pairs) == 3 else 3.4)
    if pairs:
        dots = [readings.draw_map(each, pair, "value", cmap=VALUE_MAP)
                for each, pair in zip(axes, pairs)]
        figure.colorbar(dots[0], ax=axes[len(pairs) - 1], label="reading")
        caption = "Each reading at its place" + (
            ", seen along z, y and x." if len(pairs) == 3 else ".")
    else:
        colours = {"c": readings["t"], "cmap": VALUE_MAP} if readings.several_times else {}
        line = axes[0].scatter(readings["x"], readings["value"], **readings.style, **colours)
        axes[0].set(xlabel="x", ylabel="reading")
        if colours:
            figure.colorbar(line, ax=axes[0], label="time t")
        caption = "Each reading against its place."
    if readings.several_times:
        axes[-1].scatter(readings["t"], readings["value"], **readings.style)
        axes[-1].set(xlabel="time t", ylabel="reading")
        caption += " The last panel has the readings against their times."
    return Plot("data", "Data", caption + readings.note, figure)


def residual_plot(readings: Readings, is_whitened: bool) -> Plot:
    label = "residual / σ"
    figure, (place, fit, spread) = panels(3, height=2.7)
    low, high = finite_range(readings.all_residuals)
    reach = max(-low, high, 3.5)
    if len(readings.coordinates) == 1:
        place.scatter(readings["x"], readings["residual"], **readings.style)
        place.axhline(0, color=GREY, linewidth=0.8)
        place.set(xlabel="x", ylabel=label)
    else:
        dots = readings.draw_map(place, "xy", "residual", cmap=SIGNED_MAP, vmin=-reach, vmax=reach)
        figure.colorbar(dots, ax=place, label=label, shrink=0.8)
    fit.scatter(readings["prediction"], readings["residual"], **readings.style)
    fit.axhline(0, color=GREY, linewidth=0.8)
    fit.set(xlabel="predicted reading", ylabel=label)

    bins = int(np.clip(math.sqrt(len(readings.all_residuals)), 12, 60))
    spread.hist(readings.all_residuals, bins, (-reach, reach), density=True, color=BLUE, alpha=0.5,
                histtype="stepfilled")
    z = np.linspace(-4, 4, 161)
    spread.plot(z, np.exp(-z * z / 2) / math.sqrt(2 * math.pi), color=RED)
    spread.set(xlabel=label, ylabel="density")
    return Plot("residuals", "Residuals",
                "Reading less prediction, in units of the noise σ. If the model and σ are right, "
                "they show no pattern, and their histogram follows the standard normal curve."
                + " Any offsets and correlation in time are taken out first." * is_whitened
                + readings.note, figure)
