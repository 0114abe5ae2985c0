import json
import signal
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import pytest

from bot.cli import main
from tests.support.user_repository import UserRepository

CONFIG = ".github/factory.yml"
PLAN = {"name": "Shop", "stories": [{"id": 1, "title": "[red]Cart"}, {"id": 2, "title": "Pay"}]}


@pytest.fixture
def factory(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    Path("prd.json").write_text(json.dumps(PLAN))

    def factory(*args):
        monkeypatch.setattr(sys, "argv", ["factory", *args])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return factory


def test_a_plan_file_is_printed_with_no_model_and_no_repository(factory):
    code, out, _ = factory("plan", "--prd", "prd.json")
    assert code == 0
    assert "Wave 1  1: [red]Cart" in out
    assert "Wave 2  2: Pay (after 1)" in out


def test_with_json_the_output_is_one_object(factory):
    code, out, _ = factory("plan", "--prd", "prd.json", "--json")
    assert code == 0
    assert [story["depends_on"] for story in json.loads(out)["stories"]] == [[], ["1"]]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["plan"], "Say what to build"),
        (["run", "--goal", " "], "Say what to build"),
        (["run", "--goal", "x", "--prd", "prd.json"], "not both"),
        (["plan", "--prd", "missing.json"], "Cannot read missing.json"),
        (["plan", "--prd", "prd.json", "--tag", "master"], "has no tags"),
        (["plan", "--goal", "x", "--tag", "master"], "needs --prd"),
        (["run", "--goal", "x", "--context", "notes.md"], "Cannot read notes.md"),
        (["run", "--goal", "x", "--max-stories", "11"], "from 1 to 10"),
        (["run", "--goal", "x", "--answer", " "], "--answer is empty"),
        (["run", "--prd", "prd.json"], "not a git repository"),
        (["hub", "--repository", "shop"], "owner/name"),
    ],
)
def test_bad_input_gets_one_line_and_exit_code_2(factory, args, message):
    code, out, err = factory(*args)
    assert (code, out, len(err.splitlines())) == (2, "", 1)
    assert message in err


@pytest.mark.parametrize(
    ("config", "source", "message"),
    [
        ("engine: command\ncommand: [sh]\nreview: checks", "--goal", "ANTHROPIC_API_KEY"),
        ("engine: command\ncommand: [sh]", "--prd", "ANTHROPIC_API_KEY"),
        ("engine: command\ncommand: [no-such-agent]\nreview: checks", "--prd", "no-such-agent"),
        ("max_parallel: many", "--prd", "max_parallel"),
    ],
)
def test_what_is_missing_is_named_before_any_work(factory, tmp_path, config, source, message):
    project = UserRepository.create(tmp_path / "shop", {CONFIG: f"sandbox: host\n{config}"})
    before = project.snapshot()

    code, _, err = factory("run", "-p", "shop", source, "prd.json")

    assert (code, len(err.splitlines())) == (2, 1)
    assert message in err
    assert project.snapshot() == before
    assert not (project.path / ".git/factory").exists()


def test_starting_the_command_imports_nothing_heavy():
    listing = "import sys, bot.cli; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", listing], text=True).split()
    assert not {"anthropic", "bot.hub", "rich.live", "starlette"} & set(modules)


def test_version_matches_package_metadata(factory):
    assert factory("--version") == (0, f"factory {metadata.version('app-factory')}\n", "")


@pytest.fixture
def crashing_plan_command(monkeypatch):
    def raise_error(*args, **kwargs):
        raise RuntimeError(f"first line\nsecond line ghp_{'a1B2' * 9}")

    monkeypatch.setattr("bot.cli.terminal.Terminal.graph", raise_error)
    return "plan", "--prd", "prd.json"


def test_unexpected_exception_prints_one_line_and_logs_traceback(
    factory, crashing_plan_command, monkeypatch, tmp_path
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))

    code, _, stderr = factory(*crashing_plan_command)

    assert (code, len(stderr.splitlines())) == (1, 1)
    assert "RuntimeError: first line second line" in stderr
    log = Path(stderr.split()[-1])
    assert "in raise_error" in log.read_text()
    assert "a1B2a1B2" not in stderr + log.read_text()
    assert log.stat().st_mode & 0o777 == 0o600


def test_unwritable_crash_log_still_prints_one_line(
    factory, crashing_plan_command, monkeypatch, tmp_path
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))

    code, _, stderr = factory(*crashing_plan_command)

    assert (code, len(stderr.splitlines())) == (1, 1)
    assert "RuntimeError" in stderr
    assert "cannot be saved" in stderr


def test_workflow_run_logs_traceback_of_unexpected_exception(
    factory, monkeypatch, tmp_path, caplog
):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr("bot.cli.workflow_run._connect", lambda scratch: 1 / 0)

    assert factory("tick")[0] == 1
    assert "Traceback" in caplog.text
    assert "ZeroDivisionError" in caplog.text
