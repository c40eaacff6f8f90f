"""The uncut series prior on a box with fixed walls, and its posterior. No mode is left out.

The covariance is an integral of the heat kernel over all times, lambda^-alpha = int t^(alpha - 1)
exp(-lambda t) dt / Gamma(alpha). On a box that kernel is a product of one sine series for each
axis, and at the shortest times it is that of free space.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import gamma

from closed_forms import gauss

SINES = 2000


@dataclass
class Values:
    """Linear functions of the field, each a product of one factor for each axis."""

    factors: list
    points: np.ndarray  # NaN for an integral
    ages: np.ndarray

    def __add__(self, other):
        return Values([np.vstack(pair) for pair in zip(self.factors, other.factors)],
                      np.vstack([self.points, other.points]), np.append(self.ages, other.ages))


class WholeSeries:
    def __init__(self, sides, alpha, scale=None, sd=None, shift=0):
        self.sides = np.array(sides, dtype=float)
        self.waves = np.pi * np.arange(1, SINES + 1) / self.sides[:, None]
        shortest = 30 / self.waves[:, -1].min()**2
        longest = 40 / (self.waves[:, 0]**2).sum()

        def rule(first, last, count):
            logs, weights = gauss(np.log(first), np.log(last), count)
            times = np.exp(logs)
            return times, weights * times**alpha * np.exp(-shift * times) / gamma(alpha)

        self.times, self.weights = rule(shortest, longest, 80)
        self.short_rule = rule(1e-30 * shortest, shortest, 80)
        if scale is None:
            traces = np.exp(-self.times[:, None, None] * self.waves**2).sum(axis=2).prod(axis=1)
            scale = sd / np.sqrt(self.weights @ traces / self.sides.prod() + self._free(0, 0))
        self.scale = scale

    def at(self, points, ages=0):
        """The state at points, after the times `ages` at unit diffusivity."""
        points = np.asarray(points, dtype=float).reshape(len(points), -1)
        ages = np.broadcast_to(ages, len(points))[:, None]
        return Values([np.sqrt(2 / side) * np.sin(np.outer(x, waves)) * np.exp(-ages * waves**2)
                       for side, x, waves in zip(self.sides, points.T, self.waves)],
                      points, ages[:, 0])

    def integral(self, lower, upper, age=0):
        return Values([np.sqrt(2 / side) * np.exp(-age * waves**2)[None]
                       * (np.cos(a * waves) - np.cos(b * waves)) / waves
                       for side, a, b, waves in zip(self.sides, lower, upper, self.waves)],
                      np.full((1, len(self.sides)), np.nan), np.array([age]))

    def _free(self, squared_distances, ages):
        return sum(weight * np.exp(-squared_distances / (4 * (time + ages)))
                   / (4 * np.pi * (time + ages))**(len(self.sides) / 2)
                   for time, weight in zip(*self.short_rule))

    def _kernel(self, left, right, time):
        kernel = 1
        for a, b, waves in zip(left.factors, right.factors, self.waves):
            count = np.searchsorted(time * waves**2, 36) + 1
            decay = np.exp(-time * waves[:count]**2)
            kernel = kernel * ((a[:, :count] * decay) @ b[:, :count].T)
        return kernel

    def covariance(self, left, right):
        # Over the shortest times the kernel hardly changes, unless both values are young points.
        times, weights = self.short_rule
        total = weights.sum() * self._kernel(left, right, weights @ times / weights.sum())
        squares = ((left.points[:, None] - right.points)**2).sum(axis=2)
        ages = left.ages[:, None] + right.ages
        young = (ages < 10 * self.times[0]) & np.isfinite(squares)
        near = young & (squares < 1000 * self.times[0])
        total[young] = 0
        total[near] = self._free(squares[near], ages[near])
        for time, weight in zip(self.times, self.weights):
            total += weight * self._kernel(left, right, time)
        return self.scale**2 * total

    def draw(self, values, rng):
        variances, vectors = np.linalg.eigh(self.covariance(values, values))
        return vectors @ (np.sqrt(np.maximum(variances, 0)) * rng.standard_normal(len(variances)))

    def given(self, readings, values, sigma):
        return Kriging(self.covariance, readings, values, sigma)


class Kriging:
    """The posterior of a centred Gaussian field with this covariance function."""

    def __init__(self, covariance, readings, values, sigma):
        self.covariance, self.readings = covariance, readings
        self.root = np.linalg.cholesky(
            covariance(readings, readings) + np.diag(np.broadcast_to(sigma, len(values))**2))
        self.whitened = np.linalg.solve(self.root, values)
        self.log_evidence = -0.5 * (self.whitened @ self.whitened
                                    + np.log(2 * np.pi * np.diag(self.root)**2).sum())

    def of(self, wanted):
        gains = np.linalg.solve(self.root, self.covariance(self.readings, wanted))
        covariance = self.covariance(wanted, wanted) - gains.T @ gains
        return {"mean": gains.T @ self.whitened, "sd": np.sqrt(np.diag(covariance)),
                "covariance": covariance}
