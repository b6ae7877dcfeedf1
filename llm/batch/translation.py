"""litellm's own translation of requests and replies, so that a model is sent the same in a batch as outside one."""

from typing import Any

from ..json_bytes import dump_json, load_json
from ..transports.faults import Fault
from ..transports.send import Messages, import_litellm

Json = dict[str, Any]


def translate_params(provider: str, name: str, messages: Messages, params: Json) -> Json:
    """The parameters under the provider's own names. Raises Fault if litellm knows that it refuses one."""
    litellm = import_litellm()
    try:
        return litellm.get_optional_params(name, custom_llm_provider=provider, messages=messages, **_copy(params))
    except Exception as error:  # litellm's errors share no base class of its own
        raise Fault("bad_request", str(error)) from error


def to_anthropic(name: str, messages: Messages, params: Json) -> tuple[Json, Json, dict[str, str]]:
    """A Messages body, the notes that `from_anthropic` needs, and the headers that the body needs."""
    config, messages = import_litellm().AnthropicConfig(), _copy(messages)
    from litellm.llms.anthropic.chat.transformation import ANTHROPIC_TOOL_NAME_REVERSE_MAP_KEY

    translated, state, headers = translate_params("anthropic", name, messages, params), {}, {}
    is_json_mode = translated.pop("json_mode", None)
    try:
        body = config.transform_request(name, messages, translated, state, headers)
    except Exception as error:
        raise Fault("bad_request", str(error)) from error
    notes = {"json_mode": is_json_mode, "tool_name_reverse_map": state.get(ANTHROPIC_TOOL_NAME_REVERSE_MAP_KEY)}
    return body, {name: value for name, value in notes.items() if value}, headers


def from_anthropic(message: Json, notes: Json) -> Json:
    """A message as a chat completion."""
    import httpx

    litellm = import_litellm()
    completion = litellm.ModelResponse()
    try:
        litellm.AnthropicConfig().transform_parsed_response(message, httpx.Response(200), completion, **notes)
    except Exception as error:
        raise Fault("provider_error", f"The reply is not a message: {error!r}") from error
    return _copy(completion.model_dump(warnings=False))


def _copy(value: Any) -> Any:
    """litellm edits what it is given."""
    return load_json(dump_json(value))
