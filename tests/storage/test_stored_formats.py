"""What earlier releases stored must still open, and give the results that it gave."""

import subprocess
import sys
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


def test_applying_a_model_needs_neither_torch_nor_a_plotting_library():
    code = """
import sys, pandas, wakeline
events = pandas.read_parquet(f"{sys.argv[1]}/events.parquet")
for kind in (wakeline.TrajectoryClusterer, wakeline.ExposureEstimator):
    assert len(kind.load(f"{sys.argv[1]}/run").predict(events))
assert not {"torch", "matplotlib"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code, STORED[-1]], check=True)
