"""Recorded judges' scores, in a temporary database that is gone with the process."""

import sqlite3
import weakref

from ..schemas.labels import RecordedScore

_TABLES = """
pragma journal_mode = off;
pragma cache_size = -32000;
create table scores (stage, judge, key, text_key, rubric, repeat, score, failure, detail, reason, place);
create index scores_by_key on scores (stage, judge, key, text_key);
create index scores_by_text on scores (stage, judge, text_key);
"""


class ScoreIndex:
    """Finds scores by what their rows name, and by the text that they are about."""

    def __init__(self) -> None:
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript(_TABLES)
        weakref.finalize(self, self._db.close)

    def add(self, stage: str, judge: str, key: str, text_key: str, recorded: RecordedScore) -> None:
        row = (stage, judge, key, text_key, *recorded)
        self._db.execute("insert into scores values (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)

    def clear(self) -> None:
        self._db.execute("delete from scores")

    def find(self, stage: str, judge: str, key: str | None, text_key: str | None) -> list[RecordedScore]:
        """A judge's scores of a text under a key. None stands for any key, or for any text."""
        given = {"stage": stage, "judge": judge, "key": key, "text_key": text_key}
        wanted = " and ".join(f"{column} = :{column}" for column, value in given.items() if value is not None)
        query = f"select {', '.join(RecordedScore._fields)} from scores where {wanted} order by rowid"
        return [RecordedScore(*row) for row in self._db.execute(query, given)]
