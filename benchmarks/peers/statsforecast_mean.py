"""statsforecast on every core: the mean of AutoETS, AutoTheta and AutoCES, or MSTL for hours.

python statsforecast_mean.py HISTORY.csv HORIZON SEASON OUT.csv
"""

import sys

import pandas as pd
from statsforecast import StatsForecast
from statsforecast.models import MSTL, AutoCES, AutoETS, AutoTheta, SeasonalNaive

if __name__ == "__main__":
    path, horizon, season, out = sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), sys.argv[4]
    history = pd.read_csv(path, usecols=["id", "y"]).rename(columns={"id": "unique_id"})
    history["ds"] = history.groupby("unique_id").cumcount()
    models = [model(season_length=season) for model in (AutoETS, AutoTheta, AutoCES)]
    models = [MSTL([24, 168])] if season == 24 else models
    jobs = -1 if history["unique_id"].nunique() > 1 else 1
    forecaster = StatsForecast(models, 1, jobs, fallback_model=SeasonalNaive(season))
    found = forecaster.forecast(df=history, h=horizon, level=[90])
    columns = {
        name: found[[f"{model}{suffix}" for model in models]].mean(axis=1)
        for name, suffix in (("values_y", ""), ("lower_y", "-lo-90"), ("upper_y", "-hi-90"))
    }
    pd.DataFrame({"id": found["unique_id"], **columns}).to_csv(out, index=False)
    print("{}")
