"""Functions and tables that are passed from Python, where a project file would name them."""

from collections.abc import Callable
from typing import Annotated, Any, Self

from pydantic import WrapValidator


class Given(str):
    """As text it is the object's name, which is all that a run stores of it. A table's `value` is its JSON lines."""

    value: Any
    padded: set[str]  # as in FileSource
    place: str  # the argument that it was passed as
    code_hash: str | None = None  # a scorer's, as its run found it. Rejudging for that run needs the same

    @classmethod
    def of(cls, name: str, value: Any, place: str) -> Self:
        given = cls(name)
        given.value = value
        given.place = place
        return given


def _keep_given(value: Any, validate: Callable[[Any], str]) -> str:
    return value if isinstance(value, Given) else validate(value)


MayBeGiven = WrapValidator(_keep_given)
NameOrGiven = Annotated[str, MayBeGiven]
