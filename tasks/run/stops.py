"""Interruptions and storage errors, which stop a run early so that it can be resumed."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from ...errors import Interrupted, RunStopped
from ...readers.shelf import blame_temporary_folder
from ...warehouse.bucket import StorageError


@contextmanager
def as_stop(location: str) -> Iterator[None]:
    """Ctrl-C, a lost bucket or a full disk ends the block with RunStopped. Other errors pass as they are."""
    try:
        yield
    except KeyboardInterrupt:
        raise Interrupted() from None
    except StorageError as error:
        raise RunStopped(str(error)) from None
    except sqlite3.OperationalError as error:
        if not error.sqlite_errorname.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_CANTOPEN")):
            raise
        raise blame_temporary_folder(error) from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EROFS, errno.ENOTDIR):
            raise
        raise RunStopped(f"{location} cannot be written ({error}). Nothing in it is damaged.") from None
