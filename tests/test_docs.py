"""The manual's examples work, and its links and generated page are current."""

import doctest
import pkgutil
import re
import shlex
from importlib import import_module

import pytest

import wakeline
from tests import settings_page
from tests.runs import ROOT
from wakeline.cli import commands, starting
from wakeline.cli.launch import split
from wakeline.settings import load_settings

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


# The guide's commands depend on each other, and `test_guide.py` runs them for real.
@pytest.mark.parametrize("page", [p for p in PAGES if p.name != "guide.md"], ids=lambda p: p.name)
def test_examples_run(page, tmp_path, monkeypatch):
    """Python runs. Commands and settings files, which name the reader's data, must be accepted."""
    monkeypatch.chdir(tmp_path)
    names = {}
    for code in examples(page, "python"):
        exec(code, names)
    for content in examples(page, "toml"):
        (tmp_path / "settings.toml").write_text(content)
        if page.name == "topics.md":
            load_settings({"topics.codebook": "settings.toml"})
        else:
            load_settings(config="settings.toml")

    lines = "".join(examples(page, "sh")).replace("\\\n", " ").splitlines()
    typed = [shlex.split(line, comments=True) for line in lines if line.startswith("./spark-sub")]
    wanted = [split(words[1:])[1] for words in typed if words[1] not in ("test", "export")]
    started = []
    monkeypatch.chdir(ROOT)
    monkeypatch.setattr(starting, "start", lambda job, settings, **_: started.append(job))
    for arguments in wanted:
        commands.wakeline.main(arguments, standalone_mode=False)
    assert started == [arguments[0] for arguments in wanted]


@each_page
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_settings_page_is_what_the_code_generates():
    assert settings_page.PAGE.read_text() == settings_page.page()


def test_the_example_settings_load():
    assert load_settings(config=ROOT / "conf/example.toml").input.events


def test_docstring_examples_run():
    modules = pkgutil.walk_packages(wakeline.__path__, "wakeline.")
    results = [doctest.testmod(import_module(module.name)) for module in modules]
    assert sum(result.attempted for result in results) > 0
    assert sum(result.failed for result in results) == 0
