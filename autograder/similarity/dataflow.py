"""Turn code into terms by putting each variable's value where it is used.

That erases names, temporaries, the order of independent statements, and code whose result is never used.
"""

import ast
import builtins
from collections import ChainMap
from collections.abc import Callable, Collection, Sequence

import numpy as np

from autograder.similarity.terms import EMPTY_LIST, NONE, SYNONYMS, Term, elements, looped, make

LIBRARY = {*dir(builtins), *dir(np), "product"}
MODULES = {"np", "numpy", "math", "itertools"}
OWN_NAME = Term("name")
MOST_CALLS = 40  # of helpers that are followed, since those that call each other multiply the work
Function = ast.FunctionDef


class Flow:
    """Follows one function. `given` names are kept, and the student's own `helpers` are put in place."""

    def __init__(
        self, given: Collection[str], helpers: dict[str, Function], modules: Collection[str]
    ) -> None:
        self.given, self.helpers, self.modules = given, ChainMap({}, helpers), modules
        self.values: ChainMap[str, Term] = ChainMap()
        self.effects: list[Term] = []  # what is returned, and what is changed outside the function
        self.followed: list[str] = []
        self.inside: list[str] = []  # the helpers that are being followed

    def results(self, body: list[ast.stmt], arguments: Sequence[str] = ()) -> list[Term]:
        self.values.update({name: Term(f"argument {at}") for at, name in enumerate(arguments)})
        self.block(body)
        returns = any(effect.label == "return" for effect in self.effects)
        return self.effects if returns else [*self.effects, *self.values.values()]

    def block(self, body: list[ast.stmt]) -> None:
        for at, statement in enumerate(body):
            match statement:
                case ast.If(test, [ast.Continue()], []) if body[at + 1 :]:
                    return self._branch(self.term(test), [], body[at + 1 :], statement.lineno)
            self.statement(statement)

    def _apart(self, follow: Callable[[], object]) -> dict[str, Term]:
        """What `follow` assigns, which is not yet applied."""
        outer, self.values = self.values, self.values.new_child()
        follow()
        assigned, self.values = dict(self.values.maps[0]), outer
        return assigned

    def statement(self, node: ast.stmt) -> None:
        line = node.lineno
        match node:
            case ast.Assign(targets, value):
                term = self.term(value)
                for target in targets:
                    self.assign(target, term)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self.assign(target, self.term(value))
            case ast.AugAssign(target, ast.Add(), ast.List([added])):
                self.assign(target, Term("append", [self.term(target), self.term(added)], line))
            case ast.AugAssign(target, op, value):
                self.assign(target, make(type(op).__name__, [self.term(target), self.term(value)], line))
            case ast.Return(ast.expr() as value) | ast.Expr(ast.Yield(ast.expr() as value)):
                self.effects.append(Term("return", [self.term(value)], line))
            case ast.Expr(ast.Call(ast.Name("print"))):
                pass
            case ast.Expr(ast.Call(function, arguments) as call):
                # `out.append(x)` and `np.add.at(out, ...)` both change `out`.
                method = isinstance(function, ast.Attribute) and not self._is_module(function.value)
                changed = [function.value] if method and isinstance(function, ast.Attribute) else arguments
                self._change(changed[0] if changed else call, self.term(call))
            case ast.If(ast.Constant(value), body, orelse):
                self.block(body if value else orelse)
            case ast.If(test, body, orelse):
                self._branch(self.term(test), body, orelse, line)
            case ast.For(target, over, body):
                self._loop(self._enter(target, self.term(over), line), body, line)
            case ast.While(
                ast.Compare(ast.Name() as counter, [ast.Lt()], [stop]), [*body, ast.AugAssign(last)]
            ) if getattr(last, "id", "") == counter.id:
                counted = make("range", [self.term(counter), self.term(stop)], line)
                self._loop(self._enter(counter, counted, line), body, line)
            case ast.While(test, body):
                self._loop([self.term(test)], body, line)
            case ast.With(items, body):
                for item in items:
                    if item.optional_vars:
                        self.assign(item.optional_vars, self.term(item.context_expr))
                self.block(body)
            case ast.Try(body, handlers, orelse, final):
                self.block([*body, *orelse, *final])
                for handler in handlers:
                    self._branch(Term("except"), handler.body, [], line)
            case ast.Match(subject, cases):
                for case in cases:
                    self._branch(self.term(subject), case.body, [], line)
            case ast.FunctionDef(name):
                self.helpers[name] = node

    def _enter(self, target: ast.expr, over: Term, line: int) -> list[Term]:
        """Bind a loop's variables, and return the ranges that it runs over, the outermost first."""
        ranges, element = elements(over, line)
        self.assign(target, element)
        return ranges

    def _loop(self, ranges: list[Term], body: list[ast.stmt], line: int) -> None:
        for name, term in self._apart(lambda: self.block(body)).items():
            self.values[name] = looped(ranges, term, line)

    def _branch(self, test: Term, body: list[ast.stmt], orelse: list[ast.stmt], line: int) -> None:
        before = len(self.effects)
        yes, no = self._apart(lambda: self.block(body)), self._apart(lambda: self.block(orelse))
        if len(self.effects) > before or any(isinstance(each, ast.Continue | ast.Break) for each in body):
            self.effects.append(Term("guard", [test], line))
        for name in yes | no:
            old = self.values.get(name, NONE)
            self.values[name] = make("if", [test, yes.get(name, old), no.get(name, old)], line)

    def assign(self, target: ast.expr, value: Term) -> None:
        match target:
            case ast.Name(name):
                self.values[name] = value
            case ast.Tuple(parts) | ast.List(parts):
                paired = value.label == "tuple" and len(value.children) == len(parts)
                for at, part in enumerate(parts):
                    item = make("item", [value, Term(str(at))], target.lineno)
                    self.assign(part, value.children[at] if paired else item)
            case ast.Subscript(whole) | ast.Attribute(whole):
                self._change(whole, Term("set", [self.term(target), value], target.lineno))

    def _change(self, whole: ast.expr, changed: Term) -> None:
        while isinstance(whole, ast.Subscript):
            whole = whole.value
        old = self.values.get(whole.id) if isinstance(whole, ast.Name) else None
        outside = old is None or old.label.startswith(("argument", "."))
        if outside or (old and old.label == "item"):  # an item may be a view
            self.effects.append(changed)
        if not outside and isinstance(whole, ast.Name):
            self.values[whole.id] = changed

    def _is_module(self, node: ast.expr) -> bool:
        while isinstance(node, ast.Attribute):
            node = node.value
        return isinstance(node, ast.Name) and node.id in self.modules and node.id not in self.values

    def _helper(self, name: str, arguments: list[Term]) -> Term:
        if name in self.inside or len(self.followed) > MOST_CALLS:
            return OWN_NAME
        self.followed.append(name)
        self.inside.append(name)
        function, before = self.helpers[name], len(self.effects)
        self._with(function.args, arguments, lambda: self.block(function.body))
        self.inside.pop()
        if len(self.effects) > before and self.effects[-1].label == "return":
            return self.effects.pop().children[0]
        return OWN_NAME

    def _with(self, names: ast.arguments, values: list[Term], follow: Callable[[], object]) -> None:
        outer = self.values
        self.values = outer.new_child(
            {each.arg: values[at] if at < len(values) else OWN_NAME for at, each in enumerate(names.args)}
        )
        follow()
        self.values = outer

    def _call(self, node: ast.Call) -> Term:
        arguments = [self.term(each) for each in node.args]
        for keyword in sorted(node.keywords, key=lambda each: (each.arg != "axis", each.arg or "")):
            value = self.term(keyword.value)
            positional = keyword.arg in ("axis", "shape", "newshape", "axes")
            arguments.append(value if positional else Term(f"{keyword.arg}=", [value], node.lineno))
        match node.func:
            case ast.Attribute(owner, name):
                owners = [] if self._is_module(owner) else [self.term(owner)]
                return make(self._attribute(owner, name), owners + arguments, node.lineno)
            case ast.Name(name) if name in self.helpers:
                return self._helper(name, arguments)
        function = self.term(node.func)
        if function.children:
            return Term("call", [function, *arguments], node.lineno)
        return make(function.label, arguments, node.lineno)

    def _attribute(self, owner: ast.expr, name: str) -> str:
        return "name" if getattr(owner, "id", "") == "self" and name not in self.given else name

    def _comprehension(self, items: list[ast.expr], loops: list[ast.comprehension], line: int) -> Term:
        """The same term as a loop that appends to an empty list."""
        if not loops:
            return Term("append", [EMPTY_LIST, *map(self.term, items)], line)
        over, outer = self.term(loops[0].iter), self.values
        self.values = outer.new_child()
        ranges = self._enter(loops[0].target, over, line)
        body = self._comprehension(items, loops[1:], line)
        for test in loops[0].ifs:
            body = make("if", [self.term(test), body, EMPTY_LIST], line)
        self.values = outer
        return looped(ranges, body, line)

    def term(self, node: ast.expr | None) -> Term:
        if node is None:
            return NONE
        line = node.lineno
        match node:
            case ast.Name(name):
                if name in self.values:
                    return self.values[name]
                if name in self.helpers:
                    return self._helper(name, [])
                return Term(SYNONYMS.get(name, name)) if name in self.given or name in LIBRARY else OWN_NAME
            case ast.Constant(value):
                whole = isinstance(value, float) and value.is_integer()
                return Term(repr(int(value) if whole and isinstance(value, float) else value))
            case ast.Call():
                return self._call(node)
            case ast.Attribute(owner, name):
                if self._is_module(owner):
                    return Term(SYNONYMS.get(name, name))
                label = name if name in ("T", "shape", "size") else f".{self._attribute(owner, name)}"
                return make(label, [self.term(owner)], line)
            case ast.Subscript(whole, index):
                return make("item", [self.term(whole), self.term(index)], line)
            case ast.Slice(start, stop, step):
                label, parts = "Slice", [start, stop, step]
            case ast.BinOp(left, op, right):
                label, parts = type(op).__name__, [left, right]
            case ast.Compare(left, [comparison, *_], others):
                label, parts = type(comparison).__name__, [left, *others]
            case ast.UnaryOp(op=operator) | ast.BoolOp(op=operator):
                label, parts = type(operator).__name__, [*_expressions(node)]
            case ast.IfExp(test, yes, no):
                label, parts = "if", [test, yes, no]
            case ast.Tuple(items) | ast.List(items):
                label, parts = "tuple" if items else "list", [*items]
            case ast.Starred(value):
                return self.term(value)
            case ast.NamedExpr(target, value):
                self.assign(target, term := self.term(value))
                return term
            case ast.ListComp(item, loops) | ast.GeneratorExp(item, loops) | ast.SetComp(item, loops):
                return self._comprehension([item], loops, line)
            case ast.DictComp(key, item, loops):
                return self._comprehension([key, item], loops, line)
            case ast.Lambda(names, body):
                found: list[Term] = []
                self._with(names, [], lambda: found.append(self.term(body)))
                return Term("lambda", found, line)
            case _:
                label, parts = type(node).__name__, [*_expressions(node)]
        return make(label, [self.term(part) for part in parts], line)


def _expressions(node: ast.AST) -> list[ast.expr]:
    return [child for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)]
