"""Writing a file that the user has named."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from ..errors import InputError


@contextmanager
def writing_output(path: Path) -> Iterator[Path]:
    """A path to write to. The file appears whole or not at all, but a device or a pipe is written directly."""
    is_special = os.path.exists(path) and not os.path.isfile(path)  # noqa: PTH110, PTH113 (Path's raise on a long name)
    target = Path(os.path.realpath(path))
    draft = target.parent / f".saiten-{os.getpid()}.tmp"
    try:
        if is_special:
            yield path
        else:
            target.parent.mkdir(parents=True, exist_ok=True)
            yield draft
            draft.replace(target)
    except OSError as error:
        raise InputError(f"{path}: cannot be written ({error.strerror}). Name another file.") from None
    finally:
        with suppress(OSError):
            draft.unlink()
