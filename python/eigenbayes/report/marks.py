"""Sensors, point sources and peaks, as they are marked on the body."""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .drawing import COLOURS, RED, Axes, legend_below, shortened
from .results import Array, Summary

MOST_DOTS = 500  # more would hide the field
MOST_NAMES = 30
NAME_LENGTH = 16
FONT = 7.0  # points
KEY_HEIGHT = 0.45  # inches
SOURCES = ("source", "inferred")
# In the order of drawing: a sensor may stand in a well, or where a core was taken.
STYLES = {"source": {"marker": "v", "markersize": 10, "markerfacecolor": "#ff5c5c"},
          "inferred": {"marker": "X", "markersize": 9, "markerfacecolor": "#ff5c5c"},
          "direct": {"marker": "s", "markersize": 7.5, "markerfacecolor": COLOURS[5]},
          "sensor": {"marker": "o", "markersize": 4.5, "markerfacecolor": "white"},
          "existing": {"marker": "s", "markersize": 4.5, "markerfacecolor": "#999999"},
          "peak": {"marker": "*", "markersize": 11, "markerfacecolor": RED}}
KEY = {"source": "point source", "inferred": "inferred source", "direct": "direct reading",
       "sensor": "sensor", "existing": "existing sensor", "peak": "extreme"}


@dataclass
class Mark:
    place: Array
    kind: str  # a key of STYLES
    name: str = ""
    estimate: Summary = field(default_factory=dict)  # of a peak


def sensor_marks(places: Array, names: list[str], kind: str = "sensor") -> list[Mark]:
    if len(places) > MOST_DOTS:
        return []
    return [Mark(place, kind, names[k] if names else "") for k, place in enumerate(places)]


def peaks_of(summary: Summary, histories: list[str]) -> list[Mark]:
    """The extremes that have a place in the body. That of a history is a time."""
    return [Mark(np.atleast_1d(np.array(estimate["place"], dtype=float)), "peak", name, estimate)
            for name, estimate in summary.get("functionals", {}).items()
            if "place" in estimate and estimate.get("of") not in histories]


def captions(marks: list[Mark]) -> list[str]:
    """What is written beside each. Of too many names, the sensors' go first, then the sources'."""
    named = [mark.kind for mark in marks if mark.name and mark.kind != "peak"]
    kinds = (list(STYLES) if len(named) <= MOST_NAMES else
             ["peak", *SOURCES] if sum(kind in SOURCES for kind in named) <= MOST_NAMES else
             ["peak"])
    return [shortened(mark.name, NAME_LENGTH) if mark.kind in kinds else "" for mark in marks]


def name_offsets(spots: Array, names: list[str], frame: Array | None = None) -> Array:
    """Where each name goes beside its spot, in points: the nearest place that covers least.

    `frame` has the lower left and the upper right corner of the room that there is.
    """
    angles = np.radians(np.arange(0, 360, 30))
    directions = np.column_stack([np.cos(angles), np.sin(angles)]).round(6)
    centres, halves = list(spots), [np.full(2, (0.7 if name else 0.1) * FONT) for name in names]
    offsets = np.zeros((len(spots), 2))
    for k, name in enumerate(names):
        if not name:
            continue
        half = FONT * np.array([0.33 * len(name) + 0.25, 0.75])
        # Trying outward directions first keeps lines from crossing a cluster.
        ways = directions[np.argsort(directions @ (spots.mean(axis=0) - spots[k] - 1e-6))]
        with np.errstate(divide="ignore"):
            clear = ((half + halves[k]) / np.abs(ways)).min(axis=1, keepdims=True)
        tries = np.concatenate([(clear + FONT * gap) * ways for gap in (0.1, 1.5, 3, 5)])
        places = spots[k] + tries
        overlaps = half + np.array(halves) - np.abs(places[:, None] - np.array(centres))
        covered = np.maximum(overlaps, 0).prod(axis=2).sum(axis=1)
        if frame is not None:
            beyond = np.maximum(frame[0] - places + half, places + half - frame[1])
            covered += 2 * np.maximum(beyond, 0) @ half[::-1]
        offsets[k] = tries[np.argmin(covered)]
        centres.append(spots[k] + offsets[k])
        halves.append(half)
    return offsets


def draw_marks(axes: Axes, marks: list[Mark], spots: Array, points_per_unit: Array | float | None,
               hidden: Array | None = None) -> None:
    """Names are written if the axes' scale is given. Hidden marks are drawn hollow."""
    hidden = np.zeros(len(marks), dtype=bool) if hidden is None else hidden
    shrink = min(1.0, math.sqrt(50 / max(len(marks), 1)) + 0.1)
    for kind, style in STYLES.items():
        for is_hidden in (True, False):
            rows = [k for k, mark in enumerate(marks)
                    if mark.kind == kind and hidden[k] == is_hidden]
            if not rows:
                continue
            (line,) = axes.plot(*spots[rows].T, linestyle="", markeredgecolor="black",
                                markeredgewidth=0.6, clip_on=False, zorder=5, scalex=False,
                                scaley=False, gid=kind, **style)
            if kind in SOURCES:
                line.set_markersize(min(1.0, math.sqrt(12 / len(rows)) + 0.2)
                                    * line.get_markersize())
            elif kind != "peak":
                line.set_markersize(shrink * line.get_markersize())
            if is_hidden:
                line.set(markerfacecolor="none", markeredgewidth=0.8 * shrink**2)
    if points_per_unit is None or not marks:
        return
    names = captions(marks)
    frame = np.array([axes.get_xlim(), axes.get_ylim()]).T
    offsets = name_offsets(spots * points_per_unit, names, frame * points_per_unit)
    for mark, name, spot, offset in zip(marks, names, spots, offsets):
        if name:
            axes.annotate(
                name, spot, offset, textcoords="offset points", ha="center", va="center",
                fontsize=FONT, zorder=6, annotation_clip=False,
                fontweight="bold" if mark.kind in ("peak", *SOURCES) else "normal",
                bbox={"boxstyle": "round,pad=0.15", "fc": "white", "ec": "none", "alpha": 0.85},
                arrowprops={"arrowstyle": "-", "lw": 0.5, "shrinkA": 0, "shrinkB": 2.5},
            ).set_in_layout(False)


def key_of(marks: list[Mark]) -> dict[str, str]:
    """The words for each kind. Where there are only sensors and peaks, a caption suffices."""
    kinds = {mark.kind for mark in marks}
    is_needed = not kinds.isdisjoint([*SOURCES, "direct"])
    return {kind: words for kind, words in KEY.items() if is_needed and kind in kinds}


def list_key(axes: Axes, marks: list[Mark]) -> None:
    """Gives the axes an entry of a legend for each kind."""
    for kind, words in key_of(marks).items():
        axes.plot([], [], linestyle="", markeredgecolor="black", markeredgewidth=0.6, label=words,
                  **STYLES[kind])


def add_key(figure: Any, axes: Axes, marks: list[Mark]) -> None:
    if key_of(marks):
        figure.set_figheight(figure.get_figheight() + KEY_HEIGHT)
        list_key(axes, marks)
        legend_below(figure, axes)


def marks_note(marks: list[Mark]) -> str:
    """What a caption must say of these marks."""
    kinds = {mark.kind for mark in marks}
    words = {"sensor": " Dots are sensors.", "existing": " Squares are sensors that exist already.",
             "source": " Triangles are point sources, such as wells"
             + ", named by their experiments" * any(
                 mark.kind == "source" and name for mark, name in zip(marks, captions(marks)))
             + ".",
             "inferred": " A cross is a source whose place is inferred, near its best fit.",
             "direct": " Squares are direct readings of the field.",
             "peak": " A star is the likeliest place of an extreme."}
    return "".join(words[kind] for kind in words if kind in kinds)
