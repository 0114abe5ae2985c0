"""Every reply schema and tool schema, as each dialect sends it."""

import ast
import importlib
import json
import re
from pathlib import Path

import pytest
from pydantic import BaseModel

import bot.agents
from bot.agents.model import InvalidReply, Query, Tool
from bot.agents.models import Models
from bot.agents.planning_replies import Planning
from bot.demo.scripted_model import Text
from bot.serving import serve_on_loopback
from bot.workspace.gateway import Gateway
from tests.support.dialects import MODELS, record_bodies
from tests.support.engines import keys_for
from tests.support.scripted_model import ScriptedModel


def find_model_arguments(*function_names):
    """Return the pydantic models that `bot.agents` passes by name to the given functions."""
    found = set()
    for path in Path(bot.agents.__file__).parent.glob("*.py"):
        module = importlib.import_module(f"bot.agents.{path.stem}")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(function_names):
                found |= {getattr(module, ast.unparse(it), None) for it in node.args[:3]}
    models = [it for it in found if isinstance(it, type) and issubclass(it, BaseModel)]
    return sorted(models, key=lambda it: it.__name__)


REPLY_TYPES = [*find_model_arguments("Query", ".query", "_ask"), Planning]
TOOL_TYPES = find_model_arguments("Tool")


def iterate_objects(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from iterate_objects(item)


@pytest.fixture(scope="module")
def recorded_model():
    app, bodies = record_bodies(ScriptedModel(lambda request: Text("Not JSON.")).app)
    with serve_on_loopback(app) as url, Gateway(keys_for(url)) as gateway:
        yield Models(gateway), bodies


def test_enumeration_finds_the_types_of_every_agent():
    names = {it.__name__ for it in (*REPLY_TYPES, *TOOL_TYPES)}

    assert names >= {
        *("Acceptance", "Advice", "Breakdown", "Lessons", "MendedEnvironment", "PmAnswer"),
        *("PrdOrQuestion", "Review", "Summary", "TaskAnswer", "Triage"),
        *("Browse", "ReadFile", "RunCommand", "TryEnvironment"),
    }


@pytest.mark.parametrize("reply_type", REPLY_TYPES, ids=lambda it: it.__name__)
@pytest.mark.parametrize("choice", MODELS, ids=lambda it: it.provider)
def test_schemas_require_all_properties_and_have_portable_patterns(
    recorded_model, choice, reply_type
):
    model, bodies = recorded_model
    bodies.clear()
    tools = tuple(Tool(it.__name__, it, str) for it in TOOL_TYPES)

    with pytest.raises(InvalidReply, match="Invalid JSON"):  # so the request was accepted
        model.ask(Query(reply_type, choice, "Be brief.", "Answer.", tools))

    objects = list(iterate_objects(bodies))
    schemas = [it for it in objects if "properties" in it]
    expected_titles = {it.model_json_schema()["title"] for it in (reply_type, *TOOL_TYPES)}
    assert {it["title"] for it in schemas} >= expected_titles
    for schema in schemas:
        assert schema["required"] == list(schema["properties"])
    assert '"default":' not in json.dumps(bodies)  # Azure rejects it
    for pattern in (it["pattern"] for it in objects if isinstance(it.get("pattern"), str)):
        # llama.cpp needs both anchors, and has no class escapes or `(?` groups.
        assert re.fullmatch(r"\^.*\$", pattern)
        assert not re.search(r"\\[A-Za-z]|\(\?", pattern)
