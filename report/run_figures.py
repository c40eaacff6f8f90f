"""The figures of a run or a basis, in the order of the page."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from chain_figures import chain_plots, stored_traces
from data_figures import Readings, data_plot, residual_plot
from drawing import BLUE, RED, SIGNED_MAP, SPREAD_MAP, Plot, faint_curves, panels
from fields import Fields, Group
from results import Array, Arrays, Summary
from words import percent, unknown_of

MOST_SECTIONS = 6
MOST_DRAWS = 1000
MOST_ENTRIES = 5000
STAGES = ("mesh", "eigenbasis", "prior", "error_estimate", "forward", "posterior", "sampling",
          "checkpoint", "output")


def heavy_tailed_plot(fields: Fields, unknown: str) -> Plot:
    figure = fields.draw([Group({"latent_mean": "Latent mean"}, f"{unknown} before the link"),
                          Group({"latent_sd": "Latent sd"}, "standard deviation", SPREAD_MAP),
                          Group({"mean_reliable": "Reliable mean"}, "1 if so", SPREAD_MAP)])
    return Plot("posterior", "Posterior", f"Heavy tails make the mean and the sd of the {unknown} "
                "unreliable where the last panel is 0. The field before the link is shown instead, "
                f"whose mean is close to its median.{fields.note}", figure)


def posterior_plot(fields: Fields, unknown: str) -> Plot:
    if fields.marks_any("mean_reliable") and "latent_mean" in fields.names:
        return heavy_tailed_plot(fields, unknown)
    titles = {"truth": "Truth"} if "truth" in fields.names else {}
    caption = (f"The true {unknown} and the posterior mean, on one scale" if titles
               else f"The posterior mean of the {unknown}")
    figure = fields.draw([Group({**titles, "mean": "Posterior mean"}, unknown),
                          Group({"sd": "Posterior sd"}, "standard deviation", SPREAD_MAP)])
    note = fields.note
    if fields.marks_any("sd_reliable"):
        note += " Heavy tails make it unreliable in places, which sd_reliable in fields.hdf marks."
    return Plot("posterior", "Posterior", f"{caption}, and the posterior standard deviation, which "
                f"says how uncertain each point is.{note}", figure)


def point_label(point: Array, length: float) -> str:
    return "(" + ", ".join(f"{x if abs(x) > 1e-4 * length else 0:.3g}" for x in point) + ")"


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
    figure.legend(*all_axes[0].get_legend_handles_labels(), loc="lower center", ncol=4)
    margin = 0.3 / figure.get_figheight()
    figure.get_layout_engine().set(rect=(0, margin, 1, 1 - margin))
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
    modes = [int(name.split("_")[1]) for name in fields.names if name.startswith("eigenfunction_")]
    if modes:
        groups = [Group({f"eigenfunction_{j}": f"Mode {j}"}, "eigenfunction", SIGNED_MAP, True)
                  for j in sorted({min(modes), max(modes)})]
        yield Plot("eigenfunctions", "Eigenfunctions", "The first mode of the series and the last, "
                   f"which sets the finest detail that it can show.{fields.note}",
                   fields.draw(groups))
    draws = {name: f"Prior draw {name[-1]}" for name in fields.names
             if name.startswith("prior_draw_")}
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


def mesh_plots(folder: Path, summary: Summary, arrays: Arrays) -> Iterator[Plot]:
    fields = Fields(folder, arrays, summary["dimension"])
    unknown = unknown_of(summary)
    readings = Readings(arrays.group("data")) if summary["command"] == "run" else None
    if readings:
        yield data_plot(readings)
        if "mean" in fields.names:
            yield posterior_plot(fields, unknown)
        yield sections_plot(arrays.numbered("sections"), unknown, summary["level"])
        yield residual_plot(readings)
    if "eigenvalues" in arrays:
        yield eigenvalue_plot(arrays)
    yield from basis_plots(fields, unknown)


def run_plots(folder: Path, summary: Summary) -> Iterator[Plot]:
    arrays = Arrays(folder / "result.h5")
    if "dimension" in summary:
        yield from mesh_plots(folder, summary, arrays)
    elif arrays.shape("mean")[0] > 0:
        yield entries_plot(arrays)
    if len(summary["seconds"]) > 1:
        yield time_plot(summary["seconds"])
    if "chains" in arrays:
        yield from chain_plots(arrays.numbered("chains"))
    elif "sampler" in summary:
        yield stored_traces(Arrays(folder / "chains.nc"), summary)
