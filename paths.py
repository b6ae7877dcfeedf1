"""Where Saiten keeps files that belong to the machine and not to a project."""

import os
from pathlib import Path


def cache_dir() -> Path:
    """SAITEN_CACHE, else $XDG_CACHE_HOME/saiten, else ~/.cache/saiten. It may not exist yet."""
    if chosen := os.environ.get("SAITEN_CACHE"):
        return Path(chosen).expanduser().absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "saiten"
