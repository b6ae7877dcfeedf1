"""Whether a value fits a JSON Schema. Nothing is ever fetched."""

from collections.abc import Iterator
from typing import Any

from jsonschema import Draft202012Validator, SchemaError, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry, Resource
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from ...schemas.base import KeyProblem
from .patterns import search


def _timed_pattern(validator: Any, pattern: str, value: Any, schema: Any) -> Iterator[ValidationError]:
    if isinstance(value, str) and not search(pattern, value):
        yield ValidationError(f"{value!r} does not match {pattern!r}")


def _timing_names(keyword: Any) -> Any:
    """jsonschema matches property names with no time limit, so each match is first tried under one."""

    def validate(validator: Any, rule: Any, value: Any, schema: Any) -> Iterator[ValidationError]:
        for pattern in schema.get("patternProperties", ()) if isinstance(value, dict) else ():
            for name in value:
                search(pattern, name)
        return keyword(validator, rule, value, schema)

    return validate


class JsonSchema:
    """A schema that is known to be valid and whole."""

    def __init__(self, schema: Any) -> None:
        """Raises KeyProblem."""
        if not isinstance(schema, dict):
            raise KeyProblem(("schema",), "write the JSON Schema itself here, such as {type: object, required: [id]}.")
        try:
            draft = validators.validator_for({"$schema": str(schema.get("$schema"))}, default=Draft202012Validator)
            draft.check_schema(schema)
        except SchemaError as error:
            raise KeyProblem(("schema", *error.path), f"is not valid in a JSON Schema: {error.message}.") from None
        resource = Resource.from_contents(schema, default_specification=DRAFT202012)
        _check_references(resource, Registry().resolver_with_root(resource))
        # With its $schema, a reference to the root would go back to the draft's own, untimed `pattern`.
        own = {key: value for key, value in schema.items() if key != "$schema"}
        by_name = draft.VALIDATORS.keys() & {"patternProperties", "additionalProperties", "unevaluatedProperties"}
        timed = {key: _timing_names(draft.VALIDATORS[key]) for key in by_name} | {"pattern": _timed_pattern}
        self._validator = validators.extend(draft, timed)(own, registry=Registry())

    def find_misfit(self, value: Any) -> str | None:
        """Where and how a value does not fit. Raises TimeoutError for a slow `pattern`."""
        error = best_match(self._validator.iter_errors(value))
        if error is None:
            return None
        message = error.message if len(error.message) <= 200 else f"{error.message[:100]}...{error.message[-100:]}"
        return f"at {error.json_path}, {message}"


def _check_references(resource: Resource, resolver: Any) -> None:
    for key in ("$ref", "$dynamicRef") if isinstance(resource.contents, dict) else ():
        try:
            target = resource.contents.get(key)
            if target:
                resolver.lookup(target)
        except Unresolvable:
            problem = f'{key} "{resource.contents[key]}" is not in this schema, and nothing is fetched.'
            raise KeyProblem(("schema",), f"{problem} Copy what it names under $defs.") from None
    for part in resource.subresources():
        _check_references(part, resolver.in_subresource(part))
