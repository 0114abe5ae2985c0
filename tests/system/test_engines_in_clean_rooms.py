"""The real agent programs in real containers, through the gateway, on scripted model replies."""

import json
import time
from functools import partial

import pytest

from bot.agents.engines import engine_for
from bot.agents.engines.codex import Codex
from bot.config import Config, ModelChoice, Provider
from bot.core.model.environment import Environment
from bot.core.model.jobs.develop import Developed
from bot.demo.scripted_model import KEY, Text, ToolCall
from bot.jobs.develop import develop
from bot.workspace import room
from bot.workspace.rooms import rooms_for
from tests.support.engines import SPEC, bash, codex_shell, scripted_gateway, steps
from tests.support.origin import Origin

SETUP = "mkdir -p ~/bin; echo 'echo hello' > ~/bin/greet; chmod +x ~/bin/greet"
WORK = """
    greet > greeting; git mv README.md README; git commit -qm rename
    id -u > user; ls /sys/class/net > networks
    cat /proc/[0-9]*/environ | tr '\\0' '\\n' | base64 > seen
"""


@pytest.fixture
def origin(tmp_path):
    origin = Origin(tmp_path)
    origin.commit("main", {"README.md": "A project.\n"})
    return origin


def run(origin, image, gateway, engine):
    spec = SPEC.model_copy(update={"environment": Environment(setup=(SETUP,), image=image)})
    open_room = rooms_for(Config(network="none"), gateway)
    return develop(spec, origin.context(gateway=gateway, open_room=open_room, engine=engine))


@pytest.mark.parametrize(("name", "shell"), [("claude-code", bash), ("codex", codex_shell)])
def test_it_completes_a_task_with_no_key_no_root_and_no_network(origin, image, name, shell):
    with scripted_gateway(steps(shell(WORK), Text("Added the greeting."))) as gateway:
        result = run(origin, image, gateway, partial(engine_for, Config(engine=name)))

    assert result == Developed(
        head=origin.tip("task"),
        summary="Added the greeting.",
        started_from=origin.tip("main"),
        paths=("README", "README.md", "greeting", "networks", "seen", "user"),
    )
    assert origin.paths("task") == ["README", "greeting", "networks", "seen", "user"]
    assert origin.read("task", "greeting") == "hello\n"
    assert origin.read("task", "user") != "0\n"
    assert "eth0" not in origin.read("task", "networks")
    assert "FACTORY_TASK=a" in origin.decoded("seen")
    assert KEY not in origin.decoded("seen")
    assert gateway.cost_usd > 0


def test_claude_code_writes_any_file_and_has_the_repositorys_guidance(origin, image):
    skill = ".claude/skills/tidy/SKILL.md"
    origin.commit("main", {"CLAUDE.md": "Use tabs.", skill: "---\ndescription: Tidies.\n---\n"})
    paths = [
        *(".pre-commit-config.yaml", ".yarnrc.yml", ".husky/pre-commit", ".mvn/jvm.config"),
        *(".devcontainer/devcontainer.json", ".vscode/settings.json", ".gitmodules", ".mcp.json"),
        *(".claude/settings.json", ".claude/skills/new/SKILL.md", "gradle/wrapper/a.properties"),
    ]
    writes = [ToolCall("Write", {"file_path": path, "content": "\n"}) for path in paths]

    def script(request):
        assert "Use tabs." in request.text
        assert "Tidies." in request.text
        return Text("Done.") if request.tool_results else [*writes, bash("echo x > .npmrc")]

    with scripted_gateway(script) as gateway:
        result = run(origin, image, gateway, partial(engine_for, Config()))

    assert result.summary == "Done."
    assert set(origin.paths("task")) == {*paths, ".npmrc", "README.md", "CLAUDE.md", skill}


def test_an_agent_that_hangs_after_its_result_is_not_waited_for(
    origin, image, tmp_path, monkeypatch
):
    monkeypatch.setattr(room, "LINGER_SECONDS", 0.5)
    program = tmp_path / "agent"
    ending = json.dumps({"type": "turn.completed"})
    program.write_text(
        f"#!/bin/sh\n[ $1 = exec ] || exit 2; touch made; echo '{ending}'; sleep 120"
    )
    program.chmod(0o755)
    started = time.monotonic()
    with scripted_gateway(steps()) as gateway:
        engine = Codex(program, ModelChoice("any", provider=Provider.OPENAI), (program,))
        result = run(origin, image, gateway, lambda name: engine)

    assert isinstance(result, Developed)
    assert time.monotonic() - started < 100
