"""Interruptions and storage errors, which stop a run early so that it can be resumed."""

import errno
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager

from ...errors import Interrupted, RunStopped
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
        raise RunStopped(
            f"The temporary folder cannot be written ({error}). Free space there, or set TMPDIR."
        ) from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EACCES, errno.EROFS, errno.ENOTDIR):
            raise
        raise RunStopped(f"{location} cannot be written ({error}). Nothing in it is damaged.") from None
