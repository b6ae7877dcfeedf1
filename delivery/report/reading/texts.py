"""The texts of one item as HTML, in its language and within a limit on their length."""

from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from ....wording import readable_text
from .differences import ALIKE, are_alike, cut_notice, find_changes, likeness, mark_changes, share_an_end
from .json_text import render_values
from .markup import MOST_RENDERED, render_text, rendered, with_source


@dataclass(frozen=True)
class Texts:
    """`original` is the text that the item's responses correct, if they do."""

    language: str
    most_characters: int | None = None
    original: str | None = None

    def show(self, value: Any) -> Markup:
        text = readable_text(value)
        shown = text[: self.most_characters]
        return render_text(shown, self.language) + cut_notice(len(text) - len(shown))

    def values(self, value: Any) -> Markup:
        """A call's arguments or a tool's result: names and values if it is JSON, and else as any text."""
        text = readable_text(value)
        html = len(text) <= (self.most_characters or MOST_RENDERED) and render_values(text)
        return with_source(html, text, self.language) if html else self.show(text)

    def changes(self, before: str, after: str) -> Markup | None:
        """The changes in one text that opens at the first of them. None if the two have little in common."""
        before = readable_text(before)
        after = readable_text(after)
        if not (share_an_end(before, after) or are_alike(before, after)):
            return None
        stretches = find_changes(before, after)
        if not any(kind for kind, _ in stretches):
            return None
        marked = mark_changes(stretches, is_folded=True, most=self.most_characters)
        return Markup('<div class="writing plain changes" lang="{}">{}</div>').format(self.language, marked)

    def response(self, response: str) -> Markup:
        """A correction has its changes marked. Its source is the text alone."""
        text = readable_text(response)
        original = self.original
        # Another system may have corrected it, while this one wrote something else.
        if not original or len(text) > 2 * len(original) + 100 or likeness(original, text) < ALIKE / 2:
            return self.show(text)
        if text[: self.most_characters] != text or rendered(text) is not None:
            changes = self.changes(original, text)
            folded = Markup('<details class="more"><summary>Changes from the input</summary>{}</details>')
            return self.show(text) + (folded.format(changes) if changes else "")
        marked = mark_changes(find_changes(original, text))
        return with_source(f'<div class="plain changes">{marked}</div>', text, self.language)
