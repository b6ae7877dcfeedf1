"""Reading a chat completion or an error in OpenAI's shape, which both transports produce."""

from collections.abc import Mapping
from http.client import responses
from typing import Any

from ...limits import MAX_REPLY_BYTES
from ...parsing.content import is_provider_step, is_wordless, read_parts
from ...parsing.conversations import read_reply_message
from ...parsing.failed_replies import is_refusal
from ...parsing.finish_reasons import WHOLE_REPLY, is_known, read_finish_reason
from ...schemas.messages import OtherPart
from ..json_bytes import dump_json, load_json
from ..types import Reply
from .faults import Fault, classify

_ERROR_FIELDS = ("code", "type", "status", "param")
_DETAIL_FIELDS = ("error_code", "quotaId", "retryDelay")  # Anthropic's, and Gemini's two


def parse_body(raw: bytes) -> Any:
    """The JSON in a response's body, or else its text."""
    try:
        return load_json(raw)
    except (ValueError, RecursionError):
        return raw.decode(errors="replace")


def check_size(n_bytes: int, paid: Reply) -> None:
    """`paid` is charged and stored in place of a reply that is too large, so it holds no text."""
    if n_bytes > MAX_REPLY_BYTES:
        raise Fault("unreadable", f"The answer is over {MAX_REPLY_BYTES >> 20} MiB.", paid=paid)


def read_completion(data: Any, cost_usd: float | None = None, original: Any = None) -> Reply:
    """The reply in a response body. Raises Fault where there is none, with what was billed for it.

    `original` is the provider's own body, if litellm made `data` from it.
    """
    if not isinstance(data, dict):
        raise Fault("provider_error", f"The reply is not a chat completion: {dump_json(data).decode()}")
    choice = next(iter(_list_dicts(data.get("choices"))), {})
    given = _get(choice, "message", dict) or {}
    # litellm gives `stop` for the reasons that it has no word for, so the provider's own comes first.
    native_reason = (
        _get(original, "stop_reason")  # Anthropic
        or _get(original, "stopReason")  # Bedrock
        or _get(choice.get("provider_specific_fields"), "native_finish_reason")
        or choice.get("finish_reason")
    )
    reason = read_finish_reason(native_reason)
    given_reason = read_finish_reason(choice.get("finish_reason"))
    if reason in WHOLE_REPLY or (given_reason == "content_filter" and not is_known(reason)):
        reason = given_reason
    reply = Reply(None, finish_reason=reason, served_model=_get(data, "model"), cost_usd=cost_usd)
    _read_usage(reply, data.get("usage"))
    check_size(len(dump_json(given)), reply)
    reply.content = _get(given, "content")
    is_plain_text = reply.content and not any(given[key] for key in given.keys() - {"role", "content"})
    if not is_plain_text:
        _read_parts(reply, given)
    # A model that says why it stopped has replied, even with nothing.
    is_unfinished = reply.content is None and not reply.tool_calls and reply.finish_reason is None
    if not (reply.finish_reason == "error" or choice.get("error") or is_unfinished):
        _refuse_unknown_parts(reply, _get(original, "content", list) or _get(given, "content", list))
        return reply
    paid = reply if choice or reply.input_tokens else None
    error = data.get("error") or choice.get("error")
    if error:  # gateways report errors with status 200
        status = _get(error, "code", int) or 500
        raise Fault(classify(status, describe_error(error)), describe_error(error), paid=paid, status=status)
    if not choice:
        raise Fault("provider_error", "The reply has no choices.", paid=paid)
    problem = "was aborted" if reason == "error" else "has no usable content"
    raise Fault("provider_error", f"The reply {problem} (finish_reason: {native_reason}).", paid=paid)


def read_error(status: int, data: Any, headers: Mapping[str, str] | None = None, source: str = "") -> Fault:
    """What a response with an error status means. `source` opens the message."""
    message = f"{source}HTTP {status}: {describe_error(data) or responses.get(status, '')}"
    return Fault(classify(status, message), message, headers=headers or {}, status=status)


def describe_error(data: Any) -> str:
    """The message in an error body, with the codes, the parameter and the details that it gives."""
    match data:
        case [first, *_]:  # as Gemini's OpenAI-compatible endpoint sends it
            return describe_error(first)
        case {"error": error} if error:
            return describe_error(error)
        case {"message": str(message)}:
            details = _list_dicts(data.get("details"))
            details += [violation for detail in details for violation in _list_dicts(detail.get("violations"))]
            notes = [f"{name}: {data[name]}" for name in _ERROR_FIELDS if data.get(name)]
            notes += [f"{name}: {detail[name]}" for detail in details for name in _DETAIL_FIELDS if detail.get(name)]
            return f"{message} ({', '.join(notes)})" if notes else message
    return data if isinstance(data, str) else dump_json(data).decode()


def _read_parts(reply: Reply, given: dict[str, Any]) -> None:
    message = read_reply_message(given)
    reply.content = message.text or reply.content
    reply.reasoning = message.reasoning
    reply.signed_reasoning = message.signed_reasoning or None
    reply.tool_calls = message.chat["tool_calls"] or None
    if is_refusal(given):
        refusal = _get(given, "refusal") or _get(given.get("provider_specific_fields"), "refusal")
        reply.content = refusal or reply.content
        reply.finish_reason = "refusal"


def _refuse_unknown_parts(reply: Reply, content: list[Any] | None) -> None:
    """Without such a part, another text than the model's might be scored."""
    for part in read_parts(content or []):
        if isinstance(part, OtherPart) and not is_wordless(part) and not is_provider_step(part):
            raise Fault("unreadable", f'The reply has the part "{part.kind}", which Saiten does not read.', paid=reply)


def _read_usage(reply: Reply, usage: Any) -> None:
    input_tokens = _read_count(usage, "prompt_tokens")
    output_tokens = _read_count(usage, "completion_tokens")
    # xAI and Gemini's compatible endpoint count reasoning in the total alone, and litellm's cost then leaves it out.
    total = _read_count(usage, "total_tokens") or 0
    if input_tokens is not None and total - input_tokens > (output_tokens or 0):
        output_tokens = total - input_tokens
        reply.cost_usd = None
    if not input_tokens and not output_tokens:  # zeros are how litellm and some servers say "unknown"
        reply.cost_usd = None
        return
    reply.input_tokens = input_tokens
    reply.output_tokens = output_tokens
    details = _get(usage, "prompt_tokens_details", dict)
    cached = _read_count(details, "cached_tokens") or _read_count(usage, "prompt_cache_hit_tokens")  # DeepSeek's name
    reply.cache_read_tokens = cached or 0
    reply.cache_write_tokens = _read_count(details, "cache_write_tokens") or 0


def _read_count(holder: Any, name: str) -> int | None:
    count = _get(holder, name, (int, float))
    return int(count) if count is not None and 0 <= count < 2**53 else None


def _get(holder: Any, name: str, kind: Any = str) -> Any:
    """A field of a server's JSON. None if there is no such field of this type."""
    value = holder.get(name) if isinstance(holder, dict) else None
    return value if isinstance(value, kind) else None


def _list_dicts(value: Any) -> list[dict[str, Any]]:
    return [entry for entry in (value if isinstance(value, list) else [value]) if isinstance(entry, dict)]
