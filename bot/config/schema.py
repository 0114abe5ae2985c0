"""The config's JSON Schema, which guides editors and the reader alike."""

import json
from functools import cache
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from bot.config.model import Config

Schema = dict[str, Any]


@cache
def schema() -> Schema:
    whole = Config.model_json_schema()
    for part in (whole, *whole["$defs"].values()):
        for key, rule in part.get("properties", {}).items():
            rule.pop("title", None)
            notes = {name: rule.pop(name) for name in ("description", "default") if name in rule}
            forms = rule.get("anyOf", [rule])
            if key not in part.get("required", ()) and {"type": "null"} not in forms:
                forms.append({"type": "null"})  # an empty key means its default
            part["properties"][key] = notes | {"anyOf": forms}
    return {"$schema": GenerateJsonSchema.schema_dialect} | whole


def forms_of(rule: Schema) -> list[Schema]:
    """What `rule` allows, with references and unions resolved."""
    if "$ref" in rule:
        return [schema()["$defs"][rule["$ref"].rpartition("/")[2]]]
    if "anyOf" in rule:
        return [form for option in rule["anyOf"] for form in forms_of(option)]
    return [rule]


def schema_file() -> str:
    return json.dumps(schema(), indent=2)
