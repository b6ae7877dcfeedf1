"""Jinja templates, run in a sandbox. A value is never rendered again, so users' text stays text."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache, wraps
from typing import Any

from jinja2 import StrictUndefined, Template, TemplateError, meta, nodes
from jinja2.exceptions import SecurityError
from jinja2.sandbox import ImmutableSandboxedEnvironment

from ..errors import InputError, suggest
from ..schemas.base import to_json


def _show(value: Any) -> Any:
    if isinstance(value, list | dict):
        fenced = getattr(value, "fenced", None)  # see evidence.py
        return to_json(value) if fenced is None else fenced
    return "" if value is None else value


def _to_json(value: Any, indent: int | None = None) -> str:
    """Jinja's own filter escapes for HTML, which would garble a prompt."""
    return json.dumps(value, ensure_ascii=False, default=str, indent=indent)


def _returning_lists(function: Callable[..., Any]) -> Callable[..., Any]:
    """Filters such as `map` return generators, which would appear in a prompt as a memory address."""

    @wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        result = function(*args, **kwargs)
        return list(result) if isinstance(result, Iterator) else result

    return run


_ENVIRONMENT = ImmutableSandboxedEnvironment(undefined=StrictUndefined, finalize=_show, autoescape=False)
_ENVIRONMENT.filters = {name: _returning_lists(one) for name, one in _ENVIRONMENT.filters.items()}
_ENVIRONMENT.filters["tojson"] = _to_json
del _ENVIRONMENT.globals["lipsum"]  # a prompt with random text would never be found in the cache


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
    return _find_unsafe_access(source)


@cache
def _find_unsafe_access(source: str) -> str | None:
    """Fill a template with blanks, so that what the sandbox forbids is reported before any model is called."""
    try:
        _compile(source).render(dict.fromkeys(variables_of(source), ""))
    except SecurityError as error:
        return f"the template cannot be filled: {error}"
    except Exception:  # the template may need real values
        return None
    return None


def render(source: str, values: Mapping[str, Any]) -> str:
    try:
        return _compile(source).render(values).strip()
    except Exception as error:  # a template can call a value's methods, which may raise anything
        raise InputError(f"The template that starts {source[:60]!r} cannot be filled: {error}.") from None
