"""What goes on a page. Figures are made one at a time, as they are asked for."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from .answers import Answer
from .drawing import Plot


@dataclass
class Contents:
    answer: Answer
    answer_plots: Iterable[Plot]
    method_plots: Iterable[Plot] = ()
    diagnostic_plots: Iterable[Plot] = ()

    def plots(self) -> Iterator[tuple[str, Plot]]:
        """Each with its section of the page."""
        for section, plots in (("answer", self.answer_plots), ("method", self.method_plots),
                               ("diagnostics", self.diagnostic_plots)):
            yield from ((section, plot) for plot in plots)
