"""The systems of a project, and the responses that its files record for them."""

from collections.abc import Iterator

from ..errors import InputError
from ..parsing.values import as_id
from ..schemas.entries import SystemEntry
from ..schemas.records import Answer
from .columns.listing import response_uses
from .columns.shared import with_system_prompt_column
from .logs import Logs
from .problems import BadRow
from .reading import Reading, refuse_merging
from .responses import RESPONSE_COLUMNS, add_trial, has_response, load_logged_response, load_response, system_of
from .rows import Row
from .trials import TrialDoubts


def read_systems(reading: Reading, logs: Logs) -> dict[str, SystemEntry]:
    """Each system's name, in order, with its entry. One file may hold several systems."""
    systems: dict[str, SystemEntry] = {}
    for entry in reading.project.settings.systems:
        names = _RecordedSystems(reading, logs, entry).read() if entry.file else [entry.title]
        for name in names:
            if name in systems and not (entry.file and systems[name].file):
                raise InputError(f'{reading.project.title}: two systems are called "{name}". Rename one.')
            systems[name] = entry
    reading.scratch.sort_trials()
    return systems


class _RecordedSystems:
    """Stores the responses in the files of one entry under `systems`."""

    def __init__(self, reading: Reading, logs: Logs, entry: SystemEntry) -> None:
        self._reading = reading
        self._logs = logs
        self._entry = entry
        self._is_log = any(source.is_log for source in entry.file)
        self._names: dict[str, None] = {}
        self._doubts: list[TrialDoubts] = []  # one for each source, up to the one that is being read

    def read(self) -> list[str]:
        """Returns the names of the systems."""
        rows = refuse_merging(self._rows(), "system", self._entry)
        if self._is_log:
            self._read_log(rows)
        else:
            self._reading.read_each(rows, self._read_row)
        self._reading.problems.raise_errors()
        for doubts in self._doubts:
            doubts.finish()
        if not self._names:
            raise InputError(f"{self._entry.file[0].name}: holds no response. Add a row below the header.")
        return list(self._names)

    def _rows(self) -> Iterator[Row]:
        reading = self._reading
        read = self._logs.responses if self._is_log else reading.rows
        uses = response_uses(self._entry.name or "each system", RESPONSE_COLUMNS)
        for written in self._entry.file:
            source = with_system_prompt_column(reading.project, written, reading.today)
            self._doubts.append(TrialDoubts(written, reading.project.suite))
            yield from reading.listed(source, read(source, RESPONSE_COLUMNS), uses, is_quiet=False)

    def _note_system(self, row: Row) -> str:
        system = system_of(row, self._entry.name)
        self._names[system] = None
        return system

    def _read_row(self, row: Row) -> None:
        system = self._note_system(row)
        item, is_repeat = load_response(row, system, self._reading)
        self._doubts[-1].check_row(row, item, system, is_repeat)

    def _read_log(self, rows: Iterator[Row]) -> None:
        """A request that was logged with no response is a failure. To skip it would hide an outage."""
        scratch = self._reading.scratch
        unanswered = None
        has_any = False
        for row in rows:
            try:
                system = self._note_system(row)
                item_id = as_id(row.values.get("item_id"))
                is_answered = has_response(row.values) or "responses" in row.values or "ending" in row.values
                has_any |= is_answered
                if is_answered or not item_id or scratch.count_trials(item_id, system):
                    load_logged_response(row, system, self._reading)
                else:
                    unanswered = unanswered or row
                    failed = Answer(failure="missing", detail=f"{row.where} has no response.")
                    item = scratch.item(item_id)
                    if item:
                        add_trial(row, item, system, failed, scratch)
            except BadRow as problem:
                self._logs.skip(row, str(problem))
        if not has_any:
            self._logs.check_skipped()
            if unanswered:  # the column has another name, as the refusal explains
                self._reading.read_each([unanswered], lambda row: load_response(row, "", self._reading))
