"""Reading a model's key, and keeping keys out of messages."""

import os
import re

from ..errors import InputError
from ..schemas.entries import SystemEntry
from ..schemas.model import Model

_SECRET_VARIABLE = re.compile(r"(?i)KEY|TOKEN|SECRET|PASSWORD")


def read_key(name: str, model: Model | SystemEntry) -> str | None:
    """The key in the variable that `api_key_env` names, or None if it names none."""
    kind = "Model" if isinstance(model, Model) else "System"
    if model.api_key_env is None:
        return None
    key = os.environ.get(model.api_key_env, "").strip()
    if not key:
        raise InputError(
            f'{kind} "{name}" takes its key from {model.api_key_env}, which is not set.\n'
            f"Run: export {model.api_key_env}=YOUR_KEY"
        )
    if not (key.isascii() and key.isprintable()):
        raise InputError(
            f'{kind} "{name}" takes its key from {model.api_key_env}, which holds a line break '
            "or a character that is not printable ASCII. Set it again."
        )
    return key


def scrub(text: str, key: str | None) -> str:
    """Blank out this key, and any that litellm may have found in the environment: providers echo them in errors."""
    secrets = {value.strip() for name, value in os.environ.items() if _SECRET_VARIABLE.search(name)}
    secrets = {secret for secret in secrets if len(secret) >= 8}
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, "[key]")
    if key:
        # A self-hosted server's key may be one letter, which must not be cut out of every word.
        text = re.sub(re.escape(key) if len(key) >= 8 else rf"(?<!\w){re.escape(key)}(?!\w)", "[key]", text)
    return text
