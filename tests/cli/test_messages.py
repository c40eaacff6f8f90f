"""Slips that people make in cases, tables and flags get the right result, or their cause."""

import numpy as np
import pytest

from support import changed, measured_case, read_csv, small_case, toml_text

ROD = {"mesh": {"shape": "interval"}, "prior.modes": 2, "output.draws": 0}
NO_TIME, NO_SIGMA = {"model.time": None}, {"data.sigma": None}


def on_table(work, text, changes=()):
    return work.attempt(measured_case(work.write("data.csv", text), {**ROD, **dict(changes)}))


def with_last_line(work, line):
    """Checks a case that ends in `[output]` and this line. Returns the line's place too."""
    text = toml_text(small_case()).encode() + b"[output]\n" + line + b"\n"
    number = text.count(b"\n")
    return work.attempt(work.write("case.toml", text), command="check"), f"case.toml:{number}:"


@pytest.mark.parametrize("path", [
    rb'"C:\Users\me\p.csv"', rb'"data\points.csv"', rb'"data\new.csv"', rb'"data\\p.csv"',
    rb"'data\p.csv'", rb'"C:/data/p.csv"', rb'"\\server\tables\p.csv"'])
def test_a_windows_path(work, path):
    result, place = with_last_line(work, b"probes = " + path)
    result.assert_refused(place, "forward slashes")


@pytest.mark.parametrize("line, cause", [
    ("# at 20 °C".encode("cp1252"), "Windows-1252"),
    ('probes = "Süd.csv"'.encode("cp1252"), "Windows-1252"),
    ("draws =\u00a03".encode(), "no-break"), ("probes = “p.csv”".encode(), "curly"),
    ("level = −1".encode(), "minus"), (b"```", "```"), (b"draws = 1\rlevel = 0.9", "line ends")])
def test_a_character_that_an_editor_put_in_a_case(work, line, cause):
    result, place = with_last_line(work, line)
    result.assert_refused(place, cause)


@pytest.mark.parametrize("name", ["sd", "SD (K)", "std_dev", "value_err", "Uncertainty", "σ"])
def test_a_column_that_may_be_the_noise(work, name):
    text, shown = f"x,value,{name}\n0.5,1,0.1\n", name.split()[0].lower()
    on_table(work, text, NO_SIGMA).assert_refused("data.csv:1:", shown, "Name it sigma")
    assert f'"{shown}" is ignored' in on_table(work, text).warnings


@pytest.mark.parametrize("name", ["time", "Time (s)", "t_s", "elapsed time"])
def test_a_column_that_may_be_the_time(work, name):
    text = f"x,value,{name}\n0.5,1,0.1\n"
    result = on_table(work, text, NO_TIME)
    if name == "elapsed time":
        result.assert_refused("data.csv:1:", 'columns = { t = "elapsed time" }', "model.time")
    else:
        assert result.array("data/t") == [0.1]
    assert "model.time serves for every row" in on_table(work, text).warnings


@pytest.mark.parametrize("text, time", [
    ("x,T (°C),value\n0.5,20,1\n", 0.01), ("x,T [K],value\n0.5,293,1\n", 0.01),
    ("x,T (°C),value\n0.5,20,1\n".encode("cp1252"), 0.01), ("x T (K) value\n0.5 293 1\n", 0.01),
    ("x,T,t,value\n0.5,20,0.02,1\n", 0.02), ("x,T (s),value\n0.5,0.02,1\n", 0.02)])
def test_a_temperature_is_not_the_time(work, text, time):
    result = on_table(work, text)
    assert result.array("data/t") == [time] and "column" not in result.warnings


def test_a_bare_capital_t_is_questioned(work):
    on_table(work, "x,T,value\n0.5,20,1\n").assert_refused("data.csv:1:", "temperature")
    assert "column T" in on_table(work, "x,T,value\n0.5,0.02,1\n", NO_TIME).warnings
    assert "column T" in on_table(work, "X,T,VALUE\n0.5,0.02,1\n").warnings
    assert "column T" not in on_table(work, "X,T,VALUE\n0.5,0.02,1\n", NO_TIME).warnings
    on_table(work, "x,T\n0.5,20\n").assert_refused("value", '"x, T"', "Rename")


@pytest.mark.parametrize("text", [
    "x;value\n0,5;1\u00a0293,5\n", "x;value\n0,5;1\u202f293,5\n", "x;value\n0,5;1 293,5\n",
    "x;value\n0.5;1'293.5\n", "```csv\nx,value\n0.5,1293.5\n```\n", "x,value\n-,K\n0.5,1293.5\n",
    "x,value\n[m],[W/m2]\n0.5,1293.5\n", "name,x,value\nTC\0\0,0.5,1293.5\0\n\0\0\0",
    "kind,x,value\nmean,0.5,1293.5\n"])
def test_a_table_as_people_save_it(work, text):
    np.testing.assert_array_equal(on_table(work, text).array("data/value"), [1293.5])


@pytest.mark.parametrize("text, words", [
    ("name,x,value\na,0.2,1\nb,0.4,2\nAverage,0.3,1.5\n", ["data.csv:4:", "Average"]),
    ("x;value\n0,5;12 34,5\n", ["data.csv:2:"]), ("", ["empty"]),
    ("name,x,value\na,0.5,1\n".encode("utf-16-le"), ["UTF-16"]),
    ("x,value\n0.5,1°\n".encode("cp1252"), ['"1?"'])])
def test_a_table_that_would_be_misread(work, text, words):
    on_table(work, text).assert_refused(*words)


def test_replicates_are_decimal(work):
    case = small_case({**ROD, "truth.field": "x"})
    result = work.run(case, "--replicates", "010", command="study")
    assert read_csv(result.folder / "study.csv")["replicates"] == 10
    for text in ("0x10", "1e2", "00", "-3"):
        work.attempt(case, f"--replicates={text}", command="study").assert_refused("--replicates")
    assert work.run(case, "--set", "prior.modes=010").summary["modes"] == 10


def test_points_in_other_units_than_the_mesh(work):
    def on_rod(lower, upper, points):
        text = "x,value\n" + "".join(f"{x},1\n" for x in points)
        return on_table(work, text, {"mesh": {"shape": "interval", "lower": lower, "upper": upper}})

    metres = [0.03, 0.05, 0.08]
    assert "in metres and the mesh in millimetres" in on_rod(0, 100, metres).warnings
    assert "in metres and the mesh in centimetres" in on_rod(0, 10, metres).warnings
    assert "metres" not in on_rod(0, 1, metres).warnings
    on_rod(20, 100, metres).assert_refused("data.csv:2:", "mesh.scale = 0.001")
    on_rod(0, 0.1, [30, 50, 80]).assert_refused("in millimetres and the mesh in metres")
    assert "metres" not in on_rod(0, 1, [0.3, 0.5, 80]).stderr


@pytest.mark.parametrize("command", ["check", "run"])
@pytest.mark.parametrize("mean", [{}, {"prior.mean": 0}, {"prior.mean": "x - 0.5"}])
def test_poisson_with_the_identity_link_needs_a_positive_mean(work, mean, command):
    case = small_case({"mesh": ROD["mesh"], "model": {"kind": "poisson"}, "truth.field": 1,
                       "prior": {"kind": "regions", "blocks": 2, "link": "identity", "sd": 0.1},
                       "inference.method": "laplace"})
    work.attempt(changed(case, mean), command=command).assert_refused("prior.mean", "positive")
    work.run(changed(case, {"prior.mean": 1}), command=command)
