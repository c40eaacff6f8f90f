"""Histograms of functionals' draws, against their limits."""

import numpy as np

from .drawing import BLUE, RED, Axes, Plot, even_panels, shortened
from .number_figures import BINS, TAIL
from .results import Array, Summary
from .units import Units, labelled, with_unit
from .words import limit_of

MOST_PANELS = 9
FAR = 3  # widths of a histogram, beyond which a limit would squeeze it to a line


def draw_histogram(axes: Axes, draws: Array, estimate: Summary, unit: str) -> None:
    low, high = np.quantile(draws, [TAIL, 1 - TAIL])
    width = (high - low) / BINS or 1e-3 * abs(high) or 1.0
    side, limit = limit_of(estimate) or ("", np.nan)
    is_near = low - FAR * BINS * width <= limit <= high + FAR * BINS * width
    # With the limit on an edge, no bar lies on both sides of it.
    edges = low - ((low - limit) % width if is_near else 0) + width * np.arange(BINS + 2)
    counts, middles = np.histogram(draws, edges)[0], edges[:-1] + width / 2
    passes = middles > limit if side == "above" else middles < limit
    axes.bar(middles, counts, width, color=[RED if each else BLUE for each in passes], alpha=0.6)
    if side:
        words = with_unit(f"limit {limit:.12g}", unit)
        if is_near:
            axes.axvline(limit, color=RED, label=words)
        else:
            way = "left" if limit < low else "right"
            axes.plot([], [], " ", label=f"{words}, far to the {way}")
    if estimate.get("truth") is not None:
        axes.axvline(estimate["truth"], color="black", linestyle="--", linewidth=1, label="truth")
    if axes.get_legend_handles_labels()[0]:
        axes.legend(loc="upper right")
    axes.set(yticks=[], ylim=(0, 1.3 * max(counts.max(), 1)))
    axes.spines["left"].set_visible(False)
    axes.locator_params(axis="x", nbins=5)
    axes.ticklabel_format(axis="x", useOffset=False)


def draws_plot(name: str, title: str, draws: dict[str, Array], summary: Summary) -> Plot:
    """`draws` are by the name of their functional."""
    shown, units = list(draws)[:MOST_PANELS], Units.of(summary)
    estimates = [summary["functionals"][each] for each in shown]
    figure, all_axes = even_panels(len(shown), 2.4)
    for axes, each, estimate in zip(all_axes, shown, estimates):
        unit = units.of_functional(estimate)
        draw_histogram(axes, draws[each][np.isfinite(draws[each])], estimate, unit)
        axes.set_xlabel(labelled(shortened(each), unit))
    caption = "How often each value occurs among the posterior's draws."
    if any("take" in estimate for estimate in estimates):
        caption += (" An extreme is taken in each draw of the whole field, so it lies further out "
                    "than that of the mean.")
    caption += " Orange bars pass the limit." * any(map(limit_of, estimates))
    if len(shown) < len(draws):
        caption += f" These are the first {len(shown)} of {len(draws)}."
    return Plot(name, title, caption, figure)
