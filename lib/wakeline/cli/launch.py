"""The `wakeline` command: spark-submit's options, then a job and its own."""

import os
import re
import shlex
import signal
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NoReturn

from wakeline.backends.shipping import is_local, package_zip
from wakeline.cli import commands

_SHIP = "--ship-environment"
_TAKE_NO_VALUE = {_SHIP, "--verbose", "-v", "--supervise", "--load-spark-defaults"}
_HELP = {"-h", "--help", "--version"}
_PROPERTY_OF = {"--master": "spark.master", "--deploy-mode": "spark.submit.deployMode"}
_MOST_DRIVER_MB = 16_384

Options = list[tuple[str, str | None]]


def main() -> NoReturn:
    options, job = split(sys.argv[1:])
    if options and not job:
        commands.fail(f"Name a job after spark-submit's options: {', '.join(commands.JOBS)}.", 2)
    if not job or job[0] not in commands.JOBS or _HELP & set(job):
        commands.main(job)
    try:
        properties = properties_of(options)
    except OSError as error:
        commands.fail(f"Cannot read Spark's properties file: {error}")
    ship = (_SHIP, None) in options
    options = [option for option in options if option[0] != _SHIP]
    if is_local(properties.get("spark.master", "local")):
        _run_here(options, properties, job)
    _submit(options, properties, job, ship)


def split(arguments: list[str]) -> tuple[Options, list[str]]:
    """spark-submit's options with their values, and what remains.

    >>> split(["--name", "run", "-v", "--master=yarn", "run", "--seed", "1"])
    ([('--name', 'run'), ('-v', None), ('--master', 'yarn')], ['run', '--seed', '1'])
    """
    options: Options = []
    rest = list(arguments)
    while rest and rest[0].startswith("-") and rest[0] not in _HELP:
        name, equals, value = rest.pop(0).partition("=")
        if name in _TAKE_NO_VALUE:
            options.append((name, None))
        else:
            options.append((name, value if equals or not rest else rest.pop(0)))
    return options, rest


def properties_of(options: Options) -> dict[str, str]:
    """The Spark properties that these options set, with spark-submit's order of precedence."""
    found: dict[str, str] = {}
    for path in (value for name, value in options if name == "--properties-file" and value):
        found |= re.findall(r"(?m)^\s*(spark[^\s=:]+)[ \t=:]*(.*?)\s*$", Path(path).read_text())
    pairs = (value for name, value in options if name in ("--conf", "-c") and value)
    found |= (pair.partition("=")[::2] for pair in pairs)
    return found | {_PROPERTY_OF[n]: value for n, value in options if n in _PROPERTY_OF and value}


def _run_here(options: Options, properties: dict[str, str], job: list[str]) -> NoReturn:
    """This process is the driver, and PySpark calls spark-submit: the terminal stays ours."""
    import psutil

    # Python does most of the work, outside the JVM's heap.
    memory = min(
        max(_usable_bytes(psutil.virtual_memory().total) // 6 >> 20, 1024), _MOST_DRIVER_MB
    )
    defaults = {
        "spark.master": "local[*]",
        "spark.driver.memory": f"{memory}m",
        "spark.driver.defaultJavaOptions": "-XX:+UseParallelGC -XX:-UsePerfData",
    }
    unset = [("--conf", f"{k}={value}") for k, value in defaults.items() if k not in properties]
    os.environ["PYSPARK_SUBMIT_ARGS"] = shlex.join([*_flat([*unset, *options]), "pyspark-shell"])
    os.environ["SPARK_HOME"] = _own_spark()
    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    commands.main(job)


def _submit(options: Options, properties: dict[str, str], job: list[str], ship: bool) -> NoReturn:
    in_cluster = properties.get("spark.submit.deployMode") == "cluster"
    environment = {"SPARK_HOME": _own_spark(), **os.environ}
    if not in_cluster:
        environment.setdefault("PYSPARK_DRIVER_PYTHON", sys.executable)
    if ship:
        from wakeline.cli.environment import PYTHON, archive

        _add_to_list(options, properties, "--archives", "spark.archives", archive(in_cluster))
        environment["PYSPARK_PYTHON"] = PYTHON
        options.insert(0, ("--conf", f"spark.pyspark.python={PYTHON}"))
    if not in_cluster and "spark.pyspark.driver.python" not in properties:
        driver_python = environment["PYSPARK_DRIVER_PYTHON"]
        options.insert(0, ("--conf", f"spark.pyspark.driver.python={driver_python}"))
    if in_cluster:
        _add_to_list(options, properties, "--py-files", "spark.submit.pyFiles", str(package_zip()))
    spark_submit = Path(environment["SPARK_HOME"], "bin", "spark-submit")
    driver = Path(__file__).with_name("driver.py")
    with subprocess.Popen([spark_submit, *_flat(options), driver, *job], env=environment) as child:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda received, _: child.send_signal(received))
    sys.exit(child.returncode)


def _add_to_list(
    options: Options, properties: dict[str, str], option: str, property_name: str, item: str
) -> None:
    """spark-submit keeps only the last of a repeated option, so repeat what the user gave."""
    given = dict(options).get(option) or properties.get(property_name)
    options.append((option, f"{given},{item}" if given else item))


def _flat(options: Options) -> list[str]:
    return [word for option in options for word in option if word is not None]


def _own_spark() -> str:
    spec = find_spec("pyspark")
    assert spec is not None
    return str(Path(str(spec.origin)).parent)


def _usable_bytes(machine: int) -> int:
    """A container may be allowed less memory than its machine has."""
    limit = Path("/sys/fs/cgroup/memory.max")
    allowed = limit.read_text().strip() if limit.exists() else ""
    return min(machine, int(allowed)) if allowed.isdigit() else machine
