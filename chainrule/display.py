"""A verdict as HTML. It keeps the page's text colour and only tints, so it suits any theme."""

import html
import re
import sys
from collections.abc import Sequence

from chainrule.verdict import Failure, Verdict, VerdictStatus

GREEN, RED, GREY = "46, 160, 67", "229, 83, 75", "128, 128, 128"
CODE = f"background: rgba({GREY}, 0.18); color: inherit; padding: 1px 4px; border-radius: 3px"
CODE += "; display: inline-block; max-width: 100%"  # so that a line breaks before code, not inside it


def show(text: str, markup: str, plain: bool) -> None:
    """In a notebook, the text goes along with the HTML, and is what a terminal or a converter reads."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if plain or not hasattr(shell, "kernel"):
        print(text)
    else:
        sys.modules["IPython"].display.display({"text/plain": text, "text/html": markup}, raw=True)


def _text(text: str) -> str:
    marked = re.sub("`([^`\n]+)`", rf'<code style="{CODE}">\1</code>', html.escape(text))
    return marked.replace("\n", "<br>")


def _tone(status: VerdictStatus) -> tuple[str, str]:
    if status == VerdictStatus.PASSED:
        return GREEN, "&#10003;"
    return (GREY, "&#9675;") if status in (VerdictStatus.BLANK, VerdictStatus.WAITING) else (RED, "&#10007;")


def _mark(colour: str, sign: str) -> str:
    return f'<span aria-hidden="true" style="color: rgb({colour}); font-weight: bold">{sign}</span>'


def _box(colour: str, body: str) -> str:
    style = (
        f"border-left: 4px solid rgb({colour}); background: rgba({colour}, 0.07); padding: 6px 12px; "
        "line-height: 1.5; max-width: 60em; overflow-wrap: anywhere"
    )
    # The classes keep MathJax from reading a dollar sign in a student's code.
    return f'<div class="tex2jax_ignore mathjax_ignore" style="{style}">{body}</div>'


def _map(failure: Failure) -> str:
    fills = {"x": f"rgb({RED})", ".": f"rgba({GREY}, 0.25)"}
    box = "display: inline-block; width: 9px; height: 9px; margin-right: 2px"
    cell = f'<span style="{box}; background: {{}}"></span>'
    rows = "".join(
        f'<div style="line-height: 0; margin-bottom: 2px">{"".join(cell.format(fills[x]) for x in row)}</div>'
        for row in failure.map
    )
    caption = f'<div style="font-size: 0.85em; opacity: 0.8">{_text(failure.map_caption)}, in red</div>'
    return f'<div aria-hidden="true" style="margin: 4px 0">{rows}{caption}</div>'


def failure_html(failure: Failure) -> str:
    first, _, more = failure.text.partition("\n")
    case = f"Rule, {failure.case}" if failure.rule else failure.case
    below = [_text(more), _map(failure) if failure.map else ""]
    if failure.hint:
        below.append(f"<b>{failure.label}:</b> {_text(failure.hint)}")
    if failure.retry:
        below.append(f"To try it: {_text(f'`{failure.retry}`')}")
    details = "".join(f'<div style="margin-left: 1.2em">{each}</div>' for each in below if each)
    head = f"{_mark(RED, '&#10007;')} <b>{_text(case)}</b>: {_text(first)}"
    return f'<div style="margin-top: 6px">{head}{details}</div>'


def verdict_html(verdict: Verdict) -> str:
    colour, sign = _tone(verdict.status)
    body = [f"<div>{_mark(colour, sign)} <b>{_text(verdict.name)}</b>: {_text(verdict.headline)}</div>"]
    body += map(failure_html, verdict.told())
    passed = [name for name, credit in verdict.cases.items() if credit == 1]
    kept = [name for name, is_kept in verdict.rules.items() if is_kept]
    for title, names in (("Cases that pass", passed), ("Rules kept", kept if passed else [])):
        if verdict.failures and names:
            line = f"{_mark(GREEN, '&#10003;')} {title}: {_text('; '.join(names))}"
            body.append(f'<div style="margin-top: 6px">{line}</div>')
    if verdict.note:
        body.append(f'<div style="margin-top: 6px">{_text(verdict.note)}</div>')
    return _box(colour, "".join(body))


def table_html(rows: Sequence[tuple[VerdictStatus, str, str, str]], footer: str) -> str:
    """Each row has a status, a name, its points and its state."""
    cell = '<{0} style="text-align: left; padding: 2px 10px">{1}</{0}>'
    lines = ["".join(cell.format("th", title) for title in ("", "Exercise or question", "Points", "State"))]
    for status, *texts in rows:
        lines.append("".join(cell.format("td", each) for each in (_mark(*_tone(status)), *map(_text, texts))))
    table = "".join(f"<tr>{line}</tr>" for line in lines)
    return _box(GREY, f'<table style="margin: 0 0 6px; font-size: inherit">{table}</table>{_text(footer)}')
