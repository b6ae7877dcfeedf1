"""The places where a query reads files."""

import glob
import re
from pathlib import Path, PurePath

from ...errors import InputError
from ...schemas.base import sql_literal
from .query_tree import Node, all_nodes, column_paths, parse_table

_FILE_FUNCTION = re.compile(r"read_\w+|parquet_\w+|sniff_csv|glob")
_READERS = {
    **dict.fromkeys((".csv", ".tsv"), "read_csv"),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), "read_json"),
    ".parquet": "read_parquet",
}
# DuckDB would guess each of these, and take a row that starts with # for a comment, or 'a' for a quoted cell.
_CSV_DIALECT = {"header": "true", "skip": "0", "comment": "''", "quote": "'\"'", "escape": "'\"'"}
# These options do not say how a file is split into cells, so Saiten's own reader can do that.
_CELL_OPTIONS = {
    *("all_varchar", "types", "dtypes", "column_types", "auto_type_candidates", "sample_size", "nullstr"),
    *("dateformat", "timestampformat", "union_by_name", "normalize_names", "hive_partitioning", "max_line_size"),
}


class FileCall:
    """A call such as read_csv('a.csv') in a query's tree, which it edits."""

    def __init__(self, node: Node, place: str, names_filename: bool) -> None:
        self.node = node
        function = node["function"]["function_name"].lower()
        first, *options = self._arguments = node["function"]["arguments"]
        is_list = first["expression"].get("function_name") == "list_value"
        paths = [part["expression"] for part in (first["expression"].get("arguments", []) if is_list else [first])]
        self.patterns = [
            path.get("literal", {}).get("text") or ".".join(path.get("column_names", [])) for path in paths
        ]
        if not all(self.patterns):
            raise InputError(
                f"{place}: {function} needs its path written out, as in {function}('logs/{{yesterday}}.jsonl'). "
                "It may be a glob or a list, but not a calculation."
            )
        self.given = dict(map(_read_option, options))
        self.is_csv = function in ("read_csv", "read_csv_auto")
        self.is_json = bool(re.fullmatch(r"read_(nd)?json(_auto)?", function))
        is_compressed = any(pattern.lower().endswith((".gz", ".zst")) for pattern in self.patterns)
        # Whether DuckDB reads a plain copy of each file.
        self.is_copied = self.is_csv and self.given.keys() <= _CELL_OPTIONS and not (is_compressed or names_filename)
        if self.is_csv and self.given.keys() & {"names", "column_names", "columns"} and "header" not in self.given:
            raise InputError(
                f"{place}: {function} names the columns, so the file's first row may be a header or data. Add "
                "header = true or header = false."
            )

    def point_at(self, files: list[Path]) -> None:
        """Left to itself, DuckDB reads "1.10" as 1.1, and drops a key that the first 20,480 rows of JSON lack."""
        paths = ", ".join(sql_literal(glob.escape(str(file))) for file in files)
        self._arguments[:1] = _parse_arguments(f"[{paths}]")
        if self.is_json:
            self.add_options({"sample_size": "-1"})
        if self.is_copied:
            self.add_options({"delim": "','"})
        if self.is_csv:
            quote = self.given.get("quote", {}).get("literal")
            self.add_options(_CSV_DIALECT | ({"escape": sql_literal(quote.get("text", ""))} if quote else {}))
            if self.given.keys().isdisjoint(("columns", "auto_type_candidates")):
                self.add_options({"all_varchar": "true"})

    def add_options(self, options: dict[str, str]) -> None:
        """Those that the query does not give itself."""
        for name, value in options.items():
            if name not in self.given:
                self._arguments += _parse_arguments(f'"{name}" = {value}')


def find_file_calls(tree: Node, place: str) -> list[FileCall]:
    """A path that stands for a table, as in `from 'a.csv'`, is first turned into a call."""
    names_filename = any(path[-1].lower() == "filename" for path in column_paths(tree))
    calls = []
    for node in list(all_nodes(tree)):
        if node.get("type") == "BASE_TABLE":
            _make_call(node, place)
        function = node["function"] if node.get("type") == "TABLE_FUNCTION" else {}
        if _FILE_FUNCTION.fullmatch(function.get("function_name", "").lower()) and function.get("arguments"):
            calls.append(FileCall(node, place, names_filename))
    return calls


def _make_call(table: Node, place: str) -> None:
    pattern = ".".join(table["qualified_name"]["path"])
    suffix = PurePath(pattern.lower().removesuffix(".gz").removesuffix(".zst")).suffix
    if suffix in _READERS:
        call = parse_table(f"{_READERS[suffix]}({sql_literal(pattern)}, union_by_name = true)")
        call["alias"] = PurePath(pattern).name.split(".")[0] or "file"
        call |= {key: table[key] for key in ("alias", "sample", "column_name_alias") if table.get(key)}
        table.clear()
        table.update(call)
    elif "." in table["table_name"]:
        raise InputError(
            f'{place}: a query reads CSV, TSV, JSON, JSON Lines and Parquet, and "{pattern}" has the suffix of none. '
            "Save it as one of them, or name its format, as in read_csv('FILE')."
        )


def _read_option(argument: Node) -> tuple[str, Node]:
    """`name = value` or `name := value`."""
    expression = argument["expression"]
    compared = expression.get("left", {}).get("column_names", [""])
    return (argument.get("name") or compared[0]).lower(), expression.get("right", expression)


def _parse_arguments(sql: str) -> list[Node]:
    return parse_table(f"read({sql})")["function"]["arguments"]
