"""Separate a model's reasoning trace from its answer."""

import re

from .harmony import read_harmony

# Each opening mark with its closing one, as patterns.
_MARKS = {
    "(?i:<think>)": "(?i:</think>)",
    "(?i:<thinking>)": "(?i:</thinking>)",
    r"<\w{1,20}:think>": r"</\w{1,20}:think>",
    r"\[THINK\]": r"\[/THINK\]",
    "◁think▷": "◁/think▷",
    r"<\|begin_of_thought\|>": r"<\|end_of_thought\|>",
    r"<\|START_THINKING\|>": r"<\|END_THINKING\|>",
    r"<\|channel>thought": r"<channel\|>",
}
_HARMONY_FINAL = r"(?:<\|end\|>)?<\|start\|>assistant<\|channel\|>final<\|message\|>"
# An answer in XML may have these elements too, so they are a trace only if they are closed and an answer follows.
_PLAIN_MARKS = {"<thought>": "</thought>", "<reasoning>": "</reasoning>"}
_OPENER = re.compile(r"[\s\ufeff]*+(?:" + "|".join(f"({opener})" for opener in _MARKS | _PLAIN_MARKS) + ")")
_CLOSERS = [re.compile(closer) for closer in (_MARKS | _PLAIN_MARKS).values()]
# The look ahead spares every other character a try of each mark.
_TAG = re.compile(f"(?=[<[◁])(?:({'|'.join(_MARKS.values())}|{_HARMONY_FINAL})|{'|'.join(_MARKS)})")
_ANSWER_MARKS = re.compile(
    r"\A\s*+<\|(?:begin_of_solution|START_RESPONSE)\|>|<\|(?:end_of_solution|END_RESPONSE|return)\|>\s*+\Z"
)
_JSON_START = re.compile(r'[\s\ufeff]*+(?:\[\s*+)?[{\[]\s*+"')
_MORE_TEXT = re.compile(r"\s*+\S")
_LINE_END = re.compile(r"[ \t]*+(?:[\r\n]|\Z)")
_FENCE = re.compile(r"^ {0,3}```|```[ \t\r]*+$", re.MULTILINE)
_QUOTE_MARKS = tuple("`\"'“‘「『(（")
_SENTENCE_ENDS = tuple(".!?。！？}]\n")


def split_reasoning(content: str | None) -> tuple[str | None, str | None]:
    """The answer and the trace, each None where there is none. Text with no trace is returned unchanged.

    A trace is the leading blocks such as <think>, harmony's analysis, or what precedes a lone closing tag whose opener
    was in the chat template. An unclosed block leaves no answer. A tag that an answer merely quotes is left alone.
    """
    if content is None:
        return None, None
    messages = read_harmony(content)
    if messages:
        is_answered = any(message.channel == "final" for message in messages)
        shown = "final" if is_answered else "commentary"
        said = [message for message in messages if not (message.recipient and not is_answered)]
        return (
            _joined([message.text for message in said if message.channel == shown]),
            _joined([message.text for message in said if message.channel != shown]),
        )
    if not ("<" in content or "THINK]" in content or "▷" in content):
        return content, None
    traces = []
    position = 0
    while opener := _OPENER.match(content, position):
        index = (opener.lastindex or 1) - 1
        closer = _CLOSERS[index].search(content, opener.end())
        if index >= len(_MARKS) and not (closer and _MORE_TEXT.match(content, closer.end())):
            break
        traces.append(content[opener.end() : closer.start() if closer else None])
        position = closer.end() if closer else len(content)
    answer = content[position:]
    closer = _find_lone_closer(answer)
    if closer:
        traces.append(answer[: closer.start()])
        answer = answer[closer.end() :]
    if not traces:
        return content, None
    return _ANSWER_MARKS.sub("", answer).strip() or None, _joined(traces)


def _joined(texts: list[str]) -> str | None:
    return "\n\n".join(filter(None, map(str.strip, texts))) or None


def _find_lone_closer(text: str) -> re.Match[str] | None:
    """The first closing tag that has no opener and is not in a code block, a string or the middle of a sentence."""
    is_json = _JSON_START.match(text) is not None
    fences = quotes = position = 0
    is_open = False
    for tag in _TAG.finditer(text):
        passed = text[position : tag.start()]
        position = tag.end()
        fences += len(_FENCE.findall(passed))
        if not is_json and "\n" in passed:  # a stray quotation mark in prose reaches no further than its line
            quotes = 0
            passed = passed[passed.rindex("\n") :]
        quotes += passed.replace("\\\\", "").replace('\\"', "").count('"')
        if not tag[1] or is_open:
            is_open = not tag[1]
            continue
        ends_line = _LINE_END.match(text, position) is not None
        is_in_string = quotes % 2 and (is_json or not ends_line)
        if not (fences % 2 or is_in_string or _is_mentioned(passed, text[position : position + 1])):
            return tag
    return None


def _is_mentioned(before: str, following: str) -> bool:
    """Whether a tag is only mentioned in a sentence, judging by the text before it and the character after."""
    if following in ("\r", "\n", "{", "["):
        return False
    if before.endswith(_QUOTE_MARKS) and not before.endswith("```"):
        return True
    if not before.strip() or before.rstrip(" ").endswith(_SENTENCE_ENDS):
        return False
    return before[-1] == " " or not before[-1].isascii()  # Chinese and Japanese put no space around a word
