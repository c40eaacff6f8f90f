"""How the computation went: its time, and its chains."""

from collections.abc import Iterator
from pathlib import Path

from .chain_figures import chain_plots, stored_traces
from .drawing import Plot, panels
from .results import Arrays, Summary

STAGES = ("mesh", "eigenbasis", "prior", "error_estimate", "forward", "posterior", "sampling",
          "checkpoint", "output")


def time_plot(seconds: dict[str, float]) -> Plot:
    names = [name for name in STAGES if name in seconds]
    names += [name for name in seconds if name not in (*STAGES, "total")]
    figure, (axes,) = panels(1, height=0.8 + 0.28 * len(names))
    bars = axes.barh([name.replace("_", " ") for name in names], [seconds[name] for name in names])
    axes.bar_label(bars, fmt="%.3g", padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.15)
    axes.set(xlabel="wall time (s)", ylabel="stage")
    return Plot("time", "Time per stage", "Each stage on its slowest rank.", figure)


def cost_plots(folder: Path, summary: Summary, arrays: Arrays) -> Iterator[Plot]:
    if len(summary.get("seconds", {})) > 1:
        yield time_plot(summary["seconds"])
    if "chains" in arrays:
        yield from chain_plots(arrays.numbered("chains"))
    elif "sampler" in summary:
        yield stored_traces(Arrays(folder / "chains.nc"), summary)
