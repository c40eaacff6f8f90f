"""Each unknown number's prior against its posterior."""

import math

import numpy as np

from .drawing import BLUE, GREY, Axes, Plot, legend_below, logarithmic, panels, shortened
from .results import Array, Arrays, Summary, stride_for
from .units import Units, labelled
from .words import SCALES, estimates_of, unit_of_scale

MOST_NUMBERS = 12
MOST_DRAWS = 20_000
BINS = 30
TAIL = 0.002  # the share of the draws at each end that a histogram leaves out
WIDE = 10  # the ratio of a range's ends from which it is drawn in logarithms


def is_log_normal(values: Array) -> bool:
    """Whether a prior's quantiles, which are stored at even normal scores, are geometric."""
    return bool(values[0] > 0 and np.allclose(values[1:] / values[:-1], values[1] / values[0]))


def draw_densities(axes: Axes, stored: Arrays, draws: Array, is_close: bool) -> None:
    """Both with a peak of 1, since one may be a thousand times as high as the other."""
    values, prior = stored["prior_values"], stored["prior_density"]
    low, high = np.quantile(draws, [TAIL, 1 - TAIL])
    first, last = (low, high) if is_close else (min(low, values[0]), max(high, values[-1]))
    in_logarithms = is_log_normal(values) and last > WIDE * first
    edges = np.geomspace(low, high, BINS + 1) if in_logarithms else np.linspace(low, high, BINS + 1)
    counts = np.histogram(draws, edges)[0]
    prior = prior * values if in_logarithms else prior
    in_view = np.interp(np.linspace(first, last, BINS), values, prior)
    axes.plot(values, prior / (in_view if is_close else prior).max(), color=GREY, label="prior")
    # The outline keeps a posterior visible that is narrower than a pixel.
    axes.stairs(counts / counts.max(), edges, fill=True, facecolor=BLUE + "66", edgecolor=BLUE,
                linewidth=1, label="posterior")
    axes.set(ylim=(0, 1.08), yticks=[])
    axes.spines["left"].set_visible(False)
    if is_close and low < high:
        axes.set_xlim(low, high)
    if not in_logarithms:
        axes.locator_params(axis="x", nbins=3)
        axes.ticklabel_format(axis="x", useOffset=False)
        return
    logarithmic(axes, "x")
    ticks = [tick for tick in axes.get_xticks() if first <= tick <= last]
    axes.set_xticks(ticks[::(len(ticks) + 2) // 3])


def draws_of(name: str, stored: Arrays | None, chains: Arrays | None) -> Array:
    """Of a sampler's draws, result.h5 has only each chain's last."""
    path = f"posterior/{name}"
    if chains is None or path not in chains:
        return np.zeros(0) if stored is None else stored["draws"]
    stride = stride_for(math.prod(chains.shape(path)), MOST_DRAWS)
    return chains.part(path, np.s_[:, ::stride]).ravel()


def numbers_plot(numbers: dict[str, Arrays], chains: Arrays | None, summary: Summary) -> Plot:
    estimates = {name: each for name, each in estimates_of(summary).items() if name in numbers}
    names = list(estimates)[:MOST_NUMBERS]
    figure, all_axes = panels(2 * len(names), 4, 2.1 if len(names) > 2 else 2.5)
    for name, whole, close in zip(names, all_axes[::2], all_axes[1::2]):
        label = (name if name in summary.get("numbers", {})
                 else labelled(SCALES[name], unit_of_scale(name, Units.of(summary))))
        draws = draws_of(name, numbers[name], chains)
        for axes, title in ((whole, shortened(label, 34)), (close, "close up")):
            draw_densities(axes, numbers[name], draws, axes is close)
            axes.set_title(title, color=GREY if axes is close else "black")
        if (truth := estimates[name].get("truth")) is not None:
            close.axvline(truth, color="black", linestyle="--", linewidth=1, label="truth",
                          clip_on=False)
            low, high = close.get_xlim()
            close.set_xlim(min(low, truth), max(high, truth))
    legend_below(figure, all_axes[1])
    caption = ("Each number's prior and posterior, scaled to the same height: over the prior's "
               "range, and then close up. A posterior as wide as its prior means that the data say "
               "little about that number.")
    if len(names) < len(estimates):
        caption += f" These are the first {len(names)} of {len(estimates)}."
    return Plot("numbers", "Numbers", caption, figure)
