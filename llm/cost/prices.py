"""What a call costs, known without importing litellm, which takes five seconds."""

import functools
import importlib.util
from pathlib import Path
from typing import Any

import orjson

from ...schemas.images import url_of_part
from ...schemas.model import Model, Price
from ..json_bytes import dump_json
from ..types import Request

_FREE = Price(input=0, output=0)
_TOKENS_PER_IMAGE = 1500  # a guess: providers count pixels, each in its own way, and never the base64


def find_price(model: Model) -> Price | None:
    """The declared price, else zero for a local model, else litellm's list price. None if it is unknown."""
    if model.price is not None:
        return model.price
    if model.is_local:
        return _FREE
    entry = find_entry(model.model)
    if "input_cost_per_token" not in entry or "output_cost_per_token" not in entry:
        return None
    return Price(
        input=round(entry["input_cost_per_token"] * 1e6, 9), output=round(entry["output_cost_per_token"] * 1e6, 9)
    )


def find_max_output(model: Model) -> int | None:
    """The most tokens that the model can write in one reply, where litellm lists it."""
    return None if model.is_local else find_entry(model.model).get("max_output_tokens")


def is_listed_without_vision(model: Model) -> bool:
    entry = find_entry(model.model)
    return bool(entry) and not entry.get("supports_vision")


def compute_cost(price: Price, input_tokens: float, output_tokens: float) -> float:
    return (input_tokens * price.input + output_tokens * price.output) / 1e6


def estimate_tokens(request: Request) -> int:
    """Roughly how many input tokens a request holds, its schema and tools included."""
    messages, n_images = list(request.messages), 0
    for at, message in enumerate(messages):
        if isinstance(parts := message.get("content"), list):
            rest = [part for part in parts if not url_of_part(part)]
            messages[at], n_images = message | {"content": rest}, n_images + len(parts) - len(rest)
    return estimate_json_tokens([messages, request.schema or "", request.tools or ""]) + n_images * _TOKENS_PER_IMAGE


def estimate_json_tokens(value: Any) -> int:
    """Four ASCII characters to a token, and one token for each Chinese or Japanese character (three bytes)."""
    data = dump_json(value)
    if data.isascii():
        return len(data) // 4
    plain = len(data.decode("ascii", errors="ignore"))
    return plain // 4 + (len(data) - plain) // 3


def find_entry(name: str) -> dict[str, Any]:
    entries = _load_price_list()
    if name in entries:
        return entries[name]
    # "openai/gpt-4o" is listed as "gpt-4o", but that is not the price of "hosted_vllm/gpt-4o".
    provider, _, bare_name = name.partition("/")
    entry = entries.get(bare_name, {})
    return entry if entry.get("litellm_provider", "").startswith(provider) else {}


@functools.cache
def _load_price_list() -> dict[str, dict[str, Any]]:
    spec = importlib.util.find_spec("litellm")
    assert spec and spec.origin
    entries = orjson.loads(Path(spec.origin).with_name("model_prices_and_context_window_backup.json").read_bytes())
    wanted = (
        "input_cost_per_token",
        "output_cost_per_token",
        "max_output_tokens",
        "litellm_provider",
        "supports_vision",
        "deprecation_date",
        "supports_prompt_caching",
        "supports_prompt_cache_breakpoint",
        "supports_sampling_params",
        "supports_reasoning",
        "supports_none_reasoning_effort",
        "default_reasoning_effort",
    )
    return {name: {key: entry[key] for key in wanted if entry.get(key) is not None} for name, entry in entries.items()}
