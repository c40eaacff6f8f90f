"""Traces, rank plots and autocorrelations of chains."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .drawing import COLOURS, GREY, Axes, Plot, even_panels, shortened
from .results import Array, Arrays, Summary, stride_for

MOST_QUANTITIES = 6
TRACE_POINTS = 1000


def titled_panels(names: list[str]) -> tuple[Any, list[Axes]]:
    figure, all_axes = even_panels(len(names), 2.4)
    for axes, name in zip(all_axes, names):
        axes.set_title(shortened(name, 26))
        axes.locator_params(nbins=5)
    return figure, all_axes


def trace_plot(names: list[str], traces: list[tuple[Array, Array]]) -> Plot:
    figure, all_axes = titled_panels(names)
    for axes, (steps, values) in zip(all_axes, traces):
        axes.plot(steps, values.T, linewidth=0.5, alpha=0.7)
        axes.set(xlabel="step after warm-up", ylabel="value")
    return Plot("traces", "Traces", f"One colour for each chain, up to {len(COLOURS)}. Chains that "
                "have mixed overlap in a level band, without drift or long flat stretches.", figure)


def chain_plots(quantities: list[Arrays]) -> Iterator[Plot]:
    names = [quantity.text("name") for quantity in quantities]
    yield trace_plot(names, [(each["trace_steps"], each["trace"]) for each in quantities])

    figure, all_axes = titled_panels(names)
    for axes, quantity in zip(all_axes, quantities):
        counts = quantity["rank_counts"]
        for colour, chain in zip(COLOURS, counts):
            axes.stairs(chain, np.linspace(0, 1, len(chain) + 1), baseline=None, color=colour)
        axes.set(xlabel="rank among all draws, as a fraction", ylabel="draws",
                 ylim=(0, 1.15 * counts.max()))
    yield Plot("ranks", "Rank plots", "Where each chain's draws rank among those of all chains. If "
               "the chains agree, every line is flat but for noise.", figure)

    figure, all_axes = titled_panels(names)
    for axes, quantity in zip(all_axes, quantities):
        axes.axhline(0, color=GREY, linewidth=0.8)
        axes.plot(quantity["lags"], quantity["autocorrelation"].T, linewidth=1)
        axes.set(xlabel="lag in steps", ylabel="autocorrelation")
    yield Plot("autocorrelation", "Autocorrelation", "Each chain's correlation with itself some "
               "steps later. The sooner it falls to zero, the more each step is worth.", figure)


def stored_traces(chains: Arrays, summary: Summary) -> Plot:
    """Traces straight from chains.nc, for results that hold no arrays for chain plots."""
    paths = {"potential": "sample_stats/potential"}
    for name in list(summary.get("functionals", {}))[:MOST_QUANTITIES - 1]:
        paths[name] = f"posterior/{name}"
    length = chains.shape("sample_stats/potential")[1]
    stride = stride_for(length, TRACE_POINTS)
    steps = summary["sampler"]["thin"] * np.arange(1, length + 1, stride)
    return trace_plot(list(paths), [(steps, chains.part(path, np.s_[:len(COLOURS), ::stride]))
                                    for path in paths.values()])
