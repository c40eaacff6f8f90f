"""Draws the flow of a 2D model."""

# mypy: disable-error-code="import"

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.patches import FancyArrowPatch

from .drawing import Axes, finite_range
from .results import Array
from .streamlines import streamlines

POINTS_TO_AN_ARROW = 70


class Flow:
    """`u` and `v` are images over `extent`, which will be drawn in the shape of `frame`."""

    def __init__(self, u: Array, v: Array, extent: tuple[float, float, float, float],
                 frame: Array) -> None:
        self.speed, self.extent = np.hypot(u, v), extent
        self.slowest, self.fastest = finite_range(self.speed)
        low, high = np.reshape(extent, (2, 2)).T
        self.lines = [low + line for line in streamlines(u, v, high - low, frame)]

    @property
    def is_even(self) -> bool:
        """Whether one speed describes it, to the digits of a caption."""
        return self.fastest - self.slowest <= 1e-3 * self.fastest

    def draw(self, axes: Axes, colour: str, alpha: float, width: float) -> None:
        axes.add_collection(LineCollection(self.lines, colors=colour, alpha=alpha, linewidths=width,
                                           zorder=1.5, gid="flow"), autolim=False)
        for k, line in enumerate(self.lines):
            count = max(1, round(len(line) / POINTS_TO_AN_ARROW))
            # Staggered, so that the arrows of parallel lines form no wall.
            shares = (np.arange(count) + (0.35, 0.65)[k % 2]) / count
            for at in (shares * (len(line) - 1)).astype(int):
                axes.add_artist(FancyArrowPatch(
                    line[at], line[at + 1], arrowstyle="-|>", mutation_scale=4 + 6 * width,
                    shrinkA=0, shrinkB=0, color=colour, alpha=alpha, linewidth=0, zorder=1.5,
                    in_layout=False))
