"""What a call costs, known without importing litellm, which takes five seconds."""

import functools
import importlib.util
import math
from pathlib import Path
from typing import Any

import orjson

from ...schemas.images import url_of_part
from ...schemas.model import Model, Price
from ..json_bytes import dump_json
from ..types import Request
from .rates import Rates, complete_price, read_listed_rates

_FREE = Price(input=0, output=0)
_TOKENS_PER_IMAGE = 1500  # a guess: providers count pixels, each in its own way, and never the base64


def find_rates(model: Model) -> Rates | None:
    """The declared price, else zero for a local model, else litellm's list price. None if it is unknown."""
    if model.is_local:
        return complete_price(model.price or _FREE, None)
    listed = read_listed_rates(_find_billed_entry(model))
    return listed if model.price is None else complete_price(model.price, listed)


def find_price(model: Model) -> Price | None:
    """The rates for a short prompt that the provider has not cached, by which models are compared."""
    rates = find_rates(model)
    return rates and Price(input=rates.tiers[0].input, output=rates.tiers[0].output)


def is_listed_without_vision(model: Model) -> bool:
    entry = find_entry(model.model)
    return bool(entry) and not entry.get("supports_vision")


def is_at_openai(model: Model) -> bool:
    """Whether it is one of OpenAI's own models, there or at Azure."""
    return model.model.startswith("azure/") or find_entry(model.model).get("litellm_provider") == "openai"


def read_param(model: Model, name: str) -> Any:
    return ((model.params.get("extra_body") or {}) | model.params).get(name)


def estimate_tokens(request: Request) -> int:
    """Roughly how many input tokens a request holds, its schema and tools included."""
    messages = []
    n_images = 0
    for message in request.messages:
        content = message.get("content")
        if isinstance(content, list):
            rest = [part for part in content if not url_of_part(part)]
            n_images += len(content) - len(rest)
            message = message | {"content": rest}
        messages.append(message)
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
    if name.startswith("openrouter/anthropic/"):  # it charges Anthropic's prices, and writes 5-5 as 5.5
        return find_entry(bare_name.replace(".", "-"))
    if provider == "bedrock":  # a route or a region may come first, as in bedrock/converse/...
        bare_name = bare_name.rpartition("/")[2]
    entry = entries.get(bare_name, {})
    return entry if entry.get("litellm_provider", "").startswith(provider) else {}


def _find_billed_entry(model: Model) -> dict[str, Any]:
    """The model's entry, with the prices of the service tier, region and speed that its `params` ask for."""
    entry = find_entry(model.model)
    suffix = f"_{read_param(model, 'service_tier')}"
    entry = entry | {key.removesuffix(suffix): rate for key, rate in entry.items() if key.endswith(suffix)}
    factors = entry.get("provider_specific_entry", {})
    factor = math.prod(factors.get(str(read_param(model, name)), 1) for name in ("inference_geo", "speed"))
    return entry | {key: rate * factor for key, rate in entry.items() if "cost" in key and isinstance(rate, float)}


@functools.cache
def _load_price_list() -> dict[str, dict[str, Any]]:
    spec = importlib.util.find_spec("litellm")
    assert spec and spec.origin
    return orjson.loads(Path(spec.origin).with_name("model_prices_and_context_window_backup.json").read_bytes())
