"""Which figures show a run's readings and their fit."""

from collections.abc import Iterator

from .data_figures import Readings, data_plot, residual_plot
from .drawing import Plot
from .experiment_figures import data_plots, experiments_plot
from .experiments import Data, joined
from .fields import Fields
from .sensor_figures import Sensors, sensor_plots
from .sites import Sources


def fit_plots(data: Data, fields: Fields, sources: Sources) -> Iterator[Plot]:
    """Of the readings of the state."""
    if not data.of_state:
        return
    units, are_several = fields.units, len(data.of_state) > 1
    columns = joined(data.of_state)
    readings = Readings(columns, units)
    series = [each for each in data.of_state if each.has_series]
    if others := [each for each in data.of_state if not each.has_series]:
        yield from data_plots(others, fields, sources) if are_several else [data_plot(readings)]
    if series:
        yield from sensor_plots(Sensors(series, data.sensor_names, units, are_several))
    if are_several:
        yield experiments_plot(data.of_state, units)
    residuals = residual_plot(readings, bool(series) or "offset" in columns, not are_several)
    residuals.caption += " Direct readings are left out." * bool(data.direct)
    if "sensor" in columns:
        sensors = Sensors(data.of_state, data.sensor_names, units, are_several)
        if series or sensors.are_named:
            residuals.table = sensors.table()
    yield residuals
