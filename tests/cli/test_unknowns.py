"""Unknown numbers, histories and fields, and imperfect sensors, against dense Gaussian algebra."""

import itertools

import numpy as np
import pytest
from scipy import linalg, optimize, special

from spectral_rod import FIXED, Gaussian, Rod, matern, mixture, noise_covariance, write_readings
from support import ROOT, assert_posterior, changed, read_csv

PLACES = [0.1, 0.45, 0.8]
TIMES = np.arange(1, 21) / 20
PROBES = [0.05, 0.3, 0.7]
SIGMA, H = 0.02, 3.0
ROD = {
    "mesh": {"shape": "interval"},
    "model": {"kind": "heat", "conductivity": 1, "initial": 0,
              "boundary": {"left": {"neumann": 0}, "right": {"robin": H}}},
    "data": {"file": "readings.csv", "sigma": SIGMA},
}
ENDS = (0, H)
WHITE = noise_covariance(PLACES, TIMES, SIGMA)
# The promises of the manual: for a Gaussian posterior, and where numbers are integrated over.
EXACT = {"mean": 0.02, "sd": 0.01}
OVER_NUMBERS = {"mean": 0.1, "sd": 0.05}
# Four Monte Carlo errors at the default effective sample size of 400.
SAMPLED = {"mean": 4 / np.sqrt(400), "sd": 4 / np.sqrt(2 * 400)}
EVIDENCE = 0.1


def normal(mean, sd):
    return {"kind": "number", "mean": mean, "sd": sd}


def log_normal(median, factor):
    return {"kind": "number", "median": median, "factor": factor}


def history(nu, length, sd, **keys):
    return {"kind": "history", "nu": nu, "length": length, "sd": sd, **keys}


def log_prior(values, median, factor):
    """For nodes that are evenly spaced in the logarithm."""
    return -(np.log(values / median) / np.log(factor))**2 / 2


def measure(work, exact, noise=WHITE, places=PLACES, times=TIMES):
    """Writes noisy readings, and returns them."""
    values = exact + np.linalg.cholesky(noise) @ np.random.default_rng(5).normal(size=len(exact))
    write_readings(work, places, times, values)
    return values


def run(work, changes, *flags, **options):
    case = changed(ROD, {"output.probes": work.table("probes.csv", PROBES), **changes})
    return work.run(case, *flags, **options)


def table(result, name):
    return read_csv(result.folder / f"{name}.csv")


def assert_numbers(result, expected, tolerances=OVER_NUMBERS):
    found = {**result.summary, **result.summary.get("numbers", {})}
    for name, number in expected.items():
        assert_posterior(found[name], number, **tolerances)


def over_grid(axes, node):
    """Quadrature on a product grid. `node` gives a log weight, and maybe a dict of marginals."""
    points = np.array(list(itertools.product(*axes.values())))
    logs, marginals = zip(*(node(*point) for point in points))
    found = {name: mixture(logs, points[:, k]) for k, name in enumerate(axes)}
    for name in marginals[0]:
        found[name] = mixture(logs, *([each[name][key] for each in marginals]
                                      for key in ("mean", "sd")))
    return found


def around(result, name, count=15):
    """Nodes for a positive number. They are wide enough to show it if the program is wrong."""
    found = {**result.summary, **result.summary.get("numbers", {})}[name]
    reach = 1.4 * np.log(found["upper"] / found["lower"])
    return found["median"] * np.exp(np.linspace(-reach, reach, count))


def misfit(residuals):
    return -residuals @ residuals / (2 * SIGMA**2)


def heated(k=1, rho=1, places=PLACES, times=TIMES):
    """The readings under a flux of 1."""
    rod = Rod(places, times, k, rho, ends=ENDS, degree=14)
    return rod.from_constant(rod.end(0))


# Numbers.

def test_normal_numbers_that_enter_linearly_are_exact(work):
    rod = Rod(PLACES, TIMES, ends=ENDS)
    forward = np.c_[rod.from_initial(1), rod.from_function(rod.end(0), np.cos, steps=200),
                    rod.from_constant(rod.end(1)) + rod.from_constant(rod.source(rod.x))]
    means, sds = np.array([20, 0, 18]), np.array([1, 5, 0.01])
    values = measure(work, forward @ [20.5, 2, 18.01])
    result = run(work, {
        "model.initial": "start", "model.source": "air * x",
        "model.boundary": {"left": {"neumann": "q * cos(t)"},
                           "right": {"robin": H, "ambient": "air"}},
        "unknown": {name: normal(*pair) for name, *pair in zip(["start", "q", "air"], means, sds)}})
    exact = Gaussian(forward, np.diag(sds**2), WHITE, values - forward @ means)
    assert_numbers(result, {name: exact.of(row, row @ means)
                            for name, row in zip(["start", "q", "air"], np.eye(3))}, EXACT)
    assert result.summary["log_evidence"] == pytest.approx(exact.log_evidence, abs=EVIDENCE)
    assert "quadrature" not in result.summary


@pytest.mark.parametrize("upper", [3, 1.99])
def test_a_uniform_number_is_cut_at_its_bound(work, upper):
    unit = heated()
    values = measure(work, 2 * unit)
    result = run(work, {"model.boundary.left.neumann": "q",
                        "unknown.q": {"kind": "number", "lower": -1, "upper": upper}})
    nodes = np.arange(1.9, min(upper, 2.1), 1e-4) + 5e-5
    logs = [misfit(values - q * unit) for q in nodes]
    assert_numbers(result, {"q": mixture(logs, nodes)})
    assert result.summary["numbers"]["q"]["upper"] <= upper
    evidence = (np.logaddexp.reduce(logs) + np.log(1e-4 / (upper + 1))
                - len(values) * np.log(2 * np.pi * SIGMA**2) / 2)
    assert result.summary["log_evidence"] == pytest.approx(evidence, abs=EVIDENCE)


@pytest.mark.parametrize("source, readings", [
    ("5 * exp(-((x - a) / 0.2)^2)",
     lambda rod, a: rod.from_constant(rod.source(5 * np.exp(-((rod.x - a) / 0.2)**2)))),
    ("5 * (x < a)", lambda rod, a: (lambda split: split.from_constant(split.source(
        5 * np.where(np.isclose(split.x, a), a, split.x < a))))(
            Rod(PLACES, TIMES, ends=ENDS, edges=[0, a, 1], degree=12))),
    ("5 * exp(-t / a)",
     lambda rod, a: rod.from_function(rod.source(5), lambda t: np.exp(-t / a), steps=80)),
    ("5 * (t > a)", lambda rod, a: rod.from_history(rod.source(5), [0, a, a, 1]) @ [0, 0, 1, 1]),
], ids=["place", "edge", "decay", "switch"])
def test_a_number_inside_a_shape_or_a_time_function(work, source, readings):
    rod = Rod(PLACES, TIMES, ends=ENDS)
    values = measure(work, readings(rod, 0.37))
    result = run(work, {"model.source": source, "unknown.a": log_normal(0.5, 1.3)})
    assert_numbers(result, over_grid({"a": around(result, "a", 21)}, lambda a: (
        misfit(values - readings(rod, a)) + log_prior(a, 0.5, 1.3), {})))


def test_conductivity_and_capacity_that_cannot_be_told_apart(work):
    def readings(ratio):
        rod = Rod(PLACES, TIMES, ratio, ends=(FIXED, 0), degree=14)
        return rod.from_constant(rod.end(0))

    values = measure(work, readings(0.8))
    result = run(work, {"model.conductivity": "k", "model.capacity": "rho",
                        "model.boundary": {"left": {"dirichlet": 1}, "right": {"neumann": 0}},
                        "unknown": {"k": log_normal(2, 1.5), "rho": log_normal(2, 2)}})
    ratios = 0.8 * np.exp(np.linspace(-0.06, 0.06, 31))
    fits = {ratio: misfit(values - readings(ratio)) for ratio in ratios}
    exact = over_grid({"ratio": ratios, "rho": np.geomspace(0.2, 30, 41)}, lambda ratio, rho: (
        fits[ratio] + log_prior(ratio * rho, 2, 1.5) + log_prior(rho, 2, 2),
        {"k": {"mean": ratio * rho, "sd": 0}}))
    assert exact["k"]["sd"] > 0.3 * exact["k"]["mean"]
    assert_numbers(result, {name: exact[name] for name in ("k", "rho")})
    (said,) = result.summary["ambiguities"]
    assert "k" in said and "rho" in said and said in " ".join(result.stdout.split())


# Histories.

ASKED = [0, 0.1, 0.33, 0.5, 0.9, 1.2]


@pytest.mark.parametrize("entry, nu, steady", [
    ("neumann", 0.5, False), ("neumann", 1.5, False), ("ambient", 1.5, False),
    ("dirichlet", 0.5, False), ("dirichlet", 1.5, False), ("source", 2.5, False),
    ("neumann", 1.5, True), ("dirichlet", 2.5, True)])
def test_a_history_and_the_states_that_it_drives(work, entry, nu, steady):
    # Lines between the nodes lose under 0.3% of an sd.
    steps = 1600 if nu < 1 else 400
    grid = np.arange(1.2 * steps + 1) / steps
    at_asked = np.isclose(np.c_[ASKED], grid).astype(float)

    def forward(places, times):
        rod = Rod(places, times, ends=({"dirichlet": FIXED, "ambient": H}.get(entry, 0), H))
        return rod.from_history(rod.source() if entry == "source" else rod.end(0), grid, steady)

    readings, mean = forward(PLACES, TIMES), 0.5 + grid
    values = measure(work, readings @ (1 + np.sin(6 * grid)))
    keys = ({"model.source": "q"} if entry == "source" else
            {"model.boundary.left": {entry: "q", **({"robin": H} if entry == "ambient" else {})}})
    result = run(work, {**keys, "model.initial": "steady" if steady else 0, "output.times": ASKED,
                        "unknown.q": history(nu, 0.4, 1.5, mean="0.5 + t")})
    exact = Gaussian(readings, matern(grid, grid, nu, 0.4, 1.5), WHITE, values - readings @ mean)
    assert_posterior(table(result, "histories"), exact.of(at_asked, at_asked @ mean), **EXACT)
    assert result.summary["log_evidence"] == pytest.approx(exact.log_evidence, abs=EVIDENCE)
    known = 0 if steady else len(PROBES)
    found, states = table(result, "states"), forward(PROBES, ASKED)[known:]
    assert list(found["t"]) == list(np.repeat(ASKED, len(PROBES)))
    assert np.all(np.abs(found["mean"][:known]) + found["sd"][:known] < 1e-12)
    assert_posterior(found[known:], exact.of(states, states @ mean), **EXACT)


@pytest.mark.parametrize("count, ranks", [(20, 1), (20, 3), (450, 1), (450, 2)])
def test_two_histories_with_a_number_and_imperfect_sensors(work, count, ranks):
    """The short record takes dense algebra, and the long one a smoother."""
    places, times = [0.1, 0.8], np.arange(1, count + 1) / count
    grid = np.linspace(0, 1, 451 if count > 100 else 201)
    rod = Rod(places, times, ends=ENDS, degree=12)
    forward = np.c_[rod.from_history(rod.end(0), grid) * (1 + grid),
                    rod.from_history(rod.end(1), grid), rod.from_initial(1)]
    noise = noise_covariance(places, times, SIGMA, 0.05, 0.01)
    values = measure(work, forward @ np.r_[np.sin(6 * grid), grid, 0.3], noise, places, times)
    asked = [0.2, 0.5, 1.0]
    result = run(work, {
        "model.initial": "start", "output.times": asked,
        "model.boundary": {"left": {"neumann": "q * (1 + t)"},
                           "right": {"robin": H, "ambient": "air"}},
        "unknown": {"q": history(1.5, 0.3, 1), "air": history(2.5, 0.7, 2), "start": normal(0, 1)},
        "data.offset": 0.05, "data.correlation_time": 0.01}, ranks=ranks)
    prior = linalg.block_diag(matern(grid, grid, 1.5, 0.3, 1), matern(grid, grid, 2.5, 0.7, 2), 1)
    exact = Gaussian(forward, prior, noise, values)
    rows, at = np.eye(len(prior)), np.rint(np.array(asked) * (len(grid) - 1)).astype(int)
    found = np.genfromtxt(result.folder / "histories.csv", delimiter=",", names=True, dtype=None,
                          encoding=None)
    assert_posterior(found[found["name"] == "q"], exact.of(rows[at]), **EXACT)
    assert_posterior(found[found["name"] == "air"], exact.of(rows[len(grid) + at]), **EXACT)
    assert_numbers(result, {"start": exact.of(rows[-1])}, EXACT)
    assert result.summary["log_evidence"] == pytest.approx(exact.log_evidence, abs=EVIDENCE)


@pytest.mark.parametrize("count", [20, 450])
def test_a_history_with_an_unknown_conductivity(work, count):
    places, times = [0.1, 0.8], np.arange(1, count + 1) / count
    grid = np.linspace(0, 1, 101)
    prior, noise = matern(grid, grid, 2.5, 0.4, 2), noise_covariance(places, times, SIGMA)

    def forward(k):
        rod = Rod(places, times, k, ends=ENDS, degree=10)
        return rod.from_history(rod.end(0), grid)

    def node(k):
        exact = Gaussian(forward(k), prior, noise, values)
        return exact.log_evidence + log_prior(k, 1, 1.5), {"q": exact.of(np.eye(101)[[30, 80]])}

    values = measure(work, forward(0.7) @ (2 + np.sin(6 * grid)), noise, places, times)
    result = run(work, {"model.conductivity": "k", "model.boundary.left.neumann": "q",
                        "unknown": {"k": log_normal(1, 1.5), "q": history(2.5, 0.4, 2)},
                        "output.times": [0.3, 0.8]})
    exact = over_grid({"k": around(result, "k", 9)}, node)
    assert_posterior(table(result, "histories"), exact.pop("q"), **OVER_NUMBERS)
    assert_numbers(result, exact)


@pytest.mark.parametrize("method", ["laplace", "hmc"])
def test_a_positive_history(work, method):
    grid = np.linspace(0, 1, 101)
    rod = Rod(PLACES, TIMES, ends=ENDS)
    forward = rod.from_history(rod.end(0), grid)
    values = measure(work, forward @ np.exp(1 + np.sin(5 * grid) / 2))
    result = run(work, {"model.boundary.left.neumann": "q", "inference.method": method,
                        "unknown.q": history(2.5, 0.5, 0.5, link="exp", mean=1)})
    root = np.linalg.cholesky(matern(grid, grid, 2.5, 0.5, 0.5) + 1e-12 * np.eye(101))
    fit = optimize.least_squares(
        lambda z: np.r_[(forward @ np.exp(1 + root @ z) - values) / SIGMA, z], np.zeros(101),
        lambda z: np.r_[forward * np.exp(1 + root @ z) @ root / SIGMA, np.eye(101)])
    spread = np.linalg.inv(np.linalg.cholesky(fit.jac.T @ fit.jac))
    found = table(result, "histories")
    assert list(found["t"]) == list(TIMES)
    if method == "laplace":
        assert_posterior({"mean": found["latent_mean"], "sd": found["latent_sd"]}, {
            "mean": 1 + root[5::5] @ fit.x, "sd": np.linalg.norm(root[5::5] @ spread.T, axis=1)},
            **OVER_NUMBERS)
        return
    # Importance sampling from Laplace's approximation.
    steps = np.random.default_rng(1).normal(size=(10000, 101))
    z = fit.x + steps @ spread
    flux = np.exp(1 + z @ root.T)
    logs = (np.sum(steps**2 - z**2, axis=1)
            - np.sum((flux @ forward.T - values)**2, axis=1) / SIGMA**2) / 2
    assert_posterior(found, mixture(logs, flux[:, 5::5]), **SAMPLED)


def test_a_history_too_quick_for_its_knots_is_flagged(work):
    measure(work, heated())
    result = run(work, {"model.boundary.left.neumann": "q", "unknown.q": history(1.5, 1e-5, 100)})
    assert "too coarse for its length" in result.warnings


# Fields.

def sines(x, modes):
    """A series with alpha = 2 and scale = 10 between fixed ends, for standard coefficients."""
    waves = np.pi * np.arange(1, modes + 1)
    return 10 * np.sqrt(2) * np.sin(np.outer(x, waves)) / waves**2


SERIES = {"kind": "series", "alpha": 2, "scale": 10}
MATERN = {"kind": "matern", "nu": 2.5, "length": 0.4, "sd": 3}
COLD_ENDS = {"model.boundary": {"rest": {"dirichlet": 0}}}
EARLY = TIMES / 10
HALVES = {"ends": (FIXED, FIXED), "edges": [0, 0.5, 1], "degree": 30}


def field_roots(kind, x):
    """The field at some points from standard normal numbers, as the prior of that kind has it."""
    if kind == "series":
        return sines(x, 12)
    if kind == "regions":
        left = np.where(np.isclose(x, 0.5), 0.5, np.less(x, 0.5))
        return 3 * np.c_[left, 1 - left]
    anchors = np.linspace(0, 1, 61)
    root = np.linalg.cholesky(matern(anchors, anchors, 2.5, 0.4, 3))
    return linalg.solve_triangular(root, matern(anchors, x, 2.5, 0.4, 3), lower=True).T


FIELDS = {"series": {**SERIES, "modes": 12}, "matern": MATERN,
          "regions": {"kind": "regions", "blocks": 2, "sd": 3}}


@pytest.mark.parametrize("kind, beside, ranks", [
    *((kind, beside, 1) for kind in FIELDS for beside in (None, "initial")),
    ("series", "source", 1), ("matern", "initial", 3), ("regions", "source", 2)])
def test_a_field_as_a_source(work, kind, beside, ranks):
    rod = Rod(PLACES, EARLY, **HALVES)

    def driven(kind, values):
        return np.column_stack([rod.from_history(rod.source(column), [0, 1]) @ values
                                for column in field_roots(kind, rod.x).T])

    forward, size = driven(kind, [20, 220]), field_roots(kind, PROBES).shape[1]
    keys = {"model.source": "20 * f * (1 + 10 * t)", "unknown.f": FIELDS[kind]}
    if beside == "initial":
        forward = np.c_[forward, rod.from_initial(sines(rod.x, 12))]
        keys.update({"model.initial": None, "prior": FIELDS["series"]})
    if beside == "source":
        forward = np.c_[forward, driven("series", [30, 30])]
        keys.update({"model.source": keys["model.source"] + " + 30 * g",
                     "unknown.g": FIELDS["series"]})
    values = measure(work, forward @ np.random.default_rng(2).normal(size=forward.shape[1]),
                     times=EARLY)
    result = run(work, {**COLD_ENDS, **keys, "parallel.ranks_per_solve": ranks}, ranks=ranks)
    exact = Gaussian(forward, np.eye(forward.shape[1]), WHITE, values)
    rows, found = np.eye(forward.shape[1]), result.probes
    # The first field has the plain columns. NumPy drops the point from a name such as f.mean.
    own, other = ("f", "") if beside == "initial" else ("", "g")
    assert_posterior({key: found[own + key] for key in ("mean", "sd")},
                     exact.of(field_roots(kind, PROBES) @ rows[:size]), **EXACT)
    if beside:
        assert_posterior({key: found[other + key] for key in ("mean", "sd")},
                         exact.of(sines(PROBES, 12) @ rows[size:]), **EXACT)
    assert result.summary["log_evidence"] == pytest.approx(exact.log_evidence, abs=EVIDENCE)


@pytest.mark.parametrize("kind, entry, ranks", [
    ("matern", "neumann", 1), ("matern", "dirichlet", 2), ("regions", "ambient", 1),
    ("series", "dirichlet", 1)])
def test_a_field_on_the_edge_of_a_plate(work, kind, entry, ranks):
    """Between insulated sides, each cosine along the edge spreads inwards on its own."""
    points = np.array([[x, y] for x in (0.1, 0.4, 0.6, 0.9) for y in (0.1, 0.3)])
    waves, x = np.pi * np.arange(60), (np.arange(400) + 0.5) / 400
    z = np.maximum(waves, 1e-9)
    inside = np.sinh(np.outer(0.5 - points[:, 1], z)) / {
        "dirichlet": np.sinh(z / 2), "neumann": z * np.cosh(z / 2),
        "ambient": np.sinh(z / 2) + z * np.cosh(z / 2) / H}[entry]
    forward = (inside * np.cos(np.outer(points[:, 0], waves)) * np.where(waves, 2, 1)
               @ np.cos(np.outer(waves, x)) / len(x))
    if kind == "series":
        # The six lowest modes of the insulated plate, on its edge, with a shift of 5.
        i, j = np.array([[0, 0], [1, 0], [2, 0], [0, 1], [1, 1], [2, 1]]).T
        roots = (10 * np.sqrt(2 * 2**np.sign(i) * 2**np.sign(j)) * np.cos(np.pi * np.outer(x, i))
                 / (np.pi**2 * (i**2 + 4 * j**2) + 5))
        field = {**SERIES, "modes": 6, "shift": 5}
    else:
        roots = field_roots(kind, x)
        field = {**FIELDS[kind], **({"blocks": [2, 1]} if kind == "regions" else {})}
    noise = SIGMA**2 * np.eye(len(points))
    values = measure(work, forward @ (1 + np.cos(3 * x)), noise, points, [0])
    at = [60, 250]
    result = run(work, {
        "mesh": {"shape": "box", "upper": [1, 0.5]}, "unknown.f": field,
        "model": {"kind": "poisson", "conductivity": 1, "source": 0, "boundary": {
            "bottom": {entry: "f", **({"robin": H} if entry == "ambient" else {})},
            "top": {"dirichlet": 0}, "rest": {"neumann": 0}}},
        "output.probes": work.table("edge.csv", np.c_[x[at], [0, 0]]),
        "parallel.ranks_per_solve": ranks}, ranks=ranks)
    exact = Gaussian(forward @ roots, np.eye(roots.shape[1]), noise, values)
    assert_posterior(result.probes, exact.of(roots[at]), **EXACT)


@pytest.mark.parametrize("method, ranks", [("laplace", 1), ("hmc", 2)])
def test_a_conductivity_field_from_transient_readings(work, method, ranks):
    def readings(*logs):
        rod = Rod(PLACES, TIMES, np.exp(logs), ends=(FIXED, H), edges=[0, 0.5, 1], degree=10)
        return rod.from_history(rod.end(0), [0, 1]) @ [0, 3] + rod.from_initial(rod.x)

    def residuals(logs):
        return np.r_[(values - readings(*logs)) / SIGMA, logs]

    values = measure(work, readings(0.4, -0.7))
    result = run(work, {
        "model.conductivity": "a", "model.initial": "x", "inference.method": method,
        "model.boundary.left": {"dirichlet": "3 * t"},
        "unknown.a": {"kind": "regions", "blocks": 2, "sd": 1}}, ranks=ranks)
    fit = optimize.least_squares(residuals, [0, 0])
    sds = np.sqrt(np.diag(np.linalg.inv(fit.jac.T @ fit.jac)))
    found = result.probes[1:]
    if method == "laplace":
        assert_posterior({"mean": found["latent_mean"], "sd": found["latent_sd"]},
                         {"mean": fit.x, "sd": sds}, **EXACT)
        return
    nodes = fit.x + sds * np.array(list(itertools.product(np.linspace(-5, 5, 15), repeat=2)))
    assert_posterior(found, mixture([-np.sum(residuals(logs)**2) / 2 for logs in nodes],
                                    np.exp(nodes)), **SAMPLED)


# Imperfect sensors, and unknown scales.

PLAIN = {**COLD_ENDS, "model.initial": None, "prior": {**SERIES, "modes": 6}}


def decays(places, times, modes, k=1):
    """The readings of the series' coefficients."""
    rates = k * (np.pi * np.arange(1, modes + 1))**2
    return np.concatenate([sines(places, modes) * np.exp(-rates * t) for t in times])


def cooling(work, noise, modes=6):
    forward = decays(PLACES, EARLY, modes)
    truth = np.random.default_rng(3).normal(size=modes)
    return forward, measure(work, forward @ truth, noise, times=EARLY)


@pytest.mark.parametrize("method", ["conjugate", "laplace", "hmc", "pcn"])
@pytest.mark.parametrize("stated", [False, True])
def test_offsets_and_lasting_noise_with_every_method(work, method, stated):
    noise = noise_covariance(PLACES, EARLY, SIGMA, 0.1, 0.02)
    forward, values = cooling(work, noise)
    keys = {"model.initial": "f", "unknown.f": PLAIN["prior"], **COLD_ENDS} if stated else PLAIN
    if method == "pcn":
        keys = {**keys, "inference.reference": "laplace"}
    result = run(work, {**keys, "data.offset": 0.1, "data.correlation_time": 0.02,
                        "inference.method": method})
    exact = Gaussian(forward, np.eye(6), noise, values)
    is_exact = method in ("conjugate", "laplace")
    assert_posterior(result.probes, exact.of(sines(PROBES, 6)), **(EXACT if is_exact else SAMPLED))
    if is_exact:
        assert result.summary["log_evidence"] == pytest.approx(exact.log_evidence, abs=EVIDENCE)
    assert not result.summary["residual_pattern"]


@pytest.mark.parametrize("method", ["conjugate", "hmc"])
def test_sigma_and_the_correlation_time_are_inferred(work, method):
    forward, values = cooling(work, noise_covariance(PLACES, EARLY, SIGMA, 0.1, 0.005))
    result = run(work, {**PLAIN, "data.offset": 0.1, "data.sigma": "infer",
                        "inference.method": method})

    # The priors are those of the manual: a factor of ten about a tenth of the readings' spread,
    # and about the geometric mean of the step and the record's length.
    def node(sigma, time):
        exact = Gaussian(forward, np.eye(6), noise_covariance(PLACES, EARLY, sigma, 0.1, time),
                         values)
        return (exact.log_evidence + log_prior(sigma, values.std() / 10, 10)
                + log_prior(time, np.sqrt(0.005 * 0.095), 10), {"f": exact.of(sines(PROBES, 6))})

    exact = over_grid({"sigma": np.geomspace(0.008, 1, 40),
                       "correlation_time": np.geomspace(1e-5, 30, 40)}, node)
    tolerances = OVER_NUMBERS if method == "conjugate" else SAMPLED
    assert_posterior(result.probes, exact["f"], **tolerances)
    # Their tails are too heavy for an sd to mean much.
    for name in ("sigma", "correlation_time"):
        assert_posterior(result.summary[name], exact[name], tolerances["mean"], np.inf)


def test_sigma_and_the_scale_are_inferred_beside_a_number(work):
    _, values = cooling(work, WHITE)
    result = run(work, {
        **PLAIN, "prior": {"alpha": 2, "modes": 6, "scale": "infer", "sd": 2},
        "model.conductivity": "k", "unknown.k": log_normal(1.2, 1.5),
        "data.sigma": "infer", "data.correlation_time": 0})
    median = 2 / np.sqrt(np.sum((np.pi * np.arange(1, 7))**-4.0))

    def node(k, sigma, scale):
        exact = Gaussian(decays(PLACES, EARLY, 6, k), np.eye(6) * (scale / 10)**2,
                         sigma**2 * np.eye(len(values)), values)
        return (exact.log_evidence + log_prior(k, 1.2, 1.5) + log_prior(scale, median, 10)
                + log_prior(sigma, values.std() / 10, 10), {"f": exact.of(sines(PROBES, 6))})

    exact = over_grid({name: around(result, name, 11) for name in ("k", "sigma", "scale")}, node)
    assert_posterior(result.probes, exact.pop("f"), **OVER_NUMBERS)
    assert_numbers(result, exact)


def test_sigma_is_the_noise_alone_once_offsets_are_modelled(work):
    result = work.run(ROOT / "tests/faults/sigma_collapse/case.toml", "--set", "data.offset=0.5")
    sigma = result.summary["sigma"]
    assert sigma["sd"] < 0.01
    assert sigma["mean"] == pytest.approx(0.2, abs=3 * sigma["sd"])
    assert result.probes["mean"][0] == pytest.approx(600, abs=3 * result.probes["sd"][0])
    assert not result.summary["residual_pattern"]


@pytest.mark.parametrize("key, value", [("offset", 0.1), ("correlation_time", 0.05)])
def test_the_fit_check_suggests_the_key_that_mends_it(work, key, value):
    times = np.arange(1, 201) / 200
    measure(work, 2 * heated(times=times), noise_covariance(PLACES, times, SIGMA, **{key: value}),
            times=times)
    keys = {"model.boundary.left.neumann": "q", "unknown.q": normal(0, 5)}
    assert f"data.{key}" in run(work, keys).warnings
    mended = run(work, {**keys, f"data.{key}": value if key == "offset" else "infer"})
    assert mended.warnings == ""


# States.

@pytest.mark.parametrize("modes, k, method, ranks", [
    (6, 1, "conjugate", 1), (None, 1, "conjugate", 1), (None, 1, "conjugate", 3),
    (None, "k", "conjugate", 1), (6, 1, "laplace", 1), (None, 1, "hmc", 1)])
def test_states_from_the_start_to_a_forecast(work, modes, k, method, ranks):
    count, times = modes or 200, [0, 0.001, 0.05, 0.3]
    _, values = cooling(work, WHITE, count)
    result = run(work, {
        **PLAIN, "prior": {**SERIES, **({"modes": modes} if modes else {})},
        "model.conductivity": k, **({"unknown.k": log_normal(1.2, 1.5)} if k == "k" else {}),
        "output.times": times, "inference.method": method, "model.time": 0.2,
        "functional": [{"name": "heat", "weight": 1, "of": "state"}]}, ranks=ranks)
    waves = np.pi * np.arange(1, count + 1)
    totals = 10 * np.sqrt(2) * (1 - np.cos(waves)) / waves**3

    def node(k):
        exact = Gaussian(decays(PLACES, EARLY, count, k), np.eye(count), WHITE, values)
        return exact.log_evidence + log_prior(k, 1.2, 1.5), {
            "states": exact.of(decays(PROBES, times, count, k)),
            "heat": exact.of(totals * np.exp(-0.2 * k * waves**2))}

    exact = over_grid({"k": around(result, "k") if k == "k" else [1]}, node)
    tolerances = SAMPLED if method == "hmc" else OVER_NUMBERS if k == "k" else EXACT
    assert_posterior(table(result, "states"), exact["states"], **tolerances)
    assert_posterior(result.summary["functionals"]["heat"], exact["heat"], **tolerances)


def test_a_functional_and_the_state_without_a_field(work):
    values = measure(work, 2 * heated(0.7))
    result = run(work, {
        "model.conductivity": "k", "model.boundary.left.neumann": "q",
        "unknown": {"k": log_normal(1, 2), "q": normal(0, 5)},
        "functional": [{"name": "moment", "weight": "x"}]})
    x, weights = np.polynomial.legendre.leggauss(10)
    x, weights = (x + 1) / 2, weights / 2

    def node(k):
        exact = Gaussian(heated(k)[:, None], 25 * np.eye(1), WHITE, values)
        return exact.log_evidence + log_prior(k, 1, 2), {
            "q": exact.of(np.ones(1)), "states": exact.of(heated(k, 1, PROBES, [1])[:, None]),
            "moment": exact.of(np.atleast_1d(weights * x @ heated(k, 1, x, [1])))}

    exact = over_grid({"k": around(result, "k")}, node)
    assert_posterior(table(result, "states"), exact.pop("states"), **OVER_NUMBERS)
    assert_posterior(result.summary["functionals"]["moment"], exact.pop("moment"), **OVER_NUMBERS)
    assert_numbers(result, exact)


@pytest.mark.parametrize("mesh", [{}, {"cells": 8, "degree": 6}], ids=["free", "fixed"])
def test_states_that_no_sensor_sees_are_right_or_have_wide_bands(work, mesh):
    """At first the heat has reached neither a sensor nor the far end."""
    measure(work, 2 * heated())
    result = run(work, {"mesh": {"shape": "interval", **mesh}, "output.times": [1e-5, 1e-3],
                        "output.probes": work.table("near.csv", [0, 0.004]),
                        "model.boundary.left.neumann": "q", "unknown.q": normal(0, 5)})
    found, q = table(result, "states"), result.summary["numbers"]["q"]
    depth = found["x"] / (2 * np.sqrt(found["t"]))
    unit = 2 * np.sqrt(found["t"]) * (np.exp(-depth**2) / np.sqrt(np.pi)
                                      - depth * special.erfc(depth))
    assert np.all(abs(found["mean"] - q["mean"] * unit) < 3 * found["sd"])
    if not mesh:
        assert np.all(found["sd"] < np.hypot(q["sd"] * unit, 0.011 * SIGMA))


def test_a_number_may_scale_a_source_that_moves(work):
    source = "exp(-((x - 0.2 - 0.5 * t) / 0.1)^2)"
    work.write("readings.csv", "x,t\n" + "".join(f"{x},{t}\n" for t in TIMES for x in PLACES))
    unit = table(work.run(changed(ROD, {"model.source": source, "data.sigma": 0}),
                          command="simulate"), "observations")["value"]
    values = measure(work, 7 * unit)
    result = run(work, {"model.source": f"a^2 * {source}", "unknown.a": log_normal(2, 1.5)})
    assert_numbers(result, over_grid({"a": around(result, "a")}, lambda a: (
        misfit(values - a * a * unit) + log_prior(a, 2, 1.5), {})))
