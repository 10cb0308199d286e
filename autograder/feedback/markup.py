"""Markdown, formulas and code as HTML that needs no script and no network."""

import base64
import functools
import html
import mimetypes
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import nh3
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from markupsafe import Markup
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from autograder.engine.repair.read_notebook import text_of
from autograder.model.cells import Json
from autograder.model.files import walk

MATHML = """math mrow mi mn mo ms mtext mspace msup msub msubsup mfrac msqrt mroot mover munder munderover
    mtable mtr mtd mstyle mpadded mphantom menclose""".split()  # noqa: SIM905
MATHML_ATTRIBUTES = {"display", "displaystyle", "mathvariant", "stretchy", "fence", "form", "accent", "width"}
MATHML_ATTRIBUTES |= {
    "columnalign",
    "linethickness",
    "minsize",
    "maxsize",
    "movablelimits",
    "lspace",
    "rspace",
}
LONGEST_FORMULA = 5000
LONGEST_MARKED_UP = 50_000  # the parsers are not linear on every input
CODE_STYLE = Markup("\n".join(HtmlFormatter(style="friendly").get_token_style_defs(".code")))
DARK_CODE_STYLE = Markup("\n".join(HtmlFormatter(style="github-dark").get_token_style_defs(".dark .code")))
IN_HTML = re.compile(
    r"(?s)<(pre|code)\b.*?(?:</\1>|\Z)|</?[a-zA-Z][^<>]*>|\\\$"  # no formula begins in these
    r"|\$\$(?P<block>[^$]+)\$\$|\$(?P<inline>(?:(?!</)[^$])+)\$"
    r"|(?P<environment>\\begin\{(?P<name>[a-z]+\*?)\}.{0,5000}?\\end\{(?P=name)\})"
)
_lexer, _formatter = PythonLexer(stripnl=False), HtmlFormatter(nowrap=True)


def _formula(tex: str, options: dict[str, Any] | None = None) -> str:
    block = options is None or options["display_mode"]
    try:
        if len(tex) <= LONGEST_FORMULA:
            tex = re.sub(r"\\(begin|end)\{aligned\}", r"\\\1{align*}", tex)
            return convert(tex, display="block" if block else "inline").replace("<mi>&</mi>", "")
    except Exception:  # it has no common base for its errors
        pass
    return f"<code>{html.escape(tex)}</code>"


def _with_formulas(block: str) -> str:
    """Markdown leaves a block of HTML alone, but Jupyter typesets the formulas in it."""

    def typeset(match: re.Match[str]) -> str:
        tex = match["block"] or match["environment"] or match["inline"]
        return _formula(html.unescape(tex), {"display_mode": not match["inline"]}) if tex else match[0]

    return IN_HTML.sub(typeset, block)


def _parser(**options: bool) -> MarkdownIt:
    parser = MarkdownIt("commonmark", options).enable(["table", "strikethrough"])
    parser.use(dollarmath_plugin, renderer=_formula, double_inline=True, allow_labels=False)
    return parser.use(amsmath_plugin, renderer=_formula)


_markdown, _comments = _parser(), _parser(html=False, breaks=True)
_markdown.add_render_rule("html_block", lambda self, tokens, at, *_: _with_formulas(tokens[at].content))
_cleaner = nh3.Cleaner(
    tags=nh3.ALLOWED_TAGS | set(MATHML),
    attributes=nh3.ALLOWED_ATTRIBUTES | dict.fromkeys(MATHML, MATHML_ATTRIBUTES),
    url_schemes={"http", "https", "mailto", "data", "attachment"},
    attribute_filter=lambda tag, name, value: None if name == "href" and "data:" in value.lower() else value,
)


def clean(page: str) -> Markup:
    return Markup(_cleaner.clean(page))


@functools.lru_cache(maxsize=2048)  # most cells are the same for the whole class
def markdown(text: str) -> Markup:
    if len(re.sub(r"base64,[A-Za-z0-9+/=]+", "", text)) > LONGEST_MARKED_UP:
        return Markup("<pre>{}</pre>").format(text)
    return clean(_markdown.render(text))


def words(text: str) -> Markup:
    """Plain text, in which backticks mark code."""
    return Markup(re.sub("`([^`\n]+)`", r"<code>\1</code>", html.escape(text)))


@functools.lru_cache(maxsize=2048)
def comment(text: str) -> Markup:
    """Markdown that a TA typed. Its line breaks count, and a tag in it is text."""
    return clean(_comments.render(text)) if len(text) <= LONGEST_MARKED_UP else markdown(text)


@functools.lru_cache(maxsize=2048)
def code(text: str) -> Markup:
    return Markup(html.escape(text) if len(text) > LONGEST_MARKED_UP else highlight(text, _lexer, _formatter))


def with_images(page: Markup, attachments: Json, folder: Path) -> Markup:
    """Put the pictures that a cell refers to into the page."""

    def embed(match: re.Match[str]) -> str:
        name = unquote(html.unescape(match[1]))
        if name.startswith("attachment:"):
            for mime, data in attachments.get(name.removeprefix("attachment:"), {}).items():
                return f'src="data:{html.escape(mime)};base64,{html.escape(text_of(data))}"'
        mime = mimetypes.guess_type(name)[0] or ""
        if mime.startswith("image/") and name in _images(folder):
            return f'src="data:{mime};base64,{base64.b64encode((folder / name).read_bytes()).decode()}"'
        return 'src=""'

    return Markup(
        re.sub(r"<img [^>]*>", lambda tag: re.sub(r'src="(?!data:)([^"]*)"', embed, tag[0]), str(page))
    )


def _images(folder: Path) -> set[str]:
    return {prefix + name for name, _ in walk(folder) for prefix in ("", "./")}
