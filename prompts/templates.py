"""Jinja templates, run in a sandbox. A value is never rendered again, so users' text stays text."""

import json
from collections.abc import Collection, Mapping
from functools import cache
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateError, meta, nodes
from jinja2.exceptions import SecurityError

from ..errors import InputError, suggest
from ..schemas.base import to_json
from .sandbox import Sandbox, limited_work

MAX_CHARACTERS = 20_000_000


def _show(value: Any) -> Any:
    if isinstance(value, list | dict):
        return to_json(value)
    return "" if value is None else value


def _to_json(value: Any, indent: int | None = None) -> str:
    """Jinja's own filter escapes for HTML, which would garble a prompt."""
    return json.dumps(value, ensure_ascii=False, default=str, indent=indent)


_ENVIRONMENT = Sandbox({"tojson": _to_json}, undefined=StrictUndefined, finalize=_show, autoescape=False)


@cache
def _compile(source: str) -> Template:
    template = _ENVIRONMENT.compile_metered(source)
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
    return _find_excess(source)


@cache
def _find_excess(source: str) -> str | None:
    """Fill a template with blanks, so that one which passes a limit whatever its values is refused before any call."""
    try:
        _fill(source, dict.fromkeys(variables_of(source), ""))
    except SecurityError as error:
        return f"the template cannot be filled: {error}"
    except Exception:  # blanks are not what it expects
        return None
    return None


def _fill(source: str, values: Mapping[str, Any]) -> str:
    parts, size, template = [], 0, _compile(source)
    with limited_work():
        for part in template.generate(values):
            size += len(part)
            if size > MAX_CHARACTERS:
                raise SecurityError(f"it makes over {MAX_CHARACTERS:,} characters")
            parts.append(part)
    return "".join(parts).strip()


def render(source: str, values: Mapping[str, Any]) -> str:
    try:
        return _fill(source, values)
    except Exception as error:  # a template can call a value's methods, which raise what they like
        raise InputError(f"The template that starts {source[:60]!r} cannot be filled: {error}.") from None
