"""The commands and cases that the manual shows work as they are printed."""

import re
import shlex
import shutil
import tomllib

import pytest

from package import run_script
from support import (MPIEXEC, PROGRAM, ROOT, execute, require_gmsh, small_case, toml_text)

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# Commands that are not run here, by how they start.
NOT_RUN = {
    "scripts/": "these install packages and build; .ci/run runs the README's two",
    "sudo ": "changes the system; test_install.py unpacks the package instead",
    "cmake ": "builds or installs; test_install.py installs into a temporary folder",
    "cpack ": "test_install.py runs it",
    "pip install ": "compiles the solver again; CONTRIBUTING.md says how to try it",
    "module ": "needs a cluster",
    "export PKG_CONFIG_PATH=": "belongs to a cluster's modules",
    "sbatch ": "needs a scheduler; test_slurm.py starts one",
    "build/bin/unit_tests ": "is a test itself",
    "benchmarks/run": "takes minutes, and installs the baselines",
}
# Commands that take minutes as printed, and the flags that shorten them.
SHORTENED = {
    "examples/reproduce softplus": [
        "--set", "inference.warmup=4", "--set", "inference.steps=4", "--set", "inference.chains=1"],
}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.S | re.M)


def commands(page):
    lines = "".join(blocks(page, "sh")).replace("\\\n", " ").splitlines()
    return [words for line in lines if (words := shlex.split(line, comments=True))]


def runnable(page):
    return [words for words in commands(page) if not " ".join(words).startswith(tuple(NOT_RUN))]


def whole_cases(page):
    return [text for text in blocks(page, "toml") if "mesh" in tomllib.loads(text)]


def pages_with(content):
    return pytest.mark.parametrize("page", filter(content, PAGES), ids=lambda page: page.name)


@pytest.fixture
def checkout(work):
    """A folder with the examples, and with the files that the manual takes a reader to have."""
    shutil.copytree(ROOT / "examples", work.folder / "examples")
    points = [[0.1 * i, 0.1 * j] for i in range(1, 6) for j in range(1, 5)]
    for name in ("observations.csv", "tuesday.csv"):
        work.table(name, points, value=[x * y for x, y in points])
    work.write("case.toml", toml_text(small_case()))
    return work


@pages_with(runnable)
def test_commands(checkout, page):
    if page.name == "tutorial.md":
        require_gmsh()
    for words in runnable(page):
        shown = " ".join(words)
        launcher = []
        if words[0] == "mpirun":
            launcher, words = [*MPIEXEC, *words[1:3]], words[3:]
        if words[0] != "examples/reproduce":
            assert words[0] in ("eigenbayes", "build/bin/eigenbayes"), f"not in NOT_RUN: {shown}"
            words = [PROGRAM, *words[1:]]
        done = execute(["env", f"EIGENBAYES={PROGRAM}", *launcher, *words,
                        *SHORTENED.get(shown, [])], checkout.folder)
        assert done.returncode == 0, f"{shown}\n{done.stdout}{done.stderr}"


@pages_with(whole_cases)
def test_cases(checkout, page):
    require_gmsh()
    for name in ("plate.geo", "readings.csv", "logger.csv"):
        shutil.copy(ROOT / "examples/tutorial" / name, checkout.folder)
    for text in whole_cases(page):
        result = checkout.run(checkout.write("shown.toml", text))
        names = [entry["name"] for entry in tomllib.loads(text).get("functional", [])]
        assert sorted(result.summary.get("functionals", {})) == sorted(names)


@pytest.mark.parametrize("file, kind, name", [("wall.toml", "numbers", "k"),
                                              ("plate.toml", "functionals", "brass_temperature")])
def test_the_tutorial_shows_its_cases_and_their_answers(work, file, kind, name):
    require_gmsh()
    page, case = ROOT / "docs/tutorial.md", ROOT / "examples/tutorial" / file
    assert case.read_text() in whole_cases(page)
    found = work.run(case).summary[kind][name]
    mean, sd = map(float, re.search(rf"^{name} (\S+) ± (\S+),", page.read_text(), re.M).groups())
    assert (found["mean"], found["sd"]) == pytest.approx((mean, sd), abs=0.002)


def test_the_python_page(work):
    run_script(work, "".join(blocks(ROOT / "docs/python.md", "python")), prelude="")


def test_every_exception_is_needed():
    shown = [" ".join(words) for page in PAGES for words in commands(page)]
    for start in [*NOT_RUN, *SHORTENED]:
        assert any(line.startswith(start) for line in shown), start


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
                assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
                                  for heading in headings], f"{page.name}: {path}#{anchor}"


def test_the_readme_lists_every_page():
    for page in PAGES[1:]:
        assert f"](docs/{page.name}) |" in PAGES[0].read_text()
