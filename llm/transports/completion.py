"""Reading a chat completion in OpenAI's shape, which both transports produce."""

from typing import Any

from ...parsing.parts import read_message_parts, type_of
from ..json_bytes import dump_json
from ..types import Reply
from .faults import Fault, classify


def read_completion(data: Any, cost_usd: float | None = None) -> Reply:
    """The reply in a response body. Raises Fault where there is none, with what was billed for it."""
    if not isinstance(data, dict):
        raise Fault("provider_error", f"The reply is not a chat completion: {dump_json(data).decode()}")
    choices = data.get("choices")
    choice = _as_dict(choices[0]) if isinstance(choices, list) and choices else {}
    message, usage = _as_dict(choice.get("message")), _as_dict(data.get("usage"))
    content = read_message_parts(message)
    content.shown = list(filter(type_of, content.shown))  # such as Mistral's references, which are no text
    reply = Reply(
        content=content.text or ("" if message.get("content") == "" else None),
        reasoning=content.reasoning,
        tool_calls=content.calls or None,
        finish_reason=_read_text(choice.get("finish_reason")),
        served_model=_read_text(data.get("model")),
        input_tokens=_read_count(usage.get("prompt_tokens")),
        output_tokens=_read_count(usage.get("completion_tokens")),
        cost_usd=cost_usd,
        latency_ms=0.0,
        is_cached=False,
    )
    _read_usage_details(reply, usage)
    if not reply.input_tokens and not reply.output_tokens:  # zeros are how litellm and some servers say "unknown"
        reply.input_tokens = reply.output_tokens = reply.cost_usd = None
    if refusal := _read_text(
        message.get("refusal") or _as_dict(message.get("provider_specific_fields")).get("refusal")
    ):
        reply.content, reply.finish_reason = refusal, "refusal"
    is_empty = reply.content is None and not reply.tool_calls
    if reply.finish_reason == "error" or (is_empty and reply.finish_reason not in ("length", "content_filter")):
        raise _explain_empty_reply(data, choice, reply)
    return reply


def describe_error(data: Any) -> str:
    """The message in an error body, with the code and the parameter that it gives."""
    error = data.get("error", data) if isinstance(data, dict) else data
    if isinstance(error, dict) and isinstance(message := error.get("message"), str):
        notes = [f"{name}: {error[name]}" for name in ("code", "type", "status", "param") if error.get(name)]
        return f"{message} ({', '.join(notes)})" if notes else message
    return error if isinstance(error, str) else dump_json(error).decode()


def _explain_empty_reply(data: dict[str, Any], choice: dict[str, Any], reply: Reply) -> Fault:
    paid = reply if choice or reply.input_tokens else None
    if error := data.get("error") or choice.get("error"):  # gateways report errors with status 200
        message, code = describe_error(error), _as_dict(error).get("code")
        return Fault(classify(code if isinstance(code, int) else 500, message), message, paid=paid)
    if not choice:
        return Fault("provider_error", "The reply has no choices.", paid=paid)
    return Fault(
        "provider_error", f"The reply has no usable content (finish_reason: {reply.finish_reason}).", paid=paid
    )


def _read_usage_details(reply: Reply, usage: dict[str, Any]) -> None:
    details = _as_dict(usage.get("prompt_tokens_details"))
    reply.cache_read_tokens = _read_count(details.get("cached_tokens")) or 0
    reply.cache_write_tokens = _read_count(details.get("cache_write_tokens")) or 0
    # xAI and Gemini's compatible endpoint count reasoning in the total alone, and litellm's cost then leaves it out.
    total = _read_count(usage.get("total_tokens")) or 0
    if reply.input_tokens is not None and total - reply.input_tokens > (reply.output_tokens or 0):
        reply.output_tokens, reply.cost_usd = total - reply.input_tokens, None


def _as_dict(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _read_text(value: Any) -> str | None:
    return value if isinstance(value, str) else None


def _read_count(value: Any) -> int | None:
    return int(value) if isinstance(value, int | float) and value >= 0 else None
