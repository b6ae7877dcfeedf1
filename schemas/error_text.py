"""The text of a failure, and its cause without the stack."""

import re

from ..wording import excerpt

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
    message = excerpt(" ".join(message.removeprefix(NOT_ASKED_AGAIN).split()), _MOST_CHARACTERS)
    stderr = stderr.partition(f"\n{STDOUT_TITLE}:\n")[0]
    lines = [excerpt(line.strip(), _MOST_CHARACTERS) for line in stderr.splitlines() if line.strip()]
    del lines[:-_MOST_LINES]
    while len(lines) > 1 and sum(map(len, lines)) > _MOST_CHARACTERS:
        del lines[0]
    fingerprint = _NUMBER_OR_ID.sub("0", " ".join([message, *lines[-1:]]))
    return fingerprint, f"{message} Its stderr ends: {' | '.join(lines)}" if lines else message
