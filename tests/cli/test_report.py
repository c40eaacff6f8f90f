"""The report: each kind of page, users' text, bad folders, and a real browser."""

import csv
import html
import json
import re
import shutil
import sys

import numpy as np
import pytest

from browser import browser_tab
from package import eb
from support import ENVIRONMENT, PROGRAM, ROOT, Workspace, changed, execute, small_case, snapshot

from eigenbayes.report.answers import chance_of  # Importing `package` has put it on the path.

RUN = ["posterior", "sections", "data", "residuals"]
SERIES = ["eigenvalues", "eigenfunctions", "prior_draws", "time"]
CHAINS = ["traces", "ranks", "autocorrelation"]
STUDY = ["study_error", "study_coverage", "study_radius"]
HOSTILE = ['<img src=x onerror="alert(1)">', r"_$\frac{$ & 温度, 'a'"]
FUNCTIONALS = [{"name": name, "weight": 1} for name in HOSTILE]
ROD = {"mesh": {"shape": "interval"}, "truth.field": "sin(pi*x)", "functional": FUNCTIONALS}


def report(folder, *python_flags):
    return execute([sys.executable, "-B", *python_flags, ROOT / "python/eigenbayes/report", "--",
                    folder], ROOT)


def page_of(folder, names):
    """Makes the report, which must have just these figures, and returns its text."""
    done = report(folder)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == f"The report is in {folder / 'report.html'}\n"
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert re.findall(r'<figure id="(\w+)"', page) == names
    assert re.findall(r'<img [^>]*src="(.{5})', page) == ["data:"] * len(names)
    for name in names:
        assert (folder / f"figures/{name}.pdf").read_bytes().startswith(b"%PDF")
        assert (folder / f"figures/{name}.png").read_bytes().startswith(b"\x89PNG")
    return page


def assert_names_are_text(page):
    for name in HOSTILE:
        assert html.escape(name) in page
        assert name not in page


@pytest.fixture(scope="module")
def heat(tmp_path_factory):
    """A 2D run with a warning, and its page."""
    case = small_case({"prior.alpha": 1, "functional": FUNCTIONALS, "output.draws": 20})
    result = Workspace(tmp_path_factory.mktemp("heat")).run(case)
    return result, page_of(result.folder, RUN + SERIES)


def test_warnings_come_first_and_then_the_answer(heat):
    result, page = heat
    warning = html.escape(result.summary["warnings"][0])
    assert page.index(warning) < page.index('id="answer"') < page.index("<figure")
    assert page.index('id="posterior"') < page.index("The misfit is") < page.index('id="time"')
    assert "<script" not in page
    assert_names_are_text(page)
    stored = result.summary["functionals"][HOSTILE[0]]
    row = re.search(re.escape(html.escape(HOSTILE[0])) + "</td>(.*)</tr>", page)[1]
    assert [float(cell) for cell in re.findall("<td>(.*?)</td>", row)] == pytest.approx(
        [stored[key] for key in ("mean", "sd", "lower", "upper", "truth")], abs=stored["sd"] / 10)


def test_chains_on_a_rod(work):
    case = small_case({**ROD, "model": {"kind": "poisson"}, "truth.field": "1 + x",
                       "prior": {"kind": "regions", "blocks": 3},
                       "inference": {"steps": 100, "warmup": 50}})
    page = page_of(work.run(case).folder, RUN + ["prior_draws", "time"] + CHAINS)
    assert "4 chains of 100 hmc steps" in page
    assert_names_are_text(page)


def test_laplace_in_three_dimensions_without_plotly(work, monkeypatch):
    work.write("plotly.py", "raise ImportError")
    monkeypatch.setitem(ENVIRONMENT, "PYTHONPATH", str(work.folder))
    case = small_case({"mesh": {"shape": "box", "upper": [2, 1, 1], "cells": 3, "degree": 2},
                       "model": {"kind": "poisson"}, "truth.field": "1 + x", "output.draws": 0,
                       "prior": {"kind": "regions", "blocks": 2}, "inference.method": "laplace"})
    page = page_of(work.run(case).folder, ["part", *RUN, "prior_draws", "time"])
    assert "The slices go through the place where the mean of the conductivity is largest" in page
    assert "directions informed by the data" in page
    assert "plotly installed" in page and "<script" not in page


def logged_case(changes=()):
    """A rod with a known start, whose sensors are read repeatedly."""
    return changed({
        "mesh": {"shape": "interval"},
        "model": {"kind": "heat", "conductivity": "k", "initial": 0,
                  "boundary": {"left": {"neumann": 1}, "right": {"neumann": 0}}},
        "unknown": {"k": {"kind": "number", "median": 1, "factor": 2}},
        "data": {"sigma": 0.01},
        "truth": {"k": 1.2, "points": 2, "times": {"from": 0.05, "to": 1, "step": 0.05}},
    }, dict(changes))


FLUX = {"model.boundary.left.neumann": "q", "truth.q": "sin(3*t)",
        "unknown.q": {"kind": "history", "nu": 1.5, "length": 0.5, "sd": 1}}


def test_a_loggers_sensors_keep_their_names(work):
    case = logged_case({**FLUX, "truth": None, "output.times": [0.5, 1, 1.5], "data": {
        "file": "log.csv", "sigma": "infer", "offset": 0.1,
        "sensors": dict(zip(HOSTILE, [0.1, 0.6]))}})
    noise = np.random.default_rng(0).normal(0, 0.01, (20, 2))
    with (work.folder / "log.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["t", *HOSTILE], *([k / 20, *noise[k]] for k in range(20))])
    page = page_of(work.run(case).folder, ["histories", "numbers", "states", "state_profiles",
                                           "sensors", "residuals", "time"])
    assert "<h1>The history q and the number k of" in page
    assert "correlation time of the noise" in page
    assert "<th>offset</th>" in page
    assert_names_are_text(page)


def test_what_the_data_leave_open_precedes_the_figures(work):
    result = work.run(logged_case({
        "model": {"kind": "poisson", "conductivity": "k", "source": "s"},
        "unknown.s": {"kind": "number", "median": 1, "factor": 2},
        "truth": {"k": 1, "s": 2, "points": 5}}))
    page = page_of(result.folder, ["numbers", "states", "state_1", "data", "residuals", "time"])
    assert page.index("<td>k</td>") < page.index(
        html.escape(result.summary["ambiguities"][0])) < page.index("<figure")


def test_two_fields_and_many_sensors(work):
    blocks = {"kind": "regions", "blocks": 2, "sd": 1}
    result = work.run(logged_case({
        "model.conductivity": 1, "model.initial": "start", "model.source": "supply",
        "unknown": {"start": blocks, "supply": blocks},
        "truth": {"start": 1, "supply": 1, "points": 13, "times": [0.1, 0.2, 0.3]}}))
    page = page_of(result.folder, ["posterior", "sections", "posterior_2", "sensors",
                                   "sensor_residuals", "residuals", "prior_draws", "time"])
    assert "The field start and the field supply were inferred" in page
    assert "the 12 of 13 that fit worst" in page


def test_a_study_of_numbers_has_no_error(work):
    result = work.run(logged_case(), "--replicates", 3, command="study")
    assert "<th>k coverage</th>" in page_of(result.folder, STUDY[1:])


def test_a_study_of_drawn_histories_has_pointwise_coverage(work):
    case = changed(logged_case(FLUX), {"model.conductivity": 1, "unknown.k": None, "truth.k": None,
                                       "truth.q": None, "truth.field": "prior"})
    result = work.run(case, "--replicates", 3, command="study")
    assert "<th>pointwise coverage</th>" in page_of(result.folder, STUDY[:2])


def test_a_basis_leaves_figures_that_no_report_wrote(work):
    figures = work.basis({"shape": "interval"}, 5).folder / "figures"
    figures.mkdir()
    for name in ("traces.pdf", "mine.pdf"):
        (figures / name).write_text("old")
    page_of(figures.parent, SERIES)
    assert {path.stem for path in figures.iterdir()} == {*SERIES, "traces", "mine"}


def test_a_folder_of_the_api(work):
    assert execute([PROGRAM.with_name("cooling"), "api"], work.folder).returncode == 0
    assert report(work.folder / "api").returncode == 0
    page = (work.folder / "api/report.html").read_text(encoding="utf-8")
    assert re.findall(r'<figure id="(\w+)"', page)[:4] == [
        "posterior", "quantities", "time", "traces"]
    assert "steps converged" in page


def test_a_forward_map_from_python_gets_its_fit():
    prior = eb.GaussianPrior.independent([0, 0], 1)
    drawn = eb.sample(prior, forward=lambda u: u[0] + u[1] * np.arange(5), data=[0, 1, 2, 3, 5],
                      sigma=0.5, ess=50, quiet=True).figures()
    assert {"posterior", "fit", "residuals", "traces"} <= set(drawn)
    assert drawn["fit"].axes[0].collections[0].get_offsets()[:, 1].tolist() == [0, 1, 2, 3, 5]


@pytest.mark.parametrize("vary, guide", [("truth.points=20,200", True),
                                         ("truth.design=grid,random", False)])
def test_studies(work, vary, guide):
    result = work.run(small_case(ROD), "--vary", vary, "--replicates", 5, command="study")
    page = page_of(result.folder, STUDY)
    assert ("1/√n" in page) == guide
    assert_names_are_text(page)


# Short enough to be written in full on the part.
SENSORS = ["<b>TC1</b>", "</script><!--", "<a href=x>&lt;"]
UNITS = {"length": "<i>m", "time": r"$\s{$", "value": "</script>°C<img src=x onerror=alert(1)>"}
PEAK, FACE = "<br>%{x} $^$", "front"


@pytest.fixture(scope="module")
def block(tmp_path_factory):
    """A block that is heated on top, with a forecast of its peak, and its page."""
    work = Workspace(tmp_path_factory.mktemp("block"))
    work.write("log.csv", f"t,{','.join(SENSORS)}\n0.1,0.1,0,0\n0.2,0.2,0.1,0\n0.3,0.3,0.2,0\n")
    result = work.run({
        "mesh": {"shape": "box", "upper": [2, 1, 1], "cells": [4, 2, 2], "degree": 2},
        "model": {"kind": "heat", "conductivity": 1, "initial": 0, "boundary": {
            FACE: {"neumann": "q * exp(-4*(x - 1.5)^2 - 4*(y - 0.5)^2)"}, "rest": {"neumann": 0}}},
        "unknown": {"q": {"kind": "number", "mean": 1, "sd": 1}},
        "data": {"file": "log.csv", "sigma": 0.1, "sensors": dict(zip(
            SENSORS, [[1.5, 0.5, 0.8], [1, 0, 0.7], [0.3, 0.5, 1]]))},
        "functional": [{"name": PEAK, "of": "state", "time": 0.5, "take": "max", "above": 0.6}],
        "output": {"times": [0.2, 0.5]}, "units": UNITS})
    return result, page_of(result.folder, [
        "part", "state_2", "extremes", "exceedance", "states", "numbers", "state_1", "boundary",
        "sensors", "residuals", "time"])


def test_the_peak_opens_the_page_and_is_said_once(block):
    result, page = block
    stored = result.summary["functionals"][PEAK]
    opening = html.unescape(re.sub("<.*?>", "", page[page.index("<body"):page.index("<figure")]))
    value, length = re.escape(UNITS["value"]), re.escape(UNITS["length"])
    time = re.escape(UNITS["time"])
    mean, sd = re.search(rf"t = 0.5 {time}(\S+) ± (\S+) {value}", opening).groups()
    assert [float(mean), float(sd)] == pytest.approx([stored["mean"], stored["sd"]],
                                                     abs=stored["sd"] / 10)
    assert re.search(rf"Most likely at \(1.5, 0.5, 1\) {length}", opening)
    chance = re.search(rf"([\d.]+)% probability that it is above 0.6 {value}", opening)[1]
    assert float(chance) == pytest.approx(100 * stored["probability"], abs=0.5)
    assert opening.count(PEAK) == 1
    assert "misfit" not in opening[opening.index("Answer"):]
    assert "<h3>Forecast</h3>" in page
    for text in (*SENSORS, *UNITS.values(), PEAK):
        assert text not in page or html.escape(text) == text


@pytest.mark.parametrize("stored, words", [
    ({"probability": 0.9996}, "Over 99.9%"), ({"probability": 0.996}, "99.6%"),
    ({"probability": 0.0}, "Under 0.1%"),
    ({"probability": 0, "probability_mcse": 1e-3}, "Near 0%")])
def test_a_probability_is_never_rounded_to_certainty(stored, words):
    assert chance_of({"below": 3, **stored}, "")[0] == words


def test_slices_go_through_the_peak(block):
    drawn = eb.load(block[0].folder).figures()
    assert [axes.get_title() for axes in drawn["exceedance"].axes[:3]] == [
        f"{plane} {UNITS['length']}" for plane in ("z = 1", "y = 0.5", "x = 1.5")]
    forecast = drawn["states"].axes[0]
    assert forecast.get_title() == SENSORS[0]
    assert [line.get_xdata()[0] for line in forecast.lines
            if line.get_label() == "last reading"] == [0.3]


@pytest.fixture(scope="module")
def tab(block, tmp_path_factory):
    with browser_tab(tmp_path_factory.mktemp("profile")) as opened:
        opened.open(block[0].folder / "report.html", 420, 700, touch=True)
        opened.wait_for("document.querySelector('#part.ready')")
        yield opened


def changed_share(before, after):
    return (np.abs(after - before).max(axis=2) > 0.1).mean()


@pytest.mark.parametrize("touch", [False, True])
def test_the_reader_turns_the_part(tab, touch):
    tab.evaluate("document.querySelector('.reset').onclick().then(() => null)")
    before = tab.picture(".view")
    assert (np.ptp(before, axis=2) > 0.2).mean() > 0.1, "there is no coloured surface"
    tab.drag(".view", touch)
    after = tab.picture(".view")
    assert changed_share(before, after) > 0.05
    tab.evaluate("document.querySelector('.layer').onchange().then(() => null)")
    assert changed_share(after, tab.picture(".view")) < 0.01, "repainting turned it back"


def test_the_reader_finds_the_heated_face(tab):
    tab.evaluate("""document.querySelector('.reset').click();
        { const choice = document.querySelector('.layer');
          choice.selectedIndex = choice.length - 1;
          choice.onchange().then(() => null) }""")
    key = dict(tab.evaluate("[...document.querySelectorAll('.swatch')].map("
                            "each => [each.textContent, each.style.borderColor])"))
    colour = np.array(re.findall(r"\d+", key[f"{FACE}: Neumann"]), dtype=float) / 255
    is_face = np.abs(tab.picture(".view") - colour).max(axis=2) < 0.15
    assert is_face.mean() > 0.02
    reading = "document.querySelector('.reading').textContent"
    left, top, _, _ = tab.box(".view")
    row, column = np.argwhere(is_face).mean(axis=0)
    # One look for both ends of the text, since a late mouse event may change it between two.
    ending = json.dumps(f", 1) {UNITS['length']}")
    tab.hover(lambda: (left + column, top + row),
              f"{reading}.startsWith('{FACE}: Neumann') && {reading}.endsWith({ending})")
    # A name is pinned where the library draws its sensor.
    pin = "document.querySelector('.pin:last-child').getBoundingClientRect()"
    tab.hover(lambda: tab.evaluate(f"[{pin}.x, {pin}.y]"),
              f"{reading}.startsWith({json.dumps(SENSORS[-1] + ' at (0.3, 0.5, 1)')})")


def test_names_stay_text_in_a_browser_that_fetches_nothing(tab):
    assert tab.evaluate("[...document.querySelectorAll('.name')].map("
                        "label => label.textContent)") == [PEAK, *SENSORS]
    assert tab.evaluate("document.querySelector('.lengths').textContent").endswith(UNITS["length"])
    assert tab.evaluate("document.querySelectorAll('a, b, i, br').length") == 0
    assert UNITS["time"] in tab.evaluate("document.querySelector('.layer').textContent")
    assert tab.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 11
    assert tab.evaluate("document.documentElement.scrollWidth") <= 420
    assert {url.partition(":")[0] for url in tab.requests()} <= {"file", "data"}
    assert sum(url.startswith("file:") for url in tab.requests()) == 1
    assert tab.errors() == []
    # The policy lets no other script run.
    assert tab.evaluate("""document.head.append(Object.assign(document.createElement("script"),
        {textContent: "window.ran = true"})); window.ran""") is None
    tab.events.clear()


def test_print_has_the_picture_in_place_of_the_view(tab):
    shown = "['.viewer', 'img'].map(x => document.querySelector('#part ' + x).offsetHeight > 0)"
    assert tab.evaluate(shown) == [True, False]
    tab.call("Emulation.setEmulatedMedia", media="print")
    in_print = tab.evaluate(shown)
    tab.call("Emulation.setEmulatedMedia", media="")
    assert in_print == [False, True]


def test_a_positive_field_has_a_logarithmic_scale(work):
    case = small_case({"model": {"kind": "poisson"}, "truth.field": "1 + x", "output.draws": 0,
                       "mesh.cells": 4, "mesh.degree": 2, "inference.method": "laplace",
                       "functional": [{"name": "least", "take": "min"}]})
    result = work.run(case)
    mean = eb.load(result.folder).figures()["posterior"].axes[1]
    assert type(mean.images[0].norm).__name__ == "LogNorm"
    marks = {line.get_marker(): line.get_xydata() for line in mean.lines}
    assert marks["*"].tolist() == [result.summary["functionals"]["least"]["place"]]
    assert len(marks["o"]) == result.summary["observations"]


@pytest.mark.parametrize("case, goal", [
    (small_case({"truth": None, "mesh.cells": 4, "mesh.degree": 2}), "the initial state"),
    (logged_case({"truth": None, "placement": {"goal": "k", "times": [0.5, 1]}}), "“k”")])
def test_a_placement(work, case, goal):
    result = work.run(case, "--sensors", 3, command="place")
    page = page_of(result.folder, ["placement", "gain", "time"])
    assert f"Expected sd of {goal}" in page
    with (result.folder / "sensors.csv").open() as file:
        for row in csv.DictReader(file):
            shown = re.search(f"<td>{row['name']}</td><td>(.*?)</td>.*<td>(.*)</td>", page).groups()
            assert list(map(float, shown)) == pytest.approx(
                [float(row["x"]), float(row["sd"])], rel=0.01, abs=1e-3)


@pytest.mark.parametrize("name, content, words", [
    ("summary.json", None, "no finished result"),
    ("summary.json", "{", "summary.json is damaged"),
    ("summary.json", json.dumps({"format_version": 99}), "newer"),
    ("result.h5", "not HDF5", "result.h5 is damaged"),
    ("fields.hdf", None, "fields.hdf is missing")])
def test_a_bad_folder_is_refused_and_left_alone(heat, tmp_path, name, content, words):
    folder = shutil.copytree(heat[0].folder, tmp_path / "copy")
    (folder / name).unlink()
    if content is not None:
        (folder / name).write_text(content)
    before = snapshot(folder)
    done = report(folder)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert words in done.stderr
    assert snapshot(folder) == before


def test_missing_libraries_are_named(heat):
    done = report(heat[0].folder, "-S", "-E")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "python3-matplotlib python3-h5py" in done.stderr
