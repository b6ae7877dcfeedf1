"""Markdown and text files, cut into the chunks that items are generated from."""

import re
from collections.abc import Iterator
from datetime import date
from itertools import pairwise
from typing import NamedTuple

from ..errors import InputError
from .formats.encoding import detect_encoding, read_lines
from .mapping import Note
from .paths import display_name, find_files
from .project import Project

_SUFFIXES = (".md", ".markdown", ".mdx", ".txt", ".text", ".rst", "")
_LEAST_BYTES = 30  # of text below the heading: about six English words, or ten Japanese characters
_FRONT_MATTER = re.compile(r"\A---\n(?=[\w-]+:).*?\n---\n", re.DOTALL)
# At most about 2,000 characters: all that is left, or else up to the end of a paragraph, a sentence, a line or a word.
_PIECE = re.compile(r".{1,2000}\Z|.{500,2000}\n\n|.{500,2000}(?:[。！？\n]|[.!?]\s)|.{500,2000}\s|.{2000}", re.DOTALL)


class Chunk(NamedTuple):
    """A passage as its document has it, and the headings that it stands under."""

    source: str
    headings: str
    text: str


def read_chunks(project: Project, today: date, note: Note) -> list[Chunk]:
    """Those of `generate.documents`. A text that comes twice is one chunk, so it cannot be in both splits."""
    settings = project.settings.items.generate
    if not (settings and settings.documents):
        return []
    key = ("items", "generate", "documents")
    chunks: dict[str, Chunk] = {}
    for path in find_files(settings.documents, project.base_dir, today):
        name = display_name(path, project.base_dir)
        if path.suffix.lower() not in _SUFFIXES:
            raise project.error(key, f"{name} is not Markdown or text. Convert it, or match only *.md and *.txt.")
        text = "".join(read_lines(path, name, detect_encoding(path, name, settings.encoding)))
        if "\0" in text:
            raise InputError(f"{name}: this is not a text file. Save it as UTF-8 text, or leave it out.")
        found = list(_cut(name, _FRONT_MATTER.sub("", text)))
        if not found:
            note(name, "has too little text to ask about, so no item comes from it.")
        for chunk in found:
            chunks.setdefault(" ".join(chunk.text.split()), chunk)
    if not chunks:
        raise project.error(key, "these files have too little text to ask about. Name others.")
    if len(chunks) == 1 and settings.count > (project.settings.items.test or settings.count):
        raise project.error(key, "one passage cannot give both test and train items. Add text, or remove `test`.")
    return list(chunks.values())


def _cut(source: str, text: str) -> Iterator[Chunk]:
    """By headings, and then by size."""
    from markdown_it import MarkdownIt

    lines = text.split("\n")
    tokens = MarkdownIt().disable("inline").parse(text)
    headings = [
        (*token.map, token.tag, title.content)
        for token, title in pairwise(tokens)
        if token.type == "heading_open" and token.map
    ]
    ends = [*(heading[0] for heading in headings), len(lines)]
    trail: dict[str, str] = {}
    for (start, body_start, tag, title), end in zip([(0, 0, "h1", ""), *headings], ends, strict=True):
        trail = {level: above for level, above in trail.items() if level < tag} | {tag: title}
        if _has_enough("".join(lines[body_start:end])):
            path = " > ".join(filter(None, trail.values()))
            pieces = _PIECE.findall("\n".join(lines[start:end]))
            yield from (Chunk(source, path, piece.strip()) for piece in pieces if _has_enough(piece))


def _has_enough(text: str) -> bool:
    return len(text.strip().encode()) >= _LEAST_BYTES
