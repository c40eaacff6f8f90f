"""Function-space MCMC for a model of your own."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from . import _inputs
from ._inputs import Array, PathLike, numbers
from .errors import InputError
from .results import Posterior

if TYPE_CHECKING:
    from . import _core

# In the order of the library's enumerations.
_CHOICES = {"method": ("pcn", "mala", "nuts", "hmc"), "reference": ("prior", "laplace"),
            "start": ("dispersed", "mean")}


def _per_entry(values: ArrayLike, count: int, name: str) -> Array:
    array = numbers(values, name)
    if array.size not in (1, count) or array.size not in (1, *array.shape):
        raise InputError(f"{name} has the shape {array.shape}. Give one number, or {count}.")
    return np.resize(array, count)


class GaussianPrior:
    """The prior of a vector u = mean + L z, where z is standard normal. See its three makers."""

    def __init__(self, mean: Array, root: "_core.Prior") -> None:
        self._mean = mean
        self._root = root

    @classmethod
    def independent(cls, mean: ArrayLike, sd: ArrayLike) -> "GaussianPrior":
        """Independent normal entries. Either argument may be one number for all."""
        from . import _core
        count = max(numbers(mean, "mean").size, numbers(sd, "sd").size)
        centre = _per_entry(mean, count, "mean")
        return cls(centre, _core.independent(centre, _per_entry(sd, count, "sd")))

    @classmethod
    def from_covariance(cls, mean: ArrayLike, covariance: ArrayLike) -> "GaussianPrior":
        """With a positive semi-definite matrix."""
        from . import _core
        matrix = np.atleast_2d(numbers(covariance, "covariance"))
        centre = _per_entry(mean, len(matrix), "mean")
        return cls(centre, _core.from_covariance(centre, matrix))

    @classmethod
    def matern(cls, points: ArrayLike, nu: float, length: float, sd: float = 1,
               mean: ArrayLike = 0) -> "GaussianPrior":
        """The case files' Matérn field at some points: a row for each, or a flat list in 1D."""
        from . import _core
        places = _inputs.points(points, None)
        if not np.isfinite(places).all():
            raise InputError("points must be finite.")
        centre = _per_entry(mean, len(places), "mean")
        return cls(centre, _core.matern(centre, places, nu, length, sd))

    @property
    def mean(self) -> Array:
        """Of u."""
        return self._mean.copy()

    @property
    def dimension(self) -> int:
        """The length of z, which for a smooth field may be less than that of u."""
        return self._root.dimension

    def transform(self, z: ArrayLike) -> Array:
        """mean + L z, which for standard normal z is a draw from the prior."""
        return np.asarray(self._mean + self._root.apply(numbers(z, "z")))


def _choice(name: str, word: str | None) -> int | None:
    if word is not None and word not in _CHOICES[name]:
        raise InputError(f"{name} = {word!r} is not one of: {', '.join(_CHOICES[name])}.")
    return None if word is None else _CHOICES[name].index(word)


def _count(name: str, value: Any, limit: int = 2 ** 31) -> int | None:
    """1e4 is a common way to write one."""
    if value is not None and not (isinstance(value, Real) and 0 <= float(value) < limit
                                  and float(value).is_integer()):
        raise InputError(f"{name} = {value!r} must be a whole number from 0 to {limit - 1}.")
    return None if value is None else int(value)


def sample(prior: GaussianPrior, *, forward: Callable[[Array], ArrayLike] | None = None,
           data: ArrayLike | None = None, sigma: ArrayLike | Literal["infer"] | None = None,
           potential: Callable[[Array], Any] | None = None,
           gradient: Callable[..., ArrayLike] | bool | None = None, vectorized: bool = False,
           quantities: Mapping[str, Callable[[Array], float]] | None = None, ess: float = 400,
           seed: int = 0, level: float = 0.95, method: str | None = None,
           reference: str | None = None, chains: int | None = None, warmup: int | None = None,
           steps: int | None = None, max_steps: int | None = None, thin: int | None = None,
           step: float | None = None, start: str = "dispersed", output: PathLike | None = None,
           overwrite: bool = False, resume: bool = False, checkpoint_seconds: float = 60,
           quiet: bool = False, comm: Any = None) -> Posterior:
    """Runs Markov chains on the posterior of u until they converge. Give one of two models:

    forward, data, sigma: data = forward(u) + normal noise, whose sd is one number, one for each
        reading, or "infer". `gradient(u, weights)` may give that of `weights @ forward(u)`.
    potential: minus the log likelihood. `gradient(u)` may give its gradient; with `gradient=True`
        it returns both itself.

    Return NaN where the model fails, and the proposal is rejected. An exception ends the run, and
    is raised on every rank. Each rank calls the functions for its own chains.

    vectorized: whether those functions take and return a row for each of several u.
    quantities: functions of one u, by name, whose posteriors are wanted.
    ess: the effective sample size to reach. It and the arguments up to `start` are the keys of a
        case's [inference].
    output: the folder for results and checkpoints. The rest is as for `run`.
    """
    from . import _core
    gradient = None if gradient is False else gradient
    if not isinstance(prior, GaussianPrior):
        raise InputError("prior must be a GaussianPrior, as from GaussianPrior.matern.")
    if (forward is None) == (potential is None):
        raise InputError("give either forward, with data and sigma, or potential.")
    if potential is not None and not (data is None and sigma is None):
        raise InputError("data and sigma go with forward. A potential includes them itself.")
    functions = {"forward": forward, "potential": potential, **(quantities or {}),
                 "gradient": None if gradient is True and forward is None else gradient}
    for name, function in functions.items():
        if function is not None and not callable(function):
            raise InputError(f"{name} is a {type(function).__name__}. Give a function.")
    infers = isinstance(sigma, str) and sigma == "infer"
    model = {"forward": forward, "potential": potential, "gradient": gradient,
             "data": numbers([] if data is None else data, "data"), "infer_sigma": infers,
             "sigma": numbers([] if sigma is None or infers else sigma, "sigma"),
             "vectorized": bool(vectorized), "quantities": dict(quantities or {})}
    counts = {"chains": chains, "warmup": warmup, "steps": steps, "max_steps": max_steps,
              "thin": thin}
    options = {**_inputs.shared_options(output, overwrite, resume, quiet, comm),
               **{name: _count(name, value) for name, value in counts.items()},
               "method": _choice("method", method), "reference": _choice("reference", reference),
               "start": _choice("start", start), "seed": _count("seed", seed, 2 ** 63),
               "step": None if step is None else float(step), "ess": float(ess),
               "level": float(level), "checkpoint_seconds": float(checkpoint_seconds)}
    return Posterior(_core.sample(prior._root, model, options), output)
