"""The JSON schemas that Anthropic's API rejects."""

from collections.abc import Iterator
from typing import Any

# Limits of the models up to Claude 5.5, for an output format.
MAX_OPTIONAL_PROPERTIES = 24
MAX_UNIONS = 16

# JSON Schema's keywords, by what they hold.
_NAMED_SCHEMAS = {"properties", "patternProperties", "$defs", "definitions", "dependentSchemas"}
_SCHEMAS = {
    *("items", "prefixItems", "contains", "additionalProperties", "propertyNames"),
    *("anyOf", "oneOf", "allOf", "not", "if", "then", "else"),
}
_CONSTRAINTS = {
    *("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "uniqueItems"),
    *("minLength", "maxLength", "maxItems", "minProperties", "maxProperties"),
}
_VALUES = {
    *("$schema", "$id", "$ref", "$comment", "title", "description", "default", "examples"),
    *("type", "enum", "const", "required", "dependentRequired", "format", "pattern", "deprecated"),
    "minItems",
}


def find_unknown_keywords(schema: object) -> Iterator[str]:
    """Yield the keywords that JSON Schema does not have, in a schema or a list of them."""
    for part in _iterate_subschemas(schema):
        yield from sorted(part.keys() - _NAMED_SCHEMAS - _SCHEMAS - _CONSTRAINTS - _VALUES)


def find_format_errors(schema: dict[str, Any], *, has_complexity_limits: bool) -> Iterator[str]:
    """Yield the reasons for which `schema` cannot be an `output_config.format`."""
    parts = list(_iterate_subschemas(schema))
    for part in parts:
        for keyword in sorted(part.keys() & {*_CONSTRAINTS, "oneOf", "not"}):
            yield f"{keyword!r} is not supported."
        if part.get("minItems", 0) > 1:
            yield "'minItems' values other than 0 or 1 are not supported."
        if "anyOf" in part and part.keys() & {"type", "properties"}:
            yield "'anyOf' cannot be combined with 'type' or 'properties'."
        if part.get("type") == "object" and part.get("additionalProperties") is not False:
            yield "'additionalProperties' must be explicitly set to false."
    optional_count = sum(
        len(part.get("properties", {}).keys() - part.get("required", ())) for part in parts
    )
    union_count = sum("anyOf" in part or isinstance(part.get("type"), list) for part in parts)
    if has_complexity_limits and optional_count > MAX_OPTIONAL_PROPERTIES:
        yield f"too many optional parameters ({optional_count})."
    if has_complexity_limits and union_count > MAX_UNIONS:
        yield f"too many parameters with union types ({union_count})."


def _iterate_subschemas(schema: object) -> Iterator[dict[str, Any]]:
    if isinstance(schema, list):
        for part in schema:
            yield from _iterate_subschemas(part)
    elif isinstance(schema, dict):
        yield schema
        for keyword, value in schema.items():
            if keyword in _NAMED_SCHEMAS:
                yield from _iterate_subschemas(list(value.values()))
            elif keyword in _SCHEMAS:
                yield from _iterate_subschemas(value)
