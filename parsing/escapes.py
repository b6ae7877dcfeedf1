r"""Tell JSON's escapes from LaTeX written with one backslash: "\times" is valid JSON for a tab and "imes"."""

import re

# Only commands that start with n, r or t need listing. No other escape followed by a letter is ever meant as JSON's.
_COMMANDS = re.compile(
    r"""(?: n(?:abla|atural|cong|earrow|eg|eq|ewcommand|ewline|ewpage|exists|geq?|gtr|leq?|less|mid|oindent|olimits
              |onumber|orm|ormalsize|ot|otag|otin|parallel|sim|su[bp]seteq|warrow|(?:[lL]eft|[rR]ight)arrow)
          | r(?:angle|brace|brack|ceil|ef|enewcommand|floor|ho|ight[a-z]*|m|oot|ule|times|[vV]ert)
          | t(?:ag|anh?|au|binom|frac|herefore|heta|hi(?:ck|n)space|ilde|imes|iny|riangle[a-z]*|woheadrightarrow
              |ext(?:bf|it|rm|sf|tt|sc|style|color|degree|width|backslash|su(?:b|per)script|normal)?)
        )(?![A-Za-z])""",
    re.VERBOSE,
)
# These are as likely to be a line break or a tab before a variable or a list marker, so their surroundings decide.
_DOUBTFUL = re.compile(r"(?:n[uei]|top?)(?![A-Za-z])")
_PROSE_AFTER = re.compile(r"n[ei](?:[.):,'\[-]| ?[-+]?=)|ni(?! )")
_ASSIGNMENT_AFTER = re.compile(r"[a-z]++ ?[-+]?[=(]")
_MATH_AFTER = re.compile(r"[a-z]++(?:[$}]|\\\))")
_ESCAPE = re.compile(r'\\(?:u[0-9a-fA-F]{4}|["\\/]|(.)|\Z)', re.DOTALL)
_SUSPECT = re.compile(r'\\(?:[nrt][a-zLRV]|u(?![0-9a-fA-F]{4})|[^"/nrtu])')


def protect_latex(text: str) -> str:
    """JSON text with every backslash doubled that is not meant as one of JSON's escapes."""
    return _ESCAPE.sub(_protect, text) if "\\" in text and _SUSPECT.search(text) else text


def _protect(escape: re.Match[str]) -> str:
    letter = escape[1]
    if letter is None or (letter in "nrt" and not _is_command(escape.string, escape.start())):
        return escape[0]
    return letter if letter == "'" else "\\" + escape[0]


def _is_command(text: str, backslash: int) -> bool:
    name = backslash + 1
    if _COMMANDS.match(text, name):
        return True
    if not _DOUBTFUL.match(text, name):
        return False
    before = text[max(0, backslash - 2) : backslash]
    if _PROSE_AFTER.match(text, name) or before in ("\\n", "\\r", "\\t"):
        return False
    if before in ("$$", "\\["):  # a displayed formula that ends on a line of its own also starts on one
        block = text[name : name + 400]
        return "\\n$$" not in block and "\\n\\\\]" not in block and "\\n\\]" not in block
    if not before or before[-1] in " \"'$({[=^_+-*/" or _MATH_AFTER.match(text, name):
        return True
    is_after_term = before[-1].isascii() and (before[-1].isalnum() or before[-1] in ")}")
    return is_after_term and not text.startswith("ni", name) and not _ASSIGNMENT_AFTER.match(text, name)
