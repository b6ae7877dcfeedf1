"""What files of labels and of recorded scores share: their columns, their cells, and the binding of their rows."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ...errors import InputError, suggest
from ...parsing.reported import REPORTED_COLUMNS
from ...parsing.values import as_id, as_text, is_empty
from ...schemas.base import SHARE, Scale, hash_text
from ...schemas.column_names import normalise_name
from ...schemas.labels import Binding, name_row
from ...schemas.records import Case, input_id_of
from ...schemas.source import FileSource
from ...schemas.suite import OVERALL
from ..columns.listing import score_uses
from ..columns.prompt_use import ITEM_COLUMNS
from ..problems import BadRow
from ..reading import Reading
from ..responses import refuse_unread_traces
from ..rows import Row
from .bindings import Bindings, ReplacedText, keep_unchanged
from .preferences import PREFERENCE_COLUMNS
from .review_rows import REVIEW_COLUMNS
from .score_cells import convert_score, read_score, scales_setting
from .scored_text import ScoredText, TextFinder

_TWO_NUMBERS = re.compile(r"(\d{1,9})[,，](\d{1,9})")
LABEL_COLUMNS = (
    *(*ITEM_COLUMNS, "tools", "system", "trial", "response", "tool_calls", *REPORTED_COLUMNS),
    *("rater", "judge", "rubric", "score", "reason", "repeat", "comment", "selection"),
    *REVIEW_COLUMNS,
    *PREFERENCE_COLUMNS,
)
HOW_TO_REBIND = (
    'If it holds for today\'s text too, give that text in the row\'s "input" and "response", or write a new "comment".'
)


class ScoreCell(NamedTuple):
    """One score of a row, on the scale that the file uses."""

    value: float
    scale: Scale
    is_scale_stated: bool  # by the project file or by the row's key, and not just taken from the suite


class ScoreReader:
    """Reads one stage's rows, in long form or with a column for each rubric."""

    def __init__(self, reading: Reading, stage: str, finder: TextFinder, bindings: Bindings) -> None:
        self.reading = reading
        self.stage = stage
        self.finder = finder
        self.bindings = bindings
        self.suite = reading.project.suite
        self.rubrics = self.suite.all_rubrics(stage)
        self.scales = self.suite.scales(stage)
        self.codes = {name: code for code, rubric in self.rubrics.items() for name in (rubric.name or {}).values()}
        self.codes |= {code: code for code in self.scales}
        self._applying = {name: {*self.suite.rubrics_for(stage, name), OVERALL} for name in self.suite.scenarios}
        self._has_pass_rate = self.suite.scale.is_pass_fail or self.suite.has_pass_rate(stage)
        self._comma_notes: dict[str, str] = {}  # one for each file, with its first such cell as the example
        self._rescaled: dict[str, dict[str, tuple[Row, Scale, Scale]]] = defaultdict(dict)  # by file and rubric

    def rows(self, source: FileSource, what: str) -> Iterator[Row]:
        for name in source.scales.keys() - self.scales.keys():
            hint = suggest(name, self.scales)
            raise InputError(f'{source.name}: its `scales` name "{name}", which is no rubric here. {hint}')
        columns = [*self.codes, *LABEL_COLUMNS]
        uses = score_uses(what, columns, self.codes)
        rows = self.reading.listed(source, self.reading.rows(source, columns), uses, is_quiet=True)
        seen = set(columns)
        for row in refuse_unread_traces(rows, self.reading.problems):
            for name in row.values.keys() - seen:
                seen.add(name)
                hint = suggest(name, self.codes)
                if hint.startswith("Did") and not name.endswith((" (text)", " (criteria)")):
                    self.note(row, f'the column "{name}" is not a rubric, and is not read. {hint}')
            yield row

    def note(self, row: Row, message: str) -> None:
        self.reading.problems.note(row, message)

    def given_scores(self, row: Row) -> dict[str, Any]:
        """The row's cells that hold a score, by rubric."""
        values = row.values
        if "rubric" in values:
            if "score" not in values:
                raise BadRow('has "rubric" but no "score". Map it with `columns: {score: YOUR_COLUMN}`.')
            return {} if is_empty(values["score"]) else {self.code_of(as_id(values["rubric"]) or ""): values["score"]}
        names = [name for name in values if name in self.codes]
        if not names and "score" not in values:
            raise BadRow(
                f'has no score (its columns: {", ".join(values)}). Give "rubric" and "score", or a column for each '
                f"rubric: {', '.join(self.scales)}. Map yours with `columns: {{{OVERALL}: YOUR_COLUMN}}`."
            )
        scores = [(self.codes[name], values[name]) for name in names]
        if not scores:
            judged = [code for code, rubric in self.rubrics.items() if not rubric.check] or list(self.rubrics)
            scores = [(judged[0] if len(judged) == 1 else OVERALL, values["score"])]
        return {code: value for code, value in scores if not is_empty(value)}

    def code_of(self, name: str) -> str:
        if name not in self.codes:
            alike = [code for known, code in self.codes.items() if normalise_name(known) == normalise_name(name)]
            if not alike:
                raise BadRow(f'the suite has no rubric "{name}" for this stage. {suggest(name, self.codes)}')
            return alike[-1]
        return self.codes[name]

    def applicable(self, row: Row, case: Case, rubrics: Iterable[str]) -> Iterator[str]:
        for rubric in rubrics:
            if rubric in self._applying[case.item.scenario]:
                yield rubric
            else:
                self.note(row, "scores a rubric that its scenario does not have. That score is not used.")

    def about(self, row: Row) -> dict[str, Any]:
        """The row without its scores, since a rubric may have the name of a column such as `contexts` or `reason`."""
        hidden = self.codes.keys() & {*REPORTED_COLUMNS, "comment", "reason", "repeat", "trial"}
        return {name: value for name, value in row.values.items() if name not in hidden} if hidden else row.values

    def read_cell(self, row: Row, rubric: str, value: Any, stated: Scale | None, kept_on: Scale) -> ScoreCell:
        """Raises ValueError with the cause."""
        scale = stated if stated and stated.ends != kept_on.ends else kept_on
        takes_words = rubric == OVERALL and self._has_pass_rate and scale == SHARE
        score = read_score(value, scale, takes_words)
        # A cell such as "4,9" is 4.9 to some spreadsheets, and two scores to the person who typed it.
        parts = _TWO_NUMBERS.fullmatch(str(value).strip())
        if parts and all(scale.holds(int(part)) for part in parts.groups()):
            message = (
                f'a comma in a score is a decimal mark, so "{parts[0]}" was read as {score:g}. '
                "If two scores were meant, give each rater, or each repeat, a row."
            )
            self.note(row, self._comma_notes.setdefault(row.file, message))
        return ScoreCell(score, scale, stated is not None)

    def convert(self, rubric: str, cell: ScoreCell, kept_on: Scale) -> float:
        try:
            return convert_score(cell.value, cell.scale, kept_on)
        except ValueError as error:
            raise BadRow(
                f"{rubric}: {error}. Score it again. For labels of a rubric on the suite's scale, "
                f"`judging.label_scale: {cell.scale.as_yaml()}` keeps them as they are."
            ) from None

    def bind(
        self,
        row: Row,
        source: FileSource,
        names: list[str | None],
        text: ScoredText,
        cells: dict[str, ScoreCell] | dict[str, str],
    ) -> dict[str, ReplacedText]:
        """The rubrics whose scores, or winners, were given for another text than the row's ids name today.

        `names` are those of `name_row`, after the stage.
        """
        case = text.case
        log_date = self.reading.today.isoformat() if source.is_log else None  # each day's rows are new ones
        scorer, topic = name_row(self.stage, *names, *filter(None, [text.trial_id]), log_date=log_date)
        about = self.about(row)
        remarks = [as_text(about.get(name)) or "" for name in ("comment", "reason", "repeat")]
        remarks += [text.question or "", case.shown.strip() if text.has_response else ""]
        remarks_id = hash_text(*remarks) if any(remarks) else ""
        input_id = input_id_of(case.item.input)
        earlier = self.bindings.find_earlier(scorer, topic)
        bound = []
        for rubric, cell in cells.items():
            value = cell if isinstance(cell, str) else str(cell.value)
            binding = Binding(
                scorer, topic, rubric, value, remarks_id, input_id, case.response_id, None, None, log_date
            )
            if isinstance(cell, ScoreCell):
                binding = binding._replace(scale_min=cell.scale.min, scale_max=cell.scale.max)
                if not cell.is_scale_stated:
                    self._check_scale(row, rubric, cell, earlier)
            bound.append(binding)
        if text.question is None or not text.has_response:
            bound = keep_unchanged(bound, earlier)
        self.bindings.add(bound)
        replaced = {}
        for binding in bound:
            then, now = (binding.input_id, input_id) if text.has_response else (binding.response_id, case.response_id)
            if then != now and (then or not text.has_response):
                replaced[binding.rubric] = ReplacedText(case, then or "", text.has_response)
        return replaced

    def _check_scale(self, row: Row, rubric: str, cell: ScoreCell, earlier: list[Binding]) -> None:
        ends = [
            (old.scale_min, old.scale_max) for old in earlier if (old.rubric, old.value) == (rubric, str(cell.value))
        ]
        if ends and cell.scale.ends not in ends:
            then = Scale.model_validate({"min": ends[0][0], "max": ends[0][1]})
            if cell.scale.is_pass_fail or convert_score(cell.value, then, cell.scale) != cell.value:
                self._rescaled[row.file].setdefault(rubric, (row, then, cell.scale))

    def refuse_changed_scales(self) -> None:
        """A file may hold old scores, or new ones of which some are the same numbers, and only the user knows."""
        for file, rescaled in self._rescaled.items():
            rubric, (row, then, now) = next(iter(rescaled.items()))
            old_line = scales_setting({code: old for code, (_, old, _) in rescaled.items()})
            new_line = scales_setting({code: new for code, (_, _, new) in rescaled.items()})
            self.reading.problems.refuse(
                row,
                f"an earlier run read this score of {rubric} on a scale of {then}, and the scale is now {now}. "
                "Say which one the file uses, beside its name in the project file.\n"
                f"  To have its scores converted: {{file: {file}, {old_line}}}\n"
                f"  If they are on the new scale: {{file: {file}, {new_line}}}",
            )
