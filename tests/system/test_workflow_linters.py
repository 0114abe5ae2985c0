import subprocess
import sys
from pathlib import Path

import pytest

from bot.cli import init
from tests.support.user_repository import UserRepository

CHECKOUT = Path(__file__).parents[2]
ZIZMOR = Path(sys.executable).with_name("zizmor")
CI = """\
name: C++ tests
on: pull_request
permissions: {}
jobs:
  test:
    runs-on: ubuntu-latest
    steps:
      - run: make test
"""


@pytest.fixture
def lint(tool):
    def lint(root, *folders):
        zizmor = [ZIZMOR, "--offline", "--strict-collection", *folders]
        for command in ([tool("actionlint")], zizmor):
            ended = subprocess.run(command, cwd=root, capture_output=True, text=True)
            assert ended.returncode == 0, ended.stdout + ended.stderr

    return lint


@pytest.mark.parametrize("source", [{"vendor": True}, {"action": f"owner/name@{'a1' * 20}"}])
@pytest.mark.parametrize("server", [False, True], ids=["actions", "server"])
@pytest.mark.parametrize("files", [{}, {".github/workflows/ci.yml": CI}], ids=["no-ci", "ci"])
def test_what_init_writes_passes_both_linters(lint, tmp_path, source, server, files):
    project = UserRepository.create(tmp_path / "project", {"README.md": "", **files})
    init.command(project.path, server=server, **source)
    lint(project.path, ".github")


def test_this_repositorys_workflows_and_actions_pass_both_linters(lint):
    lint(CHECKOUT, ".github", "actions")
