"""The viewer's labels, as rows of an ordinary labels file."""

import json
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import InputError
from ...limits import MAX_CELL_CHARS
from ...parsing.values import as_id, as_text, is_empty
from ...readers.paths import display_name
from ...readers.problems import BadRow
from ...readers.project import VIEWER_LABELS, Project, names_file, takes_viewer_labels
from ...readers.scores.review_key import LABEL_KEY, ReviewKey, is_label_key, read_key
from ...readers.scores.score_cells import convert_score, read_score
from ...readers.scores.score_rows import LABEL_COLUMNS
from ...readers.scores.viewer_rows import cells_by_rubric, is_of_other_suite, refuse_renamed, suite_cell
from ...schemas.base import Scale
from ...schemas.column_names import normalise_name
from ...schemas.images import without_images
from ...schemas.records import readable_input
from ...schemas.review import fit_to_cell
from ...schemas.suite import OVERALL
from ...tasks.review.cells import TextToLabel
from .table_file import StoredRow, TableFile, locked, refusal

VIEWED = "viewed"  # the selection of a label that was made with the judge's score in sight
_MET = "{} (criteria)"  # the column of those that were ticked, as JSON
_SIDES = (f"{LABEL_KEY}_a", f"{LABEL_KEY}_b")
# Empty cells in these columns would change how a user's own rows are read, so they are never added beside such rows.
_FOR_READING = {"item_id", "input", *(name + side for name in ("system", "response") for side in ("", "_a", "_b"))}


class LabelId(NamedTuple):
    """A later label with the same id corrects the earlier one."""

    rater: str
    selection: str
    texts: tuple[str, ...]  # the response_id, or those of A and B


class _KeyFacts(NamedTuple):
    selection: str
    response_id: str
    scales: dict[str, Scale]


@dataclass
class SavedLabel:
    """What one rater said of one response, or of a pair."""

    scores: dict[str, float] = field(default_factory=dict)
    winner: str | None = None
    comment: str = ""
    met: dict[str, list[str]] = field(default_factory=dict)  # by checklist, the criteria that were ticked


class LabelFile:
    """Every call reads the file anew, since another tab, another server or an editor may have changed it."""

    def __init__(self, path: Path, project: Project) -> None:
        self.path = path.absolute()
        self._project = project
        self._last_read: TableFile | None = None
        self.raters: set[str] = set()  # the names in the rows that `read` has seen
        self.name = display_name(self.path, project.base_dir)
        self._scales = project.label_suite("judge").scales("judge")
        names = [name for rubric in project.suite.rubrics.values() for name in (rubric.name or {}).values()]
        self._score_columns = {normalise_name(name) for name in (*self._scales, *names, "score", "winner")}

    def is_in_project(self) -> bool:
        """Whether a run reads it. Raises InputError if the project would not read our rows as labels."""
        settings = self._project.settings
        is_named = False
        for place, _, source in settings.sources():
            if not names_file(source, self.path, self._project.base_dir):
                continue
            if place != ("judging", "labels"):
                raise refusal(self.path, f"the project reads it under `{place[0]}`, and not as labels of responses")
            if source.columns or source.values or source.encoding or source.lines:
                raise refusal(self.path, "the project maps its columns, its values or its encoding")
            is_named = True
        return is_named or (self.name == VIEWER_LABELS and takes_viewer_labels(settings))

    def read(self) -> dict[LabelId, SavedLabel]:
        """The labels that the viewer made. Raises InputError if it could not add one."""
        labels: dict[LabelId, SavedLabel] = {}
        with self._explained():
            self._last_read = self._open()
            for row in self._last_read.rows:
                self.raters.add(as_id(row.values.get("rater")) or "")
                label_id = self._id_of(row)
                if label_id:
                    self._add(labels.setdefault(label_id, SavedLabel()), row)
        return labels

    def save(
        self, label_id: LabelId, texts: list[TextToLabel], change: Mapping[str, Any], rubrics: list[str]
    ) -> SavedLabel:
        """Apply `change`, which may hold scores, a winner and a comment. A score of None removes that score.

        The label is on the disk when this returns. `rubrics` are the columns that the row has even while unscored.
        """
        with self._explained(), locked(self.path):
            table = self._last_read if self._last_read and self._last_read.is_current else self._open()
            self._last_read = None  # its rows are about to change
            places = [at for at, row in enumerate(table.rows) if self._id_of(row) == label_id]
            label = SavedLabel()
            for at in places:
                self._add(label, table.rows[at])
            is_any_kept = bool(label.scores.keys() - change.get("scores", {}).keys())
            scores = label.scores | change.get("scores", {})
            label.scores = {code: score for code, score in scores.items() if score is not None}
            ticks = {code: met for code, met in label.met.items() if code not in change.get("scores", {})}
            label.met = ticks | change.get("met", {})
            label.winner = change.get("winner", label.winner)
            label.comment = fit_to_cell(change.get("comment", label.comment)).strip()
            # Whatever else the user wrote in the old row stays, such as a column of their own.
            old = table.rows[places[0]].values if places else {}
            answers = {*self._scales, *map(_MET.format, self._scales)}
            kept = {name: None if name in answers else value for name, value in old.items()}
            verdicts = self._verdict_cells(table, label, rubrics) if len(texts) == 1 else [{"winner": label.winner}]
            about = {"rater": label_id.rater, "selection": label_id.selection, "comment": label.comment}
            about |= {_MET.format(code): as_text(met) for code, met in label.met.items()}
            names, shown = self._text_cells(table, label_id.selection, texts)
            if is_any_kept and not _open_key(old[LABEL_KEY]).scales:
                shown[LABEL_KEY] = old[LABEL_KEY]  # a new key would claim that these scores are on known scales
            start = places[0] if places else len(table.rows)
            table.rows = [row for at, row in enumerate(table.rows) if at not in places]
            table.rows[start:start] = [StoredRow(kept | names | cells | about | shown) for cells in verdicts]
            table.write()
        return label

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise refusal(self.path, str(error.strerror or error).lower()) from None

    def _open(self) -> TableFile:
        self.is_in_project()
        folder = self.path.resolve().parent
        if not folder.is_dir():
            raise refusal(self.path, "its folder does not exist")
        if not all(os.access(place, os.W_OK) for place in (folder, self.path) if place.exists()):
            raise refusal(self.path, "it or its folder is read-only")
        table = TableFile(self.path, [*self._scales, *LABEL_COLUMNS])
        for row in table.rows:
            is_ours = is_label_key(row.values.get(LABEL_KEY))
            if not is_ours and self._score_columns.isdisjoint(map(normalise_name, row.values)):
                raise refusal(self.path, "this row is not a label, since it has no score and no winner", row.line)
        if "score" in table.columns and "rubric" not in table.columns and "score" not in self._scales:
            raise refusal(self.path, 'it has a "score" column, and no "rubric" column to say what is scored')
        return table

    def _id_of(self, row: StoredRow) -> LabelId | None:
        """None for a row that the viewer did not write, or wrote for another suite."""
        try:
            found = [_open_key(row.values[name]) for name in (LABEL_KEY, *_SIDES) if is_label_key(row.values.get(name))]
            if not found or ("suite" in row.values and is_of_other_suite(self._project, row.values, found[0].scales)):
                return None
            if found[0].scales.keys() - self._scales.keys():
                refuse_renamed(self._project.suite.rubrics, row.values, found[0].scales)
        except BadRow as problem:
            raise InputError(f"{self.path}:{row.line}: {problem}") from None
        rater = as_id(row.values.get("rater")) or ""
        return LabelId(rater, found[0].selection, tuple(key.response_id for key in found))

    def _add(self, label: SavedLabel, row: StoredRow) -> None:
        values = row.values
        label.comment = as_text(values.get("comment")) or label.comment
        if is_label_key(values.get(_SIDES[0])):
            label.winner = as_id(values.get("winner"))
            return
        cells = cells_by_rubric(values)
        rated_on = _open_key(values[LABEL_KEY]).scales
        for code, scale in self._scales.items():
            if not is_empty(cells.get(code)):
                try:
                    given_on = rated_on.get(code, scale)
                    label.scores[code] = convert_score(
                        read_score(cells[code], given_on, takes_words=True), given_on, scale
                    )
                    if ticked := values.get(_MET.format(code)):
                        label.met[code] = json.loads(as_text(ticked) or "")
                except ValueError as error:
                    raise InputError(f"{self.path}:{row.line}: {code}: {error}. Correct or remove it.") from None

    def _verdict_cells(self, table: TableFile, label: SavedLabel, rubrics: list[str]) -> list[dict[str, Any]]:
        """One row with a column for each rubric, unless the file or a rubric's code calls for a row for each."""
        scores = {code: int(score) if float(score).is_integer() else score for code, score in label.scores.items()}
        is_taken = not set(map(normalise_name, LABEL_COLUMNS)).isdisjoint(map(normalise_name, self._scales))
        if "rubric" not in table.columns and not is_taken:
            return [dict.fromkeys(rubrics) | scores]
        if "rubric" not in table.columns and not set(table.columns).isdisjoint(self._scales):
            raise refusal(self.path, "a rubric has the name of another column, so it needs a row for each score")
        return [{"rubric": code, "score": score} for code, score in (scores or {OVERALL: None}).items()]

    def _text_cells(self, table: TableFile, selection: str, texts: list[TextToLabel]) -> list[dict[str, str]]:
        """The cells that name the texts, and those that hold them. Only the keys decide what a label applies to."""
        item = texts[0].case.item
        names = {"item_id": item.item_id}
        has_many_suites = self.name == VIEWER_LABELS or self._project.suite_arguments
        if has_many_suites and "suite" not in self._scales:
            names["suite"] = suite_cell(self._project)
        shown = {"input": fit_to_cell(readable_input(item.input))}
        for side, text in zip(["_a", "_b"] if len(texts) == 2 else [""], texts, strict=True):
            response = fit_to_cell(without_images(text.case.shown))
            visible = {} if side else shown | {"response": response}
            key = ReviewKey.of(text.case, text.systems, "judge", selection, self._scales, visible).to_cell()
            if len(key) > MAX_CELL_CHARS:
                raise InputError(f"This response is too large for a labels file: over {MAX_CELL_CHARS:,} characters.")
            names[f"system{side}"] = text.systems[0]
            shown |= {f"response{side}": response, LABEL_KEY + side: key}
        is_shared = table.is_csv and not all(map(self._id_of, table.rows))
        barred = _FOR_READING - set(table.columns) if is_shared else ()
        return [{name: cell for name, cell in cells.items() if name not in barred} for cells in (names, shown)]


@lru_cache(maxsize=2**16)  # each request goes through the whole file, so a cache smaller than that is never hit
def _open_key(cell: str) -> _KeyFacts:
    key = read_key({LABEL_KEY: cell})
    assert key
    return _KeyFacts(key.selection, key.to_case().make_id(), key.scales)
