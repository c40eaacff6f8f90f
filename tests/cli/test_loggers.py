"""Loggers' files, from the case to the results. unit/readings_test.cpp has their many forms."""

import csv
import datetime
import tomllib

import numpy as np
import pytest

from support import changed, measured_case, third_party

PLACES = {"TC1": 0.2, "TC2": 0.5, "TC3": 0.7}
TIMES = 0.5 * np.arange(12)
BEGINNING = datetime.datetime(2026, 3, 31, 23, 59, 57)


def rod(changes=(), file="log.csv"):
    return changed(measured_case(file, {
        "mesh": {"shape": "interval"}, "model": {"kind": "heat", "conductivity": 0.01},
        "prior.modes": 3, "output.draws": 0, "data.sensors": PLACES}), dict(changes))


def state(x, t):
    """The closed form for an initial sine between cold ends."""
    return np.sin(np.pi * x) * np.exp(-0.01 * np.pi**2 * t)


def readings():
    return state(np.array([*PLACES.values()]), TIMES[:, None])


def log_text(values, headings=("TC1 (°C)", "TC2/C", "TC3"), separator=","):
    rows = [["Rig 4"], ["Timestamp", "Air", *headings]]
    for t, row in zip(TIMES, values):
        stamp = BEGINNING + datetime.timedelta(seconds=t)
        rows.append([str(stamp), f"{20 + t}", *("" if np.isnan(v) else f"{v:.17g}" for v in row)])
    return "".join(separator.join(row) + "\r\n" for row in rows)


def names(result):
    return [name.decode() for name in result.array("data/sensor_names")]


def test_a_column_a_sensor_gives_the_answer_of_a_row_a_reading(work):
    values = readings()
    values[4, 1] = np.nan
    work.write("log.csv", log_text(values))
    wide = work.run(rod({"history.air.column": "Air"}), ranks=2)
    work.table("long.csv", np.tile([*PLACES.values()], len(TIMES)), t=TIMES.repeat(3),
               value=values.ravel())
    long = work.run(rod({"data.sensors": None}, "long.csv"))
    assert wide.summary["log_evidence"] == pytest.approx(long.summary["log_evidence"], abs=1e-6)
    for name in ("x", "t", "value", "sensor"):
        np.testing.assert_array_equal(wide.array(f"data/{name}"), long.array(f"data/{name}"))
    assert names(wide) == [*PLACES] and wide.summary["missing_observations"] == 1
    assert "1 of TC2 on line 7" in wide.warnings
    assert "t = 0 is 2026-03-31 23:59:57" in wide.stdout


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be"])
def test_unicode_text_from_a_spreadsheet(work, encoding):
    text = "\ufeff" + log_text(readings(), ["Süd (°C)", "TC2", "TC3"], "\t")
    work.write("log.csv", text.encode(encoding))
    work.write("sensors.csv", "\ufeffname\tx\r\nSüd\t0,2\r\n".encode(encoding))
    result = work.run(rod({"data.sensors": "sensors.csv"}))
    np.testing.assert_array_equal(result.array("data/value"), readings()[:, 0])
    assert names(result) == ["Süd"]


def test_messages_name_the_sensor(work):
    values = readings()
    values[5, 2] += 1
    work.write("log.csv", log_text(values))
    assert "TC3 on line 8" in work.run(rod()).warnings
    work.attempt(rod({"data.sensors.TC2": 1.5})).assert_refused("1 point lies", "TC2 on line 3")
    in_millimetres = {name: 1000 * x for name, x in PLACES.items()}
    work.attempt(rod({"data.sensors": in_millimetres})).assert_refused("data.scale of 0.001")


def test_simulate_fills_in_a_table_of_times_and_names_stay_text(work):
    places = {"=1+1": 0.2, "<b>TC2</b>": 0.5, "-5 cm": 0.7}
    work.write("log.csv", log_text(np.zeros((len(TIMES), 0)), []))
    case = rod({"data.sensors": places, "history.air.column": "Air", "data.window": [1, 4],
                "truth": {"field": "sin(pi*x)", "sigma": 0}})
    table = work.run(case, command="simulate", ranks=2).folder / "observations.csv"
    header, *rows = csv.reader(table.read_text().splitlines())
    assert header == ["Timestamp", "Air", "'-5 cm", "<b>TC2</b>", "'=1+1"]
    assert [float(row[1]) for row in rows] == [*(20 + TIMES)]

    case = changed(case, {"data.file": table, "truth": None})
    result = work.run(case)
    assert result.summary["observations"] == 21 and sorted(names(result)) == sorted(places)
    np.testing.assert_allclose(result.array("data/value"),
                               state(result.array("data/x"), result.array("data/t")), atol=1e-3)

    misplaced = work.run(changed(case, {"data.sensors.<b>TC2</b>": 0.01}))
    assert work.call("report", misplaced.folder).returncode == 0
    page = (misplaced.folder / "report.html").read_text()
    assert "&lt;b&gt;TC2&lt;/b&gt; on line" in page and "<b>" not in page


def test_a_design_cannot_stand_for_the_sensors(work):
    work.write("log.csv", log_text(readings()))
    case = rod({"truth": {"field": "x", "points": 5}})
    for command in ("simulate", "study"):
        work.attempt(case, command=command).assert_refused("truth.points")


def test_a_checkpoint_goes_by_contents(work):
    work.write("log.csv", log_text(readings()))
    work.write("sensors.csv", "name,x\nTC3,0.7\nTC1,0.2\nTC2,0.5\n")
    case = rod({"history.air.column": "Air"})
    work.run(case, output="out")
    work.run(changed(case, {"data.sensors": "sensors.csv"}), "--resume", output="out")
    work.run(work.folder / "out/case.toml", "--resume", output="out")
    work.write("log.csv", log_text(readings()).replace(",20.5,", ",20.6,"))
    work.attempt(case, "--resume", output="out").assert_refused("history.air")


def test_a_date_beside_the_readings_does_not_displace_the_models_time(work):
    work.write("log.csv", "date,x,value\n2026-03-31,0.5,1\n2026-04-01,0.4,1\n")
    result = work.run(rod({"data.sensors": None, "model.time": 2}))
    assert [*result.array("data/t")] == [2, 2] and "data.columns.t" in result.warnings


def test_a_window_picks_the_steady_part(work):
    work.write("log.csv", log_text(readings() / 8))
    case = rod({"model": {"kind": "poisson"}, "prior": {"kind": "regions"},
                "inference.method": "laplace", "data.window": [5, 6]})
    np.testing.assert_array_equal(work.run(case).array("data/value"), readings()[-2:].ravel() / 8)


def measured_data(name):
    """An experiment's [data] and histories, under a model that is quick to solve."""
    folder = third_party(f"experiments/{name}")
    case = tomllib.loads((folder / "case.toml").read_text())
    data = {**case["data"], "file": folder / case["data"]["file"]}
    return {"mesh": case["mesh"], "history": case.get("history", {}), "data": data,
            "model": {"kind": "heat", "conductivity": 1e-6}, "prior": {"alpha": 2, "modes": 2}}


def test_a_thermistor_string(work):
    result = work.run(measured_data("firn"), command="check")
    assert "22572 readings of 12 sensors" in result.stdout
    assert f"t from 0 to {1880 * 1800} " in result.stdout


def test_a_table_that_pandas_wrote(work):
    result = work.run(changed(measured_data("fin"), {"model.time": 1}))
    assert result.summary["observations"] == 15
    assert [result.array(f"data/{name}")[0] for name in ("x", "value", "sigma")] == [
        10, 96.14, 0.2604]


def numeric_log(work, heading, unit, cell=None):
    rows = [[repr(t / unit), *map(repr, row)] for t, row in zip(TIMES, readings())]
    rows[4][2] = cell or rows[4][2]
    work.write("log.csv", "".join(",".join(row) + "\n" for row in [[heading, *PLACES], *rows]))


@pytest.mark.parametrize("heading", ["Time (min)", "t/min", "time_min"])
def test_minutes_are_questioned_until_they_are_scaled(work, heading):
    numeric_log(work, heading, 60)
    assert "data.time_scale = 60" in work.run(rod()).warnings
    result = work.run(rod({"data.time_scale": 60}))
    assert result.warnings == ""
    assert result.array("data/t") == pytest.approx(TIMES.repeat(3))


def test_minutes_beside_timestamps_are_refused(work):
    work.write("log.csv", log_text(readings()).replace("Air", "Time (min)"))
    work.attempt(rod()).assert_refused("log.csv:2", "Time (min)", "data.time_scale")
    assert work.run(rod({"data.columns.t": "Timestamp"})).array("data/t")[-1] == TIMES[-1]


def test_marks_of_an_open_thermocouple_are_no_readings(work):
    numeric_log(work, "t", 1, "+9.90000000E+37")
    assert work.run(rod()).summary["missing_observations"] == 1
    numeric_log(work, "t", 1, "-999.9")
    work.attempt(rod()).assert_refused("log.csv:6", "data.missing = [-999.9]")
    assert work.run(rod({"data.missing": [-999.9]})).summary["missing_observations"] == 1


def test_a_column_that_is_not_read_may_settle_the_decimal_mark(work):
    rows = "".join(f"{t}\t0,5\t1,250\t2,500\t3,125\n" for t in (1, 2))
    work.write("log.csv", "t\tHeater\tTC1\tTC2\tTC3\n" + rows + "\x1a")
    assert list(work.run(rod()).array("data/value")) == [1.25, 2.5, 3.125] * 2
