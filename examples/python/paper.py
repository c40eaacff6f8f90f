"""The paper's example: the initial temperature of an elliptic plate, from 1000 later readings.

Run it as `python3 paper.py`, alone or under mpirun. It writes paper.html.
"""

import numpy as np

import eigenbayes as eb

CASE = {
    "mesh": {"shape": "ellipse", "semi_axes": [1, 0.75], "angle": "pi/6"},
    "model": {"kind": "heat", "time": 0.01,
              "conductivity": "2.5 - exp(-(5*x - 2)^2 - (2.5*y - 0.5)^2)"},
    "prior": {"kind": "series", "alpha": 1, "modes": 84},
    "data": {"sigma": 0.05},
    "functional": [{"name": "hot_spot", "weight": "exp(-8*((x - 0.4)^2 + (y - 0.2)^2))"}],
}
TRUTH = {"field": "5*exp(-(5*x - 2)^2 - (5*y - 1)^2)", "points": 1000}

readings = eb.simulate(CASE, set={"truth": TRUTH})
result = eb.run(CASE, set={"data.table": readings})
print(result)

mean, sd = result.at(np.array([[0.4, 0.2], [0, 0]]))
print(f"At the hot spot it was {mean[0]:.2f} ± {sd[0]:.2f}; at the centre {mean[1]:.2f}.")

# The same sensors on another day, when the plate was a fifth hotter. The update solves no PDE.
hotter = eb.simulate(CASE, set={"truth": TRUTH, "truth.field": f"1.2 * {TRUTH['field']}"})
later = result.update(hotter["value"])
print(f"Then the hot spot's integral is {later.estimates['hot_spot']['mean']:.3f}.")

print("The report is in", result.report("paper.html"))
