"""What the page needs for a 3D view that the reader can turn. viewer.js draws it."""

# mypy: disable-error-code="import"

import base64
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.colors import to_hex

from .marks import KEY, MOST_NAMES, SOURCES, STYLES, Mark, captions, key_of
from .mesh import Map
from .results import Array
from .scales import Group, Scale
from .surface import Surface
from .units import Units

MOST_TRIANGLES = 100_000  # which a laptop or a phone still turns smoothly
LEVELS = 2**16 - 2  # of a map on its scale; the next code marks an absent value
COLOUR_STOPS = 17
MOST_CREASES = 10_000


@dataclass
class Layer:
    title: str
    field: Map  # on the mesh
    group: Group


@cache
def library() -> str | None:
    """The source of plotly.js, if Python's plotly is installed."""
    try:
        from plotly.offline import get_plotlyjs
        return str(get_plotlyjs())
    except (ImportError, OSError):
        return None


def program() -> str:
    return Path(__file__).with_suffix(".js").read_text(encoding="utf-8")


def packed(values: Array, dtype: str) -> str:
    return base64.b64encode(np.ascontiguousarray(values, dtype=dtype).tobytes()).decode()


def map_layer(layer: Layer, whole: Surface, shown: Surface) -> dict[str, Any]:
    scale = Scale(layer.group, [whole.sample(layer.field).values])
    codes = np.nan_to_num(LEVELS * scale.shares(shown.sample(layer.field).values), nan=LEVELS + 1)
    return {"title": layer.title, "label": scale.label, "codes": packed(codes.round(), "<u2"),
            "onCells": layer.field.on_cells, "low": scale.low, "high": scale.high,
            "logarithmic": scale.logarithmic,
            "colours": [to_hex(scale.colours(k)) for k in np.linspace(0, 1, COLOUR_STOPS)],
            "ticks": [[float(scale.shares(np.array(value))), text]
                      for value, text in scale.ticks(5).items()]}


def described_marks(marks: list[Mark]) -> list[dict[str, Any]]:
    """Only what has a caption shows through the body, so a few sources always get one."""
    are_few = sum(mark.kind in SOURCES for mark in marks) <= MOST_NAMES
    return [{"place": mark.place.tolist(), "kind": mark.kind, "name": mark.name,
             "caption": caption or KEY[mark.kind] * (are_few and mark.kind in SOURCES)}
            for mark, caption in zip(marks, captions(marks))]


def scene(surface: Surface, layers: list[Layer], parts: tuple[str, dict[str, str]], plain: str,
          marks: list[Mark], eye: Array, units: Units) -> dict[str, Any]:
    """`parts` has the title of the boundary's layer, and the colour of each part by its label."""
    shown = surface.coarsened(MOST_TRIANGLES)
    low, high = surface.points.min(axis=0), surface.points.max(axis=0)
    described = [map_layer(layer, surface, shown) for layer in layers]
    title, colours = parts
    if colours or not layers:
        described.append({"title": title if colours else "Shape", "names": list(colours),
                          "colours": list(colours.values()) or [plain], "onCells": True,
                          "codes": packed(shown.parts, "<u2")})
    creases = shown.creases()
    return {
        # Single precision suffices for the distance from a corner, wherever the origin is.
        "points": [packed(column, "<f4") for column in (shown.points - low).T],
        "triangles": [packed(column, "<u4") for column in shown.triangles.T],
        "creases": packed(creases if len(creases) <= MOST_CREASES else creases[:0], "<u4"),
        "low": low.tolist(), "high": high.tolist(), "eye": eye.tolist(), "levels": LEVELS,
        "length": units.length, "layers": described,
        "coarsened": len(shown.triangles) < len(surface.triangles),
        "marks": described_marks(marks), "key": key_of(marks),
        "markColours": {kind: to_hex(style["markerfacecolor"]) for kind, style in STYLES.items()}}
