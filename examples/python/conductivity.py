"""The problem of LS-MCMC's tutorial, with a forward map in NumPy and no gradient.

-(a p')' = 1 on (0, 1), with p = 0 at both ends. Ten noisy readings of p give u = log a.
Run it as `python3 conductivity.py`, alone or under mpirun.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import eigenbayes as eb

Array = NDArray[Any]

NODES = np.linspace(0, 1, 100)
MIDDLES = (NODES[1:] + NODES[:-1]) / 2
READINGS = np.array([0.02040919121, 0.02740938106, 0.08915331542, 0.1024589838, 0.1226570819,
                     0.1412667975, 0.1300105077, 0.1091714744, 0.03735891822, 0.03322999517])
SIGMA = 0.01


def pressures(u: Array) -> Array:
    """p at every eleventh node, for one u or for a row of each.

    The flux a p' is c - x, so p is the integral of (c - x) / a, and p(1) = 0 fixes c.
    """
    resistances = np.exp(-(u[..., 1:] + u[..., :-1]) / 2) / len(MIDDLES)
    c = (resistances * MIDDLES).sum(-1, keepdims=True) / resistances.sum(-1, keepdims=True)
    p = np.zeros(u.shape)
    p[..., 1:] = np.cumsum((c - MIDDLES) * resistances, axis=-1)
    return p[..., ::11]


def prior() -> eb.GaussianPrior:
    return eb.GaussianPrior.matern(NODES, nu=2, length=0.3)


if __name__ == "__main__":
    posterior = eb.sample(prior(), forward=pressures, data=READINGS, sigma=SIGMA, vectorized=True,
                          ess=1000, seed=1)
    print(posterior)
    for node in range(0, len(NODES), 11):
        print(f"log a({NODES[node]:.2f}) = {posterior.mean[node]:5.2f} ± {posterior.sd[node]:.2f}")
