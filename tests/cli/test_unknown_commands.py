"""Every command, checkpoints and ranks, on cases with several kinds of unknown."""

import numpy as np
import pytest

from sampling import assert_same_draws
from spectral_rod import Rod
from support import assert_posterior, changed, read_csv
from test_restarts import resume, resumed_step, stop

CONDUCTIVITY = {"kind": "number", "median": 1, "factor": 1.3}
FLUX = {
    "mesh": {"shape": "interval"},
    "model": {"kind": "heat", "conductivity": "k", "initial": 0,
              "boundary": {"left": {"neumann": "q"}, "right": {"robin": 3}}},
    "unknown": {"k": CONDUCTIVITY, "q": {"kind": "history", "nu": 1.5, "length": 0.4, "sd": 2}},
    "data": {"sigma": 0.02},
    "truth": {"k": 0.8, "q": "2 * sin(4 * t)", "points": 3,
              "times": {"from": 0.05, "to": 1, "step": 0.05}},
}
# An initial state, a linear and a nonlinear number, a history that is known and one that is not.
EVERYTHING = changed(FLUX, {
    "model.initial": None, "model.source": "s * x", "model.boundary.right.ambient": "air",
    "prior": {"alpha": 2, "sd": 1}, "unknown.s": {"kind": "number", "mean": 1, "sd": 2},
    "history.air": {"times": [0, 0.5, 2], "values": [0, 1, 0]},
    "data.offset": 0.05, "data.correlation_time": 0.03,
    "truth.field": "cos(3 * x)", "truth.s": 0.5, "output.times": [0, 0.5, 1.2],
    "functional": [{"name": "heat", "weight": 1, "of": "state"}]})
PLATE = {
    "mesh": {"shape": "box", "upper": [1, 0.7]},
    "model": {"kind": "heat", "conductivity": "k", "boundary": {"rest": {"robin": "h"}}},
    "unknown": {"k": CONDUCTIVITY, "h": {"kind": "number", "median": 2, "factor": 1.3}},
    "prior": {"alpha": 2, "sd": 3, "modes": 8},
    "data": {"sigma": 0.05, "offset": 0.1},
    "truth": {"field": "prior", "points": 6, "times": [0.02, 0.05, 0.1, 0.2]},
}
DRAWN = {"truth.k": None, "truth.q": None, "truth.field": "prior"}
# Numbers are integrated over to this accuracy, so two runs may differ by no more.
SAME = {"mean": 0.1, "sd": 0.05}
ROUNDING = {"mean": 1e-6, "sd": 1e-6}


def table(result, name):
    return read_csv(result.folder / f"{name}.csv")


def assert_same(result, other, tolerances):
    for name in ("states", "histories", "probes"):
        assert_posterior(table(result, name), table(other, name), **tolerances)
    for group in ("numbers", "functionals"):
        for name, estimate in other.summary[group].items():
            assert_posterior(result.summary[group][name], estimate, **tolerances)


@pytest.fixture
def measured(work):
    """EVERYTHING, with its readings in a file."""
    case = changed(EVERYTHING, {"output.probes": work.table("probes.csv", [0.2, 0.7])})
    readings = work.run(case, command="simulate").folder / "observations.csv"
    return changed(case, {"truth": None, "data.file": readings})


def test_check_counts_the_readings(work):
    for case, count in [(FLUX, 60), (EVERYTHING, 60), (changed(FLUX, DRAWN), 60)]:
        assert f"observations: {count}\n" in work.run(case, command="check").stdout


def test_simulate_takes_the_true_values_at_the_points_and_times(work):
    found = table(work.run(changed(FLUX, {"data.sigma": 0}), command="simulate"), "observations")
    assert list(found["t"]) == list(np.repeat(np.arange(1, 21) / 20, 3))
    rod = Rod(found["x"][:3], found["t"][::3], 0.8, ends=(0, 3))
    exact = rod.from_function(rod.end(0), lambda t: 2 * np.sin(4 * t), steps=200)
    assert found["value"] == pytest.approx(exact, abs=1e-4 * exact.max())


def test_a_true_history_may_be_a_known_one(work):
    case = changed(FLUX, {"history.g": {"times": [0, 1], "values": [0, 2]}, "truth.q": "g + t"})
    found = table(work.run(case), "histories")
    assert found["truth"] == pytest.approx(3 * found["t"])
    assert np.all(np.abs(found["mean"] - found["truth"]) < 4 * found["sd"])
    work.attempt(changed(case, {"history.g.times": [0, 0.5]})).assert_refused("history.g", "0.5")


def test_a_basis_needs_no_history(work):
    found = work.run(changed(EVERYTHING, {"prior.modes": 4}), command="basis").eigenvalues
    assert found == pytest.approx((np.pi * np.arange(4))**2, rel=1e-4, abs=1e-9)


def test_simulated_noise_has_the_offsets_and_the_memory(work):
    case = changed(FLUX, {"truth.q": 0, "truth.points": 200, "data.sigma": 1, "data.offset": 2,
                          "data.correlation_time": 0.1, "truth.design": "random"})
    noise = table(work.run(case, command="simulate"), "observations")["value"].reshape(20, 200)
    # Four Monte Carlo errors, for 200 sensors and 3800 steps.
    assert np.mean(noise**2) == pytest.approx(5, rel=4 * np.sqrt(2 / 200))
    assert np.mean(np.diff(noise, axis=0)**2) == pytest.approx(2 * (1 - np.exp(-0.5)),
                                                               rel=4 * np.sqrt(2 / 3800))


@pytest.mark.parametrize("truth", [EVERYTHING["truth"], changed(FLUX, DRAWN)["truth"]],
                         ids=["given", "drawn"])
def test_a_run_on_simulated_readings_reports_the_truths(work, truth):
    case = changed(EVERYTHING, {"truth": truth})
    result = work.run(case)
    for found in [table(result, "histories"), table(result, "states"),
                  *result.summary["numbers"].values(), result.summary["functionals"]["heat"]]:
        assert np.all(np.abs(found["mean"] - found["truth"]) < 4 * found["sd"])
    simulated = table(work.run(case, command="simulate", ranks=2), "observations")["value"]
    assert simulated == pytest.approx(result.array("data/value"), abs=0.1 * 0.02)


def test_ranks_and_the_written_case_give_the_same_answer(work, measured):
    first = work.run(measured)
    assert_same(work.run(first.folder / "case.toml"), first, ROUNDING)
    assert_same(work.run(measured, ranks=3), first, ROUNDING)
    assert_same(work.run(measured, "--set", "parallel.ranks_per_solve=2", ranks=2), first, ROUNDING)


def test_reuse_and_overwrite_after_a_change(work, measured):
    first = work.run(measured, output="first")
    other = changed(measured, {"history.air.values": [0, 1.2, 0], "unknown.k.median": 0.6})
    fresh = work.run(other)
    assert_same(work.run(other, "--reuse", first.folder), fresh, SAME)
    work.attempt(other, output="first").assert_refused("--overwrite")
    work.attempt(other, "--resume", output="first").assert_refused("history.air")
    assert_same(work.run(other, "--overwrite", output="first"), fresh, SAME)
    known = changed(measured, {"unknown.q": None, "model.boundary.left.neumann": 1,
                               "output.times": None})
    work.run(known, "--overwrite", output="first")
    assert [path.name for path in first.folder.glob("*.csv")] == ["probes.csv"]


def test_a_stopped_quadrature_resumes(work, measured):
    stop(work, measured, "checkpoint/basis-*")
    assert_same(resume(work, measured, ranks=2), work.run(measured), ROUNDING)


def test_stopped_chains_resume_to_the_same_draws(work):
    case = changed(FLUX, {
        "unknown.q.link": "exp", "unknown.q.sd": 0.5, "truth.q": "1 + t", "data.offset": 0.05,
        "truth.times": [0.25, 0.5, 0.75, 1],
        "inference": {"method": "pcn", "reference": "laplace", "warmup": 100, "steps": 300,
                      "chains": 2}})
    stop(work, case)
    resumed = resume(work, case, ranks=2)
    assert resumed_step(resumed) < 400
    assert_same_draws(resumed, work.run(case))


def study(work, case, replicates, *flags, **options):
    result = work.run(case, "--replicates", replicates, *flags, command="study", **options)
    assert "nan" not in result.stdout.replace(str(work.folder), "")
    return table(result, "study")


def test_a_study_is_the_same_on_any_ranks_and_after_a_resume(work):
    vary = ["--vary", "data.sigma=0.05,0.01"]
    whole = study(work, FLUX, 4, *vary)
    assert whole["k_radius"][1] < whole["k_radius"][0] / 2
    assert whole["error_mean"][1] < whole["error_mean"][0] < 0.5
    study(work, FLUX, 2, *vary, output="parts", ranks=3)
    parts = study(work, FLUX, 4, *vary, "--resume", "--set", "parallel.ranks_per_solve=2",
                  output="parts", ranks=2)
    for name in ("k_radius", "k_coverage", "error_mean"):
        assert parts[name] == pytest.approx(whole[name], rel=1e-6)


def test_a_study_of_a_number_alone(work):
    case = changed(FLUX, {"unknown.q": None, "truth.q": None, "model.boundary.left.neumann": 1})
    (row,) = study(work, case, 4)
    # The data hardly change the width.
    assert row["k_radius"] == pytest.approx(1.96 * work.run(case).summary["numbers"]["k"]["sd"],
                                            rel=0.1)


@pytest.mark.parametrize("case, numbers", [(PLATE, ["k", "h"]), (changed(FLUX, DRAWN), ["k"])],
                         ids=["plate", "flux"])
def test_intervals_cover_truths_from_the_prior(work, case, numbers):
    # Intervals of a half show bands that are too wide as plainly as ones that are too narrow.
    replicates = 60
    (row,) = study(work, changed(case, {"output.level": 0.5}), replicates)
    for name in numbers:
        assert row[f"{name}_coverage"] == pytest.approx(0.5, abs=3 * np.sqrt(0.25 / replicates))
    assert row["pointwise_coverage_mcse"] < 0.04
    assert row["pointwise_coverage"] == pytest.approx(0.5, abs=3 * row["pointwise_coverage_mcse"])
