"""The report: each kind of page, users' text, bad folders, and a real browser."""

import csv
import html
import json
import os
import re
import shutil
import sys

import numpy as np
import pytest

from support import PROGRAM, ROOT, Workspace, changed, execute, small_case, snapshot

RUN = ["data", "posterior", "sections", "residuals"]
SERIES = ["eigenvalues", "eigenfunctions", "prior_draws", "time"]
CHAINS = ["traces", "ranks", "autocorrelation"]
STUDY = ["study_error", "study_coverage", "study_radius"]
HOSTILE = ['<img src=x onerror="alert(1)">', r"_$\frac{$ & 温度, 'a'"]
FUNCTIONALS = [{"name": name, "weight": 1} for name in HOSTILE]
ROD = {"mesh": {"shape": "interval"}, "truth.field": "sin(pi*x)", "functional": FUNCTIONALS}


def report(folder, *python_flags):
    return execute([sys.executable, "-B", *python_flags, ROOT / "python/eigenbayes/report", "--", folder], ROOT)


def page_of(folder, figures):
    """Makes the report, which must have just these figures, and returns its text."""
    done = report(folder)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == f"The report is in {folder / 'report.html'}\n"
    page = (folder / "report.html").read_text(encoding="utf-8")
    assert re.findall(r'<figure id="(\w+)"', page) == figures
    assert re.findall(r'<img [^>]*src="(.{5})', page) == ["data:"] * len(figures)
    for name in figures:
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
    assert_names_are_text(page)
    stored = result.summary["functionals"][HOSTILE[0]]
    row = re.search(re.escape(html.escape(HOSTILE[0])) + "</td>(.*)</tr>", page)[1]
    assert [float(cell) for cell in re.findall("<td>(.*?)</td>", row)] == pytest.approx(
        [stored[key] for key in ("mean", "sd", "lower", "upper", "truth")], abs=stored["sd"] / 10)


def test_a_browser_decodes_every_image(heat, work):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if browser is None:
        pytest.skip("chromium is not installed")
    work.write("frame.html", f"""<body><script>
        function inspect(page) {{
          document.body.textContent = 'decoded ' + [...page.images].map(i => i.naturalWidth > 0);
        }}</script><iframe src="{(heat[0].folder / 'report.html').as_uri()}"
        onload="inspect(this.contentDocument)"></iframe>""")
    done = execute([
        browser, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
        "--disable-background-networking", "--disable-component-update", "--disable-sync",
        "--allow-file-access-from-files", f"--user-data-dir={work.folder / 'profile'}",
        *["--no-sandbox"] * (os.geteuid() == 0), "--dump-dom",
        (work.folder / "frame.html").as_uri()], work.folder)
    assert f">decoded {','.join(['true'] * len(RUN + SERIES))}<" in done.stdout, done.stderr


def test_chains_on_a_rod(work):
    case = small_case({**ROD, "model": {"kind": "poisson"}, "truth.field": "1 + x",
                       "prior": {"kind": "regions", "blocks": 3},
                       "inference": {"steps": 100, "warmup": 50}})
    page = page_of(work.run(case).folder, RUN + ["prior_draws", "time"] + CHAINS)
    assert "4 chains of 100 hmc steps" in page
    assert_names_are_text(page)


def test_laplace_in_three_dimensions(work):
    case = small_case({"mesh": {"shape": "box", "upper": [2, 1, 1], "cells": 3, "degree": 2},
                       "model": {"kind": "poisson"}, "truth.field": "1 + x", "output.draws": 0,
                       "prior": {"kind": "regions", "blocks": 2}, "inference.method": "laplace"})
    page = page_of(work.run(case).folder, RUN + ["prior_draws", "time"])
    assert "Each row is a slice" in page
    assert "directions informed by the data" in page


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
    page = page_of(work.run(case).folder, ["numbers", "histories", "states", "state_profiles",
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
    page = page_of(result.folder, ["data", "numbers", "states", "state_1", "residuals", "time"])
    assert page.index("“k” is about") < page.index(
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
    assert "interval for “k”" in page_of(result.folder, STUDY[1:])


def test_a_study_of_drawn_histories_has_pointwise_coverage(work):
    case = changed(logged_case(FLUX), {"model.conductivity": 1, "unknown.k": None, "truth.k": None,
                                       "truth.q": None, "truth.field": "prior"})
    result = work.run(case, "--replicates", 3, command="study")
    assert "pointwise coverage of the 95% band" in page_of(result.folder, STUDY[:2])


def test_a_long_curve_keeps_its_outliers(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "python")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    from eigenbayes.report.drawing import MOST_CURVE_POINTS, outline
    curve = np.random.default_rng(0).normal(size=100_001)
    curve[[777, 99_999]] = 9, -9
    kept = outline(curve)
    assert {0, 777, 99_999, 100_000} <= set(kept)
    assert len(kept) <= MOST_CURVE_POINTS + 2


def test_a_basis_leaves_figures_that_no_report_wrote(work):
    figures = work.basis({"shape": "interval"}, 5).folder / "figures"
    figures.mkdir()
    for name in ("traces.pdf", "mine.pdf"):
        (figures / name).write_text("old")
    page_of(figures.parent, SERIES)
    assert {path.stem for path in figures.iterdir()} == {*SERIES, "traces", "mine"}


def test_a_folder_of_the_api(work):
    assert execute([PROGRAM.with_name("cooling"), "api"], work.folder).returncode == 0
    assert "steps converged" in page_of(work.folder / "api", ["posterior", "time", "traces"])


@pytest.mark.parametrize("vary, guide", [("truth.points=20,200", True),
                                         ("truth.design=grid,random", False)])
def test_studies(work, vary, guide):
    result = work.run(small_case(ROD), "--vary", vary, "--replicates", 5, command="study")
    page = page_of(result.folder, STUDY)
    assert ("1/√n" in page) == guide
    assert_names_are_text(page)


@pytest.mark.parametrize("cells", [[[0, 1, 2], [0, 3, 2]], [[0, 1, 2, 3]]])
def test_pixels_reproduce_a_linear_field(monkeypatch, cells):
    monkeypatch.syspath_prepend(ROOT / "python")
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    from eigenbayes.report.raster import PIXELS, Raster
    points = np.array([[0, 0], [2, 0], [1, 1], [0, 1]])
    with np.errstate(all="ignore"):
        image = Raster(points, np.array(cells)).of_nodes(points @ [1, 3])
    centres = (np.arange(PIXELS) + 0.5) / PIXELS
    x, y = np.meshgrid(2 * centres, centres)
    np.testing.assert_allclose(image, np.where(x + y < 2, x + 3 * y, np.nan))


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
