"""Students' Markdown reads as they wrote it, in the formgrader and in our pages, and does nothing."""

import pytest
from bs4 import BeautifulSoup
from hypothesis import given, settings
from hypothesis import strategies as st
from nbconvert.filters import markdown2html

from autograder.engine.repair import safe_markdown, sanitize
from autograder.feedback import markup

# What was typed, and the text that a reader must see.
SHOWN = {
    "Call `layers[i](x)` first.": "Call layers[i](x) first.",
    "It is in C:\\class\\def.": "It is in C:\\class\\def.",
    "$x$ is in C:\\class, or `C:\\style`.": "is in C:\\class, or C:\\style.",
    "`f[i](x.T) if a<b else ![0]`": "f[i](x.T) if a<b else ![0]",
    "A List<int> of <unk> tokens": "A List<int> of <unk> tokens",
    "So layers[i](x) is next.": "So layers[i](x) is next.",
    "```python\nif a<b:\n    h = fs[0](x.T)\n```\nDone.": "if a<b:\n    h = fs[0](x.T)",
    "- Try:\n\n  ```\n  <s>[0](a.b)\n  ```": "<s>[0](a.b)",
    "Like so:\n\n    <s> x*y*z </s>": "<s> x*y*z </s>",
}
PARTS = [
    *'<>![]()`\n :/\\"$|-&#;',
    "script",
    "img src=x onerror=1",
    "javascript:1",
    "```",
    "    ",
    "a",
    "href{",
    "$$",
]


@pytest.mark.parametrize("typed", SHOWN)
@pytest.mark.parametrize("render", [markdown2html, markup.markdown])
def test_text_and_code_are_shown_as_typed(typed, render):
    assert SHOWN[typed] in BeautifulSoup(render(safe_markdown.markdown(typed)), "html.parser").get_text()


@pytest.mark.parametrize(
    "typed", ["Call `layers[i](x)` in C:\\class.", "$\\left(\\definecolor\\right)$ [a](https://a.b)"]
)
def test_what_is_harmless_is_not_touched(typed):
    assert safe_markdown.markdown(typed) == typed


def test_printed_text_is_not_touched():
    assert sanitize.stream("C:\\class $")["text"] == "C:\\class $"


@settings(derandomize=True, database=None, deadline=None, max_examples=400)
@given(st.lists(st.sampled_from(PARTS), min_size=4, max_size=30))
def test_no_markdown_makes_an_active_element_in_the_formgrader(parts):
    page = BeautifulSoup(markdown2html(safe_markdown.markdown("".join(parts))), "html.parser")
    for tag in page.find_all():
        assert tag.name not in {"script", "img", "iframe"} and tag.attrs.keys() <= {"class", "href", "id"}
        assert not set(tag.get("href", "")) & set(":./") or tag["href"].startswith("#")
    for text in page.find_all(string=True):
        assert "\\href{" not in text or "$" not in text or text.find_parent(["code", "pre"])
