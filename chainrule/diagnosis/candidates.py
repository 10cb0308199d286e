"""Where in an answer to try which edits, and in what order."""

import ast
import builtins
import contextlib
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, NamedTuple

from chainrule import sources
from chainrule.diagnosis import edits, flow_edits, kinds, unused
from chainrule.diagnosis.steps import Form, Trace, Trees, targets
from chainrule.diagnosis.words import Cause

IN_TIME, KEPT = "_chainrule_in_time", "_chainrule_kept"
SIZES = ("len", "shape")


class Spot(NamedTuple):
    """A node, and where in its function it hangs."""

    function: Any
    tree: ast.FunctionDef
    node: Any
    parent: ast.AST
    field: str
    at: int | None
    form: Form | None  # of its value, if it ran

    @property
    def block(self) -> list:
        return getattr(self.parent, self.field) if isinstance(self.node, ast.stmt) else []

    @property
    def is_value(self) -> bool:
        node = self.node
        target = self.parent if self.field == "value" else node  # the `x` of `x[i] = 0` is written to
        stored = any(isinstance(getattr(each, "ctx", None), ast.Store) for each in (node, target))
        if stored or isinstance(self.parent, ast.Expr):
            return False
        if isinstance(node, ast.Name):
            outer = node.id in self.function.__globals__ or node.id in vars(builtins) or node.id == IN_TIME
            return node.id in sources.variables(self.function) or not outer
        return isinstance(node, ast.BinOp | ast.Call | ast.Subscript | ast.Compare)

    @contextlib.contextmanager
    def replaced(self, new: Any) -> Iterator[None]:
        """A list of nodes takes the place of as many, from this one on."""
        old, nodes = getattr(self.parent, self.field), new if isinstance(new, list) else [new]
        for node in nodes:
            if not hasattr(node, "lineno"):
                ast.fix_missing_locations(ast.copy_location(node, self.node))
        at = self.at
        setattr(self.parent, self.field, new if at is None else old[:at] + nodes + old[at + len(nodes) :])
        try:
            yield
        finally:
            setattr(self.parent, self.field, old)


class Candidate(NamedTuple):
    spots: Sequence[Spot]
    nodes: Sequence[Any]  # to put at each
    cause: Cause
    aid: Sequence[tuple[Spot, Any]] = ()  # a further change, which is not where the bug shows


def _spots(trees: Trees, trace: Trace) -> Iterator[Spot]:
    for function, tree in trees.items():
        for parent in ast.walk(tree):
            for field, value in ast.iter_fields(parent):
                for index, node in enumerate(value) if isinstance(value, list) else [(None, value)]:
                    if isinstance(node, ast.expr | ast.stmt) and field != "func":
                        yield Spot(function, tree, node, parent, field, index, trace.form(function, node))


def _twins(spots: list[Spot]) -> Iterator[list[Spot]]:
    """People make one slip twice, as with the axis of a mean and of a variance."""
    groups = defaultdict(list)
    for spot in spots:
        node = spot.node
        if isinstance(node, ast.Name):
            patterns = [node.id, (node.id, node.lineno)] if spot.is_value else []
        elif isinstance(node, ast.Call) and edits.called(node) in edits.REDUCTIONS:
            patterns = [edits.called(node), (len(node.args), *map(ast.unparse, node.keywords[:1]))]
        elif isinstance(node, ast.Subscript):
            patterns = [("index", ast.unparse(node.slice))]
        elif isinstance(node, ast.BinOp | ast.Call | ast.Compare | ast.Assign | ast.AugAssign):
            patterns = [re.sub(r"(Name\(id=|Constant\(value=)'\w*'", "", ast.dump(node))]
        else:
            patterns = []
        for pattern in patterns:
            groups[spot.function, pattern].append(spot)
    seen = set()
    for group in groups.values():
        for some in [*zip(group, group[1:], strict=False), group] if 1 < len(group) < 9 else ():
            if (key := tuple(spot.node for spot in some)) not in seen:
                seen.add(key)
                yield list(some)


def _slips(spot: Spot) -> Iterator[edits.Edit]:
    is_index = spot.field == "slice" or (
        isinstance(spot.parent, ast.Call) and edits.called(spot.parent) == "at"
    )
    if is_index or not isinstance(spot.node, ast.List):
        yield from flow_edits.slips(spot.node, spot.block[: spot.at])
        yield from edits.slips(spot.node)


def _moves(spot: Spot) -> Iterator[edits.Edit]:
    """Edits of whole statements. Deleting comes first, since moving a line down can have that effect."""
    if isinstance(spot.node, ast.Assign | ast.AugAssign):
        yield ast.Pass(), kinds.filled(kinds.EXTRA, "{}")
    for after in spot.block[(spot.at or 0) + 1 :][:1]:
        if isinstance(spot.node, ast.For):
            yield [edits.like(spot.node, body=[*spot.node.body, after]), ast.Pass()], kinds.INDENT
        elif isinstance(spot.node, ast.Assign | ast.AugAssign | ast.Expr):
            yield [after, spot.node], kinds.SEQUENCE


def _bypasses(spot: Spot) -> Iterator[edits.Edit]:
    return flow_edits.bypasses(spot.node)


def _updates(spot: Spot) -> Iterator[edits.Edit]:
    if isinstance(spot.node, ast.For):
        before = [each for each in spot.tree.body if each.lineno < spot.node.lineno]
        yield from flow_edits.updates(spot.node, before)


def _earlier_values(spots: list[Spot]) -> Iterator[Candidate]:
    """Where a variable is given a second value, let one later use have the first."""
    held, changes = {(spot.function, each.arg) for spot in spots for each in spot.tree.args.args}, []
    for spot in (spot for spot in spots if isinstance(spot.node, ast.stmt)):
        for target in (each for each in targets(spot.node) if isinstance(each, ast.Name)):
            copies = re.search(r"= (\w+\.copy|np\.(as)?array)\(", ast.unparse(spot.node))
            changes += [(spot, target)] * ((spot.function, target.id) in held and not copies)
            held.add((spot.function, target.id))
    for setter, target in reversed(changes):
        rebinds = isinstance(setter.node, ast.Assign) and isinstance(target.ctx, ast.Store)
        keep = ast.parse(f"{KEPT} = {'' if rebinds else f'{edits.NUMPY}.copy'}({target.id})").body[0]
        aid = [(setter, flow_edits.block(keep, setter.node))]
        cause = kinds.filled(kinds.REUSED, f"{setter.node.lineno}")
        for use in (spot for spot in spots if spot.function is setter.function and spot.is_value):
            if use.node.lineno > setter.node.end_lineno and getattr(use.node, "id", "") == target.id:
                yield Candidate([use], [ast.Name(KEPT, ast.Load())], cause, aid)


def _omissions(spot: Spot) -> Iterator[edits.Edit]:
    around = spot.parent
    is_measured = getattr(around, "attr", isinstance(around, ast.Call) and edits.called(around)) in SIZES
    found = edits.omissions(spot.node, spot.form) if spot.is_value else ()
    return (each for each in found if not (is_measured and each[1] == kinds.TRANSPOSE))


class Editor:
    """Lists the edits of one answer. With `exact` values to hit, wilder ones are worth a try."""

    def __init__(self, trees: Trees, trace: Trace, exact: bool) -> None:
        self.trees, self.trace, self.exact = trees, trace, exact
        self.forms: dict[Any, dict[str, Form]] = defaultdict(dict)
        self.keys: dict[Any, dict[Any, None]] = defaultdict(dict)
        self.idle = {function: unused.unread(tree) for function, tree in trees.items()}
        self.siblings = [{each.arg for each in tree.args.args} for tree in trees.values()]
        for spot in _spots(trees, trace):
            if isinstance(spot.node, ast.Tuple):
                self.siblings.append(set(map(ast.unparse, spot.node.elts)))
            if isinstance(spot.node, ast.Name) and spot.form:
                self.forms[spot.function][spot.node.id] = spot.form
            elif isinstance(spot.node, ast.Constant) and re.fullmatch(r"'\w+'", repr(spot.node.value)):
                self.keys[spot.function][spot.node.value] = None

    def _substitutes(self, spot: Spot) -> Iterator[edits.Edit]:
        node = spot.node
        if isinstance(node, ast.Constant) and node.value in self.keys[spot.function]:
            yield from ((ast.Constant(key), kinds.KEY) for key in self.keys[spot.function])
        elif (spot.is_value or isinstance(node, ast.Constant)) and (self.exact or isinstance(node, ast.Name)):
            for name in sources.variables(spot.function):
                if self._could_be_meant(spot, name):
                    yield ast.Name(name, ast.Load()), kinds.filled(kinds.VARIABLE, name)
            if spot.form == Form("int") and isinstance(node, ast.Name):  # sizes often differ by one
                yield from edits.omissions(node, spot.form)

    def _idle(self, spot: Spot) -> Iterator[edits.Edit]:
        """A variable that is never read was meant to be used somewhere, or is a misspelling of another."""
        idle, name = self.idle[spot.function], getattr(spot.node, "id", "")
        if name in idle:
            used = (each for each in sources.variables(spot.function) if each not in idle)
            yield from ((ast.Name(each, ast.Store()), kinds.filled(kinds.TYPO, each)) for each in used)
        elif spot.is_value and isinstance(spot.node, ast.Name | ast.Subscript):
            yield from ((ast.Name(each, ast.Load()), kinds.filled(kinds.IDLE, each)) for each in sorted(idle))

    def _could_be_meant(self, spot: Spot, name: str) -> bool:
        form, other = spot.form, self.forms[spot.function].get(name)
        if isinstance(spot.node, ast.Constant):
            return not other or other.kind in ("int", "float")
        if not isinstance(spot.node, ast.Name):
            return bool(other) and other == form
        if form and other and form.kind == "ints" and not self.exact:
            return form == other
        if not form or (other and form.kind in ("ints", "floats", "float")):
            return not form or form.kind == getattr(other, "kind", "")
        # Sizes and lengths often coincide, so one stands in only for its sibling, as `W` does for `H`.
        siblings = any({spot.node.id, name} <= names for names in self.siblings)
        return (siblings or form.kind != "int") and (not other or other.type == form.type)

    def _factors(self, spot: Spot) -> Iterator[edits.Edit]:
        term = isinstance(spot.parent, ast.BinOp) and isinstance(spot.parent.op, ast.Add | ast.Sub)
        whole = term or isinstance(spot.parent, ast.stmt | ast.Tuple | ast.Dict)
        last = self.trace.seen and spot.function is self.trace.seen[-1].site.function
        if (
            self.exact
            and last
            and whole
            and spot.is_value
            and spot.form
            and spot.form.kind.startswith("float")
        ):
            forms = self.forms[spot.function]
            names = [
                n for n in sources.variables(spot.function) if n not in forms or forms[n].kind != "other"
            ]
            lengths = [f"len({name})" for name in names if name in forms and forms[name].shape]
            yield from edits.with_factors(spot.node, names + lengths[:1])

    def candidates(self, suspects: Collection[int]) -> Iterator[Candidate]:
        """The likeliest come first. Far from the suspect lines, a new term would only make up for the bug."""
        spots = sorted(_spots(self.trees, self.trace), key=lambda spot: spot.node.lineno)
        if not self.trace.error:  # what did not run is not at fault
            ran = {spot.node.lineno for spot in spots if spot.form}
            ran |= {each.site.statement.lineno for each in self.trace.seen}
            jumps = ast.Break | ast.Continue
            spots = [spot for spot in spots if spot.node.lineno in ran or isinstance(spot.node, jumps)]
        # Swapping two names in a cache, or in a shape, has the effect of many a wrong variable.
        packed = [[spot] for spot in spots if isinstance(spot.node, ast.Tuple) and spot.field != "slice"]
        spots = [spot for spot in spots if [spot] not in packed]
        near = [[spot] for spot in spots if not suspects or spot.node.lineno in suspects]
        far = [[spot] for spot in spots if suspects and spot.node.lineno not in suspects]
        near_twins = list(_twins([spot for [spot] in near]))
        yield from _candidates(near + far, _bypasses)
        yield from _candidates(near, _slips, self._substitutes, _moves)
        yield from _earlier_values(spots)
        yield from _candidates(far, _slips, _moves)
        yield from _candidates(near_twins, self._substitutes)
        yield from _candidates(packed, _slips)
        yield from _candidates(near + far, self._idle)
        yield from _candidates(near, _omissions)
        yield from _candidates(near + far, _updates) if not any(self.idle.values()) else ()
        yield from _candidates(list(_twins(spots)), _slips)
        yield from _candidates(near, self._factors)
        yield from _candidates(near_twins, _omissions)
        yield from _candidates(far, self._substitutes, _omissions)


def _candidates(
    groups: list[list[Spot]], *editors: Callable[[Spot], Iterator[edits.Edit]]
) -> Iterator[Candidate]:
    """Each edit that applies alike to all the spots of a group."""
    for editor in editors:
        for group in groups:
            for same in zip(*map(editor, group), strict=False):
                if len({cause.name for _, cause in same}) == 1:
                    yield Candidate(group, [node for node, _ in same], same[0][1])
