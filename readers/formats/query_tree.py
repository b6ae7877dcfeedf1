"""A query as DuckDB's own syntax tree, and back."""

import json
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

import duckdb

Node = dict[str, Any]


def parse_query(sql: str) -> Node:
    """A new tree, which may be edited. If the text is no query, the tree has an "error"."""
    return json.loads(_call("json_serialize_sql(?, skip_empty := true)", sql))


def parse_table(sql: str) -> Node:
    return parse_query(f"from {sql}")["statements"][0]["node"]["from_table"]


def write_query(tree: Node) -> str:
    return _call("json_deserialize_sql(?)", json.dumps(tree))


def select_from(table: Node) -> str:
    tree = parse_query("from anything")
    tree["statements"][0]["node"]["from_table"] = table
    return write_query(tree)


def add_cast(expression: Node, function: str, kind: str) -> None:
    """Wrap an expression where it stands."""
    [cast] = parse_query(f"select {function}(0 as {kind})")["statements"][0]["node"]["select_list"]
    cast |= {"child": expression | {"alias": ""}, "alias": expression.get("alias", "")}
    expression.clear()
    expression.update(cast)


def all_nodes(tree: Any) -> Iterator[Node]:
    if isinstance(tree, dict):
        yield tree
    for child in tree.values() if isinstance(tree, dict) else tree if isinstance(tree, list) else ():
        yield from all_nodes(child)


def column_paths(tree: Any) -> list[list[str]]:
    """Each column that is named, with any table before it and any keys after it."""
    return [node["column_names"] for node in all_nodes(tree) if node.get("class") == "COLUMN_REF"]


@cache
def _open_parser() -> duckdb.DuckDBPyConnection:
    return duckdb.connect(config={"threads": 1})


@lru_cache(maxsize=256)
def _call(function: str, text: str) -> str:
    with _open_parser().cursor() as cursor:
        return cursor.execute(f"select {function}", [text]).fetchall()[0][0]
