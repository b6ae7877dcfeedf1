"""Reading every table that a project names, before anything is called or written."""

from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import InputError, MissingInput
from ..schemas.entries import SystemEntry
from ..schemas.project import Generate
from ..schemas.records import DOCUMENT_COLUMNS, DOCUMENT_FIELDS, Item
from .alignment import check_alignment
from .columns.prompt_use import check_prompts, known_columns
from .columns.roles import ColumnRules
from .columns.shared import find_shared
from .columns.warnings import warn_about_columns
from .documents import Chunk, read_chunks
from .item_files import ItemFile, ItemLoader
from .items import ItemParser
from .logs import Logs
from .project import Project
from .reading import Reading
from .response_files import read_systems
from .scores.bindings import EarlierRuns
from .scores.hidden_labels import check_judge_prompts
from .scores.loading import ScoreInputs, read_scores
from .scratch import Scratch
from .splits import sample_and_split


@dataclass
class Inputs(ScoreInputs):
    """A project's items, recorded responses, labels and recorded scores."""

    today: date
    scratch: Scratch
    systems: dict[str, SystemEntry]
    notes: list[str]
    withheld: list[str] = field(default_factory=list)  # the items' columns that hold a response, a label or a score
    columns: dict[str, dict[str, list[str]]] = field(default_factory=dict)  # by file and column, where it goes
    image_hashes: Collection[str] = ()  # one for each source of items that names images
    partly_asked: Collection[str] = ()  # the systems that were asked only the items that they have a response to
    is_stored: bool = False  # whether the items and responses are an earlier run's, so that no system is asked
    n_live_trials: int = 1
    chunks: list[Chunk] = field(default_factory=list)  # of the documents that items are generated from

    def count_trials(self, item_id: str, system: str) -> int:
        """How many responses a system owes to a test item. 0 if it is not asked that item.

        An item that a file lacks has failed as many trials as every other item has, so it counts in each pass@k.
        """
        if not (self.is_stored or self.systems[system].file):
            return self.n_live_trials
        n_recorded = self.scratch.count_trials(item_id, system)
        if n_recorded or system in self.partly_asked:
            return n_recorded
        return self._fewest_trials.get(system, 1)

    @cached_property
    def _fewest_trials(self) -> dict[str, int]:
        return self.scratch.count_fewest_trials()

    @property
    def asks_every_item(self) -> bool:
        return not self.partly_asked


def read_inputs(
    project: Project, today: date, generated: Iterable[Item] | None = None, earlier: EarlierRuns | None = None
) -> Inputs:
    """Where items are generated, call it twice: without them to check the other files' form, and then with them.

    Without `earlier`, every label and recorded score is taken to be new, and so about today's text.
    """
    settings = project.settings.items
    reading = Reading(project, today, awaits_items=bool(settings.generate) and generated is None)
    with TemporaryDirectory() as temporary:
        logs = Logs(project, today, reading.problems, Path(temporary))
        files = _read_item_files(reading, logs) if settings.file else []
        chunks = read_chunks(project, today, reading.problems.note) if reading.awaits_items else []
        withheld = (
            _add_generated(reading, settings.generate, generated or ()) if settings.generate else _withheld(files)
        )
        systems = read_systems(reading, logs)
    logs.check_skipped()
    check_judge_prompts(project, files)
    scores = read_scores(reading, systems, earlier)
    columns = reading.listing.finish()
    warn_about_columns(reading, files, systems)
    return Inputs(
        today,
        reading.scratch,
        systems,
        reading.problems.notes(),
        withheld=withheld,
        chunks=chunks,
        columns=columns,
        image_hashes=[file.image_hash for file in files if file.image_hash],
        partly_asked={name for name, entry in systems.items() if entry in logs.own_systems},
        n_live_trials=project.settings.trials,
        **vars(scores),
    )


def _withheld(files: list[ItemFile]) -> list[str]:
    return sorted({name for file in files for name in file.roles["withheld"]})


def _add_generated(reading: Reading, generate: Generate, items: Iterable[Item]) -> list[str]:
    """Returns the columns that are withheld from systems."""
    withheld = DOCUMENT_COLUMNS if generate.documents else ()
    for item in items:
        item.withheld = withheld
        reading.scratch.add_item(item)
        if item.dropped_reason:
            reading.scratch.set_aside([item.item_id])
    project = reading.project
    specs = [project.suite.scenarios[code].generate for code in generate.scenarios_of(project.suite)]
    written = [{*DOCUMENT_FIELDS, *withheld}] if withheld else [[*spec.fields, *spec.axes] for spec in specs if spec]
    counts = Counter(name for names in written for name in names)
    check_prompts(project, counts, len(written), set(withheld) - {"contexts"})
    return list(withheld)


def _read_item_files(reading: Reading, logs: Logs) -> list[ItemFile]:
    project = reading.project
    settings = project.settings.items
    loader = ItemLoader(project, reading.scratch, reading.problems)
    known = known_columns(project.suite)
    files = []
    for source in settings.file:
        rules = ColumnRules(project, source, find_shared(project, source, reading.today))
        parser = ItemParser(rules, project.base_dir)
        rows = logs.items(source, known, parser) if source.is_log else reading.rows(source, known)
        file = loader.load(rules, parser, rows)
        reading.listing.add_items(file)
        files.append(file)
    reading.problems.raise_errors()
    first = settings.file[0]
    if not loader.n_items:
        logs.check_skipped()
        if first.is_log:
            raise MissingInput(f"{first.name}: the logs hold no request, so nothing can be judged.")
        raise MissingInput(f"{first.name}: holds no item. Add a row below the header.")
    check_alignment(project, reading.today, loader.n_items)
    sample_and_split(settings, reading.scratch)
    if project.settings.systems and not reading.scratch.count_items("test"):
        raise InputError(f'{first.name}: every item\'s split is "train". Mark some as "test".')
    check_prompts(project, loader.context_counts, loader.n_items, _withheld(files))
    return files
