"""Chains repeat on any ranks, stop when they should, and leave files that others can read."""

import contextlib
import json
from concurrent.futures import ThreadPoolExecutor, wait

import h5py
import numpy as np
import pytest

from sampling import (SAMPLERS, assert_same_draws, datasets, draws, moves, plate_case, rod_case,
                      settings, skewed_case)
from support import MPIEXEC, PROGRAM, Result, Workspace, changed, execute, python_with_arviz

# The summary of ArviZ 1 divides the variance by n, and has its own quantiles for the tail ESS.
# The program divides by n - 1 and uses 5% and 95%, so these two are asked for by name.
ARVIZ_SUMMARY = """
import json, sys
import arviz as az
data = az.from_netcdf(sys.argv[1])
rows = az.summary(data, round_to="none").to_dict("index")
rows["total"]["sd"] = float(data.posterior["total"].std(ddof=1))
rows["total"]["ess_tail"] = float(az.ess(data, method="tail", prob=(0.05, 0.95))["total"])
print(json.dumps({"dims": {name: item.dims for name, item in data.posterior.items()},
                  "summary": rows}))
"""


@pytest.fixture(scope="module")
def converged(tmp_path_factory):
    work = Workspace(tmp_path_factory.mktemp("converged"))
    # With ten coefficients or fewer, all that is stored is also monitored.
    return work.run(rod_case({"prior": {"kind": "regions", "blocks": [4]},
                              "output.probes": work.table("points.csv", [0.1, 0.6, 1])}))


def test_layout_of_the_draws(converged):
    sampler = converged.summary["sampler"]
    sizes = {"chain": 4, "draw": sampler["steps"] // sampler["thin"], "mode": 4, "probe": 3}
    variables = {"posterior/coefficients": ["mode"], "posterior/probes": ["probe"],
                 "posterior/total": [], "sample_stats/lp": [], "sample_stats/potential": []}
    with h5py.File(converged.folder / "chains.nc", "r") as file:
        for name, own_axes in variables.items():
            axes = ["chain", "draw", *own_axes]
            assert file[name].shape == tuple(sizes[axis] for axis in axes)
            for dimension, axis in zip(file[name].dims, axes):
                assert dimension[0].name == f"{file[name].parent.name}/{axis}"
                np.testing.assert_array_equal(dimension[0], np.arange(sizes[axis]))
    assert draws(converged, "posterior/total").mean() == pytest.approx(
        converged.summary["functionals"]["total"]["mean"], rel=1e-12)


def test_arviz_agrees_with_the_summary(converged):
    done = execute([python_with_arviz(), "-c", ARVIZ_SUMMARY, "chains.nc"], converged.folder)
    assert done.returncode == 0, done.stderr
    found = json.loads(done.stdout.splitlines()[-1])
    assert found["dims"] == {"coefficients": ["chain", "draw", "mode"], "total": ["chain", "draw"],
                             "probes": ["chain", "draw", "probe"]}
    total, rows = converged.summary["functionals"]["total"], found["summary"]
    for ours, theirs in {"mean": "mean", "sd": "sd", "mcse": "mcse_mean", "ess": "ess_bulk",
                         "ess_tail": "ess_tail", "rhat": "r_hat"}.items():
        assert total[ours] == pytest.approx(rows["total"][theirs], rel=1e-6), ours
    # The extremes also cover the potential, which ArviZ leaves out.
    sampler = converged.summary["sampler"]
    assert sampler["ess_min"] <= min(row["ess_bulk"] for row in rows.values()) * (1 + 1e-6)
    assert sampler["rhat_max"] >= max(row["r_hat"] for row in rows.values()) * (1 - 1e-6)


def test_the_log_and_the_resolved_case(work, converged):
    log = (converged.folder / "run.log").read_text()
    for word in ("acceptance", "R-hat", "ESS"):
        assert word in log
    assert_same_draws(converged, work.run(converged.folder / "case.toml"))


def test_seeds(work):
    first, again, other = (work.run(rod_case({"seed": seed, "truth.sigma": 0,
                                              "inference.steps": 200})) for seed in (1, 1, 2))
    assert_same_draws(first, again)
    chains = np.concatenate([draws(first), draws(other)])
    values = [set(chain.ravel()) for chain in chains]
    assert len(set.union(*values)) == sum(map(len, values))


@pytest.mark.parametrize("method", SAMPLERS)
@pytest.mark.parametrize("chains, rank_counts", [(4, (2, 3)), (2, (3,))])
def test_draws_do_not_depend_on_the_ranks(work, method, chains, rank_counts):
    # The step is tuned and the length is chosen, as both pool what the ranks have found.
    case = rod_case({"inference.method": method, "inference.chains": chains, "data.sigma": 0.1,
                     "parallel.ranks_per_solve": 1,
                     "output.probes": work.table("points.csv", [0.2, 0.7])})
    alone = work.run(case)
    for ranks in rank_counts:
        shared = work.run(case, ranks=ranks)
        assert shared.summary["ranks"] == ranks
        assert_same_draws(alone, shared)
        assert shared.summary["sampler"] == pytest.approx(alone.summary["sampler"], rel=1e-12)


@pytest.mark.parametrize("make_case, method",
                         [(rod_case, "mala"), (plate_case, "pcn"), (plate_case, "mala")])
def test_two_ranks_a_solve(work, make_case, method):
    case = make_case({"inference.method": method, "inference.step": 0.01, "inference.warmup": 0,
                      "inference.steps": 40, "inference.start": "mean",
                      "functional": [{"name": "heat", "weight": "x", "of": "state"}]})
    alone = work.run(case)
    shared = work.run(changed(case, {"parallel.ranks_per_solve": 2}), ranks=2)
    assert shared.summary["ranks_per_solve"] == 2
    assert moves(alone).mean() > 0.3
    for name in ("posterior/coefficients", "posterior/heat", "sample_stats/potential"):
        np.testing.assert_allclose(draws(shared, name), draws(alone, name), rtol=1e-7, atol=1e-8)


@pytest.mark.parametrize("method", SAMPLERS)
def test_overflow_is_rejected_and_counted(work, method):
    result = work.run(rod_case({
        "prior.sd": 500, "inference.method": method, "inference.step": 2, "inference.steps": 500,
        "output.probes": work.table("points.csv", [0, 0.5])}))
    sampler = result.summary["sampler"]
    assert 0 < sampler["failed_solves"] < sampler["solves"]
    assert f"{sampler['failed_solves']} of {sampler['solves']} solves failed" in result.warnings
    assert np.isfinite(draws(result, "sample_stats/potential")).all()
    assert not np.isnan(result.probes.tolist()).any()
    for file in ("chains.nc", "result.h5", "fields.hdf"):
        for name, values in datasets(result.folder / file).items():
            assert not np.isnan(values).any(), f"{file}: {name}"


@pytest.mark.parametrize("cap", [{}, {"inference.max_steps": 3000}], ids=["default", "given"])
def test_a_hopeless_run_exits_3_and_keeps_its_draws(work, cap):
    result = work.attempt(rod_case({"inference.step": 1e-10, "inference.chains": 2, **cap}))
    assert result.status == 3, result.stderr
    sampler = result.summary["sampler"]
    assert not sampler["converged"]
    assert "not converged" in result.warnings
    assert draws(result).shape[:2] == (2, sampler["steps"] // sampler["thin"])
    assert np.all(draws(result).std(axis=1) > 0)
    if cap:
        assert sampler["steps"] == 3000


@pytest.mark.parametrize("method", SAMPLERS)
def test_stuck_chains_are_not_converged(work, method):
    # All chains stay at the truth, so they agree perfectly.
    result = work.attempt(rod_case({
        "truth.field": 1, "data.sigma": 1e-7, "inference.method": method, "inference.step": 2,
        "inference.start": "mean", "inference.ess": 1, "inference.max_steps": 1000}))
    assert not moves(result).any()
    assert result.status == 3
    assert not result.summary["sampler"]["converged"]


def test_fixed_steps_exit_0_and_warn_only_if_too_few(work):
    short, long = (work.run(rod_case({"inference.steps": steps, "data.sigma": 0.1}))
                   for steps in (50, 10000))
    assert draws(short).shape[:2] == (4, 50)
    assert not short.summary["sampler"]["converged"]
    assert "not converged" in short.warnings
    assert "not converged" in short.stdout + short.stderr
    assert long.summary["sampler"]["converged"]
    assert "not converged" not in long.warnings


def test_the_step_is_tuned_in_warm_up_only(work):
    short, long = (work.run(rod_case({"inference.steps": steps})) for steps in (100, 1000))
    assert short.summary["sampler"]["step"] == long.summary["sampler"]["step"]
    np.testing.assert_array_equal(draws(short), draws(long)[:, :100])


def test_warm_up_is_brief_only_where_the_gaussian_fits_and_no_length_is_given(work):
    easy = rod_case({"inference": {"steps": 300}})
    hard = changed(easy, {"prior.sd": 3, "prior.nu": 0.5, "data.sigma": 1e-4})
    brief, given, full = (work.run(case) for case in
                          (easy, changed(easy, {"inference.warmup": 250}), hard))
    assert [run.summary["sampler"]["warmup"] for run in (brief, given)] == [100, 250]
    assert full.summary["sampler"]["warmup"] in (250, 450)  # 450 if its draws happen to be skewed
    assert_same_draws(work.run(brief.folder / "case.toml"), brief)
    work.run(changed(easy, {"inference.steps": 40}), output="lengthened")
    assert_same_draws(work.run(easy, "--resume", output="lengthened"), brief)


def test_a_skewed_posterior_extends_warm_up_alike_on_any_ranks_and_after_a_resume(work):
    case = skewed_case({"inference.steps": 100})
    whole = work.run(case)
    assert whole.summary["sampler"]["warmup"] == 450
    assert_same_draws(work.run(whole.folder / "case.toml", ranks=3), whole)
    work.run(changed(case, {"inference.steps": 40}), output="lengthened")
    assert_same_draws(work.run(case, "--resume", output="lengthened"), whole)


def test_thinning_keeps_every_nth_draw_of_the_same_chain(work):
    case = rod_case({"inference.steps": 10003})
    every, seventh = (work.run(case, *settings("inference", thin=thin)) for thin in (1, 7))
    automatic = work.run(case)
    assert draws(every).shape[1] == 10003
    np.testing.assert_array_equal(draws(seventh), draws(every)[:, 6::7])
    np.testing.assert_array_equal(draws(automatic), draws(every)[:, 1::2])
    assert [run.summary["sampler"]["thin"] for run in (seventh, automatic)] == [7, 2]


def test_memory_does_not_grow_with_the_steps(work):
    # Both runs fill the quota of stored draws. Keeping every state would take 180 MB more.
    short, long = (work.run(rod_case({"inference.steps": steps})).summary["peak_memory_mb"]
                   for steps in (40000, 320000))
    assert long <= 1.1 * short


def test_another_program_holds_the_output_open(work):
    case = rod_case({"inference.ess": 1500})
    undisturbed = work.run(case)
    earlier = work.run(rod_case({"seed": 1, "inference.steps": 100}), output="watched")
    old_draws = draws(earlier)
    held = {}
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(1) as pool:
        # HDF5 locks each file that it has open.
        def hold_new_files():
            for path in earlier.folder.rglob("*"):
                try:
                    key = (path.name, path.stat().st_ino)
                    if path.suffix in (".h5", ".nc", ".hdf") and key not in held:
                        held[key] = stack.enter_context(h5py.File(path, "r"))
                except OSError as error:
                    # The run may move a file away before HDF5 opens it, or just after.
                    if not isinstance(error, FileNotFoundError) and "stat info" not in str(error):
                        raise

        hold_new_files()
        old_file = next(file for (name, _), file in held.items() if name == "chains.nc")
        held_before = len(held)
        running = pool.submit(work.run, case, "--overwrite", output="watched")
        while not wait([running], timeout=0.01).done:
            hold_new_files()
        assert_same_draws(running.result(), undisturbed)
        assert len(held) > held_before
        np.testing.assert_array_equal(old_file["posterior/coefficients"], old_draws)


def test_init_poisson_runs_and_recovers_its_truth(work):
    assert work.call("init", "poisson", "rod").returncode == 0
    case = work.folder / "rod/case.toml"
    work.run(case, command="check")
    result = work.run(case)
    assert result.warnings == ""
    functional = result.summary["functionals"]["mean_conductivity"]
    assert functional["truth"] == pytest.approx(1)
    assert abs(functional["mean"] - 1) < 4 * functional["sd"]


def test_the_example_of_a_users_model(work):
    results = []
    for name, launcher in {"alone": [], "shared": [*MPIEXEC, "-n", 2]}.items():
        done = execute([*launcher, PROGRAM.with_name("cooling"), name], work.folder)
        assert done.returncode == 0, done.stderr
        results.append(Result(done.returncode, done.stdout, done.stderr, work.folder / name))
    assert [result.summary["ranks"] for result in results] == [1, 2]
    np.testing.assert_array_equal(*(draws(result, "posterior/mean_rate") for result in results))
    # The last reading, 0.31 ± 0.01, is exp(-mean_rate), and the others add little to it.
    rate = results[0].summary["functionals"]["mean_rate"]
    assert rate["mean"] == pytest.approx(-np.log(0.31), abs=0.01 / 0.31)
    assert 0.5 * 0.01 / 0.31 < rate["sd"] < 0.01 / 0.31


FAULTS = [
    ({"inference.method": "gibbs"}, ["inference.method", "pcn"]),
    ({"inference.method": "conjugate"}, ["inference.method"]),
    ({"inference.chians": 4}, ["chians", "chains"]),
    ({"inference.steps": 5, "inference.thin": 6}, ["inference.thin"]),
    ({"inference.max_steps": 5, "inference.thin": 6}, ["inference.thin"]),
    ({"prior.nu": None}, ["prior.nu"]),
    ({"prior.length": None}, ["prior.length"]),
    ({"prior": {"kind": "regions", "blocks": [0]}}, ["prior.blocks"]),
    ({"prior": {"kind": "regions", "blocks": [2, 2]}}, ["prior.blocks"]),
    ({"prior": {"kind": "regions", "blocks": [2]}, "truth.field": [1, 2, 3]}, ["truth.field"]),
    ({"model.boundary": {"rest": {"neumann": 0}}}, ["model.boundary"]),
    ({"functional": [{"name": "chain", "weight": 1}]}, ["name", "in use"]),
    *(({key: value}, [key]) for key, value in [
        ("inference.step", 0), ("inference.step", 2.5), ("inference.steps", 0),
        ("inference.max_steps", 0), ("inference.chains", 0), ("inference.chains", 2.5),
        ("inference.warmup", -1), ("inference.thin", 0), ("inference.ess", 0),
        ("inference.start", "middle"), ("prior.nu", 0), ("prior.length", -1), ("prior.sd", 0),
        ("prior.link", "log"), ("prior.alpha", 2), ("model.conductivity", 1), ("model.time", 1),
        ("truth.field", "x - 0.5"), ("truth.field", [1, 2])]),
]


@pytest.mark.parametrize("changes, words", FAULTS, ids=[str(changes) for changes, _ in FAULTS])
def test_bad_input(work, changes, words):
    result = work.attempt(rod_case(changes), timeout=20)
    result.assert_refused(*words)
    assert not (result.folder / "summary.json").exists()
