"""Finding the images in texts and conversations, so that their base64 is never taken for words."""

import re
from collections.abc import Callable
from typing import Any

from .base import hash_text

_CHARACTER = "[A-Za-z0-9+/]"
# Encoders wrap lines at 64 or 76 characters. One that ends in dots is an example in prose, and no image.
_DATA_URI = (
    r"data:image/[\w.+-]{1,30}(?:;[\w-]{1,30}=[\w.-]{1,60}){0,3};base64,"
    rf"(?={_CHARACTER}{{24}})(?:(?:{_CHARACTER}{{76}}|{_CHARACTER}{{64}})\r?\n(?={_CHARACTER}{{4}}|\w\w\w?=))*+"
    rf"{_CHARACTER}*+={{0,2}}+(?!\.\.\.|…)"
)
_IMAGE = re.compile(rf"!\[([^\[\]\n]{{0,500}})\]\(({_DATA_URI})\)|({_DATA_URI})")
_STORED_IMAGE = re.compile(r"data:image/[\w.+-]+;sha256,[0-9a-f]{64}")  # as the warehouse's views show one
_SCHEMES = ("data:image/", "https://", "http://")

NameImage = Callable[[str], str]  # from an image's URL to the text that stands for it


def url_of_part(part: Any) -> str | None:
    """The URL of a message's part, if it is an image as OpenAI or Anthropic writes one."""
    if not isinstance(part, dict) or part.get("type") not in ("image_url", "input_image", "image"):
        return None
    source = part.get("image_url") or part.get("source")
    if isinstance(source, dict) and source.get("type") == "base64":
        source = f"data:{source.get('media_type')};base64,{source.get('data')}"
    url = source.get("url") if isinstance(source, dict) else source
    return url if isinstance(url, str) and url.startswith(_SCHEMES) else None


def replace_images(value: Any, name: NameImage) -> Any:
    """A text or a JSON value, with each data URI and each image part replaced by its name."""
    if isinstance(value, str):
        return _IMAGE.sub(lambda found: _named(found, name), value) if ";base64," in value else value
    if isinstance(value, list):
        return [replace_images(entry, name) for entry in value]
    url = url_of_part(value)
    if url:
        return {"type": "text", "text": name(url)}
    return {key: replace_images(part, name) for key, part in value.items()} if isinstance(value, dict) else value


def _named(found: re.Match[str], name: NameImage) -> str:
    caption, in_markdown, bare = found.groups()
    mark = name("".join((in_markdown or bare).split()))
    return f"{mark} ({caption})" if caption else mark


def without_images(value: Any) -> Any:
    """For people to read, and for measuring length."""
    if isinstance(value, str):
        value = _STORED_IMAGE.sub("[image]", value)
    return replace_images(value, mark_image)


def mark_image(url: str) -> str:
    return "[image]" if url.startswith("data:") else f"[image: {url}]"


def names_stored_image(text: str) -> bool:
    """Whether a text has a hash in place of an image, as one that was exported from a view does."""
    return bool(_STORED_IMAGE.search(text))


def with_image_hashes(value: Any) -> Any:
    """For finding copies. Each image counts as a short passage, so one question about two images is two items."""
    return replace_images(value, lambda url: hash_text(url) + hash_text(url, ""))


def split_at_images(text: str) -> list[str]:
    """A text's words and data URIs in turn, starting and ending with words. A caption ends the words before it."""
    pieces = [""]
    position = 0
    for found in _IMAGE.finditer(text):
        caption, in_markdown, bare = found.groups()
        pieces[-1] = text[position : found.start()] + (caption or "")
        pieces += ["".join((in_markdown or bare).split()), ""]
        position = found.end()
    pieces[-1] = text[position:]
    return pieces
