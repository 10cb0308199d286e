"""Make students' Markdown safe to render, and leave it looking as they wrote it.

The formgrader's parser is not ours, and may disagree on where code or a formula ends. So our tokens only
choose how a dangerous spot is rewritten. Each rewriting is harmless whatever a parser takes it for.
"""

import functools
import re
from collections.abc import Callable, Iterator

from markdown_it import MarkdownIt
from markdown_it.token import Token
from mdit_py_plugins.amsmath import amsmath_plugin
from mdit_py_plugins.dollarmath import dollarmath_plugin

LONGEST_PARSED = 50_000  # the parser is not linear on every input
BARE_TAGS = "b|i|u|em|strong|sub|sup|code|br|hr"
# A picture in the notebook, or in a file handed in beside it.
PICTURE = r"attachment:|data:image/(?:png|jpeg|gif);|(?:\./)?\w[\w%/-]{0,200}\.(?i:png|jpe?g|gif)\)"
TAG = re.compile(rf"<(?!/?(?:{BARE_TAGS})\s*/?>)(?=[A-Za-z/!?])")
IMAGE = re.compile(rf"!\[(?![^\[\]\\`\n]*\]\((?:{PICTURE}))")
# Links go to the web or nowhere: not to a script, nor to a page that was handed in.
LINK = re.compile(rf"\]\((?!https?://|#|{PICTURE})")
LINK_OUT_OF_CODE = re.compile(r"\]\((?![\w, =]*\))")  # the x of `layers[i](x)` is no script and no page
DEFINITION = re.compile(r"(?m)^([ \t>*+\-\d.)]{0,40}\[[^\]]{0,999}\]):(?!\s*https?://)")
# MathJax would follow these to a script or restyle the page.
TEX = re.compile(
    r"\\(?=(?:href|require|style|class|cssId|unicode|bbox|mmlToken|def|let|(?:re)?newcommand)(?![A-Za-z]))"
)
MATH = re.compile(r"\$|\\\(|\\\[|\\begin|&#|&dollar|&bsol")


def tex(text: str) -> str:
    """For text or HTML in which MathJax will look for formulas."""
    return TEX.sub(r"\\ ", text) if MATH.search(text) else text


def _prose(text: str, has_math: bool) -> str:
    text = LINK.sub("]&#40;", IMAGE.sub("&#33;[", TAG.sub("&lt;", text)))
    return TEX.sub("&#92;<b></b>", text) if has_math else text  # no formula reaches across a tag


def _formula(text: str, has_math: bool) -> str:
    """A space means nothing in a formula."""
    return TEX.sub(r"\\ ", LINK.sub("] (", IMAGE.sub("! [", TAG.sub("< ", text))))


def _code(token: Token, text: str, has_math: bool) -> str:
    """Code that would be dangerous as prose is spelled in character references."""
    dangers = [TAG, IMAGE, LINK_OUT_OF_CODE, DEFINITION, *([TEX] if has_math else [])]
    if not any(danger.search(text) for danger in dangers):
        return text
    spelled = re.sub(r"[^\w ]|_", lambda char: f"&#{ord(char[0])};", token.content)
    if has_math:
        spelled = spelled.replace("&#92;", "&#92;<b></b>")
    return (
        f"<code>{spelled}</code>" if token.type == "code_inline" else f"<pre><code>{spelled}</code></pre>\n\n"
    )


@functools.cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False}).use(amsmath_plugin)
    return parser.use(dollarmath_plugin, double_inline=True, allow_labels=False)


def _spans(text: str) -> Iterator[tuple[int, int, Callable[[str, bool], str]]]:
    """Where the code and the formulas lie, in order, and how to rewrite each."""
    starts = [0, *(match.end() for match in re.finditer("\n", text)), len(text), len(text)]
    for block in _parser().parse(text):
        if not block.map:
            continue
        start, end = (starts[min(line, len(starts) - 1)] for line in block.map)
        if block.type in ("fence", "code_block"):
            inside_a_list = text.find(block.markup, start, end) if block.markup else start
            yield max(start, inside_a_list), end, functools.partial(_code, block)
        elif "math" in block.type:
            yield start, end, _formula
        for token in block.children or ():
            if token.type == "code_inline" or "math" in token.type:
                mark, words = re.escape(token.markup), map(re.escape, token.content.split())
                if match := re.compile(r"[\s>]*".join([mark, *words, mark])).search(text, start, end):
                    start = match.end()
                    yield *match.span(), _formula if "math" in token.type else functools.partial(_code, token)


def markdown(text: str) -> str:
    text = re.sub(r"\r\n?", "\n", text)
    has_math = bool(MATH.search(text))
    risky = any(danger.search(text) for danger in (TAG, IMAGE, LINK, DEFINITION, TEX))
    spans = list(_spans(text)) if risky and len(text) <= LONGEST_PARSED else []
    parts, done = [], 0
    for start, end, rewrite in [*spans, (len(text), len(text), _formula)]:
        if start >= done:
            prose = re.sub(
                r"""<img [^<>]{0,200}?src=["']([^"'<>()\s]+)["'][^<>]{0,200}>""", r"![](\1)", text[done:start]
            )
            parts += [_prose(prose, has_math), rewrite(text[start:end], has_math)]
            done = end
    text = DEFINITION.sub(r"\1&#58;", "".join(parts))
    return re.sub(r"(?i)([`~]{3}\s*)mermaid", r"\1text", text)
