"""Cases for the samplers, and comparisons that allow for Monte Carlo error."""

import h5py
import numpy as np

from support import changed

SAMPLERS = ["pcn", "mala"]
# A normal error passes this once in 150,000 times, and the tests make about a thousand comparisons.
STANDARD_ERRORS = 4.5


def rod_case(changes=()):
    """A Poisson case on the unit interval, with simulated readings."""
    return changed({
        "mesh": {"shape": "interval", "lower": 0, "upper": 1, "cells": 20, "degree": 1},
        "model": {"kind": "poisson"},
        "prior": {"kind": "matern", "nu": 2, "length": 0.3},
        "data": {"sigma": 0.03},
        "truth": {"field": "1 + 0.8*sin(2*pi*x)", "points": 10},
        "inference": {"method": "pcn", "warmup": 500},
        "functional": [{"name": "total", "weight": 1}],
    }, dict(changes))


def plate_case(changes=()):
    """`rod_case` on the unit square."""
    return changed(rod_case({
        "mesh": {"shape": "box", "upper": [1, 1], "cells": [8, 8], "degree": 1},
        "prior.length": 0.5, "data.sigma": 0.02, "truth.points": 16}), dict(changes))


def skewed_case(changes=()):
    """Blocks whose conductivities the readings bound from below only, with the default sampler."""
    return changed(plate_case({
        "mesh.cells": [16, 16], "prior": {"kind": "regions", "blocks": [8, 8], "sd": 2},
        "data.sigma": 0.005, "truth.points": 50, "inference": {}}), dict(changes))


def settings(section, **values):
    """The flags that set keys of one section."""
    return [word for key, value in values.items()
            for word in ("--set", f"{section}.{key}={value}")]


def datasets(path):
    """Every array of numbers in an HDF5 file, by name."""
    found = {}

    def keep(name, item):
        if isinstance(item, h5py.Dataset) and item.dtype.kind in "fiu":
            found[name] = item[...]

    with h5py.File(path, "r") as file:
        file.visititems(keep)
    return found


def draws(result, name="posterior/coefficients"):
    with h5py.File(result.folder / "chains.nc", "r") as file:
        return file[name][...]


def moves(result):
    """Whether each step of each chain moved it. The draws must not be thinned."""
    assert result.summary["sampler"]["thin"] == 1
    return np.any(np.diff(draws(result), axis=1) != 0, axis=2)


def assert_same_draws(first, second):
    ours, theirs = (datasets(result.folder / "chains.nc") for result in (first, second))
    assert "posterior/coefficients" in ours
    assert ours.keys() == theirs.keys()
    for name in ours:
        np.testing.assert_array_equal(ours[name], theirs[name], err_msg=name)


def average(values):
    """The mean over the axes (chain, draw), and its standard error by Geyer's initial sequence."""
    chains, length = values.shape[:2]
    centred = values - values.mean(axis=1, keepdims=True)
    power = np.abs(np.fft.rfft(centred, 2 * length, axis=1))**2
    covariance = np.fft.irfft(power, axis=1)[:, :length].mean(axis=0) / length
    covariance += values.mean(axis=1).var(axis=0, ddof=1)
    pairs = covariance[0:length - 1:2] + covariance[1:length:2]
    total = 2 * np.minimum.accumulate(pairs.clip(0)).sum(axis=0) - covariance[0]
    return values.mean(axis=(0, 1)), np.sqrt(total / (chains * length))


def assert_moments(values, mean, sd, ess, reference_error=0):
    """Draws (chain, draw, quantity) have this mean and sd, within their Monte Carlo error.

    They must be worth `ess` independent draws, or chains that hardly move would pass.
    """
    found, error = average(values)
    assert np.all(error <= sd / np.sqrt(ess))
    np.testing.assert_array_less(np.abs(found - mean),
                                 STANDARD_ERRORS * np.hypot(error, reference_error))
    found, error = average((values - mean)**2)
    np.testing.assert_array_less(np.abs(found - sd**2),
                                 STANDARD_ERRORS * np.hypot(error, 2 * sd * reference_error))
