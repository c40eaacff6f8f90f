"""Where a run's sensors, direct readings and point sources stand."""

from collections.abc import Collection

import numpy as np

from .experiments import Data, Experiment, joined, places_of
from .marks import NAME_LENGTH, Mark, sensor_marks
from .results import Arrays


def reading_marks(experiments: list[Experiment], sensor_names: list[str], kind: str) -> list[Mark]:
    """A place that several experiments read has one mark, with the first name that it is given."""
    if not experiments:
        return []
    columns = joined(experiments)
    places = places_of(columns)
    if "sensor" not in columns:
        return sensor_marks(np.unique(places, axis=0), [], kind)
    sensors, rows = np.unique(columns["sensor"], return_index=True)
    names = [sensor_names[k] if sensor_names else "" for k in sensors]
    if len(experiments) == 1:
        return sensor_marks(places[rows], names, kind)
    by_place: dict[tuple[float, ...], str] = {}
    for point, name in zip(places[rows], names):
        place = tuple(point.tolist())
        by_place[place] = by_place.get(place) or name
    return sensor_marks(np.array(list(by_place)), list(by_place.values()), kind)


class Sources:
    """The point sources, each with the experiments that have it."""

    def __init__(self, arrays: Arrays) -> None:
        self._owners: dict[tuple[tuple[float, ...], str], list[str]] = {}
        if "sources" not in arrays:
            return
        stored = arrays.group("sources")
        for point, name, is_unknown in zip(stored["points"].tolist(), stored.labels("experiment"),
                                           stored["is_unknown"], strict=True):
            kind = "inferred" if is_unknown else "source"
            self._owners.setdefault((tuple(point), kind), []).append(name)

    def marks(self, experiments: Collection[str] = ()) -> list[Mark]:
        """One that is the model's own, or that all the experiments share, has no name."""
        def label(owners: list[str]) -> str:
            names = list(dict.fromkeys(owners))
            if "" in names or len(experiments) > 1 and set(names) >= set(experiments):
                return ""
            text = ", ".join(names)
            return (text if len(names) == 1 or len(text) <= NAME_LENGTH
                    else f"{len(names)} experiments")

        return [Mark(np.array(point), kind, label(owners))
                for (point, kind), owners in self._owners.items()]

    def of(self, experiment: Experiment) -> list[Mark]:
        return [Mark(np.array(point), kind) for (point, kind), owners in self._owners.items()
                if experiment.name in owners]


def sites_of(data: Data, sources: Sources) -> list[Mark]:
    return [*sources.marks({each.name for each in data.of_state}),
            *reading_marks(data.of_state, data.sensor_names, "sensor"),
            *reading_marks(data.direct, data.sensor_names, "direct")]
