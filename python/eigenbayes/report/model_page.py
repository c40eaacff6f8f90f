"""The page of a user's own model, from C++ or Python, which has no mesh."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .answers import run_answer
from .contents import Contents
from .cost_figures import cost_plots
from .data_figures import Readings, fit_by_index, residual_plot
from .draw_figures import draws_plot
from .drawing import BLUE, RED, Plot, legend_below, panels
from .number_figures import draws_of, numbers_plot
from .results import Arrays, Summary, read_unknowns, stride_for
from .units import Units

MOST_ENTRIES = 5000
MOST_BARS = 50
REACH = 2  # of a band, in standard deviations


def entries_plot(arrays: Arrays) -> Plot:
    count = arrays.shape("mean")[0]
    stride = stride_for(count, MOST_ENTRIES)
    entries = np.arange(0, count, stride)
    mean, sd = arrays["mean"][::stride], arrays["sd"][::stride]
    figure, (band, spread) = panels(2, height=3.2)
    style = {"color": BLUE, "alpha": 0.3, "label": f"± {REACH} sd"}
    if count <= MOST_BARS:
        band.vlines(entries, mean - REACH * sd, mean + REACH * sd, linewidth=4, **style)
    else:
        band.fill_between(entries, mean - REACH * sd, mean + REACH * sd, linewidth=0, **style)
    line = "o" if count <= MOST_BARS else "-"
    band.plot(entries, mean, line, color=RED, label="posterior mean")
    spread.plot(entries, sd, line)
    spread.set_ylim(bottom=0)
    for axes, label in ((band, "value"), (spread, "posterior sd")):
        axes.set(xlabel="entry of the unknown", ylabel=label)
        axes.locator_params(axis="x", integer=True)
    legend_below(figure, band)
    return Plot("posterior", "Posterior", "The posterior mean and standard deviation of the "
                "unknown, entry by entry." + f" One in {stride} is drawn." * (stride > 1), figure)


def model_contents(folder: Path, summary: Summary) -> Contents:
    arrays = Arrays(folder / "result.h5")
    chains = Arrays(folder / "chains.nc") if "sampler" in summary else None

    def answer_plots() -> Iterator[Plot]:
        if arrays.shape("mean")[0] > 0:
            yield entries_plot(arrays)
        draws = {name: draws_of(name, None, chains) for name in summary.get("functionals", {})}
        if draws := {name: each for name, each in draws.items() if np.isfinite(each).any()}:
            yield draws_plot("quantities", "Quantities", draws, summary)
        if numbers := arrays.named("numbers"):
            yield numbers_plot(numbers, chains, summary)

    def method_plots() -> Iterator[Plot]:
        if "data/residual" in arrays:
            readings = Readings(arrays.group("data"), Units.of(summary))
            yield fit_by_index(readings)
            yield residual_plot(readings, False)

    return Contents(run_answer(summary, read_unknowns(folder, summary), 1), answer_plots(),
                    method_plots(), cost_plots(folder, summary, arrays))
