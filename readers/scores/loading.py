"""Reading a project's labels and recorded scores, once its items and responses are known."""

from copy import deepcopy
from dataclasses import dataclass, field

from ...errors import InputError
from ...schemas.entries import JudgeEntry, SystemEntry
from ...schemas.labels import Labels
from ..project import VIEWER_LABELS
from ..reading import Reading
from .bindings import Bindings, EarlierRuns
from .label_warnings import warn_about_quotes
from .labels import LabelReader
from .recorded import read_recorded
from .score_rows import ScoreReader
from .scored_text import TextFinder
from .votes import Vote, read_votes


@dataclass(kw_only=True)
class ScoreInputs:
    """The labels and judges of each stage. One entry of recorded scores may hold several judges."""

    bindings: Bindings
    labels: dict[str, Labels] = field(default_factory=dict)
    judges: dict[str, dict[str, JudgeEntry]] = field(default_factory=dict)
    recorded_rubrics: dict[str, dict[str, set[str]]] = field(default_factory=dict)
    votes: list[Vote] = field(default_factory=list)


def read_scores(reading: Reading, systems: dict[str, SystemEntry], earlier: EarlierRuns | None) -> ScoreInputs:
    """That a rater, a judge or a rubric was renamed shows only after the last row. The rows are then read again."""
    found = ScoreInputs(bindings=Bindings(earlier))
    problems_before = deepcopy(reading.problems)
    _read_stages(reading, systems, found)
    if found.bindings.follow_renames():
        reading.problems = problems_before
        reading.scratch.scores.clear()
        _read_stages(reading, systems, found)
    return found


def _read_stages(reading: Reading, systems: dict[str, SystemEntry], found: ScoreInputs) -> None:
    project = reading.project
    is_recorded = {name: bool(entry.file) for name, entry in systems.items()}
    for stage in ("quality", "judge"):
        scoring = project.settings.scoring(stage)
        finder = TextFinder(project.suite, stage, reading.scratch, is_recorded)
        reader = ScoreReader(reading, stage, finder, found.bindings)
        labels = found.labels[stage] = LabelReader(reader).read(scoring.labels)
        if stage == "judge":
            found.votes = read_votes(reader)
        rubrics = found.recorded_rubrics[stage] = {}
        entries = found.judges[stage] = {}
        for entry in scoring.judges:
            read_recorded(reader, entry, rubrics)
            entries |= {name: entry for name in rubrics if name not in entries}
            if not entry.file:
                entries[entry.title] = entry
        reader.refuse_changed_scales()
        reading.problems.raise_errors()
        for name in rubrics:
            if not entries[name].file:
                raise InputError(f'{project.title}: a live and a recorded judge are both "{name}". Rename one.')
        if scoring.judges and not entries:
            raise InputError(f"{scoring.judges[0].file[0].name}: holds no score. Add a row below the header.")
        if scoring.labels and scoring.labels[0].name != VIEWER_LABELS and not labels.cases and not reading.awaits_items:
            reading.problems.note(scoring.labels[0].name, "gives no label that can be used. Fill in some scores.")
        warn_about_quotes(reading, stage, entries, labels)
