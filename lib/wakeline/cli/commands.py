"""The jobs and their options. Nothing heavy is imported until a job starts."""

import sys
from collections.abc import Callable, Sequence
from typing import Any, NoReturn

import click

from wakeline import __version__
from wakeline.errors import WakelineError

_INTERRUPTED = 130

_SETTINGS = [
    click.option("--preset", metavar="paper", help="Follow the two papers to the letter."),
    click.option("--config", metavar="FILE.toml", help="Read settings from a file."),
    click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="One setting."),
    click.option("--seed", type=int, metavar="N", help="Seed every random choice."),
]
_INPUT = [
    click.option("--events", multiple=True, metavar="PATH", help="A file, glob or folder."),
    click.option("--profiles", multiple=True, metavar="PATH", help="One row for each user."),
    click.option("--source", metavar="NAME", help="The platform that exported the events."),
    click.option("--since", metavar="TIME", help="Keep events from this time on (UTC)."),
    click.option("--until", metavar="TIME", help="Keep events before this time (UTC)."),
    click.option("--where", metavar="SQL", help="Keep the records that meet this condition."),
]
_OUTPUT = [
    click.option("--output", default="out", metavar="DIR", help="Holds the runs [default: out]."),
    click.option("--run-id", metavar="ID", help="Names the run's folder [default: the time]."),
]
_PREVIOUS = [
    click.option("--previous", metavar="RUN", help="Keep that run's cluster numbers; list moves.")
]
_JSON = [click.option("--json", "as_json", is_flag=True, help="Print one JSON object instead.")]
_MODEL = [
    click.option("--model", required=True, metavar="PATH", help="A model, run or output folder.")
]
_SEARCH = [
    click.argument("run"),
    click.option("--like", required=True, metavar="FILE", help="Known accounts, one id a line."),
    click.option("--top", type=click.IntRange(1), default=100, metavar="N", help="[default: 100]"),
]

JOBS: dict[str, tuple[str, list[Callable[..., Any]]]] = {
    "run": ("Do both analyses, and what joins them.", _INPUT + _OUTPUT + _PREVIOUS),
    "trajectories": ("Cluster users by behaviour over time.", _INPUT + _OUTPUT + _PREVIOUS),
    "exposure": ("Estimate the topics that quiet users see.", _INPUT + _OUTPUT),
    "score": ("Apply a saved model to other events.", _MODEL + _INPUT + _OUTPUT),
    "similar": ("Rank a run's users by likeness to known accounts.", _SEARCH + _OUTPUT),
    "inspect": ("Show how the input would be read.", _INPUT + _JSON),
    "simulate": ("Write a population with known truth.", _OUTPUT),
    "demo": ("Simulate a population and analyse it.", _OUTPUT),
}


@click.group(
    options_metavar="[SPARK-SUBMIT OPTIONS]",
    subcommand_metavar="JOB [OPTIONS]",
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(__version__)
def wakeline() -> None:
    """Cluster users by behaviour over time, and estimate the topics that quiet users see.

    Jobs run on local[*] unless --master says otherwise. Any spark-submit option may stand before
    the job, and so may --ship-environment, which sends this Python environment to the cluster.
    """


def _declare(job: str, summary: str, options: list[Callable[..., Any]]) -> None:
    command: Callable[..., Any] = lambda **given: _start(job, **given)  # noqa: E731
    for option in reversed(options + _SETTINGS):
        command = option(command)
    wakeline.command(job, help=summary)(command)


for _job, (_summary, _options) in JOBS.items():
    _declare(_job, _summary, _options)


@wakeline.command()
@click.argument("run")
@click.option("--to", required=True, metavar="DIR", help="A new or empty folder.")
@click.option("--format", type=click.Choice(["csv", "dta"]), default="csv", help="[default: csv]")
@click.option("--pseudonymise", is_flag=True, help="Replace ids by a keyed hash.")
@click.option("--key-file", metavar="FILE", help="Pseudonymise with this key, not a random one.")
def export(**given: Any) -> None:
    """Write a run's tables for R, Stata and Excel."""
    from wakeline.export import export

    for name, rows in export(**given).items():
        click.echo(f"{name}: {rows:,} rows")
    click.echo(f"Start with {given['to']}/README.txt.")


def _start(
    job: str, preset: str | None, config: str | None, assignments: Sequence[str], **given: Any
) -> None:
    from wakeline.settings import load_settings, parse_assignment

    overrides = dict(map(parse_assignment, assignments))
    for name in ("events", "profiles", "source", "since", "until", "where", "seed"):
        if (value := given.pop(name, None)) not in (None, ()):
            overrides[name if name == "seed" else f"input.{name}"] = value
    settings = load_settings(overrides, preset=preset, config=config)

    from wakeline.cli.starting import start

    start(job, settings, **given)


def main(arguments: Sequence[str]) -> NoReturn:
    """Run a job. A mistake ends as one line on standard error and a non-zero exit."""
    try:
        sys.exit(wakeline.main(list(arguments or ["--help"]), "wakeline", standalone_mode=False))
    except click.ClickException as error:
        fail(error.format_message(), error.exit_code)
    except click.Abort:
        fail("Interrupted.", _INTERRUPTED)
    except (WakelineError, OSError) as error:
        fail(str(error))


def fail(message: str, status: int = 1) -> NoReturn:
    click.echo(f"Error: {message}", err=True)
    sys.exit(status)
