"""Starting Spark for a job. The JVM goes first, and the libraries load while it starts."""

from contextlib import ExitStack
from typing import Any

from wakeline.backends.shipping import check_executors, is_local, ship_package
from wakeline.backends.spark_errors import explained
from wakeline.cli.display import console, showing_progress
from wakeline.cli.session import is_small, spark_session
from wakeline.errors import WakelineError
from wakeline.progress import stage
from wakeline.settings import Settings
from wakeline.storage.attempt import checked_run_id

_SIMULATING = ("simulate", "demo")
_FEW_SIMULATED_USERS = 10_000
_NEEDED_LATER = ("sklearn.cluster", "wakeline.report.page")


def start(job: str, settings: Settings, run_id: str | None = None, **more: Any) -> None:
    run_id = checked_run_id(run_id)
    if job not in (*_SIMULATING, "similar") and not (
        settings.input.events or settings.input.format
    ):
        raise WakelineError("Say where the events are, with --events PATH.")
    console.stderr = bool(more.get("as_json"))  # Standard output is then the object's alone.
    with showing_progress(), explained(), ExitStack() as stack:
        with stage("Starting Spark"):
            later = () if job in ("inspect", "similar", "simulate") else _NEEDED_LATER
            brief = _is_brief(job, settings, more)
            spark = stack.enter_context(spark_session(job, brief, ["wakeline.cli.jobs", *later]))
            if not is_local(spark.sparkContext.master):
                ship_package(spark)
                on_hmmlearn = settings.trajectories.engine == "hmmlearn"
                check_executors(spark, ["hmmlearn"] if on_hmmlearn else [])
        from wakeline.cli.jobs import backend_for, do

        do(job, stack.enter_context(backend_for(spark, settings)), settings, run_id, **more)


def _is_brief(job: str, settings: Settings, more: dict[str, Any]) -> bool:
    if job == "similar":
        return is_small([more["run"]])
    if job in _SIMULATING:
        return settings.simulate.users <= _FEW_SIMULATED_USERS
    return job == "inspect" or is_small(settings.input.events)
