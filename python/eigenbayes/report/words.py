"""Numbers, places and tables of estimates, as plain text."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from .results import Summary
from .units import Units, labelled, with_unit

MOST_NAMED = 6
ABSENT = "–"

SCALES = {"sigma": "noise σ", "correlation_time": "correlation time of the noise",
          "scale": "prior scale"}

Row = tuple[str, Summary, str]  # a name, its estimate and its unit


@dataclass
class Table:
    header: list[str]
    rows: list[list[str]]


def number(value: float | None, digits: int = 3) -> str:
    if value is None or math.isnan(value):
        return ABSENT
    if isinstance(value, int) or 10 ** digits <= abs(value) < 1e9:
        return f"{value:,.0f}"
    return f"{value:.{digits}g}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)


def percent(share: float) -> str:
    return f"{100 * share:.10g}%"


def coordinate(x: float, length: float) -> str:
    """`length` is the scale beside which a coordinate may be rounding."""
    if abs(x) <= 1e-4 * length:
        return "0"
    # Far from the origin, as on a map's grid, the first digits tell nothing.
    digits = 4 + max(0, math.floor(math.log10(abs(x) / length))) if length > 0 else 4
    return f"{float(f'{x:.{digits}g}'):.12g}"


def rounded(x: float, size: float) -> float:
    """A coordinate that was computed, to about a thousandth of the body's size."""
    return round(x, -math.floor(math.log10(size / 500)))


def point_label(point: Iterable[float], length: float) -> str:
    parts = [coordinate(x, length) for x in point]
    return f"x = {parts[0]}" if len(parts) == 1 else f"({', '.join(parts)})"


def listed(words: list[str]) -> str:
    if len(words) > MOST_NAMED:
        words = [*words[:MOST_NAMED - 1], f"{len(words) - MOST_NAMED + 1} more"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def estimates_of(summary: Summary) -> dict[str, Summary]:
    """The unknown numbers and the inferred scales, by their names in result.h5."""
    return {**summary.get("numbers", {}), **{key: summary[key] for key in SCALES if key in summary}}


def unit_of_scale(key: str, units: Units) -> str:
    return {"sigma": units.value, "correlation_time": units.time}.get(key, "")


def limit_of(estimate: Summary) -> tuple[str, float] | None:
    """The side of the limit whose probability was asked for, and the limit."""
    return next(((side, estimate[side]) for side in ("above", "below") if side in estimate), None)


def limit_words(limit: tuple[str, float], unit: str) -> str:
    return with_unit(f"{limit[0]} {limit[1]:.12g}", unit)


def is_heavy_tailed(estimate: Summary) -> bool:
    return not estimate.get("sd_reliable", True)


def located(estimate: Summary, key: str) -> str:
    """A mean or a limit, with enough digits to resolve the standard deviation."""
    value, sd = estimate.get(key), estimate["sd"]
    if is_heavy_tailed(estimate):
        sd = (estimate["upper"] - estimate["lower"]) / 4
    if not value or not sd or not math.isfinite(value + sd):
        return number(value, 6)
    digits = math.floor(math.log10(abs(value))) - math.floor(math.log10(sd)) + 2
    text = f"{value:#.{min(max(digits, 2), 15)}g}".rstrip(".")
    return f"{float(text):.0f}" if "e+" in text and abs(value) < 1e6 else text


def estimate_cell(estimate: Summary, key: str) -> str:
    mark = "" if estimate.get(f"{key}_reliable", True) else " (unreliable)"
    if key in ("median", "mean", "sd", "lower", "upper", "truth"):
        return located(estimate, key) + mark
    return number(estimate.get(key), {"rhat": 4, "ess": 3}.get(key, 2)) + mark


def table_of(rows: list[Row], headings: dict[str, str], subject: str) -> Table:
    """With the columns that any of the estimates has."""
    keys = [key for key in headings if any(key in estimate for _, estimate, _ in rows)]
    return Table([subject, *(headings[key] for key in keys)],
                 [[labelled(name, unit), *(estimate_cell(estimate, key) for key in keys)]
                  for name, estimate, unit in rows])


def estimate_table(rows: list[Row], level: float, subject: str = "quantity") -> Table:
    headings = {"mean": "mean", "sd": "sd", "lower": f"{percent(level)} from", "upper": "to",
                "truth": "truth"}
    if any(is_heavy_tailed(estimate) for _, estimate, _ in rows):
        headings = {"median": "median", **headings}
    return table_of(rows, headings, subject)
