"""Every estimator's error on contributors who were held out, with all their mocks.

The figures have `estimator` and `profiles` (whether profile bits were given), and then:

    exposure_calibration   predicted, observed, cells: silent cells, by tenths of probability
    exposure_by_posts      posts (a range, as text), least, mocks, l1, l1_low, l1_high
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from wakeline.exposure import metrics
from wakeline.exposure.estimators import Estimator, Examples
from wakeline.results.exposure import Errors
from wakeline.results.findings import Findings

_POST_RANGES = ((1, 2), (3, 5), (6, 10), (11, 20), (21, None))


@dataclass(frozen=True)
class Candidate:
    """An estimator that has not seen the test users."""

    estimator: Estimator
    profiles: bool


def evaluate(entries: list[Candidate], test: Examples, chosen: Candidate) -> Findings[Errors]:
    """`chosen` is the entry whose kind of estimator writes the `exposure` table."""
    rows, calibration, by_posts = [], [], []
    truth, silent = test.truth, ~test.mocks.active
    for entry in entries:
        key = {"estimator": entry.estimator.name, "profiles": entry.profiles}
        probability = entry.estimator.predict(
            test.mocks if entry.profiles else test.mocks.without_profiles()
        )
        errors = metrics.l1(probability, truth)
        precision = metrics.average_precision(probability, truth, silent)
        denied = test.mocks.active & ~metrics.is_exposed(probability)
        row = key | {
            "chosen": entry is chosen,
            **interval("l1", errors, test.source),
            "l1_spread": float(errors.std()),
            "l1_standard_error": metrics.mean_and_error(errors, test.source)[1],
            **interval("average_precision", precision, test.source),
            "calibration_error": metrics.calibration_error(probability[silent], truth[silent]),
            "contradictions": float(denied.sum() / max(test.mocks.active.sum(), 1)),
            "density": float(truth.mean()),
            "test_users": len(test.contributors),
        }
        for least, most in _POST_RANGES:
            within = (test.mocks.posts >= least) & (test.mocks.posts <= (most or np.inf))
            error = interval("l1", errors[within], test.source[within])
            row[f"l1_posts_{least}_{most or 'up'}"] = error["l1"]
            if within.any():
                posts = f"{least}–{most}" if most else f"{least}+"
                by_posts.append(
                    key | {"posts": posts, "least": least, "mocks": int(within.sum())} | error
                )
        rows.append(row)
        bins = pa.table(metrics.reliability(probability[silent], truth[silent]))
        calibration += [key | tenth for tenth in bins.to_pylist()]

    l1_of = {row["estimator"]: row["l1"] for row in rows}
    own = next(row for row in rows if row["chosen"])
    summary = {name: own[name] for name in ("l1", "l1_low", "l1_high", "calibration_error")}
    summary |= {"popularity_l1": l1_of["popularity"], "copy_l1": l1_of["copy"]}
    figures = {"exposure_calibration": calibration, "exposure_by_posts": by_posts}
    return Findings(
        Errors(**summary),
        tables={"evaluation": table_of(rows)},
        figures={name: table_of(values) for name, values in figures.items() if values},
    )


def interval(name: str, values: np.ndarray, users: np.ndarray) -> dict[str, float | None]:
    """A mean and its 95% confidence interval, as `name`, `name_low` and `name_high`."""
    mean, error = metrics.mean_and_error(values, users)
    margin = metrics.Z_95 * error
    ends = {name: mean, f"{name}_low": mean - margin, f"{name}_high": mean + margin}
    return {key: None if np.isnan(value) else value for key, value in ends.items()}


def table_of(rows: list[dict[str, Any]]) -> pa.Table:
    """A measure that no row has is still a column of numbers."""
    table = pa.Table.from_pylist(rows)
    fields = [f.with_type(pa.float64()) if pa.types.is_null(f.type) else f for f in table.schema]
    return table.cast(pa.schema(fields))
