"""Several experiments with shared unknowns, and direct readings of a field."""

import numpy as np
import pytest

from package import eb
from support import assert_posterior, changed, read_csv, toml_text

WELLS = {"west": 0.2, "east": 0.7}
PIEZOMETERS = np.array([0.1, 0.35, 0.6, 0.85])
SIGMA, CORE_SIGMA, TRUTH = 0.01, 0.3, np.array([0.4, -0.5])


def resistance(x, latent):
    """From 0 to x, on a rod of two blocks."""
    left, right = np.exp(-latent[..., :1]), np.exp(-latent[..., 1:])
    return np.minimum(x, 0.5) * left + np.maximum(x - 0.5, 0) * right


def drawdown(well, latent, is_closed=False):
    """For a unit rate. The right end is fixed, or else closed."""
    near, far = (resistance(pick(PIEZOMETERS, well), latent) for pick in (np.minimum, np.maximum))
    return -near if is_closed else -near * (1 - far / resistance(1, latent))


def rod_case(work, of="latent", is_closed=False):
    """The case, and each table's readings and their model."""
    models = {"west": lambda z: drawdown(WELLS["west"], z),
              "east": lambda z: drawdown(WELLS["east"], z, is_closed),
              "core": lambda z: z[..., 1:] if of == "latent" else np.exp(z[..., 1:])}
    random = np.random.default_rng(6)
    values = {name: model(TRUTH) + (CORE_SIGMA if name == "core" else SIGMA)
              * random.normal(size=model(TRUTH).shape) for name, model in models.items()}
    tests = [{"name": name, "point_source": [{"at": [x], "strength": -1}],
              "data": {"file": work.table(f"{name}.csv", PIEZOMETERS, value=values[name])}}
             for name, x in WELLS.items()]
    if is_closed:
        tests[1]["boundary"] = {"right": {"neumann": 0}}
    core = {"file": work.table("core.csv", [0.8], value=values["core"]), "of": of,
            "sigma": CORE_SIGMA}
    return {"mesh": {"shape": "interval"},
            "model": {"kind": "poisson", "boundary": {"rest": {"dirichlet": 0}}},
            "prior": {"kind": "regions", "blocks": 2, "sd": 1},
            "data": {"sigma": SIGMA},
            "experiment": [*tests, {"name": "core", "data": core}],
            "inference": {"ess": 2000},
            "output": {"probes": work.table("probes.csv", [0.25, 0.75])}}, models, values


def latent_grid():
    return np.stack(np.meshgrid(*[np.linspace(z - 1.2, z + 1.2, 241) for z in TRUTH]), axis=-1)


def assert_moments(result, latent, exponent):
    weights = np.exp(exponent - exponent.max())[..., None]
    mean = np.sum(weights * latent, axis=(0, 1)) / weights.sum()
    sd = np.sqrt(np.sum(weights * (latent - mean)**2, axis=(0, 1)) / weights.sum())
    # Four Monte Carlo errors. An sd's own effective size is taken as a third of the mean's.
    ess = 2000
    assert_posterior({"mean": result.probes["latent_mean"], "sd": result.probes["latent_sd"]},
                     {"mean": mean, "sd": sd}, 4 / np.sqrt(ess), 4 / np.sqrt(2 * ess / 3))


@pytest.mark.parametrize("of, is_closed, ranks, sharing", [
    ("latent", False, 1, 1), ("unknown", False, 3, 1), ("latent", True, 2, 2)])
def test_two_tests_and_a_core_match_quadrature(work, of, is_closed, ranks, sharing):
    case, models, values = rod_case(work, of, is_closed)
    result = work.run(changed(case, {"parallel.ranks_per_solve": sharing}), ranks=ranks)
    latent = latent_grid()
    squares = np.sum(latent**2, axis=-1) + sum(
        np.sum((model(latent) - values[name])**2, axis=-1)
        / (CORE_SIGMA if name == "core" else SIGMA)**2 for name, model in models.items())
    assert_moments(result, latent, -squares / 2)
    assert result.warnings == ""
    assert list(result.array("data/experiment")) == [0] * 4 + [1] * 4 + [2]
    assert result.array("sources/points").tolist() == [[0.2], [0.7]]


def test_an_inferred_sigma_leaves_a_core_its_own(work):
    case, models, values = rod_case(work)
    result = work.run(changed(case, {"data.sigma": "infer"}))
    latent = latent_grid()
    misfit = {name: np.sum((model(latent) - values[name])**2, axis=-1)
              for name, model in models.items()}
    median = 0.1 * np.std(np.concatenate(list(values.values())))
    sigma = np.geomspace(1e-3, 0.3, 120)[:, None, None]
    terms = (-(misfit["west"] + misfit["east"]) / (2 * sigma**2) - 8 * np.log(sigma)
             - np.log10(sigma / median)**2 / 2)
    assert_moments(result, latent, np.logaddexp.reduce(terms, axis=0)
                   - (np.sum(latent**2, axis=-1) + misfit["core"] / CORE_SIGMA**2) / 2)


def matern(a, b, length=0.3):
    r = np.sqrt(3) * np.abs(np.subtract.outer(a, b)) / length
    return (1 + r) * np.exp(-r)


@pytest.mark.parametrize("ranks", [1, 2])
def test_a_linear_problem_with_three_kinds_of_noise(work, ranks):
    """A source that two trials share, of which one doubles it and has an insulated end."""
    x, cores, probes = np.linspace(0.1, 0.9, 5), np.array([0.33, 0.61]), np.linspace(0.05, 0.95, 7)
    s = (np.arange(2000) + 0.5) / 2000
    near, far = np.minimum.outer(x, s), np.maximum.outer(x, s)
    rows = np.vstack([near * (1 - far), 2 * near]) / len(s)
    points = np.concatenate([s, cores])
    forward = np.block([[rows, np.zeros((10, 2))], [np.zeros((2, len(s))), np.eye(2)]])
    variances = np.repeat([0.002**2, 0.004**2 + 0.01**2, 0.1**2], [5, 5, 2])
    values = (forward @ np.sin(5 * points)
              + np.sqrt(variances) * np.random.default_rng(7).normal(size=12))
    case = {"mesh": {"shape": "interval"},
            "model": {"kind": "poisson", "conductivity": 1, "source": "f"},
            "unknown": {"f": {"kind": "matern", "nu": 1.5, "length": 0.3, "sd": 1}},
            "data": {"file": work.table("first.csv", x, value=values[:5]), "sigma": 0.002},
            "experiment": [
                {"name": "doubled", "source": "2 * f",
                 "boundary": {"left": {"dirichlet": 0}, "right": {"neumann": 0}},
                 "data": {"file": work.table("second.csv", x, value=values[5:10]),
                          "sigma": 0.004, "offset": 0.01}},
                {"name": "cores",
                 "data": {"file": work.table("cores.csv", cores, value=values[10:]),
                          "of": "unknown", "sigma": 0.1}}],
            "parallel": {"ranks_per_solve": ranks},
            "output": {"probes": work.table("probes.csv", probes)}}
    case["model"]["boundary"] = {"rest": {"dirichlet": 0}}
    result = work.run(case, ranks=ranks)
    covariance = forward @ matern(points, points) @ forward.T + np.diag(variances)
    cross = matern(probes, points) @ forward.T
    gain = cross @ np.linalg.inv(covariance)
    assert_posterior(result.probes, {"mean": gain @ values,
                                     "sd": np.sqrt(1 - np.sum(gain * cross, axis=1))})
    evidence = -(values @ np.linalg.solve(covariance, values)
                 + np.linalg.slogdet(2 * np.pi * covariance)[1]) / 2
    assert result.summary["log_evidence"] == pytest.approx(evidence, abs=0.1)
    again = work.run(result.folder / "case.toml", ranks=ranks)
    assert again.probes["mean"] == pytest.approx(result.probes["mean"], abs=1e-9)


@pytest.mark.parametrize("prior", [{"kind": "matern", "nu": 1.5, "length": 0.3, "sd": 1},
                                   {"kind": "series", "alpha": 2, "sd": 1}],
                         ids=["matern", "series"])
def test_direct_readings_are_those_of_an_initial_state_at_its_start(work, prior):
    random = np.random.default_rng(8)
    early, late = random.uniform(0.1, 0.9, (2, 12, 2))
    values = random.normal(scale=0.3, size=12), np.sin(np.pi * late[:, 0]) / 3
    case = {"mesh": {"shape": "box", "upper": [1, 1]}, "model": {"kind": "heat", "conductivity": 1},
            "prior": prior, "output": {"probes": work.table("probes.csv", early + 0.02)},
            "data": {"sigma": 0.05, "file": work.table(
                "all.csv", np.vstack([early, late]), t=np.repeat([0, 0.02], 12),
                value=np.concatenate(values))}}
    expected = work.run(case).probes
    case["data"]["file"] = work.table("late.csv", late, t=[0.02] * 12, value=values[1])
    case["experiment"] = [{"name": "start", "data": {
        "file": work.table("early.csv", early, value=values[0]), "of": "unknown",
        "sigma": 0.05}}]
    assert_posterior(work.run(case).probes, expected, mean=0.04, sd=0.02)


def transient_tests(work):
    """Each test is read in the other's well, and has a rate that ends with it."""
    wells = {"a": (0.3, 0.4), "b": (0.65, 0.6)}
    times = {"a": np.linspace(0.01, 0.1, 10), "b": np.linspace(0.02, 0.3, 15)}
    tests = []
    for (name, well), other in zip(wells.items(), ["b", "a"]):
        work.write(f"{name}.csv", "t,P,Q\n" + "".join(f"{t},0,0\n" for t in times[name]))
        tests.append({"name": name, "point_source": [{"at": well, "strength": f"-rate_{name}"}],
                      "data": {"file": f"{name}.csv",
                               "sensors": {"P": wells[other], "Q": (0.5, 0.8)}}})
    return {"mesh": {"shape": "box", "upper": [1, 1]},
            "model": {"kind": "heat", "conductivity": "k", "initial": 0},
            "history": {f"rate_{name}": {"times": [0, t[4], t[-1]], "values": [1, 2, 2],
                                         "between": "hold"} for name, t in times.items()},
            "unknown": {"k": {"kind": "number", "median": 1, "factor": 2}},
            "data": {"sigma": 0}, "truth": {"k": 0.7}, "experiment": tests}


def test_each_experiment_is_simulated_as_it_is_alone_and_is_read_back(work):
    case = transient_tests(work)
    folder = work.run(case, command="simulate", ranks=2).folder
    for test in case["experiment"]:
        alone = changed(case, {"experiment": None, "model.point_source": test["point_source"],
                               "data": {**test["data"], "sigma": 0}})
        expected = read_csv(work.run(alone, command="simulate").folder / "observations.csv")
        test["data"]["file"] = folder / f"observations-{test['name']}.csv"
        for sensor in "PQ":
            found = read_csv(test["data"]["file"])[sensor]
            assert found == pytest.approx(expected[sensor], abs=5e-6)
    result = work.run(changed(case, {"data.sigma": 1e-3, "output.experiment": "a",
                                     "output.times": [0.1]}))
    k = result.summary["numbers"]["k"]
    assert abs(k["mean"] - 0.7) < 0.2 * k["sd"]
    states = read_csv(result.folder / "states.csv")
    last = read_csv(case["experiment"][0]["data"]["file"])[-1]
    assert states["mean"] == pytest.approx([last["P"], last["Q"]], abs=1e-4)


def test_states_are_the_first_tests_where_nothing_drives_the_model(work):
    case = changed(transient_tests(work), {"data.sigma": 0.5, "output.times": [0.1],
                                           "mesh.cells": 8, "mesh.degree": 2})
    states = [read_csv(work.run(changed(case, keys)).folder / "states.csv")["mean"]
              for keys in ({}, {"output.experiment": "a"})]
    assert states[0] == pytest.approx(states[1]) and np.all(states[0] < 0)


@pytest.mark.parametrize("number, changes, words", [
    (0, {"point_source": []}, "nothing drives"),
    (1, {"data.file": "west.csv"}, "very ones of another experiment, west"),
    (None, {"data.file": "outlet.csv"}, "set experiment.NAME.data.file"),
    (None, {"prior.mean": 150}, 'write "log(150)"')])
def test_check_warns_of_slips(work, number, changes, words):
    case = rod_case(work)[0]
    work.table("outlet.csv", [0.5], value=[0.1])
    if number is None:
        case = changed(case, changes)
    else:
        case["experiment"][number] = changed(case["experiment"][number], changes)
    checked = work.call("check", work.write("case.toml", toml_text(case)))
    assert checked.returncode == 0 and words in checked.stdout + checked.stderr


def test_python_gives_each_experiment_its_table(work):
    case = changed(rod_case(work)[0], {"inference": {"method": "laplace"}})
    expected = work.run(case).probes["mean"]
    tables = [read_csv(work.folder / test["data"].pop("file")) for test in case["experiment"]]
    for test, table in zip(case["experiment"][:2], tables):
        test["data"]["table"] = table
    case["output"]["probes"] = [0.25, 0.75]
    result = eb.run(case, set={"experiment.core.data.table": tables[2]}, quiet=True)
    assert result.probes["mean"] == pytest.approx(expected)


def test_timestamps_serve_a_model_in_days_and_early_pumping_is_questioned(work):
    work.write("log.csv", "time,P\n2026-05-04 08:00,-0.1\n2026-05-04 20:00,-0.2\n")
    work.write("rate.csv", "time,Q\n2026-05-04 02:00,1\n2026-05-05 08:00,1\n")
    case = {"mesh": {"shape": "interval"},
            "model": {"kind": "heat", "conductivity": "k", "initial": 0,
                      "point_source": [{"at": [0.4], "strength": "-Q"}]},
            "history": {"Q": {"file": "rate.csv", "column": "Q"}},
            "unknown": {"k": {"kind": "number", "median": 1, "factor": 2}},
            "data": {"file": "log.csv", "sigma": 0.1, "time_scale": "1/86400",
                     "sensors": {"P": [0.5]}}}
    assert "at t = -0.25, before the model begins" in work.run(case).warnings
    result = work.run(changed(case, {"data.start": "2026-05-04 02:00"}))
    assert result.warnings == "" and result.array("data/t") == pytest.approx([0.25, 0.75])
    work.attempt(changed(case, {"data.time_scale": 60})).assert_refused("count in seconds")


def test_a_resume_notices_another_table(work):
    case = changed(rod_case(work)[0], {"inference": {"method": "laplace"}})
    work.run(case, output="results")
    work.table("core.csv", [0.8], value=[1.0])
    work.attempt(case, "--resume", output="results").assert_refused("core")


@pytest.mark.parametrize("number, changes, words", [
    (0, {"name": None}, ["case.toml:", "experiment.name is missing"]),
    (1, {"name": "West"}, ["experiment.name", "earlier experiment"]),
    (1, {"name": "../east"}, ["experiment.name", "letters"]),
    (1, {"data": None}, ["case.toml:", "experiment.data is missing"]),
    (2, {"data.sigma": None}, ["experiment.data.sigma"]),
    (1, {"conductivity": 2}, ["experiment.conductivity is not a known key"]),
    (1, {"boundary": {"rest": {"neumann": 0}}}, ["experiment.boundary", "no unique solution"]),
    (1, {"boundary": {"north": {"neumann": 0}}}, ["north", "no boundary of the mesh"]),
    (2, {"source": 1}, ["experiment.source", "readings of an unknown"]),
    (2, {"data.of": "head"}, ["experiment.data.of", "state, unknown, latent"]),
    (2, {"data.file": "outside.csv"}, ["outside.csv:3", "outside the domain"])])
def test_refusals(work, number, changes, words):
    case = rod_case(work)[0]
    work.table("outside.csv", [0.5, 1.5], value=[0, 0])
    case["experiment"][number] = changed(case["experiment"][number], changes)
    work.attempt(case, ranks=2).assert_refused(*words)
