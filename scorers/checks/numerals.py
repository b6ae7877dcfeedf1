"""How a number is written, and whether it stands alone or is a part of something longer."""

import re
import unicodedata
from fractions import Fraction
from typing import NamedTuple

from .qualifiers import is_denied

_LONGEST = 300  # characters of one number. A longer one is not read
# Not NFKC, which would read "7²" as 72.
_TO_ASCII = str.maketrans("．，－−–／％＄＃⁄٫٬＝（）\u00a0\u2009\u202f", ".,---/%$#/.,=()   ")
_OTHER_DIGIT = re.compile(r"[^\D0-9]")
_LATEX_WRAPPER = re.compile(r"\\(?:text(?:bf|it|rm)?|math(?:bf|rm|it)|mbox|boxed)\s*\{([^{}]*+)\}")
_LATEX_SPACE = re.compile(r"\\[,;: ]|\\q?quad\b|(?<=\d)~")
_LATEX_NOTHING = re.compile(r"\{([,.])\}|\\!|\\(?=[$%])|\\[()\[\]]|\\(?:left|right|displaystyle)\b")
_VULGAR = "¼½¾⅐⅑⅒⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"
DIGIT = re.compile(rf"[0-9{_VULGAR}]")
_MYRIADS = dict.fromkeys("万萬만", 10**4) | dict.fromkeys("億亿억", 10**8) | dict.fromkeys("兆조", 10**12)
_PLACES = dict.fromkeys("百백", 100) | dict.fromkeys("千천", 1000)
_SCALE = "(?:[万萬만億亿억兆백천]|조(?![각])|百(?!分)|千(?![克米瓦卡焦帕赫伏]))"
_WORDS = {
    10**2: "hundred",
    10**3: "thousand tausend mil mille тыс",
    10**5: "lakh lakhs",
    10**6: "million millions millionen mio millón millones milhão milhões milione milioni млн",
    10**7: "crore crores",
    10**9: "billion milliard milliards milliarde milliarden mrd млрд",
    10**12: "trillion",
    12: "dozen",
}
_UNITS = {word: Fraction(size) for size, words in _WORDS.items() for word in words.split()}
_PERCENT = Fraction(1, 100)
NUMBER = re.compile(
    rf"""(?=[0-9.\\{_VULGAR}])
    (?:(?<![A-Za-z0-9^])(?<![A-Za-z]_)(?<![\^_][{{-])(?<!\^\{{-)(?<![0-9][.,])|(?<=USD|EUR|GBP|JPY)|(?<=Rs)|(?<=\dx))
    (?:
        (?:(?P<whole>\d++)[ ]?)?
        (?: \\[dt]?frac\s*(?:\{{(?P<top>-?[\d.]++)\}}|(?P<top1>\d))\s*(?:\{{(?P<bottom>-?[\d.]++)\}}|(?P<bottom1>\d))
          | (?P<vulgar>[{_VULGAR}])
          | (?<![/\d])(?P<over>\d++)[ ]?/[ ]?(?P<under>\d++)(?![/.,]\d) )
      | (?P<under1>\d++)分[の之](?P<over1>\d++)
      | (?P<scaled>(?:\d[\d,.]{{0,20}}+[ ]?{_SCALE}{{1,2}}(?:(?<=[만억조])[ ](?=\d))?){{1,6}}+(?:\d[\d,]*\d|\d)?)
      | (?: (?P<continental>[1-9]\d{{0,2}}(?:(?:\.\d{{3}})++,\d++|(?:\.\d{{3}}){{2,}}+(?!\d)))
          | (?P<grouped>[1-9]\d{{0,2}}(?:(?:,\d{{3}})++|(?:,\d\d){{1,4}},\d{{3}})(?!\d)(?:\.\d++)?)
          | (?P<plain>(?:[1-9]\d{{0,2}}(?:[ '’]\d{{3}}(?!\d))++|\d++)(?:[.,]\d++)? | (?<![.)])(?<![^\x00-\x7f])\.\d++) )
        (?:[eE](?P<power>[-+]?\d{{1,3}})(?!\d)
          | [ ]?(?:[×x*·]|\\times|\\cdot)[ ]?10(?:\^[{{(]?(?P<power1>-?\d{{1,3}})(?!\d)[}})]?
                                               |(?P<power2>⁻?[²³¹⁰⁴-⁹]{{1,3}})))?
    )
    (?:[ ]{{0,2}}(?P<unit>%|(?iu:(?:per[ ]?cent|{"|".join(_UNITS)})\b)))?""",
    re.VERBOSE | re.ASCII,
)  # it passes over the 2 of H2O, x_2 and m^2
_SCALED_PART = re.compile(r"[\d.]+|[^\d., ]")

_MARKUP = re.compile(r"(?<![\d)])\*\*|\*\*(?![\d(])|[$€£¥￥₹`]|</?[a-z]{1,6}>")
_SIGN = re.compile(r"(?:-|\b(?:[Mm]inus|[Nn]egative|menos|moins)|マイナス|负) ?$")
_BULLET = re.compile(r"\n *- $")
_OPERAND = re.compile(r"(?:[\d)}%²³π]|(?<![\w'’\\])[b-z]|\\pi) ?$")
# Each is matched on the text before a number, written backwards, so that no search is needed.
_JOINED_BEFORE = re.compile(
    r"""[ ]?\(?[ ]?(?:[×÷·√∛±^≠≤≥]|[*/][ ]?[\w)}]|\+(?:[ ]?[\d)}²³π]|[ ]\w|\w)|x[ ]?\d
        | (?:trqs|gol|nl|nis|soc|nat|pxe)(?![a-z])
        | (?:semit|todc|vid|mp|q?e[lgn]|t[lg]|domp?)\\ | =[<>!] | [<>][ ]?[a-z\d)](?![a-z<]) | <(?!<))
    | [ ]?\{[a-z}\]^_] | \([a-z](?![a-z]) | [:/_]\d | -?\( [ ]?-[ ]?[\d)]
    | [ ](?:sulp|semit|yb[ ](?:dedivid|deilpitlum))[ ]\d | [ ]naht[ ](?:ssel|erom|retaerg|rewef)
    | [ ]?,[ ]?(?:[\d./]+-?|[a-z]|ytfni\\-?|∞-?)[(\[]
    | (?:[ ](?:dna[ ])?(?:s?ruoh|s?rh|h|teef|tf)[ ]?|間?時)\d""",
    re.VERBOSE,
)
_JOINED_AFTER = re.compile(
    r"""[\^](?!\{?\\circ) | [²³¹⁰⁴-⁻₀-₉] | [.,:/_]\d | _\{ | \*\*\d | \((?![A-Za-z]{2})
    | (?:[a-fi-knp-rt-zBMXYZ]|[abxyz]{2,3})(?![A-Za-z])
    | [ ]?(?:[√π±]|[xyz](?![\w-])|(?:pi|sqrt|sin|cos|tan|log|ln)\b
        | \\(?!circ|degree|text|mathrm|approx|[Rr]ightarrow|implies|checkmark|end|mu\b|Omega)[A-Za-z]
        | (?:[-+*×÷·/<>≤≥]|plus|minus|times(?=[ ]\d)|divided[ ]by)[ ]?(?:[\d(\\√π]|[bcknrtxyz]\b))
    | ,[ ]?-?[\d.]+[)\]] | [ ]?(?:hours?|hrs?|h|feet|ft|時間?)(?:[ ]and)?[ ]?\d
    | [ ]and[ ](?:an?|one|two|three)[ -](?:half|quarters?|thirds?)\b""",
    re.VERBOSE,
)


class Number(NamedTuple):
    """A number as it was written. `unit` is what a word or sign after it, such as %, multiplies it by."""

    value: Fraction | int
    unit: Fraction | None
    text: str
    unit_word: str = ""

    def equals(self, key: "Number", tolerance: float = 0, question: str = "") -> bool:
        """50% is 0.5 and 50. But 5 million is 5 only for a question that speaks of millions.

        `tolerance` is in the key's unit.
        """
        readings = [self.value]
        if self.unit != key.unit:
            converted = self.value * (self.unit or 1) / (key.unit or 1)
            is_implied = _PERCENT in (self.unit, key.unit) or (self.unit_word or key.unit_word) in question.lower()
            readings = [self.value, converted] if is_implied and not (self.unit and key.unit) else [converted]
        if key.value in readings:
            return True
        if not tolerance and key.value.denominator == 1:
            return False
        rounding = 0 if key.value.denominator == 1 else abs(key.value) / 10**14  # of a key that was stored as a float
        return any(abs(reading - key.value) <= Fraction(str(tolerance)) + rounding for reading in readings)


def with_ascii_digits(text: str) -> str:
    return _OTHER_DIGIT.sub(lambda digit: str(int(digit[0])), text)


def simplify(text: str) -> str:
    """With ASCII digits and signs, and without the LaTeX that only sets type."""
    if not text.isascii():
        text = with_ascii_digits(text).replace(" – ", " — ").translate(_TO_ASCII)
    if "\\" in text or "{" in text:
        text = _LATEX_NOTHING.sub(r"\1", _LATEX_SPACE.sub(" ", text))
        text = _LATEX_WRAPPER.sub(r" \1", _LATEX_WRAPPER.sub(r" \1", text)).replace("  ", " ")
    return text


def text_before(match: re.Match[str]) -> str:
    """The few words before a number, without emphasis and currency signs."""
    return _MARKUP.sub("", match.string[max(match.start() - 32, 0) : match.start()])


def text_after(match: re.Match[str]) -> str:
    after = match.string[match.end() : match.end() + 40]
    return after if len(after) < 2 or (after.startswith("**") and after[2:3].isdigit()) else _MARKUP.sub("", after)


def is_in_name(before: str) -> bool:
    """As the 19 of COVID-19 is."""
    return before[-1:] == "-" and len(before) > 2 and before[-3:-1].isascii() and before[-3:-1].isalpha()


def read_number(match: re.Match[str], before: str, after: str) -> Number | None:
    """None if it is denied, or is a part of an expression, a time, a pair or a longer number."""
    sign = _SIGN.search(before[-11:])
    if sign and _BULLET.search(before):
        sign = None
    elif sign:
        before = before[: -len(sign[0])]
        if _OPERAND.search(before):
            return None
    if len(match[0]) > _LONGEST or _JOINED_BEFORE.match(before[::-1]) or _JOINED_AFTER.match(after):
        return None
    if is_denied(before + after, len(before), len(before)):
        return None
    try:
        value, unit_word = _read_value(match), (match["unit"] or "").lower()
    except (ValueError, ZeroDivisionError):
        return None
    unit = _UNITS.get(unit_word, _PERCENT) if unit_word else None
    if not unit and match["scaled"] and match[0][-1] in _MYRIADS:
        unit_word = match[0][-1]
        unit = Fraction(_MYRIADS[unit_word])
        value /= unit
    return Number(-value, unit, f"-{match[0]}", unit_word) if sign else Number(value, unit, match[0], unit_word)


def _read_value(match: re.Match[str]) -> Fraction:
    if match["plain"]:
        digits = match["plain"].replace(",", ".").replace(" ", "").replace("'", "").replace("’", "")
    elif match["grouped"]:
        digits = match["grouped"].replace(",", "")
    elif match["continental"]:
        digits = match["continental"].replace(".", "").replace(",", ".")
    else:
        return _read_scaled(match["scaled"]) if match["scaled"] else _read_fraction(match)
    value = Fraction(int(digits) if digits.isdigit() else digits)
    power = match["power"] or match["power1"] or match["power2"]
    return value * Fraction(10) ** int(unicodedata.normalize("NFKC", power).replace("−", "-")) if power else value


def _read_scaled(text: str) -> Fraction:
    """As 1億2千万 and 3万5000 are written."""
    total = group = digits = Fraction(0)
    for part in _SCALED_PART.findall(text.replace(",", "")):
        if part in _MYRIADS:
            total = total + (group + digits) * _MYRIADS[part] if group or digits else total * _MYRIADS[part]
            group = digits = Fraction(0)
        elif part in _PLACES:
            group += digits * _PLACES[part]
            digits = Fraction(0)
        else:
            digits = Fraction(part)
    return total + group + digits


def _read_fraction(match: re.Match[str]) -> Fraction:
    if match["vulgar"]:
        top, bottom = unicodedata.normalize("NFKC", match["vulgar"]).split("⁄")
    else:
        top = match["top"] or match["top1"] or match["over"] or match["over1"]
        bottom = match["bottom"] or match["bottom1"] or match["under"] or match["under1"]
    return int(match["whole"] or 0) + Fraction(top) / Fraction(bottom)
