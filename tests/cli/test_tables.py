"""Tables as spreadsheets and loggers save them."""

import random

import numpy as np
import pytest

from support import measured_case


def random_table(rng, rows):
    """The rows in a random dialect. Rows without a reading are mixed in, and counted."""
    separator = rng.choice(",;\t")
    mark = "." if separator == "," else rng.choice(".,")
    frame = rng.choice(["{}", '"{}"', " {} "])
    spell, number = rng.choice([str.lower, str.upper, str.title]), rng.choice(["{:.4f}", "{:.6E}"])
    names = [*rows[0], *rng.choice([[], ["sensor"]])]
    rng.shuffle(names)

    def line(cells):
        return separator.join(frame.format(cell) for cell in cells)

    lines = rng.choice([[], ["Logger export"], ["Rig 4, run 2", ""]]) + [line(map(spell, names))]
    missing = 0
    for row in rows:
        cells = {name: number.format(value).replace(".", mark) for name, value in row.items()}
        lines.append(line(cells.get(name, "TC 1") for name in names))
        if rng.random() < 0.15:
            lines.append(rng.choice(["", separator * (len(names) - 1)]))
        if rng.random() < 0.15:
            cells["value"] = rng.choice(["", "NA", "NaN"])
            lines.append(line(cells.get(name, "TC 1") for name in names))
            missing += 1
    newline = rng.choice(["\n", "\r\n"])
    return rng.choice(["", "\ufeff"]) + newline.join(lines) + rng.choice(["", newline]), missing


@pytest.mark.parametrize("seed", range(20))
def test_random_dialect(work, seed):
    rng = random.Random(seed)
    ranges = {"x": (0, 1), "y": (0, 1), "t": (0, 0.02), "sigma": (0.5, 1), "value": (-1, 1)}
    rows = [{name: round(rng.uniform(*ends), 4) for name, ends in ranges.items()}
            for _ in range(12)]
    text, missing = random_table(rng, rows)
    result = work.run(measured_case(work.write("data.csv", text)))
    for name in ranges:
        np.testing.assert_array_equal(result.array(f"data/{name}"), [row[name] for row in rows])
    assert result.summary["missing_observations"] == missing
    assert ("left out" in result.warnings) == (missing > 0)


@pytest.mark.parametrize("text, line", [
    ("x,y,value\n0.5,0.5,1\n0.5,0.5,warm\n", 3),
    ("Title\r\n\r\nx,y,value\r\n\r\n0.5,0.5,1\r\n0.5,0.5,1.2.3\r\n", 6),
    ("x,y,value\n0.5,0.5,1\n0.5,0.5,inf\n", 3),
    ("x,y,value\n0.5,,1\n", 2),
    ("x,y,value\n0,5,0,5,1,2\n", 2),
    ('x,y,value\n0.5,0.5,"1,234"\n', 2),
    ('x,y,value\n0.5,0.5,1\n0.5,0.5,"1\n', 3),
    ("x,y,value,Value\n0.5,0.5,1,2\n", 1),
    ("x,value\n0.5,1\n", 1),
    ("x,y,t,value\n0.5,0.5,-1,1\n", 2),
    ("x,y,sigma,value\n0.5,0.5,0,1\n", 2),
])
def test_doubtful_table_is_refused_with_its_line(work, text, line):
    work.attempt(measured_case(work.write("data.csv", text))).assert_refused(f"data.csv:{line}:")


@pytest.mark.parametrize("content", [b"", b"x,y,value\n", "x,y,value\n0,0,1\n".encode("utf-16-le")])
def test_table_without_usable_rows(work, content):
    work.attempt(measured_case(work.write("data.csv", content))).assert_refused("data.csv")
