"""Saiten's own words in prompts, which the YAML files of this folder hold by key and language."""

from functools import cache
from pathlib import Path
from typing import Any

import yaml

from ..schemas.suite import in_language
from .templates import render


@cache
def texts(file: str) -> dict[str, Any]:
    """The whole of a file such as "scales". Hashes are made from it, so it must not be changed in place."""
    return yaml.load(
        Path(__file__).with_name(f"{file}.yaml").read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader)
    )


@cache
def _render_fixed(source: str) -> str:
    return render(source, {})


def say(name: str, language: str, /, **values: Any) -> str:
    """A text such as "scales.graded", filled in."""
    file, key = name.split(".")
    source = in_language(texts(file)[key], language)
    return render(source, values) if values else _render_fixed(source)
