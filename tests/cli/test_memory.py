"""What `check` predicts must cover a run's peak memory, without being far above it."""

import re

import pytest

from support import changed

PLATE = {"mesh": {"shape": "box", "upper": [1, 1]},
         "model": {"kind": "heat", "conductivity": 1, "time": 0.01},
         "prior": {"alpha": 1.5, "sd": 1}, "data": {"sigma": 0.05},
         "truth": {"field": "1 + y * sin(3 * x)", "points": 50}}
CUBE = {"mesh": {"shape": "box", "upper": [1, 1, 1], "cells": 4, "degree": 3}}
CHANGES = {
    "sections": {"output.section": [{"from": [0, k / 20], "to": [1, k / 20]} for k in range(20)]},
    "draws": {"output.draws": 20000},
    "read-directly": {"model.time": 0, "truth.points": 700},
    "refined-for-a-wind": {"model": {"kind": "heat", "conductivity": 0.01, "velocity": [1, 0.3]},
                           "truth.times": [0.1, 0.2, 0.4], "truth.points": 20, "data.sigma": 0.01,
                           "prior": {"kind": "matern", "nu": 2, "length": 0.3, "sd": 1}},
    "truth-from-the-prior": {**CUBE, "truth.field": "prior", "truth.points": 20},
    "conductivity": {**CUBE, "model": {"kind": "poisson"}, "data.sigma": 0.005, "truth.points": 20,
                     "prior.alpha": 2, "inference": {"warmup": 0, "steps": 4}}}


@pytest.mark.parametrize("name", CHANGES)
def test_the_estimate_covers_the_peak(work, name):
    case = changed(PLATE, CHANGES[name])
    said = re.search(r"memory: about (\d+) MB", work.run(case, command="check").stdout)
    peak = work.run(case).summary["peak_memory_mb"]
    assert peak <= float(said[1]) <= 4 * peak
