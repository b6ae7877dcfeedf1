"""Marking the end of the text that many prompts begin with, so that the provider bills it at its cached rate."""

from typing import Any, NamedTuple

from ...schemas.model import Model
from ..cost.prices import find_entry
from ..transports.send import is_direct


class CacheMarker(NamedTuple):
    """The fields to add to the last shared part of a message, and to the request's body."""

    on_part: dict[str, Any]
    on_body: dict[str, Any]


_ANTHROPIC = CacheMarker({"cache_control": {"type": "ephemeral"}}, {})
# Without the option, OpenAI also writes each whole prompt to its cache, which costs extra and is never read.
_OPENAI = CacheMarker({"prompt_cache_breakpoint": {"mode": "explicit"}}, {"prompt_cache_options": {"mode": "explicit"}})


def find_cache_marker(model: Model) -> CacheMarker | None:
    """None for a model that caches by itself, or not at all."""
    if model.is_local:
        return None
    entry = find_entry(model.model)
    if entry.get("litellm_provider") == "openai" and entry.get("supports_prompt_cache_breakpoint"):
        return _OPENAI
    is_claude = model.model.startswith("anthropic/") or (
        "claude" in model.model and entry.get("supports_prompt_caching")
    )
    return _ANTHROPIC if is_claude and not is_direct(model) else None


def mark_prefix(message: dict[str, Any], length: int, marker: CacheMarker) -> dict[str, Any]:
    """The message with its opening text split after `length` characters. The parts add up to the same text."""
    content = message["content"]
    text, others = (content, []) if isinstance(content, str) else (content[0]["text"], content[1:])
    rest = [{"type": "text", "text": text[length:]}] if text[length:] else []
    return message | {"content": [{"type": "text", "text": text[:length], **marker.on_part}, *rest, *others]}
