"""The repository that the demo starts from."""

import shlex
import sys
from pathlib import Path

import yaml

from bot.config import CONFIG_PATH
from bot.demo import agent
from bot.git import GitDir

# Arguments to Python. The factory's own interpreter runs them, so nothing has to be installed.
TESTS = ("-m", "unittest")
PROGRAM = ("-m", "fairshare", "trip.csv")


def create(folder: Path) -> GitDir:
    config = {
        "sandbox": "host",
        "engine": "command",
        "command": [sys.executable, "-I", agent.__file__],
        "setup": [],
        "checks": [shlex.join([sys.executable, *TESTS])],
    }
    agent.write({**agent.FILES["project"], CONFIG_PATH: yaml.safe_dump(config)}, folder)
    git_dir = GitDir(folder / ".git")
    git_dir.run("init", "--quiet", "--initial-branch=main", cwd=folder)
    git_dir.run("add", "--all", "--force", cwd=folder)
    git_dir.run("commit", "--quiet", "--message", "Start fairshare", cwd=folder)
    return git_dir
