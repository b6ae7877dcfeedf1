"""The columns that a Python check reads, found in its source without running it."""

import ast
import gc
import inspect
import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from importlib.machinery import PathFinder
from operator import attrgetter, itemgetter
from pathlib import Path
from types import FunctionType
from typing import Any

from ...parsing.function_parts import walk

Function = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

# These parts of a case are the question or the response, so a key inside them is no column of the item.
_NOT_COLUMNS = {
    *("item_id", "scenario", "language", "input", "contexts", "tools", "turns", "system"),
    *("response", "tool_calls", "messages", "cost_usd", "latency_ms"),
}
_MOST_STEPS_TO_A_NAME = 6  # from a function to a column's name. A text that lies deeper is data


def find_columns_read(target: str, folder: Path) -> frozenset[str]:
    """The last key of each lookup such as case["amount"] or case.get("order")["total"] in `module:function`.

    It follows the case into other functions of the project. Where a key is computed, as in case[name], any text in
    those functions or in the constants that they use may be one. A target that cannot be found reads nothing here, and
    is reported when it is imported.
    """
    module, _, name = target.rpartition(":")
    reads = _Reads(folder)
    reads.load(module)
    for function in reads.functions(name):
        reads.follow(function, frozenset(_parameters(function)[:1]))
    return frozenset(reads.keys | _with_pieces(reads.texts if reads.computes_keys else set())) - _NOT_COLUMNS


def find_columns_read_by(function: Callable[..., Any]) -> frozenset[str]:
    """The same for a function in memory. Without its source, any text in its code or variables may be a column."""
    reads = _Reads(Path())
    texts = set()
    nodes = []
    for place, value, is_open in walk([function], with_written=False):
        if isinstance(value, itemgetter | attrgetter):
            value = repr(gc.get_referents(value))
            texts.update(value.split("'"))
        elif isinstance(value, str) and len(place) <= _MOST_STEPS_TO_A_NAME:
            texts.add(value)
        elif isinstance(value, FunctionType) and is_open:
            nodes.append(_find_source(value))
            for name in {str(place[-1]).rpartition(".")[2], value.__name__} if nodes[-1] else ():
                reads.definitions[name].append(nodes[-1])
    case = next(iter(inspect.signature(function).parameters))
    takers = [node for node in nodes if node and case in _parameters(node)]
    for node in takers:
        reads.follow(node, frozenset([case]))
    is_unknown = reads.computes_keys or not takers or None in nodes
    return frozenset(reads.keys | _with_pieces(texts | reads.texts if is_unknown else set())) - _NOT_COLUMNS


def _with_pieces(texts: set[str]) -> set[str]:
    """A name may also be built from a text, as from "gold_{}". Such a piece ends in a star."""
    return texts | {f"{piece}*" for text in texts - _NOT_COLUMNS for piece in re.split(r"\{\w*\}|%[sd]", text)}


def _find_source(function: FunctionType) -> Function | None:
    """The innermost function in its file or cell whose body holds all of its code."""
    code = function.__code__
    spans = [(line, start) for line, _, start, end in code.co_positions() if line and start and start != end]
    with suppress(OSError, SyntaxError, ValueError):
        tree = ast.parse("".join(inspect.findsource(code)[0]))
        candidates = [
            node
            for node in ast.walk(tree)
            if isinstance(node, Function)
            and getattr(node, "name", "<lambda>") == code.co_name
            and (node.lineno, node.col_offset) <= max(spans) <= (node.end_lineno, node.end_col_offset)
        ]
        return next(reversed(candidates), None)
    return None


class _Reads:
    """What the functions of a module, and of the project's modules that it imports, read of a case."""

    def __init__(self, folder: Path) -> None:
        self.keys = set[str]()
        self.texts = set[str]()
        self.computes_keys = False
        self._folder = folder
        self.definitions: dict[str, list[ast.AST]] = defaultdict(list)  # of functions and constants, by name
        self._seen = set[object]()

    def load(self, module: str) -> None:
        *packages, name = module.split(".")
        spec = PathFinder.find_spec(name, [str(self._folder.joinpath(*packages))])
        if not (spec and spec.origin and self._is_new(spec.origin)):
            return
        try:
            nodes = list(ast.walk(ast.parse(Path(spec.origin).read_bytes())))
        except (OSError, SyntaxError, ValueError):
            return
        package = [*packages, name] if spec.submodule_search_locations else packages
        imported = []
        for node in nodes:
            match node:
                case ast.FunctionDef() | ast.AsyncFunctionDef():
                    self.definitions[node.name].append(node)
                case ast.Assign(targets=[target, *_], value=value) | ast.AnnAssign(target=target, value=value) if value:
                    self.definitions[ast.unparse(target)].append(value)
                case ast.Import():
                    imported += [alias.name for alias in node.names]
                case ast.ImportFrom():
                    parent = package[: len(package) + 1 - node.level] if node.level else []
                    owner = [*parent, node.module] if node.module else parent
                    imported += [".".join(owner), *(".".join([*owner, alias.name]) for alias in node.names)]
        for other in imported:
            self.load(other)

    def functions(self, dotted_name: str) -> list[Function]:
        return [node for node in self.definitions[dotted_name.rpartition(".")[2]] if isinstance(node, Function)]

    def follow(self, function: Function, cases: frozenset[str]) -> None:
        """`cases` are the parameters that hold the case."""
        if not (cases and self._is_new((function, cases))):
            return
        nodes = list(ast.walk(function))
        for node in nodes:
            if isinstance(node, ast.Assign) and _keys_from(cases, node.value) == []:
                cases = cases.union(map(ast.unparse, node.targets))
        opened = {lookup[0] for lookup in map(_as_lookup, nodes) if lookup and lookup[1]}
        for node in nodes:
            keys = _keys_from(cases, node)
            if keys and keys[0] not in _NOT_COLUMNS:
                self.computes_keys |= None in keys
                self.keys.update(filter(None, keys[-1:] if node not in opened else ()))
            if isinstance(node, ast.Call):
                self._follow_call(node, cases)
        self._collect_texts(function)

    def _follow_call(self, call: ast.Call, cases: frozenset[str]) -> None:
        keywords = {keyword.arg for keyword in call.keywords if _keys_from(cases, keyword.value) == []}
        functions = self.functions(ast.unparse(call.func))
        is_passed = keywords or any(_keys_from(cases, given) == [] for given in call.args)
        self.computes_keys |= ast.unparse(call.func).removesuffix(".items") in cases
        if is_passed and not functions and ast.unparse(call.func) not in ("dict", "print"):
            self.computes_keys = True  # code that cannot be followed may look up anything
        for function in functions:
            parameters = _parameters(function)
            arguments = zip(parameters, call.args, strict=False)
            passed = keywords | {name for name, given in arguments if _keys_from(cases, given) == []}
            if None in keywords:  # f(**case)
                self.keys.update(parameters)
                passed.add(function.args.kwarg and function.args.kwarg.arg)
            self.follow(function, frozenset(filter(None, passed)))

    def _collect_texts(self, tree: ast.AST) -> None:
        """Its texts and those of the constants that it names, but for the keys of plain lookups and of a result."""
        nodes = list(ast.walk(tree))
        plain = {lookup[1] for lookup in map(_as_lookup, nodes) if lookup} | {"score", "reason"}
        for node in nodes:
            match node:
                case ast.Constant(value=str(text)) if text not in plain:
                    self.texts.add(text)
                case ast.Name(id=name) | ast.Attribute(attr=name):
                    for value in self.definitions[name]:
                        if not isinstance(value, Function) and self._is_new(value):
                            self._collect_texts(value)

    def _is_new(self, thing: object) -> bool:
        is_new = thing not in self._seen
        self._seen.add(thing)
        return is_new


def _parameters(function: Function) -> list[str]:
    arguments = (*function.args.posonlyargs, *function.args.args, *function.args.kwonlyargs)
    return [argument.arg for argument in arguments if argument.arg not in ("self", "cls")]


def _keys_from(cases: frozenset[str], node: ast.AST) -> list[str | None] | None:
    """The keys that lead from the case to an expression, with None for a computed one. None if it is no such lookup."""
    match node:
        case ast.Name(id=name):
            return [] if name in cases else None
        case ast.Call(func=ast.Name(id="dict"), args=[copy]) | ast.Call(func=ast.Attribute(value=copy, attr="copy")):
            return _keys_from(cases, copy)
    lookup = _as_lookup(node)
    keys = lookup and _keys_from(cases, lookup[0])
    return None if keys is None or not lookup else [*keys, lookup[1]]


def _as_lookup(node: ast.AST) -> tuple[ast.AST, str | None] | None:
    """The object and the key of x["key"] or x.get("key"). The key is None if it is computed. An index is no lookup."""
    match node:
        case (
            ast.Subscript(value=owner, slice=key)
            | ast.Call(func=ast.Attribute(value=owner, attr="get"), args=[key, *_])
        ):
            if not isinstance(key, ast.Constant | ast.Slice):
                return owner, None
            if isinstance(key, ast.Constant) and isinstance(key.value, str):
                return owner, key.value
    return None
