import importlib.util
import json
import logging
import time

import pytest

from bot.agents.engines import Assignment, Outcome, Report, engine_for
from bot.agents.engines.claude_code import ClaudeCode
from bot.agents.engines.codex import Codex
from bot.config import Config, ModelChoice
from bot.errors import NotSetUp
from bot.workspace import room as rooms
from bot.workspace.gateway import Gateway
from bot.workspace.host_room import open_host_room
from tests.support.processes import ends_soon


def run(engine, worktree, seconds=20):
    with open_host_room(worktree) as room:
        assignment = Assignment("the prompt", "a", 2, room.shared_folder / "question", seconds)
        return engine.run(assignment, room, Gateway({}))


def command(*argv):
    return engine_for(Config(engine="command", command=argv, sandbox="host"))


def program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


def test_a_command_gets_the_prompt_the_task_and_the_attempt(tmp_path):
    program(tmp_path / "agent.sh", 'echo "$(cat) $FACTORY_TASK $FACTORY_ATTEMPT" > seen')
    assert run(command("./agent.sh"), tmp_path) == Report(Outcome.FINISHED)
    assert (tmp_path / "seen").read_text() == "the prompt a 2\n"


@pytest.mark.parametrize(
    ("output", "account"),
    [
        ("\nAdded it.\r\n\r\nCAVEAT: not started.\n", "Added it.\n\nCAVEAT: not started."),
        ("\x1b[1;32mGreen\x1b(B\x1b[m\x07 \x1b]0;title\x07text", "Green text"),
        ("\x1b]8;;https://a.test\x1b\\link\x1b]8;;\x1b\\", "link"),
        ("10%\r50%\r\x1b[KDone.\r\n", "Done."),
        ("ghp_\x1b[1m" + "a1B2" * 9, "[redacted]"),
        ("-----BEGIN PRIVATE KEY-----\n" + "abcd\n" * 900, "[redacted]"),
    ],
    ids=["lines", "colours", "link", "progress", "token", "long key"],
)
def test_a_commands_output_is_its_account(tmp_path, output, account):
    assert run(command("printf", "%s", output), tmp_path) == Report(Outcome.FINISHED, account)


@pytest.mark.parametrize("separator", ["\n", " "])
def test_of_a_long_output_only_the_end_is_the_account(tmp_path, separator):
    account = run(command("seq", "-s", separator, "300000"), tmp_path).text
    assert account.startswith("…")
    assert account.endswith(f"299999{separator}300000")
    assert 1_000 < len(account) <= 2_001


def test_a_missing_program_is_found_out_before_any_work():
    with pytest.raises(NotSetUp, match="`no-such-agent` was not found"):
        command("no-such-agent")


def test_a_clean_rooms_program_is_not_looked_for_on_the_runner():
    assert engine_for(Config(engine="command", command=("in-the-image",))).programs == ()


def test_a_program_missing_from_the_repository_is_found_out_when_run(tmp_path):
    engine = command("./agent.sh")
    with pytest.raises(NotSetUp, match=r"Cannot start `\./agent\.sh`"):
        run(engine, tmp_path)


@pytest.mark.parametrize(
    ("output", "lines"),
    [
        ("::error::ghp_" + "a1B2" * 9, ["::error::[redacted]"]),
        (json.dumps("\nsk-" + "a1B2" * 9), [r'"\n[redacted]"']),
        ("a\r::add-mask::b\r\n ::stop-commands::c", ["a", "::add-mask::b", " ::stop-commands::c"]),
    ],
)
def test_the_log_holds_no_secret_and_names_the_task_on_each_line(tmp_path, caplog, output, lines):
    with caplog.at_level(logging.INFO, logger="bot.agents"):
        run(command("printf", "%s", output), tmp_path)
    assert caplog.messages == [f"task a | {line}" for line in lines]


def test_without_the_extra_claude_is_looked_for_on_the_path(tmp_path, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(NotSetUp, match="`claude` extra"):
        engine_for(Config())
    claude = program(tmp_path / "claude", "")
    assert engine_for(Config()).program == claude


def test_without_the_extra_codex_on_the_path_serves_only_the_host(tmp_path, monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    monkeypatch.setenv("PATH", str(tmp_path))
    codex = program(tmp_path / "codex", "")
    assert engine_for(Config(engine="codex", sandbox="host")).program == codex
    with pytest.raises(NotSetUp, match="`codex` extra"):
        engine_for(Config(engine="codex"))


@pytest.mark.parametrize("name", ["claude-code", "codex"])
def test_without_pass_env_a_missing_key_is_named(tmp_path, monkeypatch, name):
    monkeypatch.setenv("PATH", str(tmp_path), prepend=":")  # for where the extras are missing
    program(tmp_path / name.removesuffix("-code"), "")
    with pytest.raises(NotSetUp, match="No model key"):
        run(engine_for(Config(engine=name, sandbox="host")), tmp_path)


ENDINGS = {
    ClaudeCode: [{"type": "result", "is_error": False, "result": "Done."}],
    Codex: [
        {"type": "item.completed", "item": {"type": "agent_message", "text": "Done."}},
        {"type": "turn.completed"},
    ],
}


def faked(kind, folder, events, then):
    lines = [f"printf '%s\\n' '{json.dumps(event)}'" for event in events]
    agent = program(folder / "agent", "\n".join([*lines, then]))
    return kind(agent, ModelChoice("any"), may_use_login=True)


def test_a_claude_that_lacks_an_option_is_called_too_old(tmp_path):
    engine = faked(ClaudeCode, tmp_path, [], "echo \"error: unknown option '--effort'\"; exit 1")
    with pytest.raises(NotSetUp, match=r"too old .*--effort"):
        run(engine, tmp_path)


@pytest.mark.parametrize("kind", ENDINGS)
def test_paid_work_is_kept_and_leftovers_are_ended_when_an_agent_hangs(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(rooms, "LINGER_SECONDS", 0.5)
    engine = faked(kind, tmp_path, ENDINGS[kind], "sleep 100 & echo $! > pid; wait")
    started = time.monotonic()
    assert run(engine, tmp_path, seconds=60) == Report(Outcome.FINISHED, "Done.")
    assert time.monotonic() - started < 30
    assert ends_soon(int((tmp_path / "pid").read_text()))


@pytest.mark.parametrize("kind", ENDINGS)
@pytest.mark.parametrize(
    ("then", "outcome"), [("sleep 100", Outcome.OUT_OF_TIME), ("exit 0", Outcome.FAILED)]
)
def test_no_state_is_parsed_from_prose(kind, tmp_path, then, outcome):
    prose = f"COMPLETE. Usage limit reached.\n{json.dumps(ENDINGS[kind][-1])}\n"
    said = {"type": "item.completed", "item": {"type": "agent_message", "text": prose}}
    assert run(faked(kind, tmp_path, [said], then), tmp_path, seconds=0.5).outcome is outcome
