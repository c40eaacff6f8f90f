"""Which maps a run has, what they are called, and on what scales they are drawn."""

from dataclasses import dataclass, replace

import numpy as np

from .drawing import RISK_MAP, SPREAD_MAP, finite_range, shortened
from .marks import Mark
from .mesh import Mesh
from .results import Arrays, Summary, Unknowns, spread
from .scales import Group
from .units import Units, labelled
from .words import limit_of, limit_words

MOST_STATE_MAPS = 3
MOST_EXCEEDANCES = 6
# A positive field's sd varies with its mean, and by up to this factor besides. Smaller ones, as at
# a fixed boundary, are not to use up the scale.
SPREAD_RATIO = 20


@dataclass
class Mapped:
    """A field, or the state at one time, whose maps' names begin with `prefix`."""

    prefix: str
    words: str
    of: str  # as a functional names it
    unit: str
    contrast: float | None = None  # of a positive field: its mean's largest over its smallest
    time: float | None = None

    @property
    def is_positive(self) -> bool:
        return self.contrast is not None

    def has(self, peak: Mark) -> bool:
        """Whether the peak is of this."""
        of, time = peak.estimate.get("of"), peak.estimate.get("time")
        return (of == self.of or of == "latent" and not self.prefix) and (
            time is None or self.time is None or bool(np.isclose(time, self.time, atol=0)))

    def has_heavy_tails(self, mesh: Mesh) -> bool:
        """Whether the latent field must stand in for an unreliable mean."""
        return (mesh.has_zero(f"{self.prefix}mean_reliable")
                and f"{self.prefix}latent_mean" in mesh.names)

    def values(self, titles: dict[str, str]) -> Group:
        """`titles` are by the rest of the maps' names."""
        return Group({self.prefix + name: title for name, title in titles.items()},
                     labelled(shortened(self.words), self.unit), logarithmic=self.is_positive)

    def spread(self, title: str) -> Group:
        return Group({f"{self.prefix}sd": title}, labelled("standard deviation", self.unit),
                     SPREAD_MAP, logarithmic=self.is_positive,
                     most_ratio=SPREAD_RATIO * (self.contrast or 1))


def contrast(mesh: Mesh, prefix: str) -> float | None:
    if f"{prefix}latent_mean" not in mesh.names:
        return None
    low, high = finite_range(mesh[f"{prefix}mean"].values)
    return high / low if low > 0 else None


def unknown_fields(mesh: Mesh, summary: Summary, unknowns: Unknowns) -> list[Mapped]:
    units = Units.of(summary)
    # Only the case knows where a named field stands, but its extremes and averages tell its unit.
    in_value_units = {estimate.get("of") for estimate in summary.get("functionals", {}).values()
                      if estimate.get("in_value_units")}
    if unknowns.field == "initial state":
        in_value_units.add(unknowns.field_name)
    found = [("", unknowns.field, unknowns.field_name)] if unknowns.field else []
    found += [(f"{name}.", f"field {name}", name) for name in unknowns.further_fields]
    return [Mapped(prefix, words, of, units.value * (of in in_value_units), contrast(mesh, prefix))
            for prefix, words, of in found]


def all_states(mesh: Mesh, arrays: Arrays, units: Units) -> list[Mapped]:
    if "state_1_mean" not in mesh.names:
        return []
    return [Mapped(f"state_{k + 1}_", "state", "state", units.value,
                   time=float(time) if "data/t" in arrays else None)
            for k, time in enumerate(arrays["state_map_times"])]


def few_states(mesh: Mesh, states: list[Mapped], peaks: list[Mark]) -> list[Mapped]:
    """The nearest to the first peak's time, or else the highest, and then others from the first
    time to the last. A state without any spread, as at a known start, tells nothing."""
    states = [state for state in states if mesh[f"{state.prefix}sd"].values.any()] or states[-1:]
    if not states:
        return []
    if times := [peak.estimate["time"] for peak in peaks if "time" in peak.estimate]:
        leading = min(states, key=lambda state: float(abs((state.time or 0) - times[0])))
    else:
        leading = max(states, key=lambda state: float(mesh[f"{state.prefix}mean"].values.max()))
    others = [states[k] for k in spread(len(states), MOST_STATE_MAPS)]
    others.remove(min(others, key=lambda state: abs(states.index(state) - states.index(leading))))
    return [leading, *others]


def exceedances(mesh: Mesh, summary: Summary) -> Group:
    units, titles = Units.of(summary), {}
    for name, estimate in summary.get("functionals", {}).items():
        if f"probability_{name}" in mesh.names and (limit := limit_of(estimate)):
            event = limit_words(limit, units.of_functional(estimate))
            titles[f"probability_{name}"] = f"{shortened(name, 20)}: {event}"
    return Group(dict(list(titles.items())[:MOST_EXCEEDANCES]), "probability at each point",
                 RISK_MAP, limits=(0, 1))


def surface_choices(mesh: Mesh, shown: list[Mapped], chances: Group, units: Units) -> list[Group]:
    """What a 3D part can be coloured by, with one map in each group."""
    groups = []
    for each in shown:
        title = shortened(each.words[0].upper() + each.words[1:], 40)
        title += "" if each.time is None else f" at {units.moment(each.time)}"
        if each.has_heavy_tails(mesh):
            groups.append(Group({f"{each.prefix}latent_mean": f"{title}: latent mean"},
                                f"{shortened(each.words)} before the link"))
        else:
            groups += [each.values({"mean": f"{title}: mean"}), each.spread(f"{title}: sd")]
    risks = [replace(chances, titles={name: f"Probability, {title}"})
             for name, title in chances.titles.items()]
    return groups[:2] + risks + groups[2:]
