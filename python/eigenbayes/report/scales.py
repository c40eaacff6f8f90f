"""What the colours of a map mean."""

# mypy: disable-error-code="import"

import math
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib import colors, ticker

from .drawing import VALUE_MAP, finite_range, log_locator
from .results import Array, stride_for


@dataclass
class Group:
    """Maps that share a scale."""

    titles: dict[str, str]  # by the map's name
    label: str
    colours: str = VALUE_MAP
    signed: bool = False
    logarithmic: bool = False  # if all values turn out to be positive
    limits: tuple[float, float] | None = None
    colour_range: tuple[float, float] = (0, 1)  # the part of the colour map that is used
    most_ratio: float = math.inf  # of the ends of a logarithmic scale, which then suits zeros too


class Scale:
    def __init__(self, group: Group, arrays: list[Array]) -> None:
        low, high = group.limits or finite_range(*arrays)
        if group.signed:
            low, high = -max(-low, high), max(-low, high)
        if group.logarithmic and math.isfinite(group.most_ratio):
            low = max(low, high / group.most_ratio)
        # Rounding errors in a constant field are not to fill the colour scale.
        if high - low <= 1e-9 * abs(high):
            low, high = (low - 0.05 * abs(high), high + 0.05 * abs(high)) if high else (0, 1)
        self.low, self.high = low, high
        self.logarithmic = group.logarithmic and low > 0
        self.label = group.label + ", log scale" * self.logarithmic
        self.norm: Any = (colors.LogNorm if self.logarithmic else colors.Normalize)(low, high)
        self.colours: Any = colors.ListedColormap(
            matplotlib.colormaps[group.colours](np.linspace(*group.colour_range, 256)))

    def shares(self, values: Array) -> Array:
        """From 0 at the low end to 1 at the high end, or NaN."""
        warp: Any = np.log if self.logarithmic else np.asarray
        return np.asarray((warp(np.clip(values, self.low, self.high)) - warp(self.low))
                          / (warp(self.high) - warp(self.low)))

    def ticks(self, most: int) -> dict[float, str]:
        locator = (log_locator(self.low, self.high, most) if self.logarithmic
                   else ticker.MaxNLocator(most, steps=[1, 2, 2.5, 5, 10], min_n_ticks=2))
        inside = [float(value) for value in locator.tick_values(self.low, self.high)
                  if self.low <= value <= self.high] or [self.low, self.high]
        inside = inside[::stride_for(len(inside), most + 1)]
        return {value: f"{value + 0.0:.10g}" for value in inside}

    def add_bar(self, figure: Any, axes: list[Any], most_ticks: int, **layout: Any) -> None:
        bar = figure.colorbar(matplotlib.cm.ScalarMappable(self.norm, self.colours), ax=axes,
                              label=self.label, location="bottom", **layout)
        if self.logarithmic:
            ticks = self.ticks(most_ticks)
            bar.set_ticks(list(ticks), labels=list(ticks.values()))
            bar.minorticks_off()
        else:
            bar.ax.locator_params(nbins=most_ticks)
