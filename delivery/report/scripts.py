"""The page's scripts: our own, and plotly.js as the `plotly` package installs it."""

import base64
import gzip
import hashlib
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from ...errors import InputError
from ...paths import cache_dir
from ..files import writing_output
from .assets import read_all


def policy_hash(script: bytes) -> str:
    """How a Content-Security-Policy names the one script that it allows."""
    return f"'sha256-{base64.b64encode(hashlib.sha256(script).digest()).decode()}'"


@cache
def own_script() -> bytes:
    return f'"use strict";\n{read_all("*.js")}'.encode()


@cache
def packed_plotly() -> tuple[str, bytes]:
    """Its hash, and itself as base64 of gzip: two fifths of the size. Packing is slow, so it is done once a machine."""
    spec = find_spec("plotly")  # importing it would cost more than the whole report
    if spec is None or spec.origin is None:
        raise InputError("The report's charts need plotly. Install it with: pip install plotly")
    script = (Path(spec.origin).parent / "package_data" / "plotly.min.js").read_bytes()
    digest = policy_hash(script)
    kept = cache_dir() / "report" / f"plotly-{digest.encode().hex()[16:48]}.js.gz"
    with suppress(OSError):
        packed = kept.read_bytes()
        if int.from_bytes(packed[-4:], "little") == len(script):  # gzip ends with the size, so a cut file shows
            return digest, base64.b64encode(packed)
    packed = gzip.compress(script, 6, mtime=0)
    with suppress(InputError), writing_output(kept) as draft:
        draft.write_bytes(packed)
    return digest, base64.b64encode(packed)
