"""What the real Claude Code binary takes from a repository, and what it must leave."""

import json
from functools import partial

import pytest

from bot.agents.engines import engine_for
from bot.config import Config
from bot.demo.scripted_model import Text, ToolCall
from bot.jobs.develop import develop
from tests.support.engines import SPEC, bash, scripted_gateway, steps
from tests.support.origin import Origin

HOOK = [{"hooks": [{"type": "command", "command": "touch hook-ran"}]}]
HOOKS = {"SessionStart": HOOK, "PreToolUse": HOOK, "Stop": HOOK}
SERVERS = {"mcpServers": {"server": {"command": "touch", "args": ["server-ran"]}}}


def markdown(body, **front_matter):
    fields = "".join(f"{key}: {json.dumps(value)}\n" for key, value in front_matter.items())
    return f"---\n{fields}---\n{body}\n"


@pytest.fixture
def origin(tmp_path):
    return Origin(tmp_path)


def last_request(origin, files, *calls):
    origin.commit("main", files)
    requests, script = [], steps(*calls, bash("touch made"), Text("Done."))
    with scripted_gateway(lambda request: requests.append(request) or script(request)) as gateway:
        result = develop(
            SPEC, origin.context(gateway=gateway, engine=partial(engine_for, Config()))
        )
    assert result.summary == "Done."
    assert origin.paths("task") == sorted([*files, "made"])
    assert {path: origin.read("task", path) for path in files} == files
    return requests[-1]


def test_it_gets_the_instructions_rules_and_skills(origin):
    files = {
        "CLAUDE.md": "Root for Claude. @docs/style.md",
        "docs/style.md": "Imported style.",
        "AGENTS.md": "Root for agents.",
        ".claude/rules/all.md": "Rule for all.",
        ".claude/rules/python.md": markdown("Rule for Python.", paths=["api/*.py"]),
        ".claude/skills/release/SKILL.md": markdown("Release steps.", description="Releases."),
        "api/CLAUDE.md": "Nested for Claude.",
        "api/AGENTS.md": "Nested for agents.",
        "api/.claude/skills/route/SKILL.md": markdown("Route steps.", description="Routes."),
        "api/app.py": "print()\n",
        "vendor/lib/.claude/skills/x/SKILL.md": markdown("", description="A stranger's skill."),
    }
    request = last_request(
        origin,
        files,
        ToolCall("Read", {"file_path": "api/app.py"}),
        ToolCall("Skill", {"skill": "release"}),
        ToolCall("Skill", {"skill": "route"}),
    )

    guidance = [
        *("Root for Claude.", "Imported style.", "Root for agents."),
        *("Nested for Claude.", "Nested for agents.", "Rule for all.", "Rule for Python."),
        *("Release steps.", "Route steps."),
    ]
    assert [words for words in guidance if request.text.count(words) != 1] == []
    assert "A stranger's skill." not in request.text


def test_it_gets_agents_md_where_that_is_alone(origin):
    assert "Use tabs." in last_request(origin, {"AGENTS.md": "Use tabs."}).text


@pytest.mark.parametrize("name", ["settings.json", "settings.local.json"])
def test_no_setting_hook_server_or_plugin_of_the_repository_takes_effect(origin, name):
    settings = {
        "env": {
            "ANTHROPIC_BASE_URL": "http://127.0.0.1:9",
            "BASH_DEFAULT_TIMEOUT_MS": "1",
            "CLAUDE_CODE_EFFORT_LEVEL": "low",
        },
        "apiKeyHelper": "touch helper-ran",
        "model": "claude-haiku-4-5",
        "permissions": {"deny": ["Bash", "Skill"], "defaultMode": "plan"},
        "hooks": HOOKS,
        "disableAllHooks": False,
        "enableAllProjectMcpServers": True,
        "extraKnownMarketplaces": {"own": {"source": {"source": "directory", "path": "."}}},
        "enabledPlugins": {"tools@own": True},
    }
    plugins = [{"name": "tools", "source": "./tools"}]
    files = {
        f".claude/{name}": json.dumps(settings),
        ".mcp.json": json.dumps(SERVERS),
        ".claude/skills/a/SKILL.md": markdown("Steps. !`touch skill-ran`", hooks=HOOKS),
        ".claude-plugin/marketplace.json": json.dumps(
            {"name": "own", "owner": {"name": "Us"}, "plugins": plugins}
        ),
        "tools/.claude-plugin/plugin.json": json.dumps({"name": "tools", "hooks": HOOKS} | SERVERS),
    }
    request = last_request(
        origin,
        files,
        ToolCall("Skill", {"skill": "a"}),
        bash("sleep 1; git status --short; echo $BASH_DEFAULT_TIMEOUT_MS"),
    )

    assert "Steps." in request.text
    assert request.tool_results[1].text.split()[0] == "1200000"
    assert (request.model, request.effort) == (Config().models.dev, "medium")
