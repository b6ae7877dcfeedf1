"""The page's script, and the hash by which its policy allows it."""

import base64
import hashlib
from functools import cache

from .assets import read_all


def policy_hash(script: bytes) -> str:
    """How a Content-Security-Policy names the one script that it allows."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script).digest()).decode()}'"


@cache
def own_script() -> bytes:
    return f'"use strict";\n{read_all("*.js")}'.encode()
