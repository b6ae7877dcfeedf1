"""A source's `columns` and `values`: from rows under the user's names to rows under Saiten's."""

import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

from jmespath.exceptions import JMESPathError, JMESPathTypeError

from ..errors import InputError, suggest
from ..limits import MAX_COLUMNS
from ..parsing.values import as_json, as_text, is_empty
from ..schemas.column_names import normalise_name
from ..schemas.source import FileSource
from .expressions import Expression, as_expression, list_paths
from .formats.headers import ExpectedHeader, RawRow, Record, is_column_title

Note = Callable[[str, str], None]  # takes a place and a message

# A file of items may hold these too. However they are spelt there, they must not pass for context.
_ANSWER_COLUMNS = ("system", "response", "tool_calls", "reasoning")
_ESSENTIAL_TEXTS = ("item_id", "input", "response")
_MAX_PLANS = 1024  # rows may each have keys of their own, and memory must not grow with them


class _Plan(NamedTuple):
    """How to read the rows that have one list of titles."""

    titles: dict[str, str]  # of the columns that are copied, by Saiten's names
    expressions: dict[str, Expression]  # of those that are computed
    operands: list[tuple[str, str, bool]]  # the name that an expression uses, its title, and whether to decode it
    is_unchanged: bool  # whether each column stays as it is, under its own name


class ColumnMapping:
    """Maps the tables of one source, whether they come from files, a query or memory.

    A header that matches a name in `known`, ignoring case and spacing, comes back as that name. A column whose name
    `columns` gives to another gets the suffix "_original".
    """

    def __init__(self, source: FileSource, known: Collection[str], note: Note) -> None:
        self.source = source
        self.note = note
        self.known = set(known)
        self._by_normalised = {normalise_name(name): name for name in sorted(known, reverse=True)}
        self.columns = {self.standard_name(ours): theirs for ours, theirs in source.columns.items()}
        self._places = {self.standard_name(ours): source.place("columns", ours) for ours in source.columns}
        self._values = {
            self.standard_name(column): {_normalise_value(theirs): ours for theirs, ours in pairs.items()} | pairs
            for column, pairs in source.values.items()
        }
        self._by_normalised = {
            normalise_name(name): name for name in [*self.columns, *self._values]
        } | self._by_normalised
        self._spellings = {normalise_name(name): [name] for name in _ANSWER_COLUMNS}
        self._expressions = {ours: found for ours, text in self.columns.items() if (found := as_expression(text))}
        self._unmatched: dict[str, str] = dict.fromkeys(self._expressions, "")  # each with the paths of its first row

    def standard_name(self, title: str) -> str:
        return title if title in self.known else self._by_normalised.get(normalise_name(title), title)

    def expected_header(self) -> ExpectedHeader:
        read = [*self.columns.values(), *(name for found in self._expressions.values() for name in found.columns)]
        required = (theirs for ours, theirs in self.columns.items() if ours not in self._expressions)
        known = frozenset(map(normalise_name, [*self._by_normalised, *read])) - {""}
        return ExpectedHeader(known, frozenset(map(normalise_name, required)))

    def apply(self, name: str, rows: Iterable[RawRow | Record]) -> Iterator[Record]:
        """The rows of one table that are not empty. It is either objects, or a header and then lists of cells."""
        prefix = name + self.source.row_separator
        header = None
        plans: dict[tuple[str, ...], _Plan] = {}
        seen: dict[str, None] = {}
        for line, cells in rows:
            if header is None and not isinstance(cells, dict):
                header = tuple((as_text(cell) or "").strip() for cell in cells)
                where = prefix + str(line) if line else name
                self._require_columns(header, where)
                plans[header] = self._plan(header, where)
                continue
            titles = header or tuple(cells)
            if titles not in plans:
                if len(plans) == _MAX_PLANS:
                    plans.clear()
                seen |= dict.fromkeys(titles)
                plans[titles] = self._plan(titles, f"{prefix}{line}")
            row = cells if isinstance(cells, dict) else dict(zip_longest(titles, cells[: len(titles)]))
            values = self._map_row(row, plans[titles], prefix, line)
            if not all(map(is_empty, values.values())):
                yield line, values
        if seen:  # a key may be missing from some objects, but not from all
            self._require_columns(list(seen), name)

    def finish(self) -> None:
        """Refuse an expression that matched nothing in any row. A day's log may well lack an optional field."""
        for column, paths in self._unmatched.items():
            message = f"{self.columns[column]} matches nothing in any row. {paths}"
            if paths and self.source.is_log and column not in (*_ESSENTIAL_TEXTS, "messages"):
                self.note(self._places[column], message)
            elif paths:
                raise InputError(f"{self._places[column]}: {message}")

    def _map_row(self, row: dict[str, Any], plan: _Plan, prefix: str, line: int) -> dict[str, Any]:
        values = row if plan.is_unchanged else {ours: row.get(title) for ours, title in plan.titles.items()}
        # A constant must not make a record of an empty row.
        if plan.expressions and not all(is_empty(cell) for title, cell in row.items() if is_column_title(title)):
            operands = {
                key: as_json(row.get(title)) if opens else row.get(title) for key, title, opens in plan.operands
            }
            self._compute(values, plan, row | operands, f"{prefix}{line}")
        for column, pairs in self._values.items():
            text = as_text(values.get(column))
            if text is not None:
                values[column] = pairs.get(text, pairs.get(_normalise_value(text), values[column]))
        return values

    def _compute(self, values: dict[str, Any], plan: _Plan, row: dict[str, Any], where: str) -> None:
        for column, expression in plan.expressions.items():
            value = self._search(column, expression, row, where)
            if value not in (None, []):
                self._unmatched.pop(column, None)
            elif self._unmatched.get(column) == "":
                paths = list_paths({name: row[name] for name in expression.columns if name in row})
                self._unmatched[column] = f"At {where}, the paths are: {paths or list_paths(row)}."
            if value is None and self.source.is_log:  # a request with no response is a failure, not an empty answer
                continue
            values[column] = value
            if value is None and column == "response" and not any(map(values.get, ("failure", "error", "tool_calls"))):
                self.note(where, f"{self.columns[column]} matches nothing, so the response is empty.")

    def _search(self, column: str, expression: Expression, row: dict[str, Any], where: str) -> Any:
        """A log's line may lack a part. One with no input is skipped, and one with no response is a failure."""
        try:
            return expression.search(row)
        except (ValueError, TypeError, OverflowError) as error:
            text = self.columns[column]
            is_absent = isinstance(error, JMESPathTypeError) and error.current_value is None
            if not (self.source.is_log and (is_absent or column in _ESSENTIAL_TEXTS)):
                raise InputError(f"{self._places[column]}: {text} fails on {where}. {str(error)[:300]}.") from None
            return self.note(where, f"{text} fails on this line, which is left with no {column}.")

    def _plan(self, titles: Sequence[str], where: str) -> _Plan:
        if len(titles) > MAX_COLUMNS:
            raise InputError(f"{where}: there are more columns than the limit of {MAX_COLUMNS:,}.")
        mapped = {ours: _find_titles(theirs, titles) for ours, theirs in self.columns.items()}
        expressions = {}
        for ours, expression in self._expressions.items():
            if mapped[ours]:  # a real column has the expression's text as its name
                self._unmatched.pop(ours, None)
            else:
                expressions[ours] = expression
        # The last of a column's entries counts, and decodes it if any expression looks inside.
        read = sorted(pair for expression in expressions.values() for pair in expression.columns.items())
        operands = [(key, title, opens) for key, opens in read for title in _find_titles(key, titles)[:1]]
        # Like a column that is mapped, one that an expression reads is used up: it may hold the answer key.
        used_up = {title for _, title, _ in operands}
        copied: dict[str, str] = {}
        for title in titles:
            names = [ours for ours, found in mapped.items() if title in found]
            if not names and is_column_title(title.strip()):
                name = self._name_unmapped(title.strip(), titles)
                names = [name] if title not in used_up or name in self.known else []
            for name in names:
                if name in copied:
                    raise InputError(
                        f'{where}: the columns "{copied[name]}" and "{title}" are both "{name}". Rename or remove one.'
                    )
                copied[name] = title
        is_unchanged = list(copied) == list(copied.values()) == list(titles) and not expressions
        return _Plan(copied, expressions, operands, is_unchanged)

    def _name_unmapped(self, title: str, titles: Sequence[str]) -> str:
        """Saiten's name for a column, or else its first spelling, so that "Topic" and "topic" are one column."""
        normalised = normalise_name(title)
        spellings = self._spellings.setdefault(normalised, [title])
        if title not in spellings and list(map(normalise_name, titles)).count(normalised) > 1:
            spellings.append(title)  # side by side, they are two columns
        usual = title if title in spellings else spellings[0]
        if normalised in self._by_normalised:
            usual = self.standard_name(title)
        name = usual
        while name in self.columns or (name != usual and name in titles):
            name += "_original"
        return name

    def _require_columns(self, header: Sequence[str], where: str) -> None:
        """Refuse a header that lacks a column which `columns` or `values` names."""
        titles = [title for title in header if title]
        for ours, theirs in self.columns.items():
            operands = self._expressions[ours].columns if ours in self._expressions else [theirs]
            if operands and not any(_find_titles(name, titles) for name in (theirs, *operands)):
                cause = self._explain_absent(ours, next(iter(operands)), titles)
                raise InputError(f"{where}: {cause}\nIt is set at {self._places[ours]}.")
        for column in self._values:
            if column not in self.columns and not _find_titles(column, titles):
                hint = suggest(column, [*self.columns, *titles])
                raise InputError(f'{where}: `values` is given for "{column}", but there is no such column. {hint}')

    def _explain_absent(self, ours: str, column: str, titles: list[str]) -> str:
        if _find_titles(ours, titles) and normalise_name(column) in self._by_normalised:
            return f"`columns` is the wrong way round. Saiten's name comes first: {{{column}: {ours}}}."
        message = f'`columns` takes {ours} from "{column}", but there is no such column. {suggest(column, titles)}'
        try:
            Expression(self.columns[ours])
        except (JMESPathError, RecursionError) as error:
            cause = str(error).partition("\n")[0].removesuffix(", for expression:").rstrip(":.")
            return f"{message}\nNor is it a JMESPath expression ({cause})."
        return message if "Did you" in message else f"{message} For a constant, write \"'{column}'\"."


def _find_titles(name: str, titles: Sequence[str]) -> list[str]:
    """The titles that a name means. An exact match wins over a normalised one."""
    exact = [title for title in titles if title.strip() == name.strip()]
    return exact or [title for title in titles if title and normalise_name(title) == normalise_name(name)]


def _normalise_value(value: str) -> str:
    """Unlike `normalise_name`, this keeps hyphens: "-1" is not "1"."""
    return unicodedata.normalize("NFKC", value).strip().casefold()
