"""Files of people's labels: scores, and preferences between two responses."""

from collections import defaultdict
from functools import partial
from typing import Any, NamedTuple

from ...parsing.values import as_id, as_text
from ...schemas.base import Scale
from ...schemas.labels import RANDOM, Labels, Preference, Rating, text_key
from ...schemas.source import FileSource
from ...schemas.suite import OVERALL
from ..problems import BadRow
from ..rows import Row
from .bindings import ReplacedText
from .label_warnings import check_label_scale
from .preferences import find_sides, is_preference, read_winner
from .review_key import LABEL_KEY, is_label_key, read_key, unquote_formula
from .review_rows import ReviewRows
from .score_cells import PASS_FAIL_FORMS, OffScale, is_pass_or_fail
from .score_rows import HOW_TO_REBIND, ScoreCell, ScoreReader
from .scored_text import ScoredText, TextFinder
from .viewer_rows import is_of_other_suite, refuse_renamed, suite_cell


class ReadLabel(NamedTuple):
    """A label whose numbers of cases are not set yet."""

    row: Row
    label: Rating | Preference
    texts: list[ScoredText | ReplacedText]
    is_scale_stated: bool = True


class LabelReader:
    """Reads one stage's labels."""

    def __init__(self, reader: ScoreReader) -> None:
        self._reader = reader
        project = reader.reading.project
        self._scales = project.label_suite(reader.stage).scales(reader.stage)  # those that labels are kept on
        if project.label_scale(reader.stage) != project.suite.scale:
            self._scales[OVERALL] = project.label_scale(reader.stage)  # which may be a pass or a fail
        self._review_rows = ReviewRows(reader.stage, reader.reading.problems)
        self._read: list[ReadLabel] = []

    def read(self, sources: list[FileSource]) -> Labels:
        reader = self._reader
        items_change = any(source.is_log for source in reader.reading.project.settings.items.file)
        for source in sources:
            finder = reader.finder.without_items() if items_change and not source.is_log else reader.finder
            reader.reading.read_each(reader.rows(source, "label"), partial(self._read_row, source, finder))
        self._review_rows.finish()
        labels = self._attach_to_texts()
        if reader.stage == "quality":
            return labels
        return labels.with_evidence(reader.finder.recorded_responses_to(labels.cases), reader.finder.systems)

    def _read_row(self, source: FileSource, finder: TextFinder, row: Row) -> None:
        reader = self._reader
        if self._is_of_other_project(row):
            return
        about = reader.about(row)
        rater = as_id(about.get("rater"))
        stated_selection = as_id(about.get("selection"))
        selection = (stated_selection or RANDOM).lower()
        if is_preference(row.values, (*reader.codes, "score")):
            self._read_preference(source, finder, row, rater, selection)
            return
        key = self._review_rows.key_of(row)
        if key and key.scales:
            refuse_renamed(reader.rubrics, row.values, key.scales)
            if is_label_key(row.values.get(LABEL_KEY)) and {"score", *reader.codes}.isdisjoint(row.values):
                return  # its rubrics were removed
        given = reader.given_scores(row)
        if not given:
            return
        self._review_rows.check_scored(row, key)
        text = finder.find_by_key(key) if key else finder.find(about, row.where)
        if key and key.selection != RANDOM:  # even if the column was edited or removed
            selection = key.selection
        comment = self._read_comment(row)
        stated = source.scales | (key.scales if key else {})
        cells = {
            rubric: self._read_cell(row, rubric, given[rubric], stated.get(rubric))
            for rubric in reader.applicable(row, text.case, given)
        }
        replaced = {}
        if not (key and key.scales):  # such a key holds all that a binding would
            replaced = reader.bind(row, source, ["label", rater, text.case.item.item_id, text.case.system], text, cells)
        for rubric, cell in cells.items():
            score = reader.convert(rubric, cell, self._scales[rubric])
            rating = Rating(-1, rater, rubric, score, selection, comment, source.is_log, bool(key or stated_selection))
            self._read.append(ReadLabel(row, rating, [replaced.get(rubric, text)], cell.is_scale_stated))

    def _is_of_other_project(self, row: Row) -> bool:
        """Only a row of the file that a folder's projects share names its suite."""
        reading = self._reader.reading
        cell = row.values.get(LABEL_KEY) or row.values.get(f"{LABEL_KEY}_a")
        key = row.values.get("suite") and read_key({LABEL_KEY: cell})
        if not key:
            return False
        if not reading.project.path and not list(reading.scratch.items_with_input(key.input)):
            return True  # one folder may have hundreds of calls to `saiten.evaluate`
        if is_of_other_suite(reading.project, row.values, key.scales):
            fix = f'If they answer the same questions, change their "suite" to "{suite_cell(reading.project)}".'
            reading.problems.note(row.file, f"has labels of another suite, which are not used. {fix}")
            return True
        return False

    def _read_comment(self, row: Row) -> str:
        about = self._reader.about(row)
        comment = "\n".join(filter(None, (as_text(about.get(name)) for name in ("comment", "reason")))).strip()
        is_viewers = is_label_key(about.get(LABEL_KEY) or about.get(f"{LABEL_KEY}_a"))
        return unquote_formula(comment) if is_viewers and row.file.lower().endswith(".csv") else comment

    def _read_cell(self, row: Row, rubric: str, value: Any, stated: Scale | None) -> ScoreCell:
        reader = self._reader
        scale = self._scales[rubric]
        takes_label_scale = reader.stage == "judge" and not (
            rubric in reader.rubrics and reader.rubrics[rubric].own_scale
        )
        if takes_label_scale and reader.reading.project.settings.judging.label_scale:
            stated = stated or scale
        try:
            return reader.read_cell(row, rubric, value, stated, scale)
        except ValueError as error:
            other = ", or set `judging.label_scale` if people used another scale" if takes_label_scale else ""
            fix = "Give a number, or leave it empty for not rated"
            if (stated or scale).is_pass_fail:
                fix = f"Give {PASS_FAIL_FORMS}, or leave it empty for not rated{other}"
            elif isinstance(error, OffScale):
                fix = f"Correct it{other}"
            elif takes_label_scale and is_pass_or_fail(value):
                fix += ". If people gave passes and fails, set `judging.label_scale: pass_fail`"
            raise BadRow(f"{rubric}: {error}. {fix}.") from None

    def _read_preference(
        self, source: FileSource, finder: TextFinder, row: Row, rater: str | None, selection: str
    ) -> None:
        reader = self._reader
        if reader.stage != "judge":
            raise BadRow("compares two responses, and these are labels of items. Name it under judging.labels.")
        winner = read_winner(row.values)
        if winner is None:
            return
        sides = find_sides(row.values, finder)
        first, second = (text.case for text in sides.values())
        names = [rater, first.item.item_id, first.system, second.system]
        for rubric in reader.applicable(row, first, [reader.code_of(as_id(row.values.get("rubric")) or OVERALL)]):
            texts = [
                reader.bind(row, source, [side, *names], text, {rubric: winner}).get(rubric, text)
                for side, text in sides.items()
            ]
            choice = Preference(-1, -1, rater, rubric, winner, selection, self._read_comment(row))
            self._read.append(ReadLabel(row, choice, texts))

    def _attach_to_texts(self) -> Labels:
        """A label of a replaced text still shows how well a judge agrees with people, if a run holds that text."""
        reading = self._reader.reading
        replaced = [text for read in self._read for text in read.texts if isinstance(text, ReplacedText)]
        old_cases = dict(zip(map(id, replaced), self._reader.bindings.find_replaced(replaced), strict=True))
        labels = Labels()
        first_rows = {}
        unstated = defaultdict(list)
        for row, label, given, is_scale_stated in self._read:
            texts = []
            for text in given:
                if isinstance(text, ScoredText):
                    texts.append(text)
                    continue
                effect = "No run holds that text any more, so the label is not used."
                case = old_cases[id(text)]
                if case:
                    effect = "It validates the judges on that text, and says nothing about today's."
                    texts.append(ScoredText(case, text_key(case), is_settled=True))
                elif isinstance(label, Rating) and label.selection == RANDOM:
                    labels.lost.add((text.today.item.item_id, text.today.system))
                reading.problems.note(row, f"labels a text that has since been replaced. {effect} {HOW_TO_REBIND}")
            if len(texts) < len(given):
                continue
            if any(text.case.failure for text in texts):
                reading.problems.note(
                    row, "labels a response that failed, which no judge can score. The label is not used."
                )
                continue
            numbers = [labels.add_case(text.case, text.key, text.is_settled) for text in texts]
            if isinstance(label, Preference):
                labels.preferences.append(label._replace(a=numbers[0], b=numbers[1]))
                continue
            rating = label._replace(case=numbers[0])
            labels.ratings.append(rating)
            is_random = rating.selection == RANDOM
            if is_random and texts[0].writers is not None:
                labels.drawn_from.setdefault(rating.case, set()).update(texts[0].writers)
            if not is_scale_stated:
                unstated[row.file].append(rating)
            first = first_rows.setdefault((rating.case, rating.rater, rating.rubric, is_random), row)
            if first is not row and texts[0].may_repeat:
                reading.problems.note(row, "rates a text that the same rater has rated already. The mean is used.")
            elif first is not row:
                fix = 'Remove one, or tell them apart with a "rater" column.'
                reading.problems.refuse(row, f"{rating.rubric} is also rated at {first.where}. {fix}")
        check_label_scale(reading, self._reader.stage, unstated)
        return labels
