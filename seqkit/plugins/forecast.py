"""The next rows of a table of numbers, with prediction intervals."""

import seqkit


@seqkit.register_task("forecast")
class Forecast(seqkit.ForecastTask):
    """The next rows of a table of numbers, with prediction intervals."""
