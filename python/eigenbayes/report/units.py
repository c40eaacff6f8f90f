"""The user's units. They are labels, and nothing is converted."""

from dataclasses import dataclass

from .results import Summary


def labelled(name: str, unit: str) -> str:
    return f"{name} ({unit})" if unit else name


def with_unit(amount: str, unit: str) -> str:
    return f"{amount} {unit}" if unit else amount


@dataclass(frozen=True)
class Units:
    """Empty where the case gives none."""

    length: str = ""
    time: str = ""
    value: str = ""  # of the readings and the state

    @classmethod
    def of(cls, summary: Summary) -> "Units":
        given = summary.get("units", {})
        return cls(*(str(given.get(key, "")) for key in ("length", "time", "value")))

    @property
    def time_axis(self) -> str:
        return labelled("time t", self.time)

    def space_axis(self, name: str) -> str:
        return labelled(name, self.length)

    def value_axis(self, name: str) -> str:
        return labelled(name, self.value)

    def moment(self, t: float) -> str:
        return with_unit(f"t = {t:g}", self.time)

    def of_functional(self, estimate: Summary) -> str:
        return self.value if estimate.get("in_value_units") else ""
