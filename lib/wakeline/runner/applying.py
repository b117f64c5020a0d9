"""One pass that puts every user through the model, and the tables that follow from it."""

from dataclasses import replace
from functools import partial

import pyarrow as pa

from wakeline import exposure, insights, trajectories
from wakeline.backends.blocks import Blocks, Rows
from wakeline.columns import keeping, with_columns
from wakeline.exposure.circulation import Circulation
from wakeline.model import Model
from wakeline.progress import stage
from wakeline.runner.outcome import Ledger
from wakeline.trajectories import movement

_USERS = pa.schema(
    {"user_id": pa.string(), "events": pa.int64(), "rate": pa.float64(), "role": pa.string()}
)


def apply(
    model: Model,
    ledger: Ledger,
    exposed: insights.Exposure | None,
    earlier: trajectories.TrajectoryModel | None = None,
    number_by_size: bool = False,
) -> tuple[Model, Blocks]:
    """The model with its final cluster numbers, and every user with their results."""
    population = ledger.intake.population
    users = exposed.labelled.population.users if exposed else population.users
    step = partial(
        _annotate,
        model=model,
        circulation=exposed.labelled.circulation if exposed else None,
        earlier=earlier,
        days=population.days_if_brief,
    )
    with stage("Applying the model to every user"):
        annotated = users.map_on_all_cores(step).keep()
        if model.trajectories:
            placed = trajectories.Placement.of(annotated, model.trajectories)
            if number_by_size:
                placed = placed.numbered_by_size()
            annotated, model = placed.users, replace(model, trajectories=placed.model)
            ledger.record("trajectories", trajectories.tabulate(placed))
        if exposed:
            estimates = exposure.tabulate(annotated, exposed.model, exposed.labelled.circulation)
            ledger.record("exposure", estimates)
        ledger.record("participation", insights.tabulate(annotated, exposed, population))
    ledger.findings.tables["users"] = Rows(annotated, _USERS)
    return model, annotated


def _annotate(
    users: pa.RecordBatch,
    model: Model,
    circulation: Circulation | None,
    earlier: trajectories.TrajectoryModel | None,
    days: int | None,
) -> pa.RecordBatch:
    results = {}
    if model.trajectories:
        results["trajectory"] = model.trajectories.annotate(users)
    if model.exposure and circulation:
        results["exposure"] = model.exposure.annotate(users, circulation)
    if earlier:
        results["earlier"] = movement.placed_by(earlier, users)
    if days:
        # The rate that gave the roles is spread over more days than these events have.
        results["rate"] = users["events"].to_numpy() / days
    return with_columns(keeping(users, *_USERS.names, "hash", "profile"), **results)
