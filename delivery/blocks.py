"""What results are made of. A block is plain data, which the terminal, Markdown and HTML each render and escape."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Self
from urllib.parse import quote, urlencode

from ..schemas.comparison import ChangedResponse

Row = dict[str, Any]
_NUMERIC = re.compile(r"[-+$]?[\d,.]*%?( (to|of) [-+]?[\d,.]+%?)?")


@dataclass
class Sentence:
    """A paragraph. Any lines after its first are its causes. A terminal does not wrap one that is `verbatim`.

    The other tones are plain, lead, quiet, good, warning and bad.
    """

    text: str
    tone: str = "plain"

    def __bool__(self) -> bool:
        return bool(self.text)


@dataclass
class Bullets:
    lines: Sequence[str]
    tone: str = "quiet"
    links: Sequence[str] = ()  # one for each line, which only HTML shows

    def __bool__(self) -> bool:
        return bool(self.lines)


class Table:
    """A cell is given as a text, a count or None."""

    def __init__(self, header: Sequence[str], rows: Iterable[Iterable[str | int | None]]) -> None:
        self.header = header
        self.rows = [list(map(_format_cell, row)) for row in rows]
        self.is_numeric = [all(_NUMERIC.fullmatch(row[at]) for row in self.rows) for at in range(len(header))]

    @classmethod
    def of(cls, records: Iterable[Row]) -> Self:
        """From each row's cells by their titles. A column in which nothing is known is left out."""
        rows = list(records)
        known = {title for row in rows for title, cell in row.items() if _format_cell(cell) not in ("", "-")}
        header = [title for title in max(rows, key=len, default={}) if title in known]
        return cls(header, (map(row.get, header) for row in rows))

    def __bool__(self) -> bool:
        return bool(self.rows)


@dataclass
class ChartMark:
    """A value with its interval. `figure` is the value in words, and `hint` all that is known of it."""

    name: str
    value: float | None
    low: float | None = None
    high: float | None = None
    figure: str = ""
    hint: str = ""
    link: str | None = None
    note: str = ""
    series: int = 0
    x: float = 0
    size: int = 1
    is_muted: bool = False


@dataclass
class Chart:
    """Only HTML draws it, in report/web/charts.html, which says what each shape makes of the marks and the `keys`."""

    name: str
    shape: Literal["rows", "costs", "bubbles", "nights", "heat", "confusion"]
    title: str
    marks: Sequence[ChartMark]
    is_rate: bool = False
    x_title: str = ""
    keys: Sequence[Any] = ()
    has_diagonal: bool = False
    x_unit: str = "$"

    def __bool__(self) -> bool:
        return bool(self.extent)

    @property
    def extent(self) -> list[float]:
        return [value for mark in self.marks for value in (mark.value, mark.low, mark.high) if value is not None]


@dataclass
class ChangedCase:
    """A response beside the base's, with its two scores in words. Markdown quotes it, and HTML marks what changed."""

    example: ChangedResponse
    scores: str
    language: str = ""


class Section:
    """Blocks under a heading, which may be empty. A text is a plain sentence, and empty blocks are left out.

    A `note` is a quiet last sentence about the blocks, and is left out with them.
    """

    def __init__(
        self, title: str, *blocks: "Block | str | None", note: str = "", is_folded: bool = False, is_half: bool = False
    ) -> None:
        self.title = title
        self.blocks = [Sentence(block) if isinstance(block, str) else block for block in blocks if block]
        if note and self.blocks:
            self.blocks.append(Sentence(note, "quiet"))
        self.is_folded = is_folded
        self.is_half = is_half

    def __bool__(self) -> bool:
        return bool(self.blocks)


Block = Sentence | Bullets | Table | Chart | ChangedCase | Section


def responses_link(**filters: str) -> str:
    """The address of the list of responses, within a run's page."""
    return f"#responses?{urlencode(filters, quote_via=quote)}"


def _format_cell(cell: str | int | None) -> str:
    if cell is None:
        return "-"
    return cell if isinstance(cell, str) else f"{cell:,}"
