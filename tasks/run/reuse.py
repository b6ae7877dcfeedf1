"""Reusing the cached replies of another warehouse, without changing it."""

import os
from contextlib import closing
from pathlib import Path

from ...delivery.terminal.progress import say
from ...llm.journal.database import Journal
from ...llm.journal.segments import Segments
from ...warehouse.bucket import resolve_location
from ...warehouse.store import SEGMENTS, Warehouse


def import_replies(journal_path: Path) -> None:
    """Add to a journal the replies in the warehouse that SAITEN_REUSE names, if it names one."""
    if not (location := os.environ.get("SAITEN_REUSE")):
        return
    other = Warehouse(resolve_location(location, Path.cwd()))
    if not other.names_in(SEGMENTS):
        say(f"SAITEN_REUSE names {other.location}, which holds no recorded replies.")
        return
    with closing(Journal(journal_path)) as journal:
        Segments(other.url(SEGMENTS), journal, say).pull()
