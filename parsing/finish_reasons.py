"""Why a model stopped, in one set of words for every provider."""

import re
from functools import lru_cache
from typing import Any

MALFORMED_CALL = "malformed_call"
WHOLE_REPLY = (None, "stop", "tool_calls", "function_call")

_SYNONYMS = {
    None: ("", "_", "none", "null", "nan", "n/a"),
    "stop": (
        *("end_turn", "stop_sequence", "eos", "eos_token", "end", "normal"),
        *("complete", "completed", "done", "finish", "finished", "ok", "success", "stopped"),
        *("word", "stop_word", "end_of_text", "eos_found", "stop_string_found"),  # llama.cpp and LM Studio
    ),
    "tool_calls": ("tool_use", "tool_call"),
    "function_call": (),
    "refusal": (),
    "length": (
        *("max_tokens", "max_output_tokens", "model_context_window_exceeded", "model_length", "continuation"),
        *("max_length", "limit", "token_limit", "max_predicted_tokens_reached", "context_length_reached"),
        "repetition",  # vLLM cuts off a reply that has begun to loop
    ),
    # Gemini, then Bedrock twice, Zhipu and Cohere.
    "content_filter": (
        *("safety", "recitation", "blocklist", "prohibited_content", "spii", "model_armor", "language"),
        *("image_safety", "image_recitation", "image_prohibited_content"),
        *("guardrail_intervened", "content_filtered", "sensitive", "error_toxic"),
    ),
    # The server gave up part of the way through: vLLM and SGLang, DeepSeek twice, Zhipu, Anthropic.
    "error": ("abort", "aborted", "insufficient_system_resource", "network_error", "schema_enforcement_failed"),
    MALFORMED_CALL: ("malformed_function_call", "malformed_response", "unexpected_tool_call", "malformed_tool_use"),
}
_FINISH_REASONS = {
    (word or "").replace("_", ""): reason for reason, synonyms in _SYNONYMS.items() for word in (reason, *synonyms)
}


def read_finish_reason(reason: Any) -> str | None:
    """OpenAI's word for the reason, or `error` for an aborted reply, or `malformed_call`. Others stay as they are."""
    return _read_word(reason) if isinstance(reason, str) else None


@lru_cache(maxsize=256)
def _read_word(reason: str) -> str | None:
    word = re.sub(r"[-_.\s]", "", reason.lower()).removeprefix("finishreason")  # as an SDK's enum is written
    return _FINISH_REASONS.get(word, reason)


def is_known(reason: str | None) -> bool:
    """`reason` comes from `read_finish_reason`."""
    return reason in _SYNONYMS
