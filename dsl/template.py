"""One string that holds Jinja, compiled once."""

from collections.abc import Mapping
from itertools import islice
from traceback import walk_tb
from typing import Any

from jinja2 import TemplateError, TemplateSyntaxError, nodes

from tts_graph.dsl.limits import Allowance, require_size
from tts_graph.dsl.mentions import find_mentions
from tts_graph.dsl.mistakes import Mistake, StrategyError
from tts_graph.dsl.rewrite import Metering, find_refusals, measured
from tts_graph.dsl.sandbox import SANDBOX
from tts_graph.dsl.source import Source
from tts_graph.errors import TtsGraphError

_FAILURES = (
    *(TtsGraphError, TemplateError, ValueError, TypeError),
    *(ArithmeticError, LookupError, AttributeError, AssertionError),
)


def holds_template(text: str) -> bool:
    return any(opening in text for opening in ("{{", "{%", "{#"))


class Template:
    """Raises StrategyError, both when it is compiled and when it is rendered."""

    def __init__(self, text: str, source: Source, allowance: Allowance) -> None:
        self.text = text
        self.source = source
        try:
            self._compile(allowance)
        except TemplateSyntaxError as error:
            raise self._error(error.lineno, f"broken template: {error.message}") from None
        except (RecursionError, SyntaxError, ValueError, MemoryError):
            raise self._error(1, "this template is too deeply nested, or too large") from None

    def _compile(self, allowance: Allowance) -> None:
        tree = SANDBOX.parse(self.text)
        parts = sum(1 for _ in tree.find_all(nodes.Node))
        allowance.spend(self.source.location, template_parts=parts)
        if refusals := list(islice(find_refusals(tree), 50)):
            locate = self.source.locate
            raise StrategyError(*(Mistake(locate(line, word), why) for line, word, why in refusals))
        self.mentions = find_mentions(tree)
        self.names = frozenset(mention.name for mention in self.mentions)
        expression = _only_expression(tree)
        self.is_expression = expression is not None
        self.bare_name = expression.name if isinstance(expression, nodes.Name) else None
        self.selects_from = _selected_name(expression)
        if expression is None:
            tree = Metering(missing_else="").visit(tree)
        else:
            value = measured(Metering(missing_else=None).visit(expression))
            assignment = nodes.Assign(nodes.Name("result", "store"), value, lineno=value.lineno)
            tree = nodes.Template([assignment], lineno=1)
        self._compiled = SANDBOX.from_string(tree.set_environment(SANDBOX))  # type: ignore[arg-type]

    def render(self, variables: Mapping[str, Any]) -> Any:
        if self.bare_name is not None and self.bare_name in variables:
            return variables[self.bare_name]
        try:
            if self.is_expression:
                module = self._compiled.make_module(dict(variables), shared=True)
                return vars(module)["result"]
            text = self._compiled.render(variables)
            require_size(len(text))
        except _FAILURES as error:
            frames = walk_tb(error.__traceback__)
            lines = [line for frame, line in frames if frame.f_code.co_filename == "<template>"]
            raise self._error(lines[-1] if lines else 1, _explained(error)) from error
        return text

    def _error(self, line: int, message: str) -> StrategyError:
        return StrategyError(Mistake(self.source.locate(line), message))


def _explained(error: Exception) -> str:
    if isinstance(error, TypeError) and "'Reply'" in str(error):
        return "a reply is not text, a number or a list; use a field of it, such as .text"
    return f"{error!s:.400}"


def _selected_name(expression: nodes.Expr | None) -> str | None:
    """The list that an expression such as `chains | selectattr('answer')` takes some items of."""
    match expression:
        case nodes.Filter(
            name="select" | "reject" | "selectattr" | "rejectattr", node=nodes.Name(name=name)
        ):
            return name
    return None


def _only_expression(tree: nodes.Template) -> nodes.Expr | None:
    """The expression of a template that is exactly one {{ }}, whitespace aside."""
    if len(tree.body) != 1 or not isinstance(output := tree.body[0], nodes.Output):
        return None
    parts = [
        part
        for part in output.nodes
        if not (isinstance(part, nodes.TemplateData) and part.data.isspace())
    ]
    return parts[0] if len(parts) == 1 and not isinstance(parts[0], nodes.TemplateData) else None
