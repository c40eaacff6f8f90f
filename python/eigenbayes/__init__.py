"""Bayesian inverse problems of PDEs, with honest error bars.

`run`, `check`, `simulate`, `basis`, `study` and `place` are the command line's commands, on a case
file or a dict. `load` opens a result folder, and `sample` runs the chains on a model of your own.
The solver, MPI and PETSc are loaded by the first call that needs them.
"""

from .commands import basis, check, place, run, simulate, study
from .errors import ComputeError, InputError, Interrupted
from .results import Basis, Placement, Posterior, Result, Study, load
from .sampling import GaussianPrior, sample

__version__ = "0.1.0"
__all__ = ["Basis", "ComputeError", "GaussianPrior", "InputError", "Interrupted", "Placement",
           "Posterior", "Result", "Study", "basis", "check", "load", "place", "run", "sample",
           "simulate", "study"]
