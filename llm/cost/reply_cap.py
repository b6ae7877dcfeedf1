"""The token limit that a budget puts on a call which has none, so that less money has to be reserved for it."""

from ..types import Reply

_FEWEST_TOKENS = 16  # OpenAI refuses less


class ReplyCap:
    """Chooses limits for one model that are well above the longest reply it has given."""

    def __init__(self, max_output: int) -> None:
        self._ceiling = max_output
        self._count = self._longest = 0

    def observe(self, output_tokens: int) -> None:
        self._count += 1
        self._longest = max(self._longest, output_tokens)

    def note_refusal(self, cap: int) -> None:
        """A call failed with this limit and succeeded without it, as when prompt and limit overfill the context."""
        self._ceiling = min(self._ceiling, cap // 2)

    def choose(self, affordable_tokens: float) -> int | None:
        """What is affordable, but at least twice the longest reply, and more while few have been seen."""
        if not self._count:
            return None
        fewest = max(_FEWEST_TOKENS, self._longest * (2 + 32 / self._count))
        return int(min(max(fewest, affordable_tokens), self._ceiling)) if fewest < self._ceiling else None


def is_cut_by(cap: int, reply: Reply) -> bool:
    """Providers count a little differently, and some give `tool_calls` as the reason for a call that was cut off."""
    if reply.finish_reason == "length":
        return reply.output_tokens is None or reply.output_tokens >= cap / 2
    return reply.output_tokens == cap
