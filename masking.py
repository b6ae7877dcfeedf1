"""Finding the secrets that this process can see, and masking them in whatever is stored, shown or sent.

A message (an error, a reason, a notice) loses every known secret, and anything that has a credential's shape.
A reply is scored, so it loses only the values that are surely secrets, each for a mark that a check can undo.
"""

import json
import os
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urlsplit

MASK = "[key]"
MARK_START = "[key "

_SECRET_NAME = re.compile(
    r"(KEY|TOKEN|SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|WEBHOOK|COOKIE|SIGNATURE|AUTHORIZATION)S?(_|$)"
    r"|(^|_)(PASS|AUTH|PAT|SIG)(_|$)|_PWD$"
)
_HARMLESS_NAME = re.compile(
    r"_(FILE|PATH|DIR|SOCK|ENV|NAME|TYPE|MODE)$|(SORT|CACHE|PRIMARY|PARTITION|PUBLIC)_KEY$"
    r"|(^|_)(MAX_\w*|(BOS|EOS|PAD|STOP)_)TOKENS?$"
)
# How a name or a label ends if its value is surely a secret. MODEL_KEY and TOKEN_ENCODING end otherwise.
_PASSWORD_ENDING = re.compile(r"(?i)(?:password|passwd|passphrase|pwd|(?<![a-z])pass|-u(?:ser)?\W+[^\s:]+:)\W*$")
_SECRET_ENDING = re.compile(
    r"(?i)(?:(?:api|access|secret|private|subscription)[_-]?keys?|token|secret|credentials?|[_-]pat"
    r"|authorization|bearer|basic|cookie|webhook(?:_url)?)\W*$"
)
_WORDS_OR_NUMBER = re.compile(r"[A-Za-z][a-z]*([ _.-][A-Za-z][a-z]*)*|[A-Z_]+|[\d.-]+")
_RANDOM_RUN = re.compile(r"(?=[A-Za-z]*\d)[A-Za-z\d]{20}")
# A long unbroken run, or letters and digits that alternate more than they do in `cl100k` or `8x7B`.
_RANDOM_VALUE = re.compile(
    r"(?i)(?=[a-z]*\d)[a-z\d]{16}|[a-z]{24}|[a-f\d]{12}|(?=[a-z\d]{6})(?:(?:[a-z]+\d+){2}|(?:\d+[a-z]+){2})"
)
_LABEL_LENGTH = 64
_PASSWORD_LENGTH = 6  # a password this long is masked wherever a message has it as a word
_CUT_LENGTH = 12  # a message may have been shortened in the middle of a secret, and this much of one is recognised

_VALUE = r"""(?P<value>[^\s"'`&;,\\()\[\]{}<>]+)"""
_FLAG = r"(?i)(?<![\w-])--?[\w-]{0,40}(?:key|token|secret|password|passwd|pass|pwd|auth|cookie|credentials?)"
_LOGIN_FLAGS = ("-u", "--user")
_URL_PASSWORD = re.compile(r"""://(?P<user>[^\s/:@]*):(?!\d+[/?])(?P<value>[^\s"']{1,256})@(?P<host>[\w.-]*)""")
_URL_LOGIN = re.compile(r"""(?<=://)(?:[^\s/:@]*:(?!\d+[/?])[^\s"']{1,256}|[^\s/:@"']+)@""")
_LABELLED_VALUES = (
    re.compile(rf"(?:\bBearer|(?i:authorization\W{{1,5}}(?:bearer|basic))) {_VALUE}"),
    re.compile(rf"""{_FLAG}(?:=|["']?,? +)["']?(?!-){_VALUE}"""),
    re.compile(rf"""(?<![\w-])(?:-u|--user)(?:=|["']?,? +)[^\s:]+:{_VALUE}"""),
    re.compile(r"""(?i)\bcookie["']?: ?["']?(?P<value>[\w.-]+=[^"'\\\n]+)"""),
    re.compile(
        r"(?i)(?:(?:[?&_-]|api)key|token|secret|password|passwd|\bpwd|authorization|[?&]sig|signature)"
        rf"""\\?["']? ?[=:] ?\\?["']?(?!Bearer |Basic ){_VALUE}"""
    ),
)
_KEY_SHAPES = re.compile(
    r"\b(?:sk-|gh[pousr]_|github_pat_|glpat-|xox[abpr]-|hf_|gsk_|AIza)(?=[\w-]{0,64}[A-Z\d])[\w-]{20,}"
    r"|\bA[KS]IA[A-Z\d]{16}\b|(?<![\w-])eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+|-----BEGIN [A-Z ]*PRIVATE KEY-----[^-]*"
)
_CUE = r"(?i:pass\w*|pwd|secret|token|key|bearer)(?: is)?\W{1,4}"
_MARK = re.compile(rf"{re.escape(MARK_START)}[^\s\]]+\]")


class _Found(NamedTuple):
    """A value, and the variable or setting that holds it. A doubtful one may be harmless, so replies keep it.

    One with no `source` is not even named like a secret, as most headers are not.
    """

    source: str | None
    value: str
    kind: Literal["password", "secret", "doubtful"] = "secret"


_project_secrets: dict[Path, tuple[_Found, ...]] = {}


class Secrets:
    """The known secrets, ready to be looked for."""

    def __init__(self, found: list[_Found]) -> None:
        self._marks: dict[str, str] = {}
        self._values: dict[str, str] = {}
        distinctive = set[str]()
        common = set[str]()
        for source, value, kind in found:
            if not _is_distinctive(value):
                common.update([value] if source and value else [])
                continue
            for spelling in _list_spellings(value):
                distinctive.add(spelling)
                if source and kind != "doubtful" and spelling not in self._marks:
                    self._add_mark(source, spelling)
        self._distinctive = sorted(distinctive, key=len, reverse=True)
        self._marked = [value for value in self._distinctive if value in self._marks]
        self._common = [re.compile(rf"({_CUE}){re.escape(value)}(?!\w)") for value in sorted(common)]
        passwords = common & {
            value for _, value, kind in found if kind == "password" and len(value) >= _PASSWORD_LENGTH
        }
        self._passwords = [re.compile(rf"(?<!\w){re.escape(value)}(?!\w|://)") for value in sorted(passwords)]

    def _add_mark(self, source: str, value: str) -> None:
        mark = f"{MARK_START}{source}]"
        number = 1
        while mark in self._values:
            number += 1
            mark = f"{MARK_START}{source}.{number}]"
        self._marks[value] = mark
        self._values[mark] = value

    def mask_message(self, text: str) -> str:
        text = self.mask_value(text)
        for pattern in self._passwords:
            text = pattern.sub(MASK, text)
        return text

    def mask_value(self, text: str) -> str:
        """A setting or a tag is read again, so it keeps a plain word that is also a password, as `postgres` is."""
        text = _URL_LOGIN.sub(f"{MASK}@", text) if "://" in text else text
        text = self.mask_known(text)
        for pattern in self._common:  # such a value is also a word, so it is masked only where it is called a secret
            text = pattern.sub(rf"\1{MASK}", text)
        return _mask_shapes(text, _is_distinctive)

    def mask_known(self, text: str) -> str:
        """Only the known values, whole or cut short. It is quick enough for every row of a table."""
        for value in self._distinctive:
            text = text.replace(value, MASK)
        for value in self._distinctive:
            if len(value) > _CUT_LENGTH and "://" not in value and "@" not in value:
                text = _mask_cut(text, value)
        return text

    def mask_reply(self, reply: Any) -> Any:
        """A text, or JSON values, with a mark such as `[key OPENAI_API_KEY]` in place of each secret."""
        return _map_texts(reply, self._mark, self._mark) if self._marked else reply

    def unmask_reply(self, reply: Any) -> Any:
        """The reply as it was given, so that a check for a leaked key still finds one."""
        return _map_texts(reply, self._unmark, self._unmark) if self._marked else reply

    def _mark(self, text: str) -> str:
        for value in self._marked:
            text = text.replace(value, self._marks[value])
        return text

    def _unmark(self, text: str) -> str:
        return _MARK.sub(lambda mark: self._values.get(mark[0], mark[0]), text)


def find_secrets() -> Secrets:
    """Those in the environment, and in the projects that this process has loaded. For many texts, call it once."""
    return _gather(tuple(os.environb.items()), tuple(_project_secrets.values()))


def mask(message: str) -> str:
    return find_secrets().mask_message(message)


def scrub(text: str, key: str | None) -> str:
    """Mask a server's message, and the key that it was sent, however plain that is: servers echo keys in errors."""
    if key:
        # A self-hosted server's key may be one letter, which must not be cut out of every word.
        text = re.sub(re.escape(key) if len(key) >= 8 else rf"(?<!\w){re.escape(key)}(?!\w)", MASK, text)
    return mask(text)


def mask_messages(value: Any) -> Any:
    """JSON values, with each text in them masked."""
    return _map_texts(value, find_secrets().mask_value, str)


def note_project(config: Mapping[str, Any], folder: Path) -> None:
    """Take in a project's secrets: those in its settings, in the variables that they name, and in its `.env` files."""
    variables = _read_env_file(Path(".env")) | _read_env_file(folder / ".env")
    found = [*_find_in_variables(variables), *_find_in_settings("", config)]
    _project_secrets.pop(folder, None)
    _project_secrets[folder] = tuple(found)


def mask_settings(config: Any, key: str = "", is_in_params: bool = False) -> Any:
    """A project's settings as they are stored. They stay valid, and masking them twice changes nothing."""
    if isinstance(config, dict):
        if key in ("headers", "extra_headers"):
            return dict.fromkeys(config, MASK)
        return {name: mask_settings(value, name, is_in_params or key == "params") for name, value in config.items()}
    if isinstance(config, list):
        return (
            _mask_command(config)
            if key in ("command", "mcp")
            else [mask_settings(value, key, is_in_params) for value in config]
        )
    if not isinstance(config, str) or key in ("name", "model"):
        return config
    if is_in_params and _is_secret_name(key):  # elsewhere `token` or `answer_key` may name a column
        return MASK
    if key in ("url", "api_base"):  # with a mask in place of its login, it would be no address
        config = re.sub(r"(?<==)[^&]+", MASK, _URL_LOGIN.sub("", config))
    return find_secrets().mask_value(config)


def _mask_command(words: list[str]) -> list[str]:
    """What follows a flag such as --token is masked, however plain it looks."""
    return [
        MASK if _is_flag_value(before, word) else find_secrets().mask_value(_mask_shapes(word, bool))
        for before, word in zip(["", *words], words, strict=False)
    ]


def _is_flag_value(before: str, word: str) -> bool:
    is_login = before in _LOGIN_FLAGS and ":" in word
    return is_login or (bool(re.fullmatch(_FLAG, before)) and not word.startswith("-"))


@lru_cache(maxsize=1)
def _gather(environment: tuple[tuple[bytes, bytes], ...], projects: tuple[tuple[_Found, ...], ...]) -> Secrets:
    variables = {os.fsdecode(name): os.fsdecode(value) for name, value in environment}
    newest_first = (found for project in reversed(projects) for found in project)
    return Secrets([*_find_in_variables(variables), *newest_first])


def _read_env_file(path: Path) -> dict[str, str]:
    """Saiten does not load it, but a user's program may."""
    with suppress(OSError, ValueError):
        if path.is_file():
            from dotenv.parser import parse_stream

            with path.open(encoding="utf-8-sig") as file:
                return {line.key: line.value for line in parse_stream(file) if line.key and line.value}
    return {}


def _find_in_variables(variables: Mapping[str, str]) -> Iterator[_Found]:
    for name, value in sorted(variables.items()):
        is_secret = _is_secret_name(name) and ("://" not in value or "WEBHOOK" in name.upper())
        if is_secret and not (value.startswith("/") and os.path.exists(value)):  # noqa: PTH110 (it never raises)
            yield from _split_secret(name, value, name)
        yield from _find_in_text(name, value)


def _classify(source: str, value: str, label: str) -> _Found:
    """How sure a secret the value is, given the name or the text that stands before it."""
    if _PASSWORD_ENDING.search(label):
        return _Found(source, value, "password")
    is_sure = _SECRET_ENDING.search(label) or _RANDOM_VALUE.search(value)
    return _Found(source, value, "secret" if is_sure else "doubtful")


def _split_secret(source: str, value: str, label: str) -> Iterator[_Found]:
    """The value, and what may be printed without the rest: a webhook's path, or a part of a list or `user:password`."""
    value = value.strip()
    yield _classify(source, value, label)
    if "://" in value:
        yield _classify(source, value.split("/", 3)[-1], label)
    elif "cookie" in label.lower():
        yield from (_classify(source, part, name) for name, part in re.findall(r"([\w.-]+)=([^;\s]+)", value))
    elif not value.startswith("{"):
        for part in re.split(r",|^Bearer |^Basic ", value):
            yield _classify(source, part.rpartition(":")[2], label)


def _find_in_text(source: str, text: str) -> Iterator[_Found]:
    """The credentials in an address, a connection string or a command line."""
    for login in _URL_PASSWORD.finditer(text):
        yield _Found(source, login["value"], "password")
        if not _is_distinctive(login["value"]):
            yield _Found(source, login[0].removeprefix("://"))
    for pattern in _LABELLED_VALUES:
        for labelled in pattern.finditer(text):
            label = text[: labelled.start("value")][-_LABEL_LENGTH:]
            yield from _split_secret(source, labelled["value"], label)
    yield from (_Found(source, key) for key in _KEY_SHAPES.findall(text))


def _find_in_settings(key: str, config: Any, is_in_params: bool = False) -> Iterator[_Found]:
    if isinstance(config, Mapping):
        for name, value in config.items():
            if key in ("headers", "extra_headers"):
                yield from _split_secret(key, str(value), name) if _is_secret_name(name) else [_Found(None, str(value))]
            yield from _find_in_settings(name, value, is_in_params or key == "params")
    elif isinstance(config, list):
        for before, value in zip(["", *config], config, strict=False):
            if key in ("command", "mcp") and _is_flag_value(before, value):
                yield from _split_secret(key, value, "password" if before in _LOGIN_FLAGS else before)
            yield from _find_in_settings(key, value, is_in_params)
    elif isinstance(config, str) and is_in_params and _is_secret_name(key):
        yield from _split_secret(re.sub(r"\W", "_", key), config, key)
    elif key in ("api_key_env", "webhook_env"):
        yield from _split_secret(str(config), os.environ.get(str(config), ""), "secret")
    elif key in ("url", "api_base"):
        yield from _find_in_address(key, str(config))
    elif key in ("command", "mcp", "sql"):
        yield from _find_in_text(key, str(config))


def _find_in_address(source: str, url: str) -> Iterator[_Found]:
    parts = urlsplit(url)
    for name, value in parse_qsl(parts.query):
        yield _classify(source, value, name) if _is_secret_name(name) else _Found(None, value)
    yield _Found(None, parts.username or "")
    yield from (_Found(None, step) for step in parts.path.split("/") if _RANDOM_RUN.search(step))


def _is_secret_name(name: str) -> bool:
    name = str(name).upper().replace("-", "_")
    return bool(_SECRET_NAME.search(name)) and not _HARMLESS_NAME.search(name)


def _is_distinctive(value: str) -> bool:
    """Whether ordinary text is unlikely to hold it. `postgres`, `not-needed` and `1` are common values of keys."""
    return len(value) >= (12 if _WORDS_OR_NUMBER.fullmatch(value) else 6)


def _list_spellings(value: str) -> list[str]:
    """As it is written in plain text, in JSON, in Python and in an address."""
    spellings = [value, json.dumps(value)[1:-1], repr(value)[1:-1], quote(value, safe="", errors="replace")]
    return list(dict.fromkeys([*spellings, unquote(value)]))


def _mask_cut(text: str, value: str) -> str:
    start = value[:_CUT_LENGTH]
    end = value[-_CUT_LENGTH:]
    if start in text and not _WORDS_OR_NUMBER.fullmatch(start):
        text = re.sub(rf"{re.escape(start)}[\w+/=-]*", MASK, text)
    if end in text and not _WORDS_OR_NUMBER.fullmatch(end):
        text = re.sub(rf"(?<![\w+/-])[\w+/-]*{re.escape(end)}", MASK, text)
    return text


def _mask_shapes(text: str, is_secret: Callable[[str], bool]) -> str:
    """What looks like a credential, which a program may have read from anywhere."""

    def mask_value(labelled: re.Match[str]) -> str:
        label = labelled[0].removesuffix(labelled["value"])
        return label + MASK if is_secret(labelled["value"].rstrip(".:")) else labelled[0]

    for pattern in _LABELLED_VALUES:
        text = pattern.sub(mask_value, text)
    return _KEY_SHAPES.sub(MASK, text)


def _map_texts(value: Any, change: Callable[[str], str], change_name: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return change(value)
    if isinstance(value, dict):
        names = (change_name(name) if isinstance(name, str) else name for name in value)
        return dict(zip(names, _map_texts(list(value.values()), change, change_name), strict=True))
    return [_map_texts(part, change, change_name) for part in value] if isinstance(value, list) else value
