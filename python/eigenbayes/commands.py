"""The command line's commands. Under MPI every rank calls them, and gets the whole result."""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from ._inputs import CaseText, PathLike, Table, as_table, shared_options
from .errors import InputError
from .results import Basis, Placement, Result, Study

if TYPE_CHECKING:
    from . import _core

Case = PathLike | Mapping[str, Any]
Settings = Mapping[str, Any] | None


def _arguments(case: Case, settings: Settings, output: PathLike | None = None,
               overwrite: bool = False, resume: bool = False, reuse: PathLike | None = None, *,
               trust_drawing: bool, petsc: str | Sequence[str], quiet: bool,
               comm: Any) -> "tuple[_core.Case, dict[str, Any]]":
    from . import _core
    if not isinstance(case, (str, os.PathLike, Mapping)):
        raise InputError(f"the case is a {type(case).__name__}. Give a file's name, or a dict.")
    if not isinstance(settings or {}, Mapping):
        raise InputError("set must be a dict, as in set={\"prior.alpha\": 2}.")
    writer = CaseText()
    file, text = ("<case>", "\n".join(writer.pairs("", case))) if isinstance(case, Mapping) else (
        os.fspath(case), None)
    assignments = ["=".join(writer.entry(key, value)) for key, value in (settings or {}).items()]
    return _core.Case(file, text, assignments, writer.tables), {
        **shared_options(output, overwrite, resume, quiet, comm), "reuse": os.fspath(reuse or ""),
        "trust_drawing": bool(trust_drawing),
        "petsc": petsc.split() if isinstance(petsc, str) else list(petsc)}


def run(case: Case, *, set: Settings = None, output: PathLike | None = None,
        overwrite: bool = False, resume: bool = False, reuse: PathLike | None = None,
        trust_drawing: bool = False, petsc: str | Sequence[str] = (), quiet: bool = False,
        comm: Any = None) -> Result:
    """Infers a case's unknowns from its data.

    case: a TOML file's name, or the same tables as a dict. Where the file would name a table, a
        dict of columns, a DataFrame or an array may stand; the readings go in `data.table`.
    set: keys to change, as in {"prior.alpha": 2}.
    output: the result folder. Without it no file is written.
    overwrite, resume, reuse, trust_drawing: as the command line's flags.
    petsc: PETSc's and SLEPc's options.
    quiet: whether to keep progress and warnings off standard error.
    comm: the ranks that share the work, as an mpi4py communicator; by default all.
    """
    from . import _core
    return Result(_core.run(*_arguments(
        case, set, output, overwrite, resume, reuse, trust_drawing=trust_drawing, petsc=petsc,
        quiet=quiet, comm=comm)), output)


def basis(case: Case, *, set: Settings = None, output: PathLike | None = None,
          overwrite: bool = False, resume: bool = False, reuse: PathLike | None = None,
          trust_drawing: bool = False, petsc: str | Sequence[str] = (), quiet: bool = False,
          comm: Any = None) -> Basis:
    """Computes the prior's eigenpairs and some of its draws. The arguments are as for `run`."""
    from . import _core
    return Basis(_core.basis(*_arguments(
        case, set, output, overwrite, resume, reuse, trust_drawing=trust_drawing, petsc=petsc,
        quiet=quiet, comm=comm)), output)


def study(case: Case, *, vary: Mapping[str, Iterable[Any]] | None = None, replicates: int = 100,
          set: Settings = None, output: PathLike | None = None, overwrite: bool = False,
          resume: bool = False, reuse: PathLike | None = None, trust_drawing: bool = False,
          petsc: str | Sequence[str] = (), quiet: bool = False, comm: Any = None) -> Study:
    """Repeats the inference on fresh readings of the case's truth, for errors and coverage.

    vary: one key with its values, as in {"truth.points": [100, 400]}.
    replicates: the data sets for each value. The other arguments are as for `run`.
    """
    from . import _core
    if vary and not (isinstance(vary, Mapping) and len(vary) == 1
                     and all(isinstance(values, Iterable) and not isinstance(values, str)
                             for values in vary.values())):
        raise InputError('vary must have one key and its values, as in {"truth.points": [9, 36]}.')
    if not hasattr(replicates, "__index__") or abs(replicates) >= 2 ** 31:
        raise InputError(f"replicates = {replicates!r} must be a whole number, up to 10000000.")
    varied = "".join(f"{key}=" + ",".join(_as_typed(key, value) for value in values)
                     for key, values in (vary or {}).items())
    return Study(_core.study(*_arguments(
        case, set, output, overwrite, resume, reuse, trust_drawing=trust_drawing, petsc=petsc,
        quiet=quiet, comm=comm), varied, replicates), output)


def _as_typed(key: str, value: Any) -> str:
    """A plain word needs no quotes, and reads better without in the study's table."""
    is_word = isinstance(value, str) and value.isalpha() and value not in ("true", "false")
    return str(value) if is_word else CaseText().value(key, value)


def place(case: Case, *, sensors: int, set: Settings = None, output: PathLike | None = None,
          overwrite: bool = False, trust_drawing: bool = False, petsc: str | Sequence[str] = (),
          quiet: bool = False, comm: Any = None) -> Placement:
    """Chooses where to put more sensors, for the goal of the case's [placement].

    sensors: how many to add. The other arguments are as for `run`.
    """
    from . import _core
    if not hasattr(sensors, "__index__") or abs(sensors) >= 2 ** 31:
        raise InputError(f"sensors = {sensors!r} must be a whole number: how many to add.")
    return Placement(_core.place(*_arguments(
        case, set, output, overwrite, trust_drawing=trust_drawing, petsc=petsc, quiet=quiet,
        comm=comm), sensors), output)


def simulate(case: Case, *, set: Settings = None, output: PathLike | None = None,
             overwrite: bool = False, trust_drawing: bool = False, petsc: str | Sequence[str] = (),
             quiet: bool = False, comm: Any = None) -> Table:
    """Returns noisy readings of the case's truth, as columns that `data.table` takes.

    With `output` they are also written to observations.csv there. See `run` for the arguments.
    """
    from . import _core
    return as_table(_core.simulate(*_arguments(
        case, set, output, overwrite, trust_drawing=trust_drawing, petsc=petsc, quiet=quiet,
        comm=comm)))


def check(case: Case, *, set: Settings = None, trust_drawing: bool = False,
          petsc: str | Sequence[str] = (), comm: Any = None) -> dict[str, Any]:
    """Validates a case, and returns what a run would do: its sizes, layout, memory and time.

    It raises InputError for a case that cannot run. See `run` for the arguments.
    """
    from . import _core
    return _core.check(*_arguments(case, set, trust_drawing=trust_drawing, petsc=petsc, quiet=True,
                                   comm=comm))
