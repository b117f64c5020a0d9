"""What earlier releases stored must still open, and give the results that it gave."""

from pathlib import Path

import pandas as pd
import pytest

from tests import runs
from wakeline import ExposureEstimator, TrajectoryClusterer, load_run

STORED = sorted(Path(__file__).parent.glob("format-*"))


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_a_stored_run_opens_and_its_model_reproduces_it(folder):
    run = load_run(folder / "run")
    assert all(isinstance(table, pd.DataFrame) for table in run.tables.values())
    assert all(chart.axes for chart in run.charts.values())
    data = [pd.read_parquet(folder / f"{name}.parquet") for name in ("events", "profiles")]
    for table, kind in {"trajectories": TrajectoryClusterer, "exposure": ExposureEstimator}.items():
        runs.assert_same_table(kind.load(run.path).predict(*data), run.tables[table])
