"""Which models have a batch API, and how to reach it."""

import os
import re

from ...errors import InputError
from ...schemas.model import Model
from ..cost.prices import find_entry
from ..credentials import read_key
from ..loop import run_in_thread
from ..transports.send import as_headers, import_litellm, is_direct
from .anthropic import AnthropicBatches
from .openai import OpenAiBatches

BatchApi = OpenAiBatches | AnthropicBatches
PRICE_SHARE = 0.5
_PREFIXES = ("openai/", "hosted_vllm/", "anthropic/")


def find_provider(name: str, model: Model) -> type[BatchApi]:
    """Whose batch API the model has. Raises InputError if it has none."""
    if find_entry(model.model).get("mode") == "responses" or "/responses/" in model.model:
        raise InputError(
            f'Model "{name}" has `batch: true`, but {model.model} is served only by the Responses API, and Saiten '
            "sends batches of chat completions.\nRemove `batch`, or choose another model."
        )
    if not model.is_local:
        if is_direct(model) or re.match(r"openai/|(ft:)?(gpt-|chatgpt-|o\d)[^/]*$", model.model):
            return OpenAiBatches
        if re.match(r"anthropic/|claude-[^/]*$", model.model):
            return AnthropicBatches
    raise InputError(
        f'Model "{name}" has `batch: true`, but Saiten knows no batch API for {model.model}.\n'
        "Remove `batch`, or use an openai/... or anthropic/... model. For another server with OpenAI's batch API, "
        "name the model openai/... and give its api_base."
    )


async def open_api(model: Model, address: str) -> BatchApi:
    provider = find_provider(model.model, model)
    key = read_key(model.model, model)
    # A provider's usual key never goes to an address in the project file.
    if not key and not model.api_base and (not address or os.getenv(provider.key_variable)):
        key = read_key(model.model, model.model_copy(update={"api_key_env": provider.key_variable}))
    if not is_direct(model):
        await run_in_thread(import_litellm)
    name = model.model.partition("/")[2] if model.model.startswith(_PREFIXES) else model.model
    given = (model.params.get("headers") or {}) | (model.params.get("extra_headers") or {})
    return provider(name, address, key, as_headers(given), is_direct(model))
