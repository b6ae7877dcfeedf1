"""Writing a user's file and reading it back, for the tests of the reader."""

from datetime import date

from saiten.readers.rows import read_rows
from saiten.schemas.source import FileSource

KNOWN = ("item_id", "system", "input", "response", "scenario", "rubric", "score", "overall", "accuracy")


def read(path, content=None, known=KNOWN, **settings):
    """The rows of a file, which is first written if there is content: bytes as they are, text as UTF-8."""
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode("utf-8"))
    return list(read_rows(FileSource(file=[path.name], **settings), path.parent, date(2026, 3, 1), known))


def read_values(*args, **settings):
    return [row.values for row in read(*args, **settings)]
