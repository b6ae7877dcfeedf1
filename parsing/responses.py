"""A response in any shape that providers give it. JSON that has none of these shapes is the answer itself."""

from collections.abc import Mapping
from typing import Any

from ..schemas.messages import Chat, OtherPart, Reasoning, ToolResult, write_part
from ..schemas.records import Answer
from .content import (
    is_provider_step,
    is_typed_part,
    is_untyped_content,
    is_wordless,
    read_part,
    read_parts,
    split_hermes_calls,
    with_step_type,
)
from .conversations import convert_messages, is_turn, read_reply_message, read_trace, role_of
from .failed_replies import error_text, find_bad_ending, is_refusal
from .finish_reasons import read_finish_reason
from .harmony import harmony_calls
from .reasoning import split_reasoning
from .tool_calls import read_tool_calls
from .values import as_id, as_json, as_text, is_empty

_STATUS_KINDS = {408: "timeout", 504: "timeout", 429: "rate_limited", 401: "provider_error", 402: "provider_error"}
_BATCH_ERRORS = {"batch_expired": "expired", "request_timeout": "timeout", "batch_cancelled": "provider_error"}
_UNFINISHED = ("queued", "in_progress", "cancelled", "failed")  # statuses of the Responses API
_TEXT_PART_KEYS = {"type", "text", "refusal", "annotations", "citations", "cache_control", "logprobs", "id", "index"}
_JSON_CELLS = ("response", "result", "error", "body", "output", "choices", "candidates")


def read_response(row: Mapping[str, Any]) -> Answer:
    """The answer in a row's `response` and `tool_calls`, or in a row that is a provider's own. Raises ValueError."""
    given = row.get("response")
    answer = (read_row_shape(row) if is_empty(given) else read_shape(as_json(given))) or from_text(as_text(given))
    if answer.failure:
        return answer
    answer.tool_calls = read_tool_calls(row.get("tool_calls")) or answer.tool_calls
    answer.reasoning = as_text(row.get("reasoning")) or answer.reasoning
    if "finish_reason" in row and answer.finish_reason != "refusal":
        answer.finish_reason = read_finish_reason(as_id(row["finish_reason"])) or answer.finish_reason
    return answer


def read_row_shape(row: Mapping[str, Any]) -> Answer | None:
    """The answer in a row that is itself a provider's object. Its `messages` would be its request."""
    return read_shape({name: row[name] for name in row if name != "messages"})


def from_text(content: str | None, tool_calls: Any = None, reasoning: str | None = None) -> Answer:
    """What a model wrote, with its reasoning and its calls apart. Raises ValueError if a call names no tool."""
    text, thought = split_reasoning(content)
    if text != content:  # harmony's marks were taken out
        tool_calls = tool_calls or harmony_calls(content)
    if text and not tool_calls:
        text, calls = split_hermes_calls(text)
        tool_calls = [write_part(call) for call in calls]
    return Answer(text or "", read_tool_calls(tool_calls or None), reasoning or thought)


def finished(answer: Answer, reason: Any) -> Answer:
    """The answer with the reason why its model stopped, in OpenAI's words. Some reasons make it a failure."""
    answer.finish_reason = answer.finish_reason or read_finish_reason(reason)
    failure = find_bad_ending(reason, bool(answer.text or answer.tool_calls))
    if failure:
        answer.text = None
        answer.failure, answer.detail = failure
    return answer


def read_shape(value: Any) -> Answer | None:
    """The answer in a batch output line, a completion, a message, a chat or a list of parts. Otherwise None."""
    if isinstance(value, list):
        return _from_list(value) if _is_output(value) or is_untyped_content(value) else _from_completions(value)
    if not isinstance(value, dict):
        return None
    if role_of(value) == "assistant" and is_turn(value):
        return finished(_from_list([value]), value.get("stop_reason"))
    # A table gives each row every key, and a CSV file gives each object as text.
    fields = {key: as_json(part) if key in _JSON_CELLS else part for key, part in value.items() if part is not None}
    match fields:
        case {"messages": messages} if len(fields) == 1:
            return read_shape(messages)
        case {"error": {"code": str(code)} as error} if code in _BATCH_ERRORS and is_empty(value.get("response", 0)):
            return Answer(failure=_BATCH_ERRORS[code], detail=error_text(error))
    return _from_batch(fields) or _from_completion(fields)


def _from_completions(entries: list[Any]) -> Answer | None:
    """A list of whole replies, as of choices or of a stream's chunks, is read only if it has just one."""
    if not entries or not all(isinstance(entry, dict) for entry in entries):
        return None
    first = _from_completion(entries[0])
    if (first and len(entries) > 1) or entries[0].get("object") == "chat.completion.chunk":
        raise ValueError(
            "the response is a list of replies or of a stream's chunks. Pick one reply, or join the chunks"
        )
    return first


def _from_batch(fields: Chat) -> Answer | None:
    """A whole line of OpenAI's, Anthropic's or Gemini's batch output, or its `response` or `result`."""
    match fields:
        case {"result": {"type": "succeeded" | "errored" | "expired" | "canceled"} as inner}:
            return read_shape(inner)
        case {"custom_id": _, "response": inner} | {"key": _, "response": {"candidates": _} as inner}:
            return read_shape(inner)
        case {"status_code": int(status) | float(status), "body": body} if status < 300:
            return read_shape(body)
        case {"status_code": int(status) | float(status), "request_id": _}:  # without the id, it may be an answer
            kind = _STATUS_KINDS.get(int(status), "bad_request" if status < 500 else "provider_error")
            body = fields.get("body")
            error = body.get("error") if isinstance(body, dict) else None
            return Answer(failure=kind, detail=f"HTTP {status:g}: {error_text(error or body)}")
        case {"type": "succeeded", "message": message} if len(fields) == 2:
            return read_shape(message)
        case {"type": "errored", "error": error} if len(fields) == 2:
            detail = error_text(error)
            is_rejected = "invalid_request" in detail or "request_too_large" in detail
            return Answer(failure="bad_request" if is_rejected else "provider_error", detail=detail)
        case {"type": "expired" | "canceled" as kind} if len(fields) == 1:
            return Answer(failure=kind if kind == "expired" else "provider_error", detail=f"The request was {kind}.")
    return None


def _from_completion(fields: Chat) -> Answer | None:
    match fields:
        case {"object": "response", "output": list(output)}:
            error = error_text(fields.get("error"))
            status = fields.get("status")
            if error or status in _UNFINISHED:
                return Answer(failure="provider_error", detail=error or f'The response has the status "{status}".')
            details = as_json(fields.get("incomplete_details"))
            return finished(_from_list(output), details.get("reason") if isinstance(details, dict) else None)
        case {"object": "text_completion", "choices": [{"text": str(text)} as choice, *_]}:
            return finished(from_text(text), choice.get("finish_reason"))
        case {"choices": [{"message": {"content": _} | {"tool_calls": _} | {"role": "assistant"}} as choice, *_]}:
            return finished(_from_message(choice["message"]), choice.get("finish_reason"))
        case {"message": {"role": "assistant"} as message}:  # one choice, or Ollama's reply
            return finished(_from_message(message), fields.get("finish_reason") or fields.get("done_reason"))
        case {"output": {"message": {"role": "assistant"} as message}}:  # Bedrock
            return finished(_from_message(message), fields.get("stopReason"))
        case {"candidates": [{"content": {"parts": _}} | {"finishReason": _} | {"finish_reason": _} as first, *_]}:
            reason = first.get("finishReason") or first.get("finish_reason")  # Gemini
            content = first.get("content")
            return finished(_from_message(content if isinstance(content, dict) else {}), reason)
        case {"promptFeedback": {"blockReason": str()}} | {"prompt_feedback": {"block_reason": str()}}:
            return finished(Answer(), "content_filter")
    return None


def _is_output(entries: list[Any]) -> bool:
    """Whether a list is a chat, a provider's output items or content parts, and not an answer in JSON."""
    if any(map(is_turn, entries)):
        return all(is_turn(entry) or (isinstance(entry, dict) and "type" in entry) for entry in entries)
    others = [entry for entry in entries if not _is_only_a_part(entry)]
    return len(others) < len(entries) and all(is_provider_step(read_part(entry)) for entry in others)


def _is_only_a_part(entry: Any) -> bool:
    """The form field {"type": "text", "text": "Name", "required": true} is an answer."""
    if not is_typed_part(entry):
        return False
    keys = {key for key, value in entry.items() if value is not None and not key.startswith("parsed")}
    return not entry["type"].endswith("text") or keys <= _TEXT_PART_KEYS


def _from_list(entries: list[Any]) -> Answer:
    """The last assistant message and the parts around it are the answer, and what comes before is the trace."""
    if any(is_turn(entry) and entry.get("from") for entry in entries):
        turns = convert_messages(entries)
        entries = [turn.chat | ({"reasoning": turn.reasoning} if turn.reasoning else {}) for turn in turns]
    steps = list(entries)
    message: Chat = {}
    parts: list[Any] = []
    while steps:
        entry = steps[-1]
        if isinstance(entry, dict) and role_of(entry) == "assistant" and not message:
            message = entry
            content = entry.get("parts") or entry.get("content")
            parts[:0] = content if isinstance(content, list) else [as_text(content) or ""]
        elif is_turn(entry) or _is_step(entry):
            break
        else:
            parts.insert(0, entry)
        steps.pop()
    if not (message or parts):
        _refuse_two_readings(entries)
    return _from_message(message | {"content": parts}, steps)


def _refuse_two_readings(entries: list[Any]) -> None:
    """A user's last message may be a goodbye after the answer, or a question that got none."""
    roles = [message.role for message in read_trace(entries)]
    if "assistant" in roles and roles[-1] == "user":
        raise ValueError(
            "the conversation ends with the user, so it has no last reply. To judge the reply before that, map it: "
            "`columns: {response: \"COLUMN[?role=='assistant'] | [-1]\", messages: COLUMN}`"
        )


def _from_message(given: Chat, earlier: list[Any] | None = None) -> Answer:
    """What comes before the last result of a tool that the provider ran belongs to the trace."""
    steps = [step for step in earlier or () if is_turn(step) or not is_wordless(read_part(step))]
    thoughts = read_parts(steps)
    content = given.get("parts") if given.get("content") is None else given["content"]
    if isinstance(content, list):
        parts = [with_step_type(part) for part in content if not is_wordless(read_part(part))]
        start = max((index + 1 for index, part in enumerate(parts) if _is_step(part)), default=0)
        thoughts += read_parts(parts[:start])
        steps += map(_as_step, parts[:start])
        given = given | {"content": parts[start:]}
    message = read_reply_message(given)
    for part in message.parts:
        if isinstance(part, OtherPart) and not is_wordless(part):  # without it, another text might be scored
            raise ValueError(
                f'the response has the part "{part.kind}", which Saiten does not read. Give only the text to score, '
                "as with `columns: {response: PATH}`"
            )
    reasoning = [*(part.text for part in thoughts if isinstance(part, Reasoning)), message.reasoning]
    answer = from_text(message.text, message.chat["tool_calls"], "\n\n".join(filter(None, reasoning)))
    answer.messages = read_trace(steps) or None
    answer.finish_reason = "refusal" if is_refusal(given) else None
    return answer


def _as_step(part: Any) -> Any:
    """A part with no "type" cannot stand beside the messages of a trace, so it becomes one."""
    return part if isinstance(part, dict) and part.get("type") else {"role": "assistant", "parts": [part]}


def _is_step(entry: Any) -> bool:
    """Whether it is a tool's result, or a step that the provider ran. A call with a `call_id` awaits its result."""
    part = read_part(entry)
    is_awaited = isinstance(part, OtherPart) and part.kind.endswith("_call") and entry.get("call_id")
    return isinstance(part, ToolResult) or (is_provider_step(part) and not is_awaited)
