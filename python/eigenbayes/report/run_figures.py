"""The figures of a run or a basis, in the order of the page."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from .chain_figures import chain_plots, stored_traces
from .data_figures import Readings, data_plot, residual_plot
from .drawing import (BLUE, RED, SIGNED_MAP, SPREAD_MAP, Plot, faint_curves, legend_below, panels,
                      shortened)
from .fields import Fields, Group
from .number_figures import numbers_plot
from .results import Array, Arrays, Summary, Unknowns, spread
from .sensor_figures import Sensors, sensor_plots
from .time_figures import histories_plot, states_plot
from .words import percent, point_label

MOST_SECTIONS = 6
MOST_STATE_CURVES = 6
MOST_STATE_MAPS = 3
MOST_DRAWS = 1000
MOST_ENTRIES = 5000
STAGES = ("mesh", "eigenbasis", "prior", "error_estimate", "forward", "posterior", "sampling",
          "checkpoint", "output")


def heavy_tailed_maps(fields: Fields, unknown: str, prefix: str) -> tuple[str, Any]:
    figure = fields.draw([
        Group({f"{prefix}latent_mean": "Latent mean"}, f"{shortened(unknown)} before the link"),
        Group({f"{prefix}latent_sd": "Latent sd"}, "standard deviation", SPREAD_MAP),
        Group({f"{prefix}mean_reliable": "Reliable mean"}, "1 if so", SPREAD_MAP)])
    return (f"Heavy tails make the mean and the sd of the {unknown} unreliable where the last "
            "panel is 0. The field before the link is shown instead, whose mean is close to its "
            f"median.{fields.note}", figure)


def posterior_maps(fields: Fields, unknown: str, prefix: str = "") -> tuple[str, Any]:
    """The caption and the figure of the field whose maps' names have this prefix."""
    if fields.marks_any(f"{prefix}mean_reliable") and f"{prefix}latent_mean" in fields.names:
        return heavy_tailed_maps(fields, unknown, prefix)
    titles = {f"{prefix}truth": "Truth"} if f"{prefix}truth" in fields.names else {}
    caption = (f"The true {unknown} and the posterior mean, on one scale" if titles
               else f"The posterior mean of the {unknown}")
    figure = fields.draw([Group({**titles, f"{prefix}mean": "Posterior mean"}, shortened(unknown)),
                          Group({f"{prefix}sd": "Posterior sd"}, "standard deviation", SPREAD_MAP)])
    note = fields.note
    if fields.marks_any(f"{prefix}sd_reliable"):
        note += (f" Heavy tails make it unreliable in places, which {prefix}sd_reliable in "
                 "fields.hdf marks.")
    return (f"{caption}, and the posterior standard deviation, which says how uncertain each "
            f"point is.{note}", figure)


def state_maps(fields: Fields, times: Array, has_time: bool) -> Iterator[Plot]:
    """Curves at several times share a figure, and maps get one for each time."""
    as_curves = fields.dimension == 1 and len(times) > 1
    shown = spread(len(times), MOST_STATE_CURVES if as_curves else MOST_STATE_MAPS)
    if as_curves:
        figure = fields.draw([
            Group({f"state_{k + 1}_{part}": f"t = {times[k]:g}" for k in shown}, label)
            for part, label in (("mean", "posterior mean"), ("sd", "posterior sd"))])
        yield Plot("state_profiles", "The state along the body", "The state's posterior mean and "
                   f"standard deviation, at {len(shown)} of the output times.", figure)
        return
    for k in shown:
        yield Plot(f"state_{k + 1}", "The state" + f" at t = {times[k]:g}" * has_time,
                   *posterior_maps(fields, "state", f"state_{k + 1}_"))


def sections_plot(sections: list[Arrays], unknown: str, level: float) -> Plot:
    shown = sections[:MOST_SECTIONS]
    figure, all_axes = panels(len(shown), 2, 3.2)
    is_heavy = any("sd_reliable" in each and (each["sd_reliable"] == 0).any() for each in shown)
    centre = "median" if is_heavy else "mean"
    for axes, section in zip(all_axes, shown):
        distance, points = section["distance"], section["points"]
        draws = section.part("draws", np.s_[:MOST_DRAWS])
        if len(draws) > 0:
            faint_curves(axes, distance, draws, f"{len(draws):,} draws")
        axes.fill_between(distance, section["lower"], section["upper"], color=BLUE, alpha=0.2,
                          linewidth=0, zorder=2, label=f"{percent(level)} band")
        axes.plot(distance, section["lower"], distance, section["upper"], color=BLUE, linewidth=0.6)
        axes.plot(distance, section[centre], color=RED, label=f"posterior {centre}")
        if "truth" in section:
            axes.plot(distance, section["truth"], "k--", label="truth")
        ends = [point_label(points[k], distance[-1]) for k in (0, -1)]
        axes.set(title=" to ".join(ends), xlabel="distance along the section", ylabel=unknown)
    legend_below(figure, all_axes[0])
    caption = ("The posterior along straight lines, by default the domain's principal axes. At "
               f"each point the band holds the {unknown} with probability {percent(level)}.")
    if is_heavy:
        caption += " Heavy tails make the mean or the sd unreliable, so the line is the median."
    if len(shown) < len(sections):
        caption += f" These are the first {len(shown)} of the {len(sections)} in result.h5."
    return Plot("sections", "Sections", caption, figure)


def eigenvalue_plot(arrays: Arrays) -> Plot:
    figure, (axes,) = panels(1)
    values = arrays["eigenvalues"]
    modes = np.arange(1, len(values) + 1)
    axes.plot(modes, values, "." if len(values) <= 300 else "-", label="computed")
    axes.plot(modes, arrays["weyl_eigenvalues"], label="Weyl's law")
    axes.set(xlabel="mode j", ylabel="eigenvalue λ")
    axes.locator_params(axis="x", integer=True)
    axes.legend(loc="upper left")
    return Plot("eigenvalues", "Eigenvalues", "The eigenvalues of the series, and the leading term "
                "of Weyl's law. The boundary causes a gap, whose relative size falls as j grows.",
                figure)


def basis_plots(fields: Fields, unknown: str) -> Iterator[Plot]:
    modes = [int(name.split("_")[1]) for name in fields.names
             if re.fullmatch(r"eigenfunction_\d+", name)]
    if modes:
        groups = [Group({f"eigenfunction_{j}": f"Mode {j}"}, "eigenfunction", SIGNED_MAP, True)
                  for j in sorted({min(modes), max(modes)})]
        yield Plot("eigenfunctions", "Eigenfunctions", "The first mode of the series and the last, "
                   f"which sets the finest detail that it can show.{fields.note}",
                   fields.draw(groups))
    draws = {name: f"Prior draw {name[-1]}" for name in fields.names
             if re.fullmatch(r"prior_draw_\d", name)}
    if draws:
        yield Plot("prior_draws", "Prior draws", "Fields that the prior finds plausible before any "
                   "data. Their size and roughness should resemble what you expect of the "
                   f"{unknown}.{fields.note}", fields.draw([Group(draws, unknown)]))


def entries_plot(arrays: Arrays) -> Plot:
    """The field of a user's own model, which has no mesh."""
    count = arrays.shape("mean")[0]
    stride = (count - 1) // MOST_ENTRIES + 1
    figure, all_axes = panels(2)
    for axes, name, label in zip(all_axes, ("mean", "sd"), ("mean", "standard deviation")):
        axes.plot(np.arange(0, count, stride), arrays[name][::stride], "o" if count <= 50 else "-")
        axes.set(xlabel="entry of the field", ylabel=f"posterior {label}")
        axes.locator_params(axis="x", integer=True)
    return Plot("posterior", "Posterior", "The posterior mean and standard deviation of the field, "
                "entry by entry." + (f" One in {stride} is drawn." if stride > 1 else ""), figure)


def time_plot(seconds: dict[str, float]) -> Plot:
    stages = {name.replace("_", " "): seconds[name] for name in STAGES if name in seconds}
    figure, (axes,) = panels(1, height=0.8 + 0.28 * len(stages))
    axes.bar_label(axes.barh(list(stages), list(stages.values())), fmt="%.3g", padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.15)
    axes.set(xlabel="wall time (s)", ylabel="stage")
    return Plot("time", "Time per stage", "Each stage on its slowest rank. The whole run took "
                f"{seconds['total']:.3g} s.", figure)


def answer_plots(folder: Path, summary: Summary, unknowns: Unknowns, arrays: Arrays,
                 fields: Fields) -> Iterator[Plot]:
    """What a run found: its unknowns, and then the state that follows from them."""
    level = summary["level"]
    if numbers := arrays.named("numbers"):
        chains = Arrays(folder / "chains.nc") if "sampler" in summary else None
        yield numbers_plot(numbers, chains, summary)
    if histories := arrays.named("histories"):
        yield histories_plot(histories, level)
    if unknowns.field:
        if "mean" in fields.names:
            yield Plot("posterior", "Posterior", *posterior_maps(fields, unknowns.field))
        yield sections_plot(arrays.numbered("sections"), unknowns.field, level)
    for k, name in enumerate(unknowns.further_fields):
        if f"{name}.mean" in fields.names:
            yield Plot(f"posterior_{k + 2}", f"Posterior of {name}",
                       *posterior_maps(fields, f"field {name}", f"{name}."))
    if "state_map_times" not in arrays:
        return
    has_time = "data/t" in arrays
    # A run without probes, and with too many sensors to stand in for them, lists no states.
    if (folder / "states.csv").exists():
        yield states_plot(folder / "states.csv", level, has_time)
    if "state_1_mean" in fields.names:
        yield from state_maps(fields, arrays["state_map_times"], has_time)


def mesh_plots(folder: Path, summary: Summary, unknowns: Unknowns,
               arrays: Arrays) -> Iterator[Plot]:
    fields = Fields(folder, arrays, summary["dimension"])
    if summary["command"] == "run":
        data = arrays.group("data")
        readings = Readings(data)
        sensors = Sensors(data) if "sensor" in data else None
        has_series = sensors is not None and sensors.have_series
        if not has_series:
            yield data_plot(readings)
        yield from answer_plots(folder, summary, unknowns, arrays, fields)
        if sensors and has_series:
            yield from sensor_plots(sensors)
        residuals = residual_plot(readings, has_series or "offset" in data)
        if sensors and (has_series or "sensor_names" in data):
            residuals.table = sensors.table()
        yield residuals
    if "eigenvalues" in arrays:
        yield eigenvalue_plot(arrays)
    if unknowns.field:
        yield from basis_plots(fields, unknowns.field)


def run_plots(folder: Path, summary: Summary, unknowns: Unknowns) -> Iterator[Plot]:
    arrays = Arrays(folder / "result.h5")
    if "dimension" in summary:
        yield from mesh_plots(folder, summary, unknowns, arrays)
    elif arrays.shape("mean")[0] > 0:
        yield entries_plot(arrays)
    if len(summary["seconds"]) > 1:
        yield time_plot(summary["seconds"])
    if "chains" in arrays:
        yield from chain_plots(arrays.numbered("chains"))
    elif "sampler" in summary:
        yield stored_traces(Arrays(folder / "chains.nc"), summary)
