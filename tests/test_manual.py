import re
import shlex

import pytest

from synth.cli import main as synth
from synth_eval.cli import main as evaluate

from .helpers import REPOSITORY

PAGES = [*sorted(REPOSITORY.glob("*.md")), *sorted(REPOSITORY.glob("docs/*.md"))]
README = REPOSITORY / "README.md"


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_anchors_resolve(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors(target), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    listed = README.read_text()
    assert [p.name for p in REPOSITORY.glob("docs/*.md") if f"(docs/{p.name})" not in listed] == []


@pytest.mark.parametrize("page", [README, REPOSITORY / "docs/walkthrough.md"], ids=lambda p: p.name)
def test_the_commands_to_copy_are_understood(page):
    lines = re.findall(r"^(?:synth|evaluate) .*", page.read_text(), re.MULTILINE)
    assert lines
    for line in lines:
        program, name, *arguments = shlex.split(line, comments=True)
        {"synth": synth, "evaluate": evaluate}[program].commands[name].make_context(name, arguments)
