#!/usr/bin/python3
"""Makes overview.png from a run of examples/torch_block, with the report's own drawing.

usage: PYTHONPATH=build/python docs/images/overview.py
"""

import os
import subprocess
import tempfile
from pathlib import Path

import eigenbayes as eb
from eigenbayes.report.draw_figures import draw_histogram
from eigenbayes.report.drawing import Plot, own_style, panels, render
from eigenbayes.report.results import read_states
from eigenbayes.report.run_page import Run
from eigenbayes.report.time_figures import draw_band

ROOT = Path(__file__).resolve().parents[2]
SETTINGS = (
    'units={length="m", time="s", value="°C"}',
    "mesh.degree=3",
    "data.window=[0, 24]",  # The rest of the log is left for the forecast.
    "output.times={from=0, to=33, step=1}",
    'functional=[{name="peak", of="state", time=24, take="max", above=75}]')


def overview(folder: Path) -> bytes:
    result = eb.load(folder)
    run, peak = Run(folder, result.summary), result.estimates["peak"]
    figure, (unused,) = panels(1)
    unused.remove()
    figure.set_size_inches(9, 3.9)
    left, right = figure.subfigures(1, 2, width_ratios=[5, 4])
    axes = {"part": left.subplots(), **right.subplot_mosaic([["forecast"], ["peak"]])}

    scale = run.part.paint(axes["part"], run.surface_choices()[0], 4.5)
    scale.label = f"temperature at t = {peak['time']:g} s (°C)"
    scale.add_bar(left, [axes["part"]], 6, shrink=0.6, aspect=30, pad=0.01)
    axes["part"].set_title("A steel block under a torch, from ten simulated thermocouples")

    draw_band(axes["forecast"], read_states(folder / "states.csv", 1)[0][0], "mean", run.timeline)
    axes["forecast"].set(title="Forecast at TC1", xlabel="time (s)", ylabel="°C")
    axes["forecast"].legend(loc="upper left")

    draw_histogram(axes["peak"], result.arrays["functionals/peak/draws"], peak, "°C")
    axes["peak"].set(xlabel="peak temperature (°C)", title=f"The peak passes {peak['above']:g} °C "
                     f"with probability {peak['probability']:.0%}")
    return render(Plot("overview", "", "", figure), False)["png"]


def main() -> None:
    program = os.environ.get("EIGENBAYES", str(ROOT / "build/bin/eigenbayes"))
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([program, "run", ROOT / "examples/torch_block/case.toml", "-o", folder,
                        *(word for each in SETTINGS for word in ("--set", each))], check=True)
        with own_style():
            Path(__file__).with_suffix(".png").write_bytes(overview(Path(folder)))


if __name__ == "__main__":
    main()
