"""What a judge is shown beside the request and the response: passages, an agent's steps, the answer key and images."""

from collections.abc import Collection
from typing import Any

from ..parsing.episodes import describe_changes, split_opening
from ..schemas.base import hash_text, text_or_json
from ..schemas.images import replace_images
from ..schemas.messages import Chat, ImagePart, Message, TextPart, to_chat, write_part
from ..schemas.records import Case
from .texts import say, texts


def describe_evidence(kinds: Collection[str]) -> list[Any]:
    """For a hash: each kind of evidence that a judge is shown, with the words that go with it."""
    return [[kind, texts("evidence").get(kind)] for kind in sorted(kinds)]


def fence(name: str, value: Any) -> str:
    """Wrap a text or JSON in tags, as data. The tag ends in the text's hash, so the text cannot close it."""
    text = text_or_json(value)
    tag = f"{name}-{hash_text(text)[:12]}"
    return f"<{tag}>\n{text}\n</{tag}>"


def number_passages(passages: list[str]) -> str:
    """Numbered from 1, as a response would cite them."""
    return "\n\n".join(f"[{number}] {text}" for number, text in enumerate(passages, 1))


def is_conversation(case: Case) -> bool:
    """Whether the case holds the system's replies to an item's `turns`."""
    return case.item.n_turns > 1 and bool(case.trace) and not case.ending


class Showing:
    """One prompt as it is built: its images, numbered as they are met, and the kinds of evidence that it has shown."""

    def __init__(self, language: str) -> None:
        self._language = language
        self.images: dict[str, str] = {}  # the placeholder of each URL
        self.kinds: set[str] = set()

    def say(self, kind: str) -> str:
        self.kinds.add(kind)
        return say(f"evidence.{kind}", self._language)

    def take_images(self, value: Any) -> Any:
        """A text or a JSON value with a placeholder for each image."""
        return replace_images(value, lambda url: self.images.setdefault(url, f"[image {len(self.images) + 1}]"))

    def fenced(self, name: str, value: Any) -> str:
        return fence(name, self.take_images(value))

    def fenced_if_any(self, name: str, value: Any) -> str:
        return self.fenced(name, value) if value else ""

    def request(self, question: str | list[Message]) -> str:
        return self.fenced("input", question if isinstance(question, str) else to_chat(question))

    def opening(self, case: Case) -> str:
        """What stands as an episode's request: the user's goal, and the conversation up to their first words."""
        opening, _ = split_opening(case.messages or [])
        goal = case.item.context.get("goal")
        return "\n".join([*([self.fenced("goal", goal)] if goal else []), self.request(opening)])

    def response(self, case: Case) -> str:
        """That of an episode is the rest of its conversation, with how it ended and what it changed."""
        if not case.ending:
            return self.fenced("response", case.shown)
        _, rest = split_opening(case.messages or [])
        episode = {"conversation": to_chat(rest), "ended_by": case.ending}
        if case.state is not None:
            episode["changes_to_the_environment"] = describe_changes(case.state)
        return f"{self.fenced('response', episode)}\n{self.say('episode')}"

    def passages(self, case: Case) -> list[str]:
        if case.passages:
            return [self.say("passages"), self.fenced("contexts", number_passages(case.passages))]
        if case.contexts is None:
            return []
        self.kinds.add("passages")  # a search that finds nothing must not make a run one of another kind
        return [say("evidence.no_passages", self._language)]

    def steps(self, case: Case, heading: str = "trace") -> list[str]:
        if case.ending or not case.trace:
            return []
        return [self.say(heading), self.fenced("messages", to_chat(case.trace))]

    def content(self, text: str, ending: str = "") -> str | list[Chat]:
        """The message's content: the text, and then each image after its placeholder."""
        text = self.take_images(text)  # a template may have shown a column with an image
        note = self.say("images") if self.images else ""
        parts: list[Any] = ["\n\n".join(filter(None, [text, note, ending]))]
        for url, name in self.images.items():
            parts += [name, ImagePart(url)]
        return Message.of("user", *parts).chat["content"] if self.images else parts[0]


def with_note(content: str | list[Chat], note: str) -> str | list[Chat]:
    """A message's content with more text at its end."""
    return content + note if isinstance(content, str) else [*content, write_part(TextPart(note.strip()))]


class FencedList(list[Any]):
    """A template can loop over it, and prints it whole between tags."""

    fenced = ""


class FencedDict(dict[str, Any]):
    """A template can read its keys, and prints it whole between tags."""

    fenced = ""


def as_variable(name: str, value: Any) -> Any:
    """A response's `contexts`, `messages`, `metadata`, `cost_usd` or `latency_ms`, for a judge's own template."""
    if not isinstance(value, list | dict):
        return fence(name, value) if value and isinstance(value, str) else value
    variable = FencedList(value) if isinstance(value, list) else FencedDict(value)
    if value:
        variable.fenced = fence(name, number_passages(list(value)) if name == "contexts" else value)
    return variable
