"""The readings, by the experiment that they belong to."""

from dataclasses import dataclass

import numpy as np

from .results import Array, Arrays, Columns
from .words import counted

COLUMNS = ("x", "y", "z", "t", "value", "sigma", "prediction", "residual", "offset", "sensor",
           "experiment")
LEAST_SERIES = 3  # the readings that a sensor must have on average to be drawn against time
FIRST_FEW = 3


def places_of(columns: Columns) -> Array:
    return np.column_stack([columns[axis] for axis in "xyz" if axis in columns])


def fit_of(columns: Columns) -> Array:
    """The prediction, with the sensor's offset if it has one."""
    return np.asarray(columns["prediction"] + columns.get("offset", 0))


def root_mean_square(values: Array) -> float:
    return float(np.sqrt(np.mean(values**2)))


def first_and_worst(misfits: Array, most: int, first: int = FIRST_FEW) -> Array:
    """Up to `most` indices, in their own order."""
    ranked = first + np.argsort(-misfits[first:], kind="stable")
    return np.sort(np.concatenate([np.arange(min(first, len(misfits))), ranked])[:most])


def choice_note(shown: int, count: int, noun: str, first: int = FIRST_FEW) -> str:
    """What a caption must say of the choice of `first_and_worst`."""
    return (f" Of the {count:,} {noun}, these are the first {first} and the {shown - first} others "
            "that fit worst.") * (shown < count)


@dataclass
class Experiment:
    name: str  # empty for the case's own table
    reads: str  # "state", "unknown" or "latent"
    columns: Columns

    @property
    def title(self) -> str:
        return self.name or "[data]"

    @property
    def misfit(self) -> float:
        return root_mean_square(self.columns["residual"])

    @property
    def has_several_times(self) -> bool:
        return "t" in self.columns and bool(np.ptp(self.columns["t"]) > 0)

    @property
    def has_series(self) -> bool:
        """Whether its sensors are read often enough to be drawn against time."""
        return "sensor" in self.columns and self.has_several_times and (
            len(self.columns["t"]) >= LEAST_SERIES * len(np.unique(self.columns["sensor"])))


def joined(experiments: list[Experiment]) -> Columns:
    return {name: np.concatenate([each.columns[name] for each in experiments])
            for name in experiments[0].columns}


def chosen(experiments: list[Experiment], most: int) -> tuple[list[Experiment], str]:
    """The first few and the worst, and what a caption must say of that."""
    shown = first_and_worst(np.array([each.misfit for each in experiments]), most)
    return [experiments[k] for k in shown], choice_note(len(shown), len(experiments), "experiments")


class Data:
    """A run's readings. Without experiments they are one, which reads the state."""

    def __init__(self, stored: Arrays) -> None:
        columns = {name: stored[name] for name in COLUMNS if name in stored}
        self.sensor_names = stored.labels("sensor_names") if "sensor_names" in stored else []
        self.experiments = [Experiment("", "state", columns)]
        if "experiment" in columns:
            names, reads = stored.labels("experiment_names"), stored.labels("experiment_reads")
            order = np.argsort(columns["experiment"], kind="stable")
            used, starts = np.unique(columns["experiment"][order], return_index=True)
            self.experiments = [
                Experiment(names[k], reads[k], {name: each[rows] for name, each in columns.items()})
                for k, rows in zip(used, np.split(order, starts[1:]))]
        self.of_state = [each for each in self.experiments if each.reads == "state"]
        self.direct = [each for each in self.experiments if each.reads != "state"]

    @property
    def last_time(self) -> float | None:
        """None in a steady model."""
        return max((float(each.columns["t"].max()) for each in self.of_state or self.direct
                    if "t" in each.columns), default=None)

    def sentences(self) -> list[str]:
        """How the readings divide, if they do."""
        direct = sum(len(each.columns["value"]) for each in self.direct)
        return ([f"The state was read in {len(self.of_state):,} experiments."]
                * (len(self.of_state) > 1)
                + [f"The total includes {counted(direct, 'direct reading')} of the field."]
                * (direct > 0))
