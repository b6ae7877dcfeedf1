"""Reading every table that a project names, before anything is called or written."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import closing
from datetime import date
from functools import partial
from itertools import chain

from ..errors import InputError
from ..parsing.values import as_id
from ..prompts.asking import answer_fields
from ..prompts.judging import JUDGE_VARIABLES
from ..prompts.templates import find_problem
from ..schemas.base import hash_value
from ..schemas.entries import Entry, JudgeEntry, SystemEntry
from ..schemas.records import Answer, Item
from ..schemas.source import FileSource
from .alignment import check_alignment
from .items import ItemParser, load_items
from .logs import Logs
from .paths import is_dated
from .problems import BadRow, Problems, Unmatched
from .project import Project
from .responses import RESPONSE_COLUMNS, has_response, load_response, system_of
from .rows import Row, fingerprint, read_rows
from .scores.files import Labels, ScoreReader
from .scores.log_labels import LabelFinder
from .scratch import Scratch
from .splits import sample_and_split


class Inputs:
    """A project's items, recorded responses, labels and recorded scores."""

    def __init__(self, project: Project, today: date, generated: Iterable[Item] | None = None) -> None:
        """Where items are generated, the other files are read twice: for their form first, and then with the items."""
        self._project, self._today, self._parser = project, today, ItemParser(project.suite)
        self._problems, self._awaits_items = Problems(), bool(project.settings.items.generate) and generated is None
        self.scratch = Scratch()
        self.labels: dict[str, Labels] = {}
        # By stage, and then by name in the results. One entry of recorded scores may hold several judges.
        self.judges: dict[str, dict[str, JudgeEntry]] = {}
        self.recorded_rubrics: dict[str, dict[str, set[str]]] = {}
        self.logs = Logs(project, today, self._problems)
        with closing(self.logs):
            self._check_prompts(self._load_items(generated))
            self.systems = self._load_responses()  # each name, in order, with its entry
        self.logs.check_skipped()
        for stage in ("quality", "judge"):
            self._load_scores(stage)
        self._problems.raise_errors()
        self.notes = self._problems.notes()

    def with_generated(self, items: Iterable[Item]) -> "Inputs":
        self.scratch.close()
        return Inputs(self._project, self._today, items)

    def is_asked(self, item_id: str, system: str) -> bool:
        """A system that is read from the items' own logs was asked only the requests on its lines."""
        return self.systems[system] not in self.logs.own_systems or bool(self.scratch.place_of_answer(item_id, system))

    def digest(self, sources: Iterable[FileSource]) -> str:
        """Names the content of files, and how they are read."""
        return hash_value([fingerprint(source, self._project.base_dir, self._today) for source in sources])

    def _rows(self, sources: list[FileSource], columns: Collection[str]) -> Iterator[Row]:
        for source in sources:
            yield from read_rows(source, self._project.base_dir, self._today, columns, self._problems.note)

    def _read(self, rows: Iterable[Row], read_row: Callable[[Row], None]) -> None:
        for row in rows:
            try:
                read_row(row)
            except Unmatched as problem:
                if row.is_blank:  # where the items' files have a blank line too
                    continue
                if not self._project.settings.items.generate:
                    self._problems.refuse(row, str(problem))
                elif not self._awaits_items:  # known only after the calls, too late to refuse
                    self._problems.note(row, "matches no generated item or recorded response, and is not used.")
            except BadRow as problem:
                self._problems.refuse(row, str(problem))

    def _load_items(self, generated: Iterable[Item] | None) -> Counter[str]:
        settings, suite = self._project.settings.items, self._project.suite
        if settings.generate:
            dropped = []
            for item in generated or ():
                self.scratch.add_item(item)
                dropped += [item.item_id] if item.dropped_reason else []
            self.scratch.set_aside(dropped)
            specs = (suite.scenarios[code].generate for code in settings.generate.scenarios or suite.scenarios)
            return Counter(name for spec in specs if spec for name in ("", *spec.fields, *spec.axes))
        rows = chain.from_iterable(
            self.logs.items(source, self._parser) if is_dated(source) else self._rows([source], self._parser.columns)
            for source in settings.file
        )
        columns = load_items(rows, self._parser, self.scratch, self._problems)
        if not columns and is_dated(settings.file[0]):
            self.logs.check_skipped()
            raise InputError(f"{settings.file[0].name}: the logs hold no request, so nothing can be judged.")
        if not columns:
            raise InputError(f"{settings.file[0].name}: holds no item. Add a row below the header.")
        check_alignment(self._project, self._today, columns[""])
        sample_and_split(settings, self.scratch)
        if self._project.settings.systems and not self.scratch.count_items("test"):
            raise InputError(f'{settings.file[0].name}: every item\'s split is "train". Mark some as "test".')
        return columns

    def _check_prompts(self, columns: Counter[str]) -> None:
        """A system's prompt may use what every item has but its answer. A judge's may use what any item has."""
        project, names = self._project, [name for name in columns if name]
        hidden = {name for code in project.suite.scenarios for name in answer_fields(project.suite, code, "en", names)}
        common = [name for name in names if columns[name] == columns[""] and name not in hidden]
        for section, entries in project.settings.entry_lists():
            is_system = section == ("systems",)
            allowed = ["item_id", "input", "scenario", "language", *common] if is_system else [*JUDGE_VARIABLES, *names]
            for entry in entries:
                if entry.prompt and (problem := find_problem(project.prompts[entry.prompt], allowed)):
                    raise InputError(f"{entry.prompt}: {problem}")
        for source in [*(project.suite.judge_prompt or {}).values(), *(project.suite.quality_prompt or {}).values()]:
            if problem := find_problem(source, [*JUDGE_VARIABLES, *names, *self._parser.columns]):
                raise InputError(f"{project.settings.suite}: in a judge's prompt, {problem}")

    def _load_responses(self) -> dict[str, SystemEntry]:
        systems = {}
        for entry in self._project.settings.systems:
            names: dict[str, None] = {} if entry.file else {entry.title: None}

            def read_row(row: Row, name: str | None = entry.name, names: dict[str, None] = names) -> None:
                system = system_of(row, name)
                names[system] = None
                load_response(row, system, self.scratch, self._problems)

            if any(map(is_dated, entry.file)):
                names |= self._load_logged(entry)
            else:
                self._read(_of_one(self._rows(entry.file, RESPONSE_COLUMNS), "system", entry), read_row)
            self._problems.raise_errors()
            if not names:
                raise InputError(f"{entry.file[0].name}: holds no response. Add a row below the header.")
            for name in names:
                if name in systems and not (entry.file and systems[name].file):
                    raise InputError(f'{self._project.path.name}: two systems are called "{name}". Rename one.')
                systems[name] = entry
        return systems

    def _load_logged(self, entry: SystemEntry) -> dict[str, None]:
        """A request that was logged with no response is a failure: skipped, it would hide an outage."""
        names, unanswered, has_any = {}, None, False
        rows = chain.from_iterable(self.logs.responses(source, RESPONSE_COLUMNS) for source in entry.file)
        for row in _of_one(rows, "system", entry):
            try:
                system, item_id = system_of(row, entry.name), as_id(row.values.get("item_id"))
                names[system], has_any = None, has_any or has_response(row.values)
                if has_response(row.values) or not item_id or self.scratch.place_of_answer(item_id, system):
                    load_response(row, system, self.scratch, self._problems)
                else:
                    unanswered = unanswered or row
                    failed = Answer(failure="missing", detail=f"{row.where} has no response.")
                    self.scratch.add_answer(item_id, system, None, failed, row.where)
            except BadRow as problem:
                self.logs.skip(row, str(problem))
        if not has_any:
            self.logs.check_skipped()
            if unanswered:  # the column has another name, as the refusal explains
                self._read([unanswered], lambda row: load_response(row, "", self.scratch, self._problems))
        return names

    def _read_labels(self, stage: str, reader: ScoreReader, finder: LabelFinder) -> None:
        add_label = partial(reader.add_label, scale=self._project.label_scale(stage))
        items_change = any(map(is_dated, self._project.settings.items.file))
        for source in self._project.settings.scoring(stage).labels:
            finder.stands_alone = items_change and not is_dated(source)
            self._read(self._rows([source], reader.columns), add_label)
        reader.finish_labels()
        finder.stands_alone = False

    def _load_scores(self, stage: str) -> None:
        project, scoring = self._project, self._project.settings.scoring(stage)
        recorded = [name for name, entry in self.systems.items() if entry.file]
        finder = LabelFinder(self._parser, self.scratch, recorded, self.systems.keys() - set(recorded))
        reader = ScoreReader(project.suite, stage, finder, self.scratch, self._problems)
        self._read_labels(stage, reader, finder)
        entries: dict[str, JudgeEntry] = {}
        for entry in scoring.judges:
            rows = _of_one(self._rows(entry.file, reader.columns), "judge", entry)
            self._read(rows, partial(reader.add_recorded, name=entry.name))
            entries |= {name: entry for name in reader.rubrics_by_judge if name not in entries}
            if not entry.file:
                entries[entry.title] = entry
        self._problems.raise_errors()
        if twice := [name for name, entry in entries.items() if not entry.file and name in reader.rubrics_by_judge]:
            raise InputError(f'{project.path.name}: a live and a recorded judge are both "{twice[0]}". Rename one.')
        if scoring.judges and not entries:
            raise InputError(f"{scoring.judges[0].file[0].name}: holds no score. Add a row below the header.")
        if scoring.labels and not reader.labels.ratings and not self._awaits_items:
            self._problems.note(scoring.labels[0].name, "gives no label that can be used. Fill in some scores.")
        self.labels[stage], self.judges[stage] = reader.labels, entries
        self.recorded_rubrics[stage] = reader.rubrics_by_judge


def _of_one(rows: Iterable[Row], column: str, entry: Entry) -> Iterator[Row]:
    """The rows, refusing a `name` on a file that holds several systems or judges: it would merge them."""
    first = None
    for row in rows:
        if entry.name and (own := as_id(row.values.get(column))) and own != (first := first or own):
            raise InputError(
                f'{row.where}: this file holds both "{first}" and "{own}" in its "{column}" column, so they cannot all '
                f'be "{entry.name}". Remove `name`.'
            )
        yield row
