"""Files of a judge's recorded scores."""

from functools import partial

from ...parsing.values import as_id, as_text
from ...schemas.entries import JudgeEntry
from ...schemas.labels import RecordedScore, text_key
from ...schemas.source import FileSource
from ..problems import BadRow
from ..reading import refuse_merging
from ..rows import Row
from .score_cells import OffScale
from .score_rows import HOW_TO_REBIND, ScoreReader


def read_recorded(reader: ScoreReader, entry: JudgeEntry, rubrics_by_judge: dict[str, set[str]]) -> None:
    """Add an entry's scores to the run's working copy, and its judges to `rubrics_by_judge`."""
    for source in entry.file:
        rows = refuse_merging(reader.rows(source, "recorded score"), "judge", entry)
        reader.reading.read_each(rows, partial(_add_row, reader, source, entry.name, rubrics_by_judge))


def _add_row(
    reader: ScoreReader, source: FileSource, name: str | None, rubrics_by_judge: dict[str, set[str]], row: Row
) -> None:
    judge = name or as_id(row.values.get("judge"))
    if judge is None:
        raise BadRow('names no judge. Add a "judge" column, or a `name` beside `file`.')
    rubrics = rubrics_by_judge.setdefault(judge, set())
    given = reader.given_scores(row)
    if not given:
        return
    about = reader.about(row)
    text = reader.finder.find(about, row.where)
    case = text.case
    repeat = as_id(about.get("repeat"))
    scratch = reader.reading.scratch
    stored = scratch.scores.find(reader.stage, judge, text.key, None)
    earlier = {(old.rubric, old.repeat): old.place for old in stored}
    cells = {}
    scores = []
    for rubric in reader.applicable(row, case, given):
        if rubric in reader.rubrics and reader.rubrics[rubric].check:
            reader.note(row, f"scores {rubric}, which is scored by a check. That score is not used.")
            continue
        first = earlier.get((rubric, repeat))
        if first:
            if not text.may_repeat:
                raise BadRow(f'"{judge}" also scored {rubric} at {first}. Remove one, or add a "repeat" column.')
            reader.note(row, "scores a text that the same judge has scored already. The mean is used.")
        rubrics.add(rubric)
        scale = reader.scales[rubric]
        try:
            cells[rubric] = reader.read_cell(row, rubric, given[rubric], source.scales.get(rubric), scale)
            result = reader.convert(rubric, cells[rubric], scale), None, None
        except ValueError as error:  # a failure, as it would be for a live judge
            result = None, "off_scale" if isinstance(error, OffScale) else "unreadable", f"{row.where}: {error}."
        scores.append(RecordedScore(rubric, repeat, *result, as_text(about.get("reason")), row.where))
    replaced = reader.bind(row, source, ["recorded", judge, case.item.item_id, case.system], text, cells)
    for score in scores:
        text_id = replaced[score.rubric].text_id if score.rubric in replaced else text_key(case)
        key = text_id if text.key == text_key(case) else text.key
        scratch.scores.add(reader.stage, judge, key, text_id, score)
    if replaced:
        reader.note(row, f"scores a text that has since been replaced, so today's text has no score. {HOW_TO_REBIND}")
