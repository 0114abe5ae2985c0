"""Traces, as a collector on loopback receives them. The model's replies are scripted."""

import socket
import subprocess
import sys
import time

import httpx
import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from starlette.requests import Request
from starlette.responses import Response

from bot import tracing
from bot.agents.engines import Outcome, Report
from bot.demo.scripted_model import ScriptedModel, Text
from bot.serving import serve_on_loopback
from tests.stories.scripted import stories

MODEL = "claude-sonnet-5-6"
TOKEN = "ghp_" + "a1B2" * 9


class Collector:
    def __init__(self):
        self.spans, self.requests = [], set()

    async def __call__(self, scope, receive, send):
        request = Request(scope, receive)
        self.requests.add((request.url.path, request.headers.get("x-api-key")))
        for resource in ExportTraceServiceRequest.FromString(await request.body()).resource_spans:
            self.spans += [span for scoped in resource.scope_spans for span in scoped.spans]
        await Response()(scope, receive, send)

    def named(self, start):
        return [span for span in self.spans if span.name.startswith(start)]


def about(span):
    return {it.key: getattr(it.value, it.value.WhichOneof("value")) for it in span.attributes}


@pytest.mark.parametrize("prompts", ["", "1"])
def test_a_goal_is_one_thread_of_ticks_jobs_and_model_calls(factory, prompts):
    def calls_the_model(assignment, room):
        (room.worktree / "a.txt").write_text("a")
        access = factory.script.gateway.access()
        headers = {"x-api-key": access.token, "anthropic-version": "2023-06-01"}
        said = {"role": "user", "content": f"Private words {TOKEN} {access.token}"}
        body = {"model": MODEL, "max_tokens": 9, "messages": [said]}
        httpx.post(f"{access.url}/v1/messages", json=body, headers=headers, trust_env=False)
        return Report(Outcome.FINISHED)

    collector, model = Collector(), ScriptedModel(lambda request: Text("A scripted reply."))
    with serve_on_loopback(collector) as url, serve_on_loopback(model.app) as model_url:
        factory.environ |= {"ANTHROPIC_API_KEY": model.key, "ANTHROPIC_BASE_URL": model_url}
        factory.environ |= {"FACTORY_TRACE_PROMPTS": prompts}
        with tracing.exporting({"LANGSMITH_API_KEY": "dummy", "LANGSMITH_ENDPOINT": url}):
            assert factory.label_goal(stories("a"), dev={"a": [calls_the_model]}).done

    assert collector.requests == {("/otel/v1/traces", "dummy")}
    [root], [call] = collector.named("goal"), collector.named("chat")
    ticks, jobs = collector.named("tick"), collector.named("job")
    assert len({about(span)["langsmith.metadata.thread_id"] for span in collector.spans}) == 1
    assert not any(span.parent_span_id for span in [root, *ticks, *jobs])
    assert any("merge/" in str(about(tick)["factory.steps"]) for tick in ticks)
    [job] = [job for job in jobs if job.span_id == call.parent_span_id]
    assert "factory.task" in about(job)
    facts = about(call)
    assert (facts["gen_ai.request.model"], facts["gen_ai.system"]) == (MODEL, "anthropic")
    assert (call.trace_id, facts["langsmith.metadata.role"]) == (job.trace_id, "dev")
    assert "gen_ai.usage.cache_read.input_tokens" in facts
    assert facts["gen_ai.usage.input_tokens"] > 0
    assert facts["gen_ai.usage.output_tokens"] > 0
    assert 0 < facts["factory.cost_usd"] == pytest.approx(about(root)["factory.cost_usd"])
    assert ("Private words" in str(collector.spans)) == bool(prompts)
    assert ("Private words [redacted] [redacted]" in str(collector.spans)) == bool(prompts)


def test_a_goal_that_waits_for_days_has_whole_traces_before_and_after(factory):
    factory.configure(approve_plan=True)
    factory.expect("## Plan", "The plan waits for approval", "The plan is approved")
    collector = Collector()
    with serve_on_loopback(collector) as url:
        environ = {"LANGSMITH_API_KEY": "dummy", "LANGSMITH_ENDPOINT": url}
        with tracing.exporting(environ):
            goal = factory.label_goal(stories("a"))
        while_waiting = list(collector.spans)
        factory.wait(days=3)
        with tracing.exporting(environ):
            goal.reply("/factory approve")

    assert goal.done
    assert any(span.name.startswith("job") for span in while_waiting)
    assert {it.parent_span_id for it in while_waiting} <= {
        b"",
        *(it.span_id for it in while_waiting),
    }
    assert len({about(span)["langsmith.metadata.thread_id"] for span in collector.spans}) == 1
    assert all(span.start_time_unix_nano > (time.time() - 3600) * 1e9 for span in collector.spans)


def test_the_langsmith_key_is_enough_and_goes_to_no_other_collector():
    key = {"LANGSMITH_API_KEY": "dummy", "OTEL_EXPORTER_OTLP_ENDPOINT": ""}
    other = {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:4318/"}

    assert tracing.collector_of(key).url == "https://api.smith.langchain.com/otel/v1/traces"
    assert tracing.collector_of(key | other) == tracing.Collector("http://127.0.0.1:4318/v1/traces")
    assert tracing.collector_of(key | {"OTEL_SDK_DISABLED": "true"}) is None


def start(environ, before=""):
    program = f"""
import os, sys, time
from bot import tracing
{before}
with tracing.exporting(os.environ):
    tracing.Span.root("tick", {{}}).end()
    print(time.time(), "opentelemetry" in sys.modules)
"""
    command = [sys.executable, "-c", program]
    return subprocess.run(command, env=environ, capture_output=True, text=True, check=True)


def test_without_a_collector_opentelemetry_is_not_imported():
    assert start({}).stdout.split()[1] == "False"


@pytest.fixture
def silent():
    with socket.create_server(("127.0.0.1", 0)) as server:
        yield {"OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{server.getsockname()[1]}"}


def test_a_collector_that_never_answers_does_not_hold_the_process(silent):
    ended = start(silent | {"OTEL_EXPORTER_OTLP_HEADERS": "malformed-secret"})

    assert (
        time.time() - float(ended.stdout.split()[0]) < tracing.EXIT_SECONDS + 4
    )  # it alone waits 10
    [warning] = ended.stderr.splitlines()
    assert "spans are lost" in warning


def test_without_the_extra_there_is_one_warning(silent):
    [warning] = start(silent, "sys.modules['opentelemetry'] = None").stderr.splitlines()
    assert "extra `otel`" in warning
