"""The content of a workbook that people fill in with labels."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .base import Scale
from .labels import RANDOM
from .records import Item
from .suite import Suite

CUT_MARK = "[Cut here: the whole text is too long for a cell.]"
CONTROL_PICTURES = {code: 0x2400 + code for code in range(32) if chr(code) not in "\t\n\r"}
_XML_REPLACEMENTS = CONTROL_PICTURES | dict.fromkeys((0xFFFE, 0xFFFF), 0xFFFD)  # XML has no place for these
_CELL_UNITS = 32_700  # of UTF-16, in which an emoji takes two. At the very limit, 32,767, LibreOffice drops some


@dataclass
class Briefing:
    """What the judges are shown of a case. An instruction only names the request and the response, as in [input]."""

    instructions: list[str] = field(default_factory=list)  # filled in with the other columns that they name
    is_custom: bool = False  # whether the user wrote any of them
    images: list[str] = field(default_factory=list)  # the URLs, in the order of their numbers
    axes: dict[str, Any] = field(default_factory=dict)
    expected: dict[str, Any] = field(default_factory=dict)
    reference: list[str] = field(default_factory=list)


class ReviewRow(NamedTuple):
    """One text to label. `cells` and the hidden `key` are by column, and every row has the same `cells`."""

    item: Item
    cells: dict[str, str]
    key: dict[str, str]
    images: list[str]  # their URLs


@dataclass
class Review:
    suite: Suite
    stage: str
    selection: str
    scales: dict[str, Scale]  # of the rubrics that people are asked about
    entries: list[str]  # the titles of the columns for the rater's name and comment
    rows: list[ReviewRow]
    n_left_out: int  # for being labelled already
    instructions: list[str]  # the judge's, where they are Saiten's own. Those that the user wrote are in the rows

    @property
    def is_blind(self) -> bool:
        return self.selection == RANDOM


def fit_to_cell(text: str) -> str:
    """Control characters become their pictures, and a text that is too long says where it is cut."""
    units = text.replace("\r\n", "\n").replace("\r", "\n").translate(_XML_REPLACEMENTS).encode("utf-16-le", "replace")
    if len(units) <= 2 * _CELL_UNITS:
        return units.decode("utf-16-le")
    return f"{units[: 2 * (_CELL_UNITS - len(CUT_MARK) - 1)].decode('utf-16-le', 'ignore')}\n{CUT_MARK}"
