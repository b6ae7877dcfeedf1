"""The texts of one item, in its language and within a limit on their length."""

import json
from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from ....schemas.images import without_images
from .differences import ALIKE, are_alike, cut_notice, find_changes, likeness, mark_changes, share_an_end
from .markup import render_text, rendered, with_source

_MOST_TURNS_CUT = 5  # a conversation may take this many times the limit of one text


@dataclass
class Turn:
    role: str
    text: str
    calls: list[tuple[str, str]]  # each tool's name and arguments


def parse_json(text: str | None) -> Any:
    try:
        return json.loads(text) if text and text[0] in "[{" else None
    except (ValueError, RecursionError):
        return None


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def read_turns(text: str | None) -> list[Turn] | None:
    """None for a text that is no conversation."""
    chat = parse_json(text)
    if not (chat and isinstance(chat, list) and all(isinstance(one, dict) and "role" in one for one in chat)):
        return None
    return [_read_turn(one) for one in without_images(chat)]


def _read_turn(message: dict[str, Any]) -> Turn:
    content, calls = message.get("content"), read_calls(message.get("tool_calls"))
    rest = {key: value for key, value in message.items() if key not in ("role", "content", "tool_calls") and value}
    if content is None:
        content = rest if rest and not calls else ""
    parts = content if isinstance(content, list) else [content]
    text = "\n\n".join(as_text(part.get("text", part) if isinstance(part, dict) else part) for part in parts)
    role = " · ".join(as_text(name) for name in (message["role"], message.get("name")) if name)
    return Turn(role, text, calls)


def read_calls(calls: Any) -> list[tuple[str, str]]:
    read = []
    for call in calls if isinstance(calls, list) else [calls] if calls else []:
        function = call.get("function", call) if isinstance(call, dict) else call
        if isinstance(function, dict) and {"name", "arguments"} <= function.keys():
            read.append((as_text(function["name"]), as_text(function["arguments"])))
        else:
            read.append(("", as_text(call)))
    return read


def last_question(input_text: str) -> str:
    """The user's last message, or the whole of an input that is no conversation."""
    if not (turns := read_turns(input_text)):
        return without_images(input_text)
    return next((turn for turn in reversed(turns) if turn.role.startswith("user")), turns[-1]).text


@dataclass(frozen=True)
class Texts:
    language: str
    most_characters: int | None = None

    def show(self, text: str) -> Markup:
        text, most = without_images(text), self.most_characters
        if most and len(text) > most:
            return render_text(text[:most], self.language) + cut_notice(len(text) - most)
        return render_text(text, self.language)

    def turns(self, turns: list[Turn]) -> Markup:
        pieces, left = [], (self.most_characters or float("inf")) * _MOST_TURNS_CUT
        for at, turn in enumerate(turns):
            if left <= 0:
                pieces.append(cut_notice(sum(len(one.text) for one in turns[at:])))
                break
            body = (self.show(turn.text) if turn.text else Markup()) + self.calls(turn.calls)
            kind = turn.role.partition(" ")[0] if turn.role.startswith(("user", "assistant")) else "other"
            pieces.append(Markup('<div class="turn" data-role="{}"><h5>{}</h5>{}</div>').format(kind, turn.role, body))
            left -= min(len(turn.text), self.most_characters or 0) + 50
        return Markup('<div class="turns">{}</div>').format(Markup().join(pieces))

    def calls(self, calls: list[tuple[str, str]]) -> Markup:
        shape = Markup('<div class="call"><p>Calls <code>{}</code></p>{}</div>')
        return Markup().join(shape.format(name or "a tool", self.show(arguments)) for name, arguments in calls)

    def input(self, text: str) -> Markup:
        return self.turns(turns) if (turns := read_turns(text)) else self.show(text)

    def changes(self, before: str, after: str) -> Markup | None:
        """The changes in one text that opens at the first of them. None if the two have little in common."""
        before, after = without_images(before), without_images(after)
        if not (share_an_end(before, after) or are_alike(before, after)):
            return None
        stretches = find_changes(before, after)
        if not any(kind for kind, _ in stretches):
            return None
        marked = mark_changes(stretches, is_folded=True, most=self.most_characters)
        return Markup('<div class="writing plain changes" lang="{}">{}</div>').format(self.language, marked)

    def correction(self, original: str, text: str) -> Markup:
        """A text with its changes marked. Its source is the text alone."""
        if len(text) > 2 * len(original) + 100 or likeness(original, text) < ALIKE / 2:
            return self.show(text)  # another system corrected it, and this one wrote something else
        if len(text) > (self.most_characters or len(text)) or rendered(text) is not None:
            changes = self.changes(original, text)
            folded = Markup('<details class="more"><summary>Changes from the input</summary>{}</details>')
            return self.show(text) + (folded.format(changes) if changes else "")
        marked = mark_changes(find_changes(original, text))
        return with_source(f'<div class="plain changes">{marked}</div>', text, self.language)
