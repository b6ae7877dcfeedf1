"""The images that an item's `image` column names."""

import base64
import os
from pathlib import Path
from typing import Any

from ..limits import MAX_CELL_CHARS
from ..parsing.values import as_json, is_empty
from ..schemas.base import as_list
from ..schemas.messages import ImagePart
from .problems import BadRow

# Only these are read, so that a path in a data set cannot send any other file to a provider.
_SIGNATURES = {"png": (0, b"\x89PNG"), "jpeg": (0, b"\xff\xd8\xff"), "gif": (0, b"GIF8"), "webp": (8, b"WEBP")}


def read_images(cell: Any, base_dir: Path, source: str) -> list[ImagePart]:
    """A cell holds a path from the project file or from `source`, a web address or a data URI, or a list of them."""
    given = as_json(cell)
    names = as_list(given)
    return [ImagePart(_read_url(str(name).strip(), base_dir, source)) for name in names if not is_empty(name)]


def _read_url(name: str, base_dir: Path, source: str) -> str:
    if name.startswith(("data:image/", "https://", "http://")):
        return name
    path = base_dir / name
    if not os.path.lexists(path):
        path = (base_dir / source).parent / name
    try:
        with path.open("rb") as file:
            content = file.read(MAX_CELL_CHARS + 1)
    except (OSError, ValueError):
        raise BadRow(
            f'the image "{name[:200]}" cannot be read. Give its path from {base_dir}, or from this file.'
        ) from None
    if len(content) > MAX_CELL_CHARS:
        raise BadRow(f'the image "{name}" is larger than the limit of {MAX_CELL_CHARS:,} bytes. Scale it down.')
    for kind, (offset, signature) in _SIGNATURES.items():
        if content.startswith(signature, offset):
            return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
    raise BadRow(f'"{name}" is no PNG, JPEG, GIF or WebP image. Convert it to one of them.')
