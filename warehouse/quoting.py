"""Putting text into SQL where DuckDB takes no parameter, as in a view or an ATTACH."""


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"
