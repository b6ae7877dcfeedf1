"""Where files are kept: the machine's cache, and the folders and buckets that a project names."""

import os
import re
from pathlib import Path

from .errors import InputError


def cache_dir() -> Path:
    """SAITEN_CACHE, else $XDG_CACHE_HOME/saiten, else ~/.cache/saiten. It may not exist yet."""
    chosen = os.environ.get("SAITEN_CACHE")
    if chosen:
        return Path(chosen).expanduser().absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "saiten"


def is_url(location: str) -> bool:
    return "://" in location


def resolve_location(location: str, base_dir: Path) -> str:
    """A folder's absolute path, or a bucket's URL without a closing slash."""
    if not is_url(location):
        return str((base_dir / Path(location).expanduser()).resolve())
    url = location.rstrip("/")
    if not re.fullmatch(r"(s3|gs)://[\w.-]+(/(?!\.\.?(/|$))[^/?#*]+)*", url):
        shown = re.sub(r"(?<=://).*@|(?<=\?).+", "...", location)  # either may hold a key
        raise InputError(
            f"{shown}: give a folder, s3://BUCKET/FOLDER or gs://BUCKET/FOLDER, with no key, no empty part, and none "
            "of ? # *."
        )
    return url


def flush_to_disk(path: Path) -> None:
    """Before a draft is renamed, so that a power cut cannot leave half a file under the final name."""
    with path.open("r+b") as file:
        os.fsync(file.fileno())
