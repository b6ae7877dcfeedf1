"""A request as its provider is sent it: with a cache marker, allowed tool names and a context that holds it."""

from typing import Any, NamedTuple

from ...schemas.model import Model
from ..cost.prices import estimate_tokens
from ..types import CallFailed, Reply, Request
from .caching import find_cache_marker, mark_prefix
from .refusals import Refusals
from .tool_names import choose_names, rename, rename_all, rename_in_message

OLLAMA = ("ollama/", "ollama_chat/")
_TAKE_ANY_TOOL_NAME = ("local/", "hosted_vllm/", *OLLAMA)
_SMALLEST_CONTEXT = 8192
_GUESSED_REPLY_TOKENS = 4096
_ESTIMATE_MARGIN = 1.5  # code and numbers take more tokens than the estimate allows


class ShapedRequest(NamedTuple):
    """What to send. `original_names` maps each renamed tool back."""

    messages: list[dict[str, Any]]
    params: dict[str, Any]
    original_names: dict[str, str]
    is_marked: bool

    def restore_tool_names(self, reply: Reply) -> None:
        if self.original_names and reply.tool_calls:
            reply.tool_calls = rename_all(reply.tool_calls, self.original_names)


class Shaper:
    """Shapes the requests to one model."""

    def __init__(self, model: Model, refusals: Refusals) -> None:
        self._model, self._refusals = model, refusals
        self._marker = find_cache_marker(model)
        self._context = _SMALLEST_CONTEXT

    def shape(self, request: Request, params: dict[str, Any]) -> ShapedRequest:
        """`params` come from `Route.make_params`. Neither argument is changed. Raises CallFailed."""
        messages, names = request.messages, {}
        if request.tools and not self._model.model.startswith(_TAKE_ANY_TOOL_NAME):
            names = choose_names(messages, request.tools)
        if names:
            messages = [rename_in_message(message, names) for message in messages]
            params = params | {"tools": rename_all(params["tools"], names)}
            if "tool_choice" in params:
                params["tool_choice"] = rename(params["tool_choice"], names)
        marker = self._marker if request.shared_prefix_length and self._refusals.takes_cache_markers else None
        if marker:
            messages = [mark_prefix(messages[0], request.shared_prefix_length, marker), *messages[1:]]
            if missing := {name: value for name, value in marker.on_body.items() if name not in params}:
                params = params | {"extra_body": missing | params.get("extra_body", {})}
        if self._model.model.startswith(OLLAMA):
            params = params | {"num_ctx": self._fit_context(request, params.get("num_ctx"))}
        return ShapedRequest(messages, params, {new: old for old, new in names.items()}, marker is not None)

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
        while self._context < tokens * _ESTIMATE_MARGIN + (self._model.max_output_tokens or _GUESSED_REPLY_TOKENS):
            self._context *= 2
        return declared or self._context
