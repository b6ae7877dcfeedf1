"""Which encoding a text file has, and its lines.

Without a byte-order mark, valid UTF-8 is UTF-8. Otherwise each encoding that can decode the bytes is charged for how
surprising its text is, in rough bits. The charges follow the national standards, which put the common characters
in ranges of their own. General detectors tie on the few words that a file of labels holds; this settles most of those,
and knows when it has not.
"""

import codecs
import re
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from ...errors import InputError
from ...limits import MAX_LINE_CHARS

_BOMS = (
    (codecs.BOM_UTF8, "utf-8-sig"),
    (codecs.BOM_UTF32_LE, "utf-32"),  # before UTF-16, whose mark it starts with
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
# What Windows writes under these names has more characters than the standards have.
_SUPERSETS = {"shift_jis": "cp932", "gb2312": "gb18030", "gbk": "gb18030", "iso8859-1": "cp1252"}
_SAMPLE_BYTES = 32_768
_ASCII_RUN = re.compile(rb"([\0-\x7f]{3})[\0-\x7f]+([\0-\x7f]{2})")

_DETECTED = ("cp932", "gb18030", "cp1252")
_NEIGHBOURS = ("euc_jp", "big5", "cp949", "cp1251")  # never chosen, but their files must not pass for the above
_CLEAR_LEAD_BITS = 5
_RARE_BITS = 20
# For each encoding: (first code, last code, bits for each character).
_RANGES = {
    "cp932": ((0x829F, 0x82F1, 7), (0x8140, 0x8396, 9), (0x889F, 0x9872, 12), (0xA1, 0xDF, 7)),
    "gb18030": ((0xA1A1, 0xA3FE, 9), (0xA4A1, 0xA5FE, 13), (0xB0A1, 0xD7FE, 12), (0xD8A1, 0xF7FE, 17)),
    "euc_jp": ((0xA4A1, 0xA5FE, 7), (0xA1A1, 0xA3FE, 9), (0xB0A1, 0xCFFE, 12)),
    "big5": ((0xA140, 0xA3BF, 9), (0xA440, 0xC67E, 13)),
    "cp949": ((0xA1A1, 0xA3FE, 12), (0xB0A1, 0xC8FE, 11.5)),
    "cp1251": ((0xE0, 0xFF, 5.5), (0xC0, 0xDF, 9), (0x91, 0x97, 8)),
}
_WESTERN = "àáâãäåæçèéêëíîïñóôõöøùúûüßœìòÄÅÀÇÉÖØÜ‘“”„–—…«»€£°¿¡•×\xa0"
# Latin, Greek, Cyrillic or Hebrew, with any signs such as « and ° around it.
_ONE_ALPHABET = re.compile("[\xa1-\u036f]+|[\xa1-\xbf\u0386-\u03ce]+|[\xa1-\xbf\u0400-\u045f]+|[\u0591-\u05f4]+")

_UNDECODED = "\udfff"
codecs.register_error("saiten.mark", lambda error: (_UNDECODED, error.end))  # pyright: ignore[reportAttributeAccessIssue]


def detect_encoding(path: Path, name: str, declared: str | None) -> str:
    """The codec to open a file with. A byte-order mark wins, then the `encoding` setting, then the likeliest text."""
    declared = _look_up(declared, name) if declared else None
    with path.open("rb") as file:
        head = file.read(4096)
    for mark, encoding in _BOMS:
        if head.startswith(mark):
            return encoding
    if declared and declared != "utf-16":
        return declared
    even, odd = head[0::2].count(0), head[1::2].count(0)
    if declared or (max(even, odd) > max(2, len(head) / 200) and max(even, odd) > 3 * min(even, odd)):
        return "utf-16-be" if even > odd else "utf-16-le"
    if head[:64].count(0) > 2:
        raise InputError(f"{name}: this is not a text file. Use CSV, TSV, JSON, JSON Lines, Parquet or xlsx.")
    return _choose(_sample(path), name)


def read_lines(path: Path, name: str, encoding: str, limit: int = MAX_LINE_CHARS) -> Iterator[str]:
    """The lines of a file, each ending in "\\n" whatever the file has."""
    try:
        with path.open(encoding=encoding) as file:
            for number, line in enumerate(iter(partial(file.readline, limit + 1), ""), 1):
                if len(line) > limit:
                    raise InputError(f"{name}:{number}: this line is longer than the limit of {limit:,} characters.")
                # Files that were joined end to end have marks in the middle, and DOS ends one with Ctrl-Z.
                yield line.lstrip("\ufeff\x1a")
    except UnicodeError as error:
        raise InputError(
            f"{name}:{_find_undecodable(path, encoding)}: this line is not valid {encoding.removesuffix('-sig')}.\n"
            "If the file is damaged or mixes encodings, save it again as UTF-8. Otherwise set `encoding` for it."
        ) from error


def _find_undecodable(path: Path, encoding: str) -> int:
    with path.open(encoding=encoding, errors="saiten.mark") as file:
        return next((number for number, line in enumerate(file, 1) if _UNDECODED in line), 1)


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
    """The first bytes that tell encodings apart, however far in: the file with its runs of ASCII cut short."""
    sample = bytearray()
    with path.open("rb") as file:
        while len(sample) < _SAMPLE_BYTES and (chunk := file.read(65_536)):
            if not chunk.isascii():
                sample += _ASCII_RUN.sub(rb"\1\2", chunk)
            elif not sample[-8:].isascii() or not sample:
                sample += chunk[:8]
    return bytes(sample)


def _decode(sample: bytes, encoding: str, errors: str = "strict") -> str | None:
    try:  # a full sample may stop in the middle of a character
        return codecs.getincrementaldecoder(encoding)(errors).decode(sample, len(sample) < _SAMPLE_BYTES)
    except UnicodeDecodeError:
        return None


def _choose(sample: bytes, name: str) -> str:
    if _is_utf8(sample):
        if _may_be_chinese(sample):
            raise _uncertain(name, {encoding: _decode(sample, encoding) or "" for encoding in ("gb18030", "utf-8")})
        return "utf-8"
    texts = {encoding: text for encoding in _DETECTED + _NEIGHBOURS if (text := _decode(sample, encoding))}
    bits = {encoding: _surprise(text, encoding) for encoding, text in texts.items()}
    for encoding in bits.keys() & _NEIGHBOURS:
        bits[encoding] += 2 * _CLEAR_LEAD_BITS  # they are the less likely before a byte is seen
    ranked = sorted(bits, key=bits.__getitem__)
    close = [encoding for encoding in ranked if bits[encoding] < bits[ranked[0]] + _CLEAR_LEAD_BITS]
    if len(close) == 1 and close[0] in _DETECTED:
        return close[0]
    raise _uncertain(name, {encoding: texts[encoding] for encoding in close})


def _uncertain(name: str, texts: dict[str, str]) -> InputError:
    readings = " or ".join(f'{encoding} ("{_excerpt(text)}")' for encoding, text in texts.items())
    cause = f"the encoding is not certain. It may be {readings}" if texts else "the encoding is none of the usual ones"
    example = f"{{file: {name}, encoding: {next(iter(texts), 'cp1250')}}}"
    return InputError(f"{name}: {cause}.\nSave it as UTF-8, or set `encoding`, as in {example}.")


def _may_be_chinese(sample: bytes) -> bool:
    """A few Chinese words in GB18030 are valid UTF-8 by chance, as a jumble of rare letters: 学习 reads "ѧϰ"."""
    if not re.fullmatch(rb"(?:[\0-\x7f]|[\xc2-\xd7][\xa1-\xbf])*", sample):
        return False
    words = re.findall(r"[^\0-\x7f]{2,}", sample.decode("utf-8"))
    return not all(map(_ONE_ALPHABET.fullmatch, words))


def _is_utf8(sample: bytes) -> bool:
    """True for damaged UTF-8 too, so that the damage is reported and the rest is not read as something else."""
    text = _decode(sample, "utf-8", "saiten.mark") or ""
    broken = text.count(_UNDECODED)
    if not broken:
        return True
    # Other encodings hit on valid sequences by chance, but seldom on these: accented letters, punctuation and CJK.
    sound = len(re.findall("[\xa0-\xff\u2010-\u2027\u3000-\u30ff\u4e00-\u9fff\uff01-\uff5e]", text))
    valid = len(text) - len(text.encode("ascii", "ignore")) - broken
    return (sound >= 2 and sound >= broken) or valid > 10 * broken


def _surprise(text: str, encoding: str) -> float:
    bits = 0.0
    for before, char, after in zip(f" {text}", text, f"{text[1:]} ", strict=False):
        if char.isascii():
            bits += 5
        elif encoding == "cp1252":  # where accents stand among plain letters, and seldom side by side
            bits += (4 if char == "’" else 8 if char in _WESTERN else 14) + (0 if before.isascii() else 5)
        else:  # where a character seldom stands inside a Latin word
            bits += _character_bits(char, encoding)
            bits += sum(7 if "a" <= other <= "z" else 3 if "A" <= other <= "Z" else 0 for other in (before, after))
    return bits


@cache
def _character_bits(char: str, encoding: str) -> float:
    code = int.from_bytes(char.encode(encoding, "ignore"))
    if encoding in ("gb18030", "cp949") and code & 0xFF < 0xA1:  # later additions, between the standard's rows
        return _RARE_BITS
    return next((bits for first, last, bits in _RANGES[encoding] if first <= code <= last), _RARE_BITS)


def _excerpt(text: str) -> str:
    match = re.search(r"[A-Za-z]?[^\0-\x7f]{1,12}[A-Za-z]?", text)
    return match[0] if match else ""
