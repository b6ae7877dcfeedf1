"""The text of a failure, and its cause without the stack."""

import re

NOT_ASKED_AGAIN = "The system kept failing, so this item was not retried on its own. "
STDERR_TITLE = "Its stderr"
STDOUT_TITLE = "Lines on stdout that answer no item"
_MOST_LINES = 3
_MOST_CHARACTERS = 400
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_STACK_FRAME = re.compile(
    r'^(?:Traceback \(most recent call last\):|  File ".*(?:\n    .*)*|[ \t]+at .*|Node\.js v.*)$', re.MULTILINE
)
_NUMBER_OR_ID = re.compile(r"(?<!HTTP )\b(?=[a-zA-Z_]*\d)\w+")


def summarise_error(detail: str) -> tuple[str, str]:
    """What its repeats share, and a short form. A message says most at its start, and stderr at its end."""
    message, _, stderr = _STACK_FRAME.sub("", _COLOUR.sub("", detail)).partition(f"\n{STDERR_TITLE}:\n")
    message = _cut(" ".join(message.removeprefix(NOT_ASKED_AGAIN).split()))
    lines = [_cut(line.strip()) for line in stderr.partition(f"\n{STDOUT_TITLE}:\n")[0].splitlines() if line.strip()]
    del lines[:-_MOST_LINES]
    while len(lines) > 1 and sum(map(len, lines)) > _MOST_CHARACTERS:
        del lines[0]
    fingerprint = _NUMBER_OR_ID.sub("0", " ".join([message, *lines[-1:]]))
    return fingerprint, f"{message} Its stderr ends: {' | '.join(lines)}" if lines else message


def _cut(text: str) -> str:
    return f"{text[:_MOST_CHARACTERS]}…" if len(text) > _MOST_CHARACTERS else text
