"""The curves of a study."""

from collections.abc import Iterator

import numpy as np

from .drawing import COLOURS, GREY, Axes, Plot, logarithmic, panels, shortened
from .results import Array, Study, stride_for
from .words import percent

MOST_TICKS = 12
BARS = " Bars reach one Monte Carlo standard error each way."


def as_numbers(values: list[str]) -> Array | None:
    try:
        numbers = np.array([float(value) for value in values])
    except ValueError:
        return None
    return numbers if np.isfinite(numbers).all() else None


class Curves:
    """Columns of the table against the varied key, whose values are numbers or text."""

    def __init__(self, study: Study) -> None:
        self._study = study
        numbers = as_numbers(study.values)
        self.numeric = numbers is not None
        self._x = np.arange(len(study.values)) if numbers is None else numbers
        self._order = np.argsort(self._x, kind="stable")
        self._wide = self.numeric and 0 < 8 * self._x.min() <= self._x.max()

    def axes(self, label: str) -> Axes:
        _, (axes,) = panels(1, height=3.4)
        axes.set(xlabel=shortened(self._study.key, 60), ylabel=label)
        return axes

    def draw(self, axes: Axes, column: str, errors: str, label: str = "") -> None:
        values, bars = (self._study.columns[name][self._order] for name in (column, errors))
        # A legend leaves out labels that begin with an underscore.
        axes.errorbar(self._x[self._order], values, np.nan_to_num(bars), capsize=3,
                      fmt="o-" if self.numeric else "o", label=" " + shortened(label))

    def guide(self, axes: Axes, values: Array, label: str) -> None:
        axes.plot(self._x[self._order], values[self._order], "--", color=GREY, linewidth=1,
                  label=label)

    def finish(self, axes: Axes, name: str, title: str, caption: str) -> Plot:
        if self._wide:
            logarithmic(axes, "x")
        if not self.numeric:
            stride = stride_for(len(self._x), MOST_TICKS)
            labels = [shortened(value, 24) for value in self._study.values[::stride]]
            slanted = len(labels) * max(map(len, labels)) > 60
            axes.set_xticks(self._x[::stride], labels, rotation=30 * slanted,
                            ha="right" if slanted else "center")
            axes.set_xlim(-0.5, len(self._x) - 0.5)
        return Plot(name, title, caption + BARS, axes.figure)


def first_few(names: list[str]) -> tuple[list[str], str]:
    """As many as there are colours, and what a caption says of that."""
    count = len(COLOURS)
    return names[:count], f" The first {count} quantities are drawn." * (len(names) > count)


def coverage_plot(study: Study, curves: Curves, level: float) -> Plot:
    names, rest = first_few(study.covered)
    if study.covered != study.functionals:
        rest += " “Pointwise” averages this over the points of the unknown field or history."
    axes = curves.axes("coverage")
    for name in names:
        curves.draw(axes, f"{name}_coverage", f"{name}_coverage_mcse", name)
    axes.axhline(level, color=GREY, linestyle="--", linewidth=1, label=f" {percent(level)}")
    axes.legend()
    return curves.finish(axes, "study_coverage", "Coverage", "The share of replicates whose "
                         f"{percent(level)} credible interval holds the true value.{rest}")


def radius_plot(study: Study, curves: Curves) -> Plot:
    names, rest = first_few(study.functionals)
    axes = curves.axes("interval radius")
    caption = f"Half the width of the credible interval, averaged over the replicates.{rest}"
    for name in names:
        curves.draw(axes, f"{name}_radius", f"{name}_radius_mcse", name)
    counts = study.columns["observations"]
    if curves.numeric and counts.min() < counts.max():
        most = np.argmax(counts)
        for k, name in enumerate(names):
            guide = study.columns[f"{name}_radius"][most] * np.sqrt(counts[most] / counts)
            curves.guide(axes, guide, "" if k else " ∝ 1/√n")
        caption += " Dashed lines fall as 1/√n with the number n of readings."
    if not any((study.columns[f"{name}_radius"] <= 0).any() for name in names):
        logarithmic(axes, "y")
    axes.legend()
    return curves.finish(axes, "study_radius", "Interval radius", caption)


def study_plots(study: Study, level: float) -> Iterator[Plot]:
    curves = Curves(study)
    if study.has("error_mean"):
        axes = curves.axes("L² error")
        curves.draw(axes, "error_mean", "error_mcse")
        yield curves.finish(axes, "study_error", "Error", "The L² distance of the posterior mean "
                            "from the truth, averaged over the replicates.")
    if study.covered:
        yield coverage_plot(study, curves, level)
    if study.functionals:
        yield radius_plot(study, curves)
    if study.has("acceptance"):
        axes = curves.axes("acceptance rate")
        curves.draw(axes, "acceptance", "acceptance_mcse")
        axes.set_ylim(0, 1.03)
        yield curves.finish(axes, "study_acceptance", "Acceptance", "The chains' probability of "
                            "accepting a step, averaged over the replicates.")
