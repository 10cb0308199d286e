"""The features of an answer: subtrees of its code, or runs of its words."""

import ast
import keyword
import re
import warnings
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass

from autograder.similarity.dataflow import LIBRARY, MODULES, Flow, Function
from autograder.similarity.terms import text_hash
from autograder.similarity.views import View, subtrees

LONGEST_ANSWER = 50_000  # characters; the rest is data, and is not compared
MOST_BROKEN_LINES = 10
RUN = 4  # words or tokens in a feature
WORD = re.compile(r"[\u3040-\u9fff]|[^\W\u3040-\u9fff]+")  # Chinese and Japanese use no spaces
Features = dict[int, set[int]]  # the lines on which each occurs, counted from 1


@dataclass
class Answer:
    """One function, the statements outside any function, or one written answer."""

    listing: list[str]
    lines: Sequence[int]  # its own part of the listing
    features: Features
    written: bool = False


def parse(source: str, lines_before: int) -> ast.Module | None:
    """A line that Python refuses, such as a magic or a slip, is left out, so that the others still count."""
    lines = source.expandtabs(4).replace("\r", " ").replace("\xa0", " ").split("\n")
    for _ in range(min(MOST_BROKEN_LINES, len(lines) // 2 + (len(lines) > 1)) + 1):
        try:
            with warnings.catch_warnings(action="ignore"):
                return ast.parse("\n" * lines_before + "\n".join(lines))
        except SyntaxError as error:
            at = min(max((error.lineno or 1) - lines_before, 1), len(lines)) - 1
            indent, text = lines[at][: -len(lines[at].lstrip()) or None], lines[at].strip()
            if text.startswith(("def ", "class ")):
                return None
            opens = text.endswith(":") or text.startswith(("for ", "if ", "while ", "else", "elif "))
            lines[at] = "" if text in ("pass", "if _:") else indent + ("if _:" if opens else "pass")
        except (ValueError, RecursionError, MemoryError):
            break
    return None


def _runs(tokens: list[tuple[str, int]]) -> Features:
    found: Features = defaultdict(set)
    for at in range(len(tokens) - RUN + 1):
        words, lines = zip(*tokens[at : at + RUN], strict=True)
        found[View.NORMAL.tag(text_hash(" ".join(words)) << 2)].update(lines)
    return found


def written_answer(text: str) -> Answer:
    listing = re.split(r"\n|(?<=[.?!]) ", re.sub(r"base64,[\w+/=]+", "", text))  # a sentence a line
    words = [(word, at) for at, line in enumerate(listing, 1) for word in WORD.findall(line.casefold())]
    return Answer(listing, range(1, len(listing) + 1), _runs(words), written=True)


def _functions(body: list[ast.stmt], prefix: str = "") -> Iterator[tuple[str, Function]]:
    for node in body:
        if isinstance(node, Function):
            yield prefix + node.name, node
        elif isinstance(node, ast.ClassDef):
            yield from _functions(node.body, f"{node.name}.")


def _span(node: ast.stmt) -> range:
    return range(node.lineno, (node.end_lineno or node.lineno) + 1)


class CodeReader:
    """Reads the code of one notebook. `given` are the names that the course chose, which are not erased."""

    def __init__(self, given: Collection[str], cells: list[str]) -> None:
        self.given, self.modules = given, set(MODULES)
        self.listing: list[str] = []  # lines are numbered through all cells, since a helper may be in any
        self.cells: dict[str, tuple[ast.Module | None, range]] = {}
        self.helpers: dict[str, Function] = {}
        self.followed: set[str] = set()
        for source in dict.fromkeys(cells):
            tree, before = parse(source, len(self.listing)), len(self.listing)
            self.listing += source.split("\n")
            self.cells[source] = tree, range(before + 1, len(self.listing) + 1)
            for node in tree.body if tree else ():
                if isinstance(node, ast.Import | ast.ImportFrom):
                    self.modules |= {each.asname or each.name.partition(".")[0] for each in node.names}
                elif isinstance(node, Function) and node.name not in given:
                    self.helpers[node.name] = node

    def _answer(self, body: list[ast.stmt], arguments: list[ast.arg], lines: range) -> Answer:
        flow, found = Flow(self.given, self.helpers, self.modules), defaultdict(set)
        for feature, line in subtrees(body, flow.results(body, [each.arg for each in arguments])):
            found[feature].add(line)
        self.followed.update(flow.followed)
        shown = set(lines).union(*(_span(flow.helpers[name]) for name in flow.followed))
        return Answer(self.listing, sorted(shown), found)

    def _unparsed(self, lines: range) -> Answer:
        kept = {*LIBRARY, *keyword.kwlist}
        tokens = [
            ("name" if word.isidentifier() and word not in kept else word, at)
            for at in lines
            for word in re.findall(r"\w+|\S", self.listing[at - 1].partition("#")[0])
        ]
        return Answer(self.listing, lines, _runs(tokens))

    def answers(self, source: str) -> dict[str, Answer]:
        """One of the cells' answers by function, with "" for what lies outside the course's functions."""
        tree, lines = self.cells[source]
        if not tree:
            return {"": self._unparsed(lines)}
        try:
            answers = {
                name: self._answer(node.body, [*node.args.args, *node.args.kwonlyargs], _span(node))
                for name, node in _functions(tree.body)
                if name not in self.helpers
            }
            rest = self._answer(tree.body, [], lines)
            # Where the course names no function, the student's own are the answer.
            for name, node in _functions([] if answers else tree.body):
                if name not in self.followed:
                    rest.features |= self._answer(node.body, node.args.args, lines).features
        except (RecursionError, ValueError):  # nested too deeply, or a number too long to print
            return {"": self._unparsed(lines)}
        return answers | {"": rest}
