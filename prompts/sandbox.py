"""Jinja's sandbox, with a limit on the work that one filling may do.

Work is counted, not timed, so a template passes or fails alike on every machine. Each value that a template reads or
makes costs its size, which bounds whatever is linear. What can make far more than it is given is checked beforehand.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any

from jinja2 import Template, Undefined, nodes
from jinja2.exceptions import SecurityError
from jinja2.runtime import Context
from jinja2.sandbox import ImmutableSandboxedEnvironment
from jinja2.utils import Namespace
from jinja2.visitor import NodeTransformer

MAX_STEPS = 1_000_000
MAX_WIDTH = 9_999
MAX_NUMBER_BITS = 1024
_STEP = 50  # the characters that cost as much as one step

# The filters and methods whose cost is the size of their subject times that of an argument.
_MULTIPLYING = {
    *("center", "ljust", "rjust", "zfill", "expandtabs", "indent", "wordwrap", "tojson", "to_bytes", "round"),
    *("batch", "slice", "join", "translate", "trim", "strip", "lstrip", "rstrip"),
}
_WIDE_FIELD = re.compile(r"[%)][-+ #0]*(\d{0,4}\.)?(\d{5}|\*)|\{[^{}:]*:[^{}]{0,12}(\d{5}|\{)")

# Unset while a template is compiled, which stops Jinja from working out a filter on constants then.
_left: ContextVar[list[int]] = ContextVar("work_left")


@contextmanager
def limited_work() -> Iterator[None]:
    """The allowance for one filling."""
    token = _left.set([MAX_STEPS * _STEP])
    try:
        yield
    finally:
        _left.reset(token)


def _spend(cost: int) -> int:
    left = _left.get()
    left[0] -= cost
    if left[0] < 0:
        raise SecurityError(f"it takes over {MAX_STEPS:,} steps. Simplify its loops and macros")
    return cost


def _weigh(value: Any) -> int:
    """Spend a value's size, and return it. A part that is held twice counts twice, as it would be written twice."""
    size, waiting = _spend(_STEP), [value]
    while waiting:
        part = waiting.pop()
        if isinstance(part, str | bytes):
            size += _spend(len(part))
        elif isinstance(part, int):
            if part.bit_length() > MAX_NUMBER_BITS:
                raise SecurityError("a number is too large")
        elif isinstance(part, Namespace):
            waiting.append(object.__getattribute__(part, "__dict__"))
        elif isinstance(part, Collection) and not isinstance(part, Undefined):
            size += _spend(_STEP * len(part))
            if not isinstance(part, range):
                waiting += [*part, *part.values()] if isinstance(part, Mapping) else part
    return size


def _weighed(value: Any) -> Any:
    if type(value) is str:  # nearly every value, and this runs for each call to a model
        _spend(_STEP + len(value))
    else:
        _weigh(value)
    return value


def _check_growth(name: str, case: Any, arguments: Sequence[Any]) -> None:
    """Refuse a filter or a method before it fills the memory from one short line."""
    is_text = isinstance(case, str | bytes)
    if name == "replace":
        text = case if is_text else str(case)
        # Given by name, the old and the new text may come in either order.
        olds = [part if isinstance(part, type(text)) else str(part) for part in arguments[:2]]
        size = max((text.count(old) * len(new) for old, new in zip(olds, olds[::-1], strict=True)), default=0)  # pyright: ignore[reportArgumentType]
    elif name in ("format", "format_map", "%") and (is_text or name == "format"):
        text = str(case)
        if _WIDE_FIELD.search(text):
            raise SecurityError(f"a width in a format must be written out, and be at most {MAX_WIDTH:,}")
        size = (text.count("%") + text.count("{")) * _weigh(arguments)
    elif name in _MULTIPLYING:
        widths = [abs(part) for part in arguments if isinstance(part, int)]
        if max(widths, default=0) > MAX_WIDTH:
            raise SecurityError(f"a number given to {name} is over {MAX_WIDTH:,}")
        lengths = [len(part) for part in arguments if isinstance(part, str | bytes | list | tuple)]
        lengths += [_weigh(part) for part in arguments if isinstance(part, dict)]
        count = len(case) if is_text or (name == "join" and isinstance(case, list)) else _weigh(case)
        size = count * max([1, *widths, *lengths])
    else:
        return
    if size > MAX_STEPS * _STEP:
        raise SecurityError(f"the result of {name} may be too large")


def _metered(name: str, function: Callable[..., Any]) -> Callable[..., Any]:
    """A filter or a test that pays for itself, even where another, such as `map`, calls it."""
    first = int(hasattr(function, "jinja_pass_arg"))  # Jinja may pass a context before the subject

    @wraps(function)
    def run(*args: Any, **kwargs: Any) -> Any:
        case, *arguments = (*args[first:], *kwargs.values())
        _weigh(arguments)
        _check_growth(name, case, arguments)
        result = function(*args, **kwargs)
        return _weighed(list(result) if isinstance(result, Iterator) else result)

    return run


class _Meter(NodeTransformer):
    """Rewrites a template to pay for each value that it reads, and for each pass through a loop or a macro."""

    def generic_visit(self, node: nodes.Node, *args: Any, **kwargs: Any) -> nodes.Node:
        super().generic_visit(node)
        if isinstance(node, nodes.For | nodes.Macro | nodes.CallBlock | nodes.Block):
            texts = (getattr(part, "data", None) or getattr(part, "value", "") for part in node.find_all(nodes.Literal))
            cost = _STEP + sum(len(text) + 1 if isinstance(text, str) else 1 for text in texts)
            pay = _through("_spend", nodes.Const(cost))
            node.body.insert(0, nodes.ExprStmt(pay))
            if isinstance(node, nodes.For) and node.test:
                node.test = nodes.And(pay, node.test)
        if isinstance(node, nodes.CallBlock):
            node.call = node.call.node  # pyright: ignore[reportAttributeAccessIssue] (Jinja needs the bare call here)
        is_read = isinstance(node, nodes.Name | nodes.Getattr | nodes.Getitem) and node.ctx == "load"
        return _through("_weigh", node) if is_read or isinstance(node, nodes.Call) else node


def _through(name: str, node: nodes.Node) -> nodes.Filter:
    return nodes.Filter(node, name, [], [], None, None, lineno=node.lineno)


class Sandbox(ImmutableSandboxedEnvironment):
    """An environment whose templates come from `compile_metered`, and are filled under `limited_work`."""

    intercepted_binops = frozenset({"*", "**", "%"})

    def __init__(self, filters: Mapping[str, Callable[..., Any]], **options: Any) -> None:
        super().__init__(optimized=False, **options)
        del self.globals["lipsum"]
        self.tests = {name: _metered(name, test) for name, test in self.tests.items()}
        self.filters = {name: _metered(name, function) for name, function in {**self.filters, **filters}.items()}
        self.filters |= {"_weigh": _weighed, "_spend": lambda cost: _spend(abs(int(cost)))}

    def compile_metered(self, source: str) -> Template:
        tree = _Meter().visit(self.parse(source))
        return self.from_string(tree.set_environment(self).set_lineno(1))

    def call(self, context: Context, function: Any, /, *args: Any, **kwargs: Any) -> Any:  # pyright: ignore[reportIncompatibleMethodOverride]
        method = getattr(function, "__wrapped__", function)  # Jinja wraps str.format
        if hasattr(method, "__self__"):
            given = [value for key, value in kwargs.items() if key not in ("_loop_vars", "_block_vars")]
            _check_growth(method.__name__, method.__self__, [*args, *given])
        return super().call(context, function, *args, **kwargs)

    def call_binop(self, context: Context, operator: str, left: Any, right: Any) -> Any:
        if operator == "%":
            _check_growth(operator, left, [right])
        elif operator == "**":
            if abs(right) > 64:
                raise SecurityError("the result of ** is too large")
        else:
            for repeated, times in ((left, right), (right, left)):
                is_repeated = isinstance(repeated, str | bytes | list | tuple) and isinstance(times, int)
                if is_repeated and len(repeated) * times > MAX_STEPS * (_STEP if isinstance(repeated, str) else 1):
                    raise SecurityError("the result of * is too large")
        return _weighed(super().call_binop(context, operator, left, right))
