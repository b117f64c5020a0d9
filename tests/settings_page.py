"""python -m tests.settings_page: writes docs/settings.md from the settings' own descriptions."""

import json
from itertools import groupby
from pathlib import Path
from typing import Literal, get_args, get_origin

from wakeline.settings import PRESETS, described

PAGE = Path(__file__).parents[1] / "docs/settings.md"
INTRODUCTION = """# Settings

Later sources win: the defaults, `--preset`, `--config FILE.toml`, `--set section.key=value`, and
options such as `--seed`. In `--set`, lists and tables are written as in TOML. An unknown key is an
error. `conf/example.toml` is a settings file to start from.

`python -m tests.settings_page` writes this page from the code.
"""
HEADER = "| setting | default | paper | meaning |\n| --- | --- | --- | --- |\n"


def choices(annotation):
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    return [choice for part in get_args(annotation) for choice in choices(part)]


def row(name, field):
    section, _, key = name.partition(".")
    paper = PRESETS["paper"].get(section, {}).get(key)
    default, paper = (
        "" if v in (None, [], {}) else f"`{json.dumps(v)}`" for v in (field.default, paper)
    )
    meaning = " ".join(field.description.split()).replace("|", "\\|")
    if any(f"`{choice}`" not in meaning for choice in choices(field.annotation)):
        meaning += f" One of {', '.join(f'`{choice}`' for choice in choices(field.annotation))}."
    return f"| `{name}` | {default} | {paper} | {meaning} |\n"


def page():
    text = INTRODUCTION
    for section, fields in groupby(described(), lambda item: item[0].partition(".")[0]):
        text += f"\n## {section}\n\n{HEADER}"
        text += "".join(row(*field) for field in fields)
    return text


if __name__ == "__main__":
    PAGE.write_text(page())
