"""Direct readings of a field, such as cores, against its posterior."""

from collections.abc import Iterator

import numpy as np

from .data_figures import Readings
from .drawing import BLUE, GREY, RED, Plot, finite_range, legend_below, panels, shortened
from .experiments import Data, Experiment, choice_note, first_and_worst, joined, places_of
from .maps import Mapped
from .mesh import Mesh
from .point_values import value_at
from .units import Units, labelled, with_unit
from .words import Table, number, point_label

MOST_ROWS = 24


def prefix_of(experiment: Experiment, field: Mapped, mesh: Mesh) -> str:
    """Of the maps of what it reads. A field without a link is its own latent field."""
    latent = f"{field.prefix}latent_"
    return latent if experiment.reads == "latent" and f"{latent}sd" in mesh.names else field.prefix


def field_read_by(experiment: Experiment, fields: list[Mapped], mesh: Mesh) -> Mapped:
    """A result does not name it, but the predictions are that field's mean."""
    def gap(field: Mapped) -> float:
        mean = mesh[f"{prefix_of(experiment, field, mesh)}mean"]
        found = [value_at(mesh, mean, place) for place in places_of(experiment.columns)[:MOST_ROWS]]
        return float(np.abs(experiment.columns["prediction"][:MOST_ROWS] - found).sum())

    return min(fields, key=gap) if len(fields) > 1 else fields[0]


def direct_plot(name: str, experiments: list[Experiment], sensor_names: list[str], mesh: Mesh,
                field: Mapped, units: Units) -> Plot:
    """The experiments all read this field, or all its latent field."""
    columns = joined(experiments)
    prefix = prefix_of(experiments[0], field, mesh)
    is_latent = prefix != field.prefix
    words = shortened(field.words) + " before the link" * is_latent
    unit = "" if is_latent else field.unit
    rows = first_and_worst(np.abs(columns["residual"]), MOST_ROWS)
    places = places_of(columns)[rows]
    value, sigma, centre = (columns[each][rows] for each in ("value", "sigma", "prediction"))
    spread = mesh[f"{prefix}sd"]
    sd = np.array([value_at(mesh, spread, place) for place in places])
    owners = np.repeat(np.arange(len(experiments)),
                       [len(each.columns["value"]) for each in experiments])
    labels = [f"{experiments[owners[row]].title}: " * (len(experiments) > 1)
              + (sensor_names and sensor_names[columns["sensor"][row]]
                 or with_unit(point_label(place, mesh.size), units.length))
              for row, place in zip(rows, places)]

    figure, (each_one, against) = panels(2, height=max(3.0, 1.3 + 0.22 * len(rows)))
    levels = np.arange(len(rows))
    each_one.hlines(levels + 0.13, centre - 2 * sd, centre + 2 * sd, color=BLUE, linewidth=4,
                    alpha=0.5, label="posterior ± 2 sd")
    each_one.plot(centre, levels + 0.13, "|", color=BLUE, markersize=7)
    each_one.hlines(levels - 0.13, value - 2 * sigma, value + 2 * sigma, color=RED, linewidth=1)
    each_one.plot(value, levels - 0.13, "s", color=RED, label="reading ± 2 σ")
    each_one.set(xlabel=labelled(words, unit), yticks=levels, ylim=(len(rows) - 0.5, -0.5),
                 yticklabels=[shortened(label) for label in labels])
    readings = Readings(columns, units)
    against.scatter(readings["prediction"], readings["value"], color=RED, marker="s",
                    **readings.style)
    ends = finite_range(columns["prediction"], columns["value"], value - sigma, value + sigma)
    against.plot(ends, ends, color=GREY, linewidth=0.8, zorder=0)
    against.set(xlabel=labelled("predicted reading", unit), ylabel=labelled("reading", unit))
    for axes in (each_one, against):
        axes.locator_params(axis="x", nbins=5)
    legend_below(figure, each_one)

    caption = (f"Readings of the {words}, beside the posterior at their places, which they have "
               f"helped to form.{choice_note(len(rows), len(owners), 'readings')} The second panel "
               f"has each against its prediction.{readings.note}")
    if mesh.has_zero(f"{prefix}sd_reliable"):
        caption += " Heavy tails make the sd unreliable in places."
    table = Table(["direct reading", labelled("value", unit), "σ", "posterior", "sd",
                   "residual / σ"],
                  [[label, number(value[k], 4), number(sigma[k], 2), number(centre[k], 4),
                    number(sd[k], 2), f"{columns['residual'][rows[k]]:.2f}"]
                   for k, label in enumerate(labels)])
    return Plot(name, f"Direct readings of the {words}", caption, figure, table)


def direct_plots(data: Data, mesh: Mesh, fields: list[Mapped], units: Units) -> Iterator[Plot]:
    """Fields and their latent fields differ in their units, so each has a figure."""
    groups: dict[str, tuple[Mapped, list[Experiment]]] = {}
    for experiment in data.direct:
        field = field_read_by(experiment, fields, mesh)
        groups.setdefault(prefix_of(experiment, field, mesh), (field, []))[1].append(experiment)
    for k, (field, experiments) in enumerate(groups.values()):
        yield direct_plot("direct" + f"_{k + 1}" * (k > 0), experiments, data.sensor_names, mesh,
                          field, units)
