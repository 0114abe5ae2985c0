"""The real clients and gateway against real llama.cpp and real LiteLLM.

Only the protocol is judged: llama.cpp runs a truncated model, and behind LiteLLM the replies of
Claude are scripted.
"""

import json
import re
from contextlib import contextmanager, suppress
from dataclasses import replace

import jsonschema
import pytest
from pydantic import BaseModel, Field

from bot.agents.model import InvalidReply, Query, Tool
from bot.agents.models import Models
from bot.agents.schemas import build_schema
from bot.config import Config, ModelChoice, Provider
from bot.demo.scripted_model import KEY, HttpError, Json, Text, ToolCall
from bot.doctor.models import try_models
from bot.errors import FactoryError, NotSetUp
from bot.images import Image
from bot.serving import serve_on_loopback
from bot.workspace.gateway import Gateway
from tests.support.dialects import record_bodies
from tests.support.model_servers import (
    CONTEXT_TOKENS,
    LITELLM_KEY,
    LOGIT_BIAS,
    RecordingProxy,
    run_litellm,
    run_llama_cpp,
)
from tests.support.scripted_model import ScriptedModel
from tests.unit.agents.test_schemas import REPLY_TYPES, TOOL_TYPES

CLAUDE, ALIAS = "claude-opus-5-6", "team-model"
GRAMMAR_ERROR = re.compile(r"unknown escape|(fail|error).*grammar|conversion was incomplete", re.I)
OVERSIZED_TEXT = "Some words in a line of a large file.\n" * 1_500
GIF = b"GIF89a\1\0\1\0\x80\0\0\0\0\0\xff\xff\xff,\0\0\0\0\1\0\1\0\0\2\2D\1\0;"
CLAUDE_OVERFLOW = HttpError(400, "prompt is too long: 1000251 tokens > 1000000 maximum")


class Read(BaseModel):
    """Read a file."""

    path: str


class Verdict(BaseModel):
    summary: str


def build_query(model_name, *, reply_type=Verdict, prompt="Answer.", tool_output=None):
    model = ModelChoice(model_name, provider=Provider.COMPATIBLE, role="qa")
    tools = (Tool("read", Read, lambda arguments: tool_output),) if tool_output else ()
    return Query(reply_type, model, "Be brief.", prompt, tools)


@contextmanager
def open_gateway(proxy, api_key=""):
    with serve_on_loopback(proxy) as url:
        environ = {"COMPATIBLE_BASE_URL": f"{url}/v1", "COMPATIBLE_API_KEY": api_key}
        with Gateway(environ) as gateway:
            yield gateway


def list_statuses(proxy):
    return [it.status for it in proxy.exchanges]


class TestLlamaCpp:
    @pytest.fixture(scope="class")
    @staticmethod
    def server(tmp_path_factory):
        with run_llama_cpp(tmp_path_factory.mktemp("llama-cpp")) as server:
            yield server

    @pytest.fixture
    def proxy(self, server):
        """It adds the bias to each request, because the server ignores `--logit-bias`."""
        return RecordingProxy(server.url, {"logit_bias": LOGIT_BIAS})

    @pytest.fixture
    def models(self, proxy):
        with open_gateway(proxy) as gateway:
            yield Models(gateway)

    @pytest.mark.parametrize("reply_type", [*REPLY_TYPES, *TOOL_TYPES], ids=lambda it: it.__name__)
    def test_schema_compiles_and_is_enforced(self, server, proxy, models, reply_type):
        log_offset = len(server.log_path.read_bytes())

        with suppress(InvalidReply):  # pydantic's own validators may reject empty values
            models.ask(build_query("tiny", reply_type=reply_type))

        [exchange] = proxy.exchanges
        reply = json.loads(exchange.response["choices"][0]["message"]["content"])
        jsonschema.validate(reply, build_schema(reply_type))
        log = server.log_path.read_bytes()[log_offset:].decode(errors="replace")
        assert not GRAMMAR_ERROR.search(log)

    def test_uncompilable_schema_is_detected(self, server, proxy, models, monkeypatch):
        """The negative control of the test above."""

        class Package(BaseModel):
            name: str = Field(pattern=r"^[\w.]+$")

        monkeypatch.setattr("bot.agents.dialogue.PAUSES", ())

        with pytest.raises(FactoryError):
            models.ask(build_query("tiny", reply_type=Package))

        assert GRAMMAR_ERROR.search(server.log_path.read_text(errors="replace"))

    def test_oversized_prompt_stops_at_once_with_the_sizes(self, proxy, models):
        with pytest.raises(NotSetUp) as raised:
            models.ask(build_query("tiny", prompt=OVERSIZED_TEXT))

        error = proxy.exchanges[0].response["error"]
        assert f"{error['n_prompt_tokens']} tokens" in str(raised.value)
        assert f"{CONTEXT_TOKENS} tokens" in str(raised.value)
        assert list_statuses(proxy) == [400]

    def test_oversized_tool_result_is_shortened(self, proxy, models):
        call = {"id": "call_1", "function": {"name": "read", "arguments": '{"path": "a"}'}}
        proxy.scripted_responses = [{"choices": [{"message": {"tool_calls": [call]}}]}]

        assert models.ask(build_query("tiny", tool_output=OVERSIZED_TEXT)) == Verdict(summary="")

        first, *_, last = proxy.exchanges
        assert first.response["error"]["type"] == "exceed_context_size_error"
        [result] = [it["content"] for it in last.request["messages"] if it["role"] == "tool"]
        assert result.startswith(OVERSIZED_TEXT[:100])

    def test_rejected_image_is_omitted_without_retries(self, proxy, models):
        query = replace(build_query("tiny"), images=(Image("dot.gif", "image/gif", GIF),))

        assert models.ask(query) == Verdict(summary="")
        assert list_statuses(proxy) == [500, 200]


class TestLiteLlm:
    @pytest.fixture(scope="class")
    @staticmethod
    def servers(tmp_path_factory):
        claude = ScriptedModel(lambda request: Text("OK"))
        app, bodies = record_bodies(claude.app)
        directory, aliases = tmp_path_factory.mktemp("litellm"), {CLAUDE: CLAUDE, ALIAS: CLAUDE}
        with serve_on_loopback(app) as url, run_litellm(directory, aliases, url, KEY) as litellm:
            yield litellm, claude, bodies

    @pytest.fixture(autouse=True)
    def connect(self, servers):
        self.litellm, self.claude, self.claude_bodies = servers
        self.claude_bodies.clear()
        self.proxy = RecordingProxy(self.litellm.url)
        with open_gateway(self.proxy, LITELLM_KEY) as self.gateway:
            self.models = Models(self.gateway)
            yield

    def run_tool_conversation(self, model_name):
        """The first answer is prose, so the client requests the schema in a further call."""

        def script(request):
            if not request.tool_results:
                return ToolCall("read", {"path": "README.md"})
            if "as one JSON object" not in request.text:
                return Text("I have read it.")
            return Json(Verdict(summary=request.tool_results[0].text))

        self.claude.script = script
        return self.models.ask(build_query(model_name, tool_output="A project."))

    @pytest.mark.parametrize("model_name", [CLAUDE, ALIAS])
    def test_tool_conversation_keeps_thinking_and_tools(self, model_name):
        assert self.run_tool_conversation(model_name) == Verdict(summary="A project.")

        first, _, last = self.claude_bodies
        assert last["tools"] == first["tools"]
        assert last["output_format"]["schema"]["title"] == "Verdict"
        replies = [it["content"] for it in last["messages"] if it["role"] == "assistant"]
        assert [blocks[0]["type"] for blocks in replies] == ["thinking", "thinking"]

    # An alias is recognised as Claude by its first response.
    @pytest.mark.parametrize(("model_name", "first_cached_index"), [(CLAUDE, 0), (ALIAS, 1)])
    def test_cache_control_reaches_claude(self, model_name, first_cached_index):
        self.run_tool_conversation(model_name)

        assert len(self.claude_bodies) == 3
        for body in self.claude_bodies[first_cached_index:]:
            assert body["system"][-1]["cache_control"]["type"] == "ephemeral"
            assert body["messages"][-1]["content"][-1]["cache_control"]["type"] == "ephemeral"

    def test_cache_reads_and_writes_are_metered_at_their_prices(self):
        self.run_tool_conversation(CLAUDE)

        usages = [it.response["usage"] for it in self.proxy.exchanges]
        names = ("prompt", "cache_read_input", "cache_creation_input", "completion")
        prompt, read, written, output = (sum(it[f"{n}_tokens"] for it in usages) for n in names)
        expected_microdollars = (
            4 * (prompt - read - written) + 0.2 * read + 5 * written + 20 * output
        )
        assert min(read, written) > 0
        assert self.gateway.cost_usd == pytest.approx(expected_microdollars / 1e6)

    @pytest.mark.parametrize("model_name", [CLAUDE, ALIAS])
    def test_oversized_prompt_stops_at_once_with_the_sizes(self, model_name):
        self.claude.script = lambda request: CLAUDE_OVERFLOW

        with pytest.raises(NotSetUp, match="1000251 tokens > 1000000 maximum"):
            self.models.ask(build_query(model_name))

        assert list_statuses(self.proxy) == [400]

    def test_oversized_tool_result_is_shortened(self):
        def script(request):
            if not request.tool_results:
                return ToolCall("read", {"path": "large.txt"})
            if OVERSIZED_TEXT in request.text:
                return CLAUDE_OVERFLOW
            return Json(Verdict(summary=request.tool_results[0].text[:10]))

        self.claude.script = script

        reply = self.models.ask(build_query(CLAUDE, tool_output=OVERSIZED_TEXT))

        assert reply == Verdict(summary=OVERSIZED_TEXT[:10])
        assert list_statuses(self.proxy) == [200, 400, 200]

    def test_failed_schema_enforcement_repeats_the_request(self):
        replies = iter([Text('{"sum', "schema_enforcement_failed"), Json(Verdict(summary="Done."))])
        self.claude.script = lambda request: next(replies)

        assert self.models.ask(build_query(CLAUDE)) == Verdict(summary="Done.")

        first, second = self.claude_bodies
        assert second == first

    def test_doctor_warns_that_an_alias_has_no_price(self):
        self.claude.script = lambda request: Text("OK")
        models = {"pm": CLAUDE, "task": CLAUDE, "qa": ALIAS}
        config = Config(provider="compatible", models=models, engine="command", command=["true"])
        environ = {
            "COMPATIBLE_BASE_URL": f"{self.litellm.url}/v1",
            "COMPATIBLE_API_KEY": LITELLM_KEY,
        }

        verdicts = {it.summary.split()[0]: it.verdict for it in try_models(config, environ)}

        assert verdicts == {CLAUDE: "passed", ALIAS: "warning"}
