"""Warnings about a model's settings, from litellm's model map. They call nothing and change nothing."""

import re
from datetime import date
from urllib.parse import urlsplit

from ..schemas.model import Model
from .cost.prices import find_entry, read_param
from .shaping.shaper import OLLAMA

_NOTICE_DAYS = 180
_OLLAMA_PORT = 11434
# Models that think by default, and then ignore a temperature of 0 or may loop at it.
_NEEDS_SAMPLING = re.compile(r"(?i)gemini-([3-9]|.*latest)|deepseek-(r1|reasoner|flash|pro|v[4-9])|qwq|qwen3.*thinking")


def advise_on_model(name: str, model: Model, today: date, *, is_judge: bool, gets_tools: bool) -> list[str]:
    warnings = [
        _advise_on_retirement(model, today),
        _advise_on_temperature(model, is_judge),
        _advise_on_tools(model) if gets_tools else None,
        _advise_on_context(model),
    ]
    subject = f'"{name}"' if name == model.model else f'"{name}" ({model.model})'
    return [f"{subject} {warning}" for warning in warnings if warning]


def _advise_on_retirement(model: Model, today: date) -> str | None:
    try:
        last_day = date.fromisoformat(find_entry(model.model).get("deprecation_date", ""))
    except ValueError:
        return None
    if (last_day - today).days > _NOTICE_DAYS:
        return None
    return (
        f"{'was retired' if last_day <= today else 'will be retired'} on {last_day}, according to litellm's model "
        "list. Choose a newer model. Its scores will need a new baseline."
    )


def _advise_on_temperature(model: Model, is_judge: bool) -> str | None:
    entry = find_entry(model.model)
    temperature = read_param(model, "temperature")
    reasons = _reasons_at_openai(model)
    can_stop_reasoning = reasons and entry.get("supports_none_reasoning_effort")
    is_refused = reasons or entry.get("supports_sampling_params") is False
    if is_refused and temperature not in (None, 1):
        if can_stop_reasoning:
            return "takes a temperature only with `reasoning_effort: none`. Add that to its `params`."
        return "takes no temperature, so it will not be sent. Remove it from its `params`."
    if not is_judge or temperature is not None or (is_refused and not can_stop_reasoning):
        return None
    if _NEEDS_SAMPLING.search(model.model):
        return None
    params = "reasoning_effort: none, temperature: 0" if reasons else "temperature: 0"
    return (
        "is a judge with no temperature, so it samples at its provider's default and its scores vary more from run "
        f"to run. Give it `params: {{{params}}}` under `models`. Its verdicts will then be paid for once more."
    )


def _advise_on_tools(model: Model) -> str | None:
    if not (_reasons_at_openai(model) and find_entry(model.model).get("supports_prompt_cache_breakpoint")):
        return None  # the map has no field for this rule, which came with the same models as that one
    return (
        "takes tools on chat completions only with `reasoning_effort: none`. Without that, litellm calls OpenAI's "
        "Responses API, which Saiten has not been tested with, and a gateway may refuse the calls."
    )


def _advise_on_context(model: Model) -> str | None:
    if model.model.startswith(OLLAMA) or urlsplit(model.api_base or "").port != _OLLAMA_PORT:
        return None
    return (
        "seems to be served by Ollama's /v1, which silently drops the start of a prompt that is longer than its "
        "context, often 4,096 tokens. Start Ollama with a larger OLLAMA_CONTEXT_LENGTH, or name the model "
        "ollama_chat/... and remove /v1 from api_base, so that Saiten sets the context."
    )


def _reasons_at_openai(model: Model) -> bool:
    entry = find_entry(model.model)
    effort = read_param(model, "reasoning_effort") or entry.get("default_reasoning_effort")
    is_reasoning_model = entry.get("litellm_provider") in ("openai", "azure") and entry.get("supports_reasoning")
    return bool(is_reasoning_model) and effort != "none"
