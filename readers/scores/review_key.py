"""The hidden key of a review workbook's row, which the viewer's labels have too.

It holds the exact text, so a label needs neither the warehouse nor the visible cells, which a spreadsheet may truncate,
autocorrect or turn into numbers. Raters' saved work is in this format, so later versions must keep reading it.
"""

import base64
import re
import zlib
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import count, takewhile
from typing import Any, Literal

from pydantic import BaseModel

from ...limits import MAX_CELL_CHARS
from ...parsing.tool_calls import TOOL_COLUMNS
from ...parsing.values import as_id, as_text, is_empty
from ...schemas.base import Scale, hash_text
from ...schemas.messages import from_chat, to_chat
from ...schemas.records import Case, Item, input_id_of, response_id_of
from ..formats.workbook import KEY_COLUMN
from ..problems import BadRow

LABEL_KEY = "label_key"  # the viewer's column. Unlike a workbook's, it may be empty in a file's other rows
COPY_BACK = "Copy the scores into the workbook as `saiten review` wrote it, or remove the row"
_CONTEXT = (*TOOL_COLUMNS, "contexts", "turns", "goal")
_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]")
_VERSION = "k1."  # starts every cell, so that none looks like a number or a formula
_CELL_CHARS = 32_000
_MAX_BYTES = 16 * MAX_CELL_CHARS


class ReviewKey(BaseModel):
    """What a row is about, and how it was chosen. It names no system and holds no score."""

    stage: Literal["quality", "judge"]
    selection: str
    scenario: str
    language: str
    input: str
    context: dict[str, Any] = {}  # the tools, the expected calls, the passages and the turns
    response: str | None = None
    tool_calls: str | None = None
    contexts: list[str] | None = None
    messages: list[dict[str, Any]] | None = None
    ending: str | None = None
    state: str | None = None
    tools: str | None = None  # an environment's
    has_all_evidence: bool = False  # if false, the passages and the trace that the text came with are unknown
    item: str  # `tag` of the item id
    systems: list[str] = []  # `tag` of each system that gave this response
    scales: dict[str, Scale] = {}  # those that the rater was shown, by rubric, if they are known
    shown: dict[str, str] = {}  # by column, the digest of the cell as it was written

    @classmethod
    def of(
        cls, case: Case, systems: list[str], stage: Any, selection: str, scales: dict[str, Scale], shown: dict[str, str]
    ) -> "ReviewKey":
        """`shown` is the row's visible cells."""
        item = case.item
        text_id = case.words_id if stage == "judge" else input_id_of(item.input)
        return cls(
            stage=stage,
            selection=selection,
            scenario=item.scenario,
            language=item.language,
            input=item.input,
            context={name: item.context[name] for name in _CONTEXT if item.context.get(name) is not None},
            response=case.text,
            tool_calls=case.tool_calls,
            contexts=case.contexts,
            messages=to_chat(case.messages or [] if case.ending else case.trace) or None,
            ending=case.ending,
            state=case.state,
            tools=case.tools,
            has_all_evidence=True,
            item=tag(item.item_id, text_id),
            systems=sorted(tag(system, text_id) for system in systems),
            scales=scales,
            shown={column: digest(shown[column]) for column in ("input", "response") if column in shown},
        )

    @property
    def text_id(self) -> str:
        """What the tags are made with."""
        return (
            response_id_of(self.input, self.response, self.tool_calls)
            if self.stage == "judge"
            else input_id_of(self.input)
        )

    def to_case(self) -> Case:
        """What the rater saw, as an item from outside the project."""
        item = Item(input_id_of(self.input), self.scenario, self.language, self.input, dict(self.context))
        messages = from_chat(self.messages or []) or None
        case = Case(item, None, self.response, self.tool_calls, contexts=self.contexts, messages=messages)
        return replace(case, ending=self.ending, state=self.state, tools=self.tools)

    def to_cell(self) -> str:
        return _VERSION + base64.b64encode(zlib.compress(self.model_dump_json().encode())).decode()

    def to_cells(self) -> dict[str, str]:
        """By column. A long key goes on in review_key_2, review_key_3 and so on."""
        packed = self.to_cell().removeprefix(_VERSION)
        starts = range(0, len(packed), _CELL_CHARS)
        return {_column(part): _VERSION + packed[at : at + _CELL_CHARS] for part, at in enumerate(starts, 1)}


def tag(name: str, text_id: str) -> str:
    """A hash that hides a name. It differs from text to text, so that one system's rows cannot be picked out."""
    return hash_text(text_id, name)[:10]


def digest(cell: Any) -> str:
    """A hash of a cell's letters and digits, since a spreadsheet may change its spaces and quotes."""
    return hash_text("".join(filter(str.isalnum, (as_text(cell) or "")[:5000])))


def quote_formula(text: str) -> str:
    """A cell of the viewer's CSV file, with an apostrophe before what a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unquote_formula(cell: str) -> str:
    return cell.removeprefix("'") if _FORMULA.match(cell) else cell


def is_label_key(cell: Any) -> bool:
    """A user's own file may have a column of that name."""
    return isinstance(cell, str) and cell.startswith(_VERSION)


def read_key(values: dict[str, Any]) -> ReviewKey | None:
    """The key of a row that has one."""
    if is_label_key(values.get(LABEL_KEY)):
        cells = [values[LABEL_KEY].strip()]
        what = f'"{LABEL_KEY}"'
        fix = "Remove the row, and label the response again"
    elif is_empty(values.get(KEY_COLUMN)):
        return None
    else:
        cells = takewhile(bool, (as_id(values.get(_column(part))) or "" for part in count(1)))
        what = f'hidden "{KEY_COLUMN}"'
        fix = COPY_BACK
    with suppress(ValueError, zlib.error):
        return _unpack(*cells)
    raise BadRow(f"its {what} is damaged, so the text that was scored is unknown. {fix}.")


@lru_cache(maxsize=2**14)  # a reader asks for a row's key several times, and the viewer again after each label
def _unpack(*cells: str) -> ReviewKey:
    packed = base64.b64decode("".join(cell.removeprefix(_VERSION) for cell in cells), validate=True)
    unpacker = zlib.decompressobj()
    content = unpacker.decompress(packed, _MAX_BYTES)
    if not unpacker.eof:
        raise ValueError("cut short or too long")
    return ReviewKey.model_validate_json(content)


def _column(part: int) -> str:
    return KEY_COLUMN if part == 1 else f"{KEY_COLUMN}_{part}"
