"""The code in a response."""

import re
from collections.abc import Collection
from functools import cache
from typing import Any

_FENCE_AFTER_WORDS = re.compile(r"(?m)(?<=[:.：。]) ?(```\w+)$")
_FENCE_LINE = re.compile(r"(?m)^ {0,3}```")
_DEFINED = re.compile(r"(?m)^(?:export |async |pub ){0,2}(?:def|class|function|func|fn|sub|const|let|var) +(\w+)")
_WORD = re.compile(r"\w+")
_TAGGED = re.compile(r"(?m)^\[/?PYTHON\]$")  # as Code Llama marks its code
_MAIN_BLOCK = re.compile(r"""(?m)^if __name__ == ["']__main__["']:.*+(?:\n(?:[ \t].*+|$))*+""")


def read_code(response: str, labels: Collection[str], tests: str) -> str:
    """The response without its fence, or all of it if it has none. `labels` are those of fences in its language.

    Of several blocks, it is those that `tests` need, so that a draft, a shell command or an example is left out.
    """
    code = _read_blocks(_TAGGED.sub("```", response), labels, tests)
    is_called = not set(_DEFINED.findall(code)).isdisjoint(_WORD.findall(tests))
    # Where the tests call its functions, a `__main__` block is the model's own demonstration.
    return _MAIN_BLOCK.sub("", code) if is_called else code


def _read_blocks(response: str, labels: Collection[str], tests: str) -> str:
    if "```" not in response and "~~~" not in response:
        return response
    text = _FENCE_AFTER_WORDS.sub(r"\n\1", response)
    fences = [token for token in _make_parser().parse(text) if token.type == "fence"]
    if not fences:
        return response
    before, *after = _FENCE_LINE.split(text)
    if len(after) == 1 and not fences[0].info and before.strip() and not _DEFINED.search(after[0]):
        return before  # it closes a fence that the prompt opened
    blocks = [(next(iter(fence.info.lower().split()), ""), fence.content) for fence in fences]
    labelled = [code for label, code in blocks if label in labels]
    plausible = [code for label, code in blocks if label in labels or not label] or [code for _, code in blocks]
    needed = _find_needed(plausible, tests)
    if not needed:
        return max(labelled or plausible, key=len)
    return "\n".join(code for index, code in enumerate(plausible) if index in needed or _is_imports(code))


def _find_needed(blocks: list[str], tests: str) -> set[int]:
    """The last block to define each name that the tests use, and then each name that those blocks use."""
    defining = {name: index for index, code in enumerate(blocks) for name in _DEFINED.findall(code)}
    needed: set[int] = set()
    unread = [tests]
    while unread:
        found = {defining[word] for word in _WORD.findall(unread.pop()) if word in defining} - needed
        needed |= found
        unread += [blocks[index] for index in found]
    return needed


def _is_imports(code: str) -> bool:
    return all(line.startswith(("import ", "from ")) for line in code.splitlines() if line.strip())


@cache
def _make_parser() -> Any:
    from markdown_it import MarkdownIt

    return MarkdownIt("commonmark", {"html": False}).disable("inline")
