"""Checking that the rows of a returned review workbook still match their hidden keys."""

from collections import defaultdict

from ...parsing.values import as_text
from ...schemas.review import CONTROL_PICTURES, CUT_MARK
from ..formats.workbook import KEY_COLUMN
from ..problems import BadRow, Problems
from ..rows import Row
from .review_key import COPY_BACK, LABEL_KEY, ReviewKey, digest, read_key

NOTES_COLUMN = "judge_notes"
REVIEW_COLUMNS = (
    KEY_COLUMN,
    LABEL_KEY,
    NOTES_COLUMN,
    "base_response",
    "reference",
    "expected",
    "axes",
    "passages",
    "trace",
    "goal",
    "ended_by",
    "changes",
    "judge_instruction",
    "suite",
)
TURN_MARK = "▶ "  # before each role of a conversation
_PICTURES = frozenset(map(chr, CONTROL_PICTURES.values()))


class ReviewRows:
    """One stage's rows, whether they come from a review workbook or not."""

    def __init__(self, stage: str, problems: Problems) -> None:
        self._stage = stage
        self._problems = problems
        self._written: set[tuple[str, str, str]] = set()  # each cell's file, column and digest
        self._altered: list[tuple[Row, list[tuple[str, str, str]]]] = []

    @property
    def n_altered(self) -> int:
        return len(self._altered)

    def key_of(self, row: Row) -> ReviewKey | None:
        key = read_key(row.values)
        if key is None:
            return None
        if key.stage != self._stage:
            what, section = ("items", "quality") if key.stage == "quality" else ("responses", "judging")
            raise BadRow(f"this workbook scores {what}. Name it under {section}.labels.")
        self._written.update((row.file, column, written) for column, written in key.shown.items())
        return key

    def check_scored(self, row: Row, key: ReviewKey | None) -> None:
        """Check a row that has scores. Without a key its visible cells are used, so they must hold the exact text."""
        if key is None:
            if _needs_key(row):
                raise BadRow(
                    f'is from a review workbook, but has lost its hidden "{KEY_COLUMN}", which says what was scored. '
                    f"{COPY_BACK}."
                )
            return
        cells = [(row.file, column, digest(row.values[column])) for column in key.shown if column in row.values]
        altered = [cell for cell in cells if cell[2] != key.shown[cell[1]]]
        if altered:
            self._altered.append((row, altered))

    def finish(self) -> None:
        """One cell that holds another row's text may be a rater's correction. Several mean a partial sort."""
        moved: dict[str, list[Row]] = defaultdict(list)
        for row, cells in self._altered:
            self._problems.note(row, "its text was changed in the sheet. The scores count for the text as it was sent.")
            if self._written.intersection(cells):
                moved[row.file].append(row)
        for row in (row for rows in moved.values() if len(rows) > 1 for row in rows):
            self._problems.refuse(
                row,
                "shows another row's text, as when only some columns are sorted. Undo that sort, and sort whole rows.",
            )


def _needs_key(row: Row) -> bool:
    texts = [as_text(row.values.get(column)) or "" for column in ("input", "response")]
    if {KEY_COLUMN, NOTES_COLUMN} & row.values.keys() or any(CUT_MARK in text for text in texts):
        return True
    is_reformatted = texts[0].startswith(TURN_MARK) or not _PICTURES.isdisjoint("".join(texts))
    return is_reformatted and {"rater", "comment"} <= row.values.keys()
