import pytest
from openai.types.responses import ResponseOutputItem, ResponseUsage
from pydantic import TypeAdapter
from starlette.testclient import TestClient

from bot.demo.scripted_model import KEY, HttpError, Text, ToolCall
from tests.support.scripted_model import ScriptedModel

HELLO = {"role": "user", "content": "Hello"}
RESULT = {"type": "tool_result", "tool_use_id": "toolu_1", "content": "Seen"}
CACHED = {"type": "text", "text": "Hello", "cache_control": {"type": "ephemeral"}}
CACHED_FOR_AN_HOUR = CACHED | {"cache_control": {"type": "ephemeral", "ttl": "1h"}}
NULLABLE = {"anyOf": [{"type": "string"}, {"type": "null"}]}


def build_format(model="claude-sonnet-5", **schema):
    return {"model": model, "output_config": {"format": {"schema": schema}}}


def post(script=lambda request: Text("Hi"), key=KEY, **changes):
    body = {"model": "claude-sonnet-5-6", "max_tokens": 100, "messages": [HELLO]} | changes
    headers = {"x-api-key": key, "anthropic-version": "2023-06-01"}
    client = TestClient(ScriptedModel(script).app)
    return client.post("/v1/messages?beta=true", json=body, headers=headers)


def test_a_reply_begins_with_thinking():
    message = post(messages=[HELLO, {"role": "system", "content": "Be kind."}]).json()

    assert [block["type"] for block in message["content"]] == ["thinking", "text"]
    assert message["usage"]["input_tokens"] > 0


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ({"key": "wrong"}, 401, "key"),
        ({"model": "claude-3"}, 404, "claude-3"),
        ({"tool_choice": {"type": "any"}}, 400, "forced"),
        ({"thinking": {"type": "disabled"}}, 400, "thinking"),
        ({"thinking": {"type": "enabled", "budget_tokens": 2000}}, 400, "thinking"),
        ({"temperature": 0}, 400, "temperature"),
        ({"output_config": {"format": {"schema": {"items": {"nullable": True}}}}}, 400, "nullable"),
        ({"messages": [HELLO, {"role": "assistant", "content": "{"}]}, 400, "prefill"),
        ({"messages": [{"role": "user", "content": [RESULT]}]}, 400, "tool_result"),
        ({"messages": [HELLO | {"content": " "}]}, 400, "non-whitespace"),
        ({"messages": [HELLO | {"content": []}]}, 400, "non-empty"),
        ({"messages": [HELLO | {"content": "word" * 1_000_001}]}, 400, "prompt is too long"),
        ({"max_tokens": 128_001}, 400, "max_tokens"),
        ({"tools": [{"name": "a"}, {"name": "a"}]}, 400, "unique"),
        ({"tools": [{"name": "a b"}]}, 400, "pattern"),
        ({"system": [CACHED] * 5}, 400, "maximum of 4"),
        ({"system": [CACHED, CACHED_FOR_AN_HOUR]}, 400, "must not come after"),
        (build_format(type="object"), 400, "additionalProperties"),
        (build_format(type="integer", minimum=1), 400, "minimum"),
        (build_format(type="array", minItems=2), 400, "minItems"),
        (build_format(type="string", **NULLABLE), 400, "anyOf"),
        (build_format(properties={str(n): {} for n in range(25)}), 400, "optional"),
        (build_format(properties={str(n): NULLABLE for n in range(17)}), 400, "union"),
        ({"script": lambda request: 1 / 0}, 400, "The script failed"),
    ],
)
def test_what_the_real_api_refuses_is_refused(change, status, words):
    answer = post(**change)

    assert answer.status_code == status
    assert words in answer.json()["error"]["message"]


def test_a_conversation_goes_on_only_unedited_and_with_its_tool_results():
    content = post(lambda request: ToolCall("look", {})).json()["content"]
    call = {"role": "assistant", "content": content}
    result = {"role": "user", "content": [RESULT | {"tool_use_id": content[1]["id"]}]}

    assert post(messages=[HELLO, call, result]).status_code == 200
    assert post(messages=[HELLO | {"content": [CACHED]}, call, result]).status_code == 200
    for edit in (
        {"messages": [HELLO | {"content": "Bye"}, call, result]},
        {"system": "Be kind."},
        {"tools": [{"name": "look"}]},
    ):
        assert "different conversation" in post(**{"messages": [HELLO, call, result]} | edit).text
    without_thinking = call | {"content": content[1:]}
    assert post(messages=[HELLO, without_thinking, result], system="Be kind.").status_code == 200
    text_first = result | {"content": [CACHED, *result["content"]]}
    assert "must come before" in post(messages=[HELLO, call, text_first]).text
    assert "needs its tool_result" in post(messages=[HELLO, call, HELLO]).text


def respond(script=lambda request: Text("Hi"), key=KEY, **changes):
    body = {"model": "gpt-6.1-sol", "input": [HELLO], "store": False} | changes
    client = TestClient(ScriptedModel(script).app)
    return client.post("/v1/responses", json=body, headers={"authorization": f"Bearer {key}"})


def strict(**schema):
    schema = {"type": "object", "additionalProperties": False} | schema
    return {
        "text": {"format": {"type": "json_schema", "name": "A", "strict": True, "schema": schema}}
    }


def test_a_response_begins_with_reasoning_and_has_the_sdks_shape():
    response = respond().json()

    output = TypeAdapter(list[ResponseOutputItem]).validate_python(response["output"])
    assert [item.type for item in output] == ["reasoning", "message"]
    assert ResponseUsage.model_validate(response["usage"]).input_tokens > 0


@pytest.mark.parametrize(
    ("change", "status", "words"),
    [
        ({"key": "wrong"}, 401, "key"),
        ({"model": "gpt-3"}, 404, "gpt-3"),
        ({"temperature": 0}, 400, "temperature"),
        ({"max_tokens": 100}, 400, "max_tokens"),
        (strict(type="array"), 400, "root"),
        (strict(properties={"a": {"type": "string"}}), 400, "required"),
        (strict(properties={"a": {"type": "object"}}, required=["a"]), 400, "additionalProp"),
        ({"input": [{"type": "function_call", "call_id": "c"}]}, 400, "No tool output"),
        ({"input": [{"type": "function_call_output", "call_id": "c"}]}, 400, "No tool call"),
        ({"input": [{"type": "reasoning", "id": "rs_1"}, HELLO]}, 400, "not persisted"),
        ({"input": [{"type": "reasoning", "encrypted_content": "e"}, HELLO]}, 400, "following"),
        ({"input": "word" * 1_000_001}, 400, "context window"),
        ({"script": lambda request: HttpError(402, "No quota.")}, 429, "quota"),
    ],
)
def test_what_openais_api_refuses_is_refused(change, status, words):
    answer = respond(**change)

    assert answer.status_code == status
    assert words in answer.json()["error"]["message"]
