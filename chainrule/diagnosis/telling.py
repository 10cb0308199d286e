"""Put into words the edits that did best: their spot and their kind, and no more than the cases show."""

import ast
from collections.abc import Iterator, Mapping

from chainrule.diagnosis import kinds
from chainrule.diagnosis.candidates import Candidate, Spot
from chainrule.diagnosis.steps import Form
from chainrule.diagnosis.words import Cause, listed, quoted


def told(equals: list[Candidate], exact: bool, relies_on: Mapping[int, dict[str, int]]) -> Cause:
    spots, _, cause, aid = equals[0]
    # A bug can be made up for further along, and the cases cannot say which line its writer got wrong.
    rivals = [
        each
        for each in equals[1:]
        if len(each.spots) == len(spots) and not isinstance(each.spots[0].node, ast.Tuple)
        if (each.cause.name != cause.name or cause.name in kinds.RIVALLED) and not (aid or each.aid)
    ]
    lines = sorted({each.spots[0].node.lineno for each in (equals[0], *rivals)})
    if len(lines) > 1:
        where = f"on line {listed(lines, 'or')}"
        if (
            exact
            and cause.name in kinds.SCALINGS
            and all(each.spots[0].form != Form("int") for each in equals)
        ):
            return Cause(
                kinds.FACTOR.name, f"One factor or term is missing or extra. It can be mended {where}."
            )
        return Cause("", f"It is one small change away from right, {where}.")
    node, parent = spots[0].node, spots[0].parent
    if cause.name == kinds.VARIABLE.name and any(each.cause == kinds.BY_ONE for each in rivals):
        cause = kinds.VALUE
    if cause == kinds.NUMBER and getattr(getattr(parent, "value", None), "attr", "") == "shape":
        node, parent, cause = parent, node, kinds.LENGTH
    what = quoted(node)
    if isinstance(node, ast.Constant | ast.UnaryOp) and cause.name in (kinds.NUMBER.name, kinds.SIGN.name):
        what = quoted(parent) if isinstance(parent, ast.expr | ast.Assign | ast.keyword) else what
    elif isinstance(node, ast.Name | ast.Constant) and isinstance(parent, ast.expr) and len(spots) == 1:
        what += f" in {quoted(parent)}"
    lines = sorted({spot.node.lineno for spot in spots})
    hint = f"On line {lines[0]}, {cause.hint.replace('{}', what)}"
    hint += "" if hint.endswith("?") else "."
    if len(spots) > 1:
        again = f"on line{'s' * (len(lines) > 2)} {listed(lines[1:])}" if lines[1:] else "again on that line"
        hint += f" The same happens {again}."
    is_swap = cause.name == kinds.VARIABLE.name and isinstance(node, ast.Name)
    doubted = (
        relies_on.get(lines[0], {}) if cause.name in kinds.RIVALLED and not (is_swap or spots[1:]) else {}
    )
    for name in (each for each in _factors_beside(spots[0]) if doubted.get(each, lines[0]) < lines[0]):
        other = f"a change there only makes up for a wrong `{name}` on line {doubted[name]}"
        return Cause(cause.name, f"One of two. Either: {hint} Or: {other}.")
    return Cause(cause.name, hint)


def _factors(node: ast.AST) -> list[ast.AST]:
    """A product with all its parts. Anything else is its own one factor."""
    if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult | ast.Div):
        return [node, *_factors(node.left), *_factors(node.right)]
    return [node]


def _factors_beside(spot: Spot) -> Iterator[str]:
    """The variables that the spot is multiplied or divided by, and whose error an edit there could cancel."""
    own = _factors(spot.node)
    for product in map(_factors, ast.walk(spot.tree)):
        if spot.node in product:
            yield from (each.id for each in product if isinstance(each, ast.Name) and each not in own)
