"""The page of a run on a mesh, or of a basis."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path

from . import maps
from .answers import basis_answer, run_answer
from .contents import Contents
from .cost_figures import cost_plots
from .direct_figures import direct_plots
from .draw_figures import draws_plot
from .drawing import Plot
from .experiments import Data
from .fields import Fields
from .fit_figures import fit_plots
from .map_figures import exceedance_plots, posterior_plot, sections_plot, state_plot, state_profiles
from .marks import key_of, peaks_of
from .mesh import Mesh
from .number_figures import numbers_plot
from .part_figures import Part, outline_plot
from .prior_figures import eigenfunction_groups, prior_draw_group, prior_plots
from .results import Arrays, Summary, read_unknowns
from .scales import Group
from .sensor_figures import Sensors
from .sites import Sources, sites_of
from .time_figures import Timeline, histories_plot, states_plot
from .units import Units


class Run:
    def __init__(self, folder: Path, summary: Summary) -> None:
        self._folder, self._summary = folder, summary
        self._arrays = arrays = Arrays(folder / "result.h5")
        self._unknowns = read_unknowns(folder, summary)
        self._units = units = Units.of(summary)
        self._mesh = mesh = Mesh(folder, arrays, summary["dimension"])
        self._data = data = Data(arrays.group("data"))
        self._sources = Sources(arrays)
        self.timeline = Timeline(summary["level"], units, data.last_time)
        self._peaks = peaks = peaks_of(summary, self._unknowns.histories)
        self._unknown_fields = maps.unknown_fields(mesh, summary, self._unknowns)
        self._states = maps.all_states(mesh, arrays, units)
        self._few_states = maps.few_states(mesh, self._states, peaks)
        self._chances = maps.exceedances(mesh, summary)
        self._asked = peaks[0].estimate.get("of") if peaks else None
        self._mapped = sorted([*self._unknown_fields, *self._few_states],
                              key=lambda each: each.of != self._asked)
        if peaks:
            origin, words = peaks[0].place, f"the likeliest place of “{peaks[0].name}”"
        elif self._mapped:
            first = self._mapped[0]
            origin = mesh.place_of_largest(f"{first.prefix}mean")
            words = f"the place where the mean of the {first.words} is largest"
            words += "" if first.time is None else f" at {units.moment(first.time)}"
        else:
            origin, words = mesh.place_of_largest(None), "the middle"
        self._fields = Fields(mesh, units, sites_of(data, self._sources), origin, words)

    def contents(self) -> Contents:
        first_field = self._unknown_fields[0] if self._unknowns.field else None
        answer = run_answer(self._summary, self._unknowns, self._mesh.size)
        answer.method[1:1] = self._data.sentences()
        return Contents(answer, self._answer_plots(), self._method_plots(),
                        chain(prior_plots(self._fields, self._arrays, first_field),
                              cost_plots(self._folder, self._summary, self._arrays)))

    @cached_property
    def part(self) -> Part:
        return Part(self._fields, [*self._peaks, *self._fields.sites])

    def surface_choices(self) -> list[Group]:
        return maps.surface_choices(self._mesh, self._mapped, self._chances, self._units)

    def _answer_plots(self) -> Iterator[Plot]:
        if self._mesh.dimension == 3:
            yield self.part.plot(self.surface_choices())
        unknowns, states = self._unknown_plots(), self._state_maps()
        # If the peak of the state is what was asked, the state precedes the unknowns.
        if self._asked == "state":
            yield from chain(islice(states, 1), self._extreme_plots(), self._probe_plots(),
                             unknowns)
        else:
            yield from chain(islice(unknowns, 1), self._extreme_plots(), unknowns,
                             self._probe_plots())
        yield from states

    def _extreme_plots(self) -> Iterator[Plot]:
        stored = self._arrays.named("functionals")
        if draws := {name: stored[name]["draws"] for name in self._summary.get("functionals", {})
                     if name in stored and stored[name].shape("draws")[0] > 0}:
            yield draws_plot("extremes", "Extremes", draws, self._summary)
        yield from exceedance_plots(self._fields, self._chances, self._peaks)

    def _unknown_plots(self) -> Iterator[Plot]:
        summary, arrays = self._summary, self._arrays
        further = 1
        for field in self._unknown_fields:
            further += bool(field.prefix)
            title = field.words[0].upper() + field.words[1:]
            yield posterior_plot(f"posterior_{further}" if field.prefix else "posterior", title,
                                 self._fields, field, self._peaks)
            if not field.prefix and (sections := arrays.numbered("sections")):
                yield sections_plot(sections, field, summary["level"], self._units)
        if histories := arrays.named("histories"):
            yield histories_plot(histories, self.timeline)
        if numbers := arrays.named("numbers"):
            chains = Arrays(self._folder / "chains.nc") if "sampler" in summary else None
            yield numbers_plot(numbers, chains, summary)

    def _state_maps(self) -> Iterator[Plot]:
        if self._mesh.dimension == 1 and len(self._states) > 1:
            yield self._attributed(state_profiles(self._fields, self._states, self._peaks))
        else:
            yield from (self._attributed(state_plot(self._fields, state, self._peaks))
                        for state in self._few_states)

    def _probe_plots(self) -> Iterator[Plot]:
        # A run without probes, and with too many sensors to stand in for them, lists no states.
        if "state_map_times" in self._arrays and (self._folder / "states.csv").exists():
            data = self._data
            sensors = (Sensors(data.of_state, data.sensor_names, self._units,
                               len(data.of_state) > 1)
                       if data.of_state and data.sensor_names else None)
            yield self._attributed(states_plot(self._folder / "states.csv", self.timeline,
                                               sensors.name_at if sensors else lambda point: ""))

    def _attributed(self, plot: Plot) -> Plot:
        """A figure of the state, which differs between experiments."""
        if any(each.name for each in self._data.of_state):
            plot.caption += (" The state is that of the experiment that output.experiment names, "
                             "or else of [model] as it stands.")
        return plot

    def _boundary_plots(self) -> Iterator[Plot]:
        fields, mesh = self._fields, self._mesh
        if "boundary" not in self._arrays or mesh.dimension == 1:
            return
        if mesh.dimension == 2 and (fields.flow or key_of(fields.sites)):
            yield outline_plot(fields, fields.sites, title="The set-up and its boundary conditions")
        elif mesh.boundary.has_parts:
            yield (self.part.boundary_plot() if mesh.dimension == 3
                   else outline_plot(fields, fields.sites))

    def _method_plots(self) -> Iterator[Plot]:
        yield from self._boundary_plots()
        yield from fit_plots(self._data, self._fields, self._sources)
        yield from direct_plots(self._data, self._mesh, self._unknown_fields, self._units)


def basis_contents(folder: Path, summary: Summary) -> Contents:
    arrays = Arrays(folder / "result.h5")
    mesh = Mesh(folder, arrays, summary["dimension"])
    fields = Fields(mesh, Units.of(summary), [], mesh.place_of_largest(None), "the middle")
    field = maps.unknown_fields(mesh, summary, read_unknowns(folder, summary))[0]

    def plots() -> Iterator[Plot]:
        if mesh.dimension == 3:
            draws = prior_draw_group(mesh.names, field)
            groups = [replace(draws, titles={name: title}) for name, title in draws.titles.items()]
            yield Part(fields, []).plot(groups + eigenfunction_groups(mesh.names))
        yield from prior_plots(fields, arrays, field)

    return Contents(basis_answer(summary), plots(), (), cost_plots(folder, summary, arrays))
