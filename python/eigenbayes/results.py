"""What the commands return. docs/output.md describes the names of the arrays and columns."""

# mypy: disable-error-code="import"

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from . import _inputs
from ._inputs import Array, PathLike, Table, as_table
from ._readings import new_values

if TYPE_CHECKING:
    from . import _core
    from ._stored import Stored

_SCALES = ("sigma", "scale", "correlation_time")
_INDICES = {"data/sensor", "data/experiment", "sources/is_unknown"}
# How the paths end that hold a list of labels, and not one text.
_LISTS = ("names", "boundary/kinds", "data/experiment_reads", "sources/experiment")


class Output:
    """What every kind of result has. Under MPI each rank has all of it."""

    def __init__(self, source: "_core.Result | Stored", folder: PathLike | None = None) -> None:
        self._source = source
        self.folder = None if folder is None else Path(folder)
        """Where the command wrote it, if anywhere."""

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The contents of summary.json."""
        return dict(json.loads(self._source.summary()))

    @property
    def warnings(self) -> list[str]:
        """Sentences to read before using the numbers."""
        return list(self.summary["warnings"])

    @property
    def converged(self) -> bool:
        """False if the chains or Laplace's approximation did not converge, which raises nothing."""
        return all(self.summary.get(key, {}).get("converged", True)
                   for key in ("sampler", "laplace"))

    @property
    def estimates(self) -> dict[str, dict[str, Any]]:
        """Each unknown number, functional and inferred scale: `mean`, `sd`, `lower` and so on."""
        return {**self.summary.get("numbers", {}), **self.summary.get("functionals", {}),
                **{key: self.summary[key] for key in _SCALES if key in self.summary}}

    @cached_property
    def arrays(self) -> Table:
        """The datasets of result.h5, by their paths, such as "data/residual"."""
        arrays = self._source.arrays()
        for name in arrays.keys() & _INDICES:
            arrays[name] = arrays[name].astype(int)
        return arrays | {name: np.array(texts if name.endswith(_LISTS) else texts[0])
                         for name, texts in self._source.texts().items()}

    @cached_property
    def chains(self) -> Table:
        """The variables of chains.nc, whose first axes are chain and draw. Empty without chains."""
        return self._source.chains()

    def save(self, folder: PathLike, *, overwrite: bool = False) -> None:
        """Writes a result folder, without a checkpoint. Under MPI, call it on one rank."""
        self._source.save(os.fspath(folder), overwrite)

    def to_arviz(self, draws: int = 4000) -> Any:
        """The chains as ArviZ's data. A method without chains gives `draws` independent ones."""
        import arviz
        with tempfile.TemporaryDirectory(prefix="eigenbayes-") as folder:
            self._source.save_draws(Path(folder, "chains.nc"), draws)
            data = arviz.from_netcdf(Path(folder, "chains.nc"))
            data.load()
            data.close()
        return data

    def figures(self) -> dict[str, Any]:
        """The report's figures by name, as Matplotlib's."""
        from ._stored import refusing
        from .report.publish import figures
        with self._in_a_folder() as folder:
            return refusing(figures)(folder)

    def report(self, file: PathLike = "report.html") -> Path:
        """Writes the report, as one HTML file that needs no network, and returns its path."""
        from ._stored import refusing
        from .report.publish import single_page
        with self._in_a_folder() as folder:
            page = refusing(single_page)(folder, (self.folder or Path(file)).resolve().stem)
        Path(file).write_text(page, encoding="utf-8", errors="replace")
        return Path(file)

    @contextmanager
    def _in_a_folder(self) -> Iterator[Path]:
        if hasattr(self._source, "folder"):
            yield self._source.folder()
            return
        with tempfile.TemporaryDirectory(prefix="eigenbayes-") as folder:
            self.save(folder)
            yield Path(folder)

    def _repr_html_(self) -> str:
        from .report.publish import glance
        with self._in_a_folder() as folder:
            return glance(folder)

    def __repr__(self) -> str:
        summary = self.summary
        facts = [str(summary[key]) for key in ("model", "method") if key in summary]
        facts += [f"{summary[key]} {key}" for key in ("observations", "modes") if key in summary]
        facts += ["NOT CONVERGED"] * (not self.converged)
        lines = [f"<eigenbayes.{type(self).__name__}: {', '.join(facts)}>"]
        lines += [f"  {name} = {_number(found['mean'], 6)} ± {_number(found['sd'], 2)}"
                  for name, found in self.estimates.items()]
        return "\n".join(lines + [f"  warning: {warning}" for warning in self.warnings])


def _number(value: float | None, digits: int) -> str:
    return "nan" if value is None else f"{value:.{digits}g}"


class OnMesh(Output):
    """A result with maps: the mesh and the arrays of fields.hdf."""

    @cached_property
    def _maps(self) -> tuple[Array, Array, Table, Table]:
        none = np.zeros(0)
        points, cells, on_points, on_cells = self._source.maps() or (none, none, [], [])
        return points, cells, as_table(on_points), as_table(on_cells)

    @property
    def points(self) -> Array:
        """The mesh's nodes, a row each."""
        return self._maps[0]

    @property
    def cells(self) -> Array:
        """Linear cells on those nodes, a row each. Corners are ordered with x fastest."""
        return self._maps[1]

    @property
    def fields(self) -> Table:
        """The maps at the nodes, such as "mean" and "sd", and a known flow's "velocity_x"."""
        return self._maps[2]

    @property
    def cell_fields(self) -> Table:
        """The maps that jump, in each cell."""
        return self._maps[3]

    def _points(self, points: Any) -> Array:
        return _inputs.points(points, self.summary["dimension"])


class Basis(OnMesh):
    """The Laplacian's eigenpairs, on which a series prior is built."""

    @property
    def eigenvalues(self) -> Array:
        """In ascending order."""
        return np.array(self.summary.get("eigenvalues", []))

    def at(self, points: ArrayLike) -> Array:
        """The eigenfunctions, with a row for each point. Under MPI every rank must call it."""
        return self._source.basis_at(self._points(points))


class Result(OnMesh):
    """The posterior of a case. Under MPI every rank must call the methods that compute."""

    @cached_property
    def probes(self) -> Table:
        """The columns of probes.csv."""
        return as_table(self._source.table("probes"))

    @cached_property
    def states(self) -> Table:
        """The columns of states.csv."""
        return as_table(self._source.table("states"))

    @cached_property
    def histories(self) -> Table:
        """The columns of histories.csv."""
        return as_table(self._source.table("histories"))

    @property
    def basis(self) -> Basis:
        """The eigenpairs of a series prior."""
        return Basis(self._source, self.folder)

    def marginals(self, points: ArrayLike, field: str = "") -> Table:
        """The columns of probes.csv at any points, for the first unknown field or a named one.

        After chains, and from `load`, the means and sds are interpolated from the maps, and there
        are no intervals.
        """
        return as_table(self._source.at(self._points(points), field))

    def at(self, points: ArrayLike, field: str = "") -> tuple[Array, Array]:
        """The posterior mean and sd at any points. See `marginals`."""
        columns = self.marginals(points, field)
        return columns["mean"], columns["sd"]

    def draws(self, points: ArrayLike, count: int = 1000, field: str = "") -> Array:
        """Joint draws of a field at any points, a row each. For a sampler's, see `chains`."""
        return self._source.draws(self._points(points), count, field)

    def forward_matrix(self) -> Array:
        """G, with a row for each reading and a column for each eigenfunction of `basis`."""
        return self._source.forward_matrix()

    def update(self, values: Any, *, quiet: bool = False) -> "Result":
        """The result for other values of the same readings. This one stays as it is.

        A linear problem solves no PDE for it. `values` are in the order of arrays["data/value"],
        which for a logger's table is row after row. A table of the same readings, in the same
        order, will do too.
        """
        if (columns := _inputs.named_columns(values)) is not None:
            values = new_values(columns, self.arrays,
                                self._source.texts().get("data/sensor_names", []))
        return Result(self._source.update(_inputs.numbers(values, "values"),
                                          None if quiet else _inputs.to_stderr))


class Posterior(Output):
    """The posterior of a model of your own."""

    @property
    def mean(self) -> Array:
        """Of each entry of u."""
        return self.arrays["mean"]

    @property
    def sd(self) -> Array:
        """Of each entry of u."""
        return self.arrays["sd"]

    @property
    def draws(self) -> Array:
        """Of u, by chain, draw and entry."""
        return self.chains["coefficients"]


class Study(Output):
    """Errors and coverage over replicates. `study["error_mean"]` is a column of its table."""

    @cached_property
    def table(self) -> Table:
        """The columns of study.csv. The first has the varied key's values, as text."""
        return as_table(self._source.table("study"))

    @property
    def converged(self) -> bool:
        """Whether every replicate did."""
        return bool((self.table["converged"] == 1).all())

    def __getitem__(self, column: str) -> Array:
        return self.table[column]


class Placement(OnMesh):
    """Where to put sensors. `placement["sd"]` is the goal's sd once each has been added."""

    @cached_property
    def sensors(self) -> Table:
        """The columns of sensors.csv, which `data.sensors` takes as they are."""
        return as_table(self._source.table("sensors"))

    def __getitem__(self, column: str) -> Array:
        return self.sensors[column]

    def __repr__(self) -> str:
        found = self.summary["placement"]
        first, *warnings = super().__repr__().split("\n")
        gain = (f"  {found['sensors']} sensors take the sd of {found['goal']} from "
                f"{found['sd_before']:.3g} to {found['sd']:.3g}")
        return "\n".join([first, gain, *warnings])


def load(folder: PathLike) -> Any:
    """Opens a result folder, as a Result, a Basis, a Study, a Placement or a Posterior.

    That has all that was stored. What needs the problem itself, such as `update`, is refused.
    """
    from ._stored import Stored
    stored = Stored(Path(folder))
    summary = json.loads(stored.summary())
    kinds = {"run": Result if "dimension" in summary else Posterior, "basis": Basis, "study": Study,
             "place": Placement}
    return kinds[summary["command"]](stored, folder)
