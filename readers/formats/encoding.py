"""Which encoding a text file has, and its lines."""

import codecs
import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from ...errors import InputError
from ...limits import MAX_LINE_CHARS

Lines = Callable[..., Iterator[str]]  # reads a file from its start. It takes the limit of a line's length

_WITH_BOM = ("utf-8-sig", "utf-16", "utf-32")
# Only one single-byte encoding is listed: with Windows-1251 as well, "café" is read as Cyrillic.
_CANDIDATES = (*_WITH_BOM, "utf-8", "utf-16-le", "utf-16-be", "cp932", "gb18030", "cp1252", "euc_jp", "big5", "cp949")
# What Windows writes under these names has more characters than the standards have.
_SUPERSETS = {"shift_jis": "cp932", "gb2312": "gb18030", "gbk": "gb18030", "iso8859-1": "cp1252"}
# chardet finds no match for a file with only kana, wide digits and marks such as ○ and ×.
_CP932_WITHOUT_KANJI = re.compile(rb"(?:[\1-\x7f]|[\x81-\x83][\x40-\xfc]?)*+")
_SAMPLE_BYTES = 65_536
_ASCII_RUN = re.compile(rb"([\1-\x7f]{32})(?:[\1-\x7f]{32})++")

_UNDECODED = "\udfff"
codecs.register_error("saiten.undecoded", lambda error: (_UNDECODED, error.end))  # pyright: ignore[reportAttributeAccessIssue]


def detect_encoding(path: Path, name: str, declared: str | None) -> str:
    """The codec to open a file with. A byte-order mark wins, then the `encoding` setting, then chardet's answer."""
    import chardet

    declared = _look_up(declared, name) if declared else None
    sample = _sample(path)
    no_match = "cp932" if _CP932_WITHOUT_KANJI.fullmatch(sample) else "utf-8"  # read_lines then names the bad line
    found = chardet.detect(sample, include_encodings=_CANDIDATES, compat_names=False, no_match_encoding=no_match)
    found = found["encoding"] or "utf-8"
    if declared == "utf-16" and found in ("utf-16-le", "utf-16-be"):  # the setting gives no byte order
        return found
    return declared if declared and found not in _WITH_BOM else found


def read_lines(path: Path, name: str, encoding: str, limit: int = MAX_LINE_CHARS) -> Iterator[str]:
    """The lines of a file, each ending in "\\n" whatever the file has."""
    with path.open(encoding=encoding, errors="saiten.undecoded") as file:
        for number, line in enumerate(iter(partial(file.readline, limit + 1), ""), 1):
            if len(line) > limit:
                raise InputError(f"{name}:{number}: this line is longer than the limit of {limit:,} characters.")
            if _UNDECODED in line:
                raise InputError(
                    f"{name}:{number}: this line is not valid {encoding.removesuffix('-sig')}.\nIf the file is text in "
                    "another encoding, set `encoding` for it. Otherwise save it again as UTF-8 text."
                )
            # Concatenated files have byte-order marks in the middle, and DOS ends a file with Ctrl-Z.
            yield line.lstrip("\ufeff\x1a")


def _look_up(declared: str, name: str) -> str:
    try:
        encoding = codecs.lookup({"windows-31j": "cp932"}.get(declared.lower(), declared)).name
        "a".encode(encoding)  # refuses the codecs that are not for text
    except (LookupError, ValueError):
        raise InputError(
            f'{name}: `encoding` is "{declared}", which is not an encoding. '
            "The usual ones are utf-8, utf-16, cp932, gb18030 and cp1252."
        ) from None
    return _SUPERSETS.get(encoding, encoding)


def _sample(path: Path) -> bytes:
    """The start of a file with its long runs of ASCII shortened, since the first other character may come late."""
    sample = b""
    with path.open("rb") as file:
        while len(sample) < _SAMPLE_BYTES and (chunk := file.read(2**18)):
            sample = _ASCII_RUN.sub(rb"\1", sample + chunk)
    return sample
