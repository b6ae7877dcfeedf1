"""Reading files of labels against a stored run, which stands in for the project's items and responses."""

from collections.abc import Iterator
from contextlib import suppress

from ...parsing.values import as_id
from ...readers.columns.question import read_input
from ...readers.problems import BadRow
from ...readers.project import Project
from ...readers.reading import Reading
from ...readers.rows import Row
from ...readers.scores.bindings import Bindings
from ...readers.scores.labels import LabelReader, ReadLabel
from ...readers.scores.review_key import LABEL_KEY, read_key
from ...readers.scores.score_rows import ScoreReader
from ...readers.scores.scored_text import ScoredText, TextFinder
from ...readers.scratch import Scratch
from ...schemas.labels import Labels, Rating
from ...schemas.records import Case, input_id_of
from ...schemas.source import FileSource
from ...warehouse.bindings import StoredBindings
from ...warehouse.cases import load_cases, load_items
from ...warehouse.run import Run

_KeptRows = dict[str, tuple[list[ReadLabel], set[str]]]  # by a row's cells: its labels, and the ids of their questions


class RunLabels:
    """Reads the same files against the same run again and again, and keeps what their changes leave true."""

    def __init__(self, project: Project, stage: str) -> None:
        self.project = project
        self._stage = stage
        self._scratch = Scratch()
        self._forget()

    def _forget(self) -> None:
        self._scratch.forget_texts()
        self._item_ids: set[str] = set()
        self._questions: set[str] = set()
        self._cases: list[Case] = []
        self._systems: dict[str, bool] = {}
        self._kept: _KeptRows = {}

    def read(self, run: Run, sources: list[FileSource]) -> tuple[Labels, list[Case]]:
        """The labels, and the run's responses to their items. A row whose ids name nothing in the run is left out."""
        reading = Reading(self.project, run.manifest.date, awaits_items=True, scratch=self._scratch)
        reader = _ParsedOnce(reading, self._stage, self._make_finder(), Bindings(StoredBindings(run.warehouse)))
        self._load_named(run, [row for source in sources for row in reader.rows(source, "label")])
        reader.finder = self._make_finder()
        label_reader = _KeepingLabelReader(reader, self._kept)
        labels = label_reader.read(sources)
        self._kept = label_reader.kept
        reader.refuse_changed_scales()
        reading.problems.raise_errors()
        return labels, self._cases

    def _make_finder(self) -> TextFinder:
        return TextFinder(self.project.suite, self._stage, self._scratch, self._systems)

    def _load_named(self, run: Run, rows: list[Row]) -> None:
        """Only the items that the rows name are loaded, since a run may have very many."""
        item_ids = {as_id(row.values.get("item_id")) or "" for row in rows}
        questions = set()
        for row in rows:
            with suppress(BadRow):  # the reader reports it
                key = read_key(row.values) or read_key({LABEL_KEY: row.values.get(f"{LABEL_KEY}_a")})
                questions.add(key.input if key else read_input(row.values) or "")
        if not (self._item_ids <= item_ids and self._questions <= questions):
            self._forget()
        if (item_ids, questions) == (self._item_ids, self._questions):
            return
        named = [
            *load_items(run.warehouse, run.manifest, item_id=list(item_ids - self._item_ids)),
            *load_items(run.warehouse, run.manifest, input=list(questions - self._questions)),
        ]
        items = {item.item_id: item for item in named if item.scenario in self.project.suite.scenarios}
        added = [item for item in items.values() if not self._scratch.item(item.item_id)]
        cases = list(load_cases(run.warehouse, run.manifest, added))
        for item in added:
            self._scratch.add_item(item)
        for case in cases:
            self._scratch.add_answer(case.item, case.system or "", case, "")
        self._item_ids, self._questions = item_ids, questions
        self._cases = [*self._cases, *cases]
        # A key is matched with the systems, and with the items that ask its question.
        systems = dict.fromkeys(sorted({case.system or "" for case in self._cases}), True)
        if systems != self._systems:
            self._systems, self._kept = systems, {}
        asked = {input_id_of(item.input) for item in added}
        self._kept = {cells: kept for cells, kept in self._kept.items() if asked.isdisjoint(kept[1])}


class _ParsedOnce(ScoreReader):
    """The rows are needed twice: to load the items that they name, and to be read."""

    def __init__(self, reading: Reading, stage: str, finder: TextFinder, bindings: Bindings) -> None:
        super().__init__(reading, stage, finder, bindings)
        self._parsed: dict[int, list[Row]] = {}

    def rows(self, source: FileSource, what: str) -> Iterator[Row]:
        if id(source) not in self._parsed:
            self._parsed[id(source)] = list(super().rows(source, what))
        return iter(self._parsed[id(source)])


class _KeepingLabelReader(LabelReader):
    """Reads a row only if it is not among the `earlier` ones. The checks across rows still see them all.

    A row is kept if its keys say all: its texts, and their scales. Any other may depend on bindings or on other rows.
    """

    def __init__(self, reader: ScoreReader, earlier: _KeptRows) -> None:
        super().__init__(reader)
        self._earlier = earlier
        self.kept: _KeptRows = {}

    def _read_row(self, source: FileSource, finder: TextFinder, row: Row) -> None:
        cells = repr((row.file, row.values))
        if cells in self._earlier:
            labels, _ = self.kept[cells] = self._earlier[cells]
            self._read += [ReadLabel(row, *read[1:]) for read in labels]
            if isinstance(labels[0].label, Rating):
                self._review_rows.key_of(row)  # another row may now show this one's text
            return
        n_read, n_altered = len(self._read), self._review_rows.n_altered
        super()._read_row(source, finder, row)
        labels = self._read[n_read:]
        texts = [text for read in labels for text in read.texts]
        keyed = [text for text in texts if isinstance(text, ScoredText) and text.writers is not None]
        is_self_contained = len(keyed) == len(texts) and all(read.is_scale_stated for read in labels)
        if labels and is_self_contained and self._review_rows.n_altered == n_altered:
            self.kept[cells] = labels, {input_id_of(text.case.item.input) for text in keyed}
