"""Jinja templates, run in a sandbox. A value is never rendered again, so users' text stays text."""

import json
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateError, meta, nodes
from jinja2.exceptions import SecurityError
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment

from ..errors import InputError, suggest
from ..schemas.base import to_json

MAX_CHARACTERS = 20_000_000


class _Sandbox(ImmutableSandboxedEnvironment):
    intercepted_binops = frozenset({"*", "**"})

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        """The two operators that can fill the memory from one short line."""
        if operator == "**":
            is_huge = abs(right) > 64 or abs(left) > 1e9
        else:
            sizes = [len(side) if hasattr(side, "__len__") else abs(side) for side in (left, right)]
            is_huge = sizes[0] * sizes[1] > MAX_CHARACTERS
        if is_huge:
            raise SecurityError(f"the result of {operator} is too large")
        return super().call_binop(context, operator, left, right)


def _show(value: Any) -> Any:
    if isinstance(value, list | dict):
        return to_json(value)
    return "" if value is None else value


def _to_json(value: Any, indent: int | None = None) -> str:
    """Jinja's own filter escapes for HTML, which would garble a prompt."""
    return json.dumps(value, ensure_ascii=False, default=str, indent=indent)


_ENVIRONMENT = _Sandbox(undefined=StrictUndefined, finalize=_show, autoescape=False)
_ENVIRONMENT.filters["tojson"] = _to_json


@cache
def _compile(source: str) -> Template:
    template = _ENVIRONMENT.from_string(source)
    template.globals = dict(template.globals)  # copying Jinja's ChainMap was half the cost of each rendering
    return template


@cache
def variables_of(source: str) -> frozenset[str]:
    return frozenset(meta.find_undeclared_variables(_ENVIRONMENT.parse(source)))


def find_problem(source: str, allowed: Collection[str] | None = None) -> str | None:
    """Why a template cannot be used, or None. With `allowed`, it may use no other variable."""
    try:
        _compile(source)
    except TemplateError as error:
        return f"not a valid template (its line {getattr(error, 'lineno', 1)}): {error.message}"
    except (RecursionError, SyntaxError):
        return "not a valid template: it is nested too deeply"
    # The sandbox would refuse these too, but only once the template is filled, when calls may have been paid for.
    for node in _ENVIRONMENT.parse(source).find_all((nodes.Include, nodes.Import, nodes.FromImport, nodes.Extends)):
        return f"a template cannot read other files (its line {node.lineno}). Paste the text in"
    for node in _ENVIRONMENT.parse(source).find_all(nodes.Getattr):
        if node.attr.startswith("__"):
            return f'a template cannot use "{node.attr}" (its line {node.lineno}). Remove it'
    if allowed is not None and (unknown := sorted(variables_of(source) - set(allowed))):
        return f'nothing fills "{unknown[0]}". {suggest(unknown[0], allowed)}'
    return None


def render(source: str, values: Mapping[str, Any]) -> str:
    parts, size = [], 0
    try:
        for part in _compile(source).generate(values):
            size += len(part)
            if size > MAX_CHARACTERS:
                raise SecurityError(f"it makes over {MAX_CHARACTERS:,} characters")
            parts.append(part)
    except Exception as error:  # a template can call a value's methods, which raise what they like
        raise InputError(f"The template that starts {source[:60]!r} cannot be filled: {error}.") from None
    return "".join(parts).strip()
