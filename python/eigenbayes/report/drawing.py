"""The figures' common style, and their rendering to PNG and PDF."""

# mypy: disable-error-code="import"

import io
import math
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
import numpy as np
from matplotlib import style, ticker
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from .results import Array
from .words import Table

Axes = Any

WIDTH = 9.0  # inches
DPI = 150
MOST_CURVE_POINTS = 1200
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999")
BLUE, RED = COLOURS[:2]
GREY = "#666666"
VALUE_MAP, SPREAD_MAP, SIGNED_MAP, RISK_MAP = "viridis", "magma", "coolwarm", "YlOrRd"

STYLE = {
    "text.parse_math": False,  # Users' names may hold dollar signs.
    "figure.constrained_layout.h_pad": 0.07,
    "figure.constrained_layout.w_pad": 0.07,
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.prop_cycle": matplotlib.cycler(color=COLOURS),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-4, 5),
    "axes.titley": 1.0,
    "legend.fontsize": 8,
    "legend.framealpha": 0.85,
    "legend.edgecolor": "none",
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
}


@contextmanager
def own_style() -> Iterator[None]:
    """Puts the user's settings aside while figures are made or rendered. The libraries' remarks, as
    on missing glyphs, are nothing that a user could act on."""
    with style.context(["default", STYLE]), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


@dataclass
class Plot:
    name: str  # of its files
    title: str
    caption: str
    figure: Any
    table: Table | None = None  # to go under it
    scene: Callable[[], dict[str, Any]] | None = None  # for a 3D view in its place, on a screen


def even_columns(count: int) -> int:
    """Up to three panels in a row, but four make a square."""
    return 2 if count == 4 else min(3, count)


def panels(count: int, columns: int = 3, height: float = 2.9) -> tuple[Any, list[Axes]]:
    """A figure with `count` axes in rows of the given height."""
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = Figure((WIDTH if columns > 1 else 6.0, height * rows), DPI, layout="constrained")
    FigureCanvasAgg(figure)
    grid = figure.add_gridspec(rows, columns)
    return figure, [figure.add_subplot(grid[divmod(k, columns)]) for k in range(count)]


def even_panels(count: int, height: float) -> tuple[Any, list[Axes]]:
    return panels(count, even_columns(count), height)


def panels_with_strips(count: int, time_axis: str) -> tuple[Any, list[tuple[Axes, Axes]]]:
    """A figure with `count` axes, each over a low one that shares its time."""
    columns = even_columns(count)
    rows = math.ceil(count / columns)
    figure = Figure((WIDTH, 2.7 * rows + 0.4), DPI, layout="constrained")
    FigureCanvasAgg(figure)
    grid = figure.add_gridspec(2 * rows, columns, height_ratios=[2, 1] * rows)
    pairs = []
    for row, column in (divmod(k, columns) for k in range(count)):
        main = figure.add_subplot(grid[2 * row, column])
        strip = figure.add_subplot(grid[2 * row + 1, column], sharex=main)
        main.tick_params(labelbottom=False)
        main.xaxis.offsetText.set_visible(False)
        main.locator_params(nbins=4)
        strip.locator_params(axis="y", nbins=3)
        if row * columns + column + columns >= count:
            strip.set_xlabel(time_axis)
        pairs.append((main, strip))
    return figure, pairs


def legend_below(figure: Any, axes: Axes) -> None:
    """One legend for all panels, with the entries of these axes."""
    handles, labels = axes.get_legend_handles_labels()
    columns = max(1, int(15 * figure.get_figwidth()) // (max(map(len, labels)) + 8))
    figure.legend(handles, labels, loc="lower center", ncol=columns)
    margin = min((0.12 + 0.18 * math.ceil(len(labels) / columns)) / figure.get_figheight(), 0.6)
    figure.get_layout_engine().set(rect=(0, margin, 1, 1 - margin))


def outline(*curves: Array) -> Array:
    """The indices that suffice to draw long curves: each stretch's lowest and highest point."""
    count = len(curves[0])
    if count <= MOST_CURVE_POINTS:
        return np.arange(count)
    width = math.ceil(2 * count / MOST_CURVE_POINTS)
    starts = np.arange(0, count, width)
    stretches = np.minimum(starts[:, None] + np.arange(width), count - 1)
    extremes = [starts + pick(curve[stretches], axis=1)
                for curve in curves for pick in (np.argmin, np.argmax)]
    return np.asarray(np.unique(np.concatenate([[0, count - 1], *extremes])))


def shortened(text: str, length: int = 32) -> str:
    return text if len(text) <= length else text[:length - 1] + "…"


def finite_range(*arrays: Array) -> tuple[float, float]:
    values = np.concatenate([array[np.isfinite(array)] for array in arrays])
    return (float(values.min()), float(values.max())) if values.size else (0.0, 1.0)


def log_locator(low: float, high: float, most: int = 5) -> Any:
    """Ticks for a logarithmic scale. Powers of ten alone would leave a short one bare."""
    if high < 10 * low:
        return ticker.MaxNLocator(most, steps=[1, 2, 5, 10])
    return ticker.LogLocator(subs=(1, 2, 5) if high < 300 * low else (1,), numticks=12)


def logarithmic(axes: Axes, which: str) -> None:
    """Gives a drawn axis, "x" or "y", a logarithmic scale whose labels need no mathtext."""
    axes.set(**{f"{which}scale": "log"})
    axis = getattr(axes, f"{which}axis")
    axis.set_major_locator(log_locator(*axis.get_view_interval()))
    axis.set_major_formatter(ticker.StrMethodFormatter("{x:g}"))
    axis.set_minor_locator(ticker.NullLocator())


def faint_curves(axes: Axes, x: Array, curves: Array, label: str) -> None:
    """Many curves as one raster layer, which keeps the PDF small."""
    lines = np.stack(np.broadcast_arrays(x, curves), axis=-1)
    axes.add_collection(LineCollection(
        lines, colors=GREY, linewidths=0.4, alpha=min(0.6, max(0.04, 20 / len(curves))),
        rasterized=True, zorder=1))
    axes.plot([], [], color=GREY, linewidth=0.5, label=label)


def segments(axes: Axes, ends: Array, **style: Any) -> None:
    """Straight lines, each a pair of points."""
    axes.add_collection(LineCollection(ends, rasterized=len(ends) > MOST_CURVE_POINTS, snap=False,
                                       capstyle="round", **style))


def render(plot: Plot, with_pdf: bool = True) -> dict[str, bytes]:
    """The contents of the figure's files, by suffix."""
    # Laying out once, and not for each format, saves a third of the time.
    plot.figure.get_layout_engine().execute(plot.figure)
    plot.figure.set_layout_engine(None)
    files = {}
    for suffix, metadata in (("png", {}), ("pdf", {"CreationDate": None}))[:1 + with_pdf]:
        buffer = io.BytesIO()
        plot.figure.savefig(buffer, format=suffix, dpi=DPI, metadata=metadata)
        files[suffix] = buffer.getvalue()
    return files
