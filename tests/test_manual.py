"""The examples in the manual and in docstrings run, and the manual covers what exists."""

import doctest
import re
import shlex
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

import nedelsky as nd
from nedelsky.cli import app

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text("utf-8") for path in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
WITH_EXAMPLES = [
    ".".join(path.relative_to(ROOT / "src").with_suffix("").parts)
    for path in sorted(ROOT.glob("src/**/*.py"))
    if ">>> " in path.read_text("utf-8")
]


def blocks(page, language):
    return "\n".join(re.findall(rf"^```{language}\n(.*?)^```", PAGES[page], re.DOTALL | re.MULTILINE))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "(?:sh|python)")], ids=lambda page: page.name
)
def test_a_pages_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "examples"))
    for line in filter(None, blocks(page, "sh").replace("\\\n", "").splitlines()):
        program, *arguments = shlex.split(line, comments=True)
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert (program, result.exit_code) == ("nedelsky", 0), result.output
    Path("page.py").write_text(blocks(page, "python"), encoding="utf-8")
    result = subprocess.run([sys.executable, "page.py"], capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_a_modules_examples_hold(name):
    failed, tried = doctest.testmod(import_module(name.removesuffix(".__init__")))
    assert tried
    assert not failed


def test_every_public_name_and_option_is_in_the_manual():
    assert [name for name in nd.__all__ if f"`{name}" not in PAGES[ROOT / "docs/api.md"]] == []
    manual = set(re.findall(r"--[a-z-]+", " ".join(PAGES.values())))
    options = (each for command in get_command(app).commands.values() for each in command.params)
    spellings = ({*each.opts, *each.secondary_opts} for each in options if each.param_type_name == "option")
    assert [names for names in spellings if not names & manual] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", PAGES[page]):
        path = (page.parent / target).resolve() if target else page
        assert path.exists()
        headings = re.findall(r"^#+ (.*)", PAGES.get(path, ""), re.MULTILINE)
        assert not anchor or anchor in (
            re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings
        )
