"""python -m tests.benchmarks [NAME ...]: measures speed, each row beside its peer.

It ends with a non-zero status if a result is wrong or a target is missed.
"""

import tempfile
from importlib.util import find_spec
from pathlib import Path

import click

from tests.benchmarks import driver_memory, jobs, kernels, waits
from tests.benchmarks.measuring import MISSED

BENCHMARKS = {
    "kernels": lambda _: kernels.against_hmmlearn(),
    "dynamax": lambda _: kernels.against_dynamax(),
    "small": jobs.small,
    "sequenzo": jobs.sequenzo,
    "medium": jobs.medium,
    "large": jobs.large,
    "cores": jobs.cores,
    "exposure": jobs.exposure,
    "long_posts": driver_memory.long_posts,
    "many_topics": driver_memory.many_topics,
    "commands": waits.commands,
    "queries": waits.queries,
    "methods": waits.methods,
}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(BENCHMARKS)))
@click.option("--inputs", type=Path, help="Keep the simulated inputs here, for the next time.")
def main(names, inputs):
    with tempfile.TemporaryDirectory() as scratch:
        for name in names or BENCHMARKS:
            print(f"\n## {name}", flush=True)
            if name == "dynamax" and not find_spec("dynamax"):
                print("Not measured: pip install dynamax first.")
            else:
                BENCHMARKS[name](inputs or Path(scratch))
    if MISSED:
        raise SystemExit("\n".join(["Missed:", *MISSED]))


if __name__ == "__main__":
    main()
