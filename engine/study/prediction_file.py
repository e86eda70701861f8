"""A prediction as a CSV file."""

from pathlib import Path

import numpy as np

from engine.core.files import replacing
from engine.study.applying import STATUSES, Prediction


def write_prediction(prediction: Prediction, path: Path) -> None:
    """UTF-8, with a row for each row of the file that was predicted, and its time where there is a clock."""
    import pandas as pd

    from engine.data.reading.writing import iso_times

    table = pd.DataFrame({"predicted": prediction.predicted, "low": prediction.low, "high": prediction.high})
    table["status"] = np.array([status.value for status in STATUSES])[prediction.status]
    if prediction.time is not None:
        table.insert(0, "time", iso_times(prediction.time))
    with replacing(path) as file:
        table.to_csv(file, index=False, lineterminator="\n")
