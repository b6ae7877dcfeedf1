"""Checks on a model's settings that need no call."""

from pathlib import Path

from ..errors import InputError
from ..schemas.model import Model
from .credentials import read_key
from .local import serving


def check_model(name: str, model: Model, base_dir: Path) -> None:
    """Raise InputError if this model cannot be called as declared. Calls, downloads and starts nothing."""
    if model.is_local:
        _check_local(name, model, base_dir)
        return
    read_key(name, model)
    if model.transport == "direct" and model.api_base is None:
        raise InputError(
            f'Model "{name}" has "transport: direct" but no api_base.\n'
            "Give the server's address, such as api_base: http://localhost:8000/v1, or remove transport."
        )


def _check_local(name: str, model: Model, base_dir: Path) -> None:
    if model.api_base is not None or model.transport == "litellm":
        raise InputError(
            f'Model "{name}" is local, so Saiten serves it itself. Remove its api_base and transport, '
            "or name it hosted_vllm/... to call a server of your own."
        )
    serving.check_available(model.model, base_dir)
