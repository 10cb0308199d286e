"""The docs' links lead somewhere, and the reference is whole."""

import re

import pytest

from autograder.cli import SECTIONS
from autograder.model.course import Chainrule
from tests.support import ROOT

PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    ROOT / "datasets/README.md",
    *sorted(ROOT.glob("docs/*.md")),
]


def anchors(path):
    headings = re.findall(r"(?m)^#+ (.*)", path.read_text())
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_every_link_leads_somewhere(page):
    for link in re.findall(r"\]\((?!https?:)([^) ]+)\)", page.read_text()):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), link


def test_the_reference_has_every_command_and_setting():
    text = (ROOT / "docs/reference.md").read_text()
    names = [f"`{command}" for section in SECTIONS.values() for command in section]
    names += [f"`c.Chainrule.{name}`" for name in Chainrule.class_trait_names(config=True)]
    assert [name for name in names if name not in text] == []
