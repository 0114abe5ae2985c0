"""The JSON schemas of replies and tool arguments, as every provider receives them."""

from typing import Any, override

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema


class _AllPropertiesRequired(GenerateJsonSchema):
    @override
    def field_is_required(self, field: object, total: bool) -> bool:
        return True

    @override
    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])  # Azure rejects the `default` keyword


def build_schema(model_type: type[BaseModel]) -> dict[str, Any]:
    """Return the schema of `model_type`, with every property required and no defaults.

    Claude may skip an optional property that has a value, and OpenAI's strict mode rejects one.
    Parsing still applies the defaults, for servers that do not enforce schemas.
    """
    return model_type.model_json_schema(schema_generator=_AllPropertiesRequired)
