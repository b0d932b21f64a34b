"""The outside names that a template mentions, and the fields it reads from them."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from jinja2 import nodes

ITEM = "[]"  # a step into any item of a list

_Path = tuple[str, ...]
_Locals = dict[str, _Path | None]  # what each of a template's own names stands for, where known


@dataclass(frozen=True, slots=True)
class Mention:
    name: str
    steps: tuple[str, ...]  # fields and ITEMs
    line: int  # within the template


def find_mentions(tree: nodes.Template) -> list[Mention]:
    return list(_walk(tree, {"range": None}))


def _walk(node: nodes.Node, local: _Locals) -> Iterator[Mention]:
    match node:
        case nodes.For():
            yield from _walk(node.iter, local)
            inner = local | _unknown(node.target) | {"loop": None}
            if isinstance(node.target, nodes.Name) and (path := _path(node.iter, local)):
                inner[node.target.name] = (*path, ITEM)
            yield from _walk_all([node.test, *node.body] if node.test else node.body, inner)
            yield from _walk_all(node.else_, dict(local))
        case nodes.With():
            yield from _walk_all(node.values, local)
            yield from _walk_all(node.body, local | _unknown(*node.targets))
        case nodes.Assign():
            yield from _walk(node.node, local)
            local |= _unknown(node.target)
        case nodes.If():
            yield from _walk_branches(node, local)
        case nodes.Call(node=nodes.Getattr(node=owner)):
            yield from _walk_all([owner, *node.args, *node.kwargs], local)
        case _:
            if path := _path(node, local):
                yield Mention(path[0], path[1:], node.lineno)
            yield from _walk_all(list(node.iter_child_nodes()), local)


def _walk_all(children: "list[nodes.Node] | list[nodes.Expr]", local: _Locals) -> Iterator[Mention]:
    for child in children:
        yield from _walk(child, local)


def _walk_branches(node: nodes.If, local: _Locals) -> Iterator[Mention]:
    """A name is the template's own after an `if` only when every branch sets it."""
    branches = []
    for body in [*([branch.test, *branch.body] for branch in (node, *node.elif_)), node.else_]:
        branches.append(dict(local))
        yield from _walk_all(body, branches[-1])
    for name in set.intersection(*map(set, branches)):
        if any(branch[name] != local.get(name, ()) for branch in branches):
            local[name] = None


def _unknown(*targets: nodes.Node) -> _Locals:
    names = (name for target in targets for name in (target, *target.find_all(nodes.Name)))
    return {name.name: None for name in names if isinstance(name, nodes.Name)}


def _path(node: nodes.Node | None, local: Mapping[str, _Path | None]) -> _Path | None:
    steps: _Path
    match node:
        case nodes.Name():
            return local.get(node.name, (node.name,))
        case nodes.Getattr(attr=field) | nodes.Getitem(arg=nodes.Const(value=str() as field)):
            steps = (field,)
        case nodes.Getitem(arg=nodes.Slice()) | nodes.Filter(name="draw" | "reverse" | "list"):
            steps = ()
        case nodes.Getitem(arg=nodes.Const()) | nodes.Filter(name="first" | "last"):
            steps = (ITEM,)
        case nodes.Filter(
            name="map",
            kwargs=[nodes.Keyword(key="attribute", value=nodes.Const(value=str() as field))],
        ):
            # The trailing step is one that no shape has, so nothing after the map is judged.
            steps = (ITEM, field.partition(".")[0], "")
        case _:
            return None
    base = _path(node.node, local)
    return base and (*base, *steps)
