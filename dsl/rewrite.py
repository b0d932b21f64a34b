"""Refuses the parts of Jinja that the language lacks, and routes the rest through the meter."""

import math
import re
from collections.abc import Iterator
from typing import Any

from jinja2 import nodes
from jinja2.visitor import NodeTransformer

from tts_graph.dsl.limits import MAX_TEMPLATE_DEPTH, STEP_COST
from tts_graph.dsl.mistakes import suggest
from tts_graph.dsl.operations import METHODS
from tts_graph.dsl.sandbox import SANDBOX

_STATEMENTS = (nodes.Output, nodes.For, nodes.If, nodes.Assign, nodes.With)
_SURROGATE = re.compile(r"[\ud800-\udfff]")
_METHOD_NAMES = {name for names in METHODS.values() for name in names}


def find_refusals(node: nodes.Node, depth: int = 0) -> Iterator[tuple[int, str, str]]:
    """The line, the offending word and a message for each thing that a template may not do."""
    if depth > MAX_TEMPLATE_DEPTH:
        yield node.lineno, "", f"this is nested too deeply (the limit is {MAX_TEMPLATE_DEPTH})"
        return
    if refusal := _refusal(node):
        yield node.lineno, *refusal
    for child in node.iter_child_nodes():
        yield from find_refusals(child, depth + 1)


def _refusal(node: nodes.Node) -> tuple[str, str] | None:
    match node:
        case nodes.Stmt() if not isinstance(node, _STATEMENTS):
            return "", "the only tags allowed are if, for, with and {% set name = value %}"
        case nodes.For(recursive=True):
            return "recursive", "a loop cannot be recursive"
        case nodes.NSRef() | nodes.Name(name="self"):
            return node.name, f"'{node.name}' cannot be used this way"
        case nodes.Const(value=float() as number) if math.isinf(number):
            return "", "this number is too large"
        case nodes.Const(value=str() as text) if _SURROGATE.search(text):
            return "", "this \\u escape is half of a character; write the character itself"
        case nodes.Getattr(attr=field) if field.startswith("_"):
            return field, f"there is no field '{field}'"
        case nodes.Filter(name=name) if name not in SANDBOX.filters:
            known = [known for known in SANDBOX.filters if known.isidentifier()]
            hint = "; use draw(k), which is seeded" if name == "random" else suggest(name, known)
            return name, f"unknown filter '{name}'{hint}"
        case nodes.Test(name=name) if name not in SANDBOX.tests:
            return name, f"unknown test '{name}'{suggest(name, SANDBOX.tests)}"
        case nodes.Call() | nodes.Filter() | nodes.Test() if node.dyn_args or node.dyn_kwargs:
            return "", "arguments cannot be unpacked with * or **"
        case nodes.Call() | nodes.Filter() | nodes.Test() if _repeats_an_argument(node.kwargs):
            return "", "an argument is given twice"
        case nodes.Call(node=nodes.Getattr(attr=name)):
            if name not in _METHOD_NAMES:
                return name, f"unknown method '{name}'{suggest(name, _METHOD_NAMES)}"
        case nodes.Call(node=nodes.Name(name="range"), kwargs=[]):
            pass
        case nodes.Call():
            name = getattr(node.node, "name", "")
            hint = f"; write x | {name}" if name in SANDBOX.filters else ""
            return name, f"'{name or 'this'}' cannot be called; the only function is range{hint}"
    return None


def _repeats_an_argument(keywords: list[Any]) -> bool:
    return len({keyword.key for keyword in keywords}) < len(keywords)


class Metering(NodeTransformer):
    """Rewrites a tree that `find_refusals` passed. The sandbox meters filters and operators."""

    def __init__(self, missing_else: str | None) -> None:
        self.missing_else = missing_else

    def visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> Any:
        if isinstance(node, nodes.For):
            turn_cost = STEP_COST + sum(map(_own_cost, node.find_all(nodes.Node)))
            self.generic_visit(node)
            node.iter = _through(" loop", node.iter, nodes.Const(turn_cost))
            return node
        return self._rewrite(self.generic_visit(node))

    def _rewrite(self, node: nodes.Node) -> nodes.Node:
        match node:
            case nodes.Output():
                node.nodes = [_printed(part) for part in node.nodes]
            case nodes.CondExpr(expr2=None):
                node.expr2 = nodes.Const(self.missing_else)
            case nodes.Compare(ops=[nodes.Operand(op="eq" | "ne" | "in" | "notin") as right]):
                name = right.op.removeprefix("not")
                test = nodes.Test(node.expr, name, [right.expr], [], None, None, lineno=node.lineno)
                return nodes.Not(test, lineno=node.lineno) if right.op == "notin" else test
            case nodes.Compare() | nodes.Operand():
                node.expr = measured(node.expr)
            case nodes.Concat():
                return _through(" concat", nodes.List(node.nodes, lineno=node.lineno))
            case nodes.Call(node=nodes.Getattr() as method):
                call = _through(" method", method.node, nodes.Const(method.attr), *node.args)
                call.kwargs = node.kwargs  # type: ignore[assignment]
                return call
            case nodes.Call():
                return _through(" range", nodes.List(node.args, lineno=node.lineno))
            case nodes.Tuple(ctx="load") | nodes.List() | nodes.Dict():
                return measured(node)
            case nodes.Getitem(arg=nodes.Slice()):
                if isinstance(node.node, nodes.Const | nodes.UnaryExpr):
                    node.node = measured(node.node)  # or Python prints a warning about 1[0:1]
                return measured(node)
        return node


def measured(value: nodes.Expr) -> nodes.Expr:
    return _through(" measure", value)


def _printed(part: nodes.Expr) -> nodes.Expr:
    return part if isinstance(part, nodes.TemplateData) else _through(" print", part)


def _through(name: str, value: nodes.Node, *args: nodes.Expr) -> nodes.Filter:
    return nodes.Filter(value, name, list(args), [], None, None, lineno=value.lineno)


def _own_cost(node: nodes.Node) -> int:
    return len(node.data) if isinstance(node, nodes.TemplateData) else 2
