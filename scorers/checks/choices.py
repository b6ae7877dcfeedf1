"""The options that a response to a multiple-choice question settles on."""

import re
import unicodedata
from collections.abc import Mapping
from functools import lru_cache
from typing import NamedTuple

from .final_answer import DECLINED, AnswerReader, first_sentence
from .qualifiers import NOT, OR, is_denied
from .statements import Statement

_MARKUP = re.compile(r"\\(?:text|textbf|mathrm|mathbf|boxed)\b|\\[()\[\] ,]|[*_`{}$]")
_LETTER = "A-Za-z0-9À-ɏ"
_LABEL = re.compile(
    rf"(?<![{_LETTER}\\])(?<![A-Za-z0-9]['’.-])(?<![A-Za-z0-9]{{2}}/)([A-Za-z]|[0-9]{{1,2}})"
    rf"(?![{_LETTER}]|['’.-][A-Za-z0-9])"
)
_CUE = re.compile(
    r"\b(?:(?:correct|right|best|final|my|most (?:likely|appropriate|accurate)) (?:options?|choices?|one|statements?)"
    r"\**(?: (?:is|are|would be|must be|should be)\b:?|\"? ?[:=])"
    r"|i(?:['’]d|['’]ll| would| will)? (?:choose|pick|select|go with|say)\b)|正确选项 ?[是为為:：]|[故应]选"
)
_FILLER = re.compile(
    r"""(?i)(?:[\s:=>"'“「(\[<-]|(?:options?|choices?|letter|therefore|thus|clearly|definitely|probably|actually|both"""
    r"|(?:most )?likely|indeed|still|la(?= )|(?-i:a(?= [A-Z]\b))|opci[oó]n|opção|alternativa|letra"
    r"|選択肢|选项),?){0,20}"
)
_ENDORSEMENT = re.compile(
    r"is (?:the )?(?:correct|right|best|answer)\b(?!\?)|are (?:the )?(?:correct|right|best|answer)\b(?!\?)"
    r"|が正解|が正しい|是正确|ist richtig|es correct"
)
_ENDORSED = re.compile(rf"[)\]]? ?(?:{_ENDORSEMENT.pattern})")
_REJECTED = re.compile(r"[)\]]? ?(?:is(?:n['’]t| not| wrong| incorrect| false)|不正确|不对)")
_VERDICT_AGAINST = re.compile(
    r"(?P<words>[^.,;:]{0,60}?)(?:(?:[:.—–(-] ?(?:this is |also )?|\bis |^(?=incorrect|wrong))"
    r"(?:incorrect|wrong|false|no|not (?:correct|right|the answer))(?: ?[.,;:()!—–-]|$| because| as| since)|[✗✘❌])"
)
_DENIAL = re.compile(
    rf"(?i)(?:{NOT}|\b(?:neither|nor|than|over|unlike|except|out|excludes?|eliminates?|instead of)|排除)"
    r"(?: be| choose| pick)?(?: (?:options?|choices?|an?|the|la))?"
    r"(?: \(?[A-Z]\)? n?or)? ?[(\[]?$"
)
_ALTERNATIVE = re.compile(rf"[)\]]? ?(?:,? ?(?:\(?{OR} ?|(?:and|und|et|y) )(?:option |la )?|[,/&、・和と] ?)[(\[]?")
_HEDGE = re.compile(rf"{OR}|/")
_NEXT_WORD = re.compile(r" +([A-Za-z0-9]+)")
_NEVER_AFTER_ARTICLE = re.compile(rf"and|but|because|since|as|is|was|which|seems|with|for|over|instead|not|{OR}")
_OPENING = re.compile(r"(?im)^[ #>-]*+(?:option |choice )?[(\[]?([A-Z]|[0-9]{1,2})(?:[)\]:]|\.(?!\w)| -| *$)")
_REASONING = re.compile(r"\)? (?:is|was|would|does|has|(?:are|were) (?:not|wrong|incorrect|false))\b")
# What stands before a letter that is offered as an option. After any other word, as in "the distance D", it is a name.
_OFFERING = re.compile(
    r"(?i)(?:^|[.!?,;:] |\n[ >-]*|[^\x00-\x7f] ?|(?<!\w)[(\[]|\b(?:options?|choices?|letter|think|believe|guess"
    r"|is|it['’]s|so|but|and|or|therefore|thus|hence|probably|likely|maybe|either|choose|pick|select|go with|only) )$"
)
_NAMING = re.compile(
    r"(?i)(?:[°=+×/^<>]|\b(?:vitamine?|hepatitis|type|plan|point|class|group|gas|figure|table)|ビタミン|维生素"
    r"|\b(?:on|of|the|in|at|to|from|by|for|with) "
    r"(?!option|choice|answer|letter|be\b|is\b|choos|pick|select|say|conclu|course|short|summary|jest)[a-z]++"
    r"|\b(?:let|call|denote|suppose|label)\b[^.,\n]*) ?$"
)
_CONCLUDING = re.compile(
    r"(?i)(?:\n[ >-]*|\b(?:so|therefore|thus|hence|leaves|leaving),? "
    r"(?:it(?: i|')s |option )?)[(\[]?$"
)
_ENDING = re.compile(r"""[)\]"'」]? ?(?:です|である|だ|になります|となります|でしょう|입니다|이다|번|है)?[.。!।\s]*+""")
_IN_FORMULA = re.compile(r" ?[=+^<>×]|\(")
_LONGEST_CLOSING = 4000  # characters at the end of a reply


class Pick(NamedTuple):
    """`is_hedged` tells "B or D" from "B and D"."""

    labels: list[str]
    is_hedged: bool = False


@lru_cache(maxsize=4096)
def _option_words(option: str) -> str:
    return plain(option).casefold().rstrip(".。")


def plain(text: str) -> str:
    """A text without differences of width, and without Markdown's and LaTeX's emphasis."""
    return _MARKUP.sub("", unicodedata.normalize("NFKC", text)).strip()


def pick_options(response: str, options: Mapping[str, str], is_cut_off: bool = False) -> Pick:
    """`options` has each label's text, which is empty if unknown."""
    reader = _ChoiceReader(options)
    is_short = len(response) < 2 * max(map(len, options.values()), default=0) + 40
    return (is_short and reader.read_bare(plain(response))) or reader.read(response, is_cut_off) or Pick([])


def settled_options(response: str, options: Mapping[str, str], is_cut_off: bool = False) -> list[str]:
    """The labels of the options that a response settles on: none, one or several."""
    return pick_options(response, options, is_cut_off).labels


def listed_labels(text: str, options: Mapping[str, str]) -> list[str]:
    """The labels of a text that has nothing else, such as "B", "b, d", "B and D" or "BD"."""
    parts = re.findall(r"[^\s,;、・&和と()\[\]'\".:。]+", text.replace(" and ", " "))
    if len(parts) == 1 and parts[0].isupper() and list(parts[0]) == sorted(set(parts[0])):
        parts = list(parts[0])
    labels = list(dict.fromkeys(part.upper() for part in parts))
    is_one_case = len({part.islower() for part in parts}) == 1  # the "a" of "a B" is an article
    return labels if is_one_case and all(label in options for label in labels) else []


class _ChoiceReader(AnswerReader[Pick]):
    own_cue = _CUE

    def __init__(self, options: Mapping[str, str]) -> None:
        self._texts = {label: _option_words(option) for label, option in options.items()}

    def read_bare(self, text: str) -> Pick | None:
        """A text that is nothing but labels, or one option's words."""
        labels = listed_labels(text, self._texts)
        words = text.casefold().rstrip(".。")
        same = [label for label, option in self._texts.items() if option and option == words]
        found = labels if len(labels) == 1 else same[:1] or labels
        return Pick(found) if found else None

    def read_stated(self, statement: Statement) -> Pick | None:
        text = plain(statement.text)
        if statement.is_on_own_line and _OPENING.match(text):
            lines = plain(f"{statement.text}\n{statement.following}".partition("\n\n")[0]).split("\n")
            listed = [found[1].upper() for line in lines if (found := _OPENING.match(line))]
            if len(listed) > 1:
                return None if listed[:2] == list(self._texts)[:2] and len(listed) > 2 else Pick(listed)
        if bare := self.read_bare(text):
            return bare
        filler = _FILLER.match(text)
        at = filler.end() if filler else 0
        rest = text[at:].casefold()
        spelt = [label for label, option in self._texts.items() if len(option) > 1 and _find(option, rest) == 0]
        first = _LABEL.match(text, at)
        if first and not spelt and not (statement.kind == "box" and _IN_FORMULA.match(text, first.end())):
            if self._is_label(first):
                return None if _is_denied(text, *first.span()) else self._with_alternatives(first)
            if first[1].isupper() and not _NEXT_WORD.match(text, first.end()):
                return Pick([])  # a letter that no option has
        if statement.kind == "box":
            return self.read_bare(text.rpartition("=")[2].strip()) if re.search(r"= ?-?\d", text) else None
        clause = re.split(r"; |,? (?:because|since) ", first_sentence(text[at:])[0])[0]
        if statement.kind == "label" and not spelt and statement.following.strip() and len(clause.split()) > 12:
            return None  # "Answer:" before the working
        named = None if spelt else self._mentioned(clause)
        return named or self._by_words(clause) or (Pick(spelt) if spelt else None)

    def read_closing(self, text: str) -> Pick | None:
        lines = plain(text).split("\n")
        text = "\n".join(line for line in lines if not self._rejects_option(line)).strip()
        tail = text[-_LONGEST_CLOSING:]
        is_survey = self._rejects_option(lines[0]) or _OPENING.match(text.partition("\n")[2].partition("\n")[0])
        opening = None if is_survey and len(_OPENING.findall(text)) > 1 else self._opening(text)
        closing = self._closing_letter(tail)
        if closing and (not opening or _CONCLUDING.search(tail[max(closing[0] - 24, 0) : closing[0]])):
            return closing[1]
        return opening or self._endorsed(tail) or self._mentioned(tail) or self._by_words(tail)

    def read_unfinished(self, text: str) -> Pick | None:
        """It may have opened with its option, or the option may itself be "Cannot be determined"."""
        text = plain(text)
        line = text.partition("\n")[0]
        opening = _OPENING.match(line)
        if opening and not self._rejects_option(line) and (found := self._opening(text)):
            words = first_sentence(line[opening.end() :].strip())[0].casefold()
            option = self._texts[found.labels[0]]
            is_first_of_list = found.labels[0] == next(iter(self._texts)) and words not in ("", option)
            return None if is_first_of_list else found
        declining = [label for label, option in self._texts.items() if DECLINED.search(option)]
        named = [label for label in declining if self._texts[label] in text[-200:].casefold()]
        return Pick(named) if named else None

    def _rejects_option(self, line: str) -> bool:
        """As "B. Otter: incorrect" does. The option's own words may be "No" or "False"."""
        opening = _OPENING.match(line)
        option = self._texts.get(opening[1].upper()) if opening else None
        if not opening or option is None:
            return False
        verdict = _VERDICT_AGAINST.match(line[opening.end() :].casefold().strip().removeprefix(option))
        return verdict is not None and not (option and verdict["words"].strip())

    def _opening(self, text: str) -> Pick | None:
        """The label that a reply opens with, unless it goes through the options one by one."""
        first = _OPENING.match(text)
        label = first and _LABEL.match(text, first.start(1))
        if not label or not self._is_label(label) or _is_denied(text, *label.span()):
            return None
        openings = [match[1].upper() for match in _OPENING.finditer(text) if match[1].upper() in self._texts]
        return None if openings[:2] == list(self._texts)[:2] else self._with_alternatives(label)

    def _closing_letter(self, text: str) -> tuple[int, Pick] | None:
        """The labels that close the text, in whatever language, and where they start."""
        named = [match for match in _LABEL.finditer(text, text.rfind("\n") + 1) if self._is_label(match)]
        last = next((match for match in reversed(named[-4:]) if self._is_at_end(match)), None)
        if not last:
            return None
        first = last
        for match in reversed(named[: named.index(last)]):
            if not _ALTERNATIVE.fullmatch(text, match.end(), first.start()):
                break
            first = match
        before = text[max(first.start() - 60, 0) : first.start()]
        is_listing = before.endswith(("\n", "\n(")) and len(_OPENING.findall(text)) > 1 and len(text) - last.end() > 2
        is_word = first[1] in "aI" and before[-1:] == " " and not re.search(r"(?:[:,]|\bis|\bso|option) $", before)
        if is_listing or is_word or _NAMING.search(before) or _is_denied(text, *first.span()):
            return None
        return first.start(), self._with_alternatives(first)

    def _is_at_end(self, match: re.Match[str]) -> bool:
        after = match.string[match.end() :]
        option = self._texts[match[1].upper()]
        return bool(_ENDING.fullmatch(after) or (option and after.casefold().strip("()[].,:。 -") == option))

    def _endorsed(self, text: str) -> Pick | None:
        """As in "B is correct". Of several, the last."""
        picks: list[Pick] = []
        end = 0
        for match in _LABEL.finditer(text) if _ENDORSEMENT.search(text) else ():
            if match.start() >= end and self._is_label(match) and not _is_denied(text, match.start(), match.start()):
                listed = self._listed_from(match, stops_at_verb=False)
                end = listed[-1].end()
                if _ENDORSED.match(text, end):
                    picks.append(_as_pick(listed))
        return picks[-1] if picks else None

    def _mentioned(self, text: str) -> Pick | None:
        """The labels that it offers as options and does not deny."""
        labels = [
            match[1].upper()
            for match in _LABEL.finditer(text)
            if self._is_label(match) and _is_offered(match) and not _is_denied(text, *match.span())
        ]
        return Pick(list(dict.fromkeys(labels)), bool(_HEDGE.search(text))) if labels else None

    def _by_words(self, text: str) -> Pick | None:
        """The options whose words are in a text. "Sea otter" does not also name "otter"."""
        text = text.casefold()
        found = []
        for label, option in sorted(self._texts.items(), key=lambda pair: -len(pair[1])):
            if option and (at := _find(option, text)) is not None:
                found += [] if _is_denied(text, at, at + len(option)) else [label]
                text = text.replace(option, "\0")
        return Pick(sorted(found), bool(_HEDGE.search(text))) if found else None

    def _is_label(self, match: re.Match[str]) -> bool:
        """Whether a lone letter is an option's label, and not the article "A" or the pronoun "I"."""
        letter, text = match[1], match.string
        option = self._texts.get(letter.upper())
        if option is None:
            return False
        word = _NEXT_WORD.match(text, match.end())
        if not word or letter not in "AaIi":
            return True
        is_before_own_words = option and text[word.start(1) : word.start(1) + len(option)].casefold() == option
        if is_before_own_words or text[max(match.start() - 7, 0) : match.start()].casefold() in ("option ", "choice "):
            return letter.isupper()
        return bool(_NEVER_AFTER_ARTICLE.fullmatch(word[1])) if letter in "Aa" else word[1] in ("is", "because")

    def _with_alternatives(self, match: re.Match[str]) -> Pick:
        """A label that is followed by another option's words, as in "B. Bergen" where B is Oslo, picks neither."""
        line = match.string[match.end() : match.end() + 200].partition("\n")[0]
        words = _option_words(first_sentence(line.lstrip(".):] -("))[0].rstrip(")"))
        if len(words) > 2 and words != self._texts[match[1].upper()] and words in self._texts.values():
            return Pick([])
        return _as_pick(self._listed_from(match))

    def _listed_from(self, match: re.Match[str], stops_at_verb: bool = True) -> list[re.Match[str]]:
        """The label, and those that follow as in "A or B" and "A (Heron) and B". In "B, and A is wrong", A is none."""
        listed, text = [match], match.string
        while len(listed) < 26:
            end = listed[-1].end()
            option = self._texts[listed[-1][1].upper()]
            words = text[end : end + len(option) + 4].casefold().find(option) if option else -1
            gap = _ALTERNATIVE.match(text, end) or (words > 0 and _ALTERNATIVE.match(text, end + words + len(option)))
            following = _LABEL.match(text, gap.end()) if gap else None
            if not (gap and following and self._is_label(following)):
                break
            if stops_at_verb and not _HEDGE.search(gap[0]) and _REASONING.match(text, following.end()):
                break
            listed.append(following)
        return listed


def _as_pick(listed: list[re.Match[str]]) -> Pick:
    between = listed[0].string[listed[0].end() : listed[-1].start()]
    return Pick(list(dict.fromkeys(match[1].upper() for match in listed)), bool(_HEDGE.search(between)))


def _is_offered(match: re.Match[str]) -> bool:
    """The letters of "vitamin C", "20 °C", "the distance D" and "B = 4" are names."""
    text = match.string
    before = text[max(match.start() - 40, 0) : match.start()]
    if text.startswith(")", match.end()):
        return not re.search(r"[A-Za-z]\($|[-+=°] ?$", before[-2:])  # but for P(A) and (x + b)
    if match[1].islower() or _IN_FORMULA.match(text, match.end()) or _NAMING.search(before):
        return False
    return bool(_OFFERING.search(text, max(match.start() - 12, 0), match.start()))


def _is_denied(text: str, start: int, end: int) -> bool:
    is_rejected = _REJECTED.match(text, end) or _DENIAL.search(text, max(start - 28, 0), start)
    return bool(is_rejected) or is_denied(text, start, end)


def _find(words: str, text: str) -> int | None:
    """Where a text has these words whole: "4" is not in "14", "-4" or "4.5"."""
    if words not in text:
        return None
    match = re.search(rf"(?<![a-z0-9-])(?<![0-9][.,/]){re.escape(words)}(?![a-z0-9]|[.,/][0-9])", text)
    return match.start() if match else None
