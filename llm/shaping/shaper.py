"""A request as its provider is sent it: with a cache marker, allowed tool names and a context that holds it."""

import re
from typing import Any, NamedTuple

from ...schemas.model import TOKEN_LIMITS, Model
from ..cost.prices import estimate_tokens, find_entry, is_at_openai
from ..json_bytes import dump_json
from ..transports.send import is_direct
from ..types import CallFailed, Request
from .refusals import Refusals
from .tool_names import choose_names, rename
from .tool_schemas import standardise_tools

OLLAMA = ("ollama/", "ollama_chat/")
_TAKE_ANY_TOOL_NAME = ("local/", "hosted_vllm/", *OLLAMA)
_LOCAL_MAX_TOKENS = 1024
_GUESSED_REPLY_TOKENS = 4096
_ESTIMATE_MARGIN = 1.5  # code and numbers take more tokens than the estimate allows
# A marker ends the text that many prompts begin with, so that the provider bills that text at its cached rate.
_EXPLICIT = {"mode": "explicit"}
_OPENAI_MARKER = {"prompt_cache_breakpoint": _EXPLICIT}
_ANTHROPIC_MARKER = {"cache_control": {"type": "ephemeral"}}


class ShapedRequest(NamedTuple):
    """What to send. `original_names` maps each renamed tool back."""

    messages: list[dict[str, Any]]
    params: dict[str, Any]
    original_names: dict[str, str]
    is_marked: bool


class Shaper:
    """Shapes the requests to one model."""

    _context = 8192

    def __init__(self, model: Model, refusals: Refusals) -> None:
        self._model = model
        self._refusals = refusals
        self._marker = _find_cache_marker(model)
        self._foreign_keys = _find_foreign_keys(model)
        self._params = {  # null means unset, and replies are never streamed
            name: value
            for name, value in model.params.items()
            if value is not None and name not in ("stream", "stream_options")
        }
        self.max_output_tokens = model.max_output_tokens
        if model.is_local and not has_token_limit(self._params):
            self._params["max_tokens"] = self.max_output_tokens = _LOCAL_MAX_TOKENS

    def drop_foreign_reasoning(self, messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """Signed reasoning comes with tool calls. Only the provider that signed it takes it back."""
        kept = []
        for message in messages:
            calls = message.get("tool_calls")
            if calls and not all(map(self._foreign_keys.isdisjoint, [message, *calls])):
                calls = [self._without_foreign_keys(call) for call in calls]
                message = self._without_foreign_keys(message) | {"tool_calls": calls}
            kept.append(message)
        return kept

    def make_params(self, request: Request) -> dict[str, Any]:
        """The parameters to send, less those that the model has refused."""
        params = dict(self._params)
        if request.schema is not None:
            json_schema = {"name": "reply", "strict": True, "schema": request.schema}
            params["response_format"] = {"type": "json_schema", "json_schema": json_schema}
        if request.tools:
            params["tools"] = request.tools
        self._refusals.apply(params)
        return params

    def shape(self, request: Request, params: dict[str, Any]) -> ShapedRequest:
        """`params` come from `make_params`. Neither argument is changed. Raises CallFailed."""
        messages = self.drop_foreign_reasoning(request.messages)
        params = dict(params)
        if params.get("tools"):
            params["tools"] = standardise_tools(dump_json(params["tools"]))
        names = {}
        if request.tools and not self._model.model.startswith(_TAKE_ANY_TOOL_NAME):
            names = choose_names(messages, request.tools)
        if names:
            messages = rename(messages, names.get)
            for key in params.keys() & {"tools", "tool_choice"}:
                params[key] = rename(params[key], names.get)
        marker = self._marker if self._refusals.takes_cache_markers else None
        is_growing = request.most_later_calls is not None  # OpenAI caches a growing conversation by itself
        if marker and request.shared_prefix_length:
            messages = [_mark_prefix(messages[0], request.shared_prefix_length, marker), *messages[1:]]
        if marker is _OPENAI_MARKER and not is_growing and "prompt_cache_options" not in params:
            # Without this, OpenAI writes each whole prompt to its cache, which costs extra and is never read.
            params["extra_body"] = {"prompt_cache_options": _EXPLICIT} | params.get("extra_body", {})
        if marker is _ANTHROPIC_MARKER and is_growing:
            opening = [_mark_end(messages[0])] if len(messages) > 1 else []  # which all episodes may share
            messages = [*opening, *messages[1:-1], _mark_end(messages[-1])]
        if self._model.model.startswith(OLLAMA):
            params["num_ctx"] = self._fit_context(request, params.get("num_ctx"))
        return ShapedRequest(messages, params, {new: old for old, new in names.items()}, bool(marker))

    def _without_foreign_keys(self, entry: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in entry.items() if key not in self._foreign_keys}

    def _fit_context(self, request: Request, declared: Any) -> Any:
        """Ollama silently drops the start of a prompt that does not fit, and a judge's prompt starts with the rubrics.

        The context only ever doubles, since Ollama reloads the model whenever it changes.
        """
        tokens = estimate_tokens(request)
        if isinstance(declared, int) and 0 < declared < tokens:
            raise CallFailed(
                "too_long",
                f"The prompt has about {tokens} tokens and num_ctx is {declared}, so Ollama would drop its start. "
                "Raise num_ctx, or remove it.",
            )
        while self._context < tokens * _ESTIMATE_MARGIN + (self.max_output_tokens or _GUESSED_REPLY_TOKENS):
            self._context *= 2
        return declared or self._context


def has_token_limit(params: dict[str, Any]) -> bool:
    """A limit that the provider has refused is no longer among the parameters, and so limits nothing."""
    return not params.keys().isdisjoint(TOKEN_LIMITS)


def _find_foreign_keys(model: Model) -> set[str]:
    """The keys under which the other providers' signed reasoning stands in a message or in its calls."""
    is_own = {
        "thinking_blocks": re.search("claude|anthropic", model.model),
        "extra_content": "gemini" in model.model,
        "reasoning_items": re.match(r"openai/|azure/|gpt-|o\d", model.model) and not is_direct(model),
    }
    return {key for key in is_own if not is_own[key]}


def _find_cache_marker(model: Model) -> dict[str, Any] | None:
    """None for a model that caches by itself, or not at all."""
    if model.is_local:
        return None
    name_at_openai = model.model.rpartition("/")[2]  # Azure's entries do not say which models take the marker
    if is_at_openai(model) and find_entry(name_at_openai).get("supports_prompt_cache_breakpoint"):
        return _OPENAI_MARKER
    is_listed_claude = "claude" in model.model and find_entry(model.model).get("supports_prompt_caching")
    is_claude = model.model.startswith(("anthropic/", "openrouter/anthropic/")) or is_listed_claude
    return _ANTHROPIC_MARKER if is_claude and not is_direct(model) else None


def _mark_end(message: dict[str, Any]) -> dict[str, Any]:
    content = message.get("content")
    if isinstance(content, list) and content:
        return message | {"content": [*content[:-1], content[-1] | _ANTHROPIC_MARKER]}
    return message | _ANTHROPIC_MARKER


def _mark_prefix(message: dict[str, Any], length: int, marker: dict[str, Any]) -> dict[str, Any]:
    """The message with its opening text split after `length` characters. The parts add up to the same text."""
    content = message["content"]
    first, *others = [{"text": content}] if isinstance(content, str) else content
    text = first["text"]
    rest = [{"type": "text", "text": text[length:]}] if text[length:] else []
    return message | {"content": [{"type": "text", "text": text[:length], **marker}, *rest, *others]}
