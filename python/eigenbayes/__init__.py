"""Bayesian inverse problems of PDEs, with honest error bars.

`run`, `check`, `simulate`, `basis` and `study` are the command line's commands, on a case file or a
dict. `load` opens a result folder, and `sample` runs the chains on a model of your own. The solver,
MPI and PETSc are loaded by the first call that needs them.
"""

from .commands import basis, check, run, simulate, study
from .errors import ComputeError, InputError, Interrupted
from .results import Basis, Posterior, Result, Study, load
from .sampling import GaussianPrior, sample

__version__ = "0.1.0"
__all__ = ["Basis", "ComputeError", "GaussianPrior", "InputError", "Interrupted", "Posterior",
           "Result", "Study", "basis", "check", "load", "run", "sample", "simulate", "study"]
