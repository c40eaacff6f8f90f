"""The figures of the prior: its eigenpairs and its draws."""

import re
from collections.abc import Iterator

import numpy as np

from .drawing import SIGNED_MAP, VALUE_MAP, Plot, panels, shortened
from .fields import Fields
from .maps import Mapped
from .results import Arrays
from .scales import Group
from .units import labelled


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


def eigenfunction_groups(names: list[str]) -> list[Group]:
    modes = [int(name.split("_")[1]) for name in names if re.fullmatch(r"eigenfunction_\d+", name)]
    return [Group({f"eigenfunction_{j}": f"Mode {j}"}, "eigenfunction", SIGNED_MAP, True)
            for j in sorted(modes)]


def prior_draw_group(names: list[str], field: Mapped) -> Group:
    draws = {name: f"Prior draw {name[-1]}" for name in names
             if re.fullmatch(r"prior_draw_\d", name)}
    return Group(draws, labelled(shortened(field.words), field.unit), VALUE_MAP,
                 logarithmic=field.is_positive)


def prior_plots(fields: Fields, arrays: Arrays, field: Mapped | None) -> Iterator[Plot]:
    if "eigenvalues" in arrays:
        yield eigenvalue_plot(arrays)
    if field is None:
        return
    if modes := eigenfunction_groups(fields.mesh.names):
        yield Plot("eigenfunctions", "Eigenfunctions", "The first mode of the series and the last, "
                   f"which sets the finest detail that it can show.{fields.note()}",
                   fields.draw([modes[0], *modes[1:][-1:]]))
    if (draws := prior_draw_group(fields.mesh.names, field)).titles:
        yield Plot("prior_draws", "Prior draws", "Fields that the prior finds plausible before any "
                   "data. Their size and roughness should resemble what you expect of the "
                   f"{field.words}.{fields.note()}", fields.draw([draws]))
