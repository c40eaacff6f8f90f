"""Heat in a rod, solved apart from the program, and the Gaussian algebra that goes with it.

Space has Legendre polynomials, by their values at Gauss-Lobatto nodes. Each mode is integrated
exactly in time, for inputs that are linear between the times of a grid.
"""

from functools import lru_cache

import numpy as np
from numpy.polynomial import legendre
from scipy import linalg, special

FIXED = "fixed"


@lru_cache
def lobatto(degree):
    """Nodes and weights on [-1, 1], and the matrices from values to coefficients and to slopes."""
    last = legendre.Legendre.basis(degree)
    nodes = np.r_[-1, last.deriv().roots().real, 1]
    to_series = np.linalg.inv(legendre.legvander(nodes, degree))
    slopes = legendre.legvander(nodes, degree - 1) @ legendre.legder(to_series)
    return nodes, 2 / (degree * (degree + 1) * last(nodes)**2), to_series, slopes


class Rod:
    """rho u_t = (k u_x)_x - r u + s, read at each of `places` at each of `times`, time by time.

    An end is FIXED or has a transfer coefficient. A material is a number, or one for each span
    between the `edges`.
    """

    def __init__(self, places, times, k=1, rho=1, r=0, ends=(0, 0), edges=(0, 1), degree=24):
        self.times = np.asarray(times, dtype=float)
        self.ends = ends
        nodes, weights, to_series, slopes = lobatto(degree)
        spans = len(edges) - 1
        size = spans * degree + 1
        self.x, self.weights, self.mass = np.zeros((3, size))
        self.stiffness = np.zeros((size, size))
        self.reader = np.zeros((len(places), size))
        k, rho, r = (np.broadcast_to(value, spans) for value in (k, rho, r))
        for span in range(spans):
            own = slice(span * degree, (span + 1) * degree + 1)
            half = (edges[span + 1] - edges[span]) / 2
            self.x[own] = edges[span] + half * (nodes + 1)
            self.weights[own] += half * weights
            self.mass[own] += rho[span] * half * weights
            self.stiffness[own, own] += (k[span] / half * slopes.T * weights @ slopes
                                         + np.diag(r[span] * half * weights))
            local = (np.asarray(places) - edges[span]) / half - 1
            inside = np.abs(local) <= 1 + 1e-12
            self.reader[inside] = 0
            self.reader[inside, own] = legendre.legvander(local[inside], degree) @ to_series
        self.free = free = np.ones(size, dtype=bool)
        for node, end in zip((0, -1), ends):
            free[node] = end != FIXED
            self.stiffness[node, node] += 0 if end == FIXED else end
        rates, modes = linalg.eigh(self.stiffness[free][:, free], np.diag(self.mass[free]))
        self.rates = np.maximum(rates, 1e-12 * rates[1])
        self.modes = np.zeros((size, len(rates)))
        self.modes[free] = modes

    def _read(self, amplitudes):
        """From amplitudes by time, mode and column to readings by column."""
        return np.concatenate(self.reader @ self.modes @ amplitudes)

    def _decay(self):
        return np.exp(-np.outer(self.times, self.rates))[:, :, None]

    def source(self, shape=1):
        """The input of a source, which is given by its values at `x`."""
        return self.modes.T @ (self.weights * shape), np.zeros(len(self.reader))

    def end(self, side):
        """The input of the fixed value, ambient value or flux at end 0 or 1."""
        node, kind = -side, self.ends[side]
        if kind == FIXED:
            return -self.modes.T @ self.stiffness[:, node], self.reader[:, node]
        return self.modes[node] * (kind or 1), np.zeros(len(self.reader))

    def from_initial(self, values):
        """The readings of an initial state at `x`, or of each column of them."""
        values = np.broadcast_to(values, self.x.shape + np.shape(values)[1:])
        readings = self._read(self._decay() * (self.modes.T * self.mass
                                               @ values.reshape(len(self.x), -1)))
        return readings.reshape(-1, *values.shape[1:])

    def from_history(self, entry, grid, steady=False):
        """The matrix from an input's values on a grid to the readings.

        The grid starts at 0, and lists a time twice for a jump. The rod starts at zero, or else in
        the steady state of the first value.
        """
        load, direct = entry
        grid = np.asarray(grid, dtype=float)
        rates = self.rates[:, None]
        rows = []
        for t, decay in zip(self.times, self._decay()):
            start, stop = np.minimum(grid[:-1], t), np.minimum(grid[1:], t)
            z = rates * (stop - start)
            share = (stop - start) / np.maximum(np.diff(grid), 1e-300)
            whole = (stop - start) * np.exp(-rates * (t - stop))
            ramp = share * np.where(z < 1e-4, 1 / 2 - z / 6,
                                    (1 - special.exprel(-z)) / np.maximum(z, 1e-4))
            amplitudes = np.zeros((len(rates), len(grid)))
            amplitudes[:, :-1] += whole * (special.exprel(-z) - ramp)
            amplitudes[:, 1:] += whole * ramp
            amplitudes[:, :1] += steady * decay / rates
            now = np.zeros(len(grid))
            last = max(np.searchsorted(grid, t) - 1, 0)
            now[last:last + 2] = 1 - share[last], share[last]
            rows.append(self.reader @ self.modes * load @ amplitudes + np.outer(direct, now))
        return np.concatenate(rows)

    def from_constant(self, entry, steady=False):
        return self.from_history(entry, [0, self.times.max() + 1], steady).sum(axis=1)

    def from_function(self, entry, function, steady=False, steps=2000):
        """For a smooth function of time. Richardson's extrapolation makes it of fourth order."""
        coarse, fine = (self.from_history(entry, grid, steady) @ function(grid)
                        for grid in (np.linspace(0, self.times.max(), count + 1)
                                     for count in (steps // 2, steps)))
        return (4 * fine - coarse) / 3

    def from_inverse_root(self, entry):
        """For the input 1 / sqrt(t), by Dawson's integral."""
        amplitudes = 2 * special.dawsn(np.sqrt(np.outer(self.times, self.rates)))
        return self._read((entry[0] * amplitudes / np.sqrt(self.rates))[:, :, None])[:, 0]


def matern(a, b, nu, length, sd):
    z = np.sqrt(2 * nu) * np.abs(np.subtract.outer(a, b)) / length
    return sd**2 * {0.5: 1, 1.5: 1 + z, 2.5: 1 + z + z**2 / 3}[nu] * np.exp(-z)


def noise_covariance(places, times, sigma, offset=0, correlation_time=0):
    lags = np.abs(np.subtract.outer(times, times))
    memory = np.exp(-lags / correlation_time) if correlation_time else np.eye(len(times))
    return np.kron(sigma**2 * memory + offset**2, np.eye(len(places)))


class Gaussian:
    """The posterior of p ~ N(0, prior), where residuals = forward p + N(0, noise)."""

    def __init__(self, forward, prior, noise, residuals):
        self.prior = prior
        root = linalg.cholesky(forward @ prior @ forward.T + noise, lower=True)
        self.gain = linalg.solve_triangular(root, forward @ prior, lower=True)
        self.white = linalg.solve_triangular(root, residuals, lower=True)
        self.log_evidence = (-self.white @ self.white / 2 - np.log(np.diag(root)).sum()
                             - len(residuals) * np.log(2 * np.pi) / 2)

    def of(self, rows, shift=0):
        """The mean and sd of shift + rows p."""
        seen = rows @ self.gain.T
        variance = np.sum(rows @ self.prior * rows, axis=-1) - np.sum(seen**2, axis=-1)
        return {"mean": shift + seen @ self.white, "sd": np.sqrt(variance)}


def mixture(log_weights, means, sds=0):
    """The mean and sd over the nodes of a quadrature, which run along the first axis."""
    weights = special.softmax(np.ravel(log_weights))
    means = np.asarray(means)
    mean = weights @ means
    return {"mean": mean, "sd": np.sqrt(weights @ ((means - mean)**2 + np.square(sds)))}


def write_readings(work, places, times, values=None, name="readings.csv"):
    """A table with one row a reading, in the order of a Rod's. Returns its name."""
    rows = np.tile(np.reshape(places, (len(places), -1)), (len(times), 1))
    columns = {} if values is None else {"value": values}
    return work.table(name, rows, t=np.repeat(times, len(places)), **columns)
