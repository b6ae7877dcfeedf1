"""A model, as the project file declares it."""

import re
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, PositiveInt, field_validator

from ..limits import MAX_CONCURRENCY
from .base import Strict

_SECRET_NAME = re.compile(r"(?i)(api.?key|secret|password|authorization|credentials|(^|_)token$)")
# Many keys (hf_..., gsk_...) are also valid variable names. A long run of letters and digits gives them away.
_KEY_LIKE = re.compile(r"(?=[A-Za-z]*\d)(?=[A-Z\d]*[a-z])[A-Za-z\d]{20}|^(hf|gsk)_[A-Za-z]{30}")
TOKEN_LIMITS = ("max_completion_tokens", "max_tokens")


def check_variable(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", name) or _KEY_LIKE.search(name):
        raise ValueError("give the name of the environment variable that holds the key, never the key itself")
    return name


def _check_url(url: str) -> str:
    """Accept an http(s) address with no password in it, since settings are stored with each run."""
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname:
        raise ValueError("must be an address that starts with http:// or https://")
    if parts.port == 0 or any(map(str.isspace, parts.netloc)):  # reading the port raises if it is not a number
        raise ValueError("is not a valid address. Check its host and port")
    if parts.password or _SECRET_NAME.search(parts.query) or re.search(r"(?i)(^|&)(key|token)=", parts.query):
        raise ValueError("the address holds a password or a key. Name its variable in api_key_env instead")
    return url


Url = Annotated[str, AfterValidator(_check_url)]
KeyVariable = Annotated[str, AfterValidator(check_variable)]


class Tier(Strict):
    """USD per million tokens. The cache rates are for input that the provider reads from or writes to its cache."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cache_read: float | None = Field(default=None, ge=0)
    cache_write: float | None = Field(default=None, ge=0)


class Price(Tier):
    """`above` maps a number of tokens to the rates of a call whose prompt is longer than that."""

    above: dict[PositiveInt, Tier] = {}


class Model(Strict):
    """How to reach one model. A bare string is its litellm name."""

    bare_key = "model"

    model: str = Field(min_length=1)
    api_base: Url | None = None
    api_key_env: KeyVariable | None = None
    params: dict[str, Any] = {}
    price: Price | None = None
    rpm: float | None = Field(None, gt=0)
    tpm: float | None = Field(None, gt=0)
    max_concurrency: int | None = Field(None, gt=0, le=MAX_CONCURRENCY)
    timeout_s: float | None = Field(None, gt=0)
    transport: Literal["direct", "litellm"] | None = None
    family: str | None = None
    reasoning: bool = False
    vision: bool | None = None
    batch: bool = False
    cache: bool | None = None

    @field_validator("params")
    @classmethod
    def _check_params(cls, params: dict[str, Any]) -> dict[str, Any]:
        """Check the parameters that Saiten reads itself. They are returned as written, since they are hashed."""
        _refuse_keys(params)
        for name, value in params.items():
            if value is None:
                continue
            if name in TOKEN_LIMITS and not re.fullmatch(r"-?[0-9]{1,18}(\.0)?", str(value)):
                raise ValueError(f'{name} is "{value}". Give a whole number of tokens, such as 1024, or leave it out')
            if name in ("headers", "extra_headers", "extra_body") and not isinstance(value, dict):
                raise ValueError(f'{name} is "{value}". Give names and values, as in {name}: {{name: value}}')
            if name in ("headers", "extra_headers"):
                _refuse_keys(value)
                if not all(f"{header}{text}".replace("\t", " ").isprintable() for header, text in value.items()):
                    raise ValueError(f"{name} holds a line break or a control character, which a header cannot carry")
        return params

    @property
    def max_output_tokens(self) -> int | None:
        """The limit that `params` puts on a reply's length. None if there is none, which some servers write as -1."""
        limits = (int(float(self.params.get(name) or 0)) for name in TOKEN_LIMITS)
        return next((limit for limit in limits if limit > 0), None)

    @property
    def is_local(self) -> bool:
        return self.model.startswith("local/")


def _refuse_keys(values: dict[Any, Any]) -> None:
    for name in values:
        if _SECRET_NAME.search(str(name)):
            raise ValueError(f'"{name}" would store a key with each run. Name its variable in api_key_env instead')
