"""Holds API traffic to GitHub's published REST description and GraphQL schema.

Collect exchanges with `hub.observers.append(exchanges.append)`, then `check` each one.
"""

import json
import re
from functools import cache
from pathlib import Path

import graphql
import jsonschema

API_VERSION = "2026-03-10"
PACKAGES = Path(__file__).parent / "node_modules" / "@octokit"

# Any operation can refuse a token or miss a repository, though few of them list that.
GENERAL_REFUSALS = {401, 403, 404}
UNLISTED_REFUSALS = {("actions/create-workflow-dispatch", 422), ("repos/create-commit-status", 422)}


class Breach(AssertionError):
    pass


def check(exchange):
    """Raise `Breach` unless GitHub would know this request and could give this answer."""
    try:
        if (exchange.method, exchange.path) == ("POST", "/graphql"):
            _check_graphql(exchange.request_body)
        else:
            operation = operation_for(exchange.method, exchange.path)
            _check_query(operation, exchange.query)
            _check_request_body(operation, exchange.request_body)
            _check_answer(operation, exchange.status, exchange.response_body)
    except Breach as breach:
        raise Breach(f"{exchange.method} {exchange.path}: {breach}") from None


def check_event(name, payload):
    """Raise `Breach` unless `payload` fits the webhook `name`, such as `check-suite-completed`."""
    _validate(name, payload, {"$ref": f"#/components/schemas/webhook-{name}"})


@cache
def github_schema():
    text = (PACKAGES / "graphql-schema" / "schema.graphql").read_text()
    # The published schema breaks a few of graphql-core's rules for schemas.
    return graphql.build_schema(text, assume_valid=True)


def _check_graphql(body):
    document = _valid_query(body["query"])
    operation = graphql.get_operation_ast(document, body.get("operationName"))
    declared = {d.variable.name.value for d in operation.variable_definitions or ()}
    if undeclared := set(body.get("variables") or ()) - declared:
        raise Breach(f"undeclared variables {sorted(undeclared)}")
    given = body.get("variables") or {}
    values = graphql.get_variable_values(
        github_schema(), operation.variable_definitions or (), given
    )
    if isinstance(values, list):
        raise Breach(values[0].message)


@cache
def _valid_query(query):
    document = graphql.parse(query)
    if errors := graphql.validate(github_schema(), document):
        raise Breach(errors[0].message)
    return document


@cache
def _description():
    found = json.loads((PACKAGES / "openapi" / "generated" / "api.github.com.json").read_bytes())
    # This copy wants an account to be a user and an enterprise at once. githubkit has "either".
    account = found["components"]["schemas"]["installation"]["properties"]["account"]
    account["anyOf"] = account.pop("allOf")
    return found


def operation_for(method, path):
    for pattern, operation in _operations(method):
        if pattern.fullmatch(path):
            return _resolve(operation)
    raise Breach("GitHub has no such operation")


@cache
def _operations(method):
    """Those with more fixed text come first, so that /issues/comments is no issue number."""
    found = [
        (len(re.sub(r"\{.*?\}", "", template)), _pattern(template, operation), operation)
        for template, item in _description()["paths"].items()
        if (operation := item.get(method.lower()))
    ]
    return [entry[1:] for entry in sorted(found, key=lambda entry: -entry[0])]


def _pattern(template, operation):
    for parameter in map(_resolve, operation.get("parameters", ())):
        segment = ".+" if parameter.get("x-multi-segment") else "[^/]+"
        if _resolve(parameter["schema"]).get("type") == "integer":
            segment = r"\d+"
        template = template.replace(f"{{{parameter['name']}}}", segment)
    return re.compile(template)


def _resolve(node):
    """Follow a reference, and apply the changes that API_VERSION brought."""
    while "$ref" in node:
        path, node = node["$ref"].split("/")[1:], _description()
        for step in path:
            node = node[step]
    for change in node.pop("x-github-breaking-changes", ()):
        if change["version"] <= API_VERSION:
            apply = _json_patch if isinstance(change["patch"], list) else _merge_patch
            apply(node, change["patch"])
    return node


def _merge_patch(target, patch):
    for key, value in patch.items():
        if value is None:
            target.pop(key, None)
        elif isinstance(value, dict) and isinstance(target.get(key), dict):
            _merge_patch(target[key], value)
        else:
            target[key] = value


def _json_patch(document, patch):
    for step in patch:
        *parents, last = (p.replace("~1", "/") for p in step["path"].split("/")[1:])
        target = document
        for parent in parents:
            target = target[int(parent) if isinstance(target, list) else parent]
        key = int(last) if isinstance(target, list) else last
        if step["op"] == "remove":
            del target[key]
        elif step["op"] == "add" and isinstance(target, list):
            target.insert(key, step["value"])
        else:
            target[key] = step["value"]


def _check_query(operation, query):
    parameters = map(_resolve, operation.get("parameters", ()))
    declared = {p["name"]: _resolve(p["schema"]) for p in parameters if p["in"] == "query"}
    for name, text in query.items():
        if name not in declared:
            raise Breach(f"undeclared query parameter {name}")
        is_text = declared[name].get("type") == "string"
        _validate(name, text if is_text else _json_or_text(text), declared[name])


def _json_or_text(text):
    try:
        return json.loads(text)
    except ValueError:
        return text


def _check_request_body(operation, body):
    declared = operation.get("requestBody")
    if declared is None:
        if body is not None:
            raise Breach("the operation takes no body")
    elif body is not None or declared.get("required"):
        _validate("request", body, declared["content"]["application/json"]["schema"], closed=True)


def _check_answer(operation, status, body):
    if str(status) in operation["responses"]:
        response = _resolve(operation["responses"][str(status)])
        schema = response.get("content", {}).get("application/json", {}).get("schema")
    elif status in GENERAL_REFUSALS or (operation["operationId"], status) in UNLISTED_REFUSALS:
        schema = {"$ref": "#/components/schemas/basic-error"}
    else:
        raise Breach(f"undocumented status {status}")
    if schema:
        _validate("answer", body, schema)


def _validate(what, value, schema, closed=False):
    errors = _validator(json.dumps(schema), closed).iter_errors(value)
    if error := jsonschema.exceptions.best_match(errors):
        raise Breach(f"{what} at {error.json_path}: {error.message[:300]}")


@cache
def _validator(schema, closed):
    return jsonschema.Draft4Validator(_as_json_schema(json.loads(schema), closed))


def _as_json_schema(node, closed):
    """Spell out OpenAPI's `nullable`. With `closed`, an object admits no undeclared key."""
    schema = dict(_resolve(node))
    if "properties" in schema:
        fields = schema["properties"].items()
        schema["properties"] = {name: _as_json_schema(part, closed) for name, part in fields}
        if closed:
            schema.setdefault("additionalProperties", False)
    for key in ("items", "additionalProperties"):
        if isinstance(schema.get(key), dict):
            schema[key] = _as_json_schema(schema[key], closed)
    for key in ("allOf", "anyOf", "oneOf"):
        if key in schema:
            schema[key] = [_as_json_schema(part, closed) for part in schema[key]]
    return {"anyOf": [{"type": "null"}, schema]} if schema.get("nullable") else schema
