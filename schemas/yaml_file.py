"""Reading a YAML file into a model, with errors that give the line."""

import re
import unicodedata
from pathlib import Path
from typing import Any

import yaml
from yaml.constructor import ConstructorError
from yaml.reader import Reader

from ..errors import InputError
from .document import Document, KeyPath

MAX_BYTES = 5_000_000
MAX_DEPTH = 50
MAX_NODES = 500_000  # with every alias written out
_CHARS_PER_NODE = 20  # a long text counts as several values
_LOOKALIKE = re.compile(r"(?m)^[ -]*(\w+:?)?[\xa0\u3000\uff1a]", re.ASCII)  # in an indent, or after a key

_Parser = getattr(yaml, "CSafeLoader", yaml.SafeLoader)


class _Loader(_Parser):  # pyright: ignore[reportGeneralTypeIssues, reportUntypedBaseClass]
    """YAML in which `no`, `on`, `007` and dates stay text, since they are language codes, names and ids."""

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, TypeError, AttributeError, IndexError):  # such as `!!int many`
            raise ConstructorError(problem="this value cannot be read", problem_mark=node.start_mark) from None


def _bool_or_text(loader: _Loader, node: yaml.ScalarNode) -> bool | str:
    return node.value.lower() == "true" if node.value.lower() in ("true", "false") else node.value


def _int_or_text(loader: _Loader, node: yaml.ScalarNode) -> int | str:
    is_padded = len(node.value) > 1 and node.value.startswith("0")
    return node.value if is_padded or ":" in node.value else loader.construct_yaml_int(node)


def _map_with_text_keys(loader: _Loader, node: yaml.MappingNode) -> dict[str, Any]:
    loader.flatten_mapping(node)
    return {str(key.value): loader.construct_object(value, deep=True) for key, value in node.value}


_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"-?\d+(\.\d+)?[eE]-\d+$"), list("-0123456789"))
_Loader.add_constructor("tag:yaml.org,2002:bool", _bool_or_text)
_Loader.add_constructor("tag:yaml.org,2002:int", _int_or_text)
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)
_Loader.add_constructor("tag:yaml.org,2002:map", _map_with_text_keys)


def read_text(path: Path, shown: str) -> str:
    """A settings or prompt file: UTF-8, or UTF-16 with its byte order mark."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"{shown}: cannot be read ({error.strerror}). Check the path.") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{shown}: is over the limit of {MAX_BYTES // 10**6} MB. Data belongs in an items file.")
    try:
        return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig").replace("\r\n", "\n")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{shown}:{line}: this is not UTF-8 text. Save the file as UTF-8.") from None


class YamlFile(Document):
    """A parsed file that can say on which line a key is."""

    mapping_form = "`key: value` lines"

    def __init__(self, path: Path, shown: str, *, checks_keys: bool = True) -> None:
        self.shown = shown
        self.text = read_text(path, shown)
        try:
            self._check_size()
            loader = _Loader(self.text)
            self._root = loader.get_single_node()
            if not isinstance(self._root, yaml.MappingNode):
                raise InputError(f"{shown}:1: expected `key: value` lines. `saiten init` writes an example.")
            if checks_keys:
                self._check_keys(self._root, set())
            self.data = loader.construct_document(self._root)
        except yaml.YAMLError as error:
            raise self._explain(error) from None

    def _explain(self, error: yaml.YAMLError) -> InputError:
        """The error for invalid YAML, which names the character if an invisible or lookalike one is the cause."""
        mark = getattr(error, "problem_mark", None)
        line = mark.line + 1 if mark else 1
        cause = getattr(error, "problem", error)
        fix = "Indent with spaces, and put quotes around text that holds a colon or starts with { or *."
        unprintable = Reader.NON_PRINTABLE.search(self.text)
        lookalike = _LOOKALIKE.search("\n".join(self.text.split("\n")[max(0, line - 2) : line]))
        if unprintable and not mark:
            line = self.text.count("\n", 0, unprintable.start()) + 1
            cause = f"it has the character U+{ord(unprintable[0]):04X}"
            fix = "Remove it."
        elif lookalike:
            fix = f"Type a plain space or colon in place of the {unicodedata.name(lookalike[0][-1]).lower()} there."
        elif self.text.startswith("```"):
            fix = "Remove the Markdown code fence, and the closing one."
        return InputError(f"{self.shown}:{line}: not valid YAML: {cause}.\n{fix}")

    def _check_size(self) -> None:
        """Count on the stream of events, before anything is built, so that an alias bomb costs nothing."""
        sizes: dict[str, int] = {}
        opened: list[tuple[str | None, int]] = []
        total = 0
        for event in yaml.parse(self.text, Loader=_Parser):
            if isinstance(event, yaml.AliasEvent):
                is_loop = any(anchor == event.anchor for anchor, _ in opened)
                total += MAX_NODES + 1 if is_loop else sizes.get(event.anchor or "", 1)
            elif isinstance(event, yaml.ScalarEvent):
                size = sizes[event.anchor or ""] = len(event.value) // _CHARS_PER_NODE
                total += size
            elif isinstance(event, yaml.CollectionStartEvent):
                opened.append((event.anchor, total))
            elif isinstance(event, yaml.CollectionEndEvent):
                anchor, start = opened.pop()
                sizes[anchor or ""] = total - start
            total += 1
            if total > MAX_NODES or len(opened) > MAX_DEPTH:
                raise InputError(
                    f"{self.shown}:{event.start_mark.line + 1}: over the limit of {MAX_DEPTH} levels, or of "
                    f"{MAX_NODES:,} values or {MAX_NODES * _CHARS_PER_NODE:,} characters with aliases written out. "
                    "Simplify the file."
                )

    def _check_keys(self, node: yaml.Node, visited: set[int]) -> None:
        """YAML lets a second key silently replace the first."""
        if isinstance(node, yaml.ScalarNode) or id(node) in visited:
            return
        visited.add(id(node))
        lines: dict[str, int] = {}
        for child in node.value:
            if isinstance(node, yaml.MappingNode):
                key, child = child
                line = key.start_mark.line + 1
                if not isinstance(key, yaml.ScalarNode):
                    raise InputError(f"{self.shown}:{line}: text that starts with {{{{ needs quotes around it.")
                if key.value in lines and key.value != "<<":
                    first = lines[key.value]
                    raise InputError(f'{self.shown}:{line}: "{key.value}" is also on line {first}. Remove one.')
                lines[key.value] = line
            self._check_keys(child, visited)

    def locate(self, path: KeyPath) -> str:
        """As `file:line: key.path`."""
        node = self._root
        line = 1
        written = ""
        for step in path:
            if isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
                node = node.value[step]
                line = node.start_mark.line + 1
                written = f"{written}[{step}]"
            elif isinstance(node, yaml.MappingNode):
                for key, value in reversed(node.value):  # merged keys come first, and lose
                    if key.value == step:
                        # With no space after the colon, `{api_key:secret}` is all one key.
                        name = re.sub(r"(?is)((?:key|token|secret|password)\w*):.*", r"\1", key.value)
                        node = value
                        line = key.start_mark.line + 1
                        written = f"{written}.{name}"
                        break
        return f"{self.shown}:{line}: {written.lstrip('.')}".removesuffix(": ")
